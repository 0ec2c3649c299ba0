/*
 * The ClickHouse driver: steps. "inspect" reads the stored table, which changes first. The view
 * follows, and a note in the state sees to that if the applier is killed in between.
 */
#include "base/failpoint.h"
#include "drivers/clickhouse/clickhouse.h"

/* The stored shape with the step's ids. Columns that the step does not know get negative ones. */
static TargetTable *
in_terms_of(const void *ctx, const TargetTable *shape, const TargetTable *before)
{
	TargetTable *visible = clickhouse_shape_visible(ctx, shape);
	int *key = table_key_indexes(ctx, visible);

	for (int i = 0; i < visible->ncolumns; i++)
	{
		const TargetColumn *known = table_find_name(before, visible->columns[i].name, false);

		visible->columns[i].id = known ? known->id : -1 - i;
	}
	for (int i = 0; i < visible->nkey; i++)
		visible->key[i] = visible->columns[key[i]].id;
	return clickhouse_shape_of(ctx, visible);
}

static TargetTable *
altered(const void *ctx, const TargetTable *from, const Step *step)
{
	TargetTable *to = clickhouse_shape_visible(ctx, from);

	for (int i = 0; i < step->before->ncolumns; i++)
		if (!table_find(step->after, step->before->columns[i].id))
			table_remove(to, step->before->columns[i].id);
	for (int i = 0; i < step->after->ncolumns; i++)
	{
		TargetColumn wanted = step->after->columns[i];
		TargetColumn *column = table_find(to, wanted.id);

		/* Rows that get no value must get NULL, and not the type's zero. */
		wanted.not_null &=
			column ? column->not_null && (!wanted.cleared || wanted.fill) : !!wanted.fill;
		if (column && !wanted.retyped)
			wanted.type = column->type;
		if (column)
			*column = wanted;
		else
			table_add(to, &wanted);
	}
	to->key = step->after->key;
	to->nkey = step->after->nkey;
	return clickhouse_shape_of(ctx, to);
}

/*
 * The server refuses to alter a column that places rows. It would alter any other to any type, and
 * wrap the values or leave them unreadable.
 */
static bool
needs_rebuild(const Sql *sql, const ClickHouseChange *change)
{
	for (int i = 0; i < change->to->ncolumns; i++)
	{
		const TargetColumn *now = &change->to->columns[i];
		const TargetColumn *was = table_find(change->from, now->id);

		if (was && (!clickhouse_widens(was, now) ||
					(clickhouse_shape_places(change->from, was) &&
					 (!type_same(was->type, now->type) || was->not_null != now->not_null ||
					  clickhouse_new_value(sql, change, now)))))
			return true;
	}
	return !text_equal(clickhouse_shape_comment(sql, change->from),
					   clickhouse_shape_comment(sql, change->to));
}

/* The rows that an UPDATE or a RELABEL may change. Parts that have none are not written again. */
static const char *
affected(const Sql *sql, const ClickHouseChange *change)
{
	const Step *step = change->step;
	Bound labels = {step->column_id, true, step->from};

	return step->kind == STEP_RELABEL
			   ? sql_in_bounds(sql, change->from, &labels, 1)
			   : sql_in_bounds(sql, change->from, step->bounds, step->nbounds);
}

/* A mutation reaches superseded versions too, so a value that is cleared is really gone. */
static void
add_alterations(Sql *sql, const ClickHouseChange *change)
{
	const char *alter =
		sql_format(sql, "ALTER TABLE %s", clickhouse_sql_stored(sql, change->to->name));
	TextList sets = {0};

	for (int i = 0; i < change->from->ncolumns; i++)
		if (!table_find(change->to, change->from->columns[i].id))
		{
			/* Readers would get errors for as long as this takes. */
			clickhouse_sql_view(sql, change->to);
			sql_finish(sql, "%s DROP COLUMN %N", alter, change->from->columns[i].name);
		}
	for (int i = 0; i < change->to->ncolumns; i++)
	{
		const TargetColumn *now = &change->to->columns[i];
		const TargetColumn *was = table_find(change->from, now->id);
		const char *type = clickhouse_declare_type(sql, now);
		const char *value = clickhouse_new_value(sql, change, now);

		if (was == NULL)
			sql_finish(sql, "%s ADD COLUMN %N %s", alter, now->name, type);
		if (was && !text_equal(was->name, now->name))
			sql_finish(sql, "%s RENAME COLUMN %N TO %N", alter, was->name, now->name);
		if (was && !type_same(clickhouse_declare_type(sql, was), type))
			sql_finish(sql, "%s MODIFY COLUMN %N %s", alter, now->name, type);
		if (value)
			text_list_add(sql, &sets, sql_format(sql, "%N = %s", now->name, value));
	}
	if (sets.count > 0)
		sql_finish(sql, "%s UPDATE %s WHERE %s", alter, text_list_join(sql, &sets, ", "),
				   affected(sql, change));
}

