/* The binary forms of common types, which the server reads several times faster than their text. */
#ifndef DRIVERS_POSTGRES_BINARY_H
#define DRIVERS_POSTGRES_BINARY_H

#include "base/buffer.h"
#include "model/value/value.h"

#define POSTGRES_TEXT_OID 25

/* Declines all but the plainest spelling, so that the server alone judges the rest. */
typedef bool (*Encoder)(Buffer *out, Value value);

/* NULL for a type that has none. */
Encoder postgres_encoder(uint32_t type);

/*
 * Appends the length and the form, as COPY and arrays have them. If declined, it may leave a part.
 */
bool postgres_encode(Buffer *out, Encoder encoder, Value value);

void postgres_add_integer(Buffer *out, int64_t number, size_t bytes);

#endif
