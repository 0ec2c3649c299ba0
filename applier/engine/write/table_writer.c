#include "engine/write/table_writer.h"

bool
table_writer_identifies(const Mapping *mapping, const Row *row)
{
	if (row->keyless)
		return false;
	if (mapping->table->nkey > 0)
		return true;

	/* The source has a key that the target lacks, so only a whole old row will do. */
	for (int i = 0; row->old && i < row->ncolumns; i++)
		if (row->old[i].length < VALUE_NULL)
			return false;
	return row->old != NULL;
}

bool
table_writer_flush(TableWriter *writer, Error *error)
{
	writer->is_inspected = false;
	return writer->versions ? versions_flush(writer->versions, error)
							: batch_flush(writer->batch, writer->target, error);
}

static bool
write_now(TableWriter *writer, const Value *old, const Value *row, bool *found, Error *error)
{
	return writer->versions
			   ? versions_write_now(writer->versions, old, row, found, error)
			   : batch_write_now(writer->batch, writer->target, old, row, found, error);
}

static bool
is_complete(const TableWriter *writer, const Value *row)
{
	for (int i = 0; i < writer->table->ncolumns; i++)
		if (row[i].length == VALUE_ABSENT && table_is_mapped(&writer->table->columns[i]))
			return false;
	return true;
}

static bool
look_for_own_columns(TableWriter *writer, Error *error)
{
	const Driver *driver = writer->target->driver;

	/* A key-value store has no shape to look at: any of its rows may have a field of the user's. */
	if (driver->capabilities->rollback == ROLLBACK_WRITES)
		return writer->has_own_columns = true;
	if (writer->is_inspected)
		return true;

	void *ctx = memory_context(NULL);
	TargetTable *real = NULL;
	bool has_rows;

	writer->is_inspected =
		driver->inspect(writer->target, ctx, writer->table, &real, &has_rows, error);
	writer->has_own_columns = mapping_finds_own_column(writer->mapping, writer->table, real,
													   driver->capabilities->names_ignore_case);
	writer->fires_triggers = real && real->fires_triggers;
	talloc_free(ctx);
	return writer->is_inspected;
}

static bool
add_to_batch(TableWriter *writer, Change change, const Value *row, Error *error)
{
	/* What cannot be combined is left for the target to judge. */
	return batch_add(writer->batch, change, row) ||
		   (batch_flush(writer->batch, writer->target, error) &&
			batch_add(writer->batch, change, row));
}

/* Keeps the source's order, for a row that would lose something by being deleted and inserted. */
static bool
update_alone(TableWriter *writer, Change change, const Value *row, Error *error)
{
	if (!batch_flush(writer->batch, writer->target, error))
		return false;
	batch_split_updates(writer->batch, false);

	bool ok = add_to_batch(writer, change, row, error) &&
			  batch_flush(writer->batch, writer->target, error);

	batch_split_updates(writer->batch, true);
	return ok;
}

static bool
add(TableWriter *writer, Change change, const Value *row, Error *error)
{
	bool removes = change == CHANGE_DELETE || change == CHANGE_REMOVE;

	if (writer->versions)
		return versions_add(writer->versions, change, row, false, error);
	if (!writer->is_careful || change == CHANGE_INSERT || change == CHANGE_LOAD)
		return add_to_batch(writer, change, row, error);
	if (removes || writer->table->nkey == 0)
		return (!batch_has_inserts(writer->batch) ||
				batch_flush(writer->batch, writer->target, error)) &&
			   add_to_batch(writer, change, row, error);
	if (!look_for_own_columns(writer, error))
		return false;
	return writer->has_own_columns || writer->fires_triggers || !is_complete(writer, row)
			   ? update_alone(writer, change, row, error)
			   : add_to_batch(writer, change, row, error);
}

/* Whether a script, a strategy or a copy can explain a row's being missing. */
static bool
is_lenient(const TableWriter *writer)
{
	return writer->merges || writer->mapping->missed_updates ||
		   (writer->mapping->transform_digest && writer->table->nkey > 0);
}

static void
omit(const TableWriter *writer, Value *row, Origin origin)
{
	for (int i = 0; i < writer->table->ncolumns; i++)
		if (writer->table->columns[i].origin == origin)
			row[i].length = VALUE_ABSENT;
}

