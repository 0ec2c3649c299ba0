/* Type names, and whether a value fits a type that is not its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "model/value/fit.h"

typedef struct Case
{
	const char *from;
	const char *value;
	const char *to;
	const char *outcome; /* the value as it is sent, or after "!", a part of the reason */
} Case;

static void
check(const Case *cases, size_t count)
{
	for (const Case *each = cases; each < cases + count; each++)
	{
		Type from = type_parse(each->from);
		Type to = type_parse(each->to);
		Value value = value_of_text(each->value);
		const char *outcome = each->outcome ? each->outcome : each->value;
		const char *why = fit_value(&value, type_semantic(&from), &to);

		if (outcome[0] == '!' ? !why || !strstr(why, outcome + 1)
							  : why || !value_is(value, outcome))
			fail_msg("%s as %s: %s", each->value, each->to, why ? why : "it fits");
	}
}

static void
test_spellings_of_types(void **state)
{
	static const char *const same[][2] = {
		{"INT4", "integer"},
		{"decimal( 10 )", "numeric(10,0)"},
		{"varchar(5)[]", "character varying(5)[3]"},
		{"char", "character(1)"},
		{"timestamp(3) with time zone", "timestamptz(3)"},
		{"float(24)", "real"},
		{"float(25)", "double precision"},
	};
	static const char *const different[][2] = {
		{"\"char\"", "char"}, {"\"Mood\"", "Mood"},	   {"int", "int[]"},
		{"json", "jsonb"},	  {"bpchar", "character"}, {"interval", "interval day"},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(same); i++)
		assert_true(type_same(same[i][0], same[i][1]));
	for (size_t i = 0; i < LENGTH_OF(different); i++)
		assert_false(type_same(different[i][0], different[i][1]));
	assert_int_equal(type_parse("numeric(3,-2)").scale, -2);
	assert_int_equal(type_parse("numeric(").semantic, SEMANTIC_DECIMAL);
	assert_int_equal(type_parse("int|int4").semantic, SEMANTIC_OTHER);
}

static void
test_numbers(void **state)
{
	static const Case cases[] = {
		{"bigint", "-32768", "smallint"},
		{"bigint", "32768", "smallint", "!range"},
		{"numeric", "9223372036854775808", "bigint", "!range"},
		{"numeric", "5.00", "int", "5"},
		{"numeric", "5.01", "int", "!integer"},
		{"numeric", "1.5e1", "int", "!integer"},
		{"numeric", "-9223372036854775808", "bigint"},
		{"numeric", "-9223372036854775809", "bigint", "!range"},
		{"numeric", "18446744073709551617", "bigint", "!range"},
		{"text", "0", "int"},
		{"text", "-0", "int", "!integer"},
		{"text", "-07", "int", "!integer"},
		{"text", "+7", "int", "!integer"},
		{"text", "-", "int", "!integer"},
		{"text", "", "int", "!integer"},
		{"text", "007", "int", "!integer"},
		{"boolean", "t", "int", "1"},
		{"int", "2", "boolean", "!boolean"},
		{"numeric", "999.990", "numeric(5,2)"},
		{"numeric", "1000", "numeric(5,2)", "!too many digits"},
		{"numeric", "0.001", "numeric(5,2)", "!rounded"},
		{"int", "150", "numeric(3,-2)", "!rounded"},
		{"float8", "NaN", "numeric(5,2)"},
		{"numeric", "0.1", "real"},
		{"int", "16777217", "float(10)", "!rounded"},
		{"bigint", "9007199254740993", "float8", "!rounded"},
		{"float8", "1e+300", "real", "!rounded"},
		{"numeric", "1.005", "money", "!rounded"},
		{"numeric[]", "[0:1]={1.25,NULL}", "numeric(4,2)[]"},
		{"numeric[]", "{{1},{1.255}}", "numeric(4,2)[]", "!rounded"},
	};

	(void) state;
	check(cases, LENGTH_OF(cases));
}

