#include "postgres.h"

#include "utils/guc.h"
#include "utils/pg_locale.h"

#include "base/guard.h"
#include "base/json.h"
#include "describe/currency.h"

/* The fallbacks are those of cash_out(). */
static void
read_currency(void *result)
{
	int level = NewGUCNestLevel();
	Json json = json_start(NULL, false);
	struct lconv *locale;

	set_config_option("lc_monetary", NULL, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, ERROR,
					  false);
	locale = PGLC_localeconv();
	json_open_object(&json, NULL);
	json_string(&json, "symbol", locale->currency_symbol[0] ? locale->currency_symbol : "$");
	json_integer(&json, "scale", (uint8) locale->frac_digits <= 10 ? locale->frac_digits : 2);
	json_close_object(&json);
	AtEOXact_GUC(true, level);
	*(char **) result = json.out->data;
}

char *
currency_describe(void)
{
	char *currency = NULL;

	/* The database's encoding may lack the symbol. */
	return guard_run(read_currency, &currency) ? currency : NULL;
}
