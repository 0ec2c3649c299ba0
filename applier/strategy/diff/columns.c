/* Gives each target column its type and default, and finds those whose values have changed. */
#include "model/value/fit.h"
#include "model/value/user_type.h"
#include "strategy/diff/money.h"
#include "strategy/rules/mask.h"

/* A source column and all that goes with it. */
typedef struct Subject
{
	int index;
	const Column *source;
	const Binding *binding;
	const ColumnRule *rule;
	TypeChoice choice;
	TargetColumn *column;
} Subject;

static const Capabilities *
capabilities(const Revision *revision)
{
	return revision->selection->scope.target->capabilities;
}

static bool
is_scripted(const Revision *revision)
{
	return revision->selection->scope.rule->transform != NULL;
}

void
revision_set_type(TargetColumn *column, TypeChoice choice)
{
	column->retyped |= column->type && !type_same(column->type, choice.sql);
	column->type = choice.sql;
	column->native = choice.native;
	column->pinned = false;
}

static TypeChoice
choose_type(const Revision *revision, const Subject *subject, const Description *table, int index)
{
	return type_money_choose(
		revision, table, index, subject->column,
		mask_type(revision->ctx, revision->selection->scope, subject->rule, table, index));
}

static Value
constant_of(const Revision *revision, const Subject *subject, const char *text)
{
	return type_money_constant(revision, subject->index, subject->column, value_of_text(text));
}

static bool
fits(const Revision *revision, const TargetColumn *column, Value *value)
{
	Type type = capabilities(revision)->parse_type(column->type);

	return fit_value(value, column->holds, &type) == NULL;
}

static void
follow_default(const Revision *revision, const Subject *subject)
{
	TargetColumn *column = subject->column;
	Value value = type_rules_replace(
		subject->choice.replacing, constant_of(revision, subject, subject->source->default_value));

	column->default_sql = column->default_value = NULL;
	if (subject->binding->no_default || is_scripted(revision))
		return;
	if (value.data && (column->native || fits(revision, column, &value)))
		column->default_value = text_slice(revision->ctx, value.data, (size_t) value.length);
	else if (column->native)
		column->default_sql = subject->source->default_sql;
}

static bool
takes_null(const Revision *revision, const Subject *subject)
{
	return !subject->source->not_null || subject->binding->no_default || is_scripted(revision) ||
		   type_rules_write_null(subject->choice.replacing) ||
		   (subject->rule && subject->binding->mask == MASK_CONSTANT && !subject->rule->argument);
}

static const char *
masked_text(const Revision *revision, const Subject *subject, const char *text)
{
	Digest space;
	Value value = mask_apply(subject->rule, constant_of(revision, subject, text), &space);

	value = type_rules_replace(subject->choice.replacing, value);
	return value.length < 0 ? NULL : text_slice(revision->ctx, value.data, (size_t) value.length);
}

/* Finds what the rows that are already there get in a new column. */
static void
fill_added(Revision *revision, const Subject *subject)
{
	const json_t *change = revision_change(revision, "add_column", subject->index);
	TargetColumn *column = subject->column;

	if (subject->binding->no_default)
		column->diverged = true;
	else if (subject->binding->mask == MASK_CONSTANT)
		column->fill = subject->rule->argument;
	else if (revision->by_name)
		column->fill = constant_of(revision, subject, subject->source->default_value).data;
	else if (document_is(change, "values", "missing") && !is_scripted(revision))
		column->fill = masked_text(revision, subject, document_text(change, "missing"));
	else if (!document_is(change, "values", "null"))
	{
		column->stale = true;
		if (revision_rewrites(revision))
			revision->rewrite_needed = true;
		else
			revision->copy_unless_empty = true;
	}
}

static void
add_column(Revision *revision, Subject *subject)
{
	TargetColumn column = {
		.id = subject->binding->id,
		.holds = subject->choice.holds,
		.not_null = !takes_null(revision, subject),
	};

	revision_set_type(&column, subject->choice);
	subject->column = table_add(revision->after, &column);
	follow_default(revision, subject);
	if (!revision->creating)
		fill_added(revision, subject);
}

static void
mark_stale(Revision *revision, const Subject *subject, bool *remedy)
{
	subject->column->stale = *remedy = true;
	revision->key_changed_values |= table_in_key(revision->mapping->table, subject->column->id);
}

static bool
is_zone_change(Semantic from, Semantic to)
{
	return (from == SEMANTIC_TIMESTAMP && to == SEMANTIC_TIMESTAMPTZ) ||
		   (from == SEMANTIC_TIMESTAMPTZ && to == SEMANTIC_TIMESTAMP);
}

/* Whether the target can repeat a change that rewrote nothing at the source. */
static bool
converts_in_place(const Revision *revision, const Subject *subject, const TargetColumn *was)
{
	const Capabilities *can = capabilities(revision);

	if (was->native && subject->choice.native)
		return true;
	return !can->native_types && is_zone_change(was->holds, subject->choice.holds) &&
		   !subject->choice.by_rule && text_equal(was->type, subject->choice.sql) &&
		   subject->binding->mask == MASK_NONE;
}

