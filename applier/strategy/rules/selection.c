#include "strategy/rules/selection.h"

#include <strings.h>

const ColumnRule *
selection_column(const Selection *selection, const char *name)
{
	const Rule *rule = selection->scope.rule;

	for (int i = 0; i < rule->ncolumns; i++)
		if (text_equal(rule->columns[i].name, name))
			return &rule->columns[i];
	return NULL;
}

static bool
same_columns(const Rule *a, const Rule *b)
{
	const Selection other = {.scope.rule = b};

	for (int i = 0; i < a->ncolumns; i++)
	{
		const ColumnRule *ours = &a->columns[i];
		const ColumnRule *theirs = selection_column(&other, ours->name);

		if (!theirs || theirs->mask != ours->mask || !text_equal(theirs->rename, ours->rename) ||
			!text_equal(theirs->argument, ours->argument))
			return false;
	}
	return a->ncolumns == b->ncolumns;
}

static bool
computes(const Transform *transform, const ComputedColumn *column)
{
	for (int i = 0; i < transform->ncolumns; i++)
		if (text_equal(transform->columns[i].name, column->name))
			return text_equal(transform->columns[i].type, column->type);
	return false;
}

static bool
same_transform(const Transform *a, const Transform *b)
{
	for (int i = 0; i < a->ncolumns; i++)
		if (!computes(b, &a->columns[i]))
			return false;
	return a->ncolumns == b->ncolumns && text_equal(a->code, b->code);
}

static bool
merge_text(const char **merged, const char *text)
{
	bool agrees = !text || !*merged || text_equal(text, *merged);

	*merged = *merged ? *merged : text;
	return agrees;
}

static bool
merge_name(const char **merged, const Rule *rule, const char *template, const char *qualified,
		   const void *ctx)
{
	return !template || merge_text(merged, pattern_expand(ctx, rule->pattern, qualified, template));
}

/* Fills in what is unset, and returns whether the rest agrees. */
static bool
merge_mode(ModeSettings *merged, const ModeSettings *settings)
{
	bool agrees = !settings->mode || !merged->mode || settings->mode == merged->mode;

	merged->mode = merged->mode ? merged->mode : settings->mode;
	for (int i = 0; i < MODE_COLUMNS; i++)
		agrees &= merge_text(&merged->names[i], settings->names[i]);
	return agrees;
}

static bool
merge_placement(Rule *merged, const Rule *rule)
{
	bool agrees = merge_text(&merged->partition_by, rule->partition_by);

	merged->partitioning = merged->partitioning ? merged->partitioning : rule->partitioning;
	merged->sort_key = merged->sort_key.count > 0 ? merged->sort_key : rule->sort_key;
	for (int i = 0; i < rule->sort_key.count && agrees; i++)
		agrees = rule->sort_key.count == merged->sort_key.count &&
				 text_equal(rule->sort_key.items[i], merged->sort_key.items[i]);
	return agrees && (!rule->partitioning || rule->partitioning == merged->partitioning);
}

/* A rule that says nothing about a matter disagrees with no other. Returns the matter, if any. */
static const char *
merge_rule(Rule *merged, const Rule *rule, const char *qualified)
{
	Strategy *strategy = &merged->strategy;
	const char *matter = NULL;

	if (strategy->preset && rule->strategy.preset && strategy->preset != rule->strategy.preset)
		matter = "its preset";
	strategy->preset = strategy->preset ? strategy->preset : rule->strategy.preset;
	for (int event = 0; event < STRATEGY_EVENTS; event++)
	{
		Option option = rule->strategy.options[event];

		if (option == OPTION_IGNORE)
			option = event_info((Event) event)->ignore;
		if (option && strategy->options[event] && strategy->options[event] != option)
			matter = event_name((Event) event);
		if (option && !strategy->options[event])
		{
			strategy->options[event] = option;
			merged->match = rule->match;
			merged->line = rule->line;
		}
	}
	if (!merge_name(&merged->target_schema, rule, rule->target_schema, qualified, merged) ||
		!merge_name(&merged->target_table, rule, rule->target_table, qualified, merged))
		matter = "its target name";
	if (!merge_mode(&merged->mode, &rule->mode))
		matter = "its mode";
	if (!merge_text(&merged->merge_by, rule->merge_by))
		matter = "merge_by";
	if (!merge_placement(merged, rule))
		matter = "sort_key or partition_by";
	if (merged->ncolumns == 0)
	{
		merged->columns = rule->columns;
		merged->ncolumns = rule->ncolumns;
	}
	else if (rule->ncolumns > 0 && !same_columns(merged, rule))
		matter = "its columns";
	if (merged->transform && rule->transform && !same_transform(merged->transform, rule->transform))
		matter = "its script";
	merged->transform = merged->transform ? merged->transform : rule->transform;
	return matter;
}

