#include "web/http.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_BODY ((size_t) 64 * 1024)
#define MAX_HEADERS ((size_t) 32 * 1024)
#define MAX_PEM ((size_t) 1024 * 1024)
#define MAX_CONNECTIONS 128U
#define IDLE_SECONDS 20U
#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

/* A client that is cut off while it sends may miss the refusal, so this much is read first. */
#define MAX_DRAINED ((size_t) 1024 * 1024)

/*
 * Even if a name were taken for markup, this policy would keep it from running or loading anything.
 */
static const char *const headers[][2] = {
	{"Content-Security-Policy",
	 "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
	 "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
	{"X-Content-Type-Options", "nosniff"},
	{"X-Frame-Options", "DENY"},
	{"Referrer-Policy", "no-referrer"},
	{"Cache-Control", "no-store"},
};

static int
http_close(Http *http)
{
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	else if (http->socket >= 0)
		close(http->socket);
	return 0;
}

char *
http_authority(const void *ctx, const char *host, int port)
{
	return text_format(ctx, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

static bool
bind_to(Http *http, const struct addrinfo *address)
{
	union
	{
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} bound = {.v6 = {0}};
	socklen_t length = sizeof(bound);
	int on = 1;

	http->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (http->socket < 0 ||
		setsockopt(http->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
		bind(http->socket, address->ai_addr, address->ai_addrlen) != 0 ||
		listen(http->socket, SOMAXCONN) != 0 || getsockname(http->socket, &bound.any, &length) != 0)
		return false;
	http->port = ntohs(address->ai_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
	http->is_loopback = address->ai_family == AF_INET
							? ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
							: IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
	return true;
}

/* Prefers a name's IPv4 address, which more clients can reach. */
static const struct addrinfo *
prefer_ipv4(const struct addrinfo *addresses)
{
	for (const struct addrinfo *each = addresses; each; each = each->ai_next)
		if (each->ai_family == AF_INET)
			return each;
	return addresses;
}

Http *
http_listen(const void *ctx, const char *host, int port, Error *error)
{
	Http *http = NEW(ctx, Http);
	const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
	struct addrinfo *addresses = NULL;
	int unknown = getaddrinfo(host, text_format(http, "%d", port), &hints, &addresses);

	http->socket = -1;
	talloc_set_destructor(http, http_close);

	bool ok = !unknown && bind_to(http, prefer_ipv4(addresses));
	int failure = unknown ? 0 : errno;

	if (!unknown)
		freeaddrinfo(addresses);
	if (ok)
		return http;
	error_format(error, ERROR_FAILED, "could not listen on %s: %s",
				 http_authority(http, host, port),
				 unknown ? gai_strerror(unknown) : strerror(failure));
	error_hint(
		error, "%s",
		failure == EADDRINUSE
			? "Stop the program that uses the port, which may be another \"driftline run\", or give \"listen\" another."
		: failure == EACCES ? "Give \"listen\" a port above 1023."
							: "Give \"listen\" one of this machine's addresses, or only a port.");
	talloc_free(http);
	return NULL;
}

static const char *
read_pem(Http *http, const char *path, Error *error)
{
	FILE *file = fopen(path, "rbe");
	char *text = NEW_ARRAY(http, char, MAX_PEM + 2);
	size_t length = file ? fread(text, 1, MAX_PEM + 1, file) : 0;
	bool ok =
		(file && !ferror(file)) || error_set(error, ERROR_USAGE, "could not read \"%s\": %m", path);

	if (file)
		fclose(file);
	if (ok && length > MAX_PEM)
		ok = error_set(error, ERROR_USAGE, "\"%s\" is larger than the limit of 1 MB", path);
	return ok ? text : NULL;
}

/* Validates the certificate and key here, because libmicrohttpd would not say what is wrong. */
static bool
check_pems(const Http *http, const char *certificate_path, const char *key_path, Error *error)
{
	BIO *certificate_text = memory_check(BIO_new_mem_buf(http->certificate, -1));
	BIO *key_text = memory_check(BIO_new_mem_buf(http->key, -1));
	X509 *certificate = PEM_read_bio_X509(certificate_text, NULL, NULL, NULL);

	/* With an empty passphrase, nobody is asked for one. */
	EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, (char[]){""});
	bool ok =
		(certificate || error_set(error, ERROR_USAGE, "\"%s\" holds no certificate in PEM format",
								  certificate_path)) &&
		(key || error_set(error, ERROR_USAGE,
						  "\"%s\" holds no unencrypted private key in PEM format", key_path)) &&
		(X509_check_private_key(certificate, key) ||
		 error_set(error, ERROR_USAGE,
				   "the key in \"%s\" is not that of the first certificate in \"%s\"", key_path,
				   certificate_path));

	EVP_PKEY_free(key);
	X509_free(certificate);
	BIO_free(key_text);
	BIO_free(certificate_text);
	return ok;
}

bool
http_use_tls(Http *http, const char *certificate, const char *key, Error *error)
{
	if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
		return error_set(error, ERROR_USAGE,
						 "this machine's libmicrohttpd was built without TLS") ||
			   error_hint(error, "Listen on loopback, behind a proxy that adds TLS.");
	return ((http->certificate = read_pem(http, certificate, error)) &&
			(http->key = read_pem(http, key, error)) &&
			check_pems(http, certificate, key, error)) ||
		   error_hint(error, "listen.certificate names the server's certificate, followed by its "
							 "chain, and listen.key names its key.");
}

static enum MHD_Result
respond(struct MHD_Connection *connection, Response response)
{
	struct MHD_Response *out = MHD_create_response_from_buffer(
		strlen(response.body), (void *) response.body, MHD_RESPMEM_MUST_COPY);

	if (out == NULL)
		return MHD_NO;
	MHD_add_response_header(out, "Content-Type", response.type);
	for (size_t i = 0; i < LENGTH_OF(headers); i++)
		MHD_add_response_header(out, headers[i][0], headers[i][1]);
	if (response.status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(out, "WWW-Authenticate", "Bearer");
	if (response.allow)
		MHD_add_response_header(out, "Allow", response.allow);

	enum MHD_Result result = MHD_queue_response(connection, response.status, out);

	MHD_destroy_response(out);
	return result;
}

static Response
refuse_size(const Request *request)
{
	return http_refuse(request, MHD_HTTP_CONTENT_TOO_LARGE,
					   "the request is too large: the limit is %zu kB", MAX_BODY / 1024);
}

/* Called once the headers are in, then for each piece of the body, and then to answer. */
static enum MHD_Result
receive(void *argument, struct MHD_Connection *connection, const char *path, const char *method,
		const char *version, const char *piece, size_t *length, void **state)
{
	const Http *http = argument;
	Request *request = *state;

	(void) version;
	if (request == NULL)
	{
		*state = request = NEW(NULL, Request);
		*request = (Request){connection, method, path, buffer_make(request)};

		const char *announced = http_header(request, "Content-Length");

		return announced && strtoull(announced, NULL, 10) > MAX_DRAINED
				   ? respond(connection, refuse_size(request))
				   : MHD_YES;
	}
	if (*length > 0)
	{
		request->received += *length;
		buffer_add(&request->body, piece, request->received > MAX_BODY ? 0 : *length);
		*length = 0;

		/* No answer can be sent in the middle of a body. */
		return request->received > MAX_DRAINED ? MHD_NO : MHD_YES;
	}
	return respond(connection, request->received > MAX_BODY
								   ? refuse_size(request)
								   : http->handle(http->argument, request));
}

static void
finish(void *argument, struct MHD_Connection *connection, void **state,
	   enum MHD_RequestTerminationCode why)
{
	(void) argument;
	(void) connection;
	(void) why;
	TALLOC_FREE(*state);
}

bool
http_serve(Http *http, Handler handle, void *argument, Error *error)
{
	struct MHD_OptionItem tls[] = {
		{MHD_OPTION_HTTPS_MEM_CERT, 0, (void *) http->certificate},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, (void *) http->key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, (void *) TLS_VERSIONS},
		{MHD_OPTION_END},
	};

	http->handle = handle;
	http->argument = argument;
	http->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			(http->key ? MHD_USE_TLS : 0),
		0, NULL, NULL, receive, http, MHD_OPTION_LISTEN_SOCKET, http->socket,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_NOTIFY_COMPLETED, finish, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADERS,
		MHD_OPTION_ARRAY, http->key ? tls : &tls[LENGTH_OF(tls) - 1], MHD_OPTION_END);
	return http->daemon ||
		   error_set(error, ERROR_FAILED, "could not start the web server: %s", strerror(errno));
}

const char *
http_header(const Request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *
http_parameter(const Request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

Response
http_json(const Request *request, unsigned status, const json_t *document)
{
	return (Response){status, "application/json",
					  text_format(request, "%s\n", document_print(request, document))};
}

Response
http_fail(const Request *request, unsigned status, const Error *error)
{
	return http_json(request, status,
					 document_own(request, json_pack("{so}", "error", document_error(error))));
}

Response
http_refuse(const Request *request, unsigned status, const char *format, ...)
{
	Error error = {ERROR_USAGE};
	va_list args;

	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), format, args);
	va_end(args);
	return http_fail(request, status, &error);
}
