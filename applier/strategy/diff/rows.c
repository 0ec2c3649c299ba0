/* Decides how the rows get the values that a revision changed: from a rewrite, or by a copy. */
#include "strategy/diff/revision.h"
#include "strategy/rules/type_loss.h"

/* Whether replacing the rows would undo what a strategy did to a column's values. */
static bool
has_diverged(const TargetTable *table, bool only_pinned)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *column = &table->columns[i];

		if (column->diverged && (column->pinned || (!only_pinned && !column->stale)))
			return true;
	}
	return false;
}

static bool
has_new_key_values(const TargetTable *table, const TargetTable *before)
{
	for (int i = 0; i < table->nkey; i++)
		if (table_find(table, table->key[i])->stale && !table_in_key(before, table->key[i]))
			return true;
	return false;
}

/* Whether an ALTER could fail on rows that are out of date. */
static bool
tests_rows(const TargetTable *after, const TargetTable *before)
{
	for (int i = 0; i < after->ncolumns; i++)
		if (after->columns[i].retyped)
			return true;
	return after->nkey > 0 && !table_same_key(before, after);
}

/* Makes the ALTER one that the rows that stay can pass. */
static void
admit_rows(Revision *revision)
{
	const Mapping *mapping = revision->mapping;
	TargetTable *after = revision->after;
	bool strays = mapping_has_old_rows(mapping) || mapping_awaits_copy(mapping);

	for (int i = 0; i < after->ncolumns; i++)
	{
		TargetColumn *column = &after->columns[i];
		bool is_new = table_find(mapping->table, column->id) == NULL;

		if (table_in_key(after, column->id))
		{
			column->cleared = false;
			continue;
		}

		/* Only old rows will not be overwritten, so only they need converting. */
		column->cleared |= column->stale && column->retyped && !mapping_has_old_rows(mapping);
		if (column->cleared || (is_new && !column->fill && (column->stale || strays)))
			column->not_null = false;
	}
}

static void
replace_rows(Revision *revision)
{
	TargetTable *after = revision->after;

	planner_empty(revision->planner, revision->mapping);
	for (int i = 0; i < after->ncolumns; i++)
	{
		/* A type has no default cast from every other, even when there is nothing to cast. */
		after->columns[i].cleared = after->columns[i].retyped;
		after->columns[i].diverged = false;
	}
	revision->relabels.count = 0;
	revision_key(revision);
}

static bool
revision_preserves(const Revision *revision)
{
	return mapping_has_old_rows(revision->mapping) || revision->mapping->own_columns ||
		   table_has_origin(revision->after, ORIGIN_KEPT) || has_diverged(revision->after, true);
}

/* Under a row mode, a row with a new key is a new row, as after an update of the key. */
static bool
supersede_rows(Revision *revision)
{
	if (!revision->rewrite_needed)
		return true;
	revision->mapping->refill = REFILL_INSERT;
	return planner_supersedes_rows(revision->planner, revision->selection->scope, revision->mapping,
								   revision->mapping->table->nkey == 0
									   ? "it has no key to merge its rewritten rows by"
									   : NULL);
}

static bool
keeps_integers(Semantic from, const Type *to)
{
	if (semantic_is_float(to->semantic))
		return from == SEMANTIC_SMALLINT ||
			   (from == SEMANTIC_INTEGER && to->semantic == SEMANTIC_DOUBLE);
	return to->semantic != SEMANTIC_DECIMAL || to->precision == TYPE_UNLIMITED || to->scale >= 0;
}

static bool
keeps_digits(const Type *from, const Type *to)
{
	if (from->semantic != SEMANTIC_DECIMAL || from->precision == TYPE_UNLIMITED)
		return semantic_is_integer(from->semantic) && keeps_integers(from->semantic, to);
	return semantic_is_integer(to->semantic)
			   ? from->scale <= 0
			   : to->semantic == SEMANTIC_DECIMAL && to->precision != TYPE_UNLIMITED &&
					 from->scale <= to->scale;
}

/* A cast that can only fail, as from bigint to integer, loses nothing. */
static bool
may_round(const Revision *revision, const TargetColumn *was, const TargetColumn *column)
{
	const Capabilities *can = revision->selection->scope.target->capabilities;
	Type from = can->parse_type(was->type);
	Type to = can->parse_type(column->type);
	bool is_cut = semantic_is_number(to.semantic)
					  ? semantic_is_number(from.semantic) && !keeps_digits(&from, &to)
					  : to.semantic >= SEMANTIC_DATE && to.semantic <= SEMANTIC_INTERVAL &&
							from.semantic != SEMANTIC_TEXT && from.semantic != SEMANTIC_DATE;

	/* With a zone or without, a timestamp has the same digits. */
	if (from.semantic != to.semantic && semantic_is_moment(from.semantic) &&
		semantic_is_moment(to.semantic) && to.semantic != SEMANTIC_DATE)
		return is_cut && !type_has_room(&from, &to);
	return is_cut && type_loss_widen(can, was->type, column->type) == WIDENING_NONE;
}

/* Only the target still has the values of old versions. Returns false if they are to be discarded.
 */
