#include "command/verify/table.h"

#include "engine/write/table_writer.h"
#include "model/value/fit.h"

#define LISTED_ROWS 100
#define LABEL_COLUMNS 4
#define LABEL_VALUE_BYTES 80

bool
verify_table_open(VerifiedTable *table, const void *ctx, Scope scope, Error *error)
{
	const TargetTable *shape = table->mapping->table;

	if (table->map)
		return true;
	table->map = row_map_open(ctx, scope, table->mapping, shape, false, error);
	if (table->map == NULL)
		return false;
	table->types = NEW_ARRAY(table->map, Type, shape->ncolumns);
	table->key = table->content = table->label = buffer_make(table->map);
	for (int i = 0; i < shape->ncolumns; i++)
		table->types[i] = scope.target->capabilities->parse_type(shape->columns[i].type);
	return true;
}

void
verify_table_close(VerifiedTable *table)
{
	TALLOC_FREE(table->map);
}

static bool
is_compared(const VerifiedTable *table, const TargetColumn *column)
{
	return table_is_data(column) && column->origin != ORIGIN_KEPT && !column->diverged &&
		   row_map_repeats(table->map, column);
}

static void
add_value(Buffer *out, const VerifiedTable *table, int index, Value value)
{
	bool is_exact =
		table->mapping->table->columns[index].native && !table->mapping->transform_digest;

	buffer_add_byte(out, value.length < 0 ? 'n' : 'v');
	if (value.length >= 0 && is_exact)
		buffer_add(out, value.data, (size_t) value.length);
	else if (value.length >= 0)
		fit_stored(out, value, &table->types[index]);
	buffer_add_byte(out, '\0');
}

static void
add_to_label(Buffer *label, const TargetColumn *column, Value value)
{
	buffer_add_text(label, label->length ? ", " : "");
	buffer_add_text(label, column->name);
	buffer_add_byte(label, '=');
	if (value.length < 0)
		buffer_add_text(label, "null");
	else
		buffer_add(label, value.data,
				   text_valid_length(value.data, value.length < LABEL_VALUE_BYTES
													 ? (size_t) value.length
													 : LABEL_VALUE_BYTES));
}

static bool
add_row(VerifiedTable *table, Side side, const Value *row, Error *error)
{
	const TargetTable *shape = table->mapping->table;

	buffer_clear(&table->key);
	buffer_clear(&table->content);
	buffer_clear(&table->label);
	buffer_add_byte(&table->key, '\0');
	buffer_add_byte(&table->content, '\0');
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *column = &shape->columns[i];
		bool identifies = shape->nkey == 0 || table_in_key(shape, column->id);

		if (!is_compared(table, column))
			continue;
		add_value(identifies ? &table->key : &table->content, table, i, row[i]);
		if (identifies && (shape->nkey > 0 || i < LABEL_COLUMNS))
			add_to_label(&table->label, column, row[i]);
	}

	RowDiffRow entry = {table->number, side, &table->key, shape->nkey > 0 ? &table->content : NULL,
						buffer_text(&table->label)};

	return row_diff_add(table->row_diff, &entry, error);
}

/* A source row that cannot be mapped counts as a difference, since the target cannot have it. */
static bool
add_source_row(VerifiedTable *table, Side side, const Value *source, Error *error)
{
	Value *row = NULL;
	bool has_key = table->mapping->table->nkey > 0;

	if (side != SIDE_IN_FLIGHT && row_map_row(table->map, source, &row, error))
		return row == NULL || add_row(table, side, row, error);
	if (has_key && row_map_key(table->map, source, &row, error))
		return add_row(table, side, row, error);
	if (side == SIDE_SOURCE)
		verify_table_note(table, FINDING_MISSING, row_map_label(table->map, table->map, source), 1);
	return true;
}

bool
verify_table_change(VerifiedTable *table, const Row *row, Error *error)
{
	bool has_key = table->mapping->table->nkey > 0;

	if (row->ncolumns != table->mapping->source->ncolumns ||
		(row->type != RECORD_INSERT && !table_writer_identifies(table->mapping, row)))
	{
		table->obstacle = "it has keyless updates that have not been applied";
		return true;
	}

	/*
	 * With no key, the change is undone: as if the source still had the old row, and not the new.
	 */
	return (!row->old ||
			add_source_row(table, has_key ? SIDE_IN_FLIGHT : SIDE_SOURCE, row->old, error)) &&
		   (!row->new ||
			add_source_row(table, has_key ? SIDE_IN_FLIGHT : SIDE_TARGET, row->new, error));
}

static bool
visit_source(void *argument, Value *values, Error *error)
{
	VerifiedTable *table = argument;

	table->rows++;
	return add_source_row(table, SIDE_SOURCE, values, error);
}

