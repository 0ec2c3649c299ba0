/* A thin wrapper for libmicrohttpd. Each connection has a thread, so a handler may block. */
#ifndef WEB_HTTP_H
#define WEB_HTTP_H

#include <microhttpd.h>

#include "base/buffer.h"
#include "base/document.h"

/* Also the context for what a handler allocates. */
typedef struct Request
{
	struct MHD_Connection *connection;
	const char *method;
	const char *path;
	Buffer body;
	size_t received; /* which may be more than the body has kept */
} Request;

typedef struct Response
{
	unsigned status;
	const char *type;
	const char *body;
	const char *allow; /* the Allow header, for status 405 */
} Response;

typedef Response (*Handler)(void *argument, Request *request);

/* Freeing it waits for the handlers, and closes the port. */
typedef struct Http
{
	int port;
	bool is_loopback;

	int socket;
	const char *certificate; /* these two are PEM text, or NULL */
	const char *key;
	struct MHD_Daemon *daemon;
	Handler handle;
	void *argument;
} Http;

Http *http_listen(const void *ctx, const char *host, int port, Error *error);

/* Reads a certificate, its chain and its key from PEM files. The port then speaks only TLS. */
MUST_CHECK bool http_use_tls(Http *http, const char *certificate, const char *key, Error *error);

MUST_CHECK bool http_serve(Http *http, Handler handle, void *argument, Error *error);

/* As "host:port", or "[::1]:port". */
char *http_authority(const void *ctx, const char *host, int port);

/* These two return NULL if the request has none of that name. */
const char *http_header(const Request *request, const char *name);
const char *http_parameter(const Request *request, const char *name);

Response http_json(const Request *request, unsigned status, const json_t *document);
Response http_fail(const Request *request, unsigned status, const Error *error);
Response http_refuse(const Request *request, unsigned status, const char *format, ...)
	PRINTF_LIKE(3);

#endif
