#include "strategy/plan_bounds.h"

#include "model/value/fit.h"

/* Text orders by its collation, and SQL Server orders UUIDs by their last bytes. */
static bool
compares_exactly(const Capabilities *can, const TargetColumn *column, bool is_list)
{
	Type type = can->parse_type(column->type);
	Semantic is = type_semantic(&type);
	Semantic holds = column->holds;

	if (column->diverged || can->is_log)
		return false;
	if (semantic_is_integer(holds))
		return semantic_is_integer(is) || is == SEMANTIC_DECIMAL;
	if (column->native)
		return semantic_is_number(holds) || holds == SEMANTIC_BOOLEAN ||
			   (holds >= SEMANTIC_DATE && holds <= SEMANTIC_UUID) ||
			   (is_list && (holds == SEMANTIC_TEXT || holds == SEMANTIC_ENUM));
	if (holds == SEMANTIC_DECIMAL)
		return is == SEMANTIC_DECIMAL && !type.coerces_numbers;
	if (semantic_is_moment(holds))
		return semantic_is_moment(is) || (is == SEMANTIC_TEXT && (is_list || can->orders_dates));
	if (holds == SEMANTIC_TEXT || holds == SEMANTIC_ENUM)
		return is_list && is == SEMANTIC_TEXT;
	return is_list && (holds == SEMANTIC_BOOLEAN || holds == SEMANTIC_UUID);
}

/* A target would round a bound that its type cannot hold, or take it for NULL. */
static bool
fit_bound(const void *ctx, const TargetColumn *column, const Type *type, const char **text)
{
	Value value = value_of_text(*text);

	if (*text == NULL)
		return true;
	if (column->holds == SEMANTIC_BOOLEAN)
		value = value_of_text(value_is_true(value) ? "t" : "f");
	if (fit_value(&value, column->holds, type))
		return false;
	*text = text_slice(ctx, value.data, (size_t) value.length);
	return true;
}

static bool
fit_bounds(const void *ctx, const Capabilities *can, const TargetColumn *column, Bound *bound)
{
	Type type = can->parse_type(column->type);

	if (semantic_is_moment(column->holds) && !bound->is_list)
	{
		if (text_equal(bound->from, "-infinity"))
			bound->from = NULL;
		if (text_equal(bound->to, "infinity") && (type.limits & LIMIT_FINITE))
			bound->to = NULL;

		/* Where dates are text, only those of the years 1 to 9999 are in order. */
		type = semantic_is_moment(type.semantic) ? type : type_parse("timestamptz");
		type.limits |= LIMIT_FINITE;
	}
	for (int i = 0; i < bound->values.count; i++)
		if (!fit_bound(ctx, column, &type, (const char **) &bound->values.items[i]))
			return false;
	return fit_bound(ctx, column, &type, &bound->from) && fit_bound(ctx, column, &type, &bound->to);
}

bool
plan_bounds(const void *ctx, const Capabilities *can, const Mapping *mapping,
			const json_t *partition, Step *step)
{
	DOCUMENT_EACH(level, partition, "bounds")
	{
		int index = description_find_name(mapping->source, document_text(level, "column"));
		const Binding *binding = index < 0 ? NULL : &mapping->bindings[index];
		const TargetColumn *column = binding ? table_find(mapping->table, binding->id) : NULL;
		bool is_list = document_is(level, "kind", "list");

		/* A value that a type rule has replaced may lie within another partition's bounds. */
		if (!column || binding->mask != MASK_NONE || binding->replacements.count > 0 ||
			!(is_list || document_is(level, "kind", "range")) ||
			!compares_exactly(can, column, is_list))
			return false;

		Bound *bound = APPEND(ctx, step->bounds, step->nbounds);

		*bound = (Bound){
			.column_id = column->id,
			.is_list = is_list,
			.values = document_texts(ctx, level, "values"),
			.from = text_copy(ctx, document_text(level, "from")),
			.to = text_copy(ctx, document_text(level, "to")),
		};
		if (!column->native && !fit_bounds(ctx, can, column, bound))
			return false;
	}
	return step->nbounds > 0 && !mapping->transform_digest;
}
