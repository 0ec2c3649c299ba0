/* What a user is told about a configuration file that is wrong. */
#include "config_fixture.h"

#include "base/format/suggest.h"

#define SECRET "hunter2"
#define SCRIPT "transform: {lua: 'function transform() end'}\n"

typedef struct Mistake
{
	const char *text;
	int line;
	const char *cause; /* part of the message */
	const char *hint;  /* part of the hint, or NULL */
} Mistake;

static void
check_mistakes(const Mistake *mistakes, size_t count)
{
	for (const Mistake *each = mistakes; each < mistakes + count; each++)
	{
		if (try_bytes(each->text, strlen(each->text)))
			fail_msg("accepted:\n%s", each->text);

		const char *all = text_format(ctx, "%s\n%s\n%s", error.message, error.detail, error.hint);

		if (error.kind != ERROR_USAGE ||
			!text_starts_with(error.message, text_format(ctx, "shop.yaml:%d: ", each->line)) ||
			!strstr(error.message, each->cause) ||
			(each->hint && !strstr(error.hint, each->hint)) || strstr(all, SECRET))
			fail_msg("%s\nfor:\n%s", all, each->text);
	}
}

static void
test_syntax(void **state)
{
	static const Mistake mistakes[] = {
		{"", 1, "the file is empty", "targets"},
		{"# nothing\n---\n", 1, "the file is empty", NULL},
		{"- a", 1, "must be a map, but is a list", NULL},
		{MINIMAL "---\nname: b", 7, "second YAML document", NULL},
		{"name: a\nsource:\n\turl: b", 3, "invalid YAML", "tabs"},
		{MINIMAL "on_pause: \"a\\.b\"", 7, "invalid YAML", "backslash"},
		{MINIMAL "types: {a: ${B}}", 7, "invalid YAML", "single quotes"},
		{MINIMAL "on_pause: \x01", 7, "control characters", NULL},
		{MINIMAL "on_pause: \"a\\0\"", 7, "NUL", NULL},
		{MINIMAL "# caf\xE9", 7, "not UTF-8", "Save it"},
		{MINIMAL "on_pause: \u2018a\u2019", 7, "typographic", NULL},
		{"source:\n\u00A0\u00A0url: a", 2, "no-break space", NULL},
		{MINIMAL "on_pause: !env A", 7, "tags", NULL},
		{MINIMAL "types: &a {b: *a}", 7, "no anchor", NULL},
		{MINIMAL "types: {<<: a}", 7, "only maps", NULL},
		{MINIMAL "[a]: b", 7, "key must be text", NULL},
		{"a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]", 1, "deeply",
		 NULL},
		{MINIMAL "on_pause: ${TEST_UNSET}", 7, "\"TEST_UNSET\" is not set", NULL},
		{MINIMAL "on_pause: |\n  a\n  ${A:-b}", 9, "does not begin a variable", "$${"},
	};

	(void) state;
	check_mistakes(mistakes, LENGTH_OF(mistakes));
}

static void
test_keys_and_shapes(void **state)
{
	static const Mistake mistakes[] = {
		{MINIMAL "tabels: []", 7, "unknown key \"tabels\"", "Did you mean \"tables\"?"},
		{MINIMAL "zebra: 1", 7, "unknown key", "Valid here: name, source"},
		{MINIMAL "name: b", 7, "already set on line 1", NULL},
		{MINIMAL "NAME: b", 7, "already set on line 1", NULL},
		{MINIMAL "  reports: {}", 7, "already set on line 5", NULL},
		{MINIMAL "on_pause:", 7, "has no value", NULL},
		{MINIMAL "on_pause: [a]", 7, "must be text, but is a list", NULL},
		{MINIMAL "tables:\n# - match: a", 7, "at least one rule", NULL},
		{MINIMAL "tables:\n  match: a", 7, "must be a list", "- match:"},
		{MINIMAL "tables: [a]", 7, "the rule must be a map", "match"},
		{SOURCE, 1, "lacks the key \"targets\"", NULL},
		{SOURCE "targets:", 4, "no targets", NULL},
		{SOURCE "targets: [a]", 4, "must be a map", NULL},
		{SOURCE "targets:\n  url: sqlite:///a", 5, "has no name", NULL},
		{SOURCE "targets:\n  a: {strategy: safe}", 5, "lacks the key \"url\"", NULL},
		{SOURCE "  read_mode: drift\ntargets:", 4, "unknown read mode", "\"driftline\"?"},
		{SOURCE "targets:\n  a: {url: 'postgresq://db/a'}", 5, "URL scheme", "Did you mean"},
		{SOURCE "targets:\n  a: {url: /data/a.db}", 5, "known scheme", "postgresql://"},
		{SOURCE "targets:\n  a: {url: 'postgres://b@db/shop'}", 5, "source database itself", NULL},
		{MINIMAL "  b: {url: 'postgres://b@db/reports'}", 7, "\"reports\" and \"b\"", NULL},
	};

	(void) state;
	check_mistakes(mistakes, LENGTH_OF(mistakes));
}

