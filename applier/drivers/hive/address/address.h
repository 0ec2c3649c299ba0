/* What the URL of a Hive target says, and libcurl set up accordingly. */
#ifndef DRIVERS_HIVE_ADDRESS_ADDRESS_H
#define DRIVERS_HIVE_ADDRESS_ADDRESS_H

#include "base/format/url.h"
#include "drivers/http/http.h"

typedef enum HiveTransport
{
	HIVE_SASL,
	HIVE_NOSASL,
	HIVE_HTTP,
} HiveTransport;

typedef struct HiveAddress
{
	Url *url;
	const char *server; /* host:port */
	const char *user;
	const char *password;
	const char *database;
	HiveTransport transport;
	const char *http_path;
	bool tls;
	bool kerberos;
	const char *command; /* runs the SQL, in place of a connection; or NULL */

	Url *webhdfs;		  /* NULL if the files are in this machine's file system */
	const char *folder;	  /* absolute, with no slash at its end */
	const char *location; /* the same folder, as Hive names it */
	int interval;		  /* in seconds, both */
	int grace;
} HiveAddress;

HiveAddress *hive_address_parse(const void *ctx, const char *text, Error *error);

/* Letters and digits of ASCII, and those marks. */
bool hive_is_plain(const char *text, const char *marks);

/* The handle ends with ctx. */
CURL *hive_curl_new(const void *ctx, const HiveAddress *address);

#endif
