/* A target in memory, for tests of the engine. It can be made to fail at chosen moments. */
#ifndef MEMORY_DRIVER_H
#define MEMORY_DRIVER_H

#include "target/target.h"

/* A row with this value is rejected. */
#define BAD_VALUE "bad"

/* Each version is {"state": {KEY: TEXT}, "tables": {NAME: {"shape", "rows": [{COLUMN: TEXT}]}}}. */
static struct
{
	json_t *committed;
	json_t *open;
	int rows_written;
	int calls;		/* to commit and to run */
	int fatal_call; /* takes effect, and then reports a lost connection; 0 for none */
} memory;

static const Driver memory_driver;

static Capabilities memory_capabilities = {
	.name = "memory",
	.types = {[SEMANTIC_TEXT] = "text"},
	.parse_type = type_parse,
};

static void
memory_reset(Rollback rollback)
{
	json_decref(memory.committed);
	json_decref(memory.open);
	memset(&memory, 0, sizeof(memory));
	memory.committed = json_pack("{s{}s{}}", "state", "tables");
	memory_capabilities.rollback = rollback;
}

static json_t *
memory_table(const json_t *version, const char *name)
{
	return json_object_get(json_object_get(version, "tables"), name);
}

static bool
memory_answer(Error *error)
{
	return ++memory.calls != memory.fatal_call ||
		   error_set(error, ERROR_TRANSIENT, "the answer was lost");
}

static Target *
memory_open(const void *context, const char *url, const char *pipeline, Error *error)
{
	Target *target = NEW(context, Target);

	(void) url;
	(void) error;
	*target = (Target){&memory_driver, pipeline};
	return target;
}

static bool
memory_claim(Target *target, bool *claimed, Error *error)
{
	(void) target;
	(void) error;
	return *claimed = true;
}

static bool
memory_activity(Target *target, const void *context, Activity *activity, Error *error)
{
	(void) target;
	(void) context;
	(void) error;
	*activity = (Activity){0};
	return true;
}

static bool
memory_rollback(Target *target, Error *error)
{
	(void) target;
	(void) error;
	json_decref(memory.open);
	memory.open = json_deep_copy(memory.committed);
	return true;
}

static bool
memory_begin(Target *target, bool read_only, Error *error)
{
	(void) read_only;
	return memory_rollback(target, error);
}

static bool
memory_commit(Target *target, Error *error)
{
	(void) target;
	json_decref(memory.committed);
	memory.committed = json_deep_copy(memory.open);
	return memory_answer(error);
}

static bool
memory_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
				  Error *error)
{
	const char *key;
	json_t *value;

	(void) target;
	json_object_foreach(json_object_get(memory.open, "state"), key, value)
		if (text_starts_with(key, prefix) && !visit(argument, key, json_string_value(value), error))
			return false;
	return true;
}

static bool
memory_write_state(Target *target, const char *key, const char *value, Error *error)
{
	(void) target;
	(void) error;
	json_object_del(json_object_get(memory.open, "state"), key);
	document_set_text(json_object_get(memory.open, "state"), key, value);
	return true;
}

static bool
memory_inspect(Target *target, const void *context, const TargetTable *name, TargetTable **found,
			   bool *has_rows, Error *error)
{
	const json_t *table = memory_table(memory.open, name->name);

	(void) target;
	(void) error;
	*found = table_load(context, json_object_get(table, "shape"));
	*has_rows = json_array_size(json_object_get(table, "rows")) > 0;
	return true;
}

static TextList
memory_render(const void *context, const Step *step)
{
	(void) context;
	(void) step;
	return (TextList){0};
}

/* Like a server, it refuses to add a column twice. */
static bool
memory_alter(json_t *table, const Step *step, Error *error)
{
	const TargetTable *real = table_load(step->after, json_object_get(table, "shape"));
	json_t *rows = json_array();

	for (int i = 0; i < step->after->ncolumns; i++)
		if (!table_find(step->before, step->after->columns[i].id) &&
			table_find_name(real, step->after->columns[i].name, false))
			return error_set(error, ERROR_REJECTED, "the column is already there");
	DOCUMENT_EACH(old, table, "rows")
	{
		json_t *row = json_object();

		for (int i = 0; i < step->after->ncolumns; i++)
		{
			const TargetColumn *now = &step->after->columns[i];
			const TargetColumn *was = table_find(step->before, now->id);

			document_set_text(row, now->name,
							  was && !now->fill ? document_text(old, was->name) : now->fill);
		}
		json_array_append_new(rows, row);
	}
	json_object_set_new(table, "rows", rows);
	return json_object_set_new(table, "shape", table_save(step->after)) == 0;
}

static bool
memory_run(Target *target, const Step *step, Error *error)
{
	const char *name = step_table(step)->name;

	if (step->kind == STEP_CREATE)
		json_object_set_new(json_object_get(memory.open, "tables"), name,
							json_pack("{sos[]}", "shape", table_save(step->after), "rows"));
	else if (step->kind != STEP_ALTER)
		return error_set(error, ERROR_FAILED, "the tests have no use for this step");
	else if (!memory_alter(memory_table(memory.open, name), step, error))
		return false;
	return memory_capabilities.rollback == ROLLBACK_ALL ? memory_answer(error)
														: memory_commit(target, error);
}

static bool
memory_matches(const json_t *row, const Write *write, const Value *wanted)
{
	for (int i = 0; i < write->nmatch; i++)
		if (!value_is(wanted[write->match[i]],
					  document_text(row, write->table->columns[write->match[i]].name)))
			return false;
	return true;
}

static bool
memory_fill(json_t *row, const Write *write, const Value *values, Error *error)
{
	for (int i = 0; i < write->ncolumns; i++)
	{
		Value value = values[write->columns[i]];

		if (value_is(value, BAD_VALUE))
			return error_set(error, ERROR_REJECTED, "the value '" BAD_VALUE "' is refused");
		json_object_set_new(row, write->table->columns[write->columns[i]].name,
							value.length < 0 ? json_null()
											 : json_stringn(value.data, (size_t) value.length));
	}
	return true;
}

static bool
memory_write(Target *target, const Write *write, size_t *found, Error *error)
{
	json_t *table = memory_table(memory.open, write->table->name);
	json_t *rows = json_object_get(table, "rows");

	(void) target;
	*found = 0;
	memory.rows_written += (int) write->nrows;
	for (size_t i = 0; i < write->nrows; i++)
	{
		const Value *old = write->old_rows ? write->old_rows[i] : write->rows[i];
		size_t at = 0;

		while (
			at < json_array_size(rows) &&
			(write->kind == WRITE_INSERT || !memory_matches(json_array_get(rows, at), write, old)))
			at++;
		if (write->kind == WRITE_INSERT)
			document_append(table, "rows", json_object());
		if (at == json_array_size(rows))
			continue;
		++*found;
		if (write->kind == WRITE_DELETE)
			json_array_remove(rows, at);
		else if (!memory_fill(json_array_get(rows, at), write, write->rows[i], error))
			return false;
	}
	return true;
}

static const Driver memory_driver = {
	.capabilities = &memory_capabilities,
	.open = memory_open,
	.claim = memory_claim,
	.activity = memory_activity,
	.begin = memory_begin,
	.commit = memory_commit,
	.rollback = memory_rollback,
	.read_state = memory_read_state,
	.write_state = memory_write_state,
	.inspect = memory_inspect,
	.render = memory_render,
	.run = memory_run,
	.write = memory_write,
};

#endif
