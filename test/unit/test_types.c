/* The modifiers of an extension's types, and amounts of money. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "model/value/money.h"
#include "strategy/rules/type_rules.h"

static bool
preserves(const char *from, const char *to)
{
	return type_rules_preserve(NULL, (TypeReference){from}, NULL, (TypeReference){to});
}

static void
test_modifiers_tell_types_apart(void **state)
{
	(void) state;
	assert_true(type_same("public.geometry(Point,4326)", "public.geometry( POINT, 4326 )"));
	assert_false(type_same("public.geometry(Point,4326)", "public.geometry(MultiPoint,4326)"));
	assert_false(type_same("public.geometry(Point,4326)[]", "public.geometry(Point,3857)[]"));
	assert_false(type_same("public.geometry(Point)", "public.geometry"));
	assert_false(type_same("public.grid(1,2,3)", "public.grid(1,2,4)"));
	assert_true(type_same("numeric(5)", "decimal(5, 0)"));
}

static void
test_new_modifiers_may_change_values(void **state)
{
	(void) state;
	assert_false(preserves("public.geometry(Point)", "public.geometry(MultiPoint)"));
	assert_false(preserves("public.geometry", "public.geometry(Point,4326)"));
	assert_false(preserves("public.vector(3)", "public.vector(4)"));
	assert_true(preserves("public.geometry(Point)", "public.geometry"));
	assert_true(preserves("bit varying(3)", "bit varying(4)"));
}

static void
test_amounts(void **state)
{
	static const struct
	{
		const char *text;
		int scale;
		const char *amount;
	} cases[] = {
		{"$12.34", 0, "1234"},
		{"$0.00", 0, "0"},
		{"$0.00", 2, "0.00"},
		{"-$0.05", 3, "-0.005"},
		{"-$92,233,720,368,547,758.08", 2, "-92233720368547758.08"},
		{"[0:1][1:2]={{\"$1,000.00\",-$0.01},{NULL,$2.00}}", 0,
		 "[0:1][1:2]={{100000,-1},{NULL,200}}"},
	};
	void *ctx = memory_context(NULL);
	Buffer space = buffer_make(ctx);

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		assert_string_equal(
			money_respell(&space, value_of_text(cases[i].text), cases[i].scale).data,
			cases[i].amount);
	talloc_free(ctx);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_modifiers_tell_types_apart),
		cmocka_unit_test(test_new_modifiers_may_change_values),
		cmocka_unit_test(test_amounts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
