#include "target/type_map.h"

#include <stdio.h>

#include "target/sql.h"

static const VendorType *
find_type(const VendorType *types, const char *name)
{
	static const VendorType as_in_postgres = {0};

	for (const VendorType *type = types; type->name; type++)
		if (strcmp(type->name, name) == 0)
			return type;
	return &as_in_postgres;
}

Form
type_map_parse(const VendorType *types, const char *sql)
{
	Type type = type_parse(sql);
	size_t length = strlen(type.name);

	if (strcasestr(sql, " char)"))
		snprintf(type.name + length, sizeof(type.name) - length, " char");

	const VendorType *own = find_type(types, type.name);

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
		own = find_type(types, type.name);
	}
	type.limits = own->limits;
	return (Form){type, own};
}

const char *
type_map_sized(const void *ctx, const SizedType *types, const char *text, Semantic semantic,
			   const Type *source)
{
	const SizedType *sized = &types[semantic];
	Type type = semantic == SEMANTIC_DECIMAL ? type_plain_decimal(*source) : *source;

	if (sized->pattern == NULL || type.precision == TYPE_UNLIMITED)
		return NULL;
	if (type.precision > sized->most || (sized->most_scale && type.scale > sized->most_scale))
		return text;
	return sql_expand(ctx, sized->pattern, "length",
					  text_of_number((int64_t) type.precision * sized->factor).text, "precision",
					  text_of_number(type.precision).text, "scale",
					  text_of_number(type.scale).text);
}
