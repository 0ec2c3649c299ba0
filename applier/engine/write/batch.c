#include "engine/write/batch.h"

#include <stdlib.h>

#define FIRST_SLOTS 16

/* What is known of a key before the batch. */
typedef enum Before
{
	BEFORE_ABSENT,
	BEFORE_PRESENT,
	BEFORE_EITHER,
} Before;

/* The order in which a batch is written. */
typedef enum Turn
{
	TURN_DELETES,
	TURN_MARKED_UPDATES,
	TURN_MARKED,
	TURN_REST,
	TURN_LATE_UPDATES,
	TURN_LATE_DELETES,
} Turn;

typedef struct Entry
{
	struct Entry *next;
	Value *row;
	Before before;
	bool exists; /* after the batch */
	bool written;
} Entry;

/* An open-addressed index, since a chained one was the applier's largest cost for each row. */
typedef struct Slot
{
	uint64_t hash;
	Entry *entry;
} Slot;

struct Batch
{
	const TargetTable *table;
	Arena *arena;
	int *key;	 /* indexes */
	Slot *slots; /* in the arena; at most half are in use */
	size_t nslots;
	Entry *first;
	Entry *last;
	size_t count;
	bool has_deletes;
	bool has_inserts;
	bool has_unsure_keys; /* of inserts, which the target must refuse if it has them */
	bool expects_same;
	bool splits_updates;
	bool updates_last;
	int marker;			/* as batch_put_first takes it, or -1 */
	bool inserts_first; /* with no key, a delete may be of a row that the batch inserts */
};

static void
clear(Batch *batch)
{
	batch->slots = NULL;
	batch->nslots = 0;
	batch->first = batch->last = NULL;
	batch->count = 0;
	batch->has_deletes = batch->has_inserts = batch->inserts_first = false;
	batch->has_unsure_keys = batch->expects_same = false;
}

Batch *
batch_new(const void *ctx, const TargetTable *table, Arena *arena)
{
	Batch *batch = NEW(ctx, Batch);

	batch->table = table;
	batch->arena = arena;
	batch->marker = -1;
	batch->key = table_key_indexes(batch, table);
	return batch;
}

static Entry *
add_entry(Batch *batch, Change change, const Value *row)
{
	Entry *entry = arena_alloc(batch->arena, sizeof(Entry));

	*entry = (Entry){
		.row = value_copy_row(batch->arena, row, batch->table->ncolumns, NULL),
		.before = change == CHANGE_INSERT ? BEFORE_ABSENT
				  : change < CHANGE_PUT	  ? BEFORE_PRESENT
										  : BEFORE_EITHER,
		.exists = change != CHANGE_DELETE && change != CHANGE_REMOVE,
	};
	*(batch->last ? &batch->last->next : &batch->first) = entry;
	batch->last = entry;
	batch->count++;
	return entry;
}

static bool
combine(const Batch *batch, Entry *entry, Change change, const Value *row)
{
	if (entry->exists ? change == CHANGE_INSERT
					  : change == CHANGE_UPDATE || change == CHANGE_DELETE)
		return false;
	if (change != CHANGE_DELETE && change != CHANGE_REMOVE)
		entry->row = value_copy_row(batch->arena, row, batch->table->ncolumns,
									entry->exists ? entry->row : NULL);
	entry->exists = change != CHANGE_DELETE && change != CHANGE_REMOVE;
	return true;
}

/* FNV-1a. */
static uint64_t
hash_key(const Batch *batch, const Value *row)
{
	uint64_t hash = UINT64_C(0xCBF29CE484222325);

	for (int i = 0; i < batch->table->nkey; i++)
	{
		Value value = row[batch->key[i]];

		for (int32_t at = 0; at <= value.length; at++)
			hash = (hash ^ (at < value.length ? (unsigned char) value.data[at] : 0)) *
				   UINT64_C(0x100000001B3);
	}
	return hash ^ hash >> 32;
}

static bool
has_same_key(const Batch *batch, const Value *a, const Value *b)
{
	for (int i = 0; i < batch->table->nkey; i++)
		if (!value_equal(a[batch->key[i]], b[batch->key[i]]))
			return false;
	return true;
}

/* The key's slot, or the free one where it belongs. A row of NULL has a key that is not there. */
static Slot *
find_slot(const Batch *batch, uint64_t hash, const Value *row)
{
	for (size_t at = hash;; at++)
	{
		Slot *slot = &batch->slots[at & (batch->nslots - 1)];

		if (!slot->entry ||
			(row && slot->hash == hash && has_same_key(batch, slot->entry->row, row)))
			return slot;
	}
}

