/* Locks a table for one read under a snapshot, and checks that it is still as that has it. */
#ifndef SOURCE_SNAPSHOT_LOCKED_TABLE_H
#define SOURCE_SNAPSHOT_LOCKED_TABLE_H

#include "source/postgres/server.h"

/* A relation that holds rows: the table itself, or one of its partitions. */
typedef struct Leaf
{
	uint32_t oid;
	const char *name;
	uint32_t file;
	int64_t pages;
	int64_t rows; /* an estimate; 0 if there is none */
} Leaf;

/* Its names are quoted for SQL. It is a talloc context, for the length of the read. */
typedef struct LockedTable
{
	const Snapshot *snapshot;
	Pq *pq; /* its own */
	const Description *table;
	const char *name;
	const char *only; /* "ONLY ", unless the table is partitioned */
	TextList columns; /* those of the description */
	Leaf *leaves;	  /* in the order of their OIDs */
	int nleaves;
	const char *leaf_oids; /* as an array's text */
	bool leaves_readable;  /* a grant on the root does not extend to reading partitions by name */
	const char *restricted_role; /* ours, if the table's row security applies to it */
	bool caller_failed;			 /* the reader sets this if its error is not the source's */
} LockedTable;

typedef bool (*LockedTableReader)(LockedTable *table, void *argument, Error *error);

/*
 * Calls the reader, and then releases the lock. Settings that it makes with SET LOCAL end too. The
 * result and *moved are those of a SnapshotReader's "scan".
 */
MUST_CHECK bool locked_table_read(Snapshot *snapshot, const Description *table,
								  LockedTableReader read, void *argument, bool *moved,
								  Error *error);

/* Ends a COPY that its visitor has failed, so that the connection can be used again. */
void locked_table_abandon_copy(Pq *pq);

#endif
