/* SQL type names, of the source or of a target, reduced to what their values mean. */
#ifndef MODEL_VALUE_TYPE_H
#define MODEL_VALUE_TYPE_H

#include "base/memory.h"

typedef enum Semantic
{
	SEMANTIC_OTHER,
	SEMANTIC_BOOLEAN,
	SEMANTIC_SMALLINT,
	SEMANTIC_INTEGER,
	SEMANTIC_BIGINT,
	SEMANTIC_DECIMAL,
	SEMANTIC_REAL,
	SEMANTIC_DOUBLE,
	SEMANTIC_TEXT,
	SEMANTIC_CHAR,
	SEMANTIC_BINARY,
	SEMANTIC_DATE,
	SEMANTIC_TIME,
	SEMANTIC_TIMESTAMP,
	SEMANTIC_TIMESTAMPTZ,
	SEMANTIC_INTERVAL,
	SEMANTIC_UUID,
	SEMANTIC_JSON,
	SEMANTIC_ENUM,
	SEMANTIC_ARRAY,
} Semantic;

#define ALL_SEMANTICS (SEMANTIC_ARRAY + 1)
#define TYPE_UNLIMITED INT32_MIN

/* Where a target's type holds less than PostgreSQL's type of that kind. */
typedef enum Limit
{
	LIMIT_FINITE = 1 << 0, /* no NaN, infinity, year outside 1 to 9999, or 24:00 */
	LIMIT_NO_INFINITY = 1 << 1,
	LIMIT_NO_SUBNORMAL = 1 << 2,
	LIMIT_FLOATING_38 = 1 << 3, /* 38 digits, from 1e-130 up to 1e126 */
	LIMIT_JULIAN = 1 << 4,		/* its calendar skips ten days of 1582 */
	LIMIT_NOT_EMPTY = 1 << 5,	/* an empty value would become NULL */
	LIMIT_ASCII = 1 << 6,
	LIMIT_BYTES = 1 << 7, /* its length counts these, */
	LIMIT_UTF16 = 1 << 8, /* or code units, and not characters */
} Limit;

typedef struct Type
{
	Semantic semantic; /* of the element, for an array */
	char name[140];	   /* without modifiers or quotes; one spelling for all synonyms */
	int32_t precision; /* or length, or digits of a second; TYPE_UNLIMITED if not given */
	int32_t scale;
	char modifiers[100]; /* those that the two cannot hold, such as an extension's "point,4326" */
	bool is_array;
	bool coerces_numbers; /* text that looks like a number is stored as an integer or a double */
	bool keeps_form; /* a float has a -0, and an unlimited decimal has each value's own scale */
	unsigned limits;
} Type;

/* Never fails: a name that it does not know is SEMANTIC_OTHER. */
Type type_parse(const char *sql);
bool type_equal(const Type *a, const Type *b);

/* Whether two names are spellings of one type. */
bool type_same(const char *a, const char *b);

/* One that holds as much, with a scale from 0 to its precision. PostgreSQL allows others. */
Type type_plain_decimal(Type type);

/* For two types of one kind: whether the second's modifiers allow all that the first's do. */
bool type_has_room(const Type *from, const Type *to);

Semantic type_semantic(const Type *type);

const char *semantic_name(Semantic semantic);
Semantic semantic_parse(const char *name);
bool semantic_is_integer(Semantic semantic);
bool semantic_is_float(Semantic semantic);
bool semantic_is_number(Semantic semantic);
bool semantic_is_moment(Semantic semantic); /* a date, or a timestamp of either kind */

#endif
