/*
 * The relations that a transaction may have changed.
 *
 * The server replays a transaction's cache invalidations in their place among its rows. They name
 * every object that it altered, whether or not an event trigger fired. Invalidations from live
 * sessions get mixed in, which costs only time: a suspect that has not changed yields no record.
 */
#ifndef DRIFTLINE_SUSPECTS_H
#define DRIFTLINE_SUSPECTS_H

#include "nodes/pg_list.h"

typedef struct Suspects Suspects;

/* Makes an empty set, which lasts as long as the current memory context. */
extern Suspects *suspects_create(void);

/* Collects suspects in that set from now on, or in none for NULL. The rest works on that set. */
extern void suspects_watch(Suspects *set);

extern void suspects_add(Oid catalog, Oid oid);

/*
 * Returns the OIDs, in order, of the relations invalidated since the last call, of those whose
 * descriptions mention an object that was, and of the roots of their partition trees.
 */
extern List *suspects_take(void);

/* Drops what has been collected since then. */
extern void suspects_clear(void);

#endif
