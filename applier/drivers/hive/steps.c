/*
 * The Hive driver: steps. Their statements can all be repeated. The state's record of the table
 * changes only when the engine commits the step, so until then a step is seen as not done.
 */
#include <strings.h>

#include "drivers/hive/hive.h"

static bool
add_column(HiveTable *table, TargetTable *shape, const TargetColumn *column, Error *error)
{
	Type type = hive_parse_type(column->type);
	Buffer fill = buffer_make(table);

	table_add(shape, column)->id = ++table->nfields;
	if (!hive_encode(&fill, column, &type, value_of_text(column->fill), error))
		return false;
	if (column->fill && table->now.lines > 0)
		document_set_text(table->fills, text_of_number(table->nfields).text, buffer_text(&fill));
	return true;
}

/* The table's shape after the step, with ids that are places in a line. */
static TargetTable *
reshape(HiveTable *table, const TargetTable *before, const TargetTable *after, Error *error)
{
	TargetTable *shape = table_copy(table, table->shape);

	for (int i = 0; i < before->ncolumns; i++)
	{
		const TargetColumn *ours = hive_table_column(table, &before->columns[i], error);
		const TargetColumn *now = table_find(after, before->columns[i].id);

		if (ours == NULL)
			return NULL;

		TargetColumn *column = table_find(shape, ours->id);

		if (now == NULL)
		{
			table_remove(shape, ours->id);
			continue;
		}
		*column = *now;
		column->id = ours->id;
	}
	for (int i = 0; i < after->ncolumns; i++)
		if (!table_find(before, after->columns[i].id) &&
			!add_column(table, shape, &after->columns[i], error))
			return NULL;
	shape->nkey = 0;
	for (int i = 0; i < after->nkey; i++)
		*APPEND(shape, shape->key, shape->nkey) =
			table_find_name(shape, table_find(after, after->key[i])->name, true)->id;

	/* The step's texts end before its transaction does. */
	return table_copy(table, shape);
}

/* Hive would make a missing folder itself, and own it. */
static bool
create_log(Hive *hive, Sql *sql, const HiveTable *table, Error *error)
{
	hive_sql_create_log(sql, hive, table);
	return hive->store->make_folder(hive->store, hive_table_folder(sql, table, table->now.number),
									error);
}

/* Sets *is_ours if an earlier try at this step has made a view of that name. */
static bool
take_name(Hive *hive, Sql *sql, const char *name, bool *is_ours, Error *error)
{
	HiveOccupant occupant = HIVE_TABLE;
	HiveTable *table;

	if (!hive_table_find(hive, name, &table, error) ||
		(!table && !hive_occupant(hive, name, &occupant, error)))
		return false;
	json_object_set_new(hive->names, hive_sql_spell(sql, name), json_true());
	*is_ours = occupant == HIVE_UNFINISHED;
	return occupant < HIVE_VIEW ||
		   error_set(error, ERROR_REJECTED, "table \"%s\" already exists", name);
}

static bool
create(Hive *hive, Sql *sql, const TargetTable *wanted, Error *error)
{
	bool is_ours;
	bool is_first;

	if (!hive_sql_check(wanted, error) || !hive_zone_check(hive, wanted, error) ||
		!take_name(hive, sql, wanted->name, &is_ours, error))
		return false;

	HiveTable *table = hive_table_new(hive, wanted->name, &is_first);
	TargetTable *shape = reshape(table, table->shape, wanted, error);

	/* A try that Hive refused may have left one with other columns. */
	sql_finish(sql, "DROP TABLE IF EXISTS %s", hive_sql_name(sql, hive, table->log));
	if (!shape || !hive_rewrite(hive, table, NULL, shape, error) ||
		!create_log(hive, sql, table, error) ||
		(is_first && !hive_origin_probe(hive, sql, table, error)))
		return false;
	hive_sql_view(sql, hive, table, is_ours);
	return true;
}

static bool
alter(Hive *hive, Sql *sql, HiveTable *table, const Step *step, Error *error)
{
	int nfields = table->nfields;
	TargetTable *shape =
		hive_sql_check(step->after, error) && hive_zone_check(hive, step->after, error)
			? reshape(table, step->before, step->after, error)
			: NULL;

	if (!shape || !hive_rewrite(hive, table, step, shape, error))
		return false;
	if (table->nfields > nfields)
		hive_sql_widen_log(sql, hive, table);
	hive_sql_view(sql, hive, table, true);
	return true;
}

/* The log keeps its name, so that no file has to move. */
static bool
rename_view(Hive *hive, Sql *sql, HiveTable *table, const TargetTable *wanted, Error *error)
{
	const char *old = table->shape->name;
	bool is_same = strcasecmp(old, wanted->name) == 0;
	bool is_ours = true;

	if (!is_same && !take_name(hive, sql, wanted->name, &is_ours, error))
		return false;
	hive_table_rename(hive, table, wanted->name);
	hive_sql_view(sql, hive, table, is_ours);
	if (!is_same)
		sql_finish(sql, "DROP VIEW IF EXISTS %s", hive_sql_name(sql, hive, old));
	return true;
}

