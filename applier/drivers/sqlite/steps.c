/* The SQLite driver: tables. What ALTER TABLE cannot do is done by building the table anew. */
#include <strings.h>

#include "drivers/obstacle.h"
#include "drivers/sqlite/sqlite.h"

static bool
needs_rebuild(const TargetTable *before, const TargetTable *after)
{
	int staying = 0;

	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *now = &after->columns[i];
		const TargetColumn *was = table_find(before, now->id);

		staying += was != NULL;
		if (was ? step_converts(was, now) || (was->not_null && !now->not_null)
				: now->not_null && !now->default_value)
			return true;
	}
	return staying == 0 || !table_same_key(before, after);
}

static void
add_converted(Sql *sql, const TargetColumn *was, const TargetColumn *now)
{
	const char *name = was ? was->name : NULL;

	if (was == NULL || now->fill)
		sql_add(sql, "%V", now, now->fill);
	else if (now->cleared)
		sql_add(sql, "NULL");
	else if (was->holds == SEMANTIC_TIMESTAMP && now->holds == SEMANTIC_TIMESTAMPTZ)
		sql_add(sql,
				"CASE WHEN %N LIKE '%%infinity' THEN %N WHEN %N LIKE '%% BC' "
				"THEN replace(%N, ' BC', '+00 BC') ELSE %N || '+00:00' END",
				name, name, name, name, name);
	else if (was->holds == SEMANTIC_TIMESTAMPTZ && now->holds == SEMANTIC_TIMESTAMP)
		sql_add(sql, "replace(replace(%N, '+00:00', ''), '+00 BC', ' BC')", name);
	else
		sql_add(sql, "%N", name);
}

/* Returns the table that is to take the place of the old one. The constraints may be NULL. */
static const TargetTable *
create_fresh(Sql *sql, const TargetTable *after, const char *constraints)
{
	TargetTable *fresh = table_copy(sql, after);

	fresh->name = "driftline_rebuilt";
	sql_add_create(sql, fresh, true, constraints);
	sql_end(sql);
	return fresh;
}

static void
rebuild(Sql *sql, const TargetTable *before, const TargetTable *after, const TextList *constraints)
{
	const TargetTable *fresh = create_fresh(
		sql, after, constraints->count ? text_list_join(sql, constraints, ", ") : NULL);

	sql_add(sql, "INSERT INTO %T SELECT %s", fresh, after->ncolumns ? "" : "NULL");
	for (int i = 0; i < after->ncolumns; i++)
	{
		/* A generated column of the user's takes no value. */
		if (after->columns[i].obstacle)
			continue;
		sql_add(sql, i ? ", " : "");
		add_converted(sql, table_find(before, after->columns[i].id), &after->columns[i]);
	}
	sql_finish(sql, " FROM %T", before);
	sql_finish(sql, "DROP TABLE %T", before);

	/* Otherwise a view on the table makes the rename fail. */
	sql_finish(sql, "PRAGMA legacy_alter_table = ON");
	sql_rename_table(sql, fresh, before);
	sql_finish(sql, "PRAGMA legacy_alter_table = OFF");
}

/* A changed default is not worth a rebuild, and waits for the next. */
static void
alter_in_place(Sql *sql, const TargetTable *before, const TargetTable *after)
{
	sql_drop_columns(sql, before, after);
	sql_rename_columns(sql, before, after);
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *column = &after->columns[i];
		bool is_new = table_find(before, column->id) == NULL;

		if (is_new)
			sql_add_column(sql, before, column, column->default_value, "");
		if (!text_equal(column->fill, is_new ? column->default_value : NULL))
			sql_fill(sql, before, column);
	}
}

static Sql *
build(const void *ctx, const Step *step)
{
	Sql *sql = sql_new(ctx, &sqlite_dialect);

	if (step->kind == STEP_CREATE)
	{
		sql_add_create(sql, step->after, true, NULL);
		sql_end(sql);
	}
	else if (step->kind != STEP_ALTER)
		sql_step(sql, step);
	else if (needs_rebuild(step->before, step->after))
		rebuild(sql, step->before, step->after, &(TextList){0});
	else
		alter_in_place(sql, step->before, step->after);
	return sql;
}

