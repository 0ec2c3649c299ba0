/* The planner, on made-up descriptions and with no target. */
#include "config_fixture.h"

#include "model/decision.h"
#include "model/leaves.h"
#include "strategy/plan.h"

#define EVERY_TABLE "tables:\n  - match: '.*'\n"

static Occupant
find_nothing(void *argument, const TargetTable *name)
{
	(void) argument;
	(void) name;
	return (Occupant){0};
}

/* Columns are as "1:id:integer 2:v:text", and the first is the key. */
static Description *
describe(uint32_t oid, const char *name, const char *columns)
{
	Description table = {.oid = oid, .schema = "public", .name = name, .key = &(int){0}, .nkey = 1};
	char *rest = text_copy(ctx, columns);

	while (rest)
	{
		Column *column = APPEND(ctx, table.columns, table.ncolumns);

		column->attnum = (int) strtol(strsep(&rest, ":"), NULL, 10);
		column->name = strsep(&rest, ":");
		column->type.sql = strsep(&rest, " ");
		column->type.oid = (uint32_t) type_parse(column->type.sql).semantic;
	}
	return description_copy(ctx, &table);
}

/* A planner whose catalog has the tables t and u. The text follows the target's URL. */
static Planner *
start(const char *configuration)
{
	const Config *config = read_config(text_format(ctx, "%s%s", MINIMAL, configuration));
	Planner *planner = planner_new(ctx, (Scope){config, config->targets}, catalog_new(ctx));

	planner->look = find_nothing;
	plan_found(planner, describe(1, "t", "1:id:integer 2:v:text"), false);
	plan_found(planner, describe(2, "u", "1:id:integer 2:v:text"), false);
	assert_int_equal(planner->pending.count, 0);
	catalog_commit(planner->catalog);
	planner->previews = true;
	return planner;
}

static const char *
summarize(const Rulings *rulings)
{
	TextList words = {0};

	for (const Ruling *each = rulings->items; each < rulings->items + rulings->count; each++)
		text_list_add(
			ctx, &words,
			text_format(ctx, "%s=%s", event_name(each->event), option_name(each->option)));
	return text_list_join(ctx, &words, " ");
}

static const char *
columns_of(const TargetTable *table)
{
	TextList names = {0};

	for (int i = 0; i < table->ncolumns; i++)
		text_list_add(ctx, &names, table->columns[i].name);
	return text_list_join(ctx, &names, " ");
}

static void
test_the_same_description_plans_nothing(void **state)
{
	Planner *planner = start("");

	(void) state;
	plan_found(planner, describe(1, "t", "1:id:integer 2:v:text"), true);
	assert_int_equal(planner->steps.count + planner->decided.count, 0);
}

static void
test_a_column_is_its_attnum(void **state)
{
	Planner *planner = start("    strategy: follow\n");

	(void) state;
	plan_found(planner, describe(1, "t", "1:v:integer 2:id:text"), true);
	plan_found(planner, describe(2, "u", "1:id:integer 3:v:text"), true);
	assert_string_equal(
		summarize(&planner->decided),
		"rename_column=rename rename_column=rename drop_column=drop add_column=add");
}

static void
test_one_pass_lists_every_change_with_its_own_steps(void **state)
{
	Planner *planner = start("    strategy: pause\n");

	(void) state;
	plan_found(planner, describe(1, "t", "1:id:bigint 3:w:text"), true);
	assert_string_equal(summarize(&planner->pending),
						"drop_column=pause add_column=pause change_type=pause");

	const Choice *drop = &planner->pending.items[0].choices[0];
	const Choice *keep = &planner->pending.items[0].choices[1];

	assert_string_equal(columns_of(drop->steps.items[0].after), "id");
	assert_string_equal(columns_of(keep->steps.items[0].after), "id v");
	assert_true(drop->discards && !keep->discards);

	catalog_rollback(planner->catalog);
	assert_string_equal(columns_of(catalog_find(planner->catalog, 1)->table), "id v");
}

