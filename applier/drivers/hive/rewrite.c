/*
 * The Hive driver: steps that change stored rows, and compaction. The rows that remain are written
 * to a new folder, and Hive is pointed at that once they have committed.
 */
#include "drivers/hive/hive.h"
#include "model/value/fit.h"

typedef struct Conversion
{
	const TargetColumn *was; /* NULL for a new column */
	const TargetColumn *now;
	Type from;
	Type to;
	bool is_needed;
} Conversion;

typedef struct Rewrite
{
	Hive *hive;
	HiveTable *table;
	const Step *step;
	const TargetTable *shape;
	Conversion *conversions; /* for each column of the shape */
	int *bounded;			 /* for each of the step's bounds, an index into those */
	HiveFold *rekeyed;		 /* where rows may have come to have the same key */
	Buffer row;
	void *ctx; /* lasts for one row */
} Rewrite;

/* Whether every field of the one type is the field of the same value in the other. */
static bool
widens(const Type *from, const Type *to)
{
	if (semantic_is_integer(from->semantic))
		return (semantic_is_integer(to->semantic) && to->semantic >= from->semantic) ||
			   (to->semantic == SEMANTIC_TEXT && to->precision == TYPE_UNLIMITED);
	return from->semantic == to->semantic && type_has_room(from, to);
}

static int
index_in_shape(const Rewrite *rewrite, int step_id, Error *error)
{
	const TargetColumn *column =
		hive_table_column(rewrite->table, table_find(rewrite->step->before, step_id), error);

	return column ? table_index(rewrite->shape, column->id) : -1;
}

/* Sets *is_needed if the files that there are will not do. */
static bool
assess(Rewrite *rewrite, bool *is_needed, Error *error)
{
	const Step *step = rewrite->step;
	const TargetTable *shape = rewrite->shape;
	bool rekeys = !table_same_key(rewrite->table->shape, shape);
	int relabelled = -1;

	if (step && step->kind == STEP_RELABEL &&
		(relabelled = index_in_shape(rewrite, step->column_id, error)) < 0)
		return false;
	rewrite->bounded = NEW_ARRAY(rewrite, int, step ? step->nbounds : 0);
	for (int i = 0; step && i < step->nbounds; i++)
		if ((rewrite->bounded[i] = index_in_shape(rewrite, step->bounds[i].column_id, error)) < 0)
			return false;
	*is_needed = !step || step->kind != STEP_ALTER;
	rewrite->conversions = NEW_ARRAY(rewrite, Conversion, shape->ncolumns);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *now = &shape->columns[i];
		const TargetColumn *was = table_find(rewrite->table->shape, now->id);
		Conversion *c = &rewrite->conversions[i];

		*c = (Conversion){was, now, hive_parse_type(was ? was->type : now->type),
						  hive_parse_type(now->type)};
		c->is_needed =
			was && (i == relabelled || now->cleared || now->fill || !widens(&c->from, &c->to));
		*is_needed |= c->is_needed;
		rekeys |= c->is_needed && table_in_key(shape, now->id);
		rewrite->table->is_purged |= c->is_needed && now->cleared;
	}

	/* A column may be dropped in order to hide it, so its values do not stay in the files. */
	for (int i = 0; i < rewrite->table->shape->ncolumns; i++)
		if (!table_find(shape, rewrite->table->shape->columns[i].id))
			*is_needed = rewrite->table->is_purged = true;

	/* Without a key, any names for the rows will do. */
	if (rekeys && shape->nkey > 0)
		rewrite->rekeyed = hive_fold_new(rewrite, rewrite->table->nfields, HIVE_FOLD_BYTES, true);
	*is_needed |= rewrite->rekeyed != NULL;
	return true;
}