TextList
sqlite_render(const void *ctx, const Step *step)
{
	return sql_texts(build(ctx, step));
}

static bool
run_sql(Sqlite *sqlite, const Sql *sql, Error *error)
{
	for (int i = 0; i < sql->count; i++)
		if (!sqlite_exec(sqlite, sqlite_or_abort(sql, sql->statements[i].sql), error))
			return false;
	return true;
}

/* Columns that the user added go through a rebuild as they are. */
static void
keep_foreign_columns(Step *step, const TargetTable *actual)
{
	for (int i = 0; actual && i < actual->ncolumns; i++)
	{
		TargetColumn column = actual->columns[i];

		if (table_find_name(step->before, column.name, true) ||
			text_equal(column.name, SQL_PLACEHOLDER))
			continue;
		column.id = -1 - i;
		column.not_null = false;
		column.default_sql = NULL;
		table_add(step->before, &column);
		table_add(step->after, &column);
	}
}

static void
keep_collation(Sqlite *sqlite, const Step *step, const char *name)
{
	const TargetColumn *was = table_find_name(step->before, name, true);
	TargetColumn *now = was ? table_find(step->after, was->id) : NULL;
	const char *collation = NULL;

	sqlite3_table_column_metadata(sqlite->db, NULL, step->before->name, name, NULL, &collation,
								  NULL, NULL, NULL);
	if (now && collation && strcasecmp(collation, "BINARY") != 0)
		now->collation = document_own(step->after, json_string_nocheck(collation));
}

/*
 * Gives the user's columns their whole definitions, and lists the table's other constraints. This
 * comes after any renames, which SQLite has followed in those texts.
 */
static bool
keep_definitions(Sqlite *sqlite, const Step *step, TextList *constraints, Error *error)
{
	const void *ctx = step->after;
	TextList definitions;
	TargetTable *actual;
	bool has_rows;

	if (!sqlite_inspect(&sqlite->target, ctx, step->before, &actual, &has_rows, error) ||
		!sqlite_read_definitions(sqlite, ctx, step->before->name, &definitions, error))
		return false;
	for (int i = 0; actual && i < definitions.count; i++)
	{
		TargetColumn *own = table_find(step->after, -1 - i);

		if (own)
			own->type = sqlite_after_name(definitions.items[i]);
		else if (i < actual->ncolumns)
		{
			sqlite_list_constraints(ctx, definitions.items[i], constraints);
			keep_collation(sqlite, step, actual->columns[i].name);
		}
		else if (!sqlite_is_primary_key(definitions.items[i]))
			text_list_add(ctx, constraints, definitions.items[i]);
	}
	return true;
}

/* Renames in place first, where it can, so that indexes, triggers and views follow. */
static bool
rename_first(Sqlite *sqlite, Step *step, Error *error)
{
	TargetTable *renamed = table_copy(step->before, step->before);
	Sql *sql = sql_new(renamed, &sqlite_dialect);

	for (int i = 0; i < renamed->ncolumns; i++)
	{
		TargetColumn *column = &renamed->columns[i];
		const TargetColumn *now = table_find(step->after, column->id);

		if (now)
			column->name = now->name;
		else if (table_find_name(step->after, column->name, true))
			column->name = text_format(renamed, "driftline_dropped_%d", i);
	}
	sql_rename_columns(sql, step->before, renamed);
	step->before = renamed;
	return run_sql(sqlite, sql, error);
}

/* Takes the user's indexes or triggers off the table, and lists what restores them. */
static bool
detach(Sqlite *sqlite, const void *ctx, const char *table, const char *kind, TextList *restore,
	   Error *error)
{
	void *reading = memory_context(ctx);
	Sql *drops = sql_new(ctx, &sqlite_dialect);
	sqlite3_stmt *rows =
		sqlite_prepare(sqlite, reading,
					   "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ? "
					   "COLLATE NOCASE AND type = ? AND sql NOT NULL",
					   table, kind, error);
	bool ok = true;

	while (sqlite_next(sqlite, rows, &ok, error))
	{
		sql_finish(drops, "DROP %s %N", sqlite_text(rows, 0), sqlite_text(rows, 1));
		text_list_add(ctx, restore, sqlite_text(rows, 2));
	}
	talloc_free(reading);
	return ok && run_sql(sqlite, drops, error);
}

