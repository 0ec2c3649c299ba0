#include "target/lookup.h"

#include <sys/param.h>

/* Oracle takes lists of 1,000, and SQLite expressions that are 1,000 deep. */
#define KEYS_AT_ONCE 500

static bool
varies(const Lookup *lookup, int column)
{
	for (size_t i = 1; i < lookup->nrows; i++)
		if (!value_equal(lookup->rows[i][column], lookup->rows[0][column]))
			return true;
	return false;
}

static Bound
bound_of(const Sql *sql, const Lookup *lookup, int column, size_t first, size_t count)
{
	Bound bound = {lookup->table->columns[column].id, .is_list = true};

	for (size_t i = first; i < first + count; i++)
	{
		Value value = lookup->rows[i][column];

		*APPEND(sql, bound.values.items, bound.values.count) =
			value.length < 0 ? NULL : text_slice(sql, value.data, (size_t) value.length);
	}
	return bound;
}

/* What all keys have in common is said once, so that most keys come to a plain list. */
static const char *
condition_of(const Sql *sql, const Lookup *lookup)
{
	Bound *bounds = NEW_ARRAY(sql, Bound, lookup->nmatch + lookup->nbounds);
	int *varying = NEW_ARRAY(sql, int, lookup->nmatch);
	int count = lookup->nbounds;
	int nvarying = 0;
	TextList keys = {0};

	for (int i = 0; i < lookup->nbounds; i++)
		bounds[i] = lookup->bounds[i];
	for (int i = 0; i < lookup->nmatch; i++)
		if (varies(lookup, lookup->match[i]))
			varying[nvarying++] = lookup->match[i];
		else
			bounds[count++] = bound_of(sql, lookup, lookup->match[i], 0, 1);
	if (nvarying == 1)
		bounds[count++] = bound_of(sql, lookup, varying[0], 0, lookup->nrows);

	const char *common = sql_in_bounds(sql, lookup->table, bounds, count);

	for (size_t row = 0; row < lookup->nrows && nvarying > 1; row++)
	{
		for (int i = 0; i < nvarying; i++)
			bounds[i] = bound_of(sql, lookup, varying[i], row, 1);
		text_list_add(sql, &keys, sql_in_bounds(sql, lookup->table, bounds, nvarying));
	}
	return nvarying > 1
			   ? text_format(sql, "%s AND (%s)", common, text_list_join(sql, &keys, " OR "))
			   : common;
}

bool
lookup_read(Target *target, const Lookup *lookup, const Dialect *dialect, ScanWhere scan,
			RowVisitor visit, void *argument, Error *error)
{
	for (size_t first = 0; first < lookup->nrows; first += KEYS_AT_ONCE)
	{
		SCOPED Sql *sql = sql_new(target, dialect);
		Lookup part = *lookup;

		part.rows += first;
		part.nrows = MIN(lookup->nrows - first, KEYS_AT_ONCE);
		if (!scan(target, lookup->table, text_format(sql, " WHERE %s", condition_of(sql, &part)),
				  visit, argument, error))
			return false;
	}
	return true;
}
