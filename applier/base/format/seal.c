#include "base/format/seal.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>

#define NONCE_BYTES 12
#define TAG_BYTES (SEAL_OVERHEAD - NONCE_BYTES)

struct Seal
{
	EVP_CIPHER_CTX *cipher;
	uint64_t nonce[2]; /* counts up from a random start */
};

/* With these arguments, OpenSSL fails only for want of memory. */
static void
require(int result)
{
	if (result != 1)
		abort();
}

static int
seal_free(Seal *seal)
{
	EVP_CIPHER_CTX_free(seal->cipher);
	return 0;
}

Seal *
seal_new(const void *ctx, const char *phrase)
{
	Seal *seal = NEW(ctx, Seal);
	unsigned char key[SHA256_DIGEST_LENGTH];

	seal->cipher = memory_check(EVP_CIPHER_CTX_new());
	talloc_set_destructor(seal, seal_free);
	memory_check(SHA256((const unsigned char *) phrase, strlen(phrase), key));
	require(EVP_CipherInit_ex(seal->cipher, EVP_aes_256_gcm(), NULL, key, NULL, true));
	require(RAND_bytes((unsigned char *) seal->nonce, sizeof(seal->nonce)));
	return seal;
}

void
seal_close(Seal *seal, const char *data, size_t length, Buffer *out)
{
	unsigned char *nonce = (unsigned char *) buffer_reserve(out, length + SEAL_OVERHEAD);
	unsigned char *body = nonce + NONCE_BYTES;
	int written;

	seal->nonce[0]++;
	memcpy(nonce, seal->nonce, NONCE_BYTES);
	require(EVP_CipherInit_ex(seal->cipher, NULL, NULL, NULL, nonce, true));
	require(
		EVP_CipherUpdate(seal->cipher, body, &written, (const unsigned char *) data, (int) length));
	require(EVP_CipherFinal_ex(seal->cipher, body + length, &written));
	require(EVP_CIPHER_CTX_ctrl(seal->cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, body + length));
	out->length += length + SEAL_OVERHEAD;
}

bool
seal_open(Seal *seal, const char *sealed, size_t length, Buffer *out)
{
	if (length < SEAL_OVERHEAD)
		return false;
	length -= SEAL_OVERHEAD;

	const unsigned char *nonce = (const unsigned char *) sealed;
	const unsigned char *body = nonce + NONCE_BYTES;
	unsigned char *data = (unsigned char *) buffer_reserve(out, length);
	int written;

	require(EVP_CipherInit_ex(seal->cipher, NULL, NULL, NULL, nonce, false));
	require(EVP_CipherUpdate(seal->cipher, data, &written, body, (int) length));
	require(EVP_CIPHER_CTX_ctrl(seal->cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES,
								(void *) (body + length)));
	if (EVP_CipherFinal_ex(seal->cipher, data + length, &written) != 1)
		return false;
	out->length += length;
	return true;
}
