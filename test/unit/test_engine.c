/* The engine, fed with lines of the JSON stream, against a target in memory. */
#include "command/apply/feed.h"
#include "command/resume/resume.h"
#include "memory_driver.h"

#include "config_fixture.h"

#define DESCRIBED(columns, changes)                                                            \
	"{'op':'ddl','schema':'public','table':'t','oid':1,'changes':[" changes "],'description':" \
	"{'key':[1],'columns':[" COLUMN_OF(1, "id") columns "]}}"
#define COLUMN_OF(attnum, name) \
	"{'attnum':" #attnum ",'name':'" name "','type':'text','type_oid':25,'typmod':-1}"
#define ROW(op, tuples) "{'op':'" op "','schema':'public','table':'t','oid':1," tuples "}"
#define INSERT(id, v) ROW("insert", "'new':{'id':'" id "','v':'" v "'}")
#define UPDATE(id, v) ROW("update", "'new':{'id':'" id "','v':'" v "'}")
#define DELETE(id) ROW("delete", "'old':{'id':'" id "'}")

#define CREATE DESCRIBED("," COLUMN_OF(2, "v"), "{'event':'create_table','cause':'created'}")
#define DROP_V DESCRIBED("", "{'event':'drop_column','attnum':2}")
#define ADD_W                                              \
	DESCRIBED("," COLUMN_OF(2, "v") "," COLUMN_OF(3, "w"), \
			  "{'event':'add_column','attnum':3,'values':'missing','missing':'old'}")

/* Ends one transaction, and begins the next. */
#define NEXT ""

#define APPLY(...) apply((const char *[]){__VA_ARGS__, NULL})

static Pipeline pipeline;

static bool
read_no_approvals(const Config *config, json_t *approvals, Error *failure)
{
	(void) config;
	(void) approvals;
	(void) failure;
	return true;
}

static void
start(Rollback rollback)
{
	Config *config = read_config(MINIMAL);

	memory_reset(rollback);
	config->targets[0].capabilities = &memory_capabilities;
	pipeline = (Pipeline){
		{config, config->targets}, .driver = &memory_driver, .read_approvals = read_no_approvals};
}

static void
take(Feed *feed, const char *text)
{
	char *line = text_copy(ctx, text);

	for (char *at = line; (at = strchr(at, '\''));)
		*at = '"';
	if (!feed_take(feed, line, strlen(line), &error))
		fail_msg("%s: %s", error.message, line);
}

/* The nth transaction always has the same position. Returns whether the target is paused. */
static bool
apply(const char *const *records)
{
	Feed *feed = feed_open(ctx, &pipeline, &error);

	assert_non_null(feed);
	for (int n = 1; *records; n++, records += *records != NULL)
	{
		take(feed, text_format(ctx, "{'op':'begin','version':1,'xid':%d,'lsn':'0/%d0','time':'%s'}",
							   n, n, "2026-01-01T00:00:00Z"));
		for (; *records && **records; records++)
			take(feed, *records);
		take(feed, text_format(ctx, "{'op':'commit','lsn':'0/%d0','end_lsn':'0/%d8'}", n, n));
	}
	if (!feed_close(feed, &error))
		fail_msg("%s %s", error.message, error.detail);

	bool paused = feed_is_paused(feed);

	talloc_free(feed);
	return paused;
}

/* The rows' values, as "1 a, 2 b". */
static const char *
rows(void)
{
	TextList lines = {0};

	DOCUMENT_EACH(row, memory_table(memory.committed, "t"), "rows")
	{
		TextList values = {0};
		const char *name;
		json_t *value;

		json_object_foreach(row, name, value)
			text_list_add(ctx, &values, json_is_null(value) ? "null" : json_string_value(value));
		text_list_add(ctx, &lines, text_list_join(ctx, &values, " "));
	}
	text_list_sort(&lines);
	return text_list_join(ctx, &lines, ", ");
}

