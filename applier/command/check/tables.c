/* The part of "check" that is about tables: what the planner would make of them today. */
#include "command/check/check.h"
#include "engine/pipeline/hint.h"
#include "engine/state/continuity.h"
#include "model/problem.h"
#include "model/value/user_type.h"
#include "strategy/rules/selection.h"
#include "strategy/rules/type_loss.h"

static bool
has_column(const Checking *checking, const Rule *rule, const char *name)
{
	for (int i = 0; i < checking->tables->count; i++)
		if (pattern_matches(rule->pattern, checking->tables->items[i]->qualified) &&
			description_find_name(checking->tables->items[i], name) >= 0)
			return true;
	return false;
}

/* Warns of listed columns that no table has, since a typo would silently exclude a column. */
static void
check_listed_columns(const Checking *checking, const Rule *rule)
{
	if (rule->ncolumns == 0 ||
		!text_equal(rule->columns[rule->ncolumns - 1].name, UNLISTED_COLUMNS))
		return;
	for (int i = 0; i < rule->ncolumns - 1; i++)
		if (!has_column(checking, rule, rule->columns[i].name))
			problem_add(checking->at_source, SEVERITY_WARNING,
						"%s:%d: no table of rule \"%s\" has the listed column \"%s\"",
						checking->pipeline->scope.config->path, rule->line, rule->match,
						rule->columns[i].name);
}

static bool
check_rules(const Checking *checking, Error *error)
{
	const Config *config = checking->pipeline->scope.config;
	json_t *left_out = document_object(checking);

	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
	{
		bool is_used = false;

		for (int i = 0; i < checking->tables->count && !is_used; i++)
			is_used = pattern_matches(rule->pattern, checking->tables->items[i]->qualified);
		if (is_used)
			check_listed_columns(checking, rule);
		else if (rule->line > 0)
			problem_hint(
				problem_add(checking->at_source, SEVERITY_WARNING,
							"%s:%d: rule \"%s\" matches no table", config->path, rule->line,
							rule->match),
				"A pattern must match the whole of schema.table, as 'public\\.orders' does.");
	}
	json_object_set_new(left_out, "tables", json_array());
	if (!checking->pipeline->mode->setup.list_unsupported(
			checking->source, json_object_get(left_out, "tables"), error))
		return false;
	DOCUMENT_EACH(item, left_out, "tables")
		if (config_selects(config, document_text(item, "table")))
			problem_add(checking->at_source, SEVERITY_NOTE, "\"%s\" is not replicated: %s",
						document_text(item, "table"), document_text(item, "reason"));
	return true;
}

static void
add_pending(const Checking *checking, const Ruling *ruling)
{
	bool is_change = ruling->event < STRATEGY_EVENTS;
	json_t *problem = problem_add(
		checking->at_target, is_change ? SEVERITY_WARNING : SEVERITY_ERROR,
		"table \"%s\" will pause the target (%s)", ruling->table, event_name(ruling->event));
	TextList options = {0};

	document_set_text(problem, "detail", ruling->what);
	for (int i = 0; i < ruling->nchoices; i++)
		text_list_add(checking, &options, option_name(ruling->choices[i].option));
	if (options.count == 0 && ruling->mapping_id && ruling->hint)
		problem_hint(problem, "%s", ruling->hint);
	else if (options.count == 0)
		problem_hint(problem,
					 "Use target_table or a column's rename in the rules to choose another name.");
	else
		problem_hint(problem, "When it pauses, answer with \"%s --with %s=%s\". %s",
					 hint_command(checking, checking->pipeline, "resume"),
					 event_name(ruling->event), text_list_join(checking, &options, "|"),
					 ruling->hint ? ruling->hint : "");
}

static void
check_types(const Checking *checking, const Mapping *mapping)
{
	const Capabilities *can = checking->pipeline->driver->capabilities;

	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const Column *column = &mapping->source->columns[i];
		const char *why = type_loss_find(checking, can, mapping, i);

		if (why == NULL)
			continue;

		json_t *problem = problem_add(
			checking->at_target, SEVERITY_WARNING,
			"column \"%s\" of \"%s\" has a lossy type: %s at the target holds less than %s",
			column->name, mapping->source->qualified,
			table_find(mapping->table, mapping->bindings[i].id)->type, column->type.sql);

		document_set_text(problem, "detail",
						  text_format(checking, "A value will pause the target if %s.", why));
		problem_hint(
			problem,
			"If the column can have such values, give %s a wider type or a text type under "
			"\"types\".",
			column->type.sql);
	}
}

static void
add_keyless(const Checking *checking, Scope scope, const Description *table, const char *cure)
{
	Option option = offer_in_force(checking, scope, EVENT_KEYLESS_UPDATE).option;
	json_t *problem =
		problem_add(checking->at_target, SEVERITY_WARNING,
					"table \"%s\" has no replica identity, so an UPDATE or DELETE will %s "
					"(keyless_update: %s)",
					table->qualified,
					option == OPTION_PAUSE	  ? "pause the target"
					: option == OPTION_RECOPY ? "have it copied again"
											  : "not reach the target",
					option_name(option));

	problem_hint(problem, "%st the source, run: %s",
				 table->nkey ? "A" : "Give it a primary key, or a", cure);
	problem_set_cause(problem, table->nkey ? "no replica identity" : "no key");
}

