/* Holds and allowances, with work that is made by hand, against a target in memory. */
#include "command/resume/resume.h"
#include "engine/apply/work.h"
#include "engine/reconcile/release.h"
#include "memory_driver.h"

#include "config_fixture.h"

#define COLUMN_OF(attnum, name) \
	"{'attnum':" #attnum ",'name':'" name "','type':'text','type_oid':25,'typmod':-1}"
#define DDL(oid, name, columns, changes)                                                  \
	"{'op':'ddl','schema':'public','table':'" name "','oid':" #oid ",'changes':[" changes \
	"],'description':{'key':[1],'columns':[" COLUMN_OF(1, "id") columns "]}}"

#define CREATED "{'event':'create_table','cause':'created'}"
#define CREATE_T DDL(1, "t", "," COLUMN_OF(2, "v"), CREATED)
#define CREATE_U DDL(2, "u", "", CREATED)
#define DROP_V DDL(1, "t", "", "{'event':'drop_column','attnum':2}")
#define TRUNCATE_T "{'op':'truncate','schema':'public','table':'t','oid':1}"

#define DO(...) run_records((const char *[]){__VA_ARGS__, NULL})

static Pipeline pipeline;
static Session *session;

static bool
read_no_approvals(const Config *config, json_t *approvals, Error *failure)
{
	(void) config;
	(void) approvals;
	(void) failure;
	return true;
}

static void
reconnect(void)
{
	talloc_free(session);
	session = NEW(ctx, Session);
	session->pipeline = &pipeline;
	session->source = NEW(session, Source);
	session->target = memory_check(pipeline_open_target(session, &pipeline, &error));
	session->writer = writer_new(session, pipeline.scope, session->target, false);
	session->state = memory_check(state_fetch(session, session->target, true, &error));
	snprintf(session->state->head.system, sizeof(session->state->head.system), "test");
	session->state->head.digest = pipeline.scope.target->digest;
}

static bool
plan_records(Pass *pass, void *argument, Error *failure)
{
	for (const char *const *each = argument; *each; each++)
	{
		char *text = text_copy(pass, *each);
		TableRecord table;

		for (char *at = text; (at = strchr(at, '\''));)
			*at = '"';
		assert_true(record_table(pass, (Record){RECORD_TABLE, text, (uint32_t) strlen(text)},
								 &table, failure));
		plan_record(pass->planner, &table);
		if (!work_run_steps(pass, failure))
			return false;
	}
	return true;
}

static Outcome
run_records(const char **records)
{
	return work_do(session, &(Work){plan_records, records, "test", true, .activity = "test"},
				   &error);
}

static void
start(Rollback rollback, bool holds_tables)
{
	Config *config = read_config(MINIMAL);

	memory_reset(rollback);
	config->targets[0].capabilities = &memory_capabilities;
	config->targets[0].holds_tables = holds_tables;
	pipeline = (Pipeline){
		{config, config->targets}, .driver = &memory_driver, .read_approvals = read_no_approvals};
	reconnect();
	assert_int_equal(DO(CREATE_T), OUTCOME_DONE);
}

static size_t
count_columns(const char *table)
{
	return json_array_size(json_object_get(
		json_object_get(memory_table(memory.committed, table), "shape"), "columns"));
}

static bool
resume_and_release(Answer answer)
{
	assert_non_null(resume_run(ctx, &pipeline, &(Resumption){&answer, 1}, &error));
	reconnect();
	return release_run(session, session->state->holds, session->state->nholds, &error);
}

static void
test_the_rest_of_the_work_commits_with_the_hold(void **state)
{
	(void) state;
	for (Rollback rollback = ROLLBACK_ALL; rollback <= ROLLBACK_ROWS; rollback++)
	{
		start(rollback, true);
		assert_int_equal(DO(DROP_V, CREATE_U), OUTCOME_DONE);
		reconnect();
		assert_null(session->state->pause);
		assert_int_equal(session->state->nholds, 1);
		assert_int_equal(count_columns("t"), 2);
		assert_int_equal(count_columns("u"), 1);

		assert_true(resume_and_release((Answer){EVENT_DROP_COLUMN, OPTION_DROP}));
		reconnect();
		assert_int_equal(session->state->nholds + session->state->ndecisions, 0);
		assert_int_equal(count_columns("t"), 1);
		assert_true(mapping_awaits_copy(catalog_find(session->state->catalog, 1)));
	}
}

