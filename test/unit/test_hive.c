/* The parts of the Hive driver that need no server. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>

#include "drivers/hive/hive.h"

static void *ctx;
static Error error;

static void
a_bad_url_is_explained(void **unused)
{
	static const char *const cases[][2] = {
		{"hive://h?path=/f", "one host and a database"},
		{"hive://a,b/d?path=/f", "one host and a database"},
		{"hive://h/d", "where the tables' files go"},
		{"hive://h/d?path=f", "where the tables' files go"},
		{"hive://h/d?path=/it's", "cannot be given the folder's name"},
		{"hive://h/d?path=/f&location=/$%7Bx%7D", "cannot be given the folder's name"},
		{"hive://h/d?path=webhdfs://u:secret@n/f", "not a WebHDFS address"},
		{"hive://h/d?path=/f&transport=tcp", "sasl, nosasl or http"},
		{"hive://h/d?path=/f&tls=1", "true or false"},
		{"hive://h/d?path=/f&kerberos=true", "only over HTTP"},
		{"hive://h/d?path=/f&interval=31", "0 to 30 seconds"},
		{"hive://h/d?pth=/f", "unknown URL parameter"},
	};

	(void) unused;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
		if (hive_address_parse(ctx, cases[i][0], &error) || error.kind != ERROR_USAGE ||
			!strstr(error.message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], error.message);
}

static void
a_value_has_one_field(void **unused)
{
	/* A field of NULL stands for a refusal. */
	static const char *const cases[][3] = {
		{"STRING", NULL, "~"},
		{"STRING", "", "="},
		{"STRING", "\\N", "=\\N"},
		{"STRING", "a\tb\n", "#6109620a"},
		{"BINARY", "\\x00ff", "#00ff"},
		{"BINARY", "ab", NULL},
		{"BOOLEAN", "1", "=t"},
		{"DECIMAL(9,4)", "-0.000", "=0"},
		{"DECIMAL(9,4)", "120.50", "=120.5"},
		{"DECIMAL(9,4)", "-1.2e3", "=-1200"},
		{"DECIMAL(9,4)", "25e-4", "=0.0025"},
		{"DECIMAL(9,4)", "0.25", "=0.25"},
		{"DATE", "0001-01-01 00:00:00", "=0001-01-01"},
		{"DATE", "2023-02-29", NULL},
		{"TIMESTAMP", "2024-02-29", "=2024-02-29 00:00:00"},
		{"TIMESTAMP", "2024-02-29T10:30Z", "=2024-02-29 10:30:00"},
		{"TIMESTAMP", "1969-12-31 23:59:50.500+00", "=1969-12-31 23:59:50.5"},
		{"TIMESTAMP", "2024-01-01 10:00:10.0", "=2024-01-01 10:00:10"},
		{"TIMESTAMP", "2024-01-01 24:00:00", NULL},
	};

	(void) unused;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		Type type = hive_parse_type(cases[i][0]);
		TargetColumn column = {.name = "c", .type = cases[i][0]};
		Buffer field = buffer_make(ctx);
		bool fits = hive_encode(&field, &column, &type, value_of_text(cases[i][1]), &error);

		if (!text_equal(fits ? buffer_text(&field) : NULL, cases[i][2]))
			fail_msg("%s as %s is %s", cases[i][1], cases[i][0], buffer_text(&field));
	}
}

static void
what_is_no_line_is_refused(void **unused)
{
	static const char *const texts[] = {
		"\n",
		"1\tP\t=1\t=1\n",
		"0000000000000001\tX\t=1\t=1\n",
		"0000000000000001\tP\t=1\t\n",
		"0000000000000001\tP\t=1\t=1\t=2\n",
		"0000000000000001\tP\t=1\t=1",
	};
	Value field;

	(void) unused;
	for (size_t i = 0; i < LENGTH_OF(texts); i++)
		assert_false(hive_line_parse(texts[i], strlen(texts[i]),
									 &(HiveLine){.fields = &field, .nfields = 1}));
}

static bool
add(HiveFold *fold, HiveKind kind, int row, const char *first, const char *second)
{
	Value fields[] = {value_of_text(first), value_of_text(second)};
	NumberText name = text_of_number(row);

	return hive_fold_add(fold, &(HiveLine){0, kind, value_of_text(name.text), fields, 2}, &error);
}

