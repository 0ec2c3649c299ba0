#include "engine/write/current.h"

#include <stdlib.h>

#include "engine/write/batch.h"
#include "model/copy/key_map.h"
#include "model/value/moment.h"

/* A target may pass all versions of a row to find the current one, so busy rows are kept. */
#define REMEMBERED_BYTES ((size_t) 16 * 1024 * 1024)

/* What a round has to read for a key. */
typedef enum Need
{
	NEED_NOTHING,
	NEED_STAMPS,
	NEED_ROW,
	NEED_VALUES, /* of a version that is known */
} Need;

typedef struct Entry
{
	Current current;
	bool is_known;
	int uses;		  /* since memory was last short */
	const Value *row; /* NULL unless this round has asked */
	struct Entry *next;
} Entry;

struct Currents
{
	Target *target;
	const TargetTable *table;
	StampPlaces places;
	RowForms *forms;
	KeyMap *entries;
	Entry *asked;
	size_t nasked;
	size_t *remembered;
	size_t share; /* of that */
};

typedef struct Reading
{
	Currents *currents;
	Need need;
	Arena *arena;
	TargetTable *table; /* with only the columns that are read, the key's first */
	int *places;		/* of those in the whole table */
	Value *row;
} Reading;

static int
place_of(const TargetTable *table, Origin origin)
{
	const TargetColumn *column = table_find_origin(table, origin);

	return column ? (int) (column - table->columns) : -1;
}

StampPlaces
stamp_places(const TargetTable *table)
{
	return (StampPlaces){place_of(table, ORIGIN_BEGAN), place_of(table, ORIGIN_ENDED),
						 place_of(table, ORIGIN_LSN)};
}

static int
currents_free(Currents *currents)
{
	*currents->remembered -= currents->share;
	return 0;
}

Currents *
currents_new(const void *ctx, Target *target, const TargetTable *table, RowForms *forms,
			 size_t *remembered)
{
	Currents *currents = NEW(ctx, Currents);

	*currents = (Currents){target, table, stamp_places(table), forms, key_map_new(currents)};
	currents->remembered = remembered;
	talloc_set_destructor(currents, currents_free);
	return currents;
}

Current *
currents_find(Currents *currents, const Value *row)
{
	const KeyEntry *found =
		currents->entries->first
			? key_map_find(currents->entries, row_forms_key(currents->forms, row))
			: NULL;

	return found ? found->data : NULL;
}

Current *
currents_ask(Currents *currents, const Value *row, bool with_values)
{
	KeyEntry *keyed = key_map_add(currents->entries, row_forms_key(currents->forms, row));
	Entry *entry = keyed->data = keyed->data ? keyed->data : NEW(keyed, Entry);

	if (entry->row == NULL)
	{
		entry->row = row;
		entry->next = currents->asked;
		currents->asked = entry;
		currents->nasked++;
	}
	entry->uses += entry->uses < 2;
	entry->current.has_values |= with_values;
	return &entry->current;
}

static Need
need_of(const Entry *entry)
{
	if (entry->row == NULL)
		return NEED_NOTHING;
	if (!entry->is_known)
		return entry->current.has_values ? NEED_ROW : NEED_STAMPS;
	return entry->current.is_live && entry->current.has_values ? NEED_VALUES : NEED_NOTHING;
}

/* Returns 0 for a value that is neither a time nor a position. */
static int64_t
parse_stamp(Value value, bool is_time)
{
	char text[64] = "";

	if (value.length <= 0 || (size_t) value.length >= sizeof(text))
		return 0;
	memcpy(text, value.data, (size_t) value.length);
	return is_time ? moment_read_time(text) : strtoll(text, NULL, 10);
}

static bool
take_version(void *argument, Value *values, Error *error)
{
	const Reading *reading = argument;
	Currents *currents = reading->currents;
	StampPlaces places = currents->places;
	Value *row = reading->row;

	(void) error;
	for (int i = 0; i < reading->table->ncolumns; i++)
		row[reading->places[i]] = values[i];

	Entry *entry = (Entry *) currents_find(currents, row);
	Stamp began = {places.lsn < 0 ? 0 : (Position) parse_stamp(row[places.lsn], false),
				   parse_stamp(row[places.began], true)};

	if (entry == NULL || need_of(entry) != reading->need)
		return true;
	entry->current.began = began;
	entry->current.is_live = true;
	if (reading->need != NEED_STAMPS)
		entry->current.values =
			value_copy_row(reading->arena, row, currents->table->ncolumns, NULL);
	return true;
}

