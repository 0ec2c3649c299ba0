/* Decimal numbers of any size, read from text without arithmetic. */
#ifndef MODEL_VALUE_NUMBER_H
#define MODEL_VALUE_NUMBER_H

#include "base/buffer.h"
#include "model/value/value.h"

/* 0.DIGITS times ten to the power of magnitude. It points into the text. */
typedef struct Number
{
	bool negative;
	bool has_exponent;
	const char *first; /* the first and last digits that are not 0; NULL for zero */
	const char *last;
	long digits;
	long magnitude;
	long scale; /* digits after the point as it is written, zeros included */
} Number;

bool number_parse(Value value, Number *number);

/* Reads digits, with a minus sign or none. Fails for anything else, or past 64 bits. */
bool number_parse_integer(Value value, int64_t *integer);

/* Appends a form that is the same for all spellings of the number. */
void number_print(Buffer *out, const Number *number);

/* The same, with no exponent. */
void number_print_plain(Buffer *out, const Number *number);

/* As strcmp does. */
int number_compare(const Number *a, const Number *b);

#endif
