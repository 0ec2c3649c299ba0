/* Applies spooled source transactions. */
#ifndef ENGINE_APPLY_TRANSACTION_H
#define ENGINE_APPLY_TRANSACTION_H

#include "engine/apply/session.h"
#include "source/spool.h"

typedef struct Transaction
{
	Begin begin;
	Position end;
	uint64_t from; /* offsets in the spool */
	uint64_t to;
	bool changes_tables;
} Transaction;

/* Applies them in order, many at a time, until one pauses the target. */
MUST_CHECK Outcome transaction_apply(Session *session, Spool *spool,
									 const Transaction *transactions, int count, Error *error);

#endif
