/* The warehouse family: the statements for tables and their keys. */
#include "base/format/digest.h"
#include "drivers/warehouse/warehouse.h"

#define MOVING "driftline_moving"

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
	const TargetTable *table = step->after;
	bool has_primary_key = !step->is_scratch && warehouse_takes_key(vendor, table);

	sql_add(sql, "CREATE TABLE %T (", table);
	if (table->ncolumns == 0)
		sql_add(sql, "%N %s", SQL_PLACEHOLDER, vendor->can->types[SEMANTIC_SMALLINT]);
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *column = &table->columns[i];

		sql_add(sql, i ? ", " : "");
		warehouse_add_definition(sql, column,
								 vendor->spelling->set_not_null
									 ? column->not_null
									 : has_primary_key && table_in_key(table, column->id));
	}
	if (has_primary_key)
		sql_add(sql, ", PRIMARY KEY (%K)", table);
	sql_add(sql, ")");
	warehouse_add_distribution(sql, table);
	sql_end(sql);
	if (!has_primary_key && !step->is_scratch)
		create_index(sql, step);
}

static void
drop_table(Sql *sql, const TargetTable *table)
{
	sql_finish_pattern(sql, warehouse_vendor(sql)->spelling->drop_table, "table",
					   sql_format(sql, "%T", table));
}

static void
drop_key(Sql *sql, const TargetTable *table, const Layout *layout)
{
	const char *name = sql_format(sql, "%T", table);

	if (layout->key_name)
		sql_finish_pattern(sql,
						   layout->key_is_primary ? "ALTER TABLE $table DROP CONSTRAINT $name"
												  : warehouse_vendor(sql)->spelling->drop_index,
						   "table", name, "name", as_stored(sql, layout->key_name));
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

static TargetTable *
rename_in_schema(Sql *sql, const TargetTable *table, const char *name)
{
	const char *old = sql_format(sql, "%T", table);

	if (!text_equal(sql_name(sql, table->name), sql_name(sql, name)))
		sql_finish_pattern(sql, warehouse_vendor(sql)->spelling->rename_table, "table", old, "to",
						   sql_name(sql, name), "path", sql_format(sql, "%V", NULL, old), "bare",
						   sql_format(sql, "%V", NULL, name));
	return table_new(sql, table->schema, name);
}

static void
copy_table(Sql *sql, const Step *step, const Layout *layout)
{
	TargetTable *copy = table_copy(sql, layout->table);

	sql_finish(sql, "CREATE TABLE %T (LIKE %T INCLUDING DEFAULTS)", step->after, step->before);
	sql_finish(sql, "INSERT INTO %T SELECT * FROM %T", step->after, step->before);
	drop_table(sql, step->before);
	copy->schema = step->after->schema;
	copy->name = step->after->name;
	if (layout->key_is_primary)
		add_primary_key(sql, copy);
}

/* Either name may be taken in the other schema, so a change of both goes by way of a third. */
static void
rename_table(Sql *sql, const Step *step, const Layout *layout)
{
	const char *move = warehouse_vendor(sql)->spelling->move_table;
	const TargetTable *to = step->after;
	const TargetTable *from = step->before;

	if (!to->schema || text_equal(sql_name(sql, from->schema), sql_name(sql, to->schema)))
		rename_in_schema(sql, from, to->name);
	else if (move == NULL)
		copy_table(sql, step, layout);
	else
	{
		from = rename_in_schema(sql, from, text_equal(from->name, to->name) ? to->name : MOVING);
		sql_finish_pattern(sql, move, "table", sql_format(sql, "%T", from), "schema",
						   sql_name(sql, to->schema));
		rename_in_schema(sql, table_new(sql, to->schema, from->name), to->name);
	}
}

void
warehouse_build(Sql *sql, const Step *step, const Layout *layout)
{
	const char *truncate = warehouse_vendor(sql)->spelling->truncate;

	if (layout->lacks_schema)
		sql_finish(sql, "CREATE SCHEMA %N", step->after->schema);
	if (step->kind == STEP_DROP || (step->kind == STEP_CREATE && step->is_scratch && layout->table))
		drop_table(sql, step_table(step));
	if (step->kind == STEP_CREATE)
		create_table(sql, step);
	else if (step->kind == STEP_RENAME)
		rename_table(sql, step, layout);
	else if (step->kind == STEP_ALTER)
		alter_table(sql, step, layout);
	else if (step_empties(step) && !step->spares_readers && truncate)
		sql_finish_pattern(sql, truncate, "table", sql_format(sql, "%T", step->before));
	else if (step->kind == STEP_DELETE)
		sql_delete(sql, step);
	else if (step->kind == STEP_RELABEL)
		sql_relabel(sql, step);
}
