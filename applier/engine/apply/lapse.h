/* A stretch of a table's changes that the target will never get, so that a copy has to make up. */
#ifndef ENGINE_APPLY_LAPSE_H
#define ENGINE_APPLY_LAPSE_H

#include "engine/apply/pass.h"

/*
 * No scan shows a TRUNCATE or a keyless update, so a copy would follow them unasked. It asks first
 * if the table's rows count as preserved.
 */
bool lapse_risks_rows(const Pass *pass, const Mapping *mapping);

/* For one table, from that position on. The mapping may be NULL, or not replicated. */
MUST_CHECK bool lapse_make_up(Pass *pass, Mapping *mapping, Position from, const char *reason,
							  Error *error);

#endif