static void
test_strategies(void **state)
{
	static const Mistake mistakes[] = {
		{MINIMAL "    strategy: folow", 7, "unknown preset", "\"follow\"?"},
		{MINIMAL "    strategy:", 7, "has no value", "safe, follow, pause"},
		{MINIMAL "    strategy: {drop-column: keep}", 7, "unknown key", "\"drop_column\"?"},
		{MINIMAL "    strategy: {mask_lost: accept}", 7, "unknown key", NULL},
		{MINIMAL "    strategy: {truncate: keep}", 7, "truncate option", "pause, ignore, truncate"},
		{RULE SCRIPT "    strategy:\n      rename_column: rename", 11, "transform script",
		 "Offered here: pause, ignore."},
	};

	(void) state;
	check_mistakes(mistakes, LENGTH_OF(mistakes));
	read_config(MINIMAL "    strategy: {rename_column: rename}\ntables:\n- match: a\n  " SCRIPT);
}

static void
test_rules(void **state)
{
	static const Mistake mistakes[] = {
		{MINIMAL "tables: [{match: '*'}]", 7, "invalid pattern", "regular expression"},
		{RULE "target_table: a$2", 9, "uses $2, but the pattern has 1 capture", NULL},
		{RULE "target_schema: ''", 9, "is empty", NULL},
		{RULE SCRIPT "  - match: 'public\\.(.*)'", 10, "differs in \"transform\"", NULL},
		{RULE "target_table: a\n  - match: 'public\\.(.*)'", 10, "\"target_table\"", NULL},
		{COLUMN "a: exclude\n  - match: 'public\\.(.*)'", 11, "line 8 has the same pattern", NULL},
		{COLUMN "a: hash", 10, "does not say what to do", "{mask: hash, key: KEY}"},
		{COLUMN "a: {exclude: maybe}", 10, "true or false", NULL},
		{COLUMN "a: {exclude: true, rename: b}", 10, "is excluded", NULL},
		{COLUMN "a: {mask: hash}", 10, "needs a \"key\"", NULL},
		{COLUMN "a: {mask: hash, key: '${TEST_EMPTY}'}", 10, "because ${TEST_EMPTY} is", NULL},
		{COLUMN "a: {mask: constant}", 10, "needs a \"value\"", NULL},
		{COLUMN "'': {mask: constant, value: b}", 10, "a key is empty", NULL},
		{COLUMN "a: {value: b}", 10, "needs \"mask: constant\"", NULL},
		{COLUMN "a: {rename: c}\n      b: {rename: c}", 11, "one name", NULL},
		{COLUMN "a: exclude\n    transform: {lua: 'function transform() end', columns: {a: int}}",
		 10, "is computed", NULL},
		{RULE "transform: {columns: {a: int}}", 9, "either", NULL},
		{RULE "transform: {script: missing.lua}", 9, "could not read \"missing.lua\"", NULL},
		{RULE "transform: {lua: 'a = 1'}", 9, "no function \"transform\"", NULL},
		{RULE "transform:\n      lua: |\n        a = 1\n        b = = 2\n", 12, "near '='", NULL},
	};

	(void) state;
	setenv("TEST_EMPTY", "", true);
	check_mistakes(mistakes, LENGTH_OF(mistakes));
	read_config(RULE SCRIPT "  - match: 'public\\.(.*)'\n    strategy: follow\n    " SCRIPT);
}

