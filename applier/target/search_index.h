/* The index that SEARCH_INDEX names, for a target that has IndexStatements. */
#ifndef TARGET_SEARCH_INDEX_H
#define TARGET_SEARCH_INDEX_H

#include "target/indexes.h"

/* Makes it in the open transaction, if the table needs one. */
MUST_CHECK bool search_index_add(Target *target, const IndexStatements *statements,
								 const TargetTable *table, Error *error);

/*
 * For a server whose DDL would commit the transaction, or whose refusal would end it. The first
 * fails with SQLSTATE_NOT_READY if the table needs the index, and the second, as the driver's
 * "clear_way", then makes it.
 */
MUST_CHECK bool search_index_require(Target *target, const IndexStatements *statements,
									 const TargetTable *table, Error *error);
MUST_CHECK bool search_index_supply(Target *target, const IndexStatements *statements,
									const Error *cause, bool *is_clear, Error *error);

#endif
