/* SQL for targets, built from a dialect. All names are quoted, and all values escaped, here. */
#ifndef TARGET_SQL_H
#define TARGET_SQL_H

#include <stdarg.h>

#include "base/buffer.h"
#include "target/target.h"

/* The one column of a table that has none, on a server that would refuse that. */
#define SQL_PLACEHOLDER "driftline_no_columns"

typedef struct Sql Sql;

typedef enum Fold
{
	FOLD_NONE,
	FOLD_LOWER,
	FOLD_UPPER,
} Fold;

typedef struct Dialect
{
	char quote;
	bool escapes_names; /* a backslash is an escape between those too */
	Fold fold;			/* of the ASCII letters in names */

	/*
	 * Statements about a $table, for sql_about; $column, $to and $schema are quoted names, and
	 * $only is the Sql's. In the two that rename, $path and $bare are the old and the new name as
	 * constants.
	 */
	const char *drop_table; /* with NULL, these four are as PostgreSQL spells them */
	const char *rename_table;
	const char *rename_column;
	const char *add_column; /* with $definition */
	const char *move_table; /* to $schema; NULL if the server cannot */
	const char *truncate;	/* only one that a rollback undoes; with NULL the rows are deleted */

	/* For a server that stores dates as text: the $column, as text that is in their order. */
	const char *date_in_order;

	const char *placeholder_type; /* of SQL_PLACEHOLDER; NULL if a table needs no column */
	bool refuses_new_case;		  /* it finds a table's new name taken if only its case differs */
	bool compares_rows;			  /* and uses an index for (a, b) > (1, 2) */
	bool lacks_limit;			  /* and has OFFSET with FETCH */

	/* Optional: the condition that two of the column's values are equal; NULL if "=" is exact. */
	const char *(*equal)(const Sql *sql, const TargetColumn *column, const char *left,
						 const char *right);

	/* Appends a constant for that column. */
	void (*literal)(Sql *sql, const TargetColumn *column, const char *text);

	/* Optional: the name of the column's collation; NULL for the default. */
	const char *(*collation)(const void *ctx, const TargetColumn *column);

	/* Optional: appends a column's definition, with this constant, or NULL, for its default. */
	void (*define)(Sql *sql, const TargetColumn *column, const char *fallback);
} Dialect;

typedef struct Statement
{
	const char *sql;
	bool optional;				/* the rows are right without it */
	const char *retypes;		/* the name of the column whose type it changes, or NULL */
	bool renames;				/* a column */
	const TargetColumn *guards; /* it is a query for values that the column would not hold */

	/* If it changes any number of rows, these two let it be run in parts. */
	const char *action;	   /* all that comes before its WHERE */
	const char *remaining; /* a condition for the rows that it has yet to change */
} Statement;

/* A list of statements, and the one that is being written. */
struct Sql
{
	const Dialect *dialect;
	const char *only; /* what goes before a table whose rows are read or changed */
	Buffer text;
	Statement *statements;
	int count;
};

Sql *sql_new(const void *ctx, const Dialect *dialect);

/*
 * Appends to the current statement: %s is SQL, %d a number, %N a name, %T a TargetTable, %K the
 * names in its key, %C those of a Write's columns, and %V a TargetColumn followed by a value for
 * it.
 */
void sql_add(Sql *sql, const char *format, ...);
void sql_add_list(Sql *sql, const char *format, va_list args);

/* The same as a string, which leaves the current statement alone. */
char *sql_format(const Sql *sql, const char *format, ...);

/* The pattern, with each $NAME replaced. The arguments are names and their texts, in pairs. */
#define sql_expand(ctx, pattern, ...) \
	sql_expand_list(ctx, pattern, (const char *const[]){__VA_ARGS__, NULL})
char *sql_expand_list(const void *ctx, const char *pattern, const char *const *pairs);

/* The same, with the table's name for $table. There need be no other arguments. */
#define sql_about(sql, table, pattern, ...) \
	sql_expand(sql, pattern, "table", sql_format(sql, "%T", table), ##__VA_ARGS__)

/* The condition that two of the column's values are exactly equal. */
const char *sql_equal(const Sql *sql, const TargetColumn *column, const char *left,
					  const char *right);

/* The name as the server stores it. */
char *sql_fold(const void *ctx, const Dialect *dialect, const char *name);

/* The name in quotes. */
const char *sql_name(const Sql *sql, const char *name);
bool sql_same_schema(const Sql *sql, const TargetTable *a, const TargetTable *b);

/* Ends the current statement. */
Statement *sql_end(Sql *sql);

/* These add to it first, as sql_add and sql_about do. */
Statement *sql_finish(Sql *sql, const char *format, ...);
#define sql_finish_about(sql, ...) sql_finish(sql, "%s", sql_about(sql, __VA_ARGS__))

TextList sql_texts(const Sql *sql);

const char *sql_savepoint(Savepoint action);

/* A constant in single quotes. */
void sql_add_string(Buffer *text, Value value, bool escapes_backslashes);

/* The query for all of the table. With no columns, a row is one empty string. */
const char *sql_select(const Sql *sql, const TargetTable *table);

/* The condition that a row of the table has the key of a row of the other, whose name is SQL. */
const char *sql_same_key(const Sql *sql, const TargetTable *table, const char *other);

/* The condition that a row is within all of the bounds. */
const char *sql_in_bounds(const Sql *sql, const TargetTable *table, const Bound *bounds,
						  int nbounds);

/* CREATE TABLE, which is left open for options. The constraints are SQL, or NULL. */
void sql_add_create(Sql *sql, const TargetTable *table, bool with_key, const char *constraints);

/* The rest add whole statements. This one is for every step but a CREATE and an ALTER. */
void sql_step(Sql *sql, const Step *step);
void sql_delete(Sql *sql, const Step *step);
void sql_drop_table(Sql *sql, const TargetTable *table);
void sql_rename_table(Sql *sql, const TargetTable *from, const TargetTable *to);

/* The definition ends with "more", which is SQL. */
void sql_add_column(Sql *sql, const TargetTable *table, const TargetColumn *column,
					const char *fallback, const char *more);
void sql_rename_column(Sql *sql, const TargetTable *table, const char *from, const char *to);
void sql_drop_columns(Sql *sql, const TargetTable *before, const TargetTable *after);
void sql_rename_columns(Sql *sql, const TargetTable *before, const TargetTable *after);

/* Gives every row the fill of a column that was added by hand, or with another default. */
void sql_fill(Sql *sql, const TargetTable *table, const TargetColumn *column);

#endif
