#include "drivers/s3/bucket.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/format/digest.h"
#include "drivers/http/http.h"

#define SILENCE_SECONDS 40L
#define HTTP_TOO_MANY_REQUESTS 429

static bool
is_plain(const char *text, const char *marks)
{
	while (isalnum((unsigned char) *text) || (*text && strchr(marks, *text)))
		text++;
	return *text == '\0';
}

static const char *
from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool
check_name(const char *parameter, const char *value, const char *marks, const char *example,
		   Error *error)
{
	if (value && *value && is_plain(value, marks) && !strstr(value, "..") && !strstr(value, "/./"))
		return true;
	error_format(error, ERROR_USAGE, "URL parameter \"%s\" %s", parameter,
				 value ? "has a character that it may not have" : "is missing");
	return error_hint(error, "It takes letters, digits and any of %s, as in %s.", marks, example);
}

static bool
check_endpoint(const void *ctx, const char *text, Error *error)
{
	Error malformed;
	const Url *url = url_parse(ctx, text, &malformed);

	if (url && url->host && !url->user && !url->path && url->names.count == 0 &&
		(text_equal(url->scheme, "https") || text_equal(url->scheme, "http")))
		return true;
	error_format(error, ERROR_USAGE, "URL parameter \"s3_endpoint\" does not name a server");
	return error_hint(error, "Write s3_endpoint=https://host:port, with no bucket in it.");
}

/* With no slash at its start, and none or this one at its end. */
static const char *
trim_slashes(const void *ctx, const char *text, const char *end)
{
	size_t length = strlen(text += strspn(text, "/"));

	while (length > 0 && text[length - 1] == '/')
		length--;
	return text_format(ctx, "%.*s%s", (int) length, text, length > 0 ? end : "");
}

Bucket *
bucket_new(const void *ctx, const Url *url, Error *error)
{
	Bucket *bucket = NEW(ctx, Bucket);
	const char *prefix = url_parameter(url, "s3_prefix");
	const char *endpoint = url_parameter(url, "s3_endpoint");
	const char *region = url_parameter(url, "s3_region");

	*bucket = (Bucket){
		.name = url_parameter(url, "s3_bucket"),
		.prefix = trim_slashes(bucket, prefix ? prefix : "", "/"),
		.region = region ? region : from_environment("AWS_REGION"),
		.authority = url_parameter(url, "cacert"),
	};
	if (!check_name("s3_bucket", bucket->name, "._-", "s3_bucket=loads&s3_prefix=shop", error) ||
		(bucket->prefix[0] && !check_name("s3_prefix", bucket->prefix, BUCKET_KEY_MARKS,
										  "s3_prefix=shop/daily", error)) ||
		!check_name("s3_region", bucket->region, "-", "s3_region=eu-west-1", error) ||
		(endpoint && !check_endpoint(bucket, endpoint, error)))
		return NULL;
	bucket->endpoint = endpoint
						   ? trim_slashes(bucket, endpoint, "")
						   : text_format(bucket, "https://s3.%s.amazonaws.com%s", bucket->region,
										 text_starts_with(bucket->region, "cn-") ? ".cn" : "");
	return bucket;
}

static bool
start_client(Bucket *bucket, Error *error)
{
	const char *key = from_environment("AWS_ACCESS_KEY_ID");
	const char *secret = from_environment("AWS_SECRET_ACCESS_KEY");

	if (key == NULL || secret == NULL)
	{
		error_format(error, ERROR_FAILED, "there are no credentials for bucket \"%s\"",
					 bucket->name);
		return error_hint(error, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in driftline's "
								 "environment, and AWS_SESSION_TOKEN if they are temporary.");
	}

	CURL *curl = bucket->client = http_client_new(bucket, bucket->authority);

	curl_easy_setopt(curl, CURLOPT_USERNAME, key);
	curl_easy_setopt(curl, CURLOPT_PASSWORD, secret);
	curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, text_format(bucket, "aws:amz:%s:s3", bucket->region));
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	return true;
}