static void
drop(Hive *hive, Sql *sql, HiveTable *table)
{
	sql_finish(sql, "DROP VIEW IF EXISTS %s", hive_sql_name(sql, hive, table->shape->name));
	sql_finish(sql, "DROP TABLE IF EXISTS %s", hive_sql_name(sql, hive, table->log));
	hive_files_start_over(hive, table);
	table->is_dropped = true;
	hive_table_save(hive, table);
}

/*
 * Every copy into a table that has had rows comes here, and so restores a view that someone has
 * dropped. It also meets a missing privilege while there is still time to pause.
 */
static bool
restore_view(Hive *hive, Sql *sql, HiveTable *table, Error *error)
{
	if (!create_log(hive, sql, table, error))
		return false;
	hive_sql_widen_log(sql, hive, table);
	hive_sql_view(sql, hive, table, true);
	return true;
}

static bool
change_rows(Hive *hive, Sql *sql, HiveTable *table, const Step *step, Error *error)
{
	if (table->serial == 0)
		return true;
	if (!restore_view(hive, sql, table, error))
		return false;
	if (!step_empties(step))
		return hive_rewrite(hive, table, step, table->shape, error);
	hive_files_start_over(hive, table);
	table->is_purged = true;
	return true;
}

/* The operator has chosen to drop or rename something that is in the way. */
static bool
clear_away(Hive *hive, Sql *sql, const Step *step, Error *error)
{
	const char *name = step->before->name;
	HiveOccupant occupant;

	if (!hive_occupant(hive, name, &occupant, error))
		return false;

	const char *kind = occupant == HIVE_TABLE ? "TABLE" : "VIEW";

	if (step->kind == STEP_DROP)
		sql_add(sql, "DROP %s IF EXISTS %s", kind, hive_sql_name(sql, hive, name));
	else
		sql_add(sql, "ALTER %s %s RENAME TO %s", kind, hive_sql_name(sql, hive, name),
				hive_sql_name(sql, hive, step->after->name));
	sql_end(sql);
	hive->knows_names = false;
	return true;
}

static bool
prepare(Hive *hive, Sql *sql, const Step *step, Error *error)
{
	HiveTable *table;

	if (step->kind == STEP_CREATE)
		return create(hive, sql, step->after, error);
	if (!hive_table_find(hive, step->before->name, &table, error))
		return false;
	if (table == NULL && (step->kind == STEP_DROP || step->kind == STEP_RENAME))
		return clear_away(hive, sql, step, error);
	if (table == NULL)
		return hive_table_require(hive, step->before->name, error) != NULL;
	if (step->kind == STEP_ALTER)
		return alter(hive, sql, table, step, error);
	if (step->kind == STEP_RENAME)
		return rename_view(hive, sql, table, step->after, error);
	if (step->kind != STEP_DROP)
		return change_rows(hive, sql, table, step, error);
	drop(hive, sql, table);
	return true;
}

bool
hive_run(Target *target, const Step *step, Error *error)
{
	Hive *hive = (Hive *) target;

	if (step->kind == STEP_TYPES)
		return true;

	SCOPED Sql *sql = sql_new(hive, &hive_dialect);
	bool ok = prepare(hive, sql, step, error) &&
			  (sql->count == 0 || hive_sql_run(hive, sql, NULL, NULL, error));

	hive->knows_names &= ok;
	return ok;
}

bool
hive_mend(Hive *hive, HiveTable *table, const TargetTable *mapped, Error *error)
{
	SCOPED Sql *sql = sql_new(hive, &hive_dialect);

	if (!restore_view(hive, sql, table, error) || !hive_sql_run(hive, sql, NULL, NULL, error))
		return false;
	json_object_del(hive->counted, table->log);
	if (hive_files_check(hive, table, error) &&
		hive_files_read(hive, sql, table, document_object(sql), error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;

	/* Damaged files go, unless they hold a column that the copy does not bring. */
	if (table_has_origin(mapped, ORIGIN_KEPT) || table->shape->ncolumns != mapped->ncolumns)
		return hive_files_accept(hive, table, error);
	hive_files_start_over(hive, table);
	return true;
}

/* In words, since the statements depend on the table's history. */
TextList
hive_render(const void *ctx, const Step *step)
{
	static const char *const actions[] = {
		[STEP_CREATE] = "create its folder, its external table and its view",
		[STEP_DROP] = "drop its view and its external table, and remove its files",
		[STEP_RENAME] = "rename its view to",
		[STEP_ALTER] = "replace its view by one with the columns",
		[STEP_DELETE] = "remove its files",
		[STEP_RELABEL] = "write its files again, with the new labels",
	};
	Buffer line = buffer_make(ctx);
	TextList lines = {0};

	if (step->kind == STEP_TYPES || step->kind == STEP_PROBE)
		return lines;
	buffer_format(&line, "table \"%s\": %s", step_table(step)->name,
				  step->kind == STEP_DELETE && !step_empties(step)
					  ? "write its files again, without the rows that have gone"
					  : actions[step->kind]);
	if (step->kind == STEP_RENAME)
		buffer_format(&line, " \"%s\"", step->after->name);
	for (int i = 0; step->kind == STEP_ALTER && i < step->after->ncolumns; i++)
		buffer_format(&line, "%s %s %s", i > 0 ? "," : "", step->after->columns[i].name,
					  step->after->columns[i].type);
	text_list_add(ctx, &lines, buffer_text(&line));
	return lines;
}
