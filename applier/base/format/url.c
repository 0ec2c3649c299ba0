#include "base/format/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/format/suggest.h"

/* Clears *ok on a malformed escape. */
static char *
decode(const void *ctx, const char *start, size_t length, bool *ok)
{
	char *text = text_slice(ctx, start, length);
	char *out = text;

	for (const char *in = text; *in; in++)
	{
		*out = *in;
		if (*in == '%' && isxdigit((unsigned char) in[1]) && isxdigit((unsigned char) in[2]))
		{
			*out = (char) strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
			in += 2;
		}
		else if (*in == '%')
			*ok = false;
		*ok &= *out++ != '\0';
	}
	*out = '\0';
	return text;
}

static bool
parse_first_host(Url *url)
{
	const char *at = url->hosts;
	bool bracketed = *at == '[';
	size_t length = strcspn(at + bracketed, bracketed ? "]" : ":,");

	url->host = length > 0 ? text_slice(url, at + bracketed, length) : NULL;
	at += bracketed + length;
	if (bracketed && *at++ != ']')
		return false;
	if (*at != ':')
		return *at == '\0' || *at == ',';

	char *end;
	long port = isdigit((unsigned char) at[1]) ? strtol(at + 1, &end, 10) : 0;

	url->port = (int) port;
	return port > 0 && port <= UINT16_MAX && (*end == '\0' || *end == ',');
}

static bool
parse_query(Url *url, const char *at)
{
	bool ok = true;

	while (*at && *++at)
	{
		size_t length = strcspn(at, "&");
		size_t name = strcspn(at, "=&");

		if (name == length)
			return false;
		text_list_add(url, &url->names, decode(url, at, name, &ok));
		text_list_add(url, &url->values, decode(url, at + name + 1, length - name - 1, &ok));
		at += length;
	}
	return ok;
}

static bool
parse(Url *url, const char *text)
{
	const char *at = strstr(text, "://");
	bool ok = true;

	if (at == NULL)
		return false;

	char *scheme = text_slice(url, text, (size_t) (at - text));

	for (char *letter = scheme; *letter; letter++)
		*letter = (char) tolower((unsigned char) *letter);
	url->scheme = scheme;
	at += 3;

	const char *end = at + strcspn(at, "/?");
	const char *sign = memrchr(at, '@', (size_t) (end - at));

	if (sign)
	{
		const char *colon = memchr(at, ':', (size_t) (sign - at));

		url->user = decode(url, at, (size_t) ((colon ? colon : sign) - at), &ok);
		url->password = colon ? decode(url, colon + 1, (size_t) (sign - colon - 1), &ok) : NULL;
		at = sign + 1;
	}
	url->hosts = decode(url, at, (size_t) (end - at), &ok);

	size_t path = strcspn(end, "?");

	/* With a bare slash or question mark in it, a password would be taken for other parts. */
	if (memchr(end, '@', path) ||
		(!sign && strchr(url->hosts, ':') && strcspn(end, "@") < strcspn(end, "=")))
		return false;
	url->path = path > 1 ? decode(url, end + 1, path - 1, &ok) : NULL;
	return ok && parse_first_host(url) && parse_query(url, end + path);
}

Url *
url_parse(const void *ctx, const char *text, Error *error)
{
	Url *url = NEW(ctx, Url);

	if (parse(url, text))
		return url;
	talloc_free(url);
	error_format(error, ERROR_USAGE, "malformed URL");
	error_format_part(
		error->hint, sizeof(error->hint),
		"Write scheme://user:password@host:port/path?name=value, with any of / ? & %% in a "
		"password percent-encoded.");
	return NULL;
}

const char *
url_parameter(const Url *url, const char *name)
{
	for (int i = url->names.count - 1; i >= 0; i--)
		if (text_equal(url->names.items[i], name))
			return url->values.items[i];
	return NULL;
}

bool
url_check_parameters(const Url *url, const char *const *known, Error *error)
{
	TextList names = {0};

	for (; *known; known++)
		text_list_add(url, &names, *known);
	for (int i = 0; i < url->names.count; i++)
	{
		const char *name = url->names.items[i];

		if (text_list_has(&names, name))
			continue;
		error_format(error, ERROR_USAGE, "unknown URL parameter \"%s\"", name);
		if (suggest_nearest(name, &names))
			return error_hint(error, "Did you mean \"%s\"?", suggest_nearest(name, &names));
		return error_hint(error, "The parameters are: %s.", text_list_join(url, &names, ", "));
	}
	return true;
}

bool
url_flag(const Url *url, const char *name, bool *flag, Error *error)
{
	const char *text = url_parameter(url, name);

	if (text == NULL)
		return true;
	*flag = strcasecmp(text, "true") == 0;
	return *flag || strcasecmp(text, "false") == 0 ||
		   error_set(error, ERROR_USAGE, "URL parameter \"%s\" must be true or false", name);
}

bool
url_seconds(const Url *url, const char *name, int most, int *seconds, Error *error)
{
	const char *text = url_parameter(url, name);
	char *end = NULL;
	long number = text ? strtol(text, &end, 10) : *seconds;

	*seconds = (int) number;
	return !text || (end > text && !*end && number >= 0 && number <= most) ||
		   error_set(error, ERROR_USAGE, "URL parameter \"%s\" must be 0 to %d seconds", name,
					 most);
}
