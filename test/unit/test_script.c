/* Transform scripts. Each example is the body of "transform", on line 2 of orders.lua. */
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "transform/lua/script.h"
#include "transform/lua/watchdog.h"

static const ScriptField fields[] = {
	{"id", SEMANTIC_BIGINT, true},		{"paid", SEMANTIC_BOOLEAN, false},
	{"qty", SEMANTIC_SMALLINT, false},	{"price", SEMANTIC_DECIMAL, false},
	{"weight", SEMANTIC_DOUBLE, false}, {"ratio", SEMANTIC_REAL, false},
	{"seal", SEMANTIC_BINARY, false},	{"note", SEMANTIC_TEXT, false},
	{"body", SEMANTIC_TEXT, false},
};

#define NFIELDS ((int) LENGTH_OF(fields))

static const Value sample[NFIELDS] = {
	{"9223372036854775807", 19},
	{"t", 1},
	{"37", 1},
	{"1.10", 4},
	{"NaN", 3},
	{"1.50e0", 6},
	{"\\x", 2},
	{NULL, VALUE_NULL},
	{NULL, VALUE_ABSENT},
};

typedef struct Example
{
	const char *body;
	const char *outcome; /* the changed columns, "dropped", or part of the error */
} Example;

static void *ctx;
static Error error;

static Script *
open_code(const char *code)
{
	Transform *transform = NEW(ctx, Transform);

	*transform = (Transform){.origin = "orders.lua", .code = code};
	return script_open(ctx, transform, fields, NFIELDS, &error);
}

static Script *
open_body(const char *body)
{
	Script *script = open_code(text_format(ctx, "function transform(row)\n%s\nend", body));

	if (script == NULL)
		fail_msg("%s", error.message);
	return script;
}

/* NULL if the script fails. A value counts as unchanged only if it is the very same bytes. */
static const char *
run_sample(Script *script)
{
	Value values[NFIELDS];
	TextList changes = {0};
	bool keep;

	memcpy(values, sample, sizeof(values));
	if (!script_run(script, NULL, values, &keep, &error))
		return NULL;
	for (int i = 0; i < NFIELDS; i++)
		if (values[i].data != sample[i].data || values[i].length != sample[i].length)
			text_list_add(ctx, &changes,
						  values[i].length == VALUE_NULL
							  ? text_format(ctx, "%s=NULL", fields[i].name)
							  : text_format(ctx, "%s=%.*s", fields[i].name, (int) values[i].length,
											values[i].data));
	return keep ? text_list_join(ctx, &changes, " ") : "dropped";
}

static void
check_results(const Example *examples, size_t count)
{
	for (const Example *each = examples; each < examples + count; each++)
	{
		const char *body = each->body;
		const char *result = run_sample(
			open_body(strstr(body, "return") ? body : text_format(ctx, "%s return row", body)));

		if (!text_equal(result, each->outcome))
			fail_msg("%s\ngave: %s", body, result ? result : error.message);
	}
}

static void
check_failures(const Example *examples, size_t count, int line)
{
	for (const Example *each = examples; each < examples + count; each++)
	{
		const char *result = run_sample(open_body(each->body));

		if (result || error.kind != ERROR_REJECTED || !strstr(error.message, each->outcome) ||
			!text_starts_with(error.message, text_format(ctx, "orders.lua:%d: ", line)))
			fail_msg("%s\ngave: %s", each->body, result ? result : error.message);
	}
}