static bool
is_in_force(const Checking *checking, Scope scope, Event event, Option option)
{
	return offer_in_force(checking, scope, event).option == option;
}

static void
add_use(Checking *checking, Scope scope, const Mapping *mapping, bool is_new)
{
	json_t *types = document_array(checking);

	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const TargetColumn *column = table_find(mapping->table, mapping->bindings[i].id);

		if (column && column->native)
			user_type_collect(mapping->source->types, mapping->source->columns[i].type.oid, types);
	}
	checking->uses.creates |= is_in_force(checking, scope, EVENT_CREATE_TABLE, OPTION_CREATE);
	*APPEND(checking, checking->uses.tables, checking->uses.count) = (TableUse){
		.table = mapping->table,
		.types = types,
		.is_new = is_new,
		.alters = is_in_force(checking, scope, EVENT_ADD_COLUMN, OPTION_ADD) ||
				  is_in_force(checking, scope, EVENT_ADD_COLUMN, OPTION_ADD_WITHOUT_DEFAULT) ||
				  is_in_force(checking, scope, EVENT_DROP_COLUMN, OPTION_DROP) ||
				  is_in_force(checking, scope, EVENT_CHANGE_TYPE, OPTION_REMAP) ||
				  is_in_force(checking, scope, EVENT_RENAME_COLUMN, OPTION_RENAME) ||
				  is_in_force(checking, scope, EVENT_RENAME_TABLE, OPTION_RENAME),
		.drops = is_in_force(checking, scope, EVENT_DROP_TABLE, OPTION_DROP),
	};
}

/* Whether the plan has made the mapping, and found no table at the target to adopt. */
static bool
is_new(const Checking *checking, const Mapping *mapping)
{
	const DryRun *dry_run = checking->dry_run;

	return mapping_needs_copy(mapping) &&
		   json_object_get(dry_run->new_names, table_label(checking, mapping->table));
}

/* Nothing else would show a typo, since the table is right without that column. */
static void
check_placed(const Checking *checking, const Mapping *mapping, const char *key, const char *name)
{
	if (name == NULL || !checking->pipeline->driver->capabilities->places_rows)
		return;
	for (int i = 0; i < mapping->table->ncolumns; i++)
		if (text_equal(mapping->table->columns[i].placed_as, name))
			return;
	problem_hint(problem_add(checking->at_target, SEVERITY_WARNING,
							 "table \"%s\" has no column \"%s\" for its %s",
							 mapping->source->qualified, name, key),
				 "Write the column's name at the target, or the table does without it.");
}

static bool
check_table(Checking *checking, const Description *table, Error *error)
{
	const Pipeline *pipeline = checking->pipeline;
	const Mapping *mapping = catalog_find(checking->dry_run->catalog, table->oid);
	Scope scope = selection_of(checking, pipeline->scope, table).scope;
	const char *cure;

	if (scope.rule == NULL || (mapping && mapping->state != MAPPING_ACTIVE))
		return true;
	if (!pipeline->mode->setup.preflight_table(checking->source, table, &cure, checking->at_source,
											   error))
		return false;
	if (cure)
		add_keyless(checking, scope, table, cure);
	if (mapping && !mapping_is_parked(mapping))
	{
		if (scope.rule->cursor && cursor_obstacle(scope.rule, mapping))
			problem_hint(problem_add(checking->at_target, SEVERITY_WARNING,
									 "table \"%s\" cannot be polled by \"%s\": %s",
									 table->qualified, scope.rule->cursor,
									 cursor_obstacle(scope.rule, mapping)),
						 "It is copied whole every refresh_interval instead.");
		for (int i = 0; i < scope.rule->sort_key.count; i++)
			check_placed(checking, mapping, "sort_key", scope.rule->sort_key.items[i]);
		check_placed(checking, mapping, "partition_by", scope.rule->partition_by);
		check_types(checking, mapping);
		add_use(checking, scope, mapping, is_new(checking, mapping));
	}
	return true;
}

bool
check_tables(Checking *checking, Error *error)
{
	const State *state = checking->dry_run->state;
	bool by_name = state && !continuity_same_source(&state->head, &checking->source->identity);

	checking->dry_run->source_currency = checking->source->currency;

	const Planner *planner = dry_run_align(checking->dry_run, checking->tables, by_name);

	/* Outlines lack details, so comparing them with mappings yields false schema changes. */
	for (int i = 0; i < planner->pending.count; i++)
		if (!checking->is_outline || planner->pending.items[i].event >= STRATEGY_EVENTS)
			add_pending(checking, &planner->pending.items[i]);
	for (int i = 0; i < checking->tables->count; i++)
		if (!check_table(checking, checking->tables->items[i], error))
			return false;
	return check_rules(checking, error);
}
