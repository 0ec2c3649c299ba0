/* Values meeting a target type that is not their own. Targets may round or cut without an error. */
#ifndef MODEL_VALUE_FIT_H
#define MODEL_VALUE_FIT_H

#include "base/buffer.h"
#include "base/error.h"
#include "model/table.h"
#include "model/value/value.h"

/*
 * Checks that the type holds the value exactly, and respells it where the type needs that ("t" as
 * "1", "5.00" as "5"). Returns NULL if it fits, and else why not, as a clause that quotes no value.
 */
const char *fit_value(Value *value, Semantic holds, const Type *type);

/* Makes an ERROR_REJECTED of that clause. Returns false. */
bool fit_reject(const TargetColumn *column, const char *why, Error *error);

/* Whether two values that fit can be one value in that type, as the texts 5 and 5.0 can. */
bool fit_merges_spellings(Semantic holds, const Type *type);

/* Appends a form that is the same for a value and for what a column of that type returns for it. */
void fit_canonical(Buffer *out, Value value, const Type *type);

/* The same, but it tells equal numbers apart if the type does, as 1.0 and 1.00. Not for keys. */
void fit_stored(Buffer *out, Value value, const Type *type);

/* Either of those two. */
typedef void (*AddForm)(Buffer *out, Value value, const Type *type);

#endif