static bool
is_same_key(const TableWriter *writer, const Value *key, const Value *row)
{
	for (int i = 0; i < writer->table->ncolumns; i++)
		if (key[i].length != VALUE_ABSENT && !value_equal(key[i], row[i]))
			return false;
	return true;
}

/* A type rule can make two keys one. The delete that shows it is rolled back with the rest. */
static bool
check_key_is_free(TableWriter *writer, const Value *row, Error *error)
{
	bool found = false;

	if (!writer->guards_key || !row_map_may_share_key(writer->map, row))
		return true;
	return write_now(writer, row, NULL, &found, error) && (!found || write_reject_duplicate(error));
}

static bool
insert_new(TableWriter *writer, const Value *row, Error *error)
{
	return check_key_is_free(writer, row, error) && add(writer, CHANGE_INSERT, row, error);
}

static bool
insert(TableWriter *writer, const Value *row, Error *error)
{
	return writer->merges || writer->mapping->preserved_rows ? add(writer, CHANGE_PUT, row, error)
															 : insert_new(writer, row, error);
}

static bool
make_room(TableWriter *writer, const Value *key, const Value *row, Error *error)
{
	if (row_map_same_key(writer->map, key, row))
		return true;
	return writer->merges || writer->mapping->preserved_rows
			   ? add(writer, CHANGE_REMOVE, row, error)
			   : check_key_is_free(writer, row, error);
}

/* Sets the diverged columns to the length given, and says whether there were any. */
static bool
blank_diverged(const TableWriter *writer, Value *row, int32_t length)
{
	bool any = false;

	for (int i = 0; i < writer->table->ncolumns; i++)
		if (writer->table->columns[i].diverged)
		{
			any = true;
			if (row)
				row[i].length = length;
		}
	return any;
}

/* Deletes the row or, if there is a new one, updates it to that. */
static bool
change_keyless(TableWriter *writer, const Value *source, const Value *new, Error *error)
{
	Value *old;
	bool found = false;

	if (!row_map_row(writer->map, source, &old, error))
		return false;
	if (old == NULL)
		return !new || insert(writer, new, error);
	omit(writer, old, ORIGIN_KEPT);
	for (int i = 0; i < writer->table->ncolumns; i++)
		if (!row_map_repeats(writer->map, &writer->table->columns[i]))
			old[i].length = VALUE_ABSENT;
	if (!new && !blank_diverged(writer, NULL, 0))
		return add(writer, is_lenient(writer) ? CHANGE_REMOVE : CHANGE_DELETE, old, error);

	/* The row has the source's values if it has been written since; else NULLs, or old values. */
	for (int32_t blank = VALUE_NULL; !found && blank >= VALUE_ABSENT - 1; blank--)
	{
		if (!write_now(writer, old, new, &found, error))
			return false;
		blank_diverged(writer, old, blank < VALUE_ABSENT ? VALUE_ABSENT : blank);
	}
	if (found || !is_lenient(writer))
		return found || batch_missed(error);
	return !new || insert(writer, new, error);
}

/* A delete and an insert would be quicker, but would lose the values of the user's own columns. */
static bool
update_keyless(TableWriter *writer, const Row *source, Error *error)
{
	Value *mapped;

	if (!row_map_row(writer->map, source->new, &mapped, error))
		return false;

	/* Mapping the old row reuses that storage. */
	Value *new = mapped ? NEW_ARRAY(writer->map, Value, writer->table->ncolumns) : NULL;

	for (int i = 0; new &&i < writer->table->ncolumns; i++)
	{
		new[i] = mapped[i];
		if (new[i].length >= 0)
			new[i].data = text_slice(new, mapped[i].data, (size_t) mapped[i].length);
	}

	bool ok = change_keyless(writer, source->old, new, error);

	talloc_free(new);
	return ok;
}

/*
 * Unchanged TOAST values, and those of the user's own columns, are only in the target's row, so
 * that very row has to be updated.
 */
static bool
update_in_place(TableWriter *writer, const Value *key, const Value *row, bool moves, Error *error)
{
	bool found = false;

	if (!moves && !is_lenient(writer))
		return add(writer, CHANGE_UPDATE, row, error);
	if ((moves && !make_room(writer, key, row, error)) ||
		!write_now(writer, key, row, &found, error))
		return false;
	if (found || !is_lenient(writer))
		return found || batch_missed(error);
	if (is_complete(writer, row))
		return insert(writer, row, error);

	/* The copy reads the row again. */
	if (writer->merges)
		return true;
	error_format(
		error, ERROR_REJECTED,
		"an update brings a row into the target, but the WAL lacks its unchanged TOAST values");
	return error_hint(error, "Copy the table again with \"driftline resync\". To keep this from "
							 "recurring, give it REPLICA IDENTITY FULL at the source.");
}

