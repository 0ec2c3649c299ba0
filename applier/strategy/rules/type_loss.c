/* The type's extreme values go through the same check as real ones, so the two cannot disagree. */
#include "strategy/rules/type_loss.h"

#include "model/value/fit.h"
#include "model/value/user_type.h"

/* PostgreSQL's own limits on declared types. Unbounded ones go beyond. */
#define MAX_DIGITS 1000
#define MAX_LENGTH (10 * 1024 * 1024)
#define LABEL_LENGTH 63
#define FRACTION_DIGITS 6

static char *
repeat(const void *ctx, char character, int count)
{
	size_t length = count > 0 ? (size_t) count : 0;

	return memset(NEW_ARRAY(ctx, char, length + 1), character, length);
}

static const char *
extreme_decimal(const void *ctx, const Type *type)
{
	bool is_bounded = type->precision != TYPE_UNLIMITED;
	int scale = is_bounded ? type->scale : MAX_DIGITS + 1;
	int precision = is_bounded ? type->precision : 2 * scale;

	if (scale <= 0)
		return text_format(ctx, "%s%s", repeat(ctx, '9', precision), repeat(ctx, '0', -scale));
	return text_format(ctx, "%s.%s%s",
					   precision > scale ? repeat(ctx, '9', precision - scale) : "0",
					   repeat(ctx, '0', scale - precision),
					   repeat(ctx, '9', precision < scale ? precision : scale));
}

static const char *
extreme_value(const void *ctx, Semantic holds, const Type *from, const Type *to)
{
	static const char *const fixed[ALL_SEMANTICS] = {
		[SEMANTIC_BOOLEAN] = "t",
		[SEMANTIC_SMALLINT] = "-32768",
		[SEMANTIC_INTEGER] = "-2147483647",
		[SEMANTIC_BIGINT] = "-9223372036854775807",
		[SEMANTIC_REAL] = "1.1754944e-38",
		[SEMANTIC_DOUBLE] = "2.2250738585072014e-308",
		[SEMANTIC_BINARY] = "\\x00ff",
		[SEMANTIC_DATE] = "2024-12-31",
		[SEMANTIC_UUID] = "ffffffff-ffff-ffff-ffff-ffffffffffff",
	};
	bool is_bounded = from->precision != TYPE_UNLIMITED;
	int beyond = to->precision > 0 && to->precision <= MAX_LENGTH ? to->precision + 1 : 1;
	int digits =
		is_bounded && from->precision < FRACTION_DIGITS ? from->precision : FRACTION_DIGITS;
	const char *clock =
		text_format(ctx, "23:59:59%s%s", digits ? "." : "", repeat(ctx, '9', digits));

	switch (holds)
	{
		case SEMANTIC_DECIMAL:
			return extreme_decimal(ctx, from);
		case SEMANTIC_TEXT:
		case SEMANTIC_CHAR:
			return repeat(ctx, 'x',
						  is_bounded && from->precision < beyond ? from->precision : beyond);
		case SEMANTIC_ENUM:
			return repeat(ctx, 'x', LABEL_LENGTH);
		case SEMANTIC_TIME:
			return clock;
		case SEMANTIC_TIMESTAMP:
			return text_format(ctx, "2024-12-31 %s", clock);
		case SEMANTIC_TIMESTAMPTZ:
			return text_format(ctx, "2024-12-31 %s+00", clock);
		case SEMANTIC_INTERVAL:
			return text_format(ctx, "1 year 1 day %s", clock);
		default:
			return fixed[holds] ? fixed[holds] : repeat(ctx, 'x', beyond);
	}
}

const char *
type_loss_find(const void *ctx, const Capabilities *can, const Mapping *mapping, int index)
{
	const Description *source = mapping->source;
	const TargetColumn *column = table_find(mapping->table, mapping->bindings[index].id);

	if (column == NULL || column->native || mapping->bindings[index].mask != MASK_NONE)
		return NULL;

	Type from = type_parse(user_type_base(source->types, source->columns[index].type).sql);
	Type to = can->parse_type(column->type);

	if (type_equal(&from, &to))
		return NULL;

	void *scratch = memory_context(ctx);
	bool by_element = from.is_array && to.is_array;
	Semantic holds = by_element ? from.semantic : column->holds;
	Value value = value_of_text(extreme_value(scratch, holds, &from, &to));

	to.is_array &= !by_element;

	const char *why = fit_value(&value, holds, &to);

	talloc_free(scratch);
	return why;
}

static Type
as_decimal(Type type)
{
	static const int digits[] = {
		[SEMANTIC_SMALLINT] = 5, [SEMANTIC_INTEGER] = 10, [SEMANTIC_BIGINT] = 19};

	return (Type){SEMANTIC_DECIMAL, .precision = digits[type.semantic]};
}

Widening
type_loss_widen(const Capabilities *can, const char *narrow, const char *wide)
{
	Type from = can->parse_type(narrow);
	Type to = can->parse_type(wide);
	bool is_whole = semantic_is_integer(type_semantic(&from));

	if (type_semantic(&to) == SEMANTIC_TEXT && to.precision == TYPE_UNLIMITED)
		return is_whole || type_semantic(&from) == SEMANTIC_TEXT ? WIDENING_EXACT
																 : WIDENING_RESPELLS;
	if (from.is_array != to.is_array || from.modifiers[0] || to.modifiers[0])
		return WIDENING_NONE;
	if (from.semantic == SEMANTIC_REAL && to.semantic == SEMANTIC_DOUBLE)
		return WIDENING_RESPELLS;
	if (semantic_is_integer(from.semantic) && semantic_is_integer(to.semantic))
		return from.semantic <= to.semantic ? WIDENING_EXACT : WIDENING_NONE;
	if (semantic_is_integer(from.semantic))
		from = as_decimal(from);

	/* Each length of a padded type has values of its own. */
	return from.semantic == to.semantic && from.semantic != SEMANTIC_OTHER &&
				   from.semantic != SEMANTIC_CHAR &&
				   (from.semantic == SEMANTIC_DECIMAL || from.semantic == SEMANTIC_TEXT ||
					text_equal(from.name, to.name)) &&
				   type_has_room(&from, &to)
			   ? WIDENING_EXACT
			   : WIDENING_NONE;
}