static void
grow_index(Batch *batch)
{
	const Slot *old = batch->slots;
	size_t count = batch->nslots;

	batch->nslots = count ? 4 * count : FIRST_SLOTS;
	batch->slots = arena_alloc(batch->arena, batch->nslots * sizeof(Slot));
	memset(batch->slots, 0, batch->nslots * sizeof(Slot));
	for (size_t i = 0; i < count; i++)
		if (old[i].entry)
			*find_slot(batch, old[i].hash, NULL) = old[i];
}

bool
batch_add(Batch *batch, Change change, const Value *row)
{
	batch->has_deletes |= change == CHANGE_DELETE || change == CHANGE_REMOVE;
	batch->has_unsure_keys |= change == CHANGE_INSERT;
	if (change == CHANGE_LOAD)
		change = CHANGE_INSERT;
	if (batch->table->nkey == 0)
	{
		const Entry *entry = add_entry(batch, change == CHANGE_PUT ? CHANGE_INSERT : change, row);

		batch->inserts_first |= batch->has_inserts && !entry->exists;
		batch->has_inserts |= entry->exists;
		return true;
	}
	if (2 * batch->count >= batch->nslots)
		grow_index(batch);

	uint64_t hash = hash_key(batch, row);
	Slot *slot = find_slot(batch, hash, row);

	if (slot->entry)
		return combine(batch, slot->entry, change, row);
	*slot = (Slot){hash, add_entry(batch, change, row)};
	return true;
}

void
batch_expect_same(Batch *batch)
{
	batch->expects_same = true;
}

void
batch_split_updates(Batch *batch, bool splits)
{
	batch->splits_updates = splits;
}

void
batch_put_first(Batch *batch, int marker)
{
	batch->marker = marker;
}

void
batch_update_last(Batch *batch)
{
	batch->updates_last = true;
}

bool
batch_has_inserts(const Batch *batch)
{
	return batch->has_inserts;
}

bool
batch_is_empty(const Batch *batch)
{
	return batch->count == 0;
}

bool
batch_missed(Error *error)
{
	error_format(error, ERROR_REJECTED, "the row to update or delete is not in the target");
	return error_detail(error, "Something other than driftline may have changed the table.");
}

/* Lists the columns that have values, leaving out the key's if asked to and others remain. */
static int *
list_present(const void *ctx, const TargetTable *table, const Value *row, bool but_key, int *count)
{
	int *columns = NEW_ARRAY(ctx, int, table->ncolumns);

	*count = 0;
	for (int i = 0; i < table->ncolumns; i++)
		if (row[i].length != VALUE_ABSENT &&
			!(but_key && table_in_key(table, table->columns[i].id)))
			columns[(*count)++] = i;
	return *count == 0 && but_key ? list_present(ctx, table, row, false, count) : columns;
}

static Write
describe_write(const void *ctx, const Batch *batch, WriteKind kind, const Value *old,
			   const Value *row)
{
	const TargetTable *table = batch->table;
	Write write = {.kind = kind, .table = table};

	if (kind != WRITE_DELETE)
		write.columns =
			list_present(ctx, table, row, kind == WRITE_UPDATE && old == row, &write.ncolumns);
	if (kind == WRITE_INSERT || kind == WRITE_UPSERT)
		return write;
	write.match =
		table->nkey > 0 ? batch->key : list_present(ctx, table, old, false, &write.nmatch);
	write.nmatch += table->nkey;
	return write;
}

/* Deletes go first, since two spellings of a key may be one key to the target. */
static Turn
turn_of(const Batch *batch, const Entry *entry)
{
	if (!entry->exists)
		return batch->inserts_first ? TURN_LATE_DELETES : TURN_DELETES;
	if (batch->updates_last && entry->before == BEFORE_PRESENT)
		return TURN_LATE_UPDATES;
	if (batch->marker < 0 || entry->row[batch->marker].length < 0)
		return TURN_REST;
	return entry->before == BEFORE_PRESENT ? TURN_MARKED_UPDATES : TURN_MARKED;
}

static bool
is_alike(const Batch *batch, const Entry *a, const Entry *b)
{
	if (a->before != b->before || turn_of(batch, a) != turn_of(batch, b))
		return false;
	for (int i = 0; i < batch->table->ncolumns && (a->exists || batch->table->nkey == 0); i++)
		if ((a->row[i].length == VALUE_ABSENT) != (b->row[i].length == VALUE_ABSENT))
			return false;
	return true;
}

typedef struct Order
{
	const TargetTable *table;
	const int *columns;
	int count;
} Order;

