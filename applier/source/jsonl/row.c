/* A row of the JSON stream. Every column has to be accounted for: a lost one is not a NULL. */
#include "source/jsonl/row.h"

#include <ctype.h>

#include "source/translate/emit.h"

typedef struct Cell
{
	JsonSpan value;
	int32_t lack; /* VALUE_ABSENT or VALUE_UNKNOWN, if the line says why it has no value */
} Cell;

const char *
jsonl_word(JsonlReader *jsonl, JsonSpan value)
{
	buffer_clear(&jsonl->word);
	if (json_scan_starts(value, '"'))
		json_scan_decode(value, &jsonl->word);
	return buffer_text(&jsonl->word);
}

uint32_t
jsonl_oid(JsonSpan value)
{
	uint64_t number = 0;

	for (const char *at = value.at; at && at < value.end; at++)
		if (!isdigit((unsigned char) *at) || (number = number * 10 + (*at - '0')) > UINT32_MAX)
			return 0;
	return (uint32_t) number;
}

/*
 * Fills the cells from an object of values or, if a lack is given, from an array of the names of
 * the columns that have none.
 */
static bool
fill_cells(JsonlReader *jsonl, const Description *table, JsonSpan list, int32_t lack, Cell *cells,
		   Error *error)
{
	JsonSpan name;
	JsonSpan value = {0};

	if (list.at && *list.at != (lack ? '[' : '{'))
		return error_set(error, ERROR_FAILED, "a list of the row's columns is malformed");
	for (int i = 0; json_scan_next(&list, lack ? NULL : &name, lack ? &name : &value); i++)
	{
		const char *word = jsonl_word(jsonl, name);

		if (i >= table->ncolumns || strcmp(table->columns[i].name, word) != 0)
			i = description_find_name(table, word);
		if (i < 0)
			return error_set(error, ERROR_FAILED, "table \"%s\" has no column \"%s\"",
							 table->qualified, word);
		if (cells[i].value.at || cells[i].lack)
			return error_set(error, ERROR_FAILED, "the row has column \"%s\" twice", word);
		if (json_scan_starts(value, '{') || json_scan_starts(value, '['))
			return error_set(error, ERROR_FAILED,
							 "the value of column \"%s\" is an object or an array", word);
		cells[i] = (Cell){value, lack};
	}
	return true;
}

static void
add_value(Buffer *out, Cell cell)
{
	JsonSpan value = cell.value;

	if (value.at == NULL || *value.at == 'n')
	{
		int32_t lack = value.at ? VALUE_NULL : cell.lack ? cell.lack : VALUE_ABSENT;

		emit_number(out, (uint32_t) lack, sizeof(lack));
		return;
	}

	size_t start = emit_open(out);

	if (*value.at == '"')
		json_scan_decode(value, out);
	else /* the text of a boolean is its first letter */
		buffer_add(out, value.at,
				   isalpha((unsigned char) *value.at) ? 1 : (size_t) (value.end - value.at));
	emit_close(out, start);
}

static void
add_tuple(Buffer *out, const Cell *cells, int count)
{
	emit_number(out, (uint64_t) count, sizeof(uint16_t));
	for (int i = 0; i < count; i++)
		add_value(out, cells[i]);
}

static bool
check_cells(char type, const Members *members, const Description *table, const Cell *old,
			const Cell *new, Error *error)
{
	bool is_keyless = json_scan_starts(members->keyless, 't');

	if ((type == RECORD_DELETE) != (members->new.at == NULL) ||
		(type == RECORD_INSERT && (members->old.at || members->unchanged.at)) ||
		(type == RECORD_DELETE && !members->old.at && !is_keyless))
		return error_set(error, ERROR_FAILED,
						 "the row's \"old\" and \"new\" do not suit its \"op\"");
	for (int i = 0; type != RECORD_DELETE && i < table->ncolumns; i++)
		if (!new[i].value.at && !new[i].lack)
			return error_set(error, ERROR_FAILED, "the row lacks column \"%s\"",
							 table->columns[i].name);
	for (int i = 0; i < table->nkey && !is_keyless; i++)
		if (!(members->old.at ? old : new)[table->key[i]].value.at)
			return error_set(error, ERROR_FAILED, "the row lacks key column \"%s\"",
							 table->columns[table->key[i]].name);
	return true;
}

bool
jsonl_add_row(JsonlReader *jsonl, char type, const Members *members, const Description *table,
			  Error *error)
{
	Buffer *out = &jsonl->records;
	Cell *old = NEW_ARRAY(jsonl, Cell, 2 * table->ncolumns);
	Cell *new = old + table->ncolumns;
	bool ok = fill_cells(jsonl, table, members->old, 0, old, error) &&
			  fill_cells(jsonl, table, members->new, 0, new, error) &&
			  fill_cells(jsonl, table, members->unchanged, VALUE_ABSENT, new, error) &&
			  fill_cells(jsonl, table, members->unknown, VALUE_UNKNOWN, new, error) &&
			  check_cells(type, members, table, old, new, error);
	size_t start =
		emit_open_row(out, type, jsonl_oid(members->oid), jsonl_oid(members->partition_oid),
					  (members->old.at ? RECORD_FLAG_OLD : 0) |
						  (json_scan_starts(members->keyless, 't') ? RECORD_FLAG_KEYLESS : 0) |
						  (json_scan_starts(members->rewrite, 't') ? RECORD_FLAG_REWRITE : 0));

	if (members->old.at)
		add_tuple(out, old, table->ncolumns);
	if (members->new.at)
		add_tuple(out, new, table->ncolumns);
	emit_close(out, start);
	talloc_free(old);
	return ok;
}
