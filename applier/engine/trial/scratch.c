#include "engine/trial/scratch.h"

#include <stdlib.h>

#include "model/value/fit.h"
#include "strategy/rules/type_rules.h"

#define SHOWN_BYTES 60

TargetTable *
scratch_shape(Scratch *scratch, bool has_other_name)
{
	return table_own(scratch, scratch->target->driver->capabilities->has_schemas,
					 text_format(scratch, "%s%s", scratch->name, has_other_name ? "_renamed" : ""));
}

void
scratch_set_type(Scratch *scratch, TargetColumn *column, const char *source, bool is_key)
{
	TypeChoice choice = type_rules_choose(scratch, scratch->scope, NULL, (TypeReference){source});

	if (is_key)
		choice = type_rules_for_key(scratch->target->driver->capabilities, choice);
	column->retyped = column->type && !type_same(column->type, choice.sql);
	column->type = choice.sql;
	column->holds = choice.holds;
	column->native = choice.native;
}

TargetColumn *
scratch_add_column(Scratch *scratch, TargetTable *table, int id, const char *name,
				   const char *source, bool is_key)
{
	TargetColumn column = {id, name, .not_null = is_key};

	scratch_set_type(scratch, &column, source, is_key);
	if (is_key)
		*APPEND(table, table->key, table->nkey) = id;
	return table_add(table, &column);
}

static Type
type_of(const Scratch *scratch, const TargetColumn *column)
{
	return scratch->target->driver->capabilities->parse_type(column->type);
}

/* Respells the value as the engine would for that column. Returns NULL, or why it does not fit. */
static const char *
fit(const TargetColumn *column, const Type *type, Value *value)
{
	return column->native ? NULL : fit_value(value, column->holds, type);
}

bool
scratch_fits(const Scratch *scratch, const TargetColumn *column, const char *text)
{
	Type type = type_of(scratch, column);
	Value value = value_of_text(text);

	return fit(column, &type, &value) == NULL;
}

bool
scratch_fail(Scratch *scratch, Error *error)
{
	Error later;

	if (error->kind == ERROR_REJECTED &&
		!scratch->target->driver->rollback(scratch->target, &later))
		*error = later;
	return false;
}

/* As in the engine, every commit changes the state. A driver may rely on that. */
static bool
commit(Scratch *scratch, Error *error)
{
	Target *target = scratch->target;

	return target->driver->write_state(target, KEY_TRIAL, text_of_number(++scratch->commits).text,
									   error) &&
		   target->driver->commit(target, error);
}

/* As the journal would run it, since a target may take nothing else in the same transaction. */
static bool
run_step(Scratch *scratch, const Step *step, Error *error)
{
	Target *target = scratch->target;
	const Driver *driver = target->driver;
	int count = 1;
	const Step *parts =
		driver->capabilities->rollback == ROLLBACK_ALL ? step : step_split(scratch, step, &count);

	for (int i = 0; i < count; i++)
		if (!driver->begin(target, false, error) || !driver->run(target, &parts[i], error) ||
			!commit(scratch, error))
			return scratch_fail(scratch, error);
	return true;
}

bool
scratch_step(Scratch *scratch, Step step, Error *error)
{
	step.before = scratch->table;
	if (!run_step(scratch, &step, error))
		return false;
	scratch->table = step.after ? table_copy(scratch, step.after) : step.before;
	for (int i = 0; i < scratch->table->ncolumns; i++)
	{
		scratch->table->columns[i].fill = NULL;
		scratch->table->columns[i].retyped = scratch->table->columns[i].cleared = false;
	}
	return true;
}

bool
scratch_inspect(Scratch *scratch, const TargetTable *name, TargetTable **found, bool *has_rows,
				Error *error)
{
	Target *target = scratch->target;

	return (target->driver->begin(target, true, error) &&
			target->driver->inspect(target, scratch, name, found, has_rows, error) &&
			target->driver->commit(target, error)) ||
		   scratch_fail(scratch, error);
}

