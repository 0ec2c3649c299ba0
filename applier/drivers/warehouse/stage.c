/* The warehouse family: loading rows in bulk, and writing through a temporary table. */
#include "drivers/warehouse/warehouse.h"
#include "model/value/copy_text.h"

#define STAGE "driftline_stage"

/* Well below the 16 MB to which a statement may be limited. */
#define CHUNK_BYTES ((size_t) 2 * 1024 * 1024)

static void
add_row(Sql *sql, const Write *write, const Form *forms, const Value *row)
{
	const Vendor *vendor = warehouse_vendor(sql);

	for (int i = 0; i < write->ncolumns; i++)
	{
		int column = write->columns[i];
		Value value = row[column].length < 0 ? value_of_text(NULL) : row[column];

		if (vendor->lacks_copy)
		{
			buffer_add_text(&sql->text, i ? ", " : "(");
			warehouse_add_value(sql, &forms[column], value);
		}
		else
		{
			buffer_add_text(&sql->text, i ? "\t" : "");
			copy_text_add(&sql->text, warehouse_spell(vendor, &forms[column], value));
		}
	}
	buffer_add_byte(&sql->text, vendor->lacks_copy ? ')' : '\n');
}

bool
warehouse_load(Warehouse *warehouse, const Write *write, Error *error)
{
	const Vendor *vendor = warehouse->vendor;

	if (warehouse->depot && vendor->loader->suits(warehouse, write))
		return vendor->loader->load(warehouse, write, error);

	SCOPED Sql *sql = warehouse_sql(warehouse);
	const Form *forms = warehouse_forms(sql, vendor, write->table);
	const char *head = sql_format(
		sql, vendor->lacks_copy ? "INSERT INTO %T (%C) VALUES " : "COPY %T (%C) FROM STDIN",
		write->table, write);
	bool ok = true;

	for (size_t i = 0; ok && i < write->nrows; i++)
	{
		if (vendor->lacks_copy)
			buffer_add_text(&sql->text, sql->text.length ? ", " : head);
		add_row(sql, write, forms, write->rows[i]);
		if (i + 1 < write->nrows && sql->text.length < CHUNK_BYTES)
			continue;
		if (vendor->lacks_copy)
			ok = warehouse_query(warehouse, buffer_text(&sql->text), NULL, NULL, error);
		else
			ok = vendor->protocol->copy(warehouse->link, head, &sql->text, error) ||
				 warehouse_diagnose(vendor, error);
		buffer_clear(&sql->text);
	}
	return ok;
}

bool
warehouse_stage(Warehouse *warehouse, const Write *write, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	TargetTable *stage = table_copy(sql, write->table);
	int *columns = NEW_ARRAY(sql, int, stage->ncolumns);
	Write load = {WRITE_INSERT, stage, columns, .rows = write->rows, .nrows = write->nrows};

	stage->schema = NULL;
	stage->name = STAGE;
	sql_add(sql, "CREATE TEMPORARY TABLE %T (", stage);
	for (int i = 0; i < stage->ncolumns; i++)
	{
		const TargetColumn *column = &stage->columns[i];
		bool is_sent = write->kind == WRITE_DELETE ? table_in_key(stage, column->id)
												   : write->rows[0][i].length != VALUE_ABSENT;

		if (is_sent)
			sql_add(sql, "%s%N %s", load.ncolumns ? ", " : "", column->name, column->type);
		if (is_sent)
			columns[load.ncolumns++] = i;
	}
	sql_add(sql, ")");
	warehouse_add_distribution(sql, stage);
	return warehouse_query(warehouse, sql_end(sql)->sql, NULL, NULL, error) &&
		   warehouse_load(warehouse, &load, error);
}

/* Setting a key to itself would make a server that distributes by it move the rows. */
static void
add_assignments(Sql *sql, const Write *write)
{
	const TargetTable *table = write->table;
	int count = 0;

	for (int i = 0; i < write->ncolumns; i++)
	{
		const TargetColumn *column = &table->columns[write->columns[i]];

		if (!table_in_key(table, column->id) || (count == 0 && i + 1 == write->ncolumns))
			sql_add(sql, "%s%N = " STAGE ".%N", count++ ? ", " : "", column->name, column->name);
	}
}

static void
add_insert(Sql *sql, const Write *write)
{
	sql_add(sql, "INSERT INTO %T (%C", write->table, write);
	for (int i = 0; i < write->ncolumns; i++)
	{
		int column = write->columns[i];

		sql_add(sql, i ? ", " : ") SELECT ");
		sql_add(sql, write->rows[0][column].length == VALUE_ABSENT ? "NULL" : "%N",
				write->table->columns[column].name);
	}
	sql_add(sql, " FROM " STAGE);
}

bool
warehouse_write_staged(Warehouse *warehouse, const Write *write, size_t *found, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	const char *same_key = sql_same_key(sql, write->table, STAGE);

	if (write->kind == WRITE_DELETE)
		sql_add(sql, "DELETE FROM %T USING " STAGE " WHERE %s", write->table, same_key);
	else if (write->kind == WRITE_UPDATE)
	{
		sql_add(sql, "UPDATE %T SET ", write->table);
		add_assignments(sql, write);
		sql_add(sql, " FROM " STAGE " WHERE %s", same_key);
	}
	else
		add_insert(sql, write);
	if (write->kind == WRITE_UPSERT)
		sql_add(sql, " WHERE NOT EXISTS (SELECT 1 FROM %T WHERE %s)", write->table, same_key);

	bool ok = warehouse_query(warehouse, sql_end(sql)->sql, NULL, NULL, error);

	*found = warehouse->link->affected;
	return ok;
}

bool
warehouse_unstage(Warehouse *warehouse, Error *error)
{
	return warehouse_run(warehouse, error, "DROP TABLE " STAGE);
}
