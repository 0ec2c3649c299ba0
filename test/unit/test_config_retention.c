/* source.max_retained_wal, and the limit that follows from it. */
#include "base/format/size.h"
#include "engine/pipeline/retention.h"

/* This comes last, since its globals have the names of parameters above. */
#include "config_fixture.h"

#define UNLIMITED (-1)

static char *
file_with(const char *value)
{
	return text_format(ctx, SOURCE "  max_retained_wal: %s\ntargets: {a: {url: 'postgresql:///a'}}",
					   value);
}

static int64_t
limit_of(const char *file, int64_t server_limit)
{
	return retention_limit(read_config(file), &(SlotState){.limit = server_limit});
}

static void
test_spellings(void **state)
{
	static const char *const spellings[] = {"1536MB", "1536 mb", "1536M",	  "1536MiB",
											"1.5GB",  "'1.5 g'", "1572864kB", "1610612736 bytes"};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(spellings); i++)
		assert_int_equal(limit_of(file_with(spellings[i]), UNLIMITED), 1536 * MEGABYTE);
	assert_int_equal(limit_of(file_with("2TB"), UNLIMITED), 2048 * GIGABYTE);
}

static void
test_refusals(void **state)
{
	static const char *const cases[][2] = {
		{"64", "has no unit"},		   {"0", "has no unit"},
		{"-1", "is not a size"},	   {"lots", "is not a size"},
		{"1,500MB", "has a comma"},	   {"64MBit", "has a unit other"},
		{"1e3MB", "has a unit other"}, {"10%", "has a unit other"},
		{"64kB", "is under 1MB"},	   {"0GB", "is under 1MB"},
		{"", "has no value"},		   {"99999999999TB", "is too large"},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		const char *file = file_with(cases[i][0]);

		assert_null(try_bytes(file, strlen(file)));
		assert_non_null(strstr(error.message, "shop.yaml:4: \"max_retained_wal\""));
		assert_non_null(strstr(error.message, cases[i][1]));
		assert_non_null(strstr(error.hint, "64MB"));
	}
}

static void
test_the_server_s_limit_is_never_reached(void **state)
{
	(void) state;
	assert_int_equal(limit_of(MINIMAL, UNLIMITED), 32 * GIGABYTE);
	assert_int_equal(limit_of(MINIMAL, 100 * GIGABYTE), 90 * GIGABYTE);
	assert_int_equal(limit_of(file_with("5GB"), 10 * GIGABYTE), 5 * GIGABYTE);
	assert_int_equal(limit_of(file_with("50GB"), 10 * GIGABYTE), 9 * GIGABYTE);
	assert_true(limit_of(file_with("OFF"), 10 * GIGABYTE) < 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_the_server_s_limit_is_never_reached),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
