/* scheme://user:password@hosts/path?name=value, for drivers whose library has no parser for it. */
#ifndef BASE_FORMAT_URL_H
#define BASE_FORMAT_URL_H

#include "base/error.h"
#include "base/text.h"

/* Every part is percent-decoded, and NULL if it is not there. */
typedef struct Url
{
	const char *scheme; /* in lower case */
	const char *user;
	const char *password;
	const char *hosts; /* as written, ports and commas included */
	const char *host;  /* the first, without brackets */
	int port;		   /* its port, or 0 */
	const char *path;  /* without the first slash */
	TextList names;
	TextList values;
} Url;

/* Returns NULL, with ERROR_USAGE and no part of the text, if it is malformed. */
Url *url_parse(const void *ctx, const char *text, Error *error);

/* The last value of that parameter, or NULL. */
const char *url_parameter(const Url *url, const char *name);

/* These leave their result alone if there is no such parameter. */
MUST_CHECK bool url_flag(const Url *url, const char *name, bool *flag, Error *error);
MUST_CHECK bool url_seconds(const Url *url, const char *name, int most, int *seconds, Error *error);

/* Fails, with the nearest valid name, on a parameter that is not in the NULL-terminated list. */
MUST_CHECK bool url_check_parameters(const Url *url, const char *const *known, Error *error);

#endif