static void
test_values(void **state)
{
	static const Example examples[] = {
		{"row.note = row.id .. math.type(row.qty) .. math.type(row.ratio) .. type(row.price)",
		 "note=9223372036854775807integerfloatstring"},
		{"row.paid = not row.paid; row.qty = row.qty * 2.0", "paid=f qty=6"},
		{"row.qty = row.qty / 2; row.qty = math.floor(row.qty)", "qty=1"},
		{"row.price = nil; row.note = ''; row.body = 'é'", "price=NULL note= body=é"},
		{"row.note = row.paid; row.body = tostring(row.other)", "note=true body=nil"},
		{"row.weight = 0.1 + 0.2; row.ratio = 0.1 + 0.2", "weight=0.30000000000000004 ratio=0.3"},
		{"row.weight = -1 / 0; row.ratio = '2.50'", "weight=-Infinity ratio=2.5"},
		{"row.price = 1.5e-7", "price=0.00000015"},
		{"row.price = 1e15", "price=1000000000000000"},
		{"row.price = ('%.2f'):format(row.price * row.qty)", "price=3.30"},
		{"row.seal = '\\\\x00ff'", "seal=\\x00ff"},
		{"for _, name in ipairs{'id', 'paid', 'price', 'weight', 'ratio', 'note'} do "
		 "row[name] = row[name] end",
		 ""},
		{"return {id = row.id, ratio = row.ratio, weight = row.weight, qty = 3, note = 'a'}",
		 "paid=NULL price=NULL seal=NULL note=a body=NULL"},
		{"row.qty = 1; return nil", "dropped"},
		{"return false", "dropped"},
	};

	(void) state;
	check_results(examples, LENGTH_OF(examples));
}

static void
test_unusable_results(void **state)
{
	static const Example assignments[] = {
		{"row.totl = 1", "no column \"totl\""},
		{"row[1] = 1", "keys are column names"},
		{"row.id = 1 return row", "part of the key"},
		{"row.note = {} return row", "cannot hold a table"},
		{"row.note = 'a\\0' return row", "NUL"},
		{"row.note = ('é'):sub(1, 1) return row", "UTF-8"},
		{"row.qty = 1.5 return row", "not a whole number"},
		{"row.qty = 32768 return row", "out of its range"},
		{"row.ratio = 1e300 return row", "out of its range"},
		{"row.paid = 1 return row", "not a boolean"},
		{"row.price = '1,5' return row", "not a decimal"},
		{"row.weight = true return row", "a boolean"},
		{"row.seal = 'ab' return row", "hex digits"},
		{"error('no price')", "no price"},
		{"error({})", "not a string"},
		{"return row.note:upper()", "field 'note'"},
		{"return ('a'):gsub('(')", "argument"},
	};
	static const Example returns[] = {
		{"return true", "returns a boolean"},
		{"return {qty = 1}", "part of the key"},
		{"return {id = row.id, totl = 1}", "no column \"totl\""},
	};

	(void) state;
	check_failures(assignments, LENGTH_OF(assignments), 2);
	check_failures(returns, LENGTH_OF(returns), 1);
}

static void
test_reading_an_absent_value_fails(void **state)
{
	static const Example examples[] = {
		{"return row.body == nil", "\"body\""},
		{"for _ in pairs(row) do end", "\"body\""},
		{"next(row, 'note')", "\"body\""},
		{"pcall(pcall, function() return row.body end) return row", "\"body\""},
		{"pcall(string.gsub, 'body', '.+', row) return row", "\"body\""},
	};

	(void) state;
	check_failures(examples, LENGTH_OF(examples), 2);
	assert_non_null(strstr(error.hint, "REPLICA IDENTITY FULL"));
}

static void
test_no_way_out(void **state)
{
	static const Example examples[] = {
		{"assert(not (io or os or package or debug or coroutine or _G or load or loadfile or dofile "
		 "or require or print or warn or collectgarbage or xpcall or rawget or rawset or "
		 "getmetatable or setmetatable or math.random or string.dump or ('').dump))",
		 ""},
		{"row.note = select(2, pcall(error, 'caught'))", "note=caught"},
	};

	(void) state;
	check_results(examples, LENGTH_OF(examples));
	assert_null(open_code("\033Lua"));
}

