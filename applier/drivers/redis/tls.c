/*
 * TLS for Redis, straight on OpenSSL: Debian 12's hiredis has none, and that of later releases does
 * not check the server's name.
 */
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "drivers/redis/link.h"

static const char *
last_reason(void)
{
	const char *reason = ERR_reason_error_string(ERR_peek_last_error());

	return reason ? reason : "unknown error";
}

static bool
load_files(SSL_CTX *settings, const Url *url, Error *error)
{
	const char *authority = url_parameter(url, "cacert");
	const char *certificate = url_parameter(url, "cert");
	const char *secret = url_parameter(url, "certkey");

	if (authority ? !SSL_CTX_load_verify_locations(settings, authority, NULL)
				  : !SSL_CTX_set_default_verify_paths(settings))
		return error_set(error, ERROR_FAILED, "could not load \"cacert\": %s", last_reason());
	if (certificate &&
		(!SSL_CTX_use_certificate_chain_file(settings, certificate) ||
		 !SSL_CTX_use_PrivateKey_file(settings, secret ? secret : certificate, SSL_FILETYPE_PEM)))
		return error_set(error, ERROR_FAILED, "could not load \"cert\" and \"certkey\": %s",
						 last_reason());
	return true;
}

SSL *
redis_tls_new(const Url *url, Error *error)
{
	SSL_CTX *settings = memory_check(SSL_CTX_new(TLS_client_method()));

	SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
	SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_mode(settings, SSL_MODE_ENABLE_PARTIAL_WRITE);

	SSL *tls = load_files(settings, url, error) ? memory_check(SSL_new(settings)) : NULL;

	SSL_CTX_free(settings);
	if (tls == NULL || X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), url->host) ||
		(SSL_set1_host(tls, url->host) && SSL_set_tlsext_host_name(tls, url->host)))
		return tls;
	SSL_free(tls);
	error_format(error, ERROR_FAILED, "\"%s\" is not a name that TLS can check", url->host);
	return NULL;
}

bool
redis_tls_fail(const SSL *tls, int code, Error *error)
{
	long verdict = SSL_get_verify_result(tls);

	if (verdict == X509_V_OK)
		return error_set(error, ERROR_TRANSIENT, "the TLS connection to Redis failed: %s",
						 code == SSL_ERROR_SSL ? last_reason() : "it was closed");
	error_format(error, ERROR_FAILED, "the certificate of the Redis server was refused: %s",
				 X509_verify_cert_error_string(verdict));
	return error_hint(error,
					  "It must be for the URL's host. Name its authority with ?cacert=FILE.");
}
