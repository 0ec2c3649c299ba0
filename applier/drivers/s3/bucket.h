/* A bucket of Amazon S3, or of a server that speaks its protocol. */
#ifndef DRIVERS_S3_BUCKET_H
#define DRIVERS_S3_BUCKET_H

#include "base/buffer.h"
#include "base/format/url.h"

/* The URL's parameters that bucket_new reads. */
#define BUCKET_PARAMETERS "s3_bucket", "s3_prefix", "s3_region", "s3_endpoint", "cacert"

/* Keys are made of these alone, so that no URL, signature or reply has to escape them. */
#define BUCKET_KEY_MARKS "/._-"

typedef struct Bucket
{
	const char *name;
	const char *prefix; /* empty, or ends with a slash */
	const char *region;
	const char *endpoint;
	const char *authority;
	void *client; /* made by the first request */
} Bucket;

/* Connects to nothing. A mistake is an ERROR_USAGE. */
Bucket *bucket_new(const void *ctx, const Url *url, Error *error);

/* The credentials are those of the AWS_ variables in the environment. */
MUST_CHECK bool bucket_put(Bucket *bucket, const char *key, const Buffer *content, Error *error);
MUST_CHECK bool bucket_remove(Bucket *bucket, const char *key, Error *error);

/* Lists the first thousand keys that start so. */
MUST_CHECK bool bucket_list(Bucket *bucket, const void *ctx, const char *start, TextList *keys,
							Error *error);

#endif
