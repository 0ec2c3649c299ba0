#include "base/format/digest.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#define STRETCH_ROUNDS 65536

static Digest
to_hex(const unsigned char *bytes)
{
	static const char digits[] = "0123456789abcdef";
	Digest digest = {0};

	for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
	{
		digest.hex[2 * i] = digits[bytes[i] >> 4];
		digest.hex[2 * i + 1] = digits[bytes[i] & 15];
	}
	return digest;
}

Digest
digest_of(const void *data, size_t length)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	return to_hex(memory_check(SHA256(data, length, bytes)));
}

void
digest_short(const void *data, size_t length, unsigned char *bytes, size_t count)
{
	unsigned char all[SHA256_DIGEST_LENGTH];

	memcpy(bytes, memory_check(SHA256(data, length, all)), count);
}

Digest
digest_keyed(const char *key, const void *data, size_t length)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	return to_hex(
		memory_check(HMAC(EVP_sha256(), key, (int) strlen(key), data, length, bytes, NULL)));
}

Digest
digest_stretched(const char *text, const char *salt)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	if (!PKCS5_PBKDF2_HMAC(text, -1, (const unsigned char *) salt, (int) strlen(salt),
						   STRETCH_ROUNDS, EVP_sha256(), sizeof(bytes), bytes))
		abort();
	return to_hex(bytes);
}
