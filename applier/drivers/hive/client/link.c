/* The Hive driver: the three ways in which HiveServer2 carries Thrift. libcurl does the TLS. */
#include <poll.h>

#include "base/clock.h"
#include "base/os/tcp.h"
#include "drivers/hive/client/client.h"

#define READ_BYTES 65536
#define HTTP_OK 200
#define HTTP_UNAUTHORIZED 401

typedef enum Sasl
{
	SASL_START = 1,
	SASL_OK,
	SASL_BAD,
	SASL_ERROR,
	SASL_COMPLETE,
} Sasl;

struct HiveLink
{
	const HiveAddress *address;
	const char *peer;
	CURL *curl;
	struct curl_slist *headers;
	Buffer output;
	Buffer input;
	size_t taken;	  /* of the input */
	size_t frame;	  /* what is left of a SASL frame */
	int64_t deadline; /* for the reply */
};

static bool
hint_at_transport(Error *error)
{
	return error_hint(error,
					  "Check that the URL's port, \"transport\" and \"tls\" are those of the "
					  "server's hive.server2 settings.");
}

bool
hive_link_garbled(const HiveLink *link, Error *error)
{
	error_format(error, ERROR_FAILED, "could not understand the answer of %s", link->peer);
	return hint_at_transport(error);
}

static bool
lost(const HiveLink *link, const char *why, Error *error)
{
	error_format(error, ERROR_TRANSIENT, "lost the connection to %s: %s", link->peer, why);
	return hint_at_transport(error);
}

/* After a read or a write that moved nothing: waits until it is worth another try. */
static bool
await(const HiveLink *link, CURLcode code, short events, Error *error)
{
	curl_socket_t socket;

	if (code != CURLE_AGAIN)
		return lost(link, code == CURLE_OK ? "the server closed it" : curl_easy_strerror(code),
					error);
	curl_easy_getinfo(link->curl, CURLINFO_ACTIVESOCKET, &socket);
	while (poll(&(struct pollfd){socket, events}, 1, CLOCK_TICK_MS) <= 0)
		if (!clock_check_stop(error) ||
			(clock_ms() > link->deadline && !lost(link, "it does not answer", error)))
			return false;
	return true;
}

static bool
transmit(HiveLink *link, Error *error)
{
	for (size_t done = 0, sent; done < link->output.length; done += sent)
	{
		CURLcode code =
			curl_easy_send(link->curl, link->output.data + done, link->output.length - done, &sent);

		if (code != CURLE_OK && (sent = 0, !await(link, code, POLLOUT, error)))
			return false;
	}
	buffer_clear(&link->output);
	return true;
}

static bool
refill(HiveLink *link, Error *error)
{
	CURLcode code;
	size_t got = 0;

	/* An HTTP reply comes whole. */
	if (link->address->transport == HIVE_HTTP)
		return hive_link_garbled(link, error);
	link->taken = link->input.length = 0;
	while ((code = curl_easy_recv(link->curl, buffer_reserve(&link->input, READ_BYTES), READ_BYTES,
								  &got)) != CURLE_OK ||
		   got == 0)
		if (!await(link, code, POLLIN, error))
			return false;
	link->input.length = got;
	return true;
}

static bool
receive(HiveLink *link, void *data, size_t length, Error *error)
{
	for (size_t part; length > 0; length -= part)
	{
		if (link->taken == link->input.length && !refill(link, error))
			return false;
		part =
			link->input.length - link->taken < length ? link->input.length - link->taken : length;
		data = mempcpy(data, link->input.data + link->taken, part);
		link->taken += part;
	}
	return true;
}

bool
hive_link_read(HiveLink *link, void *data, size_t length, Error *error)
{
	unsigned char header[4];

	if (link->address->transport != HIVE_SASL)
		return receive(link, data, length, error);
	for (size_t done = 0, part; done < length; done += part)
	{
		if (link->frame == 0 && !receive(link, header, sizeof(header), error))
			return false;
		if (link->frame == 0)
			link->frame = (size_t) thrift_integer_of(header, sizeof(header));
		part = link->frame < length - done ? link->frame : length - done;
		link->frame -= part;
		if (!receive(link, (char *) data + done, part, error))
			return false;
	}
	return true;
}

static bool
refuse_login(const HiveLink *link, const char *why, Error *error)
{
	error_format(error, ERROR_FAILED, "%s refused the login: %s", link->peer, why);
	return error_hint(error, "Check the URL's user and password. For Kerberos, use transport=http "
							 "with kerberos=true, or command=.");
}

