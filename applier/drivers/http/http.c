#include "drivers/http/http.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/os/tcp.h"

#define CONNECT_SECONDS 10L

static void
start_library(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
}

static int
close_handle(CURL **owner)
{
	curl_easy_cleanup(*owner);
	return 0;
}

static size_t
keep_reply(char *data, size_t size, size_t count, void *reply)
{
	if (((Buffer *) reply)->length + size * count > HTTP_REPLY_BYTES)
		return 0;
	buffer_add(reply, data, size * count);
	return size * count;
}

static int
watch_socket(void *argument, curl_socket_t socket, curlsocktype purpose)
{
	(void) argument;
	(void) purpose;
	tcp_watch(socket);
	return CURL_SOCKOPT_OK;
}

static int
heed_stop(void *error, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
	(void) to_get;
	(void) got;
	(void) to_send;
	(void) sent;
	return !clock_check_stop(error);
}

CURL *
http_client_new(const void *ctx, const char *authority)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	CURL **owner = NEW(ctx, CURL *);

	pthread_once(&once, start_library);

	CURL *curl = *owner = memory_check(curl_easy_init());

	talloc_set_destructor(owner, close_handle);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, watch_socket);
	curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t) HTTP_REPLY_BYTES);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_COOKIEFILE, ""); /* spares a login with each request */
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, heed_stop);
	if (authority)
	{
		curl_easy_setopt(curl, CURLOPT_CAINFO, authority);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return curl;
}

bool
http_too_long(const char *what, Error *error)
{
	return error_set(error, ERROR_FAILED, "what came from %s is longer than %zu MB", what,
					 HTTP_REPLY_BYTES / 1024 / 1024);
}

bool
http_perform(CURL *curl, const char *peer, Buffer *reply, long *status, Error *error)
{
	char reason[CURL_ERROR_SIZE] = "";

	curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, error);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

	CURLcode code = curl_easy_perform(curl);

	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
	if (code == CURLE_OK || code == CURLE_ABORTED_BY_CALLBACK)
		return code == CURLE_OK;
	if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED)
		return http_too_long(peer, error);
	if (code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE)
		return error_set(error, ERROR_TRANSIENT, "could not reach %s: %s", peer,
						 reason[0] ? reason : curl_easy_strerror(code));
	error_format(error, ERROR_FAILED, "could not trust the certificate of %s: %s", peer, reason);
	return error_hint(error, "It must be for the URL's host. Name its authority with cacert=FILE.");
}