/* It goes by what is there, since a trial that was killed may have left either name. */
bool
scratch_drop(Scratch *scratch, Error *error)
{
	for (int has_other_name = 0; has_other_name <= 1; has_other_name++)
	{
		const TargetTable *name = scratch_shape(scratch, has_other_name);
		TargetTable *found;
		bool has_rows;

		if (!scratch_inspect(scratch, name, &found, &has_rows, error))
			return false;
		if (found && !run_step(scratch, &(Step){STEP_DROP, .before = found}, error))
			return error_wrap(error, "could not drop the scratch table \"%s\"",
							  table_label(scratch, name));
	}
	return true;
}

bool
scratch_create(Scratch *scratch, TargetTable *table, Error *error)
{
	scratch->table = NULL;
	scratch->expected = (ScratchRows){0};
	return scratch_drop(scratch, error) &&
		   scratch_step(scratch, (Step){STEP_CREATE, .after = table}, error);
}

bool
scratch_send(Scratch *scratch, Change change, const ScratchRow *rows, int count, Error *error)
{
	Target *target = scratch->target;
	const TargetTable *table = scratch->table;
	SCOPED Arena *arena = arena_new(scratch);
	Batch *batch = batch_new(arena, table, arena);
	Type *types = NEW_ARRAY(arena, Type, table->ncolumns);
	Value values[SCRATCH_COLUMNS];
	bool missed = false;
	bool ok = true;

	for (int i = 0; i < table->ncolumns; i++)
		types[i] = type_of(scratch, &table->columns[i]);
	for (int row = 0; ok && row < count; row++)
	{
		for (int i = 0; ok && i < table->ncolumns; i++)
		{
			const TargetColumn *column = &table->columns[i];

			values[i] = value_of_text(rows[row].values[column->id]);

			const char *why = fit(column, &types[i], &values[i]);

			ok = !why || fit_reject(column, why, error);
		}
		ok = ok && (batch_add(batch, change, values) || write_reject_duplicate(error));
	}
	return (ok && batch_flush(batch, target, error) &&
			(!target->driver->await || target->driver->await(target, &missed, error)) &&
			(!missed || batch_missed(error))) ||
		   scratch_fail(scratch, error);
}

static bool
is_same_row(const TargetTable *table, const ScratchRow *a, const ScratchRow *b)
{
	for (int i = 0; i < (table->nkey > 0 ? 1 : table->ncolumns); i++)
		if (!text_equal(a->values[table->columns[i].id], b->values[table->columns[i].id]))
			return false;
	return true;
}

bool
scratch_write(Scratch *scratch, Change change, const ScratchRow *rows, int count, Error *error)
{
	Target *target = scratch->target;
	ScratchRows *expected = &scratch->expected;

	if (!target->driver->begin(target, false, error) ||
		!scratch_send(scratch, change, rows, count, error))
		return false;
	if (!commit(scratch, error))
		return scratch_fail(scratch, error);
	for (const ScratchRow *row = rows; row < rows + count; row++)
	{
		for (int i = 0; change != CHANGE_INSERT && change != CHANGE_LOAD && i < expected->count;
			 i++)
			if (is_same_row(scratch->table, &expected->items[i], row))
			{
				expected->items[i] = expected->items[--expected->count];
				break;
			}
		if (change != CHANGE_DELETE)
			*APPEND(scratch, expected->items, expected->count) = *row;
	}
	return true;
}

static bool
keep_row(void *argument, Value *values, Error *error)
{
	Scratch *scratch = argument;
	ScratchRow *row = APPEND(scratch, scratch->found.items, scratch->found.count);

	(void) error;
	*row = (ScratchRow){0};
	for (int i = 0; i < scratch->table->ncolumns; i++)
		if (values[i].length >= 0)
			row->values[scratch->table->columns[i].id] =
				text_slice(scratch, values[i].data, (size_t) values[i].length);
	return true;
}

