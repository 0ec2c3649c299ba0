/* The statements that a session has prepared, or has seen once. The oldest make way for new ones.
 */
#ifndef BASE_PQ_PREPARED_H
#define BASE_PQ_PREPARED_H

#include <uthash.h>

#include "base/memory.h"

typedef enum PreparedState
{
	PREPARED_NOT,
	PREPARED_ASKED, /* the server's answer is still to come */
	PREPARED_READY,
} PreparedState;

typedef struct Prepared
{
	char *sql;
	char name[32];
	PreparedState state;
	UT_hash_handle hh;
} Prepared;

typedef struct PreparedSet PreparedSet;

PreparedSet *prepared_new(const void *ctx);

/*
 * Returns NULL for a statement that is new, since most of those never come again. Sets *evicted to
 * one that the caller must deallocate and free, or to NULL.
 */
Prepared *prepared_find(PreparedSet *set, const char *sql, Prepared **evicted);

#endif
