/*
 * The warehouse family: a write as plain deletes, updates and inserts. With parameter arrays these
 * go straight to the table. Otherwise the rows are staged once, and each statement joins the stage.
 */
#include "drivers/warehouse/warehouse.h"

/* Up to this many, a statement for each row is quicker than making and dropping a stage. */
#define UNSTAGED_ROWS 3

typedef struct Writing
{
	Warehouse *warehouse;
	Write write;
	int *key;
	const char *label;
	bool is_staged;
} Writing;

/* Deletes, updates or inserts the rows, by the quickest way that the protocol has. */
static bool
apply(const Writing *writing, WriteKind kind, size_t *found, Error *error)
{
	Warehouse *warehouse = writing->warehouse;
	Write part = writing->write;

	part.kind = kind;
	if (part.match == NULL)
	{
		part.match = writing->key;
		part.nmatch = part.table->nkey;
	}
	if (writing->is_staged)
		return warehouse_write_staged(warehouse, &part, found, error);
	if (kind == WRITE_INSERT && warehouse->vendor->protocol->copy && part.ncolumns > 0)
		return warehouse_load(warehouse, &part, error);
	return warehouse_write_each(warehouse, &part, found, error);
}

/* Whether the write has a value for every column, so that it may delete a row and insert it again.
 */
static bool
find_whole(const Writing *writing, bool *is_whole, Error *error)
{
	const Write *write = &writing->write;
	json_t *known = writing->warehouse->own_columns;
	Layout layout;

	*is_whole = false;
	for (int i = 0; i < write->table->ncolumns; i++)
		if (write->rows[0][i].length == VALUE_ABSENT)
			return true;
	if (!json_object_get(known, writing->label))
	{
		if (!warehouse_layout(writing->warehouse, writing->key, write->table, &layout, error))
			return false;
		json_object_set_new_nocheck(
			known, writing->label,
			json_boolean(layout.table && layout.table->ncolumns > write->table->ncolumns));
	}
	*is_whole = !document_flag(known, writing->label);
	return true;
}

/* Lists the columns that have values. Kept columns are listed too, or an old default would apply.
 */
static void
list_inserted(const void *ctx, Write *write)
{
	int *columns = NEW_ARRAY(ctx, int, write->table->ncolumns);

	write->columns = columns;
	write->ncolumns = 0;
	for (int i = 0; i < write->table->ncolumns; i++)
		if (write->rows[0][i].length != VALUE_ABSENT ||
			write->table->columns[i].origin == ORIGIN_KEPT)
			columns[write->ncolumns++] = i;
}

/* An array's count does not say which rows were found, so it is halved until all or none were. */
static bool
merge(const Writing *writing, Error *error)
{
	Writing part = *writing;
	size_t nrows = writing->write.nrows;
	size_t found;

	if (!apply(writing, WRITE_UPDATE, &found, error))
		return false;
	if (found >= nrows)
		return true;
	if (found == 0 || writing->is_staged)
	{
		list_inserted(writing->key, &part.write);
		return apply(&part, found == 0 ? WRITE_INSERT : WRITE_UPSERT, &found, error);
	}
	part.write.nrows = nrows / 2;
	if (!merge(&part, error))
		return false;
	part.write.rows += part.write.nrows;
	part.write.nrows = nrows - part.write.nrows;
	return merge(&part, error);
}

static bool
replace(const Writing *writing, size_t *found, Error *error)
{
	Writing whole = *writing;
	size_t inserted;

	if (writing->write.kind != WRITE_INSERT)
		list_inserted(writing->key, &whole.write);
	if (!apply(writing, WRITE_DELETE, found, error))
		return false;
	if (writing->write.kind == WRITE_INSERT && *found > 0)
		return write_reject_duplicate(error);
	return apply(&whole, WRITE_INSERT, &inserted, error);
}

bool
warehouse_lacks_key(const Target *target, const TargetTable *table)
{
	const Vendor *vendor = ((const Warehouse *) target)->vendor;

	return vendor->lacks_unique_keys || !warehouse_takes_key(vendor, table);
}

static bool
write_rows(Writing *writing, size_t *found, Error *error)
{
	const Vendor *vendor = writing->warehouse->vendor;
	const Write *write = &writing->write;
	bool is_keyed = write->table->nkey > 0;
	bool is_whole = false;

	if (write->kind == WRITE_INSERT &&
		(!is_keyed || write->is_load ||
		 !warehouse_lacks_key(&writing->warehouse->target, write->table)))
		return apply(writing, WRITE_INSERT, found, error);
	writing->is_staged = !vendor->protocol->run_arrays && is_keyed && write->nrows > UNSTAGED_ROWS;
	if (writing->is_staged && !warehouse_stage(writing->warehouse, write, error))
		return false;
	if ((write->kind == WRITE_UPSERT || (write->kind == WRITE_UPDATE && writing->is_staged)) &&
		!find_whole(writing, &is_whole, error))
		return false;
	if (write->kind == WRITE_DELETE || (write->kind == WRITE_UPDATE && !is_whole))
		return apply(writing, write->kind, found, error);
	return write->kind == WRITE_INSERT || is_whole ? replace(writing, found, error)
												   : merge(writing, error);
}

bool
warehouse_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	const TargetTable *table = write->table;
	Writing writing = {warehouse, *write, table_key_indexes(warehouse, table)};

	writing.label = table_label(writing.key, table);

	bool ok = (!write_searches(write) || warehouse_prepare_search(warehouse, table, error)) &&
			  write_rows(&writing, found, error) &&
			  (!writing.is_staged || warehouse_unstage(warehouse, error));

	/* Only now does the transaction hold a lock, which keeps others from adding an obstacle. */
	if (ok && !json_object_get(warehouse->checked, writing.label) &&
		(ok = warehouse_check_table(warehouse, table, error)))
		json_object_set_new_nocheck(warehouse->checked, writing.label, json_true());
	talloc_free(writing.key);
	return ok;
}
