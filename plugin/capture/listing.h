/*
 * The rows of a built-in function that lists a statement's objects. Planning a query for them would
 * cost several times as much as the function does.
 */
#ifndef DRIFTLINE_LISTING_H
#define DRIFTLINE_LISTING_H

#include "executor/tuptable.h"
#include "utils/tuplestore.h"

typedef struct Listing
{
	Tuplestorestate *rows;
	TupleTableSlot *row;
} Listing;

/* The function takes no arguments, and returns all its rows at once. */
extern Listing listing_open(Oid function);
extern bool listing_next(Listing *listing);
extern void listing_close(Listing *listing);

/* These read a column of the current row. A null is 0, false or empty. */
extern Oid listing_oid(const Listing *listing, const char *column);
extern bool listing_flag(const Listing *listing, const char *column);
extern const char *listing_text(const Listing *listing, const char *column);

#endif
