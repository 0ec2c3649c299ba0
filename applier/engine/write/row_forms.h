/* Compares rows in a target table's shape, however the source and the target spell their values. */
#ifndef ENGINE_WRITE_ROW_FORMS_H
#define ENGINE_WRITE_ROW_FORMS_H

#include "model/table.h"
#include "model/value/value.h"

typedef struct RowForms RowForms;

RowForms *row_forms_new(const void *ctx, const TargetTable *table,
						Type (*parse_type)(const char *));

/*
 * A text that is the same for two rows exactly if the source's key is, so for all versions of one
 * row. It lasts until the next call.
 */
Value row_forms_key(RowForms *forms, const Value *row);

/* The same for all the values of a row, in a table with no key. */
Value row_forms_whole(RowForms *forms, const Value *row, bool is_scripted);

/* A script spells values in its own way, even those of the source's types. */
bool row_forms_same(RowForms *forms, int column, Value a, Value b, bool is_scripted);

/* As fit_value, for a column of the table. */
const char *row_forms_fit(const RowForms *forms, int column, Value *value);

#endif
