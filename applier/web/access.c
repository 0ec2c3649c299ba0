#include "web/access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/log.h"

#define TOKEN_BYTES 16

struct Access
{
	const char *host;
	bool checks_host; /* under TLS, the browser checks the name against the certificate */
	bool has_console;
	Digest token; /* digests have one length, so comparing two gives nothing away */
	char *token_file;
};

static int
remove_token_file(Access *access)
{
	unlink(access->token_file);
	return 0;
}

static const char *
token_folder(void)
{
	static const char *const variables[] = {"RUNTIME_DIRECTORY", "XDG_RUNTIME_DIR", "TMPDIR"};

	for (size_t i = 0; i < LENGTH_OF(variables); i++)
	{
		const char *folder = getenv(variables[i]);

		if (folder && access(folder, W_OK) == 0)
			return folder;
	}
	return "/tmp";
}

static bool
write_token_file(Access *access, const char *token, Error *error)
{
	access->token_file = text_format(access, "%s/driftline-token-XXXXXX", token_folder());

	int file = mkostemp(access->token_file, O_CLOEXEC);
	bool ok = file >= 0 && dprintf(file, "%s\n", token) > 0;

	if (!ok)
	{
		error_format(error, ERROR_FAILED, "could not write the console's token to \"%s\": %s",
					 access->token_file, strerror(errno));
		error_hint(error, "To use the console, set listen.token, or TMPDIR.");
	}
	if (file >= 0)
	{
		close(file);
		talloc_set_destructor(access, remove_token_file);
	}
	return ok;
}

bool
access_has_console(const Access *access)
{
	return access->has_console;
}

void
access_explain_plain_http(Error *error)
{
	error_format(
		error, ERROR_USAGE,
		"the console is off, because other machines can reach this port and it has no TLS");
	error_detail(error, "/metrics and /health are served.");
	error_hint(error, "Set listen.certificate and listen.key. If a proxy adds TLS, or you trust "
					  "the network, set listen.plain_http to true.");
}

/* Logs are kept and passed around, so only a terminal is shown a token. */
static void
announce(Access *access, const char *url, const char *made_up)
{
	Error error;

	if (made_up == NULL || !access->has_console)
		log_info("listening on %s", url);
	else if (log_is_terminal())
		log_info("listening on %s?token=%s", url, made_up);
	else if (write_token_file(access, made_up, &error))
		log_info("listening on %s with the console's token in %s", url, access->token_file);
	else
	{
		log_info("listening on %s", url);
		log_error_as_warning(&error);
	}
	if (!access->has_console)
	{
		access_explain_plain_http(&error);
		log_error_as_warning(&error);
	}
}

Access *
access_new(const void *ctx, const Listen *listen, const Http *http, Error *error)
{
	unsigned char random[TOKEN_BYTES];

	if (getentropy(random, sizeof(random)) != 0)
	{
		error_format(error, ERROR_FAILED, "could not generate a token: %s", strerror(errno));
		return NULL;
	}

	Access *access = NEW(ctx, Access);
	Buffer made_up = buffer_make(access);

	buffer_add_hex(&made_up, random, sizeof(random));

	const char *token = listen->token ? listen->token : buffer_text(&made_up);

	*access = (Access){listen->host, http->is_loopback && !listen->certificate,
					   http->is_loopback || listen->certificate || listen->plain_http,
					   digest_of(token, strlen(token))};
	announce(access,
			 text_format(access, "%s://%s/", listen->certificate ? "https" : "http",
						 http_authority(access, listen->host, http->port)),
			 listen->token ? NULL : token);
	return access;
}

bool
access_has_token(const Access *access, const Request *request)
{
	static const char scheme[] = "Bearer ";
	const char *header = http_header(request, "Authorization");
	const char *token = header && strncasecmp(header, scheme, strlen(scheme)) == 0
							? header + strlen(scheme)
							: http_parameter(request, "token");

	return token && CRYPTO_memcmp(digest_of(token, strlen(token)).hex, access->token.hex,
								  DIGEST_LENGTH) == 0;
}

bool
access_is_cross_site(const Request *request)
{
	const char *site = http_header(request, "Sec-Fetch-Site");
	const char *origin = http_header(request, "Origin");
	const char *host = http_header(request, "Host");

	/* The browser's own header is also right behind a proxy, which may have changed Host. */
	if (site)
		return !text_equal(site, "same-origin") && !text_equal(site, "none");
	if (origin == NULL)
		return false;

	const char *authority = strstr(origin, "://");

	return !authority || !host || strcasecmp(authority + strlen("://"), host) != 0;
}

bool
access_is_rebound(const Access *access, const Request *request)
{
	const char *host = http_header(request, "Host");
	struct in_addr unused;

	if (!access->checks_host || host == NULL || host[0] == '[')
		return false;

	const char *name = text_slice(request, host, strcspn(host, ":"));

	return inet_pton(AF_INET, name, &unused) != 1 && strcasecmp(name, "localhost") != 0 &&
		   strcasecmp(name, access->host) != 0;
}