/* Tombstones, since to remove a row's last version would bring back the one before. */
static void
add_deletion(Sql *sql, const ClickHouseChange *change, const char *version)
{
	const Step *step = change->step;
	const char *stored = clickhouse_sql_stored(sql, change->from->name);
	TargetTable *placing = table_new(sql, NULL, NULL);

	if (step_empties(step))
	{
		sql_finish(sql, "TRUNCATE TABLE %s", stored);
		return;
	}
	for (int i = 0; i < change->from->ncolumns; i++)
		if (clickhouse_shape_places(change->from, &change->from->columns[i]))
			table_add(placing, &change->from->columns[i]);
	sql_finish(sql,
			   "INSERT INTO %s (" CLICKHOUSE_VERSION ", " CLICKHOUSE_DELETED ", %s) "
			   "SELECT %s, 1, %s FROM %s FINAL WHERE %s",
			   stored, clickhouse_sql_names(sql, placing), version,
			   clickhouse_sql_names(sql, placing), stored, affected(sql, change));
}

static ClickHouseChange
change_of(const void *ctx, const Step *step, const TargetTable *shape)
{
	const TargetTable *from = in_terms_of(ctx, shape, step->before);

	return (ClickHouseChange){step, from,
							  step->kind == STEP_ALTER ? altered(ctx, from, step) : from};
}

/* For a CREATE, a DROP or a RENAME. What the operator has chosen to remove may not be ours. */
static void
add_table_step(Sql *sql, const Step *step, bool is_ours)
{
	const char *name = step_table(step)->name;
	const char *stored = is_ours ? clickhouse_stored_name(sql, name) : name;

	if (step->kind == STEP_CREATE)
		clickhouse_sql_create(sql, stored, clickhouse_shape_of(sql, step->after));
	else if (step->kind == STEP_DROP)
		sql_finish(sql, "DROP TABLE %N SYNC", stored);
	else
		sql_finish(sql, "RENAME TABLE %N TO %N", stored,
				   is_ours ? clickhouse_stored_name(sql, step->after->name) : step->after->name);
}

static bool
is_table_step(const Step *step)
{
	return step->kind == STEP_CREATE || step->kind == STEP_DROP || step->kind == STEP_RENAME;
}

TextList
clickhouse_render(const void *ctx, const Step *step)
{
	Sql *sql = sql_new(ctx, &clickhouse_dialect);

	if (step->kind == STEP_TYPES || step->kind == STEP_PROBE)
		return sql_texts(sql);
	if (is_table_step(step))
	{
		add_table_step(sql, step, true);
		if (step->before)
			sql_finish(sql, "DROP VIEW %N", step->before->name);
		if (step->kind != STEP_DROP)
			clickhouse_sql_view(sql, clickhouse_shape_of(sql, step->after));
		return sql_texts(sql);
	}

	ClickHouseChange change = change_of(sql, step, clickhouse_shape_of(sql, step->before));

	if (step->kind == STEP_DELETE)
		add_deletion(sql, &change, CLICKHOUSE_VERSION " + 1");
	else if (needs_rebuild(sql, &change))
		clickhouse_sql_rebuild(sql, &change);
	else
		add_alterations(sql, &change);
	if (step->kind == STEP_ALTER && sql->count > 0)
		clickhouse_sql_view(sql, change.to);
	return sql_texts(sql);
}

static bool
run_statements(ClickHouse *house, const Sql *sql, Error *error)
{
	for (int i = 0; i < sql->count; i++)
	{
		if (!clickhouse_command(house->link, sql->statements[i].sql, error))
			return false;
		failpoint("mid-step");
	}
	return true;
}

static bool
check_value(const ClickHouse *house, Sql *sql, const TargetColumn *column, const char *text,
			Error *error)
{
	Type type = clickhouse_parse_type(column->type);
	Buffer field = buffer_make(sql);

	return text == NULL ||
		   clickhouse_encode(&field, house->flaws, column, &type, value_of_text(text), error);
}

