/* Reads a table in one go, for "verify" and for the cursors of the poll mode. */
#include "model/value/copy_text.h"
#include "source/snapshot/census.h"
#include "source/snapshot/locked_table.h"

typedef struct Scan
{
	Portion portion;
	SourceRowVisitor visit;
	void *argument;

	LockedTable *locked;
	const char *since; /* the condition that a cursor sets */
	Value *values;
} Scan;

static bool
visit_line(void *argument, char *line, size_t length, Error *error)
{
	Scan *scan = argument;

	if (!copy_text_parse(line, length, scan->values, scan->locked->table->ncolumns, error))
		return false;
	scan->locked->caller_failed = !scan->visit(scan->argument, scan->values, error);
	return !scan->locked->caller_failed;
}

static bool
read_from(Scan *scan, const char *from, const char *condition, Error *error)
{
	LockedTable *locked = scan->locked;

	return pq_copy_out(locked->pq,
					   text_format(locked, "COPY (SELECT %s FROM %s WHERE %s AND (%s)) TO STDOUT",
								   text_list_join(locked, &locked->columns, ", "), from, condition,
								   scan->since ? scan->since : "true"),
					   visit_line, scan, error);
}

/* A row with a time in the future must not move the cursor past rows that are yet to be written. */
static bool
move_cursor(Scan *scan, Cursor *cursor, Error *error)
{
	LockedTable *locked = scan->locked;
	Semantic semantic = cursor_semantic(locked->table, cursor->column);
	const char *type = semantic_is_integer(semantic)  ? "int8"
					   : semantic == SEMANTIC_DECIMAL ? "numeric"
					   : semantic == SEMANTIC_DATE	  ? "date"
													  : "timestamptz";
	Buffer name = buffer_make(locked);
	Buffer from = buffer_make(locked);

	buffer_add_quoted(&name, locked->table->columns[cursor->column].name, '"');
	buffer_add_quoted(&from, cursor->place, '\'');

	const char *column = buffer_text(&name);
	const char *place =
		semantic_is_number(semantic)
			? text_format(locked, "greatest(floor(top::numeric) - %d, -9223372036854775808)",
						  cursor->overlap)
			: text_format(locked, "least(top, now()) - interval '%d s'", cursor->overlap);

	if (cursor->place[0])
		scan->since = text_format(locked, "%s >= %s::%s OR %s IS NULL", column, buffer_text(&from),
								  type, column);
	if (!pq_run(locked->pq,
				text_format(locked,
							"SELECT (%s)::%s FROM (SELECT max(%s) FROM %s%s WHERE %s) AS m (top) "
							"WHERE top IS NOT NULL",
							place, type, column, locked->only, locked->name,
							semantic == SEMANTIC_DECIMAL ? text_format(locked, "%s < 1e100", column)
														 : "true"),
				error))
		return false;
	snprintf(cursor->place, sizeof(cursor->place), "%s",
			 pq_rows(locked->pq) ? pq_text(locked->pq, 0, 0) : "");
	return true;
}

static bool
take_census(Scan *scan, Cursor *cursor, Error *error)
{
	LockedTable *locked = scan->locked;
	const char *rows = text_format(locked, "%s%s WHERE tableoid = ANY ('%s'::oid[])", locked->only,
								   locked->name, locked->leaf_oids);

	return (scan->since = census_take(locked, locked->pq, locked->table, rows, cursor, error));
}

static bool
is_wanted(Portion portion, const Leaf *leaf)
{
	for (int i = 0; i < portion.npartitions; i++)
		if (portion.partitions[i] == leaf->oid)
			return true;
	return portion.npartitions == 0;
}

static bool
read_leaves(LockedTable *locked, void *argument, Error *error)
{
	Scan *scan = argument;
	Cursor *cursor = scan->portion.cursor;
	TextList oids = {0};

	scan->locked = locked;
	scan->values = NEW_ARRAY(locked, Value, locked->table->ncolumns);
	if (cursor && (!move_cursor(scan, cursor, error) ||
				   (cursor->takes_census && !take_census(scan, cursor, error))))
		return false;
	if (cursor &&
		(cursor->skips_rows || (cursor->takes_census && cursor->old_rows == cursor->rows)))
		return true;
	for (const Leaf *leaf = locked->leaves; leaf < locked->leaves + locked->nleaves; leaf++)
	{
		if (!is_wanted(scan->portion, leaf))
			continue;
		if (!locked->leaves_readable)
			text_list_add(locked, &oids, text_of_number(leaf->oid).text);
		else if (!read_from(scan, text_format(locked, "ONLY %s", leaf->name), "true", error))
			return false;
	}
	return oids.count == 0 ||
		   read_from(scan, locked->name,
					 text_format(locked, "tableoid IN (%s)", text_list_join(locked, &oids, ", ")),
					 error);
}

bool
snapshot_scan(Snapshot *snapshot, const Description *table, Portion portion, SourceRowVisitor visit,
			  void *argument, bool *moved, Error *error)
{
	return locked_table_read(snapshot, table, read_leaves, &(Scan){portion, visit, argument}, moved,
							 error);
}
