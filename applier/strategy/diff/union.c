/*
 * Turns the revision of one table into steps for the merged table that it shares. That has a column
 * for each name that any of them has, and a change touches only the one table's rows.
 */
#include "strategy/diff/revision.h"
#include "strategy/rules/type_loss.h"

typedef struct Union
{
	Revision *revision;
	const Siblings *siblings;
	TargetTable *before; /* as it is, with the ids that its columns will have */
	TargetTable *after;

	/* Each has the columns for a STEP_UPDATE. */
	TargetTable *moved;
	TargetTable *vacated;
	TargetTable *filled;
} Union;

static TargetColumn *
find_name(const Union *u, const TargetTable *table, const char *name)
{
	return table_find_name(table, name, u->siblings->ignore_case);
}

static void
refuse(const Union *u, const char *what)
{
	planner_conflict(u->revision->planner, u->revision->new->qualified, what);
}

static void
change_id(TargetTable *table, TargetColumn *column, int id)
{
	for (int i = 0; i < table->nkey; i++)
		if (table->key[i] == column->id)
			table->key[i] = id;
	column->id = id;
}

/* How many siblings have that name, at the source, for the column at that place in the key.
 * Those that are no longer replicated will never change theirs, so they may count too. */
static int
count_key_names(const Union *u, int place, const char *name, bool counts_idle)
{
	int count = 0;

	for (int i = 0; i < u->siblings->count; i++)
	{
		const Mapping *sibling = u->siblings->items[i];
		const Binding *binding = mapping_find_binding(sibling, sibling->table->key[place]);

		count +=
			(counts_idle && sibling->state != MAPPING_ACTIVE && sibling->state != MAPPING_HELD) ||
			(binding && text_equal(binding->name, name));
	}
	return count;
}

/* Every row needs a value there, so a column of the key keeps its name until all have changed it.
 */
static void
hold_key_names(const Union *u)
{
	const Revision *revision = u->revision;

	for (int i = 0; i < revision->new->ncolumns && u->before->nkey == u->after->nkey; i++)
		for (int place = 0; place < u->after->nkey; place++)
		{
			const Binding *binding = &revision->bindings[i];
			TargetColumn *now = table_find(u->after, u->after->key[place]);
			const TargetColumn *was = table_find(u->before, u->before->key[place]);

			if (now->id != binding->id || text_equal(was->name, now->name) ||
				find_name(u, u->after, was->name))
				continue;

			int count = count_key_names(u, place, binding->name, !revision->creating);

			if (was->id == now->id ? count < u->siblings->count : revision->creating && count > 0)
				now->name = was->name;
		}
}

/* Gives up each column that this table no longer has under that name, and that cannot just go. */
static void
vacate(const Union *u)
{
	for (TargetColumn *was = u->before->columns; was < u->before->columns + u->before->ncolumns;
		 was++)
	{
		const TargetColumn *now = table_find(u->after, was->id);
		bool is_used = siblings_use(u->siblings, was->name);

		if (!table_is_data(was) || (now && find_name(u, u->before, now->name) == was) ||
			(now && table_in_key(u->before, was->id) && !find_name(u, u->before, now->name)) ||
			!(is_used || (now && siblings_use(u->siblings, now->name))))
			continue;
		change_id(u->before, was, ++u->revision->mapping->last_column_id);
		*was = table_as_sibling(was, was->id);
		if (now && !now->cleared)
			table_add(u->moved, now)->fill_from = was->id;
		if (is_used || find_name(u, u->after, was->name))
			table_add(u->vacated, was);
	}
}

static void
settle_type(const Union *u, TargetColumn *now, const TargetColumn *shared)
{
	const Capabilities *can = u->revision->selection->scope.target->capabilities;

	now->retyped = false;
	if (type_same(now->type, shared->type))
		return;
	if (type_loss_widen(can, now->type, shared->type) != WIDENING_NONE)
	{
		now->type = shared->type;
		now->pinned = true;
		now->native = false;
	}
	else if (type_loss_widen(can, shared->type, now->type) != WIDENING_NONE)
		now->retyped = true;
	else
		refuse(u,
			   text_format(u->revision->ctx,
						   "Column \"%s\" is %s, but %s in the tables that it is merged with, and "
						   "neither type holds the other. A type rule can give both one type.",
						   now->name, now->type, shared->type));
}

static void
renumber(TargetTable *table, int from, int to)
{
	for (TargetColumn *column = table->columns; column < table->columns + table->ncolumns; column++)
	{
		column->id = column->id == from ? to : column->id;
		column->fill_from = column->fill_from == from ? to : column->fill_from;
	}
}

/* Finds the column a place, and leaves nothing in it that an ALTER would do to all rows. */
static void
occupy(const Union *u, TargetColumn *now)
{
	TargetColumn *shared = table_find(u->before, now->id);
	TargetColumn *host = shared ? NULL : find_name(u, u->before, now->name);

	if (host && host->origin == ORIGIN_SIBLING)
	{
		renumber(u->vacated, host->id, now->id);
		for (int i = 0; i < u->moved->ncolumns; i++)
			if (u->moved->columns[i].fill_from == host->id)
				u->moved->columns[i].fill_from = now->id;
		change_id(u->before, shared = host, now->id);
		host->origin = now->origin;
	}

	bool is_shared = shared && (shared == host || siblings_use(u->siblings, shared->name));

	if (now->fill || (now->cleared && is_shared))
		table_add(u->filled, now);
	now->fill = NULL;
	now->placed_as = shared ? shared->placed_as : NULL;
	now->cleared &= shared && !is_shared;
	now->retyped &= shared != NULL;
	if (!is_shared)
		return;

	/* The two may hold different kinds of value, and neither is converted for that. */
	shared->holds = now->holds;
	settle_type(u, now, shared);
}