static bool
visit_target(void *table, Value *values, Error *error)
{
	return add_row(table, SIDE_TARGET, values, error);
}

/* Reads the table's own rows in a merged table, and the live ones under a row mode. */
static bool
read_target(VerifiedTable *table, Target *target, Error *error)
{
	const TargetTable *shape = table->mapping->table;
	const TargetColumn *ended = table_find_origin(shape, ORIGIN_ENDED);
	Bound *bounds = NULL;
	Lookup lookup = {shape, .rows = &(const Value *){NULL}, .nrows = 1};

	mapping_add_bound(table->map, table->mapping, &bounds, &lookup.nbounds);
	if (ended)
		*APPEND(table->map, bounds, lookup.nbounds) = step_bound_of(table->map, ended, NULL);
	lookup.bounds = bounds;
	return bounds ? target->driver->look_up(target, &lookup, visit_target, table, error)
				  : target->driver->scan(target, shape, visit_target, table, error);
}

/* Returns whether every column is there to be read. */
static bool
compare_columns(const VerifiedTable *table, const Capabilities *can, const TargetTable *actual)
{
	const TargetTable *shape = table->mapping->table;
	bool readable = true;

	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *column = &shape->columns[i];
		const TargetColumn *found = table_find_name(actual, column->name, can->names_ignore_case);
		Type type = can->parse_type(found ? found->type : "");

		readable &= found != NULL;
		if (found == NULL)
			document_append(table->result, "columns",
							json_sprintf("column \"%s\" is missing", column->name));
		else if (!type_equal(&type, &table->types[i]) && !column->pinned &&
				 column->origin != ORIGIN_KEPT)
			document_append(table->result, "columns",
							json_sprintf("column \"%s\" is %s, not %s", column->name, found->type,
										 column->type));
		if (!is_compared(table, column) && table_is_data(column))
			document_append(table->result, "uncompared_columns", document_string(column->name));
	}
	for (int i = 0; i < actual->ncolumns && shape->ncolumns > 0; i++)
		if (!table_find_name(shape, actual->columns[i].name, can->names_ignore_case) &&
			!mapping_leaves_out(table->mapping, actual->columns[i].name))
			document_append(
				table->result, "columns",
				json_sprintf("column \"%s\" is only in the target", actual->columns[i].name));
	return readable;
}

bool
verify_table_read(VerifiedTable *table, const Pipeline *pipeline, Snapshot *snapshot,
				  Target *target, bool *moved, Error *error)
{
	const Mapping *mapping = table->mapping;
	TargetTable *actual;
	bool has_rows;
	bool is_mapped = json_object_get(table->result, "columns") == NULL;

	if (!target->driver->inspect(target, table->map, mapping->table, &actual, &has_rows, error))
		return false;
	if (actual == NULL)
		document_append(table->result, "columns", json_string("the table is missing"));
	if (actual == NULL || !compare_columns(table, target->driver->capabilities, actual) ||
		!is_mapped || mapping->missed_updates)
		return true;
	if (!pipeline->mode->snapshot.scan(snapshot, mapping->source, (Portion){0}, visit_source, table,
									   moved, error))
		return false;
	return *moved || read_target(table, target, error);
}

void
verify_table_note(VerifiedTable *table, Finding finding, const char *label, int64_t rows)
{
	static const char *const names[] = {[FINDING_MISSING] = "missing",
										[FINDING_EXTRA] = "extra",
										[FINDING_DIFFERENT] = "different",
										[FINDING_IN_FLIGHT] = "in_flight"};
	const char *name =
		finding == FINDING_EXTRA && table->mapping->preserved_rows ? "preserved" : names[finding];

	if (json_object_get(table->result, name) == NULL)
		json_object_set_new(table->result, name, json_pack("{s[]}", "keys"));

	json_t *list = json_object_get(table->result, name);

	document_set_integer(list, "count", document_integer(list, "count") + rows);
	if (finding != FINDING_IN_FLIGHT &&
		json_array_size(json_object_get(list, "keys")) < LISTED_ROWS)
		document_append(list, "keys", document_string(label));
}

bool
verify_table_differs(const VerifiedTable *table)
{
	static const char *const faults[] = {"columns", "missing", "extra", "different"};

	for (size_t i = 0; i < LENGTH_OF(faults); i++)
		if (json_object_get(table->result, faults[i]))
			return true;
	return false;
}

void
verify_table_conclude(VerifiedTable *table)
{
	json_t *result = table->result;

	if (table->obstacle)
	{
		json_object_clear(result);
		document_set_text(result, "result", "not_compared");
		document_set_text(result, "reason", table->obstacle);
		return;
	}
	document_set_text(result, "result",
					  verify_table_differs(table)	   ? "different"
					  : table->mapping->missed_updates ? "append_only"
													   : "equal");
	document_set_integer(result, "rows", table->rows);
}
