/* What a valid configuration file means. */
#include "base/buffer.h"
#include "config_fixture.h"

static void
test_defaults(void **state)
{
	const Config *config = read_config(MINIMAL);

	(void) state;
	assert_string_equal(config->path, "shop.yaml");
	assert_string_equal(config->read_mode->name, "driftline");
	assert_null(config->on_pause);
	assert_int_equal(config->nrules, 1);
	assert_true(pattern_matches(config->rules[0].pattern, "any.table"));
	assert_int_equal(config->ntargets, 1);
	assert_string_equal(config->targets[0].url, "postgresql://etl@db/reports");
	assert_int_equal(config->targets[0].strategy.preset, PRESET_UNSET);
}

static void
test_copy_rate_and_pause_scope(void **state)
{
	const TargetConfig *plain = read_config(MINIMAL)->targets;
	const TargetConfig *set =
		read_config(MINIMAL "    copy_rate: 1000000000\n    pause_scope: Table")->targets;
	const char *const wrong[] = {"0", "-1", "1.5", "fast", "1000000001", "4294967297", ""};

	(void) state;
	assert_int_equal(plain->copy_rate, 0);
	assert_false(plain->holds_tables);
	assert_int_equal(set->copy_rate, 1000000000);
	assert_true(set->holds_tables);
	assert_memory_equal(&plain->digest, &set->digest, sizeof(Digest));
	assert_false(read_config(MINIMAL "    pause_scope: target")->targets->holds_tables);
	for (size_t i = 0; i < LENGTH_OF(wrong); i++)
	{
		const char *text = text_format(ctx, MINIMAL "    copy_rate: %s", wrong[i]);

		assert_null(try_bytes(text, strlen(text)));
		assert_non_null(strstr(error.message, ":7: \"copy_rate\""));
	}

	const char *text = MINIMAL "    pause_scope: tables";

	assert_null(try_bytes(text, strlen(text)));
	assert_non_null(strstr(error.message, ":7: unknown pause_scope \"tables\""));
	assert_non_null(strstr(error.hint, "target, table"));
}

static void
test_rule(void **state)
{
	const Rule *rule = read_config(RULE "strategy: {preset: follow, drop_table: ignore}\n"
										"    target_schema: stage\n"
										"    target_table: 'src_$1_$$2'\n")
						   ->rules;

	(void) state;
	assert_int_equal(rule->line, 8);
	assert_int_equal(rule->strategy.preset, PRESET_FOLLOW);
	assert_int_equal(rule->strategy.options[EVENT_DROP_TABLE], OPTION_IGNORE);
	assert_int_equal(rule->strategy.options[EVENT_TRUNCATE], OPTION_UNSET);
	assert_string_equal(rule->target_schema, "stage");
	assert_string_equal(pattern_expand(ctx, rule->pattern, "public.orders", rule->target_table),
						"src_orders_$2");
}

static void
test_columns(void **state)
{
	static const struct
	{
		const char *text;
		ColumnRule expected;
	} cases[] = {
		{"a: exclude", {"a", NULL, MASK_EXCLUDE, NULL}},
		{"a: {exclude: true}", {"a", NULL, MASK_EXCLUDE, NULL}},
		{"a: {exclude: no}", {"a", NULL, MASK_NONE, NULL}},
		{"Größe: {rename: Size}", {"Größe", "Size", MASK_NONE, NULL}},
		{"null: {Mask: HASH, key: 007, rename: b}", {"null", "b", MASK_HASH, "007"}},
		{"a: {mask: constant, value: ''}", {"a", NULL, MASK_CONSTANT, ""}},
		{"a: {mask: constant, value: null}", {"a", NULL, MASK_CONSTANT, NULL}},
		{"a: {mask: constant, value: 'null'}", {"a", NULL, MASK_CONSTANT, "null"}},
		{"a: {mask: constant, value: 1.10}", {"a", NULL, MASK_CONSTANT, "1.10"}},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		const ColumnRule *column =
			read_config(text_format(ctx, COLUMN "%s", cases[i].text))->rules[0].columns;

		assert_string_equal(column->name, cases[i].expected.name);
		assert_true(text_equal(column->rename, cases[i].expected.rename));
		assert_int_equal(column->mask, cases[i].expected.mask);
		assert_true(text_equal(column->argument, cases[i].expected.argument));
	}
	read_config(COLUMN "a: {rename: b}\n      b: {rename: a}");
}

