#include "engine/write/writer.h"

#include <uthash.h>

#include "base/failpoint.h"
#include "engine/write/arrival.h"
#include "engine/write/by_hand.h"
#include "engine/write/log_writer.h"
#include "engine/write/table_writer.h"

#define BATCH_BYTES ((size_t) 8 * 1024 * 1024)
#define BATCH_ROWS 100000
#define CACHED_TABLES 500

/* Batches in flight keep the target busy, but after a rejection any of them may be the cause. */
#define UNANSWERED_ROWS 100000

/* More suspects than this are first written that many at a time. */
#define FEW_SUSPECTS 500

typedef struct Cached
{
	int64_t mapping_id;
	TableWriter table;
	LogWriter *log; /* takes the rows in its place, if the target is a log */
	bool discards;	/* the table was dropped by hand */
	bool is_dirty;
	struct Cached *next_dirty;
	UT_hash_handle hh;
} Cached;

struct Writer
{
	Scope scope;
	Target *target;
	bool check_text;
	Arena *arena;
	size_t batch_bytes;
	Cached *tables;
	Cached *dirty;
	VersionsShared versions;

	const Decision *decision;
	const RowRange *suspects;
	int nsuspects;
	int64_t guard_from;
	const json_t *refused;
	bool is_careful;
	int64_t rows;
	int64_t rows_sent;
	int64_t rows_written; /* and known to be accepted */
	Fault fault;
	void *fault_context;
};

static int
writer_free(Writer *writer)
{
	writer_forget(writer);
	return 0;
}

Writer *
writer_new(const void *ctx, Scope scope, Target *target, bool check_text)
{
	Writer *writer = NEW(ctx, Writer);

	*writer = (Writer){scope, target, check_text, arena_new(writer), BATCH_BYTES};
	writer->fault_context = memory_context(writer);
	writer->versions = (VersionsShared){target, writer->arena};
	target->is_applier = true;
	talloc_set_destructor(writer, writer_free);
	return writer;
}

void
writer_limit(Writer *writer, size_t bytes)
{
	writer->batch_bytes = bytes;
}

void
writer_stamp(Writer *writer, Stamp stamp)
{
	writer->versions.stamp = stamp;
}

void
writer_forget(Writer *writer)
{
	Cached *cached = writer->tables;

	HASH_CLEAR(hh, writer->tables);
	for (Cached *next; cached; cached = next)
	{
		next = cached->hh.next;
		talloc_free(cached);
	}
	writer->dirty = NULL;
	arena_reset(writer->arena);
}

void
writer_begin(Writer *writer, const Decision *decision, const RowRange *suspects, int nsuspects)
{
	if (decision || writer->decision)
		writer_forget(writer);
	writer->decision = decision;
	writer->suspects = suspects;
	writer->nsuspects = nsuspects;
	writer->rows = writer->rows_sent = writer->rows_written = 0;
	writer->fault = (Fault){0};
	talloc_free_children(writer->fault_context);
	writer_expect_rejections(writer, 0, NULL);
}

void
writer_expect_rejections(Writer *writer, int64_t guard_from, const json_t *refused)
{
	writer->guard_from = guard_from;
	writer->refused = refused;
}

void
writer_take_care(Writer *writer, bool is_careful)
{
	if (writer->is_careful != is_careful)
		writer_forget(writer);
	writer->is_careful = writer->versions.is_careful = is_careful;
}

Fault
writer_fault(const Writer *writer)
{
	return writer->fault;
}

static bool
fail_batch(Writer *writer, int64_t mapping_id)
{
	writer->fault = (Fault){{writer->rows_written + 1, writer->rows}, mapping_id};
	return false;
}

static bool
await_sent(Writer *writer, Error *error)
{
	const Driver *driver = writer->target->driver;
	bool missed = false;

	if (driver->await && writer->rows_written < writer->rows &&
		(!driver->await(writer->target, &missed, error) || (missed && !batch_missed(error))))
		return fail_batch(writer, writer->fault.mapping_id);
	writer->rows_written = writer->rows_sent;
	writer->fault = (Fault){0};
	return true;
}

bool
writer_send(Writer *writer, Error *error)
{
	if (writer->dirty && writer->rows_sent - writer->rows_written >= UNANSWERED_ROWS &&
		!await_sent(writer, error))
		return false;
	for (Cached *cached; (cached = writer->dirty); writer->dirty = cached->next_dirty)
	{
		/* From here until the next wait, a rejection may be of this batch. */
		fail_batch(writer, cached->mapping_id);
		if (!(cached->log ? log_writer_flush(cached->log, error)
						  : table_writer_flush(&cached->table, error)))
			return false;
		cached->is_dirty = false;
		failpoint("batch-written");
	}
	writer->rows_sent = writer->rows;
	arena_reset(writer->arena);
	return writer->target->driver->await || await_sent(writer, error);
}

