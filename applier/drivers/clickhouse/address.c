/* The ClickHouse driver: its URL. */
#include "drivers/clickhouse/link.h"

#define PLAIN_PORT 8123
#define TLS_PORT 8443
#define DEFAULT_INTERVAL 1
#define MAX_INTERVAL 30
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:_-"

static const char *const parameters[] = {"tls", "cacert", "interval", NULL};

static bool
check_parts(const Url *url, Error *error)
{
	if (!url->host || !url->host[0] || url->host[strspn(url->host, HOST_CHARACTERS)] ||
		strchr(url->hosts, ','))
		error_format(error, ERROR_USAGE, "the URL must name one host");
	else if (!url->path || !url->path[0])
		error_format(error, ERROR_USAGE, "the URL names no database");
	else
		return true;
	return error_hint(error, "Write it as clickhouse://user:password@host:8443/database.");
}

bool
clickhouse_address_parse(const void *ctx, const char *text, ClickHouseAddress *address,
						 Error *error)
{
	const Url *url = url_parse(ctx, text, error);

	*address = (ClickHouseAddress){url, .uses_tls = true, .interval = DEFAULT_INTERVAL};
	if (!url || !url_check_parameters(url, parameters, error) || !check_parts(url, error) ||
		!url_flag(url, "tls", &address->uses_tls, error) ||
		!url_seconds(url, "interval", MAX_INTERVAL, &address->interval, error))
		return false;
	if (!address->uses_tls && url_parameter(url, "cacert"))
		return error_set(error, ERROR_USAGE, "the URL has \"cacert\", but turns TLS off");

	int port = url->port ? url->port : address->uses_tls ? TLS_PORT : PLAIN_PORT;

	address->server =
		text_format(ctx, strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host, port);
	return true;
}
