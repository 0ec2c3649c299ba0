/* SHA-256, in hex. */
#ifndef BASE_FORMAT_DIGEST_H
#define BASE_FORMAT_DIGEST_H

#include "base/memory.h"

#define DIGEST_LENGTH 64

typedef struct Digest
{
	char hex[DIGEST_LENGTH + 1];
} Digest;

Digest digest_of(const void *data, size_t length);

/* Its first bytes, and not in hex. */
void digest_short(const void *data, size_t length, unsigned char *bytes, size_t count);

/* HMAC-SHA-256. */
Digest digest_keyed(const char *key, const void *data, size_t length);

/* PBKDF2, which makes each guess at the text slow. */
Digest digest_stretched(const char *text, const char *salt);

#endif
