/* The options offered and in force, for read modes and targets that are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "strategy/rules/offer.h"

typedef struct Pipeline
{
	ReadCapabilities read_mode;
	Capabilities capabilities;
	Config config;
	TargetConfig target;
	Rule rule;
	Scope scope;
} Pipeline;

static int
make_pipeline(void **state)
{
	Pipeline *pipeline = NEW(NULL, Pipeline);

	pipeline->config.read_mode = &pipeline->read_mode;
	pipeline->target = (TargetConfig){.name = "reports", .capabilities = &pipeline->capabilities};
	pipeline->rule.match = "orders";
	pipeline->scope = (Scope){&pipeline->config, &pipeline->target, &pipeline->rule};
	*state = pipeline;
	return 0;
}

static int
free_pipeline(void **state)
{
	return talloc_free(*state);
}

static const char *
offered(const Pipeline *pipeline, Event event)
{
	TextList names = {0};

	for (Option option = 0; option < ALL_OPTIONS; option++)
		if (offer_refusal(pipeline->scope, event, option) == NULL)
			text_list_add(pipeline, &names, option_name(option));
	return text_list_join(pipeline, &names, " ");
}

static InForce
in_force(const Pipeline *pipeline, Event event)
{
	return offer_in_force(pipeline, pipeline->scope, event);
}

static const char *
all_in_force(const Pipeline *pipeline)
{
	TextList names = {0};

	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		text_list_add(pipeline, &names, option_name(in_force(pipeline, event).option));
	return text_list_join(pipeline, &names, " ");
}

static void
test_presets(void **state)
{
	Pipeline *pipeline = *state;

	assert_string_equal(all_in_force(pipeline),
						"create pause add pause remap rename pause as_drop pause");
	pipeline->target.strategy.preset = PRESET_FOLLOW;
	assert_string_equal(all_in_force(pipeline),
						"create drop add drop remap rename truncate rename recopy");
	pipeline->target.strategy.preset = PRESET_PAUSE;
	assert_string_equal(all_in_force(pipeline),
						"pause pause pause pause pause pause pause pause pause");
}

static void
expect_drop_table(const Pipeline *pipeline, Option option, const char *origin)
{
	InForce choice = in_force(pipeline, EVENT_DROP_TABLE);

	assert_int_equal(choice.option, option);
	assert_string_equal(choice.origin, origin);
	assert_int_equal(choice.wanted, OPTION_UNSET);
}

static void
test_each_level_overrides_the_last(void **state)
{
	Pipeline *pipeline = *state;

	expect_drop_table(pipeline, OPTION_PAUSE, "default preset \"safe\"");
	pipeline->target.strategy.preset = PRESET_FOLLOW;
	expect_drop_table(pipeline, OPTION_DROP, "preset \"follow\" of target \"reports\"");
	pipeline->target.strategy.options[EVENT_DROP_TABLE] = OPTION_KEEP;
	pipeline->rule.strategy.options[EVENT_TRUNCATE] = OPTION_IGNORE;
	expect_drop_table(pipeline, OPTION_KEEP, "strategy of target \"reports\"");
	pipeline->rule.strategy.preset = PRESET_SAFE;
	expect_drop_table(pipeline, OPTION_PAUSE, "preset \"safe\" of rule \"orders\"");
	pipeline->rule.strategy.options[EVENT_DROP_TABLE] = OPTION_IGNORE;
	expect_drop_table(pipeline, OPTION_WATCH, "strategy of rule \"orders\"");
}

static void
test_a_capable_pipeline_offers_everything(void **state)
{
	assert_string_equal(offered(*state, EVENT_DROP_TABLE), "pause ignore drop keep watch");
	assert_string_equal(offered(*state, EVENT_ADD_COLUMN), "pause ignore add add_without_default");
}

static void
test_a_blind_read_mode_offers_only_ignore(void **state)
{
	Pipeline *pipeline = *state;

	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		pipeline->read_mode.blind[event] = "it is blind";
	pipeline->capabilities.cannot[EVENT_TRUNCATE] = "it is append-only";
	assert_string_equal(offered(pipeline, EVENT_TRUNCATE), "ignore");
	assert_string_equal(offered(pipeline, EVENT_DROP_TABLE), "ignore watch");
	assert_string_equal(offer_refusal(pipeline->scope, EVENT_TRUNCATE, OPTION_TRUNCATE),
						"it is blind");
	assert_string_equal(all_in_force(pipeline),
						"ignore watch ignore keep ignore ignore ignore as_drop ignore");
	assert_int_equal(in_force(pipeline, EVENT_TRUNCATE).wanted, OPTION_PAUSE);
	assert_int_equal(in_force(pipeline, EVENT_RENAME_TABLE).wanted, OPTION_UNSET);
}

static void
test_an_incapable_target_offers_pause_and_ignore(void **state)
{
	Pipeline *pipeline = *state;

	pipeline->capabilities.cannot[EVENT_DROP_COLUMN] = "its files are fixed";
	pipeline->target.strategy.preset = PRESET_FOLLOW;
	assert_string_equal(offered(pipeline, EVENT_DROP_COLUMN), "pause ignore keep");
	assert_string_equal(offer_refusal(pipeline->scope, EVENT_DROP_COLUMN, OPTION_DROP),
						"its files are fixed");
	assert_string_equal(all_in_force(pipeline),
						"create drop add pause remap rename truncate rename recopy");
	assert_int_equal(in_force(pipeline, EVENT_DROP_COLUMN).wanted, OPTION_DROP);
}

static void
test_a_script_rules_out_renaming_columns(void **state)
{
	Pipeline *pipeline = *state;

	pipeline->rule.transform = NEW(pipeline, Transform);
	pipeline->target.strategy.options[EVENT_RENAME_COLUMN] = OPTION_RENAME;
	assert_string_equal(offered(pipeline, EVENT_RENAME_COLUMN), "pause ignore");
	assert_int_equal(in_force(pipeline, EVENT_RENAME_COLUMN).option, OPTION_PAUSE);
	assert_int_equal(in_force(pipeline, EVENT_RENAME_COLUMN).wanted, OPTION_RENAME);
	pipeline->scope.rule = NULL;
	assert_int_equal(in_force(pipeline, EVENT_RENAME_COLUMN).option, OPTION_RENAME);
}

static void
test_other_events_always_pause(void **state)
{
	Pipeline *pipeline = *state;

	pipeline->target.strategy.preset = PRESET_FOLLOW;
	for (Event event = STRATEGY_EVENTS; event < ALL_EVENTS; event++)
		assert_int_equal(in_force(pipeline, event).option, OPTION_PAUSE);
	assert_string_equal(offered(pipeline, EVENT_MASK_LOST), "pause accept");
}

#define PIPELINE_TEST(test) cmocka_unit_test_setup_teardown(test, make_pipeline, free_pipeline)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		PIPELINE_TEST(test_presets),
		PIPELINE_TEST(test_each_level_overrides_the_last),
		PIPELINE_TEST(test_a_capable_pipeline_offers_everything),
		PIPELINE_TEST(test_a_blind_read_mode_offers_only_ignore),
		PIPELINE_TEST(test_an_incapable_target_offers_pause_and_ignore),
		PIPELINE_TEST(test_a_script_rules_out_renaming_columns),
		PIPELINE_TEST(test_other_events_always_pause),
	};

	return cmocka_run_group_tests_name("offer", tests, NULL, NULL);
}
