/* What "run" serves on the address in "listen": metrics, a health check and the console. */
#ifndef WEB_WEB_H
#define WEB_WEB_H

#include "web/view.h"

typedef struct Web Web;

/* Takes the view, even if it fails. Request a stop before freeing it, which waits for the handlers.
 */
Web *web_start(const void *ctx, const Listen *listen, View *view, Error *error);

/*
 * Takes the view, and gives it to later requests. It waits for none: an earlier view is freed by a
 * later call, or with the server, once no request reads it. So all calls must be on one thread.
 */
void web_show(Web *web, View *view);

#endif