static bool
keeps_rounded_past(Revision *revision)
{
	const Mapping *mapping = revision->mapping;

	for (int i = 0; i < revision->after->ncolumns && mapping_keeps_past(mapping); i++)
	{
		const TargetColumn *column = &revision->after->columns[i];
		const TargetColumn *was = table_find(mapping->table, column->id);

		if (was && column->retyped && !column->cleared &&
			!siblings_use(&revision->siblings, was->name) && may_round(revision, was, column))
			return planner_keeps_rows(
				revision->planner, revision->selection->scope, mapping,
				text_format(revision->ctx,
							"keeping it would round the old values of column \"%s\" to %s",
							column->name, column->type));
	}
	return true;
}

/* Returns whether the rows that are there stay. */
static bool
rows_stay(Revision *revision, bool refilled)
{
	Mapping *mapping = revision->mapping;
	const TargetTable *after = revision->after;
	bool preserves = revision_preserves(revision);
	bool rekeyed = revision->key_changed_values || has_new_key_values(after, mapping->table);

	if (revision->discards_past)
		return false;
	if (!keeps_rounded_past(revision) ||
		(mapping_has_old_rows(mapping) && step_alters(mapping->table, after) &&
		 planner_gives_up_rows(revision->planner, revision->selection->scope, mapping)))
	{
		if (!revision->rewrite_needed)
			planner_want_copy(revision->planner, mapping, false);
		return false;
	}
	if (revision->key_newly_masked)
	{
		if (preserves)
			planner_discards_rows(revision->planner, revision->selection->scope, mapping,
								  "its key has a new mask, and a key cannot be cleared");
		return false;
	}
	if (!refilled)
		return preserves || !mapping_needs_copy(mapping) || !tests_rows(after, mapping->table);
	if (after->nkey > 0 && !rekeyed)
		return preserves || has_diverged(after, false) ||
			   (!revision->rewrite_needed && !tests_rows(after, mapping->table));
	if (!preserves)
		return !revision->rewrite_needed && !rekeyed && !tests_rows(after, mapping->table);
	if (!rekeyed && !revision->rewrite_needed)
		return true; /* the copy will ask */
	if (mapping_keeps_past(mapping) && !mapping->preserved_rows)
		return supersede_rows(revision);
	if (!planner_keeps_rows(revision->planner, revision->selection->scope, mapping,
							rekeyed ? "its key values may have changed"
									: "it has no key to merge its rewritten rows by"))
		return false;
	mapping->preserved_rows = true;
	mapping->refill = REFILL_MERGE;
	return true;
}

/* A copy remembers rows by the text of their keys. */
static bool
changes_key_text(const Revision *revision)
{
	const Description *old = revision->old;
	const Description *new = revision->new;
	bool has_user_type = false;

	if (old->nkey != new->nkey || !table_same_key(revision->mapping->table, revision->after))
		return true;
	for (int i = 0; i < new->nkey; i++)
	{
		const Column *was = &old->columns[old->key[i]];
		const Column *column = &new->columns[new->key[i]];

		if (was->attnum != column->attnum || was->type.oid != column->type.oid)
			return true;
		has_user_type |= column->type.oid >= FIRST_USER_OID;
	}
	return revision->key_changed_values || (has_user_type && !json_equal(old->types, new->types));
}

/*
 * A rewrite brings all the table's rows, and so does the job of any copy. Otherwise a running copy
 * goes on through a change, unless that leaves the rows which it has brought out of date.
 */
static void
settle_copy(Revision *revision)
{
	Mapping *mapping = revision->mapping;

	if (revision_rewrites(revision) && !revision->copy_needed && !revision->copy_unless_empty &&
		!revision->by_name && !revision_preserves(revision) &&
		!has_diverged(revision->after, false))
	{
		mapping_end_copy(mapping);
		revision->rewrite_needed = revision->rewrite_replaces = true;
	}
	else if (mapping->copy == COPY_RUNNING &&
			 (revision->rewrite_needed || revision->copy_unless_empty ||
			  changes_key_text(revision)))
		planner_want_copy(revision->planner, mapping, false);
}

void
revision_rows(Revision *revision)
{
	Planner *planner = revision->planner;
	Mapping *mapping = revision->mapping;
	bool scripted = revision->selection->scope.rule->transform != NULL;

	/* A script can make any value, and whether a row is there at all, from any column. */
	if (scripted && revision->script_input_changed && !revision->by_name)
	{
		revision->copy_needed = true;
		revision->rewrite_needed = false;
	}
	if (mapping_awaits_copy(mapping))
		settle_copy(revision);
	if (revision->copy_needed)
		planner_want_values(planner, mapping, scripted);
	else if (revision->copy_unless_empty)
		planner_step(planner, STEP_PROBE, mapping->id, mapping->table, NULL);

	mapping->refill = revision->rewrite_needed ? REFILL_UPDATE : REFILL_SKIP;
	if (revision->by_name)
		mapping->refill = REFILL_MERGE;
	if (!revision->rewrite_replaces &&
		rows_stay(revision,
				  revision->rewrite_needed || revision->copy_needed || revision->copy_unless_empty))
		admit_rows(revision);
	else
	{
		replace_rows(revision);
		mapping->refill = REFILL_INSERT;
	}
	for (int i = 0; i < revision->after->ncolumns && mapping->refill != REFILL_SKIP; i++)
		revision->after->columns[i].diverged &= !revision->after->columns[i].stale;
}
