/*
 * Secondary indexes, for a target whose indexes are known by the marks in their names. None is
 * unique, since another engine may take two of the source's values for one.
 */
#ifndef TARGET_INDEXES_H
#define TARGET_INDEXES_H

#include "target/target.h"

typedef struct IndexStatements
{
	/* Adds the names of each index's columns to an array under the index's name. */
	bool (*list)(Target *target, const TargetTable *table, json_t *indexes, Error *error);

	/* May reject an index without asking the server. */
	bool (*create)(Target *target, const Index *index, const char *name, Error *error);
	bool (*drop)(Target *target, const TargetTable *table, const char *name, Error *error);
} IndexStatements;

/* A driver's "keep_indexes". */
MUST_CHECK bool indexes_keep(Target *target, const IndexStatements *statements, IndexSet *set,
							 Error *error);

/* Commits if ok is set. Otherwise returns false, having rolled back after a rejection. */
MUST_CHECK bool indexes_conclude(Target *target, bool ok, Error *error);

/* For the index that SEARCH_INDEX names. These run in a transaction. */
MUST_CHECK bool indexes_have_search(Target *target, const IndexStatements *statements,
									const TargetTable *table, bool *has, Error *error);
MUST_CHECK bool indexes_add_search(Target *target, const IndexStatements *statements,
								   const TargetTable *table, Error *error);

/* Drops that index if the step could fail on it, or gives the table a key. */
MUST_CHECK bool indexes_drop_search(Target *target, const IndexStatements *statements,
									const Step *step, Error *error);

/* Drops those of our indexes that could keep a step from dropping or converting a column. */
MUST_CHECK bool indexes_make_way(Target *target, const IndexStatements *statements,
								 const Step *step, Error *error);

#endif