static const char *
stored_pause(void)
{
	return document_text(json_object_get(memory.committed, "state"), "pause");
}

static void
resume(Resumption resumption)
{
	assert_non_null(resume_run(ctx, &pipeline, &resumption, &error));
}

static void
test_changes_to_one_key_are_written_once(void **state)
{
	(void) state;
	start(ROLLBACK_ALL);
	assert_false(APPLY(CREATE, NEXT, INSERT("1", "a"), INSERT("2", "b"), NEXT, UPDATE("1", "c"),
					   DELETE("2")));
	assert_string_equal(rows(), "1 c");
	assert_int_equal(memory.rows_written, 1);
}

static void
test_a_replayed_transaction_is_skipped(void **state)
{
	(void) state;
	start(ROLLBACK_ALL);
	assert_false(APPLY(CREATE, INSERT("1", "a")));
	assert_false(APPLY(CREATE, INSERT("1", "a"), NEXT, INSERT("2", "b")));
	assert_string_equal(rows(), "1 a, 2 b");
}

static void
test_a_pause_comes_before_the_whole_transaction(void **state)
{
	const char *input[] = {CREATE, INSERT("1", "a"), NEXT, INSERT("2", "b"), DROP_V, NULL};

	(void) state;
	start(ROLLBACK_ALL);
	assert_true(apply(input));
	assert_string_equal(rows(), "1 a");
	resume((Resumption){&(Answer){EVENT_DROP_COLUMN, OPTION_DROP}, 1});
	assert_false(apply(input));
	assert_string_equal(rows(), "1, 2");
	assert_null(stored_pause());
}

static void
test_the_row_at_fault_is_found_and_can_be_skipped(void **state)
{
	const char *input[] = {CREATE,
						   NEXT,
						   INSERT("1", "a"),
						   NEXT,
						   INSERT("2", "b"),
						   INSERT("3", BAD_VALUE),
						   NEXT,
						   INSERT("4", "d"),
						   NULL};

	(void) state;
	start(ROLLBACK_ALL);
	assert_true(apply(input));
	assert_string_equal(rows(), "1 a");
	assert_non_null(strstr(stored_pause(), "(id)=(3)"));
	resume((Resumption){.skip_row = true});
	assert_false(apply(input));
	assert_string_equal(rows(), "1 a, 2 b, 4 d");
}

static void
test_an_update_that_finds_no_row_pauses(void **state)
{
	(void) state;
	start(ROLLBACK_ALL);
	assert_true(APPLY(CREATE, NEXT, UPDATE("7", "a")));
	assert_non_null(strstr(stored_pause(), "(id)=(7)"));
}

/* With ROLLBACK_ROWS the steps commit by themselves, so this goes through the journal. */
static void
test_no_lost_answer_repeats_or_loses_anything(void **state)
{
	const char *input[] = {
		CREATE, NEXT, INSERT("1", "a"), ADD_W, ROW("insert", "'new':{'id':'2','v':'b','w':'new'}"),
		NULL};

	(void) state;
	for (Rollback rollback = ROLLBACK_ALL; rollback <= ROLLBACK_ROWS; rollback++)
	{
		start(rollback);
		assert_false(apply(input));
		for (int call = memory.calls; call > 0; call--)
		{
			start(rollback);
			memory.fatal_call = call;
			assert_false(apply(input));
			assert_true(memory.calls >= call);
			assert_string_equal(rows(), "1 a old, 2 b new");
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_changes_to_one_key_are_written_once),
		cmocka_unit_test(test_a_replayed_transaction_is_skipped),
		cmocka_unit_test(test_a_pause_comes_before_the_whole_transaction),
		cmocka_unit_test(test_the_row_at_fault_is_found_and_can_be_skipped),
		cmocka_unit_test(test_an_update_that_finds_no_row_pauses),
		cmocka_unit_test(test_no_lost_answer_repeats_or_loses_anything),
	};

	return cmocka_run_group_tests_name("engine", tests, enter_folder, remove_folder);
}
