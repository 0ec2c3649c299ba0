/*
 * What a relation is to the stream: a table, a partition of one, or neither, and why.
 *
 * Like everything in this folder, this reads the catalog under the catalog snapshot in force and
 * never opens the relation, whose lock a later transaction may be holding.
 */
#ifndef DRIFTLINE_STANDING_H
#define DRIFTLINE_STANDING_H

#include "nodes/pg_list.h"

typedef enum StandingKind
{
	STANDING_ABSENT, /* no such relation, or one of a kind that is never in the stream */
	STANDING_TABLE,
	STANDING_LEAF,	 /* a logged partition that holds rows */
	STANDING_BRANCH, /* a partition that has partitions */
	STANDING_UNLOGGED,
	STANDING_EXTENSION,
	STANDING_PRIVATE, /* in a system schema, or in driftline's or pg_repack's own */
} StandingKind;

typedef struct Standing
{
	StandingKind kind;
	Oid root; /* the root of its partition tree if it is a partition, or else invalid */
	Oid filenode;
} Standing;

/*
 * Pass "logged" if the relation's rows have been seen in the WAL. SET LOGGED writes them there
 * before the catalog says that the table is logged.
 */
extern Standing standing_read(Oid relation, bool logged);

/* The root of a partition's tree; any other relation is its own. */
extern Oid standing_root(Oid relation);

/* The table that a partition is attached to. A pending detach counts as done. */
extern Oid standing_parent(Oid relation);

/* The logged leaves under a partitioned table, at any depth. */
extern List *standing_leaves(Oid relation);

#endif
