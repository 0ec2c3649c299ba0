/* Who may use the console. It sets no cookie, so a browser never sends the token unasked. */
#ifndef WEB_ACCESS_H
#define WEB_ACCESS_H

#include "model/config.h"
#include "web/http.h"

typedef struct Access Access;

/*
 * Makes up a token if there is none, and logs how to get in. Freeing it removes the token's file.
 */
Access *access_new(const void *ctx, const Listen *listen, const Http *http, Error *error);

/* False if the token would cross a network unencrypted, unless plain_http allows that. */
bool access_has_console(const Access *access);
void access_explain_plain_http(Error *error);

bool access_has_token(const Access *access, const Request *request);

/* Whether another site's page made the browser send this. */
bool access_is_cross_site(const Request *request);

/* Detects DNS rebinding: a request to loopback under a host name that we do not know. */
bool access_is_rebound(const Access *access, const Request *request);

#endif
