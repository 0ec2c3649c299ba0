/* Applies one row of the stream, in the way that the state of its table's copy asks for. */
#ifndef ENGINE_APPLY_ROW_H
#define ENGINE_APPLY_ROW_H

#include "engine/apply/pass.h"

/* The number is as for writer_change, or 0 for a row that a copy has held back. */
MUST_CHECK bool row_apply(Pass *pass, Mapping *mapping, Row *row, int64_t number, Error *error);

#endif
