/* The Hive driver: looking at the database. A command's output may have other text around a row. */
#include <ctype.h>
#include <stdlib.h>
#include <uthash.h>

#include "drivers/hive/hive.h"
#include "model/problem.h"
#include "target/key_page.h"

#define ROW_START "driftline:"
#define ROW_END ":end"

/* A larger table with lines in it is taken to have rows. */
#define COUNTED_BYTES ((int64_t) 16 * 1024 * 1024)

/* Each page of keys reads all of the files, so a large table has larger pages and not more. */
#define MOST_PAGES 16

static bool
note_names(void *names, char *text, Error *error)
{
	(void) error;
	for (const char *word; (word = strsep(&text, " \t,|'\""));)
		json_object_set_new_nocheck(names, word, json_true());
	return true;
}

static bool
list_names(Hive *hive, const void *ctx, Error *error)
{
	Sql *sql = sql_new(ctx, &hive_dialect);

	sql_finish(sql, "SHOW TABLES IN %N", hive->address->database);
	json_object_clear(hive->names);
	hive->knows_names = hive_sql_run(hive, sql, note_names, hive->names, error);
	if (hive->knows_names || error->kind != ERROR_REJECTED)
		return hive->knows_names;
	error->kind = ERROR_FAILED;
	error_format_outer(error, "could not list the tables of database \"%s\"",
					   hive->address->database);
	return error_hint(error,
					  "Create the database, and let the user create tables and views in it.");
}

static bool
keep_text(void *buffer, char *text, Error *error)
{
	(void) error;
	buffer_add_text(buffer, text);
	return true;
}

bool
hive_occupant(Hive *hive, const char *name, HiveOccupant *occupant, Error *error)
{
	SCOPED Sql *sql = sql_new(hive, &hive_dialect);
	const char *spelled = hive_sql_spell(sql, name);
	const char *mark = hive_origin_mark(sql, hive);
	Buffer definition = buffer_make(sql);

	*occupant = HIVE_VACANT;

	/* A name that has been taken since will make Hive refuse the new view. */
	if ((!hive->knows_names || json_object_get(hive->names, spelled)) &&
		!list_names(hive, sql, error))
		return false;
	if (!json_object_get(hive->names, spelled))
		return true;
	sql_finish(sql, "SHOW CREATE TABLE %s", hive_sql_name(sql, hive, name));
	if (hive_sql_run(hive, sql, keep_text, &definition, error))
	{
		const char *text = buffer_text(&definition);

		*occupant = !strstr(text, "CREATE VIEW ")								? HIVE_TABLE
					: mark && strstr(text, mark) && strstr(text, "line_serial") ? HIVE_UNFINISHED
																				: HIVE_VIEW;
		return true;
	}

	/* It may be one that the user may not see, or only a word of a command's heading. */
	*occupant = strstr(error->message, "not found") ? HIVE_VACANT : HIVE_TABLE;
	return error->kind == ERROR_REJECTED;
}

static bool
note_row(void *has_rows, HiveLine *row, Error *error)
{
	(void) row;
	(void) error;
	return *(bool *) has_rows = true;
}

static bool
look_for_rows(Hive *hive, const HiveTable *table, bool *has_rows, Error *error)
{
	const HiveGeneration *now = &table->now;

	*has_rows = now->lines > 0;
	if (now->revisions == 0 || now->bytes > COUNTED_BYTES || now->npending > 0)
		return true;

	SCOPED HiveFold *fold = hive_files_read(hive, hive, table, NULL, error);

	/* Damaged files must not keep "resync" from replacing them. */
	if (fold == NULL)
		return error->kind == ERROR_REJECTED;
	*has_rows = false;
	return hive_fold_finish(fold, note_row, has_rows, error);
}

/* Someone else's table is shown with no columns, since rows cannot be merged into it. */
bool
hive_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
			 bool *has_rows, Error *error)
{
	Hive *hive = (Hive *) target;
	HiveOccupant occupant;
	HiveTable *table;

	*found = NULL;
	*has_rows = false;
	if (!hive_table_find(hive, name->name, &table, error))
		return false;
	if (table)
	{
		*found = table_copy(ctx, table->shape);
		return look_for_rows(hive, table, has_rows, error);
	}
	if (!hive_occupant(hive, name->name, &occupant, error))
		return false;
	*has_rows = occupant >= HIVE_VIEW;
	*found = *has_rows ? table_new(ctx, NULL, name->name) : NULL;
	return true;
}

typedef struct Scan
{
	const TargetTable *table;
	Type *types;
	Value *values;
	RowVisitor visit;
	void *argument;
	void *ctx; /* lasts for one row */
} Scan;

