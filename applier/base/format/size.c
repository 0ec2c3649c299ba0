#include "base/format/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Returns the bytes in the unit, or 0 if it is not one. */
static double
read_unit(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char) *unit)) : NULL;

	if (prefix == NULL)
		return strcasecmp(unit, "B") == 0 || strcasecmp(unit, "bytes") == 0;
	if (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)
		return 0;
	return (double) (INT64_C(1) << 10 * (prefix - prefixes + 1));
}

const char *
size_parse(const char *text, int64_t *bytes)
{
	const char *at = text + strspn(text, DIGITS);

	if (*at == '.' && isdigit((unsigned char) at[1]))
		at += 1 + strspn(at + 1, DIGITS);
	if (at == text)
		return "is not a size";
	if (*at == ',')
		return "has a comma, which could mark decimals or thousands";
	at += strspn(at, " ");
	if (*at == '\0')
		return "has no unit";

	double unit = read_unit(at);
	double size = strtod(text, NULL) * unit;

	if (unit == 0)
		return "has a unit other than kB, MB, GB or TB";
	if (size >= 0x1p62)
		return "is too large";
	*bytes = (int64_t) size;
	return NULL;
}
