/*
 * A leaf partition and the rows that it stands for.
 */
#ifndef DRIFTLINE_PARTITION_H
#define DRIFTLINE_PARTITION_H

#include "nodes/pg_list.h"

#include "base/json.h"

typedef struct Partition
{
	Oid oid;
	char *schema;
	char *name;
	List *bounds; /* one for each level, from the root down */
	bool is_foreign;
} Partition;

extern Partition *partition_read(Oid leaf, Oid root);

/* Do both have the same place in the same tree? Renames of any kind make no difference. */
extern bool partition_same_place(const Partition *a, const Partition *b);

extern void partition_write(Json *json, const char *key, const Partition *partition);

/* The unlogged and foreign leaves under a table, whose rows are in no WAL; without their bounds. */
extern List *partition_read_unstreamed(Oid table);
extern void partition_write_unstreamed(Json *json, const char *key, List *partitions);

#endif