bool
scratch_read(Scratch *scratch, Error *error)
{
	Target *target = scratch->target;

	scratch->found = (ScratchRows){0};
	return (target->driver->begin(target, true, error) &&
			target->driver->scan(target, scratch->table, keep_row, scratch, error) &&
			target->driver->commit(target, error)) ||
		   scratch_fail(scratch, error);
}

const char *
scratch_show(const Scratch *scratch, const char *text)
{
	if (text == NULL)
		return "NULL";

	size_t length = strlen(text);
	size_t shown = length > SHOWN_BYTES ? text_valid_length(text, SHOWN_BYTES) : length;
	const char *start = text_printable(scratch, text_slice(scratch, text, shown));

	return shown < length ? text_format(scratch, "\"%s...\" (%zu bytes)", start, length)
						  : text_format(scratch, "\"%s\"", start);
}

/* A row's name and one of its values, in the forms that are the same for equal values. */
typedef struct Cell
{
	const ScratchRow *row;
	const char *forms[2];
} Cell;

static int
compare_cells(const void *left, const void *right)
{
	const Cell *a = left;
	const Cell *b = right;
	int order = strcmp(a->forms[0], b->forms[0]);

	return order != 0 ? order : strcmp(a->forms[1], b->forms[1]);
}

static Cell *
list_cells(const void *ctx, const Scratch *scratch, const ScratchRows *rows, int column_id)
{
	Cell *cells = NEW_ARRAY(ctx, Cell, rows->count + 1);

	for (int part = 0; part < 2; part++)
	{
		const TargetColumn *column = table_find(scratch->table, part == 0 ? 1 : column_id);
		Type type = type_of(scratch, column);

		for (int i = 0; i < rows->count; i++)
		{
			Value value = value_of_text(rows->items[i].values[column->id]);
			Buffer form = buffer_make(cells);

			if (rows == &scratch->expected)
				fit(column, &type, &value);
			buffer_add_byte(&form, value.length < 0 ? '-' : '=');
			if (value.length >= 0)
				fit_canonical(&form, value, &type);
			cells[i].row = &rows->items[i];
			cells[i].forms[part] = buffer_text(&form);
		}
	}
	qsort(cells, (size_t) rows->count, sizeof(Cell), compare_cells);
	return cells;
}

const char *
scratch_difference(Scratch *scratch, int column_id)
{
	SCOPED void *ctx = memory_context(scratch);
	const Cell *wanted = list_cells(ctx, scratch, &scratch->expected, column_id);
	const Cell *found = list_cells(ctx, scratch, &scratch->found, column_id);

	while (wanted->row && found->row && compare_cells(wanted, found) == 0)
	{
		wanted++;
		found++;
	}
	if (!wanted->row && !found->row)
		return NULL;

	int order = !found->row ? -1 : !wanted->row ? 1 : strcmp(wanted->forms[0], found->forms[0]);
	const char *name = scratch_show(scratch, (order > 0 ? found : wanted)->row->values[1]);

	if (order != 0)
		return text_format(scratch, order < 0 ? "row %s is missing" : "row %s should not be there",
						   name);
	return text_format(scratch, "row %s should have %s, and has %s", name,
					   scratch_show(scratch, wanted->row->values[column_id]),
					   scratch_show(scratch, found->row->values[column_id]));
}

static void
add_finding(Scratch *scratch, const char *subject, const char *result, const char *detail)
{
	json_t *finding = json_object();

	document_set_text(finding, "subject", subject);
	document_set_text(finding, "result", result);
	document_set_text(finding, "detail", detail);
	json_array_append_new(scratch->findings, finding);
}

void
scratch_note(Scratch *scratch, const char *subject, const char *difference)
{
	add_finding(scratch, subject, difference ? "changed" : "ok", difference);
}

bool
scratch_note_refusal(Scratch *scratch, const char *subject, const Error *error)
{
	if (error->kind == ERROR_REJECTED)
		add_finding(scratch, subject, "refused",
					error->code[0]
						? text_format(scratch, "%s (SQLSTATE %s)", error->message, error->code)
						: error->message);
	return error->kind == ERROR_REJECTED;
}
