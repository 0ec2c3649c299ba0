#include "engine/write/versions.h"

#include <sys/param.h>

#include "engine/write/current.h"
#include "model/value/fit.h"

/* Rows whose values are read back go in rounds that grow, while they stay under this size. */
#define READ_BYTES ((size_t) 4 * 1024 * 1024)
#define FIRST_READS 16
#define MOST_READS 16384

typedef struct Pending
{
	struct Pending *next;
	Change change;
	const Value *row;
	Stamp stamp;
	bool may_be_same;
	bool reads_values;
	Current *current;
} Pending;

/* The last value that was made for one of the mode's columns. */
typedef struct Printed
{
	int64_t number;
	char *text;
	Value value;
} Printed;

struct Versions
{
	VersionsShared *shared;
	const Mapping *mapping;
	const TargetTable *table;
	RowForms *forms;
	StampPlaces places;
	const RowMap *map;
	Currents *currents;

	Pending *first;
	Pending *last;
	int reads; /* among those */
	int most_reads;

	Arena *arena; /* for one round */
	Batch *batch;
	Value *row; /* that is being made */
	Printed *printed;
};

typedef enum Likeness
{
	LIKENESS_SAME,
	LIKENESS_FILLS, /* it differs only in values that a new rule has left NULL */
	LIKENESS_OTHER,
} Likeness;

Versions *
versions_new(const void *ctx, VersionsShared *shared, const Mapping *mapping,
			 const TargetTable *table, RowForms *forms, const RowMap *map)
{
	Versions *versions = NEW(ctx, Versions);

	*versions = (Versions){shared, mapping, table, forms, stamp_places(table), map};
	versions->currents = currents_new(versions, shared->target, table, forms, &shared->remembered);
	versions->most_reads = FIRST_READS;
	versions->arena = arena_new(versions);
	versions->batch = batch_new(versions, table, versions->arena);
	versions->row = NEW_ARRAY(versions, Value, table->ncolumns);
	versions->printed = NEW_ARRAY(versions, Printed, table->ncolumns);

	/* Another spelling of the key, or a user's index, may need the old version ended first. */
	if (versions->places.lsn >= 0 && !shared->is_careful)
		batch_update_last(versions->batch);
	else
		batch_put_first(versions->batch, versions->places.ended);
	return versions;
}

static bool
keeps_history(const Versions *versions)
{
	return versions->places.lsn >= 0;
}

static bool
removes(Change change)
{
	return change == CHANGE_DELETE || change == CHANGE_REMOVE;
}

static bool
inserts(Change change)
{
	return change == CHANGE_INSERT || change == CHANGE_LOAD;
}

/* Starts the row that is being made. It takes the values that it lacks from the other, if any. */
static void
make_row(const Versions *versions, const Value *row, const Value *other)
{
	for (int i = 0; i < versions->table->ncolumns; i++)
		if (mode_owns(versions->table->columns[i].origin))
			versions->row[i] = (Value){NULL, VALUE_ABSENT};
		else
			versions->row[i] = other && row[i].length == VALUE_ABSENT ? other[i] : row[i];
}

static void
make_key(const Versions *versions, const Value *row)
{
	make_row(versions, row, NULL);
	for (int i = 0; i < versions->table->ncolumns; i++)
		if (!table_in_key(versions->table, versions->table->columns[i].id))
			versions->row[i].length = VALUE_ABSENT;
}

/* Gives the row that is being made a value in one of the mode's columns, if the table has that. */
static bool
set_stamp(Versions *versions, int place, Stamp stamp, Error *error)
{
	if (place < 0)
		return true;

	const TargetColumn *column = &versions->table->columns[place];
	Printed *printed = &versions->printed[place];
	int64_t number = column->origin == ORIGIN_LSN ? (int64_t) stamp.position : stamp.time;

	if (stamp.time == 0)
	{
		error_format(error, ERROR_REJECTED,
					 "a row mode needs commit times, and the stream has none");
		return error_hint(error, "Read the stream without the option include-timestamps=off.");
	}
	if (printed->text == NULL || printed->number != number)
	{
		talloc_free(printed->text);
		printed->text = mode_print_stamp(versions, stamp, column->origin);
		printed->value = value_of_text(printed->text);

		const char *why = row_forms_fit(versions->forms, place, &printed->value);

		if (why)
		{
			TALLOC_FREE(printed->text);
			return fit_reject(column, why, error);
		}
		printed->number = number;
	}
	versions->row[place] = printed->value;
	return true;
}

static bool
set_began(Versions *versions, Stamp stamp, Error *error)
{
	versions->row[versions->places.ended] = value_of_text(NULL);
	return set_stamp(versions, versions->places.began, stamp, error) &&
		   set_stamp(versions, versions->places.lsn, stamp, error);
}

static bool
set_ended(Versions *versions, Stamp stamp, Error *error)
{
	return set_stamp(versions, versions->places.ended, stamp, error) &&
		   (keeps_history(versions) || set_stamp(versions, versions->places.began, stamp, error));
}