static void
drop_both(Planner *planner, const Decision *decision)
{
	catalog_rollback(planner->catalog);
	planner->decided.count = 0;
	planner->decision = decision;
	plan_missing(planner, catalog_find(planner->catalog, 1));
	plan_missing(planner, catalog_find(planner->catalog, 2));
}

static void
test_only_an_answer_to_a_rejection_overrules_the_strategy(void **state)
{
	Planner *planner =
		start(EVERY_TABLE "  - {match: 'public.u', strategy: {drop_table: watch}}\n");
	Decision *decision = decision_new(ctx);

	(void) state;
	decision_add(decision, (Topic){EVENT_DROP_TABLE}, OPTION_DROP, false);
	drop_both(planner, decision);
	assert_string_equal(summarize(&planner->decided), "drop_table=drop drop_table=watch");
	decision_add(decision, (Topic){EVENT_DROP_TABLE, .mapping_id = 2}, OPTION_KEEP, true);
	drop_both(planner, decision);
	assert_string_equal(summarize(&planner->decided), "drop_table=drop drop_table=keep");
}

static void
test_the_narrowest_answer_wins_and_then_the_latest(void **state)
{
	Decision *decision = decision_new(ctx);
	Topic change = {EVENT_ADD_COLUMN, "public.t", "v"};

	(void) state;
	decision_add(decision, (Topic){EVENT_ADD_COLUMN, .column = "v"}, OPTION_IGNORE, false);
	decision_add(decision, (Topic){EVENT_ADD_COLUMN}, OPTION_ADD, false);
	decision_add(decision, (Topic){EVENT_ADD_COLUMN}, OPTION_ADD_WITHOUT_DEFAULT, false);
	assert_int_equal(decision_find(decision, change, ~0U, true), OPTION_IGNORE);
	assert_int_equal(decision_find(decision, change, 1U << OPTION_ADD, true), OPTION_ADD);
	change.column = "w";
	assert_int_equal(decision_find(decision, change, ~0U, true), OPTION_ADD_WITHOUT_DEFAULT);
}

static void
test_a_shared_target_name_is_a_conflict_only_if_it_lasts(void **state)
{
	Planner *planner = start("    strategy: follow\n");

	(void) state;
	plan_found(planner, describe(1, "u", "1:id:integer 2:v:text"), true);
	plan_found(planner, describe(2, "t", "1:id:integer 2:v:text"), true);
	plan_finish(planner);
	assert_int_equal(planner->pending.count, 0);
	plan_found(planner, describe(3, "t", "1:id:integer"), true);
	plan_finish(planner);
	assert_string_equal(summarize(&planner->pending), "conflict=pause");
}

static void
test_an_exclusion_covers_the_column_and_its_name(void **state)
{
	Planner *planner = start(EVERY_TABLE "    columns: {v: exclude}\n");

	(void) state;
	plan_found(planner, describe(1, "t", "1:id:integer 2:w:text 3:v:text"), true);
	assert_int_equal(planner->steps.count + planner->pending.count, 0);
	plan_found(planner, describe(1, "t", "1:id:integer"), true);
	assert_string_equal(summarize(&planner->pending), "mask_lost=pause");
}

static void
test_how_a_copy_meets_preserved_data(void **state)
{
	Planner *planner = start("    strategy: {drop_column: keep}\n");
	Mapping *mapping = catalog_find(planner->catalog, 1);

	(void) state;
	planner_want_copy(planner, mapping, true);
	assert_int_equal(plan_load(planner, mapping, false), REFILL_MIRROR);
	assert_int_equal(plan_load(planner, mapping, true), REFILL_INSERT);
	assert_int_equal(mapping->copy, COPY_HALF_DONE);
	mapping_end_copy(mapping);
	plan_found(planner, describe(1, "t", "1:id:integer"), true);
	planner_want_copy(planner, mapping, true);
	assert_int_equal(plan_load(planner, mapping, true), REFILL_MIRROR);
	mapping_end_copy(mapping);
	mapping->preserved_rows = true;
	planner_want_copy(planner, mapping, false);
	assert_int_equal(plan_load(planner, mapping, true), REFILL_MERGE);
	assert_int_equal(planner->pending.count, 0);
	planner_want_copy(planner, mapping, true);
	plan_load(planner, mapping, true);
	assert_string_equal(summarize(&planner->pending), "preserved_data=pause");
}

