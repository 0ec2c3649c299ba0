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

	/* Whether the table has more than that many rows. */
	bool (*exceeds)(Target *target, const TargetTable *table, int rows, bool *does, Error *error);

	/* Optional: whether an index on the key can take any row, and serve a search for it. */
	bool (*holds_all)(const Target *target, const TargetTable *keyed);

	/* The driver takes the source's indexes through any step, so that they need not make way. */
	bool carries_marked;
} IndexStatements;

/* A driver's "keep_indexes". */
MUST_CHECK bool indexes_keep(Target *target, const IndexStatements *statements, IndexSet *set,
							 Error *error);

/* Commits if ok is set. Otherwise returns false, having rolled back after a rejection. */
MUST_CHECK bool indexes_conclude(Target *target, bool ok, Error *error);

/*
 * Drops those of our indexes that could keep a step from dropping or converting a column, and the
 * search index of a table that gets a key.
 */
MUST_CHECK bool indexes_make_way(Target *target, const IndexStatements *statements,
								 const Step *step, Error *error);

#endif
