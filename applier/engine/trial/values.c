/* A trial's first part: each type's limits, written in each of the ways that a driver has. */
#include "engine/trial/parts.h"

#define MOST_VALUES 12

/* Longer than any server's short strings, and than a piece that is fetched at once. */
#define LONG_REPEATS 4000

typedef struct Sample
{
	const char *type;
	const char *values[MOST_VALUES];
	const char *long_value[2]; /* a start, and what is repeated after it */
} Sample;

/* Those that the target's type cannot hold are left out, since they would pause it. */
static const Sample samples[] = {
	{"boolean", {"t", "f"}},
	{"smallint", {"-32768", "32767"}},
	{"integer", {"-2147483648", "2147483647", "0"}},
	{"bigint", {"-9223372036854775808", "9223372036854775807", "9007199254740993"}},
	{"numeric(5,2)", {"-999.99", "0.01", "1.50"}},
	{"numeric(38,10)",
	 {"-9999999999999999999999999999.9999999999", "0.0000000001", "9007199254740993.0000000000"}},
	{"numeric",
	 {"0.1", "-1234567890123456789012345678.0123456789", "0.000000000000000000000000000001",
	  "NaN"}},
	{"real", {"0.1", "-3.4028235e+38", "1.1754944e-38", "16777216", "NaN", "Infinity"}},
	{"double precision",
	 {"0.30000000000000004", "1.7976931348623157e+308", "-2.2250738585072014e-308", "5e-324", "NaN",
	  "-Infinity"}},
	{"text",
	 {"", " ", " a ", "NULL", "\\N", "007", "a\tb\r\nc\\\nd\\", "'\"%_?{$1},",
	  "na\u00efve e\u0301 \u6570\u636e \U0001F9AD", "\x01\x7f"},
	 {"", "\u00e9\U0001F9AD'\\ x"}},
	{"character varying(3)", {"aB ", "\u6570\u636e\u00e9", "\U0001F9AD\U0001F9AD\U0001F9AD"}},
	{"character(5)", {"ab   ", "\u00e9\u6570cde"}},
	{"bytea", {"\\x", "\\x00", "\\x5c0a0927ff0000"}, {"\\x", "00ff7f"}},
	{"date",
	 {"2024-02-29", "0001-01-01", "9999-12-31", "1582-10-10", "1500-03-01", "0001-01-01 BC",
	  "infinity"}},
	{"time without time zone", {"00:00:00", "00:00:00.000001", "23:59:59.999999", "24:00:00"}},
	{"timestamp without time zone",
	 {"1969-12-31 23:59:59.999999", "2040-01-01 00:00:00", "0001-01-01 00:00:00",
	  "9999-12-31 23:59:59.999999", "2025-03-30 02:30:00.123456", "2025-03-09 02:30:00",
	  "-infinity"}},
	{"timestamp with time zone",
	 {"2025-10-26 00:30:00.5+00", "2025-11-02 06:30:00.000001+00", "0001-01-01 00:00:00+00",
	  "9999-12-31 23:59:59.999999+00", "infinity"}},
	{"interval", {"2 days 03:00:00.5", "-1 years -2 mons +3 days -00:00:00.000001"}},
	{"uuid", {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000"}},
	{"json", {"{\"b\": 1,  \"a\": 1e2, \"b\": \"\\u00e9\"}"}},
	{"jsonb", {"{\"n\": 1.000000000000000000001, \"s\": \"\u00e9\\n\"}", "null"}},
	{"integer[]", {"{}", "{1,NULL}"}},
	{"text[]", {"{\"a b\",\"\",NULL,\"NULL\"}"}},
};

#define COLUMN_OF(sample) ((sample) + 2)

static const char *
repeat(const void *ctx, const char *const *parts)
{
	Buffer text = buffer_make(ctx);

	buffer_add_text(&text, parts[0]);
	for (int i = 0; i < LONG_REPEATS; i++)
		buffer_add_text(&text, parts[1]);
	return buffer_text(&text);
}

/* Each row has one value of each type, while those last. The last row has the long ones. */
static ScratchRow *
list_rows(Scratch *scratch)
{
	ScratchRow *rows = NEW_ARRAY(scratch, ScratchRow, MOST_VALUES);

	for (int i = 0; i < (int) LENGTH_OF(samples); i++)
		for (int row = 0; row < MOST_VALUES; row++)
		{
			const char *text = row + 1 == MOST_VALUES && samples[i].long_value[0]
								   ? repeat(scratch, samples[i].long_value)
								   : samples[i].values[row];

			if (scratch_fits(scratch, table_find(scratch->table, COLUMN_OF(i)), text))
				rows[row].values[COLUMN_OF(i)] = text;
		}
	return rows;
}

/* That many of the rows, with ids from the first on. Only the first round has the long values. */
static ScratchRow *
number_rows(Scratch *scratch, const ScratchRow *rows, int first, int count)
{
	ScratchRow *numbered = NEW_ARRAY(scratch, ScratchRow, count);

	for (int i = 0; i < count; i++)
	{
		if (rows)
			numbered[i] = rows[i < MOST_VALUES ? i : i % (MOST_VALUES - 1)];
		numbered[i].values[1] = text_copy(scratch, text_of_number(first + i).text);
	}
	return numbered;
}

static const char *
subject_of(Scratch *scratch, int sample)
{
	return text_format(scratch, "%s as %s", samples[sample].type,
					   table_find(scratch->table, COLUMN_OF(sample))->type);
}

static bool
try_row(Scratch *scratch, const ScratchRow *row, Error *error)
{
	Target *target = scratch->target;

	return target->driver->begin(target, false, error) &&
		   scratch_send(scratch, CHANGE_INSERT, row, 1, error) &&
		   target->driver->rollback(target, error);
}

/* Takes out the values that the target refuses, unless it refuses even a row that has none. */
static bool
sift(Scratch *scratch, ScratchRow *row, Error *error)
{
	if (!try_row(scratch, &(ScratchRow){.values[1] = "0"}, error))
		return false;
	for (int i = 0; i < (int) LENGTH_OF(samples); i++)
	{
		const char **value = &row->values[COLUMN_OF(i)];
		ScratchRow lone = {.values[1] = "0"};

		if ((lone.values[COLUMN_OF(i)] = *value) == NULL || try_row(scratch, &lone, error))
			continue;
		if (!scratch_note_refusal(scratch,
								  text_format(scratch, "%s in %s", scratch_show(scratch, *value),
											  subject_of(scratch, i)),
								  error))
			return false;
		*value = NULL;
	}
	return true;
}

/* The ids in a finding say which way it was: alone from 100, by update from 200, and so on. */
static bool
write_rows(Scratch *scratch, ScratchRow *rows, Error *error)
{
	for (int i = 0; i < MOST_VALUES; i++)
		if (!scratch_write(scratch, CHANGE_INSERT, number_rows(scratch, &rows[i], 100 + i, 1), 1,
						   error) &&
			(error->kind != ERROR_REJECTED || !sift(scratch, &rows[i], error) ||
			 !scratch_write(scratch, CHANGE_INSERT, number_rows(scratch, &rows[i], 100 + i, 1), 1,
							error)))
			return false;

	int bulk = (int) scratch->target->driver->capabilities->bulk_rows + 3 * MOST_VALUES;
	const ScratchRow *updates = number_rows(scratch, rows, 200, MOST_VALUES);

	if (!scratch_write(scratch, CHANGE_INSERT, number_rows(scratch, NULL, 200, MOST_VALUES),
					   MOST_VALUES, error) ||
		!scratch_write(scratch, CHANGE_INSERT, number_rows(scratch, NULL, 300, MOST_VALUES),
					   MOST_VALUES, error))
		return false;
	for (int i = 0; i < MOST_VALUES; i++)
		if (!scratch_write(scratch, CHANGE_UPDATE, &updates[i], 1, error))
			return false;
	return scratch_write(scratch, CHANGE_PUT, number_rows(scratch, rows, 300, 2 * MOST_VALUES),
						 2 * MOST_VALUES, error) &&
		   scratch_write(scratch, CHANGE_LOAD, number_rows(scratch, rows, 1000, bulk), bulk, error);
}

bool
try_values(Scratch *scratch, Error *error)
{
	TargetTable *table = scratch_shape(scratch, false);

	scratch_add_column(scratch, table, 1, "id", "integer", true);
	for (int i = 0; i < (int) LENGTH_OF(samples); i++)
		scratch_add_column(scratch, table, COLUMN_OF(i), text_format(scratch, "c%d", COLUMN_OF(i)),
						   samples[i].type, false);
	if (!scratch_create(scratch, table, error))
		return scratch_note_refusal(scratch, "a table with every type", error);

	bool is_written = write_rows(scratch, list_rows(scratch), error);

	if (!is_written && !scratch_note_refusal(scratch, "a row with every type", error))
		return false;
	if (!scratch_read(scratch, error))
		return scratch_note_refusal(scratch, "a query for every type", error);
	for (int i = 0; i < (int) LENGTH_OF(samples); i++)
	{
		const char *difference = scratch_difference(scratch, COLUMN_OF(i));

		if (difference || is_written)
			scratch_note(scratch, subject_of(scratch, i), difference);
	}
	return true;
}
