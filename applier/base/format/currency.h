/* What a PostgreSQL server's lc_monetary makes of the integer in a value of type money. */
#ifndef BASE_FORMAT_CURRENCY_H
#define BASE_FORMAT_CURRENCY_H

#include "base/error.h"

#define CURRENCY_MAX_SCALE 10

/* The scale of the C locale, in which all values are read and written. */
#define CURRENCY_C_SCALE 2

typedef struct Currency
{
	char symbol[24]; /* empty if the currency is not known */
	int scale;		 /* digits after the point */
} Currency;

struct Pq;

/* The result is not known unless there is a symbol, and the scale is one that a server can have. */
Currency currency_make(const char *symbol, int64_t scale);

static inline bool
currency_is_known(const Currency *currency)
{
	return currency->symbol[0] != '\0';
}

/* Reads the currency of the connection's default lc_monetary. Call it outside a transaction. */
MUST_CHECK bool currency_read(struct Pq *pq, Currency *currency, Error *error);

#endif