static bool
write_row(Versions *versions, Change change, Error *error)
{
	return batch_add(versions->batch, change, versions->row) ||
		   (batch_flush(versions->batch, versions->shared->target, error) &&
			batch_add(versions->batch, change, versions->row));
}

/* Whether the version is the change's own transaction's, so that no reader of the source saw it. */
static bool
is_own(const Current *current, Stamp stamp)
{
	return current->began.position == stamp.position ||
		   (current->began.position > stamp.position && current->began.time >= stamp.time);
}

/* A clock can go back, and so can a restored source's WAL. A row's versions stay in order. */
static Stamp
follow(const Current *current, Stamp stamp)
{
	if (current == NULL || !current->is_live)
		return stamp;
	return (Stamp){MAX(stamp.position, current->began.position + 1),
				   MAX(stamp.time, current->began.time)};
}

static bool
end_version(Versions *versions, const Pending *pending, Error *error)
{
	const Current *current = pending->current;

	make_key(versions, pending->row);
	if (current && !set_stamp(versions, versions->places.lsn, current->began, error))
		return false;
	if (current && keeps_history(versions) && is_own(current, pending->stamp))
		return write_row(versions, CHANGE_DELETE, error);
	return set_ended(versions, follow(current, pending->stamp), error) &&
		   write_row(versions, CHANGE_UPDATE, error);
}

static bool
begin_version(Versions *versions, const Pending *pending, Error *error)
{
	Current *current = pending->current;
	bool follows = current && current->is_live;
	Stamp stamp = follow(current, pending->stamp);
	Change change = pending->change;

	if (keeps_history(versions))
		change = change == CHANGE_LOAD ? change : CHANGE_INSERT;
	else if (inserts(change) && !(change == CHANGE_LOAD && versions->mapping->lacks_past))
		change = CHANGE_PUT; /* the key may be that of a deleted row */
	if (follows && keeps_history(versions) && !end_version(versions, pending, error))
		return false;
	make_row(versions, pending->row, follows && keeps_history(versions) ? current->values : NULL);
	if (current)
		current->began = keeps_history(versions) ? stamp : (Stamp){0, stamp.time};
	return set_began(versions, stamp, error) && write_row(versions, change, error);
}

static bool
amend_version(Versions *versions, const Pending *pending, Error *error)
{
	make_row(versions, pending->row, NULL);
	return set_stamp(versions, versions->places.lsn, pending->current->began, error) &&
		   write_row(versions, CHANGE_UPDATE, error);
}

static Likeness
compare(const Versions *versions, const Value *row, const Value *stored)
{
	Likeness likeness = LIKENESS_SAME;

	for (int i = 0; i < versions->table->ncolumns; i++)
	{
		const TargetColumn *column = &versions->table->columns[i];

		if (row[i].length == VALUE_ABSENT ||
			!(column->unfilled || row_map_repeats(versions->map, column)) ||
			row_forms_same(versions->forms, i, row[i], stored[i],
						   versions->mapping->transform_digest != NULL))
			continue;
		if (!column->unfilled || stored[i].length != VALUE_NULL)
			return LIKENESS_OTHER;
		likeness = LIKENESS_FILLS;
	}
	return likeness;
}

static bool
put(Versions *versions, const Pending *pending, Error *error)
{
	Current *current = pending->current;
	bool follows = current && current->is_live;
	Likeness likeness = follows && pending->may_be_same
							? compare(versions, pending->row, current->values)
							: LIKENESS_OTHER;
	bool amends = likeness == LIKENESS_FILLS ||
				  (follows && keeps_history(versions) && is_own(current, pending->stamp));

	if (likeness == LIKENESS_SAME)
		return true;
	if (!(amends ? amend_version : begin_version)(versions, pending, error))
		return false;
	if (current && current->has_values)
		current->values = value_copy_row(versions->arena, pending->row, versions->table->ncolumns,
										 follows ? current->values : NULL);
	if (current)
		current->is_live = true;
	return true;
}

/* A change that has no Current needs none: the target itself checks that its row is there. */
static bool
apply(Versions *versions, const Pending *pending, Error *error)
{
	Current *current = pending->current;

	if (current &&
		(current->is_live ? pending->reads_values && !current->values
						  : pending->change == CHANGE_UPDATE || pending->change == CHANGE_DELETE))
		return batch_missed(error);
	if (!removes(pending->change))
		return put(versions, pending, error);
	if (current && !current->is_live)
		return true;
	if (!end_version(versions, pending, error))
		return false;
	if (current)
		current->is_live = false;
	return true;
}

/* While a copy runs, its other connections write to the table too. */
static bool
end_round(Versions *versions, bool ok, Error *error)
{
	ok = ok && batch_flush(versions->batch, versions->shared->target, error);
	currents_end(versions->currents,
				 ok && keeps_history(versions) && !mapping_awaits_copy(versions->mapping));
	if (ok)
		arena_reset(versions->arena);
	return ok;
}

