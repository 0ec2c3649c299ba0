/* The statements that read rows, and that write them one at a time. */
#include "target/sql.h"

const char *
sql_select(const Sql *sql, const TargetTable *table)
{
	TextList names = {0};

	for (int i = 0; i < table->ncolumns; i++)
		text_list_add(sql, &names, sql_name(sql, table->columns[i].name));
	return sql_format(sql, "SELECT %s FROM %s%T",
					  names.count ? text_list_join(sql, &names, ", ") : "''", sql->only, table);
}

void
sql_add_on_conflict(Sql *sql, const Write *write)
{
	const TargetTable *table = write->table;

	sql_add(sql, " ON CONFLICT (%K) DO UPDATE SET ", table);
	for (int i = 0; i < write->ncolumns; i++)
	{
		const char *name = table->columns[write->columns[i]].name;

		sql_add(sql, "%s%N = excluded.%N", i ? ", " : "", name, name);
	}
}

static void
add_match(Sql *sql, const Write *write)
{
	const TargetTable *table = write->table;
	bool keyless = table->nkey == 0;

	if (keyless)
		sql_add(sql, " WHERE %s = (SELECT %s FROM %T", sql->dialect->row_id, sql->dialect->row_id,
				table);
	for (int i = 0; i < write->nmatch; i++)
		sql_add(sql, " %s %N %s ?", i ? "AND" : "WHERE", table->columns[write->match[i]].name,
				keyless ? sql->dialect->same : "=");
	if (keyless)
		sql_add(sql, " LIMIT 1)");
}

static void
add_insert(Sql *sql, const Write *write)
{
	if (write->ncolumns == 0)
	{
		sql_add(sql, "INSERT INTO %T DEFAULT VALUES", write->table);
		return;
	}
	sql_add(sql, "INSERT INTO %T (%C", write->table, write);
	for (int i = 0; i < write->ncolumns; i++)
		sql_add(sql, i ? ", ?" : ") VALUES (?");
	sql_add(sql, ")");
	if (write->kind == WRITE_UPSERT)
		sql_add_on_conflict(sql, write);
}

void
sql_write_row(Sql *sql, const Write *write)
{
	if (write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT)
		add_insert(sql, write);
	else
	{
		sql_add(sql, write->kind == WRITE_DELETE ? "DELETE FROM %T" : "UPDATE %T SET ",
				write->table);
		for (int i = 0; i < write->ncolumns; i++)
			sql_add(sql, "%s%N = ?", i ? ", " : "", write->table->columns[write->columns[i]].name);
		add_match(sql, write);
	}
	sql_end(sql);
}