static void
choose_columns(Reading *reading)
{
	const TargetTable *whole = reading->currents->table;
	TargetTable *table = reading->table;

	for (int i = 0; i < whole->nkey; i++)
		*APPEND(table, table->key, table->nkey) =
			table_add(table, table_find(whole, whole->key[i]))->id;
	for (int i = 0; i < whole->ncolumns; i++)
	{
		const TargetColumn *column = &whole->columns[i];

		reading->row[i].length = VALUE_ABSENT;
		if (!table_in_key(whole, column->id) && column->origin != ORIGIN_FOREIGN &&
			(reading->need != NEED_STAMPS || mode_owns(column->origin)))
			table_add(table, column);
	}
	for (int i = 0; i < table->ncolumns; i++)
		reading->places[i] = table_index(whole, table->columns[i].id);
}

/* The position is the last column of the key. */
static const Value *
key_of(const Reading *reading, const Entry *entry)
{
	int count = reading->table->nkey;
	Value *key = arena_alloc(reading->arena, (size_t) count * sizeof(Value));

	for (int i = 0; i < count; i++)
		key[i] = entry->row[reading->places[i]];
	if (reading->need == NEED_VALUES)
		key[count - 1] =
			value_of_text(mode_print_stamp(reading->table, entry->current.began, ORIGIN_LSN));
	return key;
}

static bool
fetch(Currents *currents, Need need, Arena *arena, Error *error)
{
	const TargetTable *whole = currents->table;
	const Driver *driver = currents->target->driver;
	SCOPED TargetTable *table = table_new(currents, whole->schema, whole->name);
	Reading reading = {currents,
					   need,
					   arena,
					   table,
					   NEW_ARRAY(table, int, whole->ncolumns),
					   NEW_ARRAY(table, Value, whole->ncolumns)};
	const Value **keys = NEW_ARRAY(table, const Value *, currents->nasked);
	Bound is_open = step_bound_of(table, &whole->columns[currents->places.ended], NULL);
	Lookup lookup = {table, .rows = keys, .bounds = &is_open, .nbounds = 1, .needs_one = true};

	choose_columns(&reading);
	lookup.match = table_key_indexes(table, table);
	lookup.nmatch = table->nkey - (currents->places.lsn >= 0 && need != NEED_VALUES);
	for (const Entry *entry = currents->asked; entry; entry = entry->next)
		if (need_of(entry) == need)
			keys[lookup.nrows++] = key_of(&reading, entry);
	batch_sort_rows(table, lookup.match, lookup.nmatch, keys, lookup.nrows);
	return driver->look_up(currents->target, &lookup, take_version, &reading, error);
}

bool
currents_fetch(Currents *currents, Arena *values, Error *error)
{
	bool is_needed[NEED_VALUES + 1] = {0};

	for (const Entry *entry = currents->asked; entry; entry = entry->next)
		is_needed[need_of(entry)] = true;
	for (Need need = NEED_STAMPS; need <= NEED_VALUES; need++)
		if (is_needed[need] && !fetch(currents, need, values, error))
			return false;
	return true;
}

static void
forget_quiet_rows(KeyMap *entries)
{
	KeyEntry *keyed;
	KeyEntry *next;

	HASH_ITER(hh, entries->first, keyed, next)
		if (--((Entry *) keyed->data)->uses == 0)
			key_map_remove(entries, keyed);
}

void
currents_end(Currents *currents, bool may_remember)
{
	for (Entry *entry = currents->asked; entry; entry = entry->next)
	{
		entry->is_known = true;
		entry->row = entry->current.values = NULL;
		entry->current.has_values = false;
	}
	currents->asked = NULL;
	currents->nasked = 0;
	*currents->remembered -= currents->share;
	while (may_remember && currents->entries->first &&
		   *currents->remembered + currents->entries->bytes > REMEMBERED_BYTES)
		forget_quiet_rows(currents->entries);
	if (!may_remember)
	{
		talloc_free(currents->entries);
		currents->entries = key_map_new(currents);
	}
	*currents->remembered += currents->share = currents->entries->bytes;
}