/* Type rules can narrow a column at the target while the source widens it. */
static bool
converts_exactly(const Revision *revision, const TargetColumn *was, TypeChoice choice)
{
	Type from = capabilities(revision)->parse_type(was->type);
	Type to = capabilities(revision)->parse_type(choice.sql);
	bool is_whole = semantic_is_integer(type_semantic(&from)) ||
					(type_semantic(&from) == SEMANTIC_DECIMAL && from.precision != TYPE_UNLIMITED &&
					 from.scale == 0);
	bool is_wider_integer = semantic_is_integer(type_semantic(&from)) &&
							semantic_is_integer(type_semantic(&to)) && to.semantic > from.semantic;

	return (was->native && choice.native) || type_equal(&from, &to) || is_wider_integer ||
		   (type_semantic(&to) == SEMANTIC_TEXT &&
			(is_whole ||
			 (type_semantic(&from) == SEMANTIC_TEXT && to.precision == TYPE_UNLIMITED))) ||
		   type_rules_preserve(NULL, (TypeReference){was->type}, NULL, (TypeReference){choice.sql});
}

static void
retype(Revision *revision, const Subject *subject, const Column *old, const json_t *change)
{
	TargetColumn *column = subject->column;
	const TargetColumn was = *column;
	const TypeReference new = subject->source->type;
	bool rewrites = revision_rewrites(revision) && !revision->by_name;
	bool unknown = document_is(change, "values", "unknown");
	bool same_values =
		revision->by_name ||
		(!unknown && !(rewrites && (!change || document_flag(change, "using"))) &&
		 type_rules_preserve(revision->old->types, old->type, revision->new->types, new));
	const char *what =
		text_equal(old->type.sql, new.sql)
			? "had its values rewritten"
			: text_format(revision->ctx, "changed from %s to %s", old->type.sql, new.sql);

	if (revision_ask(revision, EVENT_CHANGE_TYPE, subject->source->name, column->id, what) ==
		OPTION_IGNORE)
	{
		column->pinned = true;
		column->native = false;
		column->diverged |= !same_values;

		/* Later changes name rows by their new keys, so these values cannot stay. */
		if (!same_values && table_in_key(revision->mapping->table, column->id))
			mark_stale(revision, subject,
					   rewrites ? &revision->rewrite_needed : &revision->copy_unless_empty);
		return;
	}
	revision_set_type(column, subject->choice);

	/* Only a table that was made from a dump has the domain. Such a type has an entry. */
	column->left_domain =
		capabilities(revision)->native_types &&
		old->type.oid != new.oid &&user_type_find(revision->old->types, old->type.oid);
	if (user_type_find(revision->new->types, user_type_base(revision->new->types, new).oid))
		column->retyped |= column->native && old->type.oid != new.oid;
	same_values &= revision->by_name || converts_exactly(revision, &was, subject->choice);
	if (rewrites && !unknown && (!same_values || was.diverged))
		mark_stale(revision, subject, &revision->rewrite_needed);
	else if (unknown || (was.pinned && was.diverged) ||
			 (!same_values && !converts_in_place(revision, subject, &was)))
		mark_stale(revision, subject, &revision->copy_unless_empty);
}

/* The column's type is the one it was, but that type may itself have changed. */
static void
follow_type(Revision *revision, const Subject *subject)
{
	TargetColumn *column = subject->column;
	TypeDrift drift = user_type_drift(revision->ctx, revision->old->types, revision->new->types,
									  subject->source->type.oid);

	if (column->native && subject->choice.native)
		column->type = subject->choice.sql;
	if (!drift.reshaped && (drift.from.count == 0 || column->native))
		return;

	Type type = capabilities(revision)->parse_type(column->type);

	if (!drift.reshaped && column->holds == SEMANTIC_ENUM &&
		type_semantic(&type) == SEMANTIC_TEXT && !capabilities(revision)->is_log)
		*APPEND(revision->ctx, revision->relabels.items, revision->relabels.count) =
			(Step){.column_id = column->id, .from = drift.from, .to = drift.to};
	else
		mark_stale(revision, subject, &revision->copy_unless_empty);
}

static bool
is_retyped(const Revision *revision, const Column *old, const Column *new)
{
	if (revision->by_name)
		return !text_equal(old->type.sql, new->type.sql);
	return old->type.oid != new->type.oid || old->type.typmod != new->type.typmod;
}

