#include "drivers/hive/address/address.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define BINARY_PORT 10000
#define HTTP_PORT 10001
#define DEFAULT_INTERVAL 5
#define MAX_INTERVAL 30 /* well within the source's wal_sender_timeout */
#define DEFAULT_GRACE 600
#define MAX_GRACE 86400

static const char *const parameters[] = {"path",	 "location", "transport", "http_path",
										 "tls",		 "cacert",	 "kerberos",  "command",
										 "interval", "grace",	 NULL};

bool
hive_is_plain(const char *text, const char *marks)
{
	for (; *text; text++)
		if (!(isascii((unsigned char) *text) && isalnum((unsigned char) *text)) &&
			!strchr(marks, *text))
			return false;
	return true;
}

static const char *
parameter_or(const Url *url, const char *name, const char *otherwise)
{
	return url_parameter(url, name) ? url_parameter(url, name) : otherwise;
}

static bool
read_transport(HiveAddress *address, Error *error)
{
	static const char *const names[] = {
		[HIVE_SASL] = "sasl", [HIVE_NOSASL] = "nosasl", [HIVE_HTTP] = "http"};
	const char *name = parameter_or(address->url, "transport", names[HIVE_SASL]);

	for (size_t i = 0; i < LENGTH_OF(names); i++)
		if (strcasecmp(name, names[i]) == 0)
		{
			address->transport = (HiveTransport) i;
			return true;
		}
	return error_set(error, ERROR_USAGE,
					 "URL parameter \"transport\" must be sasl, nosasl or http");
}

static bool
read_server(HiveAddress *address, Error *error)
{
	const Url *url = address->url;

	if (!read_transport(address, error) || !url_flag(url, "tls", &address->tls, error) ||
		!url_flag(url, "kerberos", &address->kerberos, error))
		return false;
	if (!url->host || strchr(url->hosts, ',') || !hive_is_plain(url->host, ".-_:") || !url->path ||
		!hive_is_plain(url->path, "_"))
	{
		error_format(error, ERROR_USAGE, "the URL must name one host and a database");
		return error_hint(error,
						  "Write %s://host:10000/database?path=/folder. A database's name has only "
						  "letters, digits and \"_\".",
						  url->scheme);
	}

	int usual = address->transport == HIVE_HTTP ? HTTP_PORT : BINARY_PORT;

	address->server = text_format(address, strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host,
								  url->port ? url->port : usual);
	address->database = url->path;
	address->command = url_parameter(url, "command");
	address->http_path = parameter_or(url, "http_path", "cliservice");

	/* A server that checks no password still wants one. */
	address->user = url->user && url->user[0] ? url->user : "anonymous";
	address->password = url->password && url->password[0] ? url->password : "anonymous";
	if (address->command && !address->command[0])
		return error_set(error, ERROR_USAGE, "URL parameter \"command\" is empty");
	if (!hive_is_plain(address->http_path, "/._-"))
		return error_set(error, ERROR_USAGE, "URL parameter \"http_path\" is not a plain path");
	if (!address->kerberos || address->command || address->transport == HIVE_HTTP)
		return true;
	error_format(error, ERROR_USAGE, "driftline speaks Kerberos only over HTTP");
	return error_hint(error, "Add transport=http, or have beeline log in, with command=.");
}

static char *
without_last_slashes(const void *ctx, const char *path)
{
	size_t length = strlen(path);

	while (length > 0 && path[length - 1] == '/')
		length--;
	return text_slice(ctx, path, length);
}

static bool
read_webhdfs(HiveAddress *address, const char *path, Error *error)
{
	Url *url = address->webhdfs = url_parse(address, path, error);

	if (url && url->host && url->path && !url->password && url->names.count == 0 &&
		hive_is_plain(url->hosts, ".-_:[],"))
		return true;
	error_format(error, ERROR_USAGE, "URL parameter \"path\" is not a WebHDFS address");
	return error_hint(error, "Write webhdfs://user@namenode:9870/folder, with no password.");
}

static bool
read_folder(HiveAddress *address, Error *error)
{
	const char *path = parameter_or(address->url, "path", "");

	if (text_starts_with(path, "webhdfs://") || text_starts_with(path, "swebhdfs://"))
	{
		if (!read_webhdfs(address, path, error))
			return false;
		path = text_format(address, "/%s", address->webhdfs->path);
	}
	address->folder = without_last_slashes(address, path);
	if (address->folder[0] != '/')
	{
		error_format(error, ERROR_USAGE, "the URL must say where the tables' files go");
		return error_hint(
			error, "Add ?path=/absolute/folder, or ?path=webhdfs://user@namenode:9870/folder.");
	}

	const char *usual =
		text_format(address, "%s%s", address->webhdfs ? "hdfs://" : "file://", address->folder);

	/* Hadoop takes some other marks for a pattern or a list, and Hive for a variable. */
	address->location =
		without_last_slashes(address, parameter_or(address->url, "location", usual));
	if (strchr(address->location, '/') && hive_is_plain(address->location, "/:._-=@+"))
		return true;
	error_format(error, ERROR_USAGE, "Hive cannot be given the folder's name as it is");
	return error_hint(error, "Use only letters, digits and / : . _ - = @ + in \"%s\".",
					  url_parameter(address->url, "location") ? "location" : "path");
}

HiveAddress *
hive_address_parse(const void *ctx, const char *text, Error *error)
{
	HiveAddress *address = NEW(ctx, HiveAddress);
	const Url *url = address->url = url_parse(address, text, error);

	address->interval = DEFAULT_INTERVAL;
	address->grace = DEFAULT_GRACE;
	if (url && url_check_parameters(url, parameters, error) && read_server(address, error) &&
		read_folder(address, error) &&
		url_seconds(url, "interval", MAX_INTERVAL, &address->interval, error) &&
		url_seconds(url, "grace", MAX_GRACE, &address->grace, error))
		return address;
	talloc_free(address);
	return NULL;
}

CURL *
hive_curl_new(const void *ctx, const HiveAddress *address)
{
	CURL *curl = http_client_new(ctx, url_parameter(address->url, "cacert"));

	if (address->kerberos)
	{
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
		curl_easy_setopt(curl, CURLOPT_USERPWD, ":");
	}
	return curl;
}