static int
compare_keys(const void *left, const void *right, void *argument)
{
	const Order *by = argument;

	for (int i = 0; i < by->count; i++)
	{
		int column = by->columns[i];
		Value a = (*(const Value *const *) left)[column];
		Value b = (*(const Value *const *) right)[column];
		int32_t common = a.length < b.length ? a.length : b.length;
		int order = 0;

		if (common > 0 &&
			(a.length == b.length || !semantic_is_integer(by->table->columns[column].holds)))
			order = memcmp(a.data, b.data, (size_t) common);
		if (order != 0 || a.length != b.length)
			return order != 0 ? order : a.length - b.length;
	}
	return 0;
}

void
batch_sort_rows(const TargetTable *table, const int *key, int nkey, const Value **rows,
				size_t count)
{
	Order by = {table, key, nkey};
	size_t sorted = 1;

	while (sorted < count && compare_keys(&rows[sorted - 1], &rows[sorted], &by) <= 0)
		sorted++;
	if (sorted < count)
		qsort_r((void *) rows, count, sizeof(const Value *), compare_keys, &by);
}

/* Writes this entry together with all later ones that need the same statement. */
static bool
write_group(Batch *batch, Target *target, Entry *leader, Error *error)
{
	static const WriteKind kinds[] = {[BEFORE_ABSENT] = WRITE_INSERT,
									  [BEFORE_PRESENT] = WRITE_UPDATE,
									  [BEFORE_EITHER] = WRITE_UPSERT};
	const Value **rows = NEW_ARRAY(batch, const Value *, batch->count);
	Write write = describe_write(rows, batch, leader->exists ? kinds[leader->before] : WRITE_DELETE,
								 leader->row, leader->row);

	for (Entry *entry = leader; entry; entry = entry->next)
		if (!entry->written && is_alike(batch, leader, entry))
		{
			rows[write.nrows++] = entry->row;
			entry->written = true;
		}
	batch->count -= write.nrows;
	batch_sort_rows(batch->table, batch->key, batch->table->nkey, rows, write.nrows);
	write.rows = rows;
	write.is_load = write.kind == WRITE_INSERT && !batch->has_unsure_keys;
	write.is_mostly_same = batch->expects_same && write.kind == WRITE_UPSERT;
	write.must_find = leader->before == BEFORE_PRESENT;

	size_t found = write.nrows;

	bool ok = target->driver->write(target, &write, target->driver->await ? NULL : &found, error) &&
			  (!write.must_find || found == write.nrows || batch_missed(error));

	talloc_free(rows);
	return ok;
}

static void
split_updates(Batch *batch)
{
	for (Entry *entry = batch->first; entry; entry = entry->next)
	{
		if (!entry->exists || entry->before == BEFORE_ABSENT)
			continue;
		add_entry(batch, entry->before == BEFORE_PRESENT ? CHANGE_DELETE : CHANGE_REMOVE,
				  entry->row);
		entry->before = BEFORE_ABSENT;
		batch->has_deletes = true;
	}
}

static bool
has_turn(const Batch *batch, Turn turn)
{
	if (turn == TURN_DELETES || turn == TURN_LATE_DELETES)
		return batch->has_deletes;
	return turn == TURN_REST ||
		   (turn == TURN_LATE_UPDATES ? batch->updates_last : batch->marker >= 0);
}

bool
batch_flush(Batch *batch, Target *target, Error *error)
{
	bool ok = true;

	if (batch->splits_updates)
		split_updates(batch);

	for (Turn turn = TURN_DELETES; turn <= TURN_LATE_DELETES; turn++)
		for (Entry *entry = has_turn(batch, turn) ? batch->first : NULL;
			 entry && ok && batch->count > 0; entry = entry->next)
			if (!entry->written && turn_of(batch, entry) == turn &&
				(entry->exists || entry->before != BEFORE_ABSENT))
				ok = write_group(batch, target, entry, error);
	clear(batch);
	return ok;
}

bool
batch_write_now(Batch *batch, Target *target, const Value *old, const Value *row, bool *found,
				Error *error)
{
	void *ctx = memory_context(batch);
	Write write = describe_write(ctx, batch, row ? WRITE_UPDATE : WRITE_DELETE, old, row);
	size_t count = 0;

	write.rows = row ? &row : &old;
	write.old_rows = &old;
	write.nrows = 1;

	bool ok =
		batch_flush(batch, target, error) && target->driver->write(target, &write, &count, error);

	*found = count > 0;
	talloc_free(ctx);
	return ok;
}
