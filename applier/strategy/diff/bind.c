/* Pairs the new columns with the old, and decides which reach the target and under what name. */
#include "strategy/diff/revision.h"
#include "strategy/rules/mask.h"

static void
plan_dropped(Revision *revision, int old)
{
	int id = revision->mapping->bindings[old].id;
	TargetColumn *column = table_find(revision->after, id);

	revision->script_input_changed = true;
	if (column == NULL)
		return;
	if (revision_ask(revision, EVENT_DROP_COLUMN, revision->old->columns[old].name, id,
					 "was dropped") == OPTION_DROP)
	{
		table_remove(revision->after, id);
		return;
	}
	column->origin = ORIGIN_KEPT;
	column->not_null = column->diverged = false;
	column->default_sql = column->default_value = NULL;
}

static bool
is_rule_taken(const Revision *revision, const char *rule_name)
{
	for (int i = 0; i < revision->new->ncolumns; i++)
		if (text_equal(revision->bindings[i].rule_name, rule_name))
			return true;
	return false;
}

/* The column's binding in the mapping that the table had before this one, or NULL. */
static const Binding *
find_former(const Revision *revision, int index)
{
	const Mapping *predecessor = revision->predecessor;
	const Column *column = &revision->new->columns[index];

	if (predecessor == NULL || predecessor->bindings == NULL)
		return NULL;

	int former = predecessor->source->oid == revision->new->oid
					 ? description_find_attnum(predecessor->source, column->attnum)
					 : description_find_name(predecessor->source, column->name);

	return former < 0 ? NULL : &predecessor->bindings[former];
}

static int
find_pair(const Revision *revision, int index)
{
	const Column *column = &revision->new->columns[index];
	const Binding *former = find_former(revision, index);
	int old = revision->by_name ? description_find_name(revision->old, column->name)
								: description_find_attnum(revision->old, column->attnum);

	/* An ignored column does not take over its namesake in a watched table. */
	if (old >= 0 && former && former->ignored && !revision->mapping->bindings[old].ignored)
		return -1;
	return old;
}

/* Starts from what the column's earlier self had. */
static Binding
inherit(Revision *revision, int index)
{
	const Binding *former = find_former(revision, index);
	const Mapping *latest = revision->sighting->latest;
	const Binding *met = latest ? &latest->bindings[index] : NULL;
	int old = revision->pairs[index];
	Binding binding = {.name = revision->new->columns[index].name};

	/* Even an ignored column takes an id, so that ids do not depend on decisions. */
	if (old >= 0)
		binding = revision->mapping->bindings[old];
	else
		binding.id = ++revision->mapping->last_column_id;
	if (former && (old < 0 || former->mask > binding.mask))
		binding.rule_name = former->rule_name;
	if (former && old < 0)
		binding.ignored = former->ignored;

	/* While the table was held, the column may have had a name that a rule hides. */
	if (met && met->mask > binding.mask && !mask_is_unlisted(met) &&
		!(former && former->mask >= met->mask))
		binding.rule_name = met->rule_name;

	/* A script would read nil under the name that it knows. */
	if (former && old < 0 && revision->predecessor->transform_digest &&
		revision->selection->scope.rule->transform)
		binding.name = former->name;
	binding.name = text_copy(revision->bindings, binding.name);
	return binding;
}

static void
bind_rule(Revision *revision, int index)
{
	Binding *binding = &revision->bindings[index];
	const ColumnRule *rule =
		mask_rule(revision->selection, binding, revision->new->columns[index].name);

	/* A mask covers every column that has had the name, but a target name suits only one. */
	if (rule && rule->mask == MASK_NONE && rule->rename &&
		!text_equal(rule->name, binding->rule_name) && is_rule_taken(revision, rule->name))
		rule = NULL;
	mask_bind(revision->bindings, binding, rule);
}

/* In a new mapping, whether the column is one that the target has not had in an earlier table. */
static bool
is_novel(const Revision *revision, int index)
{
	if (revision->predecessor && revision->predecessor->bindings)
		return find_former(revision, index) == NULL;
	return revision->namesake && description_find_name(revision->namesake->source,
													   revision->new->columns[index].name) < 0;
}

static void
plan_added(Revision *revision, int index)
{
	Binding *binding = &revision->bindings[index];
	const Column *column = &revision->new->columns[index];
	const char *table = revision->new->qualified;

	revision->script_input_changed = true;
	if (binding->ignored || (revision->creating && !is_novel(revision, index)))
		return;
	if (mask_is_unlisted(binding))
		planner_note(
			revision->planner,
			(Question){EVENT_ADD_COLUMN, table, column->name,
					   text_format(revision->ctx, "Column \"%s\" of \"%s\" was added, as %s.",
								   column->name, table, column->type.sql),
					   .mapping_id = revision->mapping->id, .column_id = binding->id},
			OPTION_IGNORE, "the rule's list of columns");
	if (binding->mask == MASK_EXCLUDE)
		return;

	Option option = revision_ask(revision, EVENT_ADD_COLUMN, column->name, binding->id,
								 text_format(revision->ctx, "was added, as %s", column->type.sql));

	binding->ignored = option == OPTION_IGNORE;
	binding->no_default = option == OPTION_ADD_WITHOUT_DEFAULT;
}

static void
plan_renamed(Revision *revision, int index)
{
	Binding *binding = &revision->bindings[index];
	const char *old = revision->old->columns[revision->pairs[index]].name;
	const char *new = revision->new->columns[index].name;
	bool follow = revision->selection->scope.rule->transform == NULL;

	if (text_equal(old, new))
		return;
	if (!binding->ignored && binding->mask != MASK_EXCLUDE)
		follow =
			revision_ask(revision, EVENT_RENAME_COLUMN, old, binding->id,
						 text_format(revision->ctx, "was renamed to \"%s\"", new)) == OPTION_RENAME;
	if (follow)
		binding->name = text_copy(revision->bindings, new);
}

void
revision_bind(Revision *revision)
{
	int count = revision->new->ncolumns;
	bool *is_paired = NEW_ARRAY(revision->ctx, bool, revision->old->ncolumns);

	revision->pairs = NEW_ARRAY(revision->ctx, int, count);
	revision->bindings = NEW_ARRAY(revision->ctx, Binding, count);
	for (int i = 0; i < count; i++)
	{
		revision->pairs[i] = find_pair(revision, i);
		revision->bindings[i] = inherit(revision, i);
		if (revision->pairs[i] >= 0)
			is_paired[revision->pairs[i]] = true;
	}
	for (int old = 0; old < revision->old->ncolumns; old++)
		if (!is_paired[old])
			plan_dropped(revision, old);
	for (int i = 0; i < count; i++)
		bind_rule(revision, i);
	for (int i = 0; i < count; i++)
		if (revision->pairs[i] < 0)
			plan_added(revision, i);
		else
			plan_renamed(revision, i);
}