/* A mutation that fails stays in the table's queue, so nothing in it may be left to fail there. */
static bool
check_step(const ClickHouse *house, Sql *sql, const Step *step, Error *error)
{
	for (int i = 0; step->after && step->kind != STEP_RENAME && i < step->after->ncolumns; i++)
	{
		const TargetColumn *column = &step->after->columns[i];

		if (!clickhouse_check_type(column, error) ||
			!check_value(house, sql, column, column->fill, error))
			return false;
		if (step->kind == STEP_UPDATE && column->not_null && !column->fill && !column->fill_from)
			return error_set(error, ERROR_REJECTED, "column \"%s\" cannot be NULL", column->name);
	}
	for (int i = 0; i < step->nbounds; i++)
	{
		const Bound *bound = &step->bounds[i];
		const TargetColumn *column = table_find(step->before, bound->column_id);
		bool ok = check_value(house, sql, column, bound->from, error) &&
				  check_value(house, sql, column, bound->to, error);

		for (int v = 0; ok && v < bound->values.count; v++)
			ok = check_value(house, sql, column, bound->values.items[v], error);
		if (!ok)
			return false;
	}
	return true;
}

static bool
run_table_step(ClickHouse *house, Sql *sql, const Step *step, Error *error)
{
	const ClickHouseTable *old = NULL;
	const ClickHouseTable *new = NULL;

	if ((step->before && !(old = clickhouse_table_find(house, step->before->name, error))) ||
		(step->kind != STEP_DROP &&
		 !(new = clickhouse_table_find(house, step->after->name, error))))
		return false;
	if (new &&new->named && !new->is_view_ours)
		return error_set(error, ERROR_REJECTED, "table \"%s\" already exists", step->after->name);

	bool is_ours = !old || !old->named || old->is_view_ours;
	bool is_only_a_view = old && is_ours && !old->shape;

	if (step->kind != STEP_DROP || !is_only_a_view)
		add_table_step(sql, step, is_ours);
	return run_statements(house, sql, error);
}

static bool
run_change(ClickHouse *house, Sql *sql, const Step *step, Error *error)
{
	ClickHouseTable *table = clickhouse_table_bind(house, step->before, error);

	if (table == NULL ||
		(step->kind != STEP_ALTER && !clickhouse_table_prepare(house, table, error)))
		return false;

	ClickHouseChange change = change_of(sql, step, table->shape);

	if (step->kind == STEP_DELETE)
		add_deletion(sql, &change, text_of_number((int64_t) clickhouse_next_version(house)).text);
	else if (needs_rebuild(sql, &change))
		return clickhouse_rebuild(house, &change, error);
	else
		add_alterations(sql, &change);
	return run_statements(house, sql, error);
}

/*
 * The last commit is forgotten with the same insert. Should a loss of power bring its lines back,
 * they must not reach a table that the step has emptied or altered.
 */
static bool
note_views(ClickHouse *house, const Sql *sql, const Step *step, Error *error)
{
	json_t *changes = document_object(sql);

	if (step->before)
		document_set_flag(house->views, step->before->name, true);
	if (step->after)
		document_set_flag(house->views, step->after->name, true);
	document_set_text(changes, CLICKHOUSE_KEY_VIEWS, document_print(sql, house->views));
	json_object_set_new(changes, CLICKHOUSE_KEY_COMMIT, json_null());
	return clickhouse_state_store(house, changes, error);
}

/* A view that the server refuses stays in the note, and pauses the next write to its table. */
static bool
mend_views(ClickHouse *house, Error *error)
{
	const char *name;
	json_t *flag;
	void *next;
	bool ok = true;

	json_object_foreach_safe(house->views, next, name, flag)
	{
		if (clickhouse_table_mend_view(house, name, error))
			json_object_del(house->views, name);
		else if (error->kind == ERROR_REJECTED)
			ok = false;
		else
			return false;
	}
	if (ok)
		state_cache_set(&house->transaction->state, CLICKHOUSE_KEY_VIEWS, NULL);
	return ok;
}

bool
clickhouse_run(Target *target, const Step *step, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	Error later;

	if (step->kind == STEP_TYPES)
		return true;

	/* The step would not see the rows, and they might not fit the table afterwards. */
	if (house->transaction->bytes > 0)
		return error_set(error, ERROR_FAILED, "a step has come in a transaction that has rows");
	if (!check_step(house, sql, step, error) || !note_views(house, sql, step, error))
		return false;

	bool ok = (is_table_step(step) ? run_table_step : run_change)(house, sql, step, error);

	return (ok || error->kind == ERROR_REJECTED) && mend_views(house, ok ? error : &later) && ok;
}

bool
clickhouse_steps_recover(ClickHouse *house, Error *error)
{
	SCOPED void *ctx = memory_context(house);
	json_t *noted = state_cache_load(ctx, &house->transaction->state, CLICKHOUSE_KEY_VIEWS);

	if (noted == NULL)
		return true;
	json_object_update(house->views, noted);
	return (mend_views(house, error) && clickhouse_rebuild_discard(house, error)) ||
		   error->kind == ERROR_REJECTED;
}