static void
test_script_beside_the_file(void **state)
{
	static const char code[] = "\xEF\xBB\xBF-- é\r\nfunction transform(row) return row end\r\n";
	const char *path = text_format(ctx, "%s/shop.yaml", folder);

	(void) state;
	write_file("orders.lua", code, strlen(code));
	read_config(RULE "transform: {script: orders.lua, columns: {total: 'numeric(12,2)'}}");
	assert_int_equal(chdir("/"), 0);

	const Config *config = config_file_read(ctx, path, &error);

	assert_int_equal(chdir(folder), 0);
	assert_non_null(config);

	const Transform *transform = config->rules[0].transform;

	assert_string_equal(transform->code, "-- é\nfunction transform(row) return row end\n");
	assert_string_equal(transform->columns[0].name, "total");
	assert_string_equal(transform->columns[0].type, "numeric(12,2)");
}

static void
test_type_names(void **state)
{
	static const char *const names[] = {
		"TEXT",
		"decimal(38, 10)",
		"timestamp(3) with time zone",
		"character varying(20)[]",
		"numeric(5,-2)",
		"public.\"My Type\"",
		"interval day to second(3)",
		"bigint unsigned",
		"varchar(max)",
		"varchar2(10 CHAR)",
		"geometry(Point,4326)",
		"größe",
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(names); i++)
	{
		const Config *config =
			read_config(text_format(ctx, MINIMAL "types: {UUID: '%s'}", names[i]));

		assert_string_equal(config->types.items[0].source, "uuid");
		assert_string_equal(config->types.items[0].target, names[i]);
	}
}

static void
test_variables(void **state)
{
	(void) state;
	setenv("TEST_WORD", "a: #${b}", true);
	assert_string_equal(
		read_config(MINIMAL "on_pause: say ${TEST_WORD} $${HOME} $HOME $1 $$ $")->on_pause,
		"say a: #${b} ${HOME} $HOME $1 $$ $");
	setenv("TEST_WORD", "null", true);
	assert_string_equal(read_config(MINIMAL "on_pause: ${TEST_WORD} # ${TEST_UNSET}")->on_pause,
						"null");
}

static void
test_letter_case(void **state)
{
	const Config *config = read_config("Name: Shop\n"
									   "SOURCE: {URL: 'dbname=shop', Read_Mode: DRIFTLINE}\n"
									   "Targets:\n"
									   "  Reports:\n"
									   "    Url: postgresql://db/reports\n"
									   "    Strategy: {Preset: Follow, TRUNCATE: Ignore}\n");

	(void) state;
	assert_string_equal(config->name, "Shop");
	assert_string_equal(config->targets[0].name, "Reports");
	assert_int_equal(config->targets[0].strategy.preset, PRESET_FOLLOW);
	assert_int_equal(config->targets[0].strategy.options[EVENT_TRUNCATE], OPTION_IGNORE);
}

static void
test_anchors_and_merges(void **state)
{
	const Config *config =
		read_config(SOURCE "x-careful: &careful {truncate: pause, drop_table: keep}\n"
						   "x-loose: &loose {truncate: ignore, drop_column: drop}\n"
						   "targets:\n"
						   "  a: &a {url: 'postgresql://db/a', strategy: *loose}\n"
						   "  b: {<<: *a, URL: 'postgresql://db/b'}\n"
						   "  c:\n"
						   "    url: postgresql://db/c\n"
						   "    strategy: {drop_table: drop, <<: [*careful, *loose]}\n");
	const Option *merged = config->targets[2].strategy.options;

	(void) state;
	assert_string_equal(config->targets[1].url, "postgresql://db/b");
	assert_int_equal(config->targets[1].strategy.options[EVENT_TRUNCATE], OPTION_IGNORE);
	assert_int_equal(merged[EVENT_DROP_TABLE], OPTION_DROP);
	assert_int_equal(merged[EVENT_TRUNCATE], OPTION_PAUSE);
	assert_int_equal(merged[EVENT_DROP_COLUMN], OPTION_DROP);
}

/* The text is in Latin-1. */
static const Config *
read_utf16(const char *text, bool big_endian, bool with_mark)
{
	Buffer bytes = buffer_make(ctx);

	if (with_mark)
		buffer_add_text(&bytes, big_endian ? "\xFE\xFF" : "\xFF\xFE");
	for (; *text; text++)
		buffer_add(&bytes, (char[]){0, *text, 0} + !big_endian, 2);
	return try_bytes(bytes.data, bytes.length);
}

static void
test_ways_of_saving(void **state)
{
	(void) state;
	assert_string_equal(read_config("\xEF\xBB\xBF" MINIMAL "on_pause: é\r\n")->on_pause, "é");
	assert_string_equal(read_config("---\n" MINIMAL "on_pause:\té\t# tab\r---\n")->on_pause, "é");
	for (int big_endian = 0; big_endian < 2; big_endian++)
	{
		const Config *config =
			read_utf16(MINIMAL "on_pause: |\r\n  \xE9\r\n  b\r\n", big_endian, true);

		assert_non_null(config);
		assert_string_equal(config->on_pause, "é\nb\n");
		assert_null(read_utf16(MINIMAL "\ton_pause: a", big_endian, true));
		assert_non_null(strstr(error.hint, "Indent with spaces"));
		assert_null(read_utf16(MINIMAL, big_endian, false));
		assert_non_null(strstr(error.message, ":1: the file is not UTF-8"));
		assert_non_null(strstr(error.hint, "UTF-16 with no byte order mark"));
	}
}

