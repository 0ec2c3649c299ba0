/* The state as a SQL table that all pipelines share, with a row for each of their keys. */
#ifndef TARGET_STATE_TABLE_H
#define TARGET_STATE_TABLE_H

#include "target/target.h"

#define STATE_QUERY_VALUES 4

typedef struct StateQuery
{
	const char *sql;
	const char *values[STATE_QUERY_VALUES + 1]; /* for $1, $2 and so on; ends with NULL */
	StateVisitor visit; /* for each row of a SELECT. If there is no table, that has no rows. */
	void *argument;
	bool needs_lock; /* the one that read_neighbors takes */
	bool must_find;	 /* it is to change exactly one row */
	size_t affected; /* the driver sets this to the number of rows that it has changed */
} StateQuery;

typedef struct StateTable
{
	const char *name;
	const char *key; /* the name of that column, which some servers reserve */
	const char
		*columns;	  /* the definitions of pipeline, key and value; the first two sort as bytes */
	bool has_replace; /* which is then used in place of ON CONFLICT */
	bool (*run)(Target *target, StateQuery *query, Error *error);
} StateTable;

/* The statement that creates the table, unless it exists. */
char *state_table_creation(const void *ctx, const StateTable *table);

bool state_table_read(Target *target, const char *prefix, StateVisitor visit, void *argument,
					  Error *error);
bool state_table_read_neighbors(Target *target, const char *prefix, StateVisitor visit,
								void *argument, Error *error);
bool state_table_write(Target *target, const char *key, const char *value, Error *error);
bool state_table_replace(Target *target, const char *key, const char *old, const char *value,
						 bool *found, Error *error);

/* The members of a Driver that keeps its state in that table. */
#define STATE_IN_TABLE(table)                                                                 \
	.state_table = (table), .read_state = state_table_read, .write_state = state_table_write, \
	.replace_state = state_table_replace, .read_neighbors = state_table_read_neighbors

#endif