bool
writer_flush(Writer *writer, Error *error)
{
	return writer_send(writer, error) && await_sent(writer, error);
}

static Cached *
open_table(Writer *writer, const Mapping *mapping, Error *error)
{
	const Driver *driver = writer->target->driver;
	Cached *cached = NEW(writer, Cached);
	const ByHand *done = decision_by_hand(writer->decision, mapping->id);
	const TargetTable *table =
		done ? by_hand_project(cached, done, mapping->table) : mapping->table;
	bool has_mode = mode_of(table) != MODE_MIRROR;

	cached->mapping_id = mapping->id;
	cached->discards = by_hand_dropped(done);
	cached->table = (TableWriter){
		.target = writer->target,
		.mapping = mapping,
		.table = table,
		.guards_key = has_mode || (driver->lacks_key && driver->lacks_key(writer->target, table)),
		.is_careful = writer->is_careful,
		.map = row_map_open(cached, writer->scope, mapping, table, writer->check_text, error),
		.forms = row_forms_new(cached, table, driver->capabilities->parse_type),
		.batch = batch_new(cached, table, writer->arena),
		.spare = NEW_ARRAY(cached, Value, mapping->source->ncolumns),
	};
	if (cached->table.map == NULL)
	{
		talloc_free(cached);
		return NULL;
	}
	batch_split_updates(cached->table.batch, writer->is_careful);
	if (has_mode)
		cached->table.versions = versions_new(cached, &writer->versions, mapping, table,
											  cached->table.forms, cached->table.map);
	if (driver->append)
		cached->log = log_writer_new(cached, writer->target, mapping, table, cached->table.map);
	HASH_ADD(hh, writer->tables, mapping_id, sizeof(cached->mapping_id), cached);
	return cached;
}

static Cached *
find_table(Writer *writer, const Mapping *mapping, Error *error)
{
	Cached *cached;

	HASH_FIND(hh, writer->tables, &mapping->id, sizeof(mapping->id), cached);
	if (cached)
		return cached;
	if (HASH_COUNT(writer->tables) >= CACHED_TABLES)
	{
		if (!writer_flush(writer, error))
			return NULL;
		writer_forget(writer);
	}
	return open_table(writer, mapping, error);
}

/* How many rows the row may be written together with, itself included. */
static int64_t
company_of(const Writer *writer, int64_t row)
{
	int64_t company = INT64_MAX;

	for (int i = 0; i < writer->nsuspects && company > 1; i++)
	{
		RowRange range = writer->suspects[i];

		if (row >= range.first && row <= range.last)
			company = range.last - range.first < FEW_SUSPECTS ? 1 : FEW_SUSPECTS;
	}
	return company;
}

/* An arrival, and how it is written. */
typedef struct Entry
{
	Arrival row;
	Cached *cached;	 /* NULL if it is not to be written */
	bool alone;		 /* it is being written by itself */
	bool is_guarded; /* by a savepoint */
} Entry;

static void
make_dirty(Writer *writer, Cached *cached)
{
	if (cached->is_dirty)
		return;
	cached->is_dirty = true;
	cached->next_dirty = writer->dirty;
	writer->dirty = cached;
}

static bool
admit(Writer *writer, const Mapping *mapping, Entry *entry, Error *error)
{
	const Driver *driver = writer->target->driver;
	const Decision *decision = writer->decision;
	bool is_allowed =
		decision && decision_find_allowance(decision, mapping->source->oid, mapping->id, NULL);
	bool may_guard = is_allowed && driver->savepoint && writer->guard_from > 0;
	int64_t company = may_guard && writer->rows + 1 >= writer->guard_from
						  ? 1
						  : company_of(writer, writer->rows + 1);
	bool ends_suspects = writer->nsuspects > 0 && company_of(writer, writer->rows) < company;
	Cached *cached;

	entry->alone = company == 1;
	if (((ends_suspects || writer->rows - writer->rows_written >= company) &&
		 !writer_flush(writer, error)) ||
		(cached = entry->cached = find_table(writer, mapping, error)) == NULL)
		return false;
	writer->rows++;
	entry->row.table = &cached->table;
	row_map_tell(cached->table.map, entry->row.change, writer->versions.stamp);
	if (cached->discards || arrival_is_skipped(&entry->row, decision) ||
		(is_allowed && arrival_is_hopeless(&entry->row, writer->refused) &&
		 arrival_use_allowance(&entry->row, decision)))
	{
		entry->cached = NULL;
		return true;
	}
	make_dirty(writer, cached);
	entry->is_guarded = may_guard && entry->alone;
	return !entry->is_guarded || driver->savepoint(writer->target, SAVEPOINT_SET, error);
}

