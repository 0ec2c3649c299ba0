/* "listen": an address, or a map of that, the console's token and how the port is encrypted. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <strings.h>

#include "config/parts.h"

#define LOOPBACK "127.0.0.1"
#define SHORTEST_TOKEN 16

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._"

static bool
parse_port(const char *text, int *port)
{
	size_t length = strspn(text, DIGITS);

	if (length == 0 || length > 5 || (text[length] && !text_equal(text + length, "/")))
		return false;
	*port = (int) strtol(text, NULL, 10);
	return *port <= UINT16_MAX;
}

static bool
parse_host(const void *ctx, const char *text, size_t length, const char **host)
{
	struct in6_addr unused;

	if (length > 2 && text[0] == '[' && text[length - 1] == ']')
	{
		*host = text_slice(ctx, text + 1, length - 2);
		return inet_pton(AF_INET6, *host, &unused) == 1;
	}
	*host = length == 0									  ? LOOPBACK
			: text_starts_with(text, "*:") && length == 1 ? "0.0.0.0"
														  : text_slice(ctx, text, length);
	return (*host)[strspn(*host, NAME_CHARACTERS)] == '\0';
}

static bool
read_address(Reader *reader, const Node *node, Listen *listen)
{
	const char *text;

	if (!node_text(reader, node, &text))
		return false;
	if (strncasecmp(text, "http://", strlen("http://")) == 0)
		text += strlen("http://");
	else if (listen->certificate && strncasecmp(text, "https://", strlen("https://")) == 0)
		text += strlen("https://");

	const char *colon = strrchr(text, ':');

	if (parse_port(colon ? colon + 1 : text, &listen->port) &&
		parse_host(reader->ctx, text, colon ? (size_t) (colon - text) : 0, &listen->host))
		return true;
	return reader_fail(reader, node->line,
					   "\"%s\" must be PORT or HOST:PORT, with a port up to 65535", node->key) ||
		   error_hint(
			   reader->error,
			   "For example: 8432, which is on loopback; 0.0.0.0:8432; or '[::1]:8432'. It is plain HTTP unless it has a \"certificate\".");
}

static bool
read_token(Reader *reader, const Node *node, Listen *listen)
{
	if (!node_text(reader, node, &listen->token))
		return false;

	const char *token = listen->token;
	size_t length = 0;

	while (token && token[length] > ' ' && token[length] <= '~')
		length++;
	if (token == NULL || (token[length] == '\0' && length >= SHORTEST_TOKEN))
		return true;
	return reader_fail(reader, node->line,
					   "the token must be %d or more ASCII characters, with no spaces",
					   SHORTEST_TOKEN) ||
		   error_hint(reader->error,
					  "\"openssl rand -hex 16\" makes one. Without the key, driftline does.");
}

static bool
read_tls(Reader *reader, const Node *certificate, const Node *key, const Node *plain_http,
		 Listen *listen)
{
	if (!node_path(reader, certificate, &listen->certificate) ||
		!node_path(reader, key, &listen->key) ||
		!node_flag(reader, plain_http, &listen->plain_http))
		return false;
	if ((certificate == NULL) != (key == NULL))
		return reader_fail(reader, (key ? key : certificate)->line,
						   "\"certificate\" and \"key\" go together") ||
			   error_hint(reader->error, "Give both. They may name the same file.");
	return !certificate || !listen->plain_http ||
		   reader_fail(reader, plain_http->line, "a port with a certificate speaks only HTTPS") ||
		   error_hint(reader->error, "Leave out \"plain_http\", or the certificate and its key.");
}

bool
config_listen_read(Reader *reader, const Node *node, Config *config)
{
	const Node *address = node;
	const Node *token = NULL;
	const Node *certificate = NULL;
	const Node *key = NULL;
	const Node *plain_http = NULL;
	const Field fields[] = {
		{"address", &address, true},		  {"token", &token, false},
		{"certificate", &certificate, false}, {"key", &key, false},
		{"plain_http", &plain_http, false},	  {0},
	};

	if (node == NULL)
		return true;

	Listen *listen = NEW(reader->ctx, Listen);

	config->listen = listen;
	return (node->kind != NODE_MAP || node_fields(reader, node, "\"listen\"", fields)) &&
		   read_tls(reader, certificate, key, plain_http, listen) &&
		   read_address(reader, address, listen) && read_token(reader, token, listen);
}
