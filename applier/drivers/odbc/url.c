/* ODBC: from a URL to a connection string. */
#include <strings.h>

#include "base/format/url.h"
#include "drivers/odbc/odbc.h"

#define NAME_BYTES 256

/* The last of that name, in any case, as ODBC has it. */
static const char *
parameter(const Url *url, const char *name)
{
	for (int i = url->names.count - 1; i >= 0; i--)
		if (strcasecmp(url->names.items[i], name) == 0)
			return url->values.items[i];
	return NULL;
}

static bool
needs_braces(const char *value)
{
	return value[0] == '{' || value[0] == ' ' || strchr(value, ';') ||
		   (value[0] && value[strlen(value) - 1] == ' ');
}

/* Drivers disagree on how a brace is written between braces. */
static bool
is_writable(const char *value)
{
	return value == NULL || !needs_braces(value) || !strchr(value, '}');
}

static Url *
parse(const void *ctx, const char *text, Error *error)
{
	Url *url = url_parse(ctx, text, error);
	bool ok = url && is_writable(url->user) && is_writable(url->password);

	for (int i = 0; ok && i < url->names.count; i++)
		ok = is_writable(url->values.items[i]) && url->names.items[i][0] &&
			 !strpbrk(url->names.items[i], ";={}");
	if (url && (!ok || strpbrk(url->hosts, ";{},") || (url->path && strpbrk(url->path, ";{}"))))
	{
		error_format(error, ERROR_USAGE,
					 "the URL has a part that an ODBC connection string cannot hold");
		error_format_part(error->hint, sizeof(error->hint),
						  "Put that setting into a data source, and name it with ?dsn=NAME.");
		return NULL;
	}
	if (url && (parameter(url, "dsn") ? url->host || url->path : !url->host || !url->path))
	{
		error_format(error, ERROR_USAGE,
					 "the URL must name either a host and a database, or a data source");
		error_format_part(
			error->hint, sizeof(error->hint),
			"Write %s://user:password@host:port/database, or %s://user:password@?dsn=NAME.",
			url->scheme, url->scheme);
		return NULL;
	}
	return url;
}

const char *
odbc_identify(const void *ctx, const Vendor *vendor, const char *text, Error *error)
{
	const OdbcAddress *address = vendor->address;
	const Url *url = parse(ctx, text, error);

	if (url == NULL)
		return NULL;

	/* Without schemas of its own, each user is a target. */
	const char *user =
		vendor->can->has_schemas || !url->user ? "" : text_format(ctx, "%s@", url->user);

	if (url->host == NULL)
		return text_format(ctx, "odbc://%s?dsn=%s", user, parameter(url, "dsn"));
	return text_format(ctx, "odbc://%s%s:%d/%s", user,
					   strcmp(url->host, "localhost") == 0 ? "127.0.0.1" : url->host,
					   url->port ? url->port : address->port, url->path);
}

static const char *
find_driver(const void *ctx, const Odbc *odbc, Error *error)
{
	SQLCHAR name[NAME_BYTES];
	SQLSMALLINT length;

	for (const OdbcDriver *driver = odbc->address->drivers; driver->name; driver++)
		for (SQLUSMALLINT next = SQL_FETCH_FIRST; SQL_SUCCEEDED(
				 SQLDrivers(odbc->environment, next, name, sizeof(name), &length, NULL, 0, NULL));
			 next = SQL_FETCH_NEXT)
			if (strcasestr((const char *) name, driver->name))
				return text_copy(ctx, (const char *) name);
	error_format(error, ERROR_FAILED, "no ODBC driver for the target is installed");
	error_format_part(error->hint, sizeof(error->hint),
					  "%s Or give a driver's name or path with ?driver=.",
					  odbc->address->how_to_install);
	return NULL;
}

static void
add_option(Buffer *out, const char *name, const char *value)
{
	if (value)
		buffer_format(out, needs_braces(value) ? "%s={%s};" : "%s=%s;", name, value);
}

/* Drivers disagree on whether the first or the last of two counts, so none is written twice. */
static void
add_defaults(Buffer *out, const Url *url, const char *options)
{
	for (char *rest = text_copy(url, options), *option; (option = strsep(&rest, ";"));)
		if (!parameter(url, text_slice(url, option, strcspn(option, "="))))
			buffer_format(out, "%s;", option);
}

char *
odbc_connection_string(const void *ctx, const Odbc *odbc, const char *text, Error *error)
{
	const OdbcAddress *address = odbc->address;
	const Url *url = parse(ctx, text, error);
	const char *driver = url ? parameter(url, "driver") : NULL;
	Buffer out = buffer_make(ctx);

	if (url == NULL || (url->host && !driver && !(driver = find_driver(ctx, odbc, error))))
		return NULL;

	const OdbcDriver *known = address->drivers;

	while (known->name && !(driver && strcasestr(driver, known->name)))
		known++;
	add_option(&out, "DSN", parameter(url, "dsn"));
	add_option(&out, "Driver", driver);
	if (url->host)
		add_defaults(&out, url,
					 sql_expand(ctx, known->place ? known->place : address->place, "host",
								url->host, "port",
								text_format(ctx, "%d", url->port ? url->port : address->port),
								"database", url->path));
	add_option(&out, "UID", url->user);
	add_option(&out, "PWD", url->password);
	if (known->options)
		add_defaults(&out, url, known->options);
	for (int i = 0; i < url->names.count; i++)
		if (strcasecmp(url->names.items[i], "driver") != 0 &&
			strcasecmp(url->names.items[i], "dsn") != 0)
			add_option(&out, url->names.items[i], url->values.items[i]);
	return buffer_text(&out);
}
