/* The warehouse family: values as constants, and comparing them. */
#include <ctype.h>
#include <strings.h>

#include "drivers/warehouse/warehouse.h"
#include "model/value/number.h"

/* Constants join up to this without becoming a large object, which "=" may not take. */
#define JOINED_BYTES 4000

Value
warehouse_spell(const Vendor *vendor, const Form *form, Value value)
{
	Semantic semantic = type_semantic(&form->type);

	if (value.length <= 0)
		return value;
	if (semantic == SEMANTIC_BOOLEAN)
		return value_of_text(value_is_true(value) ? "1" : "0");
	if (semantic_is_float(semantic) && vendor->infinity && value.data[value.length - 1] == 'y')
		return value_of_text(vendor->infinity + (value.data[0] != '-'));

	/* Every session is in UTC, and not every server reads a zone without its minutes. */
	if (semantic >= SEMANTIC_DATE && semantic <= SEMANTIC_TIMESTAMPTZ)
		value_cut(&value, "+00");
	return value;
}

Value
warehouse_unspell(const Vendor *vendor, const Form *form, Value value)
{
	Semantic semantic = type_semantic(&form->type);

	if (value.length <= 0 || !form->own->output)
		return value;
	if (semantic_is_float(semantic) && strcasecmp(value.data, "NaN") == 0)
		return value_of_text("NaN");
	if (semantic_is_float(semantic) && vendor->infinity &&
		strcasecmp(value.data, vendor->infinity + (value.data[0] != '-')) == 0)
		return value_of_text(value.data[0] == '-' ? "-Infinity" : "Infinity");
	if (semantic >= SEMANTIC_TIME && semantic <= SEMANTIC_TIMESTAMPTZ)
		return value_trim_fraction(value);
	return value;
}

/* How much of the text can go into one constant. */
static int32_t
piece_length(const Vendor *vendor, Value value)
{
	int32_t length = value.length;

	if (vendor->concatenation && length > WAREHOUSE_SHORT_BYTES)
		length = (int32_t) text_valid_length(value.data, WAREHOUSE_SHORT_BYTES);
	for (int32_t i = 1; i < length && vendor->continues_lines; i++)
		if (value.data[i - 1] == '\\' && (value.data[i] == '\n' || value.data[i] == '\r'))
			return i;
	return length > 0 ? length : value.length;
}

static void
add_text(Sql *sql, Value value)
{
	const Vendor *vendor = warehouse_vendor(sql);
	int32_t length = piece_length(vendor, value);

	if (vendor->long_text && value.length > JOINED_BYTES)
		sql_add(sql, "%s", vendor->long_text);
	for (;; length = piece_length(vendor, value))
	{
		sql_add(sql, "%s", vendor->text_prefix ? vendor->text_prefix : "");
		sql_add_string(&sql->text, (Value){value.data, length}, vendor->escapes_backslashes);
		value = (Value){value.data + length, value.length - length};
		if (value.length == 0)
			return;
		sql_add(sql, "%s", vendor->concatenation);
	}
}

void
warehouse_add_value(Sql *sql, const Form *form, Value value)
{
	Semantic semantic = type_semantic(&form->type);
	Number number;

	value = warehouse_spell(warehouse_vendor(sql), form, value);
	if (value.length < 0)
		sql_add(sql, "NULL");
	else if (form->own->empty && warehouse_is_empty(form, value))
		sql_add(sql, "%s", form->own->empty);
	else if ((semantic_is_integer(semantic) || semantic == SEMANTIC_DECIMAL) &&
			 number_parse(value, &number) && !number.has_exponent)
		buffer_add(&sql->text, value.data, (size_t) value.length);
	else if (form->own->input == NULL)
		add_text(sql, value);
	else
	{
		SCOPED Sql *inner = sql_new(sql, sql->dialect);

		if (semantic == SEMANTIC_BINARY)
			for (int32_t i = 2; i < value.length && isxdigit((unsigned char) value.data[i]); i++)
				buffer_add_byte(&inner->text, value.data[i]);
		else
			add_text(inner, value);
		sql_add(sql, "%s", sql_expand(inner, form->own->input, "value", buffer_text(&inner->text)));
	}
}

void
warehouse_literal(Sql *sql, const TargetColumn *column, const char *text)
{
	if (column == NULL)
	{
		add_text(sql, value_of_text(text));
		return;
	}

	Form form = type_map_parse(warehouse_vendor(sql)->types, column->type);

	warehouse_add_value(sql, &form, value_of_text(text));
}

const char *
warehouse_equal(const Sql *sql, const TargetColumn *column, const char *left, const char *right)
{
	const char *pattern = type_map_parse(warehouse_vendor(sql)->types, column->type).own->equal;

	return pattern ? sql_expand(sql, pattern, "a", left, "b", right) : NULL;
}

const char *
warehouse_identical(const Sql *sql, const TargetColumn *column, const char *left, const char *right)
{
	if (!warehouse_vendor(sql)->has_postgres_types)
		return sql_equal(sql, column, left, right);
	return sql_format(sql, "CAST(%s AS text) = CAST(CAST(%s AS %s) AS text)", left, right,
					  column->type);
}
