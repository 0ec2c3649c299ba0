/* A trial's last part: a rollback must undo all that the engine counts on it to undo. */
#include "engine/trial/parts.h"

#define KEY_UNDONE "undone"

static const ScratchRow rows[] = {
	{{NULL, "1", "1"}}, {{NULL, "2", "2"}}, {{NULL, "3", "3"}}, {{NULL, "1", "0"}}};

static bool
note_key(void *is_there, const char *key, const char *value, Error *error)
{
	(void) key;
	(void) value;
	(void) error;
	return *(bool *) is_there = true;
}

static bool
change_and_undo(Scratch *scratch, Error *error)
{
	Target *target = scratch->target;
	const Driver *driver = target->driver;
	const Capabilities *can = driver->capabilities;
	TargetTable *after = table_copy(scratch, scratch->table);
	bool undoes_deletes = can->rollback != ROLLBACK_WRITES && !can->commits_in_parts;

	table_remove(after, 2);
	return driver->begin(target, false, error) &&
		   driver->write_state(target, KEY_UNDONE, "{}", error) &&
		   scratch_send(scratch, CHANGE_INSERT, &rows[2], 1, error) &&
		   scratch_send(scratch, CHANGE_UPDATE, &rows[3], 1, error) &&
		   scratch_send(scratch, CHANGE_DELETE, &rows[1], 1, error) &&
		   (!undoes_deletes ||
			driver->run(target, &(Step){STEP_DELETE, .before = scratch->table}, error)) &&
		   (can->rollback != ROLLBACK_ALL ||
			driver->run(target, &(Step){STEP_ALTER, .before = scratch->table, after}, error)) &&
		   driver->rollback(target, error);
}

bool
try_rollback(Scratch *scratch, Error *error)
{
	const char *subject = "a rollback";
	Target *target = scratch->target;
	const Driver *driver = target->driver;
	TargetTable *table = scratch_shape(scratch, false);
	TargetTable *actual;
	bool has_rows;
	bool has_key = false;

	scratch_add_column(scratch, table, 1, "id", "integer", true);
	scratch_add_column(scratch, table, 2, "n", "integer", false);
	if (!scratch_create(scratch, table, error) ||
		!scratch_write(scratch, CHANGE_INSERT, rows, 2, error) ||
		!(change_and_undo(scratch, error) || scratch_fail(scratch, error)))
		return scratch_note_refusal(scratch, subject, error);
	if (!driver->begin(target, true, error) ||
		!driver->read_state(target, KEY_UNDONE, note_key, &has_key, error) ||
		!driver->commit(target, error))
		return false;
	if (!scratch_inspect(scratch, table, &actual, &has_rows, error))
		return scratch_note_refusal(scratch, subject, error);
	if (has_key)
		scratch_note(scratch, subject, "it has left what was written to driftline's state");
	else if (actual == NULL || actual->ncolumns != table->ncolumns)
		scratch_note(scratch, subject, "it has left the table altered");
	else if (scratch_read(scratch, error))
		scratch_note(scratch, subject, scratch_difference(scratch, 2));
	else
		return scratch_note_refusal(scratch, subject, error);
	return true;
}
