/* Decimals, byte strings and bit strings, which Connect's JSON holds as base64. */
#include <ctype.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "drivers/kafka/fields.h"

#define INT64_DIGITS 18

/* More than PostgreSQL's numeric has on either side of the point. */
#define MAX_EXPONENT 200000

/* The digits, times ten to the power of minus the scale. */
typedef struct Decimal
{
	bool negative;
	Buffer digits;
	long scale;
} Decimal;

void
kafka_add_base64(Buffer *out, const void *data, size_t length)
{
	buffer_add_byte(out, '"');

	char *at = buffer_reserve(out, (length + 2) / 3 * 4);

	out->length += (size_t) EVP_EncodeBlock((unsigned char *) at, data, (int) length);
	buffer_add_byte(out, '"');
}

static bool
parse_decimal(Value value, bool is_money, Decimal *decimal)
{
	const char *end = value.data + value.length;
	const char *at = value.data;
	bool in_fraction = false;

	decimal->negative = at < end && *at == '-';
	for (at += at < end && (*at == '-' || *at == '+'); at < end && *at != 'e' && *at != 'E'; at++)
	{
		if (isdigit((unsigned char) *at))
		{
			buffer_add_byte(&decimal->digits, *at);
			decimal->scale += in_fraction;
		}
		else if (*at == '.' && !in_fraction)
			in_fraction = true;
		else if (!is_money || (*at != '$' && *at != ','))
			return false;
	}
	if (at < end)
	{
		char *rest = text_slice(decimal->digits.ctx, at + 1, (size_t) (end - at - 1));
		long exponent = strtol(rest, &rest, 10);

		if (*rest || exponent > MAX_EXPONENT || exponent < -MAX_EXPONENT)
			return false;
		decimal->scale -= exponent;
	}
	return decimal->digits.length > 0;
}

static bool
rescale(Decimal *decimal, long scale)
{
	Buffer *digits = &decimal->digits;

	for (; decimal->scale < scale; decimal->scale++)
		buffer_add_byte(digits, '0');
	for (; decimal->scale > scale; decimal->scale--)
		if (digits->length > 0 && digits->data[--digits->length] != '0')
			return false;
	return true;
}

/* Big-endian two's complement in the fewest bytes, as Java's BigInteger has it. */
static void
add_unscaled(Buffer *out, Decimal *decimal)
{
	const char *digits = buffer_text(&decimal->digits);
	size_t length = decimal->digits.length / 2 + 2;
	unsigned char *bytes = NEW_ARRAY(decimal->digits.ctx, unsigned char, length);

	if (decimal->digits.length <= INT64_DIGITS)
		for (uint64_t rest = strtoull(digits, NULL, 10), i = length; rest > 0; rest >>= 8)
			bytes[--i] = (unsigned char) rest;
	else
	{
		BIGNUM *number = NULL;

		BN_dec2bn(&number, digits);
		BN_bn2binpad(memory_check(number), bytes, (int) length);
		BN_free(number);
	}
	for (size_t i = length, carry = 1; decimal->negative && i-- > 0; carry >>= 8)
	{
		carry += (unsigned char) ~bytes[i];
		bytes[i] = (unsigned char) carry;
	}
	for (; length > 1 && bytes[0] == (bytes[1] & 0x80 ? 0xFF : 0); length--)
		bytes++;
	kafka_add_base64(out, bytes, length);
}

const char *
kafka_add_decimal(Buffer *out, const KafkaField *field, Value value)
{
	SCOPED void *ctx = memory_context(out->ctx);
	Decimal decimal = {.digits = buffer_make(ctx)};
	bool is_variable = field->encoding == ENCODING_VARIABLE_DECIMAL;

	if (!parse_decimal(value, field->encoding == ENCODING_MONEY, &decimal))
		return "it is not a finite number";
	if (!is_variable && !rescale(&decimal, field->type.scale))
		return "it would be rounded";
	if (is_variable)
		buffer_format(out, "{\"scale\":%ld,\"value\":", decimal.scale);
	add_unscaled(out, &decimal);
	if (is_variable)
		buffer_add_byte(out, '}');
	return NULL;
}

const char *
kafka_add_bytes(Buffer *out, Value hex)
{
	if (hex.length < 2 || hex.length % 2 || hex.data[0] != '\\' || hex.data[1] != 'x')
		return "it is not binary";

	size_t length = (size_t) hex.length / 2 - 1;
	unsigned char *bytes = memory_check(malloc(length + 1));
	bool ok = text_decode_hex(bytes, hex.data + 2, length);

	kafka_add_base64(out, bytes, length);
	free(bytes);
	return ok ? NULL : "it is not binary";
}

/* The last bit is the lowest of the first byte, and no zero byte ends them, as in Java's BitSet. */
const char *
kafka_add_bits(Buffer *out, Value bits)
{
	SCOPED unsigned char *bytes = NEW_ARRAY(out->ctx, unsigned char, bits.length / 8 + 1);
	size_t length = 0;
	bool ok = true;

	for (int32_t i = 0; i < bits.length; i++)
	{
		char bit = bits.data[bits.length - 1 - i];

		ok &= bit == '0' || bit == '1';
		if (bit == '1')
		{
			bytes[i / 8] |= (unsigned char) (1 << i % 8);
			length = (size_t) i / 8 + 1;
		}
	}
	kafka_add_base64(out, bytes, length);
	return ok ? NULL : "it is not a bit string";
}