/* Undoes a guarded row that was rejected, so that the work can go on without it. */
static bool
recover(Writer *writer, const Entry *entry, Error *error)
{
	Error undoing;

	/* If the undo is rejected too, the row was not at fault, and the work is simply done again. */
	if (!writer->target->driver->savepoint(writer->target, SAVEPOINT_UNDO, &undoing))
	{
		*error = undoing;
		writer->fault = (Fault){0};
		return false;
	}
	arrival_use_allowance(&entry->row, writer->decision);
	writer_forget(writer);
	writer->rows_written = writer->rows_sent = writer->rows;
	writer->fault = (Fault){0};
	talloc_free_children(writer->fault_context);
	return true;
}

static bool
settle(Writer *writer, const Entry *entry, bool added, Error *error)
{
	bool is_full = arena_bytes(writer->arena) >= writer->batch_bytes ||
				   writer->rows - writer->rows_sent >= BATCH_ROWS;

	if (added &&
		(entry->alone ? writer_flush(writer, error) : !is_full || writer_send(writer, error)))
		return !entry->is_guarded ||
			   writer->target->driver->savepoint(writer->target, SAVEPOINT_RELEASE, error);

	/* Adding a row can flush its batch, so this row is known to be at fault only when alone. */
	if (!added)
		fail_batch(writer, entry->cached->mapping_id);
	if (entry->alone)
		arrival_blame(writer->fault_context, &entry->row, writer->decision, &writer->fault);
	return entry->is_guarded && error->kind == ERROR_REJECTED && writer->fault.may_be_skipped &&
		   recover(writer, entry, error);
}

bool
writer_change(Writer *writer, const Mapping *mapping, const Row *row, int64_t number, Error *error)
{
	bool is_whole = row->type != RECORD_DELETE && row->use != ROW_REMOVE &&
					(!row->rewrite || mapping->refill == REFILL_INSERT);
	Entry entry = {{.values = row->old ? row->old : row->new,
					.number = number,
					.new = row->new,
					.whole = is_whole ? row->new : NULL,
					.change = row}};

	if (!admit(writer, mapping, &entry, error))
		return false;
	if (entry.cached == NULL)
		return true;

	bool added = entry.cached->log ? log_writer_change(entry.cached->log, row, error)
								   : table_writer_change(&entry.cached->table, row, error);

	return settle(writer, &entry, added, error);
}

bool
writer_load(Writer *writer, const Mapping *mapping, Refill refill, const Value *values,
			Error *error)
{
	Entry entry = {{.values = values, .whole = values}};

	if (!admit(writer, mapping, &entry, error))
		return false;
	if (entry.cached == NULL)
		return true;

	bool added = entry.cached->log
					 ? log_writer_load(entry.cached->log, refill, values, error)
					 : table_writer_refill(&entry.cached->table, refill, values, error);

	return settle(writer, &entry, added, error);
}

bool
writer_remove(Writer *writer, const Mapping *mapping, const Value *row, Error *error)
{
	Cached *cached = find_table(writer, mapping, error);

	if (cached == NULL)
		return false;
	make_dirty(writer, cached);
	return table_writer_remove(&cached->table, row, error) &&
		   (arena_bytes(writer->arena) < writer->batch_bytes || writer_send(writer, error));
}

static Value
key_of(const Cached *cached, const Value *row)
{
	const TableWriter *table = &cached->table;

	return table->table->nkey > 0
			   ? row_forms_key(table->forms, row)
			   : row_forms_whole(table->forms, row, table->mapping->transform_digest != NULL);
}

bool
writer_source_key(Writer *writer, const Mapping *mapping, const Value *row, Value *key,
				  Error *error)
{
	Cached *cached = find_table(writer, mapping, error);
	Value *mapped;
	Error misfit;

	if (cached == NULL)
		return false;
	row_map_tell(cached->table.map, NULL, writer->versions.stamp);

	bool fits = (mapping->table->nkey > 0 ? row_map_key : row_map_row)(cached->table.map, row,
																	   &mapped, &misfit);

	*key = fits && mapped ? key_of(cached, mapped) : value_of_text(NULL);
	return true;
}

bool
writer_target_key(Writer *writer, const Mapping *mapping, const Value *row, Value *key,
				  Error *error)
{
	Cached *cached = find_table(writer, mapping, error);

	*key = cached ? key_of(cached, row) : value_of_text(NULL);
	return cached != NULL;
}