static bool
drops_columns(const Step *step)
{
	for (int i = 0; i < step->before->ncolumns; i++)
		if (!table_find(step->after, step->before->columns[i].id))
			return true;
	return false;
}

/* A constraint that no longer compiles has lost a column, and goes with it as at the source. */
static TextList
still_compiling(Sqlite *sqlite, const TargetTable *after, const TextList *constraints)
{
	TextList staying = {0};

	for (int i = 0; i < constraints->count; i++)
	{
		SCOPED Sql *trial = sql_new(after, &sqlite_dialect);
		Error error;

		create_fresh(trial, after, constraints->items[i]);
		if (sqlite_prepare(sqlite, trial, trial->statements[0].sql, NULL, NULL, &error) ||
			sqlite3_errcode(sqlite->db) != SQLITE_ERROR)
			text_list_add(after, &staying, constraints->items[i]);
	}
	return staying;
}

static bool
run_rebuild(Sqlite *sqlite, const void *ctx, const Step *planned, Error *error)
{
	Step step = {STEP_ALTER, .before = table_copy(ctx, planned->before),
				 .after = table_copy(ctx, planned->after)};
	Sql *sql = sql_new(ctx, &sqlite_dialect);
	TargetTable *actual;
	TextList restore = {0};
	TextList constraints = {0};
	bool has_rows;

	if (!sqlite_inspect(&sqlite->target, ctx, step.before, &actual, &has_rows, error))
		return false;
	keep_foreign_columns(&step, actual);
	if (!rename_first(sqlite, &step, error) ||
		!keep_definitions(sqlite, &step, &constraints, error) ||
		!detach(sqlite, ctx, step.before->name, "index", &restore, error) ||
		!detach(sqlite, ctx, step.before->name, "trigger", &restore, error))
		return false;
	if (drops_columns(&step))
		constraints = still_compiling(sqlite, step.after, &constraints);
	rebuild(sql, step.before, step.after, &constraints);
	if (!run_sql(sqlite, sql, error))
		return false;

	/* An index that no longer compiles has lost a column, and goes with it as at the source. */
	for (int i = 0; i < restore.count; i++)
		if (!sqlite_exec(sqlite, restore.items[i], error) &&
			(sqlite3_errcode(sqlite->db) != SQLITE_ERROR || !drops_columns(&step)))
			return false;
	return true;
}

/*
 * DROP COLUMN refuses a column that has an index, and the table is then rebuilt after all. No other
 * step has a savepoint, under which each page that changes is first copied to a temporary file.
 */
static bool
run_in_place(Sqlite *sqlite, const void *ctx, const Step *step, Error *error)
{
	if (!sqlite_exec(sqlite, "SAVEPOINT step", error))
		return false;
	if (run_sql(sqlite, build(ctx, step), error))
		return sqlite_exec(sqlite, "RELEASE step", error);

	/* The error's code does not say whether an index is the cause, but a try without them does. */
	return error->kind == ERROR_REJECTED && drops_columns(step) &&
		   sqlite_exec(sqlite, "ROLLBACK TO step", error) &&
		   detach(sqlite, ctx, step->before->name, "index", &(TextList){0}, error) &&
		   run_sql(sqlite, build(ctx, step), error) &&
		   sqlite_exec(sqlite, "ROLLBACK TO step; RELEASE step", error) &&
		   run_rebuild(sqlite, ctx, step, error);
}

bool
sqlite_run(Target *target, const Step *step, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED void *ctx = memory_context(sqlite);

	if (obstacle_concerns(step) && !sqlite_check_table(sqlite, step->before, error))
		return false;
	if (step->kind != STEP_ALTER)
		return run_sql(sqlite, build(ctx, step), error);
	if (!sqlite_make_way(sqlite, step, error))
		return false;
	if (needs_rebuild(step->before, step->after))
		return run_rebuild(sqlite, ctx, step, error);
	return run_in_place(sqlite, ctx, step, error);
}