static void
test_types(void **state)
{
	static const Mistake mistakes[] = {
		{MINIMAL "types: {uuid: 'text; DROP TABLE t'}", 7, "not a type name", NULL},
		{MINIMAL "types: {uuid: 'text, b int'}", 7, "not a type name", NULL},
		{MINIMAL "types: {uuid: 'text not null'}", 7, "not a type name", NULL},
		{MINIMAL "types: {uuid: 'text --'}", 7, "not a type name", NULL},
		{MINIMAL "types: {uuid: \"text\\n\"}", 7, "not a type name", NULL},
		{MINIMAL "types: {numeric: decimal(38,10)}", 7, "not a type name", "quotes"},
		{MINIMAL "types: {'a;': text}", 7, "not a type name", NULL},
		{MINIMAL "types:\n  numeric: text\n  DECIMAL: text", 9, "already has a rule on line 8",
		 NULL},
		{RULE "transform: {lua: a, columns: {b: 'int default f()'}}", 9, "not a type name", NULL},
	};

	(void) state;
	check_mistakes(mistakes, LENGTH_OF(mistakes));
}

static void
test_secrets_are_not_shown(void **state)
{
	static const Mistake mistakes[] = {
		{"name: a\ntargets:\nsource: postgresql://a:" SECRET "@db", 3, "must be a map", NULL},
		{"name: a\ntargets:\nsource: {url: 'postgresql://a:" SECRET "%zz@db'}", 3, "", NULL},
		{"name: a\ntargets:\nsource: {url: 'password=a " SECRET "'}", 3, "", NULL},
		{SOURCE "targets: {a: {url: 'postgresql://a:" SECRET "@[db'}}", 4, "", NULL},
		{SOURCE "targets: {a: {url: 'a:" SECRET "@db'}}", 4, "known scheme", NULL},
		{SOURCE "targets: {a: {url: '${TEST_SECRET}://db'}}", 4, "known scheme", NULL},
		{SOURCE "targets: {a: {url: postgresql://a:b," SECRET "@db}}", 4, "unknown key", NULL},
		{SOURCE "targets: {'postgresql://a:" SECRET "@db'}", 4, "must be a map", NULL},
		{MINIMAL "    strategy: postgresql://a:" SECRET "@db", 7, "unknown preset", NULL},
		{MINIMAL "    strategy: ${TEST_SECRET}", 7, "\"${TEST_SECRET}\"", NULL},
		{MINIMAL "tables: [{match: '(${TEST_SECRET}'}]", 7, "\"(${TEST_SECRET}\"", NULL},
		{RULE "transform: {lua: 'a ${TEST_SECRET}'}", 9, "near '${TEST_SECRET}'", NULL},
		{COLUMN "a: {mask: " SECRET "}", 10, "\"hash\" or \"constant\"", NULL},
		{COLUMN "a: {mask: hash, key:" SECRET "}", 10, "unknown key", NULL},
		{COLUMN "a: {mask: hash, key: *" SECRET "}", 10, "no anchor", NULL},
		{COLUMN "a: {mask: hash, key: '${" SECRET "'}", 10, "variable", NULL},
	};

	(void) state;
	setenv("TEST_SECRET", SECRET, true);
	check_mistakes(mistakes, LENGTH_OF(mistakes));
}

static void
test_suggestions(void **state)
{
	TextList words = {0};

	(void) state;
	assert_null(suggest_nearest("run", &words));
	text_list_add(ctx, &words, "run");
	text_list_add(ctx, &words, "resume");
	text_list_add(ctx, &words, "resync");
	assert_string_equal(suggest_nearest("rnu", &words), "run");
	assert_string_equal(suggest_nearest("RESINC", &words), "resync");
	assert_string_equal(suggest_nearest("resume-all", &words), "resume");
	assert_null(suggest_nearest("status", &words));
	assert_null(suggest_nearest("", &words));
	assert_null(suggest_nearest(text_format(ctx, "run%100s", ""), &words));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_syntax),		cmocka_unit_test(test_keys_and_shapes),
		cmocka_unit_test(test_strategies),	cmocka_unit_test(test_rules),
		cmocka_unit_test(test_types),		cmocka_unit_test(test_secrets_are_not_shown),
		cmocka_unit_test(test_suggestions),
	};

	return cmocka_run_group_tests_name("config_errors", tests, enter_folder, remove_folder);
}
