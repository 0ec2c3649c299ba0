/* libcurl, as the drivers that speak HTTP use it: bounded, without a proxy, and able to stop. */
#ifndef DRIVERS_HTTP_HTTP_H
#define DRIVERS_HTTP_HTTP_H

#include <curl/curl.h>

#include "base/buffer.h"
#include "base/error.h"

/* The most that is read of one reply. */
#define HTTP_REPLY_BYTES ((size_t) 512 * 1024 * 1024)

/* The handle ends with ctx. It trusts the authority in that file, or with NULL the system's. */
CURL *http_client_new(const void *ctx, const char *authority);

/* Carries out the handle's request to that peer. Any answer is a success, and goes to the reply. */
MUST_CHECK bool http_perform(CURL *curl, const char *peer, Buffer *reply, long *status,
							 Error *error);

/* For what exceeds HTTP_REPLY_BYTES. Returns false. */
bool http_too_long(const char *what, Error *error);

#endif
