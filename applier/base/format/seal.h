/* Encryption that also detects any change: AES-256-GCM. */
#ifndef BASE_FORMAT_SEAL_H
#define BASE_FORMAT_SEAL_H

#include "base/buffer.h"

/* What sealing adds: a nonce before the bytes, and a tag after them. */
#define SEAL_OVERHEAD 28

typedef struct Seal Seal;

/* The key is the digest of the phrase. A seal is for one thread. */
Seal *seal_new(const void *ctx, const char *phrase);

/* Both append to the buffer. Opening adds nothing, and is false, if the key or a byte is wrong. */
void seal_close(Seal *seal, const char *data, size_t length, Buffer *out);
MUST_CHECK bool seal_open(Seal *seal, const char *sealed, size_t length, Buffer *out);

#endif