static void
test_limits(void **state)
{
	static const Example examples[] = {
		{"while true do pcall(function() while true do end end) end", "steps"},
		{"pcall(string.rep, ('a'):rep(1000), 1e6)", "memory"},
		{"local t, s = {}, ('a'):rep(1e7) for i = 1, 1e9 do t[i] = s .. i end", "memory"},
		{"local function f() return 1 + f() end f()", "stack overflow"},
		{"string.rep('', math.maxinteger)", "steps"},
		{"table.move({}, 1, math.maxinteger - 1, 2)", "steps"},
		{"pcall(string.match, ('a'):rep(60), ('a*'):rep(30) .. 'b')", "more than 5 seconds"},
	};

	(void) state;
	check_failures(examples, LENGTH_OF(examples), 2);
	assert_null(open_code("while true do end"));
}

#define ENDLESS "('a*'):rep(30) .. 'b'"

static int usual_limit_ms;

static int
shorten_time_limit(void **state)
{
	(void) state;
	usual_limit_ms = atomic_exchange(&watchdog_limit_ms, 50);
	return 0;
}

static int
restore_time_limit(void **state)
{
	(void) state;
	watchdog_limit_ms = usual_limit_ms;
	return 0;
}

static void
test_time_limit(void **state)
{
	static const Example examples[] = {
		{"local a = ('a'):rep(1e7) while a:upper() do end", "seconds"},
		{"('a'):rep(60):find(" ENDLESS ")", "seconds"},
		{"('a'):rep(1e7):find(('a'):rep(1e6) .. 'b', 1, true)", "seconds"},
		{"for _ in ('b' .. ('a'):rep(60)):gmatch(" ENDLESS ") do end", "seconds"},
		{"('('):rep(1e6):gsub('%b()', '')", "seconds"},
		{"('a'):rep(1e6):gsub('', ('%0'):rep(1e6))", "seconds"},
		{"('b' .. ('a'):rep(60)):gsub(" ENDLESS ", row)", "seconds"},
		{"('b' .. ('a'):rep(60)):gsub(" ENDLESS ", function(b)\nreturn b:match('.') end)",
		 "seconds"},
		{"('a'):gsub('.', function(a) pcall(a.find, a:rep(60), " ENDLESS ") end)", "seconds"},
		{"local a = ('ab '):rep(1e5) while a:gsub('%w+', {}) do end", "seconds"},
	};

	(void) state;
	check_failures(examples, LENGTH_OF(examples), 2);
	assert_null(open_code("('a'):rep(60):find(" ENDLESS ")"));
}

static atomic_bool search_ended;

/* Returns the script if every row passes. */
static void *
run_rows_meanwhile(void *script)
{
	Value values[NFIELDS];
	Error failure;
	bool keep;

	while (!search_ended)
	{
		memcpy(values, sample, sizeof(values));
		if (!script_run(script, NULL, values, &keep, &failure) ||
			!value_is(values[NFIELDS - 2], "10"))
			return NULL;
	}
	return script;
}

static void
test_a_stopped_search_leaves_no_trace(void **state)
{
	Script *other = open_body("row.note = row.price:match('%.(%d+)') return row");
	Script *endless = open_body("(('b'):rep(1e4) .. ('a'):rep(1e7)):gsub(" ENDLESS ", '%0')");
	struct mallinfo2 before = mallinfo2();
	pthread_t thread;
	void *passed;

	(void) state;
	assert_int_equal(pthread_create(&thread, NULL, run_rows_meanwhile, other), 0);
	for (int i = 0; i < 2; i++)
	{
		assert_null(run_sample(endless));
		assert_non_null(strstr(error.message, "seconds"));
	}
	search_ended = true;
	pthread_join(thread, &passed);
	assert_non_null(passed);

	struct mallinfo2 after = mallinfo2();

	assert_true(after.uordblks + after.hblkhd < before.uordblks + before.hblkhd + 1000000);
}