static bool
is_deleted(const Rewrite *rewrite, const HiveLine *row)
{
	const Step *step = rewrite->step;

	if (!step || step->kind != STEP_DELETE)
		return false;
	for (int i = 0; i < step->nbounds; i++)
	{
		const Conversion *c = &rewrite->conversions[rewrite->bounded[i]];

		if (!step_bound_includes(step, &step->bounds[i],
								 hive_decode(rewrite->ctx, &c->from, row->fields[c->now->id - 1])))
			return false;
	}
	return true;
}

static bool
convert(const Rewrite *rewrite, const Conversion *c, Value *field, Error *error)
{
	const Step *step = rewrite->step;
	bool is_replaced = c->now->fill || c->now->cleared;
	Value old =
		is_replaced ? value_of_text(c->now->fill) : hive_decode(rewrite->ctx, &c->from, *field);
	Value value = old;
	Buffer out = buffer_make(rewrite->ctx);

	for (int i = 0; i < step->from.count; i++)
		if (value_is(old, step->from.items[i]))
			value = value_of_text(step->to.items[i]);

	const char *why = fit_value(&value, is_replaced ? c->now->holds : c->from.semantic, &c->to);

	if (why ? !fit_reject(c->now, why, error) : !hive_encode(&out, c->now, &c->to, value, error))
		return false;
	*field = (Value){out.data, (int32_t) out.length};
	return true;
}

static bool
add_row(void *argument, HiveLine *row, Error *error)
{
	Rewrite *rewrite = argument;

	return hive_files_add(rewrite->hive, rewrite->table, *row, error);
}

static bool
rewrite_row(void *argument, HiveLine *row, Error *error)
{
	Rewrite *rewrite = argument;
	const TargetTable *shape = rewrite->shape;
	int column = 0;

	talloc_free_children(rewrite->ctx);
	if (is_deleted(rewrite, row))
		return true;

	/* The columns are in the order of their fields. Those between them have been dropped. */
	for (int i = 0; i < row->nfields; i++)
		if (column == shape->ncolumns || shape->columns[column].id != i + 1)
			row->fields[i] = value_of_text(HIVE_NULL);
		else if (rewrite->conversions[column++].is_needed &&
				 !convert(rewrite, &rewrite->conversions[column - 1], &row->fields[i], error))
			return false;

	/* A row's name may still be a key that the table once had, with values that are now masked. */
	if (shape->nkey == 0)
		row->row.data = NULL;
	if (rewrite->rekeyed == NULL)
		return add_row(rewrite, row, error);
	row->row = hive_line_row(&rewrite->row, shape, row->fields);
	return hive_fold_add(rewrite->rekeyed, row, error);
}

static bool
rewrite_rows(Rewrite *rewrite, Error *error)
{
	Hive *hive = rewrite->hive;
	HiveTable *table = rewrite->table;

	/* New files would hide a loss. */
	json_object_del(hive->counted, table->log);
	if (!hive_files_check(hive, table, error))
		return false;

	HiveFold *fold = hive_files_read(hive, rewrite, table, NULL, error);

	if (fold == NULL)
		return false;
	hive_files_start_over(hive, table);
	return hive_fold_finish(fold, rewrite_row, rewrite, error) &&
		   (!rewrite->rekeyed || hive_fold_finish(rewrite->rekeyed, add_row, rewrite, error));
}

bool
hive_rewrite(Hive *hive, HiveTable *table, const Step *step, TargetTable *shape, Error *error)
{
	SCOPED Rewrite *rewrite = NEW(hive, Rewrite);
	bool is_needed;

	*rewrite = (Rewrite){
		hive, table, step, shape, .row = buffer_make(rewrite), .ctx = memory_context(rewrite)};

	bool ok = assess(rewrite, &is_needed, error) &&
			  (!is_needed || table->now.lines == 0 || rewrite_rows(rewrite, error));

	for (int i = 0; i < shape->ncolumns; i++)
	{
		shape->columns[i].fill = NULL;
		shape->columns[i].cleared = false;
	}
	table->shape = shape;
	table->is_changed = true;
	return ok;
}
