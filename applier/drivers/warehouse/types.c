/* The warehouse family: types, and which keys they allow. */
#include "drivers/warehouse/warehouse.h"

/* More than any value of a fixed size takes in an index. */
#define FIXED_BYTES 24
#define CHARACTER_BYTES 4

/* An entry of this size fits on every server, with room to spare for long decimals. */
#define SEARCH_BYTES 900
#define SEARCH_DIGITS 100

Form *
warehouse_forms(const void *ctx, const Vendor *vendor, const TargetTable *table)
{
	Form *forms = NEW_ARRAY(ctx, Form, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
		forms[i] = type_map_parse(vendor->types, table->columns[i].type);
	return forms;
}

const char *
warehouse_map_type(const void *ctx, const Vendor *vendor, Semantic semantic, const Type *source)
{
	/* Older servers print floats with other digits, which only a lone value can be rid of. */
	if (vendor->has_postgres_types && source->semantic != SEMANTIC_OTHER &&
		(semantic == SEMANTIC_JSON ||
		 (semantic == SEMANTIC_ARRAY && !semantic_is_float(source->semantic))))
		return text_format(ctx, "%s%s", source->semantic == SEMANTIC_CHAR ? "text" : source->name,
						   source->is_array ? "[]" : "");
	return type_map_sized(ctx, vendor->sized, vendor->can->types[SEMANTIC_TEXT], semantic, source);
}

static size_t
index_bytes(const Type *type)
{
	if (type->semantic != SEMANTIC_TEXT && type->semantic != SEMANTIC_CHAR &&
		type->semantic != SEMANTIC_BINARY)
		return FIXED_BYTES;
	if (type->precision == TYPE_UNLIMITED)
		return INT32_MAX;
	if (type->semantic == SEMANTIC_BINARY || (type->limits & LIMIT_BYTES))
		return (size_t) type->precision;
	return (size_t) type->precision * (type->limits & LIMIT_UTF16 ? 2 : CHARACTER_BYTES);
}

int
warehouse_indexable(const Vendor *vendor, const TargetTable *table)
{
	size_t bytes = 0;

	for (int i = 0; i < table->nkey && vendor->key_bytes; i++)
	{
		Type type = type_map_parse(vendor->types, table_find(table, table->key[i])->type).type;

		if ((bytes += index_bytes(&type)) > vendor->key_bytes)
			return i;
	}
	return table->nkey;
}

bool
warehouse_is_searchable(const Type *type)
{
	Semantic semantic = type_semantic(type);

	return semantic != SEMANTIC_OTHER && semantic != SEMANTIC_JSON && semantic != SEMANTIC_ENUM &&
		   semantic != SEMANTIC_ARRAY && !semantic_is_float(semantic);
}

bool
warehouse_can_search_by(const Vendor *vendor, const TargetTable *keyed)
{
	size_t bytes = 0;

	for (int i = 0; i < keyed->nkey; i++)
	{
		Type type = type_map_parse(vendor->types, table_find(keyed, keyed->key[i])->type).type;
		bool is_long_decimal = vendor->has_postgres_types && type.semantic == SEMANTIC_DECIMAL &&
							   (type.precision == TYPE_UNLIMITED || type.precision > SEARCH_DIGITS);

		if (!warehouse_is_searchable(&type) || is_long_decimal)
			return false;
		bytes += index_bytes(&type);
	}
	return bytes <= SEARCH_BYTES;
}

/* Whether two of the column's values may differ in trailing spaces, or zero bytes, alone. */
static bool
may_be_padded(const TargetColumn *column, const Form *form)
{
	return column->holds == SEMANTIC_TEXT || column->holds == SEMANTIC_ENUM ||
		   column->holds == SEMANTIC_OTHER || form->type.semantic == SEMANTIC_BINARY;
}

bool
warehouse_takes_key(const Vendor *vendor, const TargetTable *table)
{
	for (int i = 0; i < table->nkey; i++)
	{
		const TargetColumn *column = table_find(table, table->key[i]);
		Form form = type_map_parse(vendor->types, column->type);

		if (form.own->ignores_padding && may_be_padded(column, &form))
			return false;
	}
	return table->nkey > 0 && warehouse_indexable(vendor, table) == table->nkey;
}