static bool
post(HiveLink *link, const Buffer *request, bool may_take_long, Error *error)
{
	long status;

	buffer_clear(&link->input);
	link->taken = 0;
	curl_easy_setopt(link->curl, CURLOPT_TIMEOUT_MS, may_take_long ? 0L : TCP_SILENCE_MS);
	curl_easy_setopt(link->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) request->length);
	curl_easy_setopt(link->curl, CURLOPT_POSTFIELDS, request->data);
	if (!http_perform(link->curl, link->peer, &link->input, &status, error))
		return false;
	if (status == HTTP_OK || status == HTTP_UNAUTHORIZED)
		return status == HTTP_OK || refuse_login(link, "HTTP status 401", error);
	error_format(error, status >= 500 ? ERROR_TRANSIENT : ERROR_FAILED,
				 "%s answered with HTTP status %ld", link->peer, status);
	return error_hint(error, "Check that \"http_path\" is its hive.server2.thrift.http.path.");
}

bool
hive_link_send(HiveLink *link, const Buffer *request, bool may_take_long, Error *error)
{
	if (link->address->transport == HIVE_HTTP)
		return post(link, request, may_take_long, error);
	link->deadline = may_take_long ? INT64_MAX : clock_ms() + TCP_SILENCE_MS;
	if (link->address->transport == HIVE_SASL)
		thrift_add_integer(&link->output, (int64_t) request->length, 4);
	buffer_add(&link->output, request->data, request->length);
	return transmit(link, error);
}

static bool
log_in(HiveLink *link, Error *error)
{
	const HiveAddress *address = link->address;
	Buffer *out = &link->output;
	unsigned char header[5];
	char message[512] = "";

	link->deadline = clock_ms() + TCP_SILENCE_MS;
	thrift_add_integer(out, SASL_START, 1);
	thrift_add_integer(out, strlen("PLAIN"), 4);
	buffer_add_text(out, "PLAIN");
	thrift_add_integer(out, SASL_COMPLETE, 1);
	thrift_add_integer(out, (int64_t) (strlen(address->user) + strlen(address->password) + 2), 4);
	buffer_add_byte(out, '\0');
	buffer_add(out, address->user, strlen(address->user) + 1);
	buffer_add_text(out, address->password);
	if (!transmit(link, error) || !receive(link, header, sizeof(header), error))
		return false;

	size_t length = (size_t) thrift_integer_of(header + 1, 4);

	if (header[0] < SASL_BAD || header[0] > SASL_COMPLETE || length >= sizeof(message))
		return hive_link_garbled(link, error);
	return receive(link, message, length, error) &&
		   (header[0] == SASL_COMPLETE || refuse_login(link, message, error));
}

static void
prepare_http(HiveLink *link)
{
	link->headers = curl_slist_append(NULL, "Content-Type: application/x-thrift");
	link->headers = curl_slist_append(link->headers, "X-XSRF-HEADER: true");
	curl_easy_setopt(link->curl, CURLOPT_HTTPHEADER, link->headers);
	if (link->address->kerberos)
		return;
	curl_easy_setopt(link->curl, CURLOPT_USERNAME, link->address->user);
	curl_easy_setopt(link->curl, CURLOPT_PASSWORD, link->address->password);
}

static bool
connect_socket(HiveLink *link, Error *error)
{
	long status;

	curl_easy_setopt(link->curl, CURLOPT_CONNECT_ONLY, 1L);
	curl_easy_setopt(link->curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
	return http_perform(link->curl, link->peer, &link->input, &status, error) &&
		   (link->address->transport == HIVE_NOSASL || log_in(link, error));
}

static int
close_link(HiveLink *link)
{
	curl_slist_free_all(link->headers);
	return 0;
}

HiveLink *
hive_link_open(const void *ctx, const HiveAddress *address, Error *error)
{
	HiveLink *link = NEW(ctx, HiveLink);

	link->address = address;
	link->peer = text_format(link, "HiveServer2 at %s", address->server);
	link->curl = hive_curl_new(link, address);
	link->input = link->output = buffer_make(link);
	talloc_set_destructor(link, close_link);
	curl_easy_setopt(link->curl, CURLOPT_URL,
					 text_format(link, "%s://%s/%s", address->tls ? "https" : "http",
								 address->server,
								 address->http_path + (*address->http_path == '/')));
	if (address->transport == HIVE_HTTP)
		prepare_http(link);
	else if (!connect_socket(link, error))
		TALLOC_FREE(link);
	return link;
}
