/*
 * Reads the suspects before and after a statement, for look.h to compare.
 */
#ifndef DRIFTLINE_COMPARE_H
#define DRIFTLINE_COMPARE_H

#include "schema/delta.h"
#include "schema/history.h"

/*
 * Returns deltas in OID order, for the suspects and their roots. A table that was held over is
 * among them, with its first before-image, if it is a suspect again or if "release_all" is set.
 * If "being_logged" is valid, that relation counts as logged from here on.
 */
extern List *compare_catalog(History *history, bool release_all, Oid being_logged);

/* Puts a list of deltas in OID order. */
extern void compare_sort(List *deltas);

/* Needs that order. Returns NULL if the relation has no delta. */
extern Delta *compare_find(List *deltas, Oid relation);

#endif
