/*
 * What the integer in a value of type money stands for. Values are always written as the C locale
 * has them, which hides that.
 */
#ifndef DRIFTLINE_CURRENCY_H
#define DRIFTLINE_CURRENCY_H

/* Returns a JSON object for the lc_monetary that the session began with, or NULL on an error. */
extern char *currency_describe(void);

#endif