/* The mode's part of a key is the same for all. */
static bool
key_is_within(const TargetTable *table, const TargetTable *other)
{
	for (int i = 0; i < table->nkey; i++)
		if (table_find(table, table->key[i])->origin != ORIGIN_LSN &&
			!table_in_key(other, table->key[i]))
			return false;
	return true;
}

/* A table that has no key of its own, as yet or any more, goes by that of the others. */
static void
settle_key(const Union *u)
{
	TargetTable *after = u->after;
	bool is_needed = false;

	for (int i = 0; i < u->siblings->count && !is_needed; i++)
		is_needed = u->siblings->items[i]->source->nkey > 0 && u->before->nkey > 0;
	for (int i = 0; i < after->nkey && !is_needed; i++)
		for (int s = 0; s < u->siblings->count; s++)
		{
			const TargetColumn *ours = table_find(after, after->key[i]);
			const TargetColumn *theirs = find_name(u, u->siblings->items[s]->table, ours->name);

			is_needed |= table_is_data(ours) && (!theirs || theirs->origin != ORIGIN_SOURCE);
		}
	if (!is_needed)
		return;

	bool inherits = after->nkey == 0;

	for (int i = 0; i < u->before->nkey; i++)
	{
		TargetColumn *column = table_find(after, u->before->key[i]);

		if (column && inherits && column->origin != ORIGIN_KEPT)
		{
			*APPEND(after, after->key, after->nkey) = column->id;
			column->not_null = true;
		}
	}
	if (!key_is_within(u->before, after) || !key_is_within(after, u->before))
		refuse(u, "Its key is not that of the tables that it is merged with.");
}

static void
update(const Union *u, const TargetTable *columns)
{
	if (columns->ncolumns == 0)
		return;

	Step *step =
		planner_row_step(u->revision->planner, STEP_UPDATE, u->revision->mapping, u->after);

	for (int i = 0; i < columns->ncolumns; i++)
	{
		TargetColumn *column = table_add(step->after, table_find(u->after, columns->columns[i].id));

		column->fill_from = columns->columns[i].fill_from;
		column->fill = column->fill_from ? NULL : columns->columns[i].fill;
	}
}

static void
alter(const Union *u, const TargetTable *before)
{
	Planner *planner = u->revision->planner;

	/* The columns that place rows may be those that only others have. */
	revision_placement(u->revision);
	if (!step_alters(before, u->after))
		return;
	planner_step(planner, STEP_ALTER, u->revision->mapping->id, before, u->after);
	siblings_follow(planner, u->siblings, before, u->after);
}

/* Values cannot move to a column that others are only now leaving, so a copy brings them. */
static void
check_moves(const Union *u)
{
	Revision *revision = u->revision;

	for (int i = 0; i < u->moved->ncolumns; i++)
		if (table_find(u->vacated, u->moved->columns[i].id))
		{
			if (mapping_preserves(revision->mapping))
				planner_discards_rows(revision->planner, revision->selection->scope,
									  revision->mapping, "its columns have traded names");
			planner_want_copy(revision->planner, revision->mapping, false);
			planner_empty(revision->planner, revision->mapping);
			return;
		}
}

/* The table has one mode, so what one of them discards, all do. */
static void
discard_all(const Union *u)
{
	Planner *planner = u->revision->planner;

	planner_step(planner, STEP_DELETE, u->revision->mapping->id, u->revision->mapping->table, NULL);
	for (int i = 0; i < u->siblings->count && !planner->private->whole; i++)
	{
		planner_want_copy(planner, u->siblings->items[i], false);
		planner_note_empty(planner, u->siblings->items[i]);
	}
}

void
revision_unite(Revision *revision)
{
	void *ctx = revision->ctx;
	TargetTable *after = revision->after;
	const Union u = {revision,
					 &revision->siblings,
					 table_copy(ctx, revision->mapping->table),
					 after,
					 table_new(ctx, NULL, ""),
					 table_new(ctx, NULL, ""),
					 table_new(ctx, NULL, "")};

	if (revision->discards_past)
		discard_all(&u);
	hold_key_names(&u);
	vacate(&u);
	for (int i = 0; i < after->ncolumns; i++)
		if (table_is_data(&after->columns[i]))
			occupy(&u, &after->columns[i]);
	settle_key(&u);
	check_moves(&u);
	for (int i = 0; i < u.before->ncolumns; i++)
		if (u.before->columns[i].origin == ORIGIN_SIBLING)
			table_add(after, &u.before->columns[i]);
	alter(&u, u.before);
	if (!revision->creating)
	{
		update(&u, u.moved);
		update(&u, u.vacated);
		update(&u, u.filled);
	}
	for (int i = 0; i < after->ncolumns; i++)
	{
		after->columns[i].fill = NULL;
		after->columns[i].retyped = after->columns[i].cleared = false;
	}

	const TargetTable *between = table_copy(ctx, after);

	for (int i = 0; i < u.moved->ncolumns; i++)
	{
		const TargetColumn *left = table_find(after, u.moved->columns[i].fill_from);

		if (left->origin != ORIGIN_SIBLING || siblings_use(u.siblings, left->name))
			continue;
		if (left->placed_as)
			table_find(after, u.moved->columns[i].id)->placed_as = left->placed_as;
		table_remove(after, left->id);
	}
	alter(&u, between);
}