static bool
change_keyed(TableWriter *writer, const Row *source, Error *error)
{
	Change removal = is_lenient(writer) ? CHANGE_REMOVE : CHANGE_DELETE;
	Value *key = NULL;
	Value *row = NULL;

	if (source->new && !row_map_row(writer->map, source->new, &row, error))
		return false;
	if ((source->old || !row) &&
		!row_map_key(writer->map, source->old ? source->old : source->new, &key, error))
		return false;
	if (row == NULL)
		return add(writer, removal, key, error);

	bool moves = key && !is_same_key(writer, key, row);

	if (moves && !look_for_own_columns(writer, error))
		return false;
	if (!is_complete(writer, row) || (moves && writer->has_own_columns))
		return update_in_place(writer, key ? key : row, row, moves, error);
	if (moves)
		return add(writer, removal, key, error) && insert(writer, row, error);
	return add(writer, is_lenient(writer) ? CHANGE_PUT : CHANGE_UPDATE, row, error);
}

static bool
remove_old_key(TableWriter *writer, const Row *source, Error *error)
{
	Value *key;

	if (source->old == NULL || writer->table->nkey == 0)
		return true;
	return row_map_key(writer->map, source->old, &key, error) &&
		   add(writer, CHANGE_REMOVE, key, error);
}

bool
table_writer_change(TableWriter *writer, const Row *source, Error *error)
{
	Value *row;

	writer->merges = source->use == ROW_MERGE && writer->table->nkey > 0;
	if (source->use == ROW_REMOVE)
		return remove_old_key(writer, source, error);
	if (source->rewrite)
		return table_writer_refill(writer, writer->mapping->refill, source->new, error);
	if (writer->merges || (source->type != RECORD_INSERT && writer->table->nkey > 0))
		return change_keyed(writer, source, error);
	if (source->old && source->new && !look_for_own_columns(writer, error))
		return false;
	if (source->old && source->new && (writer->has_own_columns || writer->versions))
		return update_keyless(writer, source, error);
	if (source->old && !change_keyless(writer, source->old, NULL, error))
		return false;
	return source->new == NULL || (row_map_row(writer->map, source->new, &row, error) &&
								   (!row || insert(writer, row, error)));
}

/* Only the stale columns are the rewrite's to change; the others may not even fit. */
static const Value *
only_stale(const TableWriter *writer, const Value *source)
{
	const Mapping *mapping = writer->mapping;

	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const TargetColumn *column = table_find(mapping->table, mapping->bindings[i].id);
		bool wanted = column && (column->stale || table_in_key(mapping->table, column->id));

		writer->spare[i] = wanted ? source[i] : (Value){NULL, VALUE_ABSENT};
	}
	return writer->spare;
}

bool
table_writer_refill(TableWriter *writer, Refill refill, const Value *source, Error *error)
{
	Value *row;

	if (refill == REFILL_SKIP)
		return true;
	if (!row_map_row(writer->map, refill == REFILL_UPDATE ? only_stale(writer, source) : source,
					 &row, error))
		return false;
	if (row == NULL)
		return refill != REFILL_MIRROR || (row_map_key(writer->map, source, &row, error) &&
										   add(writer, CHANGE_REMOVE, row, error));
	if (refill == REFILL_INSERT)
		return writer->mapping->source->nkey == 0 || row_map_may_share_key(writer->map, row)
				   ? insert_new(writer, row, error)
				   : add(writer, CHANGE_LOAD, row, error);
	omit(writer, row, ORIGIN_KEPT);

	Change change = refill == REFILL_UPDATE ? CHANGE_UPDATE : CHANGE_PUT;

	if (writer->versions)
		return versions_add(writer->versions, change, row, true, error);
	if (refill != REFILL_UPDATE)
		batch_expect_same(writer->batch);
	return add(writer, change, row, error);
}

bool
table_writer_remove(TableWriter *writer, const Value *key, Error *error)
{
	return add(writer, CHANGE_REMOVE, key, error);
}
