/* Tables' columns, as a detailed status report has them. */
#ifndef COMMAND_STATUS_SHAPES_H
#define COMMAND_STATUS_SHAPES_H

#include "engine/state/state.h"

/* Adds "columns" to a table's entry: each source column, and what it is at the target. */
void status_add_columns(json_t *entry, const Mapping *mapping);

/* Adds "changed_tables", which shows what following a pause's changes would do to the target. */
void status_add_changed_tables(json_t *report, const State *state);

#endif
