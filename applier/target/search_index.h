/* The index that SEARCH_INDEX names, for a target that has IndexStatements. */
#ifndef TARGET_SEARCH_INDEX_H
#define TARGET_SEARCH_INDEX_H

#include "target/indexes.h"

/*
 * The first makes the index, if the table needs one. Where that would commit the transaction, or a
 * refusal has ended it, it fails with SQLSTATE_NOT_READY. The second, as the driver's "clear_way",
 * then sees to it that the next attempt gets past that table.
 */
MUST_CHECK bool search_index_require(Target *target, const IndexStatements *statements,
									 const TargetTable *table, Error *error);
MUST_CHECK bool search_index_supply(Target *target, const IndexStatements *statements,
									const Error *cause, bool *is_clear, Error *error);

#endif