static TargetTable *
target_name(const void *ctx, Scope scope, const Description *table)
{
	const Capabilities *can = scope.target->capabilities;
	const Rule *rule = scope.rule;
	const char *schema = rule->target_schema ? rule->target_schema : table->schema;
	const char *name = rule->target_table ? rule->target_table : table->name;

	if (can->public_schema && text_equal(schema, "public"))
		return table_new(ctx, can->public_schema, name);
	if (can->has_schemas)
		return table_new(ctx, schema, name);
	if (text_equal(schema, "public") || (rule->target_table && !rule->target_schema))
		return table_new(ctx, NULL, name);
	return table_new(ctx, NULL, text_format(ctx, "%s__%s", schema, name));
}

static const char *
name_problem(const void *ctx, Scope scope, const TargetTable *name)
{
	size_t limit = scope.target->capabilities->name_bytes;
	const char *label = table_label(ctx, name);

	if (!name->name[0] || (name->schema && !name->schema[0]))
		return "The rule gives it an empty target name.";
	if (limit && (strlen(name->name) > limit || (name->schema && strlen(name->schema) > limit)))
		return text_format(ctx, "Its target name \"%s\" is longer than %zu bytes.", label, limit);
	if (name->schema ? text_equal(name->schema, "driftline")
					 : strcasecmp(name->name, "driftline_state") == 0 ||
						   strcasecmp(name->name, "driftline_scratch") == 0)
		return text_format(ctx, "Its target name \"%s\" is reserved for driftline.", label);
	return NULL;
}

Selection
selection_of(const void *ctx, Scope scope, const Description *table)
{
	Selection selection = {.scope = {scope.config, scope.target, NULL}};
	Rule *merged = NULL;

	if (!config_selects(scope.config, table->qualified))
		return selection;
	for (int i = 0; i < scope.config->nrules; i++)
	{
		const Rule *rule = &scope.config->rules[i];
		Match match = pattern_matches(rule->pattern, table->qualified);

		if (match == MATCH_NO)
			continue;
		if (match == MATCH_UNKNOWN)
			selection.conflict = text_format(
				ctx,
				"The pattern at %s:%d backtracks too much to tell whether it matches. Simplify it: "
				"a repeat inside a repeat, as in (\\w+)+, is the usual cause.",
				scope.config->path, rule->line);
		if (merged == NULL)
		{
			merged = NEW(ctx, Rule);
			*merged = (Rule){.match = rule->match, .pattern = rule->pattern, .line = rule->line};
		}
		if (merged->cursor == NULL)
		{
			merged->cursor = rule->cursor;
			merged->overlap = rule->overlap;
		}

		const char *matter = merge_rule(merged, rule, table->qualified);

		if (matter && !selection.conflict)
			selection.conflict = text_format(
				ctx, "The rule at %s:%d and an earlier rule both match it, and disagree about %s.",
				scope.config->path, rule->line, matter);
	}
	if (merged == NULL)
		return selection;
	merge_mode(&merged->mode, &scope.target->mode);
	merge_mode(&merged->mode, &(ModeSettings){MODE_MIRROR});
	selection.scope.rule = merged;
	selection.name = target_name(ctx, selection.scope, table);
	if (!selection.conflict)
		selection.conflict = name_problem(ctx, scope, selection.name);
	return selection;
}
