/*
 * The Hive driver: writes. Most only add a line. The files are read for a row that has no key, and
 * for one that moves to another key with values that the WAL lacks.
 */
#include "drivers/hive/hive.h"

typedef struct Writing
{
	Hive *hive;
	const Write *write;
	HiveTable *table;
	int *places; /* of the fields, for each of the write's columns */
	Type *types;
	Value *fields;
	Buffer text; /* of the fields */
	Buffer row;
	json_t *wanted; /* for each text that identifies rows, the indexes of those not yet found */
	size_t *found;
} Writing;

static bool
place_columns(Writing *writing, Error *error)
{
	const TargetTable *table = writing->write->table;

	writing->places = NEW_ARRAY(writing, int, table->ncolumns);
	writing->types = NEW_ARRAY(writing, Type, table->ncolumns);
	writing->fields = NEW_ARRAY(writing, Value, writing->table->nfields);
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *column = hive_table_column(writing->table, &table->columns[i], error);

		if (column == NULL)
			return false;

		/* The engine has checked that the values fit this one. */
		Type checked = hive_parse_type(table->columns[i].type);

		writing->places[i] = column->id - 1;
		writing->types[i] = hive_parse_type(column->type);
		if (!type_equal(&checked, &writing->types[i]))
			return error_set(error, ERROR_REJECTED, "column \"%s\" is %s, not %s", column->name,
							 column->type, table->columns[i].type);
	}
	return true;
}

/* Sets the fields of those columns, and leaves the others unchanged. */
static bool
encode(Writing *writing, const Value *row, const int *columns, int count, Error *error)
{
	Buffer *text = &writing->text;

	buffer_clear(text);
	for (int i = 0; i < writing->table->nfields; i++)
		writing->fields[i] = value_of_text(HIVE_UNCHANGED);
	for (const int *at = columns; at < columns + count; at++)
	{
		size_t start = text->length;

		if (!hive_encode(text, &writing->write->table->columns[*at], &writing->types[*at], row[*at],
						 error))
			return false;
		writing->fields[writing->places[*at]].length = (int32_t) (text->length - start);
	}

	/* Only now, since the buffer may have moved. */
	const char *data = text->data;

	for (const int *at = columns; at < columns + count; at++)
	{
		writing->fields[writing->places[*at]].data = data;
		data += writing->fields[writing->places[*at]].length;
	}
	return true;
}

static bool
add_line(Writing *writing, HiveKind kind, Value *fields, Error *error)
{
	HiveTable *table = writing->table;
	HiveLine line = {.kind = kind, .fields = fields, .nfields = table->nfields};

	if (table->shape->nkey > 0)
		line.row = hive_line_row(&writing->row, table->shape, fields);
	return hive_files_add(writing->hive, table, line, error);
}

static bool
add_lines(Writing *writing, Error *error)
{
	const Write *write = writing->write;
	int *columns = NEW_ARRAY(writing, int, write->table->ncolumns);
	int count = 0;

	/* An update need not list the key among its columns, but its rows have it. */
	for (int i = 0; i < write->table->ncolumns; i++)
	{
		bool is_used = table_in_key(write->table, write->table->columns[i].id);

		for (int j = 0; j < write->ncolumns; j++)
			is_used |= write->columns[j] == i;
		if (is_used)
			columns[count++] = i;
	}

	bool is_partial = write->kind == WRITE_UPDATE && count < write->table->ncolumns;
	HiveKind kind = write->kind == WRITE_DELETE ? HIVE_DELETE : is_partial ? HIVE_AMEND : HIVE_PUT;

	for (size_t i = 0; i < write->nrows; i++)
		if (!encode(writing, write->rows[i], columns, count, error) ||
			!add_line(writing, kind, writing->fields, error))
			return false;
	*writing->found = write->nrows;
	return true;
}

static Value
identify(Writing *writing, const Value *fields)
{
	if (writing->table->shape->nkey > 0)
		return hive_line_row(&writing->row, writing->table->shape, fields);
	buffer_clear(&writing->row);
	for (int i = 0; i < writing->write->nmatch; i++)
	{
		Value field = fields[writing->places[writing->write->match[i]]];

		buffer_add(&writing->row, field.data, (size_t) field.length);
		buffer_add_byte(&writing->row, '\t');
	}
	return (Value){buffer_text(&writing->row), (int32_t) writing->row.length};
}

static bool
change_if_wanted(void *argument, HiveLine *row, Error *error)
{
	Writing *writing = argument;
	const Write *write = writing->write;
	Value identity = identify(writing, row->fields);
	json_t *indexes = json_object_getn(writing->wanted, identity.data, (size_t) identity.length);
	size_t left = json_array_size(indexes);

	if (left == 0)
		return true;

	const Value *values = write->rows[json_integer_value(json_array_get(indexes, left - 1))];

	json_array_remove(indexes, left - 1);
	++*writing->found;
	if (!hive_files_add(writing->hive, writing->table, (HiveLine){0, HIVE_DELETE, row->row},
						error) ||
		!encode(writing, values, write->columns, write->ncolumns, error))
		return false;
	for (int i = 0; i < row->nfields; i++)
		if (!value_is(writing->fields[i], HIVE_UNCHANGED))
			row->fields[i] = writing->fields[i];
	return write->kind == WRITE_DELETE || add_line(writing, HIVE_PUT, row->fields, error);
}

static bool
find_and_change(Writing *writing, Error *error)
{
	const Write *write = writing->write;
	const Value *const *rows = write->old_rows ? write->old_rows : write->rows;
	json_t *wanted = writing->wanted = document_object(writing);

	for (size_t i = 0; i < write->nrows; i++)
	{
		if (!encode(writing, rows[i], write->match, write->nmatch, error))
			return false;

		Value identity = identify(writing, writing->fields);
		json_t *indexes = json_object_getn(wanted, identity.data, (size_t) identity.length);

		if (indexes == NULL)
			json_object_setn_new_nocheck(wanted, identity.data, (size_t) identity.length,
										 indexes = json_array());
		json_array_append_new(indexes, json_integer((json_int_t) i));
	}

	HiveFold *fold = hive_files_read(writing->hive, writing, writing->table,
									 writing->table->shape->nkey > 0 ? wanted : NULL, error);

	return fold && hive_fold_finish(fold, change_if_wanted, writing, error);
}

static bool
write_rows(Writing *writing, Error *error)
{
	const Write *write = writing->write;
	bool needs_rows = write->kind == WRITE_UPDATE || write->kind == WRITE_DELETE;

	/* If the files are complete, the rows that the source had are there. */
	if (!place_columns(writing, error) ||
		(needs_rows && !hive_files_check(writing->hive, writing->table, error)))
		return false;
	if (write->kind != WRITE_INSERT)
		writing->table->now.revisions += (int64_t) write->nrows;
	return needs_rows && (write->old_rows || write->table->nkey == 0)
			   ? find_and_change(writing, error)
			   : add_lines(writing, error);
}

bool
hive_lacks_key(const Target *target, const TargetTable *table)
{
	(void) target;
	(void) table;
	return true;
}

bool
hive_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Hive *hive = (Hive *) target;
	SCOPED Writing *writing = NEW(hive, Writing);

	*found = 0;
	*writing =
		(Writing){hive, write, hive_table_require(hive, write->table->name, error), .found = found};
	writing->text = writing->row = buffer_make(writing);
	return writing->table && hive_zone_check_once(hive, write->table, error) &&
		   write_rows(writing, error);
}
