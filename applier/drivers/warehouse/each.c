/*
 * The warehouse family: a statement for each row. Where the protocol has parameter arrays, rows
 * that need the same statement go together. Otherwise every value is a constant.
 */
#include <stdlib.h>

#include "drivers/warehouse/warehouse.h"

/* An array gives each row the room that its longest value needs. */
#define ARRAY_BYTES ((size_t) 2 * 1024 * 1024)
#define ARRAY_ROWS 1000

#define TWINS "driftline_twins"
#define TWIN "driftline_twin"

/* Where a value goes in the statement. */
typedef struct Slot
{
	int column;
	bool matches;
} Slot;

typedef enum Passage
{
	PASSAGE_SHORT,
	PASSAGE_LONG,
	PASSAGE_CONSTANT,
} Passage;

typedef struct Sending
{
	Warehouse *warehouse;
	const Write *write;
	const Form *forms;
	Slot *slots; /* the columns to write, then those to match */
	int nslots;
	int nwritten;
	bool matches_after_lob; /* on a server that minds */
	bool has_triggers;		/* whose rows the server would count with the statement's own */
} Sending;

/* One statement, and the slot of each of its parameters. */
typedef struct Shape
{
	Sql *sql;
	size_t row; /* the first that it is for */
	Slot *parameters;
	int count;
} Shape;

static Value
value_in(const Sending *sending, size_t row, Slot slot)
{
	const Write *write = sending->write;
	Value value =
		(slot.matches && write->old_rows ? write->old_rows : write->rows)[row][slot.column];

	return value.length < 0 ? value_of_text(NULL) : value;
}

static Passage
passage_of(const Sending *sending, Slot slot, Value value)
{
	const Form *form = &sending->forms[slot.column];
	bool is_long =
		value.length >
		(slot.matches && sending->matches_after_lob ? WAREHOUSE_TINY_BYTES : WAREHOUSE_SHORT_BYTES);

	/* A long parameter can only be stored, as can one whose type has its own empty value. */
	if (!sending->warehouse->vendor->protocol->run_arrays ||
		(slot.matches && (value.length < 0 || is_long || form->own->empty)) ||
		(form->own->empty && warehouse_is_empty(form, value)))
		return PASSAGE_CONSTANT;
	return is_long ? PASSAGE_LONG : PASSAGE_SHORT;
}

/* Rows that compare equal can share a statement, and its arrays. */
static int
compare_rows(const void *left, const void *right, void *argument)
{
	const Sending *sending = argument;

	for (int i = 0; i < sending->nslots; i++)
	{
		Value a = value_in(sending, *(const size_t *) left, sending->slots[i]);
		Value b = value_in(sending, *(const size_t *) right, sending->slots[i]);
		Passage passage = passage_of(sending, sending->slots[i], a);
		int order = (int) passage - (int) passage_of(sending, sending->slots[i], b);

		if (order == 0 && passage == PASSAGE_CONSTANT)
			order = a.length != b.length ? a.length - b.length
					: a.length > 0		 ? memcmp(a.data, b.data, (size_t) a.length)
										 : 0;
		if (order != 0)
			return order;
	}
	return 0;
}

static const char *
expression(const Sending *sending, Shape *shape, Slot slot)
{
	const Form *form = &sending->forms[slot.column];
	Value value = value_in(sending, shape->row, slot);
	Sql *sql = sql_new(shape->sql, shape->sql->dialect);

	if (passage_of(sending, slot, value) == PASSAGE_CONSTANT)
	{
		warehouse_add_value(sql, form, value);
		return sql_end(sql)->sql;
	}

	/* An exact comparison may name its operand more than once. */
	const char *at = slot.matches && form->own->equal ? form->own->equal : "$b";

	for (; (at = strstr(at, "$b")); at++)
		*APPEND(shape->sql, shape->parameters, shape->count) = slot;
	if (!form->own->input || form->own->empty || form->type.semantic == SEMANTIC_BINARY)
		return "?";
	return sql_expand(sql, form->own->input, "value", "?");
}

/* Identical values are compared as text on some servers, which alone would not use an index. */
static const char *
match_by_value(const Sql *sql, const TargetColumn *column, const char *name, const char *value)
{
	const Vendor *vendor = warehouse_vendor(sql);
	const char *identical = warehouse_identical(sql, column, name, value);
	Type type = type_map_parse(vendor->types, column->type).type;

	return vendor->has_postgres_types && warehouse_is_searchable(&type)
			   ? sql_format(sql, "%s = CAST(%s AS %s) AND %s", name, value, column->type, identical)
			   : identical;
}

static const char *
condition(const Sending *sending, Shape *shape)
{
	const TargetTable *table = sending->write->table;
	Sql *sql = shape->sql;
	TextList terms = {0};

	for (int i = sending->nwritten; i < sending->nslots; i++)
	{
		const TargetColumn *column = &table->columns[sending->slots[i].column];
		const char *name = sql_name(sql, column->name);

		if (value_in(sending, shape->row, sending->slots[i]).length < 0)
			text_list_add(sql, &terms, text_format(sql, "%s IS NULL", name));
		else
			text_list_add(sql, &terms,
						  (table->nkey > 0 ? sql_equal : match_by_value)(
							  sql, column, name, expression(sending, shape, sending->slots[i])));
	}
	return terms.count > 0 ? text_list_join(sql, &terms, " AND ") : "1 = 1";
}

