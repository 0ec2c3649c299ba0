/* The warehouse family: the statements for tables and their keys. */
#include "base/format/digest.h"
#include "drivers/warehouse/warehouse.h"

/* A name from the catalog, which is not ours to fold. */
static const char *
as_stored(const Sql *sql, const char *name)
{
	Buffer quoted = buffer_make(sql);

	buffer_add_quoted(&quoted, name, sql->dialect->quote);
	return buffer_text(&quoted);
}

/* Left unsaid, it would be by the first column, whose type could then not change. */
void
warehouse_add_distribution(Sql *sql, const TargetTable *table)
{
	if (warehouse_vendor(sql)->distributes)
		sql_add(sql, table->nkey > 0 ? " DISTRIBUTED BY (%K)" : " DISTRIBUTED RANDOMLY", table);
}

static void
redistribute(Sql *sql, const TargetTable *table)
{
	if (!warehouse_vendor(sql)->distributes)
		return;
	sql_add(sql, "ALTER TABLE %T SET", table);
	warehouse_add_distribution(sql, table);
	sql_end(sql);
}

/* It only finds the rows; the driver keeps them unique. Some servers name indexes by schema. */
static void
create_index(Sql *sql, const Step *step)
{
	const Vendor *vendor = warehouse_vendor(sql);
	TargetTable *indexed = table_copy(sql, step->after);
	const char *seed = text_format(sql, "%" PRId64 " %s", step->mapping_id, indexed->name);

	indexed->nkey = warehouse_indexable(vendor, indexed);
	if (indexed->nkey == 0 || !vendor->spelling->drop_index)
		return;
	sql_finish(sql, "CREATE INDEX %N ON %T (%K)",
			   text_format(sql, "driftline_key_%.12s", digest_of(seed, strlen(seed)).hex), indexed,
			   indexed);
}

static void
create_table(Sql *sql, const Step *step)
{
	const Vendor *vendor = warehouse_vendor(sql);
	TargetTable *table = table_copy(sql, step->after);
	bool has_primary_key = warehouse_takes_key(vendor, table);

	for (int i = 0; i < table->ncolumns && !vendor->spelling->set_not_null; i++)
		table->columns[i].not_null = has_primary_key && table_in_key(table, table->columns[i].id);
	sql_add_create(sql, table, has_primary_key, NULL);
	warehouse_add_distribution(sql, table);
	sql_end(sql);
	if (!has_primary_key)
		create_index(sql, step);
}

static void
drop_key(Sql *sql, const TargetTable *table, const Layout *layout)
{
	if (layout->key_name)
		sql_finish_about(sql, table,
						 layout->key_is_primary ? "ALTER TABLE $table DROP CONSTRAINT $name"
												: warehouse_vendor(sql)->spelling->drop_index,
						 "name", as_stored(sql, layout->key_name));
	redistribute(sql, table_new(sql, table->schema, table->name));
}

/* Where no column can become NOT NULL, a key is declared only on those that have stayed so. */
static bool
may_declare_key(const Vendor *vendor, const TargetTable *table, const Layout *layout)
{
	for (int i = 0; i < table->nkey && !vendor->spelling->set_not_null; i++)
	{
		const TargetColumn *column = table_find(table, table->key[i]);
		const TargetColumn *actual = table_find_name(layout->table, column->name, true);

		if (column->retyped || !actual || !actual->not_null)
			return false;
	}
	return warehouse_takes_key(vendor, table);
}

static void
add_primary_key(Sql *sql, const TargetTable *table)
{
	redistribute(sql, table);
	sql_finish(sql, "ALTER TABLE %T ADD PRIMARY KEY (%K)", table, table);
}

static void
alter_table(Sql *sql, const Step *step, const Layout *layout)
{
	const TargetTable *after = step->after;
	bool rekeys = !table_same_key(step->before, after);

	for (int i = 0; i < after->nkey; i++)
		rekeys |= table_find(after, after->key[i])->retyped;
	if (rekeys && (layout->key_name || step->before->nkey > 0))
		drop_key(sql, step->before, layout);
	warehouse_alter_columns(sql, step, layout);
	if (rekeys && may_declare_key(warehouse_vendor(sql), after, layout))
		add_primary_key(sql, after);
	else if (rekeys)
		create_index(sql, step);
}

/* For a server that cannot move a table to another schema. */
static void
copy_table(Sql *sql, const Step *step, const Layout *layout)
{
	TargetTable *copy = table_copy(sql, layout->table);

	sql_finish(sql, "CREATE TABLE %T (LIKE %T INCLUDING DEFAULTS)", step->after, step->before);
	sql_finish(sql, "INSERT INTO %T SELECT * FROM %T", step->after, step->before);
	sql_drop_table(sql, step->before);
	copy->schema = step->after->schema;
	copy->name = step->after->name;
	if (layout->key_is_primary)
		add_primary_key(sql, copy);
}

void
warehouse_build(Sql *sql, const Step *step, const Layout *layout)
{
	if (layout->lacks_schema)
		sql_finish(sql, "CREATE SCHEMA %N", step->after->schema);
	if (step->kind == STEP_CREATE)
		create_table(sql, step);
	else if (step->kind == STEP_ALTER)
		alter_table(sql, step, layout);
	else if (step->kind == STEP_RENAME && !sql->dialect->move_table &&
			 !sql_same_schema(sql, step->before, step->after))
		copy_table(sql, step, layout);
	else
		sql_step(sql, step);
}