static const char *
slot_of(const char *name, const char *target)
{
	return read_config(text_format(ctx,
								   "name: %s\nsource: {url: 'dbname=shop'}\n"
								   "targets: {%s: {url: 'postgresql://db/copy'}}",
								   name, target))
		->targets[0]
		.slot;
}

/* Users' slots have these names. If this test fails, an upgrade would abandon them. */
static void
test_slot_names_never_change(void **state)
{
	const char *fifty = "a123456789b123456789c123456789d123456789e123456789";

	(void) state;
	assert_string_equal(slot_of("shop", "reports"), "driftline_shop_reports");
	assert_string_equal(slot_of("a_b", "c"), "driftline_a_b_c_0c1d18f5e74d");
	assert_string_equal(slot_of("a", "b_c"), "driftline_a_b_c_662f0bbbda83");
	assert_string_equal(slot_of("Shop", "café"), "driftline_shop_caf___b9484462b0c1");
	assert_string_equal(slot_of(fifty, "ab"), text_format(ctx, "driftline_%s_ab", fifty));
	assert_string_equal(slot_of(fifty, fifty),
						"driftline_a123456789b123456789_a123456789b12345678_e372b7b28a1b");
}

static const char *
digest_for(const char *text)
{
	return read_config(text)->targets[0].digest.hex;
}

static void
test_digest_covers_every_setting(void **state)
{
	static const char *const texts[] = {
		MINIMAL,
		MINIMAL "    strategy: follow",
		MINIMAL "    strategy: {truncate: ignore}",
		MINIMAL "    strategy: {truncate: pause}",
		MINIMAL "    types: {uuid: text}",
		MINIMAL "types: {uuid: text}",
		MINIMAL "types: {uuid: varchar}",
		RULE,
		RULE "strategy: follow",
		RULE "target_schema: a",
		RULE "target_table: a",
		RULE "transform: {lua: 'function transform() end'}",
		RULE "transform: {lua: 'function transform(row) end'}",
		RULE "transform: {lua: 'function transform() end', columns: {a: int}}",
		RULE "transform: {lua: 'function transform() end', columns: {a: text}}",
		COLUMN "a: exclude",
		COLUMN "b: exclude",
		COLUMN "a: {rename: b}",
		COLUMN "a: {mask: hash, key: b}",
		COLUMN "a: {mask: hash, key: c}",
		COLUMN "a: {mask: constant, value: b}",
		COLUMN "a: {mask: constant, value: ''}",
		COLUMN "a: {mask: constant, value: null}",
	};
	TextList seen = {0};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(texts); i++)
	{
		const char *digest = digest_for(texts[i]);

		if (text_list_has(&seen, digest))
			fail_msg("an earlier file has the digest of:\n%s", texts[i]);
		text_list_add(ctx, &seen, digest);
	}
}

static void
test_digest_ignores_the_rest(void **state)
{
	(void) state;
	assert_string_equal(digest_for(COLUMN "a: exclude\n"
										  "      b: exclude\n"
										  "    transform: {lua: 'function transform() end'}\n"
										  "types: {uuid: text, json: text}\n"),
						digest_for("# A comment\n"
								   "types: {JSON: text, uuid: text}\n"
								   "on_pause: ./page\n"
								   "tables:\n"
								   "- Transform: {lua: 'function transform() end'}\n"
								   "  columns: {b: {exclude: true}, a: EXCLUDE}\n"
								   "  match: public\\.(.*)\n" SOURCE "targets:\n"
								   "  reports: {url: 'postgresql://moved/reports'}\n"
								   "  other: {url: 'postgresql://db/other', strategy: pause}\n"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_defaults),
		cmocka_unit_test(test_copy_rate_and_pause_scope),
		cmocka_unit_test(test_rule),
		cmocka_unit_test(test_columns),
		cmocka_unit_test(test_script_beside_the_file),
		cmocka_unit_test(test_type_names),
		cmocka_unit_test(test_variables),
		cmocka_unit_test(test_letter_case),
		cmocka_unit_test(test_anchors_and_merges),
		cmocka_unit_test(test_ways_of_saving),
		cmocka_unit_test(test_slot_names_never_change),
		cmocka_unit_test(test_digest_covers_every_setting),
		cmocka_unit_test(test_digest_ignores_the_rest),
	};

	return cmocka_run_group_tests_name("config", tests, enter_folder, remove_folder);
}
