/* The Hive driver: a folder in HDFS, through the REST interface of its NameNodes. */
#include <inttypes.h>

#include "drivers/hive/store/store.h"

/* A NameNode may take this long over a large folder. A dead link is noticed sooner. */
#define SILENCE_SECONDS 120L
#define HTTP_REDIRECT 307
#define HTTP_UNAUTHORIZED 401

typedef struct WebHdfs
{
	HiveStore store;
	const HiveAddress *address;
	const char *scheme;
	TextList hosts;
	int active; /* the one of them that answered last */
	CURL *curl;
	struct curl_slist *headers;
	void *call; /* holds what the last call made */
	Buffer reply;
	bool is_missing; /* the last call failed for that reason */
} WebHdfs;

/* Everything but the slashes. */
static char *
escape(const void *ctx, const char *text)
{
	Buffer out = buffer_make(ctx);

	for (; *text; text++)
		if (hive_is_plain((char[]){*text, '\0'}, "/._-"))
			buffer_add_byte(&out, *text);
		else
			buffer_format(&out, "%%%02X", (unsigned char) *text);
	return buffer_text(&out);
}

static char *
resolve(const WebHdfs *hdfs, const void *ctx, const char *path)
{
	return escape(ctx, text_format(ctx, "%s/%s", hdfs->address->folder, path));
}

static bool
explain(WebHdfs *hdfs, const char *peer, long status, Error *error)
{
	static const char *const lasting[] = {"AccessControlException", "SecurityException",
										  "IllegalArgumentException", "FileNotFoundException",
										  "ParentNotDirectoryException"};
	const json_t *remote =
		json_object_get(document_parse(hdfs->call, buffer_text(&hdfs->reply), hdfs->reply.length),
						"RemoteException");
	const char *exception = document_text(remote, "exception");
	const char *message = document_text(remote, "message");
	ErrorKind kind = exception || status >= 500 ? ERROR_TRANSIENT : ERROR_FAILED;

	for (size_t i = 0; i < LENGTH_OF(lasting); i++)
		kind = text_equal(exception, lasting[i]) ? ERROR_FAILED : kind;
	hdfs->is_missing = text_equal(exception, "FileNotFoundException");
	if (message)
		return error_set(error, kind, "%s answered: %.*s", peer, (int) strcspn(message, "\n"),
						 message);
	error_format(error, kind, "%s answered with HTTP status %ld", peer, status);
	return error_hint(error, status == HTTP_UNAUTHORIZED
								 ? "Name a user in \"path\", or set kerberos=true and run kinit."
								 : "Check that \"path\" has the NameNode's HTTP port.");
}

static bool
request(WebHdfs *hdfs, const char *method, const char *url, const Buffer *body, long *status,
		Error *error)
{
	const char *host = strstr(url, "://") + strlen("://");
	const char *peer = text_format(hdfs->call, "WebHDFS at %.*s", (int) strcspn(host, "/?"), host);

	buffer_clear(&hdfs->reply);
	curl_easy_setopt(hdfs->curl, CURLOPT_URL, url);
	curl_easy_setopt(hdfs->curl, CURLOPT_POSTFIELDSIZE_LARGE,
					 (curl_off_t) (body ? body->length : 0));
	curl_easy_setopt(hdfs->curl, CURLOPT_POSTFIELDS, body ? body->data : "");
	if (!text_equal(method, "PUT"))
		curl_easy_setopt(hdfs->curl, CURLOPT_HTTPGET, 1L);
	curl_easy_setopt(hdfs->curl, CURLOPT_CUSTOMREQUEST, method);
	return http_perform(hdfs->curl, peer, &hdfs->reply, status, error) &&
		   (*status / 100 == 2 || *status == HTTP_REDIRECT || explain(hdfs, peer, *status, error));
}

/* A file's contents go to or come from the DataNode that the NameNode names. */
static bool
follow(WebHdfs *hdfs, const char *method, const Buffer *body, Error *error)
{
	const char *url = NULL;
	long status;

	curl_easy_getinfo(hdfs->curl, CURLINFO_REDIRECT_URL, &url);
	if (!url || !(text_starts_with(url, "https://") || text_starts_with(url, hdfs->scheme)))
		return error_set(error, ERROR_FAILED, "WebHDFS named a DataNode that is not at %s",
						 hdfs->scheme);
	return request(hdfs, method, text_copy(hdfs->call, url), body, &status, error) &&
		   (status != HTTP_REDIRECT ||
			error_set(error, ERROR_FAILED, "a DataNode of WebHDFS redirected the request again"));
}