static void
test_searches_give_what_lua_gives(void **state)
{
	static const Example examples[] = {
		{"row.note = ('qty, none'):gsub('%a+', row)", "note=3, none"},
		{"row.note = ('a=1 b=2'):gsub('(%a)=(%d)', {a = 'x', b = false})", "note=x b=2"},
		{"row.note = ('a=1 b=2'):gsub('(%a)=(%d)', function(k, v) return v .. k, 0 end, 1) return row",
		 "note=1a b=2"},
		{"row.note = ('ab'):gsub('.', function() end)", "note=ab"},
		{"local f = ('ab'):gmatch('()(.)', 2) row.note = table.concat{f()} .. select('#', f())",
		 "note=2b0"},
		{"row.note = tostring(pcall(string.find, 'a', '[a'))", "note=false"},
	};

	(void) state;
	check_results(examples, LENGTH_OF(examples));
}

static void
test_everyday_patterns_take_long_text(void **state)
{
	static const Example examples[] = {
		{"row.note = #(' word'):rep(2e5):match('^%s*(.-)%s*$')", "note=999999"},
		{"row.note = select(2, ('a@b.c '):rep(1e5):gsub('[%w.]+@[%w.]+', '*'))", "note=100000"},
		{"row.note = ('a'):rep(1e6):find('a.b', 1, true) or 'none'", "note=none"},
		{"row.note = '' for k, v in ('a=1, b=2'):gmatch('(%w+)=(%w+)') do "
		 "row.note = row.note .. v .. k end",
		 "note=1a2b"},
	};

	(void) state;
	check_results(examples, LENGTH_OF(examples));
}

static void
test_keys_come_in_one_order(void **state)
{
	static const Example examples[] = {
		{"row.note = '' for k in pairs{d = 1, b = 1, a = 1, c = 1, 'x', [-1] = 1} do "
		 "row.note = row.note .. k end",
		 "note=-11abcd"},
		{"local t = {d = 1, b = 1, a = 1} row.note = '' for k in next, t do "
		 "t[k] = nil; row.note = row.note .. k end",
		 "note=abd"},
		{"row.body = nil; local t = {} for k in pairs(row) do table.insert(t, k) end "
		 "row.note = table.concat(t, ',', 1, 3); table.sort(t); row.body = t[3]",
		 "note=id,paid,qty body=price"},
	};

	(void) state;
	check_results(examples, LENGTH_OF(examples));
}

static void
test_nothing_survives_a_row(void **state)
{
	Script *script =
		open_code("local seen = {}\n"
				  "function transform(row)\n"
				  "  table.insert(seen, 1); count = (count or 0) + 1\n"
				  "  pcall(function() math.n = (math.n or 0) + 1 end)\n"
				  "  row.note = #seen .. count .. tostring(math.n) .. tostring(row.note)\n"
				  "  return row\n"
				  "end");

	(void) state;
	for (int i = 0; i < 3; i++)
		assert_string_equal(run_sample(script), "note=11nilnil");
}

static void
test_a_script_works_after_a_failure(void **state)
{
	Script *script = open_body("row.note = #row.body; return row");
	Value values[NFIELDS];
	bool keep;

	(void) state;
	assert_null(run_sample(script));
	memcpy(values, sample, sizeof(values));
	values[NFIELDS - 1] = value_of_text("four");
	assert_true(script_run(script, NULL, values, &keep, &error) && keep);
	assert_true(value_is(values[NFIELDS - 2], "4"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_values),
		cmocka_unit_test(test_unusable_results),
		cmocka_unit_test(test_reading_an_absent_value_fails),
		cmocka_unit_test(test_no_way_out),
		cmocka_unit_test(test_limits),
		cmocka_unit_test_setup_teardown(test_time_limit, shorten_time_limit, restore_time_limit),
		cmocka_unit_test_setup_teardown(test_a_stopped_search_leaves_no_trace, shorten_time_limit,
										restore_time_limit),
		cmocka_unit_test(test_searches_give_what_lua_gives),
		cmocka_unit_test(test_everyday_patterns_take_long_text),
		cmocka_unit_test(test_keys_come_in_one_order),
		cmocka_unit_test(test_nothing_survives_a_row),
		cmocka_unit_test(test_a_script_works_after_a_failure),
	};

	ctx = memory_context(NULL);

	int failures = cmocka_run_group_tests_name("script", tests, NULL, NULL);

	talloc_free(ctx);
	return failures;
}