static void
test_a_change_that_was_not_shown_holds_the_table_again(void **state)
{
	(void) state;
	start(ROLLBACK_ALL, true);
	assert_int_equal(DO(DROP_V), OUTCOME_DONE);
	assert_int_equal(DO(TRUNCATE_T), OUTCOME_DONE);
	assert_true(resume_and_release((Answer){EVENT_DROP_COLUMN, OPTION_DROP}));
	reconnect();
	assert_int_equal(state_count_held(session->state), 1);
	assert_int_equal(state_count_open(session->state), 1);
	assert_int_equal(session->state->holds[0]->pause->pending[0].topic.event, EVENT_TRUNCATE);
	assert_int_equal(count_columns("t"), 2);
}

static void
test_only_overdue_work_holds_under_the_default_scope(void **state)
{
	(void) state;
	start(ROLLBACK_ALL, false);
	assert_int_equal(DO(DROP_V), OUTCOME_PAUSED);
	assert_false(session->state->pause->is_unholdable);

	start(ROLLBACK_ALL, false);
	session->state->overdue = text_copy(session->state, "test");
	assert_int_equal(DO(DROP_V), OUTCOME_DONE);
	assert_null(session->state->overdue);
	reconnect();
	assert_string_equal(session->state->holds[0]->pause->reason, HOLD_FOR_WAL);
}

static bool
refuse(Pass *pass, void *argument, Error *failure)
{
	(void) argument;
	return pass->planning || error_set(failure, ERROR_REJECTED, "refused");
}

static void
test_a_rejection_of_no_table_pauses_the_target(void **state)
{
	(void) state;
	start(ROLLBACK_ALL, true);
	assert_int_equal(work_do(session, &(Work){refuse, NULL, "test", .activity = "test"}, &error),
					 OUTCOME_PAUSED);
	assert_true(session->state->pause->is_unholdable);
}

static bool
insert_rows(Pass *pass, void *argument, Error *failure)
{
	const Mapping *mapping = catalog_find(pass->state->catalog, 1);

	(void) argument;
	for (int i = 1; i <= 6 && !pass->planning; i++)
	{
		NumberText id = text_of_number(i);
		Value values[] = {value_of_text(id.text), value_of_text(i % 2 ? BAD_VALUE : "good")};

		if (!writer_change(pass->session->writer, mapping,
						   &(Row){RECORD_INSERT, 1, .new = values, .ncolumns = 2}, i, failure))
			return false;
	}
	return true;
}

static void
test_rows_are_skipped_on_a_target_with_no_savepoints(void **state)
{
	Work work = {insert_rows, NULL, "test", .activity = "test"};

	(void) state;
	start(ROLLBACK_ALL, false);
	assert_int_equal(work_do(session, &work, &error), OUTCOME_PAUSED);
	assert_non_null(resume_run(ctx, &pipeline, &(Resumption){.skip_rows = INT64_MAX}, &error));
	reconnect();
	TALLOC_FREE(session->state->pause);
	assert_int_equal(work_do(session, &work, &error), OUTCOME_DONE);
	assert_int_equal(json_array_size(json_object_get(memory_table(memory.committed, "t"), "rows")),
					 3);

	const char *entry =
		document_text(json_object_get(memory.committed, "state"), KEY_HISTORY "000000000002");

	assert_non_null(strstr(entry, "3 rows"));
}

static bool
set_copy(Pass *pass, void *is_due, Error *failure)
{
	Mapping *mapping = catalog_find(pass->state->catalog, 1);

	(void) failure;
	planner_want_copy(pass->planner, mapping, false);
	if (!*(bool *) is_due)
		mapping_end_copy(mapping);
	return true;
}

static void
test_a_copy_takes_its_answers_with_it(void **state)
{
	(void) state;
	start(ROLLBACK_ALL, false);
	assert_true(work_store(session, set_copy, &(bool){true}, &error));
	document_set_text(json_object_get(memory.committed, "state"), KEY_DECISION "copy of 1", "{}");
	reconnect();
	assert_int_equal(DO(CREATE_U), OUTCOME_DONE);
	assert_int_equal(session->state->ndecisions, 1);

	assert_true(work_store(session, set_copy, &(bool){false}, &error));
	assert_int_equal(session->state->ndecisions, 0);
	reconnect();
	assert_int_equal(session->state->ndecisions, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_rest_of_the_work_commits_with_the_hold),
		cmocka_unit_test(test_a_change_that_was_not_shown_holds_the_table_again),
		cmocka_unit_test(test_only_overdue_work_holds_under_the_default_scope),
		cmocka_unit_test(test_a_rejection_of_no_table_pauses_the_target),
		cmocka_unit_test(test_rows_are_skipped_on_a_target_with_no_savepoints),
		cmocka_unit_test(test_a_copy_takes_its_answers_with_it),
	};

	return cmocka_run_group_tests_name("hold", tests, enter_folder, remove_folder);
}
