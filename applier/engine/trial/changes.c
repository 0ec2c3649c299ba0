/* A trial's third part: each kind of step. Each has a column of its own, by which it is judged. */
#include "engine/trial/parts.h"

#define FILL "it's a \\ \u00e9 "

enum
{
	ID = 1,
	RENAMED,
	WIDENED,
	LENGTHENED,
	CONVERTED,
	CLEARED,
	OPTIONAL,
	DEFAULTED,
	KEYED,
	LABEL,
	DAY,
	DROPPED,
	ADDED,
	FILLED,
	FILLED_TEXT,
	COLUMNS,
};

static const char *const types[] = {
	[ID] = "integer",		 [RENAMED] = "text",
	[WIDENED] = "integer",	 [LENGTHENED] = "character varying(5)",
	[CONVERTED] = "integer", [CLEARED] = "text",
	[OPTIONAL] = "integer",	 [DEFAULTED] = "integer",
	[KEYED] = "integer",	 [LABEL] = "character varying(63)",
	[DAY] = "date",			 [DROPPED] = "integer",
};

static const ScratchRow first_rows[] = {
	{{NULL, "1", "a", "2147483647", "abcde", "-10", "x", "1", "1", "11", "up", "2023-12-31", "1"}},
	{{NULL, "2", "b", "-1", "\u00e9 ", "20", "y", "2", "2", "12", "down", "2024-01-01", "2"}},
	{{NULL, "3", "c", "0", NULL, NULL, NULL, "3", NULL, "13", "Up", "2024-02-01", NULL}},
	{{NULL, "4", NULL, NULL, "d", "0", "z", "4", "4", "14", "down", NULL, "4"}},
};

typedef struct Alteration
{
	int column_id;
	const char *subject;
	const char *type;  /* that the column gets */
	const char *value; /* that the rows get, or that it can hold only afterwards */
	bool (*run)(Scratch *scratch, Error *error); /* for a step that is no ALTER */
} Alteration;

static TargetTable *
alter(Scratch *scratch, int id, const char *type, const char *value)
{
	TargetTable *after = table_copy(scratch, scratch->table);
	TargetColumn *column =
		id >= ADDED
			? scratch_add_column(scratch, after, id, text_format(scratch, "c%d", id), type, false)
			: table_find(after, id);

	if (id < ADDED && type)
		scratch_set_type(scratch, column, type, id == ID);
	if (id >= ADDED || id == DEFAULTED)
		column->default_value = value;
	column->fill = id >= ADDED ? value : NULL;
	column->cleared = id == CLEARED;
	column->not_null = id == FILLED || (column->not_null && id != OPTIONAL);
	if (id == RENAMED)
		column->name = "renamed";
	if (id == KEYED)
		*APPEND(after, after->key, after->nkey) = id;
	if (id == DROPPED)
		table_remove(after, id);
	return after;
}

/* The new row gets what only the new shape can hold. */
static bool
run_alter(Scratch *scratch, const Alteration *alteration, ScratchRow *new_row, Error *error)
{
	int id = alteration->column_id;
	const char *value = alteration->value;

	if (!scratch_step(scratch,
					  (Step){STEP_ALTER, .after = alter(scratch, id, alteration->type, value)},
					  error))
		return false;
	for (int i = 0; (id >= ADDED || id == CLEARED) && i < scratch->expected.count; i++)
		scratch->expected.items[i].values[id] = id == CLEARED ? NULL : value;
	if (value || id == OPTIONAL)
		new_row->values[id] = value;
	return true;
}

static bool
relabel(Scratch *scratch, Error *error)
{
	Step step = {STEP_RELABEL, .column_id = LABEL};

	text_list_add(scratch, &step.from, "up");
	text_list_add(scratch, &step.to, "risen");
	if (!scratch_step(scratch, step, error))
		return false;
	scratch->expected.items[0].values[LABEL] = "risen";
	return true;
}

static bool
delete_range(Scratch *scratch, Error *error)
{
	Bound bound = {DAY, .from = "2024-01-01", .to = "2024-02-01"};

	if (!scratch_step(scratch, (Step){STEP_DELETE, .bounds = &bound, .nbounds = 1}, error))
		return false;
	scratch->expected.items[1] = scratch->expected.items[--scratch->expected.count];
	return true;
}