static const char *
insert_statement(const Sending *sending, Shape *shape)
{
	const TargetTable *table = sending->write->table;
	Sql *sql = shape->sql;

	if (sending->nwritten == 0)
		return sql_format(sql, "INSERT INTO %T (%N) VALUES (DEFAULT)", table,
						  table->ncolumns ? table->columns[0].name : SQL_PLACEHOLDER);
	sql_add(sql, "INSERT INTO %T (", table);
	for (int i = 0; i < sending->nwritten; i++)
		sql_add(sql, "%s%N", i ? ", " : "", table->columns[sending->slots[i].column].name);
	for (int i = 0; i < sending->nwritten; i++)
		sql_add(sql, "%s%s", i ? ", " : ") VALUES (",
				expression(sending, shape, sending->slots[i]));
	return sql_finish(sql, ")")->sql;
}

static const char *
statement(const Sending *sending, Shape *shape)
{
	const Write *write = sending->write;
	const Spelling *spelling = sending->warehouse->vendor->spelling;
	bool deletes = write->kind == WRITE_DELETE;
	const char *pattern = deletes ? spelling->delete_one : spelling->update_one;
	Sql *sql = shape->sql;
	TextList assignments = {0};

	if (write->kind == WRITE_INSERT)
		return insert_statement(sending, shape);
	if (write->table->nkey > 0 || pattern == NULL)
		pattern = deletes ? "DELETE FROM $table WHERE $condition"
						  : "UPDATE $table SET $assignments WHERE $condition";
	for (int i = 0; i < sending->nwritten; i++)
		text_list_add(sql, &assignments,
					  sql_format(sql, "%N = %s",
								 write->table->columns[sending->slots[i].column].name,
								 expression(sending, shape, sending->slots[i])));
	return sql_about(sql, write->table, pattern, "assignments",
					 text_list_join(sql, &assignments, ", "), "condition",
					 condition(sending, shape));
}

static bool
read_count(void *count, Value *values, Error *error)
{
	(void) error;
	*(long *) count = strtol(values[0].data, NULL, 10);
	return true;
}

/* Equal rows may differ in the user's own columns, so they are numbered to set one apart. */
static bool
update_among_twins(const Sending *sending, Shape *shape, const char *rows, Error *error)
{
	Warehouse *warehouse = sending->warehouse;
	const TargetTable *table = sending->write->table;
	Sql *sql = shape->sql;
	TextList names = {0};
	Layout layout;

	if (!warehouse_layout(warehouse, sql, table, &layout, error))
		return false;
	for (int i = 0; layout.table && i < layout.table->ncolumns; i++)
		text_list_add(sql, &names, sql_name(sql, layout.table->columns[i].name));

	const char *put_back = sql_format(sql, "INSERT INTO %T SELECT %s FROM " TWINS, table,
									  text_list_join(sql, &names, ", "));

	return warehouse_run(warehouse, error,
						 "CREATE TEMPORARY TABLE " TWINS
						 " AS SELECT *, row_number() OVER () AS " TWIN " %s",
						 rows) &&
		   warehouse_run(warehouse, error, "DELETE %s", rows) &&
		   warehouse_run(warehouse, error, "%s WHERE " TWIN " = 1", put_back) &&
		   warehouse_run(warehouse, error, "%s", statement(sending, shape)) &&
		   warehouse_run(warehouse, error, "%s WHERE " TWIN " > 1", put_back);
}

static bool
delete_among_twins(const Sending *sending, const char *rows, long count, Error *error)
{
	Warehouse *warehouse = sending->warehouse;

	return warehouse_run(warehouse, error, "CREATE TEMPORARY TABLE " TWINS " AS SELECT * %s",
						 rows) &&
		   warehouse_run(warehouse, error, "DELETE %s", rows) &&
		   warehouse_run(warehouse, error, "INSERT INTO %T SELECT * FROM " TWINS " LIMIT %d",
						 sending->write->table, (int) count - 1);
}

/* Where no statement can pick one of several equal rows, all are taken out and put back. */
static bool
change_one_twin(const Sending *sending, Shape *shape, size_t *found, Error *error)
{
	Warehouse *warehouse = sending->warehouse;
	const TargetTable *table = sending->write->table;
	const char *rows = sql_format(shape->sql, "FROM %T WHERE %s", table, condition(sending, shape));
	long count = 0;

	if (!warehouse_query(warehouse, text_format(shape->sql, "SELECT count(*) %s", rows), read_count,
						 &count, error))
		return false;
	*found += count > 0;
	if (count <= 1)
		return count == 0 || warehouse_run(warehouse, error, "%s", statement(sending, shape));
	return (sending->write->kind == WRITE_DELETE
				? delete_among_twins(sending, rows, count, error)
				: update_among_twins(sending, shape, rows, error)) &&
		   warehouse_run(warehouse, error, "DROP TABLE " TWINS);
}

