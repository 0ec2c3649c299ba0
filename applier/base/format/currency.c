#include "base/format/currency.h"

#include "base/pq/pq.h"
#include "base/text.h"

Currency
currency_make(const char *symbol, int64_t scale)
{
	Currency currency = {0};

	if (symbol && scale >= 0 && scale <= CURRENCY_MAX_SCALE)
	{
		size_t length = strnlen(symbol, sizeof(currency.symbol) - 1);

		memcpy(currency.symbol, symbol, text_valid_length(symbol, length));
		currency.scale = (int) scale;
	}
	return currency;
}

bool
currency_read(Pq *pq, Currency *currency, Error *error)
{
	*currency = currency_make("$", CURRENCY_C_SCALE);

	/* A server whose encoding lacks the symbol cannot use money in that locale at all. */
	if (!pq_run(pq,
				"SET LOCAL lc_monetary TO DEFAULT; "
				"SELECT btrim(0::money::text, '0., '), scale(1::money::numeric)",
				error))
		return text_equal(error->code, "22P05") || text_equal(error->code, "22021");
	*currency = currency_make(pq_text(pq, 0, 0), pq_integer(pq, 0, 1));
	return true;
}