static bool
scan_row(void *argument, char *text, Error *error)
{
	Scan *scan = argument;
	char *rest = strstr(text, ROW_START);
	char *end = rest ? strstr(rest, ROW_END) : NULL;

	/* A command may repeat the statement. */
	if (rest == NULL || rest[strlen(ROW_START)] == '\'')
		return true;
	if (end)
		*end = '\0';
	for (char *at = rest; *at; at++)
		*at = (char) tolower((unsigned char) *at);
	talloc_free_children(scan->ctx);
	strsep(&rest, " ");
	for (int i = 0; i < scan->table->ncolumns; i++)
	{
		if (end == NULL || rest == NULL)
			return error_set(error, ERROR_FAILED, "a row from Hive has been cut short");
		scan->values[i] =
			hive_decode(scan->ctx, &scan->types[i], value_of_text(strsep(&rest, " ")));
	}
	return scan->visit(scan->argument, scan->values, error);
}

/* Through the view, so that it is Hive's reading of the files that is verified. */
bool
hive_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument, Error *error)
{
	Hive *hive = (Hive *) target;
	SCOPED Sql *sql = sql_new(hive, &hive_dialect);
	Scan scan = {table,
				 NEW_ARRAY(sql, Type, table->ncolumns),
				 NEW_ARRAY(sql, Value, table->ncolumns),
				 visit,
				 argument,
				 memory_context(sql)};

	sql_add(sql, "SELECT concat('" ROW_START "'");
	for (int i = 0; i < table->ncolumns; i++)
	{
		Type type = scan.types[i] = hive_parse_type(table->columns[i].type);
		const char *name = sql_name(sql, table->columns[i].name);
		const char *form = type.semantic == SEMANTIC_BINARY	   ? "%s"
						   : type.semantic == SEMANTIC_BOOLEAN ? "if(%s, 't', 'f')"
															   : "CAST(%s AS STRING)";

		sql_add(sql, ", if(%s IS NULL, ' " HIVE_NULL "', concat(' " HIVE_HEX "', hex(%s)))", name,
				sql_format(sql, form, name));
	}
	sql_finish(sql, ", '" ROW_END "') FROM %s", hive_sql_name(sql, hive, table->name));
	return hive_sql_run(hive, sql, scan_row, &scan, error);
}

/* A page of keys is the rows whose hash, modulo MOST_PAGES, is in a range. */
typedef struct Share
{
	KeyPage *page;
	int64_t from;
	int64_t to;
	int *places; /* of the key's fields in a line */
	Type *types;
	Value *key;
} Share;

static bool
visit_key(void *argument, HiveLine *row, Error *error)
{
	const Share *share = argument;
	unsigned hash;

	HASH_JEN(row->row.data, (unsigned) row->row.length, hash);
	if (hash % MOST_PAGES < share->from || hash % MOST_PAGES >= share->to)
		return true;
	talloc_free_children(share->key);
	for (int i = 0; i < share->page->keys->ncolumns; i++)
		share->key[i] = hive_decode(share->key, &share->types[i], row->fields[share->places[i]]);
	return key_page_visit(share->page, share->key, error);
}

bool
hive_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
			   void *argument, Error *error)
{
	Hive *hive = (Hive *) target;
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);
	HiveTable *ours = hive_table_require(hive, table->name, error);
	Share share = {page, .places = NEW_ARRAY(page, int, table->nkey),
				   NEW_ARRAY(page, Type, table->nkey), NEW_ARRAY(page, Value, table->nkey)};

	if (ours == NULL || (scan->place == NULL && !hive_mend(hive, ours, table, error)))
		return false;
	for (int i = 0; i < table->nkey; i++)
	{
		const TargetColumn *column = hive_table_column(ours, &page->keys->columns[i], error);

		if (column == NULL)
			return false;
		share.places[i] = column->id - 1;
		share.types[i] = hive_parse_type(column->type);
	}
	share.from = scan->place ? strtol(scan->place, NULL, 10) : 0;
	share.to = share.from + 1 + (int64_t) scan->limit * MOST_PAGES / (ours->now.lines + 1);
	page->end = share.to < MOST_PAGES ? text_copy(page, text_of_number(share.to).text) : NULL;

	HiveFold *fold = hive_files_read(hive, page, ours, NULL, error);

	return fold && hive_fold_finish(fold, visit_key, &share, error) && key_page_turn(page);
}

bool
hive_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Hive *hive = (Hive *) target;
	Error problem = {0};

	if (!hive_origin_check(hive, &problem))
		problem_add_error(problems, SEVERITY_ERROR, &problem);
	for (int i = 0; i < uses->count; i++)
		if (!hive_sql_check(uses->tables[i].table, &problem))
			problem_add_error(problems, SEVERITY_ERROR, &problem);
	if (!hive->knows_names && !list_names(hive, hive, error))
		return false;
	for (int i = 0; i < uses->count; i++)
		if (!hive_zone_check(hive, uses->tables[i].table, &problem))
			return problem_add_error(problems, SEVERITY_ERROR, &problem) != NULL;
	return true;
}