/* The operation is the value of "op", with any more parameters. A standby passes it to the next. */
static bool
call(WebHdfs *hdfs, const char *method, const char *path, const char *operation, const Buffer *body,
	 Error *error)
{
	const char *user = hdfs->address->webhdfs->user;
	long status = 0;

	talloc_free_children(hdfs->call);
	hdfs->is_missing = false;
	for (int tries = 1;; tries++)
	{
		const char *url =
			text_format(hdfs->call, "%s%s/webhdfs/v1%s?op=%s%s%s", hdfs->scheme,
						hdfs->hosts.items[hdfs->active], resolve(hdfs, hdfs->call, path), operation,
						user ? "&user.name=" : "", escape(hdfs->call, user ? user : ""));

		if (request(hdfs, method, url, NULL, &status, error))
			break;
		if (error->kind != ERROR_TRANSIENT || tries == hdfs->hosts.count)
			return false;
		hdfs->active = (hdfs->active + 1) % hdfs->hosts.count;
	}
	if (status == HTTP_REDIRECT)
		return follow(hdfs, method, body, error);
	return !body || error_set(error, ERROR_FAILED, "WebHDFS named no DataNode to take a file");
}

static const json_t *
answer(WebHdfs *hdfs, const char *field, Error *error)
{
	const json_t *found = json_object_get(
		document_parse(hdfs->call, buffer_text(&hdfs->reply), hdfs->reply.length), field);

	if (found == NULL)
		error_format(error, ERROR_FAILED, "the server at %s does not speak WebHDFS",
					 hdfs->hosts.items[hdfs->active]);
	return found;
}

static bool
webhdfs_list(HiveStore *store, const char *folder, json_t *sizes, Error *error)
{
	WebHdfs *hdfs = (WebHdfs *) store;

	if (!call(hdfs, "GET", folder, "LISTSTATUS", NULL, error))
		return hdfs->is_missing;

	const json_t *statuses = answer(hdfs, "FileStatuses", error);

	DOCUMENT_EACH(status, statuses, "FileStatus")
		json_object_set(sizes, document_text(status, "pathSuffix"),
						json_object_get(status, "length"));
	return statuses != NULL;
}

static bool
webhdfs_read(HiveStore *store, const char *path, int64_t offset, size_t length, Buffer *out,
			 Error *error)
{
	WebHdfs *hdfs = (WebHdfs *) store;
	SCOPED char *operation =
		text_format(hdfs, "OPEN&offset=%" PRId64 "&length=%zu", offset, length);
	bool ok = call(hdfs, "GET", path, operation, NULL, error);

	if (ok)
		buffer_add(out, hdfs->reply.data, hdfs->reply.length);
	return ok || hdfs->is_missing;
}

static bool
webhdfs_write(HiveStore *store, const char *path, const Buffer *data, Error *error)
{
	return call((WebHdfs *) store, "PUT", path, "CREATE&overwrite=true", data, error);
}

static bool
webhdfs_move(HiveStore *store, const char *from, const char *to, bool *moved, Error *error)
{
	WebHdfs *hdfs = (WebHdfs *) store;
	SCOPED void *ctx = memory_context(hdfs);
	const char *operation = text_format(ctx, "RENAME&destination=%s", resolve(hdfs, ctx, to));
	const json_t *result =
		call(hdfs, "PUT", from, operation, NULL, error) ? answer(hdfs, "boolean", error) : NULL;

	*moved = json_is_true(result);
	return result || hdfs->is_missing;
}

static bool
webhdfs_make_folder(HiveStore *store, const char *folder, Error *error)
{
	return call((WebHdfs *) store, "PUT", folder, "MKDIRS", NULL, error);
}

static bool
webhdfs_remove(HiveStore *store, const char *path, Error *error)
{
	return call((WebHdfs *) store, "DELETE", path, "DELETE&recursive=true", NULL, error);
}

static bool
webhdfs_check(HiveStore *store, Error *error)
{
	return call((WebHdfs *) store, "GET", "", "CHECKACCESS&fsaction=rwx", NULL, error);
}

static int
webhdfs_close(WebHdfs *hdfs)
{
	curl_slist_free_all(hdfs->headers);
	return 0;
}

HiveStore *
hive_webhdfs_open(const void *ctx, const HiveAddress *address)
{
	WebHdfs *hdfs = NEW(ctx, WebHdfs);
	char *hosts = text_copy(hdfs, address->webhdfs->hosts);

	hdfs->store = (HiveStore){webhdfs_list,		   webhdfs_read,   webhdfs_write, webhdfs_move,
							  webhdfs_make_folder, webhdfs_remove, webhdfs_check};
	hdfs->address = address;
	hdfs->scheme = text_equal(address->webhdfs->scheme, "swebhdfs") ? "https://" : "http://";
	while (hosts)
		text_list_add(hdfs, &hdfs->hosts, strsep(&hosts, ","));
	hdfs->call = memory_context(hdfs);
	hdfs->reply = buffer_make(hdfs);
	hdfs->curl = hive_curl_new(hdfs, address);
	hdfs->headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
	hdfs->headers = curl_slist_append(hdfs->headers, "X-XSRF-HEADER: true");
	talloc_set_destructor(hdfs, webhdfs_close);
	curl_easy_setopt(hdfs->curl, CURLOPT_HTTPHEADER, hdfs->headers);
	curl_easy_setopt(hdfs->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(hdfs->curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	return &hdfs->store;
}
