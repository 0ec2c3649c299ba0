/*
 * The "changes" of a "ddl" record.
 */
#ifndef DRIFTLINE_CHANGES_H
#define DRIFTLINE_CHANGES_H

#include "schema/delta.h"

/* Writes an array element for each change to a relation that was or is a table. */
extern void changes_write(Json *json, const Delta *table);

/* Writes only the changes to columns. The relation must be a table both before and after. */
extern void changes_write_columns(Json *json, const Delta *table);

/* Opens a change's object. */
extern void changes_open(Json *json, const char *event);

#endif