static bool
collect(void *rows, HiveLine *row, Error *unused)
{
	char *key = text_slice(ctx, row->row.data, (size_t) row->row.length);

	(void) unused;
	assert_null(json_object_get(rows, key));
	document_set_text(rows, key,
					  text_format(ctx, "%.*s %.*s", row->fields[0].length, row->fields[0].data,
								  row->fields[1].length, row->fields[1].data));
	return true;
}

static void
lines_fold_alike_in_any_memory(void **unused)
{
	static const char *const ends[] = {"=a =b", "=a =c", NULL, "~ =d"};
	static const size_t sizes[] = {HIVE_FOLD_BYTES, 20000, 1000};
	const int count = 1000;

	(void) unused;
	for (size_t size = 0; size < LENGTH_OF(sizes); size++)
	{
		HiveFold *fold = hive_fold_new(ctx, 2, sizes[size], false);
		json_t *rows = document_object(ctx);

		for (int row = 0; row < count; row++)
			assert_true(add(fold, HIVE_PUT, row, "=a", "=b"));
		for (int row = 0; row < count; row++)
			assert_true((row % 4 < 2 || add(fold, HIVE_DELETE, row, NULL, NULL)) &&
						(row % 4 < 1 || add(fold, HIVE_AMEND, row, "-", "=c")) &&
						(row % 4 < 3 || add(fold, HIVE_PUT, row, "-", "=d")));
		assert_true(hive_fold_finish(fold, collect, rows, &error));
		for (int row = 0; row < count; row++)
			assert_true(text_equal(document_text(rows, text_of_number(row).text), ends[row % 4]));
		talloc_free(fold);
	}
}

static void
a_duplicate_is_found_after_a_spill(void **unused)
{
	HiveFold *fold = hive_fold_new(ctx, 2, 20000, true);

	(void) unused;
	for (int row = 0; row <= 1000; row++)
		assert_true(add(fold, HIVE_PUT, row % 1000, "=a", "=b"));
	assert_false(hive_fold_finish(fold, collect, document_object(ctx), &error));
	assert_int_equal(error.kind, ERROR_REJECTED);
}

static bool
commit(HiveState *state, const char *key, const char *value)
{
	state_cache_set(&state->cache, key, value);
	return hive_state_commit(state, &error);
}

static void
writers_of_the_state_take_turns(void **unused)
{
	char *folder = mkdtemp(text_format(ctx, "%s/driftline-hive-XXXXXX", P_tmpdir));
	HiveStore *store = hive_local_open(ctx, &(HiveAddress){.folder = folder});
	HiveState *first = hive_state_new(ctx, store, "state");
	HiveState *note = hive_state_new(ctx, store, "state");
	HiveState *second = hive_state_new(ctx, store, "state");
	json_t *files = document_object(ctx);

	(void) unused;
	assert_non_null(hive_state_claim(first, &error));
	assert_true(commit(note, "note", "kept") && commit(first, "gone", "soon"));
	assert_true(commit(first, "gone", NULL));
	for (int i = 0; i < 100; i++)
		assert_true(commit(first, "count", text_of_number(i).text));
	assert_true(store->list(store, "state", files, &error));
	assert_in_range(json_object_size(files), 32, 64);

	/* It has stalled for so long that the number after its last is free again. */
	assert_false(commit(note, "note", "lost"));
	assert_true(hive_state_refresh(second, &error));
	assert_string_equal(state_cache_get(&second->cache, "note"), "kept");
	assert_string_equal(state_cache_get(&second->cache, "count"), "99");
	assert_null(state_cache_get(&second->cache, "gone"));

	assert_non_null(hive_state_claim(second, &error));
	assert_false(commit(first, "count", "late"));
	assert_string_equal(error.message, "another applier has claimed the target");
	assert_true(store->remove(store, "state", &error));
	assert_false(hive_state_refresh(second, &error));
	assert_int_equal(remove(folder), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_url_is_explained),
		cmocka_unit_test(a_value_has_one_field),
		cmocka_unit_test(what_is_no_line_is_refused),
		cmocka_unit_test(lines_fold_alike_in_any_memory),
		cmocka_unit_test(a_duplicate_is_found_after_a_spill),
		cmocka_unit_test(writers_of_the_state_take_turns),
	};

	ctx = memory_context(NULL);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	talloc_free(ctx);
	return failed;
}