static bool
rename_table(Scratch *scratch, Error *error)
{
	TargetTable *after = table_copy(scratch, scratch->table);

	after->name = scratch_shape(scratch, true)->name;
	return scratch_step(scratch, (Step){STEP_RENAME, .after = after}, error);
}

static const Alteration alterations[] = {
	{ADDED, "adding a column", "integer"},
	{FILLED, "adding a NOT NULL column with a default", "integer", "7"},
	{FILLED_TEXT, "adding a column of text with a default", "text", FILL},
	{RENAMED, "renaming a column"},
	{WIDENED, "changing integer to bigint", "bigint", "5000000000"},
	{LENGTHENED, "lengthening a varchar", "character varying(9)", "abcdefghi"},
	{CONVERTED, "changing integer to text", "text", "ten"},
	{CLEARED, "changing a type without the values", "date", "2024-02-29"},
	{OPTIONAL, "dropping NOT NULL"},
	{DEFAULTED, "changing a default", NULL, "9"},
	{ID, "changing the type of the key", "bigint", "5000000000"},
	{KEYED, "changing the key"},
	{DROPPED, "dropping a column"},
	{LABEL, "renaming an enum's label", .run = relabel},
	{DAY, "deleting a range of dates", .run = delete_range},
	{ID, "renaming a table", .run = rename_table},
};

static const char *
judge(Scratch *scratch, const TargetTable *actual, int id)
{
	if (id != DROPPED)
		return scratch_difference(scratch, id);
	return actual && actual->ncolumns == scratch->table->ncolumns
			   ? NULL
			   : "the server's catalog lists other columns than the table should have";
}

static bool
run_steps(Scratch *scratch, Error *error)
{
	bool is_done[LENGTH_OF(alterations)];
	ScratchRow new_row = first_rows[LENGTH_OF(first_rows) - 1];
	TargetTable *actual;
	bool has_rows;

	new_row.values[ID] = "5";
	for (size_t i = 0; i < LENGTH_OF(alterations); i++)
	{
		const Alteration *each = &alterations[i];

		is_done[i] =
			each->run ? each->run(scratch, error) : run_alter(scratch, each, &new_row, error);
		if (!is_done[i] && !scratch_note_refusal(scratch, each->subject, error))
			return false;
	}
	if ((!scratch_write(scratch, CHANGE_INSERT, &new_row, 1, error) &&
		 !scratch_note_refusal(scratch, "a row for the altered table", error)) ||
		!scratch_read(scratch, error) ||
		!scratch_inspect(scratch, scratch->table, &actual, &has_rows, error))
		return false;
	for (size_t i = 0; i < LENGTH_OF(alterations); i++)
		if (is_done[i])
			scratch_note(scratch, alterations[i].subject,
						 judge(scratch, actual, alterations[i].column_id));
	return true;
}

static bool
empty_table(Scratch *scratch, Error *error)
{
	const char *subject = "emptying a table";
	TargetTable *actual;
	bool has_rows;

	if (!scratch_step(scratch, (Step){STEP_DELETE}, error) ||
		!scratch_inspect(scratch, scratch->table, &actual, &has_rows, error))
		return scratch_note_refusal(scratch, subject, error);
	scratch_note(scratch, subject, has_rows ? "it still has rows" : NULL);
	return true;
}

bool
try_changes(Scratch *scratch, Error *error)
{
	TargetTable *table = scratch_shape(scratch, false);

	for (int id = ID; id < ADDED; id++)
		scratch_add_column(scratch, table, id, text_format(scratch, "c%d", id), types[id], id == ID)
			->not_null |= id == OPTIONAL || id == KEYED;
	table_find(table, DEFAULTED)->default_value = "1";
	if (!scratch_create(scratch, table, error) ||
		!scratch_write(scratch, CHANGE_INSERT, first_rows, LENGTH_OF(first_rows), error) ||
		!run_steps(scratch, error))
		return scratch_note_refusal(scratch, "a table to alter", error);
	return empty_table(scratch, error);
}
