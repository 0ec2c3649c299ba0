/*
 * Values of type money. Every read mode spells them as the C locale does, so 1234 yen come as
 * "$12.34". That text suits another money column, and dollars; all else gets the plain amount.
 */
#ifndef MODEL_VALUE_MONEY_H
#define MODEL_VALUE_MONEY_H

#include "model/capabilities.h"
#include "model/mapping.h"
#include "model/value/value.h"

#define MONEY_OID 790
#define MONEY_ARRAY_OID 791

typedef enum MoneyUse
{
	MONEY_NONE,
	MONEY_PLAIN,  /* money or an array of it, under any domains */
	MONEY_NESTED, /* within a composite or a range */
} MoneyUse;

MoneyUse money_use(const Description *table, int index);
bool money_is_used(const Description *table);

/* Whether the column's values become plain amounts. Its target column is NULL if it has none. */
bool money_is_respelled(const Capabilities *can, const Description *table, int index,
						const Binding *binding, const TargetColumn *column, bool is_scripted);

/* The value, or array of them, as plain amounts, in place of what the buffer held. */
Value money_respell(Buffer *space, Value value, int scale);

/* Does that for whole rows of the source. Opening yields NULL if no column needs it. */
typedef struct MoneyMap MoneyMap;

MoneyMap *money_map_open(const void *ctx, const Capabilities *can, const Mapping *mapping);

/* The result is valid until the next call for the same slot, which is 0 or 1. */
const Value *money_map_row(MoneyMap *map, int slot, const Value *source);

#endif
