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

/* False where the token would cross a network in the clear, and nobody has said that it may. */
bool access_has_console(const Access *access);
void access_explain_plain_http(Error *error);

bool access_has_token(const Access *access, const Request *request);

/* Whether another site's page made the browser send this. */
bool access_is_cross_site(const Request *request);

/* Whether the request came to loopback under a name that anyone could have pointed there. */
bool access_is_rebound(const Access *access, const Request *request);

#endif
