#include "model/value/money.h"

#include <ctype.h>

#include "model/value/user_type.h"

#define MONEY_DIGITS 19
#define SLOTS 2

struct MoneyMap
{
	int scale;
	int ncolumns;
	bool *is_respelled;
	Value *rows[SLOTS];
	Buffer *spaces[SLOTS];
};

static bool
is_money(TypeReference type)
{
	return type.oid == MONEY_OID || type.oid == MONEY_ARRAY_OID;
}

MoneyUse
money_use(const Description *table, int index)
{
	TypeReference base = user_type_base(table->types, table->columns[index].type);
	const json_t *entry = user_type_find(table->types, base.oid);
	TypeReference element = description_reference(json_object_get(entry, "of"));

	if (is_money(base) || (document_is(entry, "kind", "array") &&
						   user_type_base(table->types, element).oid == MONEY_OID))
		return MONEY_PLAIN;
	if (entry == NULL)
		return MONEY_NONE;

	json_t *parts = json_array();
	bool found = false;

	user_type_collect(table->types, base.oid, parts);
	for (size_t i = 0; i < json_array_size(parts); i++)
	{
		found |= is_money(description_reference(json_object_get(json_array_get(parts, i), "of")));
		DOCUMENT_EACH(attribute, json_array_get(parts, i), "attributes")
			found |= is_money(description_reference(attribute));
	}
	json_decref(parts);
	return found ? MONEY_NESTED : MONEY_NONE;
}

bool
money_is_used(const Description *table)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (money_use(table, i) != MONEY_NONE)
			return true;
	return false;
}

bool
money_is_respelled(const Capabilities *can, const Description *table, int index,
				   const Binding *binding, const TargetColumn *column, bool is_scripted)
{
	const Currency *currency = &table->currency;

	if (!currency_is_known(currency) || money_use(table, index) != MONEY_PLAIN ||
		(!is_scripted && (column == NULL || binding->mask != MASK_NONE)))
		return false;

	Type type = can->parse_type(column ? column->type : "");

	if (semantic_is_number(type.semantic) || type.coerces_numbers)
		return true;
	if (!is_scripted && (can->native_types || can->source_types) && text_equal(type.name, "money"))
		return false;
	return currency->scale != CURRENCY_C_SCALE || !text_equal(currency->symbol, "$");
}

/* Takes what follows a dollar sign, and returns where that ends. */
static const char *
add_amount(Buffer *out, const char *at, const char *end, int scale)
{
	char digits[MONEY_DIGITS];
	int count = 0;

	/* A comma after the point is the array's. */
	for (bool in_fraction = false;
		 at < end && (isdigit((unsigned char) *at) || (!in_fraction && (*at == ',' || *at == '.')));
		 at++)
	{
		in_fraction |= *at == '.';
		if (isdigit((unsigned char) *at) && (count > 0 || *at != '0') && count < MONEY_DIGITS)
			digits[count++] = *at;
	}
	for (int place = count > scale ? count : scale + 1; place > 0; place--)
	{
		if (place == scale)
			buffer_add_byte(out, '.');
		buffer_add(out, place > count ? "0" : &digits[count - place], 1);
	}
	return at;
}

Value
money_respell(Buffer *space, Value value, int scale)
{
	if (value.length <= 0)
		return value;
	buffer_clear(space);
	for (const char *at = value.data, *end = at + value.length; at < end;)
		if (*at == '$')
			at = add_amount(space, at + 1, end, scale);
		else if (*at++ != '"')
			buffer_add_byte(space, at[-1]);
	return (Value){buffer_text(space), (int32_t) space->length};
}

MoneyMap *
money_map_open(const void *ctx, const Capabilities *can, const Mapping *mapping)
{
	const Description *table = mapping->source;
	MoneyMap *map = NEW(ctx, MoneyMap);
	bool any = false;

	*map =
		(MoneyMap){table->currency.scale, table->ncolumns, NEW_ARRAY(map, bool, table->ncolumns)};
	for (int i = 0; i < table->ncolumns; i++)
		any |= map->is_respelled[i] = money_is_respelled(
			can, table, i, &mapping->bindings[i],
			table_find(mapping->table, mapping->bindings[i].id), mapping->transform_digest != NULL);
	for (int slot = 0; any && slot < SLOTS; slot++)
	{
		map->rows[slot] = NEW_ARRAY(map, Value, table->ncolumns);
		map->spaces[slot] = NEW_ARRAY(map, Buffer, table->ncolumns);
		for (int i = 0; i < table->ncolumns; i++)
			map->spaces[slot][i] = buffer_make(map);
	}
	if (!any)
		TALLOC_FREE(map);
	return map;
}

const Value *
money_map_row(MoneyMap *map, int slot, const Value *source)
{
	for (int i = 0; i < map->ncolumns; i++)
		map->rows[slot][i] = map->is_respelled[i]
								 ? money_respell(&map->spaces[slot][i], source[i], map->scale)
								 : source[i];
	return map->rows[slot];
}