bool
versions_flush(Versions *versions, Error *error)
{
	Pending *first = versions->first;

	if (first == NULL)
		return true;
	for (Pending *each = first; each; each = each->next)
		if (each->reads_values || each->change == CHANGE_REMOVE ||
			(keeps_history(versions) && !inserts(each->change)))
			each->current = currents_ask(versions->currents, each->row, each->reads_values);

	bool ok = currents_fetch(versions->currents, versions->arena, error);

	if (arena_bytes(versions->arena) > READ_BYTES)
		versions->most_reads = MAX(versions->reads / 2, 1);
	else if (versions->reads == versions->most_reads)
		versions->most_reads = MIN(2 * versions->most_reads, MOST_READS);
	for (Pending *each = first; each && ok; each = each->next)
	{
		if (each->current == NULL)
			each->current = currents_find(versions->currents, each->row);
		ok = apply(versions, each, error);
	}
	versions->first = versions->last = NULL;
	versions->reads = 0;
	return end_round(versions, ok, error);
}

static bool
lacks_values(const Versions *versions, const Value *row)
{
	for (int i = 0; i < versions->table->ncolumns; i++)
		if (row[i].length == VALUE_ABSENT && table_is_mapped(&versions->table->columns[i]))
			return true;
	return false;
}

static void
enqueue(Versions *versions, Change change, const Value *row, bool may_be_same)
{
	Arena *arena = versions->shared->arena;
	Pending *pending = arena_alloc(arena, sizeof(Pending));

	*pending = (Pending){
		.change = change,
		.row = value_copy_row(arena, row, versions->table->ncolumns, NULL),
		.stamp = versions->shared->stamp,
		.may_be_same = may_be_same,
		.reads_values = may_be_same || (keeps_history(versions) && !removes(change) &&
										!inserts(change) && lacks_values(versions, row)),
	};
	*(versions->last ? &versions->last->next : &versions->first) = pending;
	versions->last = pending;
	versions->reads += pending->reads_values;
}

bool
versions_add(Versions *versions, Change change, const Value *row, bool may_be_same, Error *error)
{
	bool found = false;

	if (versions->table->nkey > 0)
		enqueue(versions, change, row, may_be_same);
	else if (!removes(change))
		enqueue(versions, CHANGE_INSERT, row, false);
	else
		return versions_write_now(versions, row, NULL, &found, error) &&
			   (found || change == CHANGE_REMOVE || batch_missed(error));
	return versions->reads < versions->most_reads || versions_flush(versions, error);
}

/* With no key, the target finds one live row that has the old values. */
static bool
write_keyless(Versions *versions, const Value *old, const Value *row, bool *found, Error *error)
{
	Target *target = versions->shared->target;
	Stamp stamp = versions->shared->stamp;
	int count = versions->table->ncolumns;

	make_row(versions, old, NULL);
	versions->row[versions->places.ended] = value_of_text(NULL);

	const Value *live = value_copy_row(versions->arena, versions->row, count, NULL);

	if (row && !keeps_history(versions))
	{
		make_row(versions, row, NULL);
		return set_began(versions, stamp, error) &&
			   batch_write_now(versions->batch, target, live, versions->row, found, error);
	}
	*found = false;
	if (keeps_history(versions) &&
		(!set_stamp(versions, versions->places.lsn, stamp, error) ||
		 !batch_write_now(versions->batch, target, versions->row, NULL, found, error)))
		return false;
	make_key(versions, old);
	if (!*found && (!set_ended(versions, stamp, error) ||
					!batch_write_now(versions->batch, target, live, versions->row, found, error)))
		return false;
	return !*found || !row || put(versions, &(Pending){NULL, CHANGE_INSERT, row, stamp}, error);
}

static bool
write_keyed(Versions *versions, const Value *old, const Value *row, bool *found, Error *error)
{
	Stamp stamp = versions->shared->stamp;
	Current *current = currents_ask(versions->currents, old, row != NULL);
	Pending pending = {NULL, CHANGE_DELETE, old, stamp, false, row != NULL, current};

	if (!currents_fetch(versions->currents, versions->arena, error))
		return false;
	if (!(*found = current->is_live))
		return true;
	if (row == NULL)
		return apply(versions, &pending, error);

	Pending next = {
		NULL, CHANGE_UPDATE, row, stamp, false, true, currents_find(versions->currents, row)};

	if (next.current == current)
		return apply(versions, &next, error);
	if (!apply(versions, &pending, error))
		return false;
	make_row(versions, row, current->values);
	next.change = CHANGE_INSERT;
	next.row = value_copy_row(versions->arena, versions->row, versions->table->ncolumns, NULL);
	return put(versions, &next, error);
}

bool
versions_write_now(Versions *versions, const Value *old, const Value *row, bool *found,
				   Error *error)
{
	return versions_flush(versions, error) &&
		   end_round(versions,
					 (versions->table->nkey > 0 ? write_keyed : write_keyless)(versions, old, row,
																			   found, error),
					 error);
}
