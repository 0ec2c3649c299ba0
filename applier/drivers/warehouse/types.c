/* The warehouse family: types, and which keys they allow. */
#include <stdio.h>

#include "drivers/warehouse/warehouse.h"

/* More than any value of a fixed size takes in an index. */
#define FIXED_BYTES 24
#define CHARACTER_BYTES 4

static const VendorType *
find_type(const Vendor *vendor, const char *name)
{
	static const VendorType as_in_postgres = {0};

	for (const VendorType *type = vendor->types; type->name; type++)
		if (strcmp(type->name, name) == 0)
			return type;
	return &as_in_postgres;
}

Form
warehouse_form(const Vendor *vendor, const char *sql)
{
	Type type = type_parse(sql);
	size_t length = strlen(type.name);

	if (strcasestr(sql, " char)"))
		snprintf(type.name + length, sizeof(type.name) - length, " char");

	const VendorType *own = find_type(vendor, type.name);

	while (own->like)
	{
		Type like = type_parse(own->like);

		if (type.precision == TYPE_UNLIMITED && !strcasestr(sql, "(max)"))
		{
			type.precision = like.precision;
			type.scale = like.scale;
		}
		type.semantic = like.semantic;
		if (!own->is_synonym)
			break;
		memcpy(type.name, like.name, sizeof(type.name));
		own = find_type(vendor, type.name);
	}
	type.limits = own->limits;
	return (Form){type, own};
}

Form *
warehouse_forms(const void *ctx, const Vendor *vendor, const TargetTable *table)
{
	Form *forms = NEW_ARRAY(ctx, Form, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
		forms[i] = warehouse_form(vendor, table->columns[i].type);
	return forms;
}

Type
warehouse_parse_type(const Vendor *vendor, const char *sql)
{
	return warehouse_form(vendor, sql).type;
}

const char *
warehouse_map_type(const void *ctx, const Vendor *vendor, Semantic semantic, const Type *source)
{
	const SizedType *sized = &vendor->sized[semantic];
	Type type = semantic == SEMANTIC_DECIMAL ? type_plain_decimal(*source) : *source;

	/* Older servers print floats with other digits, which only a lone value can be rid of. */
	if (vendor->has_postgres_types && source->semantic != SEMANTIC_OTHER &&
		(semantic == SEMANTIC_JSON ||
		 (semantic == SEMANTIC_ARRAY && !semantic_is_float(source->semantic))))
		return text_format(ctx, "%s%s", source->semantic == SEMANTIC_CHAR ? "text" : source->name,
						   source->is_array ? "[]" : "");
	if (sized->pattern == NULL || type.precision == TYPE_UNLIMITED)
		return NULL;
	if (type.precision > sized->most || (sized->most_scale && type.scale > sized->most_scale))
		return vendor->can->types[SEMANTIC_TEXT];

	SCOPED Sql *sql = sql_new(ctx, &vendor->dialect);
	char *mapped =
		talloc_steal(ctx, sql_expand(sql, sized->pattern, "length",
									 text_format(sql, "%d", type.precision * sized->factor),
									 "precision", text_format(sql, "%d", type.precision), "scale",
									 text_format(sql, "%d", type.scale)));

	return mapped;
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
		Type type = warehouse_parse_type(vendor, table_find(table, table->key[i])->type);

		if ((bytes += index_bytes(&type)) > vendor->key_bytes)
			return i;
	}
	return table->nkey;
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
		Form form = warehouse_form(vendor, column->type);

		if (form.own->ignores_padding && may_be_padded(column, &form))
			return false;
	}
	return table->nkey > 0 && warehouse_indexable(vendor, table) == table->nkey;
}