static void
revise_column(Revision *revision, const Subject *subject, bool retyped, const json_t *change)
{
	int index = revision->pairs[subject->index];
	const Column *old = &revision->old->columns[index];
	const Binding *bound = &revision->mapping->bindings[index];
	TargetColumn *column = subject->column;
	TypeChoice by_rules = choose_type(revision, subject, revision->old, index);

	if (bound->mask != subject->binding->mask ||
		!text_equal(bound->mask_digest, subject->binding->mask_digest))
	{
		revision_set_type(column, subject->choice);
		column->cleared = true;
		mark_stale(revision, subject, &revision->copy_needed);
	}
	else if (bound->mask == MASK_CONSTANT)
		return;
	else if (retyped)
		retype(revision, subject, old, change);
	else if (!column->pinned &&
			 (!type_same(by_rules.sql, column->type) || by_rules.native != subject->choice.native))
	{
		revision_set_type(column, subject->choice);
		column->stale = revision->copy_needed = true;
	}
	else
	{
		/* A key may have a type of its own. */
		if (!column->pinned && !column->native &&
			description_in_key(revision->old, index) !=
				description_in_key(revision->new, subject->index))
			revision_set_type(column, subject->choice);
		if (revision->by_name)
			column->retyped |= column->native && old->type.oid != subject->source->type.oid;
		else
			follow_type(revision, subject);
	}

	/* A target that respells timestamps goes by what the column was made for. */
	if (!column->pinned || !is_zone_change(column->holds, subject->choice.holds))
		column->holds = subject->choice.holds;
	if (!column->pinned)
		follow_default(revision, subject);
}

/* Only a column of the source's own type can have its collation. */
static void
follow_collation(Revision *revision, const Subject *subject, bool retyped)
{
	TargetColumn *column = subject->column;
	const Column *source = subject->source;

	if (column->native && !retyped &&
		revision_change(revision, "change_collation", subject->index) &&
		revision_ask(revision, EVENT_CHANGE_TYPE, source->name, column->id,
					 "changed its collation") == OPTION_IGNORE)
	{
		column->pinned = true;
		column->native = false;
	}
	if (!column->pinned)
		column->collation = column->native ? source->collation : NULL;
}

/* The amounts were written under another lc_monetary, or by a release that ignored it. */
static void
follow_money(Revision *revision, const Subject *subject, const TargetColumn *was)
{
	Mapping *mapping = revision->mapping;

	if (!type_money_changed(revision, subject->index, was, subject->column))
		return;
	revision->script_input_changed = true;
	if (subject->column == NULL)
		return;
	mark_stale(revision, subject, &revision->copy_needed);
	if (mapping->preserved_rows &&
		!planner_keeps_rows(revision->planner, revision->selection->scope, mapping,
							text_format(revision->ctx,
										"by lc_monetary, column \"%s\" needs new values, which "
										"preserved rows would not get",
										subject->source->name)))
		planner_empty(revision->planner, mapping);
}

static void
plan_column(Revision *revision, int index)
{
	const Binding *binding = &revision->bindings[index];
	const json_t *change = revision_change(revision, "change_type", index);
	int old = revision->pairs[index];
	Subject subject = {
		.index = index,
		.source = &revision->new->columns[index],
		.binding = binding,
		.rule = selection_column(revision->selection, binding->rule_name),
		.column = table_find(revision->after, binding->id),
	};
	bool retyped =
		old >= 0 && (change || is_retyped(revision, &revision->old->columns[old], subject.source));

	TypeDrift drift = user_type_drift(revision->ctx, revision->old->types, revision->new->types,
									  subject.source->type.oid);

	revision->script_input_changed |= retyped || drift.reshaped || drift.from.count > 0;
	if (binding->ignored || binding->mask == MASK_EXCLUDE)
	{
		subject.column = NULL;
		follow_money(revision, &subject, NULL);
		table_remove(revision->after, binding->id);
		return;
	}
	subject.choice = choose_type(revision, &subject, revision->new, index);
	if (subject.column == NULL)
		add_column(revision, &subject);
	else
	{
		revise_column(revision, &subject, retyped, change);
		if (!retyped)
			follow_money(revision, &subject, table_find(revision->mapping->table, binding->id));
	}
	follow_collation(revision, &subject, retyped);
	type_money_check(revision, index, subject.column);
	subject.column->name =
		subject.rule && subject.rule->rename ? subject.rule->rename : binding->name;
	subject.column->not_null &= !takes_null(revision, &subject);
}

/* The target column of a source column, if it has the very values that the source has. */
static TargetColumn *
find_exact(const Revision *revision, int index)
{
	TargetColumn *column =
		index < 0 ? NULL : table_find(revision->after, revision->bindings[index].id);

	return column && column->native && !column->diverged && !column->stale && !column->retyped
			   ? column
			   : NULL;
}

/* A target table that was made from a dump may go on computing such a column. */
static void
note_generated(Revision *revision, int index)
{
	const Column *source = &revision->new->columns[index];
	TargetColumn *column = find_exact(revision, index);

	if (!column || !source->generated || text_equal(source->generated, "identity") ||
		is_scripted(revision))
		return;
	column->generated = true;
	for (int i = 0; i < source->nreads; i++)
		column->generated &=
			find_exact(revision, description_find_attnum(revision->new, source->reads[i])) != NULL;
}

void
revision_columns(Revision *revision)
{
	type_money_stamp(revision);
	for (int i = 0; i < revision->after->ncolumns; i++)
		revision->after->columns[i].generated = revision->after->columns[i].left_domain = false;
	for (int i = 0; i < revision->new->ncolumns; i++)
		plan_column(revision, i);
	for (int i = 0; i < revision->new->ncolumns; i++)
		note_generated(revision, i);
}