static void
test_a_change_to_the_leaves_of_a_copy_spares_the_original(void **state)
{
	Description *table = describe(1, "t", "1:id:integer");

	(void) state;
	table->notes = document_own(table, json_pack("{s{s{}}}", "leaves", "2"));

	Description *copy = description_copy(ctx, table);

	document_set_flag(json_object_get(description_edit_leaves(copy), "2"), "unchecked", true);
	assert_non_null(strstr(document_print(ctx, copy->notes), "unchecked"));
	assert_string_equal(document_print(ctx, table->notes), "{\"leaves\":{\"2\":{}}}");
}

static Description *
with_leaves(const char *leaves)
{
	Description *table = describe(1, "t", "1:id:integer");
	const char *notes = text_format(ctx, "{\"leaves\":%s}", leaves);

	table->notes = document_parse(table, notes, strlen(notes));
	return table;
}

static void
test_a_patch_to_other_leaves_makes_them_unsure(void **state)
{
	const Description *old = with_leaves("{\"2\":{},\"3\":{},\"4\":{}}");
	const Description *new = with_leaves("{\"2\":{},\"4\":{\"file\":1},\"5\":{}}");
	json_t *record = document_own(ctx, description_save(new));

	(void) state;
	leaves_abridge(record, old, new);

	const Description *sent = description_load(ctx, record, &error);

	assert_null(leaves_of(sent));
	assert_true(json_equal(leaves_restore(ctx, sent, old)->notes, new->notes));
	assert_true(leaves_are_unsure(leaves_restore(ctx, sent, with_leaves("{}"))));
	assert_true(leaves_are_unsure(leaves_restore(ctx, sent, NULL)));
}

static void
test_a_search_by_name_follows_edits_and_rollbacks(void **state)
{
	Catalog *catalog = start(EVERY_TABLE)->catalog;
	const TargetTable *t = table_copy(ctx, catalog_find(catalog, 1)->table);
	Mapping *u = catalog_find(catalog, 2);

	(void) state;
	catalog_edit(catalog, u);
	assert_null(catalog_next_sidelined(catalog, NULL));
	u->table->name = "T";
	u->state = MAPPING_WATCHED;
	assert_ptr_equal(catalog_next_sidelined(catalog, NULL), u);
	assert_ptr_equal(catalog_next_named(catalog, catalog_find(catalog, 1), t, true), u);
	assert_null(catalog_next_named(catalog, catalog_find(catalog, 1), t, false));
	catalog_end_edits(catalog);
	catalog_rollback(catalog);
	assert_null(catalog_next_sidelined(catalog, NULL));
	assert_null(catalog_next_named(catalog, catalog_find(catalog, 1), t, true));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_same_description_plans_nothing),
		cmocka_unit_test(test_a_column_is_its_attnum),
		cmocka_unit_test(test_one_pass_lists_every_change_with_its_own_steps),
		cmocka_unit_test(test_only_an_answer_to_a_rejection_overrules_the_strategy),
		cmocka_unit_test(test_the_narrowest_answer_wins_and_then_the_latest),
		cmocka_unit_test(test_a_shared_target_name_is_a_conflict_only_if_it_lasts),
		cmocka_unit_test(test_an_exclusion_covers_the_column_and_its_name),
		cmocka_unit_test(test_how_a_copy_meets_preserved_data),
		cmocka_unit_test(test_a_change_to_the_leaves_of_a_copy_spares_the_original),
		cmocka_unit_test(test_a_patch_to_other_leaves_makes_them_unsure),
		cmocka_unit_test(test_a_search_by_name_follows_edits_and_rollbacks),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