static bool
send_rows(const Sending *sending, Shape *shape, const size_t *rows, size_t count, size_t *found,
		  Error *error)
{
	Warehouse *warehouse = sending->warehouse;
	const Vendor *vendor = warehouse->vendor;
	const char *text = statement(sending, shape);
	Parameter *parameters = NEW_ARRAY(shape->sql, Parameter, shape->count);

	if (sending->has_triggers)
		text = sql_expand(shape->sql, vendor->spelling->quietly, "statement", text);
	for (int i = 0; i < shape->count; i++)
	{
		const Form *form = &sending->forms[shape->parameters[i].column];

		parameters[i] =
			(Parameter){NEW_ARRAY(shape->sql, Value, count), form->type.semantic == SEMANTIC_BINARY,
						shape->parameters[i].matches && sending->matches_after_lob};
		for (size_t row = 0; row < count; row++)
			parameters[i].values[row] =
				warehouse_spell(vendor, form, value_in(sending, rows[row], shape->parameters[i]));
	}

	/* A statement with no parameters is run once for each of its rows. */
	for (size_t i = 0; i < (shape->count > 0 ? 1 : count); i++)
	{
		if (!(shape->count > 0 ? vendor->protocol->run_arrays(warehouse->link, text, parameters,
															  shape->count, count, error)
							   : vendor->protocol->run(warehouse->link, text, NULL, NULL, error)))
			return warehouse_diagnose(vendor, error);
		*found += warehouse->link->affected;
	}
	return true;
}

/* Counts the rows, from the first on, that can share one statement and its arrays. */
static size_t
count_company(const Sending *sending, const size_t *rows, size_t most)
{
	const Vendor *vendor = sending->warehouse->vendor;
	SCOPED size_t *widths = NEW_ARRAY(sending->slots, size_t, sending->nslots);
	size_t count = 0;

	for (; count < most && count < ARRAY_ROWS; count++)
	{
		size_t bytes = 0;
		bool is_long = false;

		for (int i = 0; i < sending->nslots; i++)
		{
			int32_t length = value_in(sending, rows[count], sending->slots[i]).length;

			widths[i] = length > 0 && (size_t) length > widths[i] ? (size_t) length : widths[i];
			is_long |= length > WAREHOUSE_SHORT_BYTES;
			bytes += widths[i];
		}
		if (count > 0 && (!vendor->protocol->run_arrays || (count + 1) * bytes > ARRAY_BYTES ||
						  (is_long && vendor->long_values_go_alone) ||
						  compare_rows(rows, &rows[count], (void *) sending) != 0))
			break;
	}
	return count;
}

/* Large objects come last, since a server may take no parameter of ordinary size after one. */
static void
list_slots(const void *ctx, Sending *sending)
{
	const Write *write = sending->write;

	for (int is_large = 0; is_large <= 1 && write->kind != WRITE_DELETE; is_large++)
		for (int i = 0; i < write->ncolumns; i++)
			if ((sending->forms[write->columns[i]].own->empty != NULL) == is_large)
				*APPEND(ctx, sending->slots, sending->nslots) = (Slot){write->columns[i], false};
	sending->nwritten = sending->nslots;
	sending->matches_after_lob =
		sending->warehouse->vendor->keeps_lobs_last && sending->nwritten > 0 &&
		sending->forms[sending->slots[sending->nwritten - 1].column].own->empty;
	for (int i = 0; i < write->nmatch && write->kind != WRITE_INSERT; i++)
		*APPEND(ctx, sending->slots, sending->nslots) = (Slot){write->match[i], true};
}

bool
warehouse_write_each(Warehouse *warehouse, const Write *write, size_t *found, Error *error)
{
	SCOPED size_t *order = NEW_ARRAY(warehouse, size_t, write->nrows);
	Sending sending = {warehouse, write, warehouse_forms(order, warehouse->vendor, write->table)};
	bool moves_twins = write->kind != WRITE_INSERT && write->table->nkey == 0 &&
					   !warehouse->vendor->spelling->delete_one;
	bool ok = !warehouse->vendor->spelling->quietly || write->kind == WRITE_INSERT ||
			  warehouse_has(warehouse, warehouse->vendor->dictionary->triggers, write->table,
							&sending.has_triggers, error);

	list_slots(order, &sending);
	for (size_t i = 0; i < write->nrows; i++)
		order[i] = i;
	qsort_r(order, write->nrows, sizeof(size_t), compare_rows, &sending);
	*found = 0;
	for (size_t first = 0, count; ok && first < write->nrows; first += count)
	{
		Shape shape = {warehouse_sql(warehouse), order[first]};

		count = count_company(&sending, &order[first], write->nrows - first);
		ok = moves_twins ? change_one_twin(&sending, &shape, found, error)
						 : send_rows(&sending, &shape, &order[first], count, found, error);
		talloc_free(shape.sql);
	}
	return ok;
}