static void
test_text(void **state)
{
	static const Case cases[] = {
		{"text", "\xc3\xa9\xc3\xa9", "varchar(2)"},
		{"text", "ab ", "varchar(2)", "!too long"},
		{"text", "ab", "char", "!too long"},
		{"text", "ab", "\"char\"", "!too long"},
		{"text", "1234567890123456789012345678901234567890123456789012345678901234", "name",
		 "!long"},
		{"text", "\\x00", "bytea", "!binary"},
	};

	(void) state;
	check(cases, LENGTH_OF(cases));
}

static void
test_times(void **state)
{
	static const Case cases[] = {
		{"timestamptz", "0044-03-15 00:00:00+00 BC", "date"},
		{"date", "0044-03-15 BC", "timestamp"},
		{"date", "-infinity", "timestamp"},
		{"timestamp", "2024-01-01 00:00:00.5", "date", "!time of day"},
		{"timestamp", "12024-01-01 10:00:00.125", "timestamptz(3)"},
		{"timestamp", "2024-01-01 10:00:00.125", "timestamp(2)", "!fraction"},
		{"text", "2024-01-01T10:00Z", "timestamp"},
		{"text", "2024-01-01 10:00+05:30", "timestamptz"},
		{"text", "2024-01-01 10:00+05:30", "timestamp", "!zone"},
		{"timestamp", "now", "timestamp", "!another kind"},
		{"text", "1/2/3", "date", "!another kind"},
		{"text", "0000-00-00", "date", "!another kind"},
		{"int", "20240101", "date", "!another kind"},
		{"time", "24:00:00", "time"},
		{"timetz", "10:00:00+05", "time", "!another kind"},
		{"timetz", "10:00:00.5+05", "timetz(0)", "!fraction"},
		{"text", "2024-01-01 10:00", "time", "!another kind"},
		{"int", "5", "interval", "!another kind"},
		{"time", "10:00:00", "interval hour"},
		{"interval", "1 day -10:30:00", "interval day to minute"},
		{"interval", "10:30:01", "interval minute", "!fields"},
		{"interval", "10:30:00", "interval hour", "!fields"},
		{"interval", "1 year 2 mons", "interval year", "!fields"},
		{"interval", "00:00:00.25", "interval second(1)", "!fraction"},
		{"timestamp[]", "{\"2024-01-01 10:00:00\"}", "date[]", "!time of day"},
	};

	(void) state;
	check(cases, LENGTH_OF(cases));
}

static void
test_a_column_that_coerces_numbers(void **state)
{
	Type type = type_parse("numeric");

	(void) state;
	type.coerces_numbers = true;
	assert_null(fit_value(&(Value){"0.25", 4}, SEMANTIC_DECIMAL, &type));
	assert_non_null(fit_value(&(Value){"0.12345678901234567891", 22}, SEMANTIC_DECIMAL, &type));
	assert_non_null(fit_value(&(Value){"1e3", 3}, SEMANTIC_TEXT, &type));
	assert_null(fit_value(&(Value){NULL, VALUE_NULL}, SEMANTIC_TEXT, &type));
}

static bool
reads_back(const char *sent, const char *sql, const char *returned)
{
	void *ctx = memory_context(NULL);
	Type type = type_parse(sql);
	Buffer a = buffer_make(ctx);
	Buffer b = buffer_make(ctx);

	fit_canonical(&a, value_of_text(sent), &type);
	fit_canonical(&b, value_of_text(returned), &type);

	bool same = text_equal(buffer_text(&a), buffer_text(&b));

	talloc_free(ctx);
	return same;
}

static void
test_canonical_forms(void **state)
{
	(void) state;
	assert_true(reads_back("1.5", "numeric(5,3)", "1.500"));
	assert_true(reads_back("100000000000", "real", "1e+11"));
	assert_true(reads_back("a", "char(3)", "a  "));
	assert_true(reads_back("2024-01-01", "timestamptz", "2024-01-01 00:00:00+00"));
	assert_false(reads_back("1.5", "numeric", "-1.5"));
	assert_false(reads_back("1.0", "text", "1"));
}