/* The text of the next element of that name, after which *at then is; or NULL. */
static char *
take_element(const void *ctx, const char **at, const char *name)
{
	const char *start = strstr(*at, text_format(ctx, "<%s>", name));

	if (start == NULL)
		return NULL;
	start += strlen(name) + strlen("<>");
	*at = start + strcspn(start, "<");
	return text_slice(ctx, start, (size_t) (*at - start));
}

/* The rest of a reply can repeat the request, with its credentials. */
static bool
explain(const Bucket *bucket, const void *ctx, long status, const char *reply, Error *error)
{
	const char *code = take_element(ctx, &reply, "Code");
	bool passes = status >= 500 || status == HTTP_TOO_MANY_REQUESTS ||
				  text_equal(code, "RequestTimeout") || text_equal(code, "OperationAborted");

	error_format(error, passes ? ERROR_TRANSIENT : ERROR_FAILED,
				 "bucket \"%s\" answered with HTTP status %ld: %s", bucket->name, status,
				 code ? code : "it gave no reason");
	return !passes &&
		   error_hint(error,
					  "Check its name and region, and that the credentials in AWS_ACCESS_KEY_ID "
					  "allow s3:ListBucket, s3:PutObject and s3:DeleteObject there.");
}

/* The path follows the bucket's name, and is signed as it stands. */
static bool
request(Bucket *bucket, const char *method, const char *path, const Buffer *body, Buffer *reply,
		Error *error)
{
	if (!bucket->client && !start_client(bucket, error))
		return false;

	SCOPED void *ctx = memory_context(bucket);
	CURL *curl = bucket->client;
	const char *token = from_environment("AWS_SESSION_TOKEN");
	const char *data = body ? body->data : "";
	size_t length = body ? body->length : 0;
	struct curl_slist *headers = memory_check(curl_slist_append(
		NULL, text_format(ctx, "x-amz-content-sha256: %s", digest_of(data, length).hex)));
	long status;

	if (token)
		memory_check(
			curl_slist_append(headers, text_format(ctx, "x-amz-security-token: %s", token)));
	curl_easy_setopt(curl, CURLOPT_URL,
					 text_format(ctx, "%s/%s/%s", bucket->endpoint, bucket->name, path));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) length);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, data);
	if (body == NULL)
		curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);

	bool ok = http_perform(curl, bucket->endpoint, reply, &status, error);

	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	return ok && (status / 100 == 2 || explain(bucket, ctx, status, buffer_text(reply), error));
}

static bool
change(Bucket *bucket, const char *method, const char *key, const Buffer *body, Error *error)
{
	SCOPED void *ctx = memory_context(bucket);
	Buffer reply = buffer_make(ctx);

	return request(bucket, method, key, body, &reply, error);
}

bool
bucket_put(Bucket *bucket, const char *key, const Buffer *content, Error *error)
{
	return change(bucket, "PUT", key, content, error);
}

bool
bucket_remove(Bucket *bucket, const char *key, Error *error)
{
	return change(bucket, "DELETE", key, NULL, error);
}

bool
bucket_list(Bucket *bucket, const void *ctx, const char *start, TextList *keys, Error *error)
{
	Buffer reply = buffer_make(ctx);
	const char *query =
		text_format(ctx, "?list-type=2&prefix=%s", text_replace(ctx, start, "/", "%2F"));

	*keys = (TextList){0};
	if (!request(bucket, "GET", query, NULL, &reply, error))
		return false;
	for (const char *at = buffer_text(&reply), *key; (key = take_element(ctx, &at, "Key"));)
		if (text_starts_with(key, start) && is_plain(key, BUCKET_KEY_MARKS) && !strstr(key, ".."))
			text_list_add(ctx, keys, key);
	return true;
}