static void
test_stored_forms(void **state)
{
	static const struct
	{
		const char *type;
		const char *values[2];
		bool differ;
	} cases[] = {
		{"numeric", {"1.0", "1.00"}, true},
		{"numeric", {"0.50", ".50"}, false},
		{"numeric", {"1.5e-3", "0.0015"}, false},
		{"numeric", {"1.5e3", "1500"}, false},
		{"numeric(5,2)", {"1.0", "1.00"}, false},
		{"float8", {"0", "-0"}, true},
		{"float8", {"-0.1", "-0.100000000000000006"}, false},
	};
	SCOPED void *ctx = memory_context(NULL);

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		Type type = type_parse(cases[i].type);
		Buffer forms[] = {buffer_make(ctx), buffer_make(ctx)};

		type.keeps_form = true;
		for (int side = 0; side < 2; side++)
			fit_stored(&forms[side], value_of_text(cases[i].values[side]), &type);
		assert_int_equal(!text_equal(buffer_text(&forms[0]), buffer_text(&forms[1])),
						 cases[i].differ);
	}
}

static void
test_the_limits_of_a_target(void **state)
{
	static const struct
	{
		unsigned limits;
		const char *type;
		const char *last;  /* that fits, */
		const char *first; /* and that does not */
	} edges[] = {
		{LIMIT_FINITE, "numeric", "0", "NaN"},
		{LIMIT_FINITE, "float8", "1e+308", "-Infinity"},
		{LIMIT_FINITE, "date", "9999-12-31", "10000-01-01"},
		{LIMIT_FINITE, "date", "0001-01-01", "0001-12-31 BC"},
		{LIMIT_FINITE, "timestamp", "2000-01-01 00:00:00", "infinity"},
		{LIMIT_FINITE, "time", "23:59:59.999999", "24:00:00"},
		{LIMIT_NO_INFINITY, "numeric", "NaN", "Infinity"},
		{LIMIT_NO_SUBNORMAL, "float8", "2.2250738585072014e-308", "2.225073858507201e-308"},
		{LIMIT_NO_SUBNORMAL, "float8", "0", "-5e-324"},
		{LIMIT_FLOATING_38, "numeric", "123456789012345678901234567890123456780",
		 "123456789012345678901234567890123456789"},
		{LIMIT_FLOATING_38, "numeric", "9.9e125", "1e126"},
		{LIMIT_FLOATING_38, "numeric", "1e-130", "9e-131"},
		{LIMIT_JULIAN, "timestamp", "1582-10-04 23:59:59", "1582-10-05 00:00:00"},
		{LIMIT_JULIAN, "date", "1582-10-15", "1582-10-14"},
		{LIMIT_NOT_EMPTY, "text", " ", ""},
		{LIMIT_NOT_EMPTY, "bytea", "\\x00", "\\x"},
		{LIMIT_ASCII, "text", "~", "é"},
		{LIMIT_BYTES, "varchar(3)", "éa", "éé"},
		{LIMIT_BYTES, "bytea(1)", "\\xff", "\\xff00"},
		{LIMIT_UTF16, "varchar(3)", "雪🦭", "🦭🦭"},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(edges); i++)
	{
		Type type = type_parse(edges[i].type);
		Value last = value_of_text(edges[i].last);
		Value first = value_of_text(edges[i].first);

		type.limits = edges[i].limits;
		if (fit_value(&last, type.semantic, &type) || !fit_value(&first, type.semantic, &type))
			fail_msg("the limit is not between %s and %s", edges[i].last, edges[i].first);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings_of_types),
		cmocka_unit_test(test_numbers),
		cmocka_unit_test(test_text),
		cmocka_unit_test(test_times),
		cmocka_unit_test(test_a_column_that_coerces_numbers),
		cmocka_unit_test(test_canonical_forms),
		cmocka_unit_test(test_stored_forms),
		cmocka_unit_test(test_the_limits_of_a_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
