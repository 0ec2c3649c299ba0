/* The PostgreSQL driver: tables. */
#include "base/log.h"
#include "drivers/postgres/audit.h"
#include "drivers/postgres/made.h"
#include "drivers/postgres/search.h"
#include "drivers/postgres/views.h"
#include "model/made.h"

static void
add_literal(Sql *sql, const TargetColumn *column, const char *text)
{
	(void) column;
	buffer_add_quoted(&sql->text, text, '\'');
}

const Dialect postgres_dialect = {
	.quote = '"',
	.literal = add_literal,
	.collation = postgres_collation,
	.move_table = "ALTER TABLE $table SET SCHEMA $schema",
	.truncate = "TRUNCATE $only$table",
};

const char *
postgres_name(const void *ctx, const TargetTable *table)
{
	return sql_format(sql_new(ctx, &postgres_dialect), "%T", table);
}

/* An older server may lack a function that the expression calls. */
static void
set_default(Sql *sql, const TargetTable *table, const TargetColumn *column)
{
	sql_add(sql, "ALTER TABLE %T ALTER COLUMN %N ", table, column->name);
	if (column->default_value)
		sql_add(sql, "SET DEFAULT %V", column, column->default_value);
	else if (column->default_sql)
		sql_add(sql, "SET DEFAULT %s", column->default_sql);
	else
		sql_add(sql, "DROP DEFAULT");
	sql_end(sql)->optional = column->default_sql != NULL;
}

/* What the statements need to know about the actual table. */
typedef struct Facts
{
	const char *key_name;
	bool can_truncate;
	const Layout *layout; /* NULL where the statements are only shown */
} Facts;

bool
postgres_is_assignable(const char *from_sql, const char *to_sql)
{
	Type from = type_parse(from_sql);
	Type to = type_parse(to_sql);

	return (from.semantic != SEMANTIC_OTHER && strcmp(from.name, to.name) == 0 &&
			from.is_array == to.is_array) ||
		   (semantic_is_number(type_semantic(&from)) && semantic_is_number(type_semantic(&to))) ||
		   (type_semantic(&from) == SEMANTIC_TEXT && type_semantic(&to) == SEMANTIC_TEXT);
}

bool
postgres_changes_type(const TargetColumn *was, const TargetColumn *now)
{
	return step_converts(was, now) && (now->retyped || !now->cleared);
}

static void
retype(Sql *sql, const TargetTable *table, const TargetColumn *was, const TargetColumn *now,
	   bool drops_default)
{
	Type to = type_parse(now->type);

	sql_add(sql, "ALTER TABLE %T ", table);
	if (drops_default)
		sql_add(sql, "ALTER COLUMN %N DROP DEFAULT, ", now->name);
	sql_add(sql, "ALTER COLUMN %N TYPE %s", now->name, now->type);
	if (now->collation)
		sql_add(sql, " COLLATE %s", postgres_collation(sql, now));

	/* An explicit cast to a shorter string would cut values; assignment refuses to. */
	if (now->cleared)
		sql_add(sql, " USING NULL");
	else if (postgres_changes_type(was, now) && !postgres_is_assignable(was->type, now->type) &&
			 type_semantic(&to) != SEMANTIC_TEXT && type_semantic(&to) != SEMANTIC_CHAR)
		sql_add(sql, " USING %N::text::%s", now->name, now->type);
	sql_end(sql)->retypes = now->name;
}

static bool
changes_collation(const Sql *sql, const TargetColumn *was, const TargetColumn *now,
				  const LayoutColumn *actual)
{
	return !step_same_collation(was, now) &&
		   !(actual && text_equal(actual->collation, postgres_collation(sql, now)));
}

/* "actual" is NULL for a new column, and where the statements are only shown. */
static void
alter_column(Sql *sql, const TargetTable *table, const TargetColumn *was, const TargetColumn *now,
			 const LayoutColumn *actual)
{
	TargetColumn current = was ? *was : (TargetColumn){.default_value = now->fill};

	if (was == NULL)
		sql_add_column(sql, table, now, now->fill, "");
	else if (was->not_null && !now->not_null)
		sql_finish(sql, "ALTER TABLE %T ALTER COLUMN %N DROP NOT NULL", table, now->name);
	if (was && (postgres_changes_type(was, now) || changes_collation(sql, was, now, actual)))
	{
		/* A table that was made for us may have a default that the mapping knows nothing of. */
		bool drops_default =
			postgres_changes_type(was, now) &&
			(was->default_sql || was->default_value ||
			 (actual && actual->has_default && !postgres_is_assignable(was->type, now->type)));

		retype(sql, table, was, now, drops_default);
		if (drops_default)
			current.default_sql = current.default_value = NULL;
	}
	else if (was && now->cleared)
		sql_finish(sql, "UPDATE %s%T SET %N = NULL", sql->only, table, now->name);
	if (was && now->fill)
		sql_fill(sql, table, now);

	/* A copy leaves a kept column out, and its rows must not get the default of the source's. */
	if (!step_same_default(&current, now) || (was && was->origin != now->origin && actual &&
											  actual->has_default && !actual->is_generated))
		set_default(sql, table, now);
}

/* A generated or identity column of the target's becomes a plain one when it cannot stay so. */
static void
make_plain(Sql *sql, const TargetTable *table, const TargetColumn *was, const TargetColumn *now,
		   const LayoutColumn *actual)
{
	if (actual && actual->is_generated && (!now || (was->generated && !now->generated)))
		sql_finish(sql, "ALTER TABLE %T ALTER COLUMN %N DROP EXPRESSION", table, was->name);
	if (actual && actual->is_identity && now &&
		((was->not_null && !now->not_null) || !step_same_default(was, now) || now->fill ||
		 (now->retyped && !semantic_is_integer(type_parse(now->type).semantic))))
		sql_finish(sql, "ALTER TABLE %T ALTER COLUMN %N DROP IDENTITY", table, was->name);
}

/* A dump's domain goes when the column is to hold values that the source has not checked by it. */
static void
leave_domain(Sql *sql, const TargetTable *table, const TargetColumn *was, const TargetColumn *now,
			 const LayoutColumn *actual)
{
	if (!actual || !actual->has_strict_domain || !now || postgres_changes_type(was, now) ||
		!(now->left_domain || now->cleared || now->origin != was->origin))
		return;
	sql_add(sql, "ALTER TABLE %T ALTER COLUMN %N TYPE %s", table, was->name, actual->exact_type);
	if (actual->collation)
		sql_add(sql, " COLLATE %s", actual->collation);
	sql_end(sql)->retypes = was->name;
}

static const LayoutColumn *
find_actual(const Facts *facts, const TargetTable *before, const TargetColumn *was)
{
	return facts->layout && was
			   ? layout_column_from(facts->layout, was->name, (int) (was - before->columns))
			   : NULL;
}

static void
alter_table(Sql *sql, const TargetTable *before, const TargetTable *after, const Facts *facts)
{
	bool same_key = table_same_key(before, after);

	for (const TargetColumn *was = before->columns; was && was < before->columns + before->ncolumns;
		 was++)
	{
		make_plain(sql, before, was, table_find(after, was->id), find_actual(facts, before, was));
		leave_domain(sql, before, was, table_find(after, was->id), find_actual(facts, before, was));
	}
	if (!same_key && facts->key_name && before->nkey > 0)
		sql_finish(sql, "ALTER TABLE %T DROP CONSTRAINT %N", before, facts->key_name);
	sql_drop_columns(sql, before, after);

	int unrenamed = sql->count;

	sql_rename_columns(sql, before, after);
	if (sql->count > unrenamed)
		sql->statements[unrenamed].renames = true;
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *was = table_find(before, after->columns[i].id);

		alter_column(sql, before, was, &after->columns[i], find_actual(facts, before, was));
	}
	if (!same_key && after->nkey > 0)
		sql_finish(sql, "ALTER TABLE %T ADD PRIMARY KEY (%K)", before, after);
}

static Sql *
build(const void *ctx, const Step *step, const Facts *facts)
{
	Sql *sql = sql_new(ctx, &postgres_dialect);

	if (facts->layout)
		sql->only = facts->layout->only;
	if (step->kind == STEP_CREATE)
	{
		sql_add_create(sql, step->after, true, NULL);
		sql_end(sql);
		for (int i = 0; i < step->after->ncolumns; i++)
			if (step->after->columns[i].default_sql)
				set_default(sql, step->after, &step->after->columns[i]);
	}
	else if (step->kind == STEP_ALTER)
		alter_table(sql, step->before, step->after, facts);
	else if (step->kind == STEP_DELETE && !facts->can_truncate)
		sql_delete(sql, step);
	else
		sql_step(sql, step);
	return sql;
}

TextList
postgres_render(const void *ctx, const Step *step)
{
	Facts usual = {step->before ? text_format(ctx, "%s_pkey", step->before->name) : NULL, true};

	return sql_texts(build(ctx, step, &usual));
}

/* The step and the guard may be NULL. */
static bool
run_statements(Postgres *postgres, const Step *step, const char *guard, const Sql *sql,
			   Error *error)
{
	Pq *pq = postgres->pq;

	layout_forget(postgres);
	for (int i = 0; i < sql->count; i++)
	{
		const Statement *statement = &sql->statements[i];

		if ((statement->renames && !views_restore(postgres, false, error)) ||
			(step && statement->retypes &&
			 !views_take_down(postgres, step->mapping_id, step->before, statement->retypes,
							  error)) ||
			(statement->optional && !pq_run(pq, "SAVEPOINT optional", error)))
			return false;
		if (!(guard ? sandbox_run(pq, guard, statement->sql, error)
					: pq_run_with(pq, statement->sql, 0, NULL, error)))
		{
			if (!statement->optional || error->kind != ERROR_REJECTED)
				return false;
			log_warning("left out %s: %s", statement->sql, error->message);
			if (!pq_run(pq, "ROLLBACK TO optional", error))
				return false;
		}
		if (statement->optional && !pq_run(pq, "RELEASE optional", error))
			return false;
	}
	return true;
}

bool
postgres_run_sql(Postgres *postgres, const Sql *sql, Error *error)
{
	return run_statements(postgres, NULL, NULL, sql, error);
}

bool
postgres_ensure_schema(Postgres *postgres, const char *schema, Error *error)
{
	/* IF NOT EXISTS would need the privilege even where there is nothing to do. */
	if (!pq_query(
			postgres->pq, error,
			"SELECT format('CREATE SCHEMA %I', $1::text), format('%L::regnamespace', quote_ident($1)) "
			"WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)",
			schema))
		return false;
	if (pq_rows(postgres->pq) == 0)
		return true;

	SCOPED char *oid = text_copy(postgres, pq_text(postgres->pq, 0, 1));

	return pq_run(postgres->pq, pq_text(postgres->pq, 0, 0), error) &&
		   made_add(postgres, "pg_namespace", oid, error);
}

/* A table that moves takes its indexes and sequences along, whose names may be in use there. */
static bool
make_room(Postgres *postgres, const void *ctx, const Step *step, Error *error)
{
	Pq *pq = postgres->pq;

	if (!postgres_ensure_schema(postgres, step->after->schema, error) ||
		!postgres_retire_type(postgres, step->after, error) ||
		!made_free_name(postgres, step->after, error))
		return false;
	if (step->kind != STEP_RENAME)
		return true;
	if (!views_restore(postgres, false, error) ||
		!pq_query(
			pq, error,
			"SELECT string_agg(format('ALTER TABLE %s RENAME TO %I', c.oid::regclass, "
			"CASE WHEN i.indisprimary THEN left(c.relname, 12) || '_' || c.oid || '_pkey' "
			"ELSE '" MADE_STALE "' || c.oid END), '; ') "
			"FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid WHERE c.oid = ANY (ARRAY("
			"SELECT indexrelid FROM pg_index WHERE indrelid = to_regclass($1) UNION "
			"SELECT objid FROM pg_depend WHERE classid = refclassid AND refclassid = 'pg_class'::regclass "
			"AND refobjid = to_regclass($1))) "
			"AND c.relkind IN ('i', 'I', 'S') AND (i.indisprimary OR $3 OR "
			"obj_description(c.oid, 'pg_class') ~ '" INDEX_MARK "') AND "
			"coalesce(to_regclass(format('%I.%I', $2::text, c.relname)), c.oid) <> c.oid",
			postgres_name(ctx, step->before), step->after->schema,
			postgres->target.schema == SCHEMA_FULL ? "true" : "false"))
		return false;
	return !pq_text(pq, 0, 0) || pq_run(pq, pq_text(pq, 0, 0), error);
}

static bool
read_facts(Postgres *postgres, const void *ctx, const TargetTable *table, Facts *facts,
		   Error *error)
{
	Pq *pq = postgres->pq;

	if (!(facts->layout = layout_read(ctx, postgres, table, error)) ||
		!pq_query(
			pq, error,
			"SELECT (SELECT conname FROM pg_constraint WHERE conrelid = t AND contype = 'p'), "
			"has_table_privilege(t, 'TRUNCATE') AND NOT EXISTS "
			"(SELECT FROM " POSTGRES_CONSTRAINTS_ON(
				"t") " WHERE confrelid = t) FROM to_regclass($1) AS t",
			facts->layout->name))
		return false;
	facts->key_name = text_copy(ctx, pq_text(pq, 0, 0));
	facts->can_truncate =
		pq_flag(pq, 0, 1) && !(facts->layout->trigger_events & TRIGGER_ON_TRUNCATE);
	return true;
}

static const char *
find_statement(const Sql *sql, const char *verb)
{
	for (int i = 0; i < sql->count; i++)
		if (text_starts_with(sql->statements[i].sql, verb))
			return sql->statements[i].sql;
	return NULL;
}

/* For a step that deletes or updates rows, and so may fire the table's triggers. */
static bool
run_on_rows(Postgres *postgres, const Step *step, const Layout *layout, const Sql *sql,
			Error *error)
{
	const char *delete = find_statement(sql, "DELETE");

	if (!layout_check(postgres, layout, error))
		return false;
	if (!delete &&(layout->trigger_events & TRIGGER_ON_UPDATE))
		return audit_reject(layout, "would fire for an update whose result cannot be checked",
							error);
	if (!delete || layout->triggers.count == 0)
		return run_statements(postgres, step, layout->guard, sql, error);

	Audit *audit = audit_begin(sql, postgres, layout, error);

	if (!audit || !run_statements(postgres, step, layout->guard, sql, error) ||
		!audit_end(audit, error) || !audit_judge(audit, NULL, 0, error) ||
		!sandbox_ask(postgres->pq, layout->guard,
					 text_format(sql, "SELECT EXISTS (SELECT%s)::int", delete + strlen("DELETE")),
					 error))
		return false;
	return pq_integer(postgres->pq, 0, 0) == 0 ||
		   audit_reject(layout, "kept a row from being deleted", error);
}

static bool
run_table_step(Postgres *postgres, const void *ctx, const Step *step, Error *error)
{
	StepKind kind = step->kind;
	Facts facts = {0};

	if (!layout_confirm(postgres, NULL, error) ||
		((kind == STEP_CREATE || kind == STEP_RENAME) && !make_room(postgres, ctx, step, error)) ||
		((kind == STEP_CREATE || kind == STEP_ALTER) &&
		 !postgres_ensure_collations(postgres, step->after, error)) ||
		((kind == STEP_ALTER || step_changes_rows(step)) &&
		 !read_facts(postgres, ctx, step->before, &facts, error)))
		return false;

	const Sql *sql = build(ctx, step, &facts);

	if ((kind == STEP_DROP || (kind == STEP_ALTER && find_statement(sql, "ALTER"))) &&
		!postgres_unlink(postgres, step, error))
		return false;
	if (facts.layout && (find_statement(sql, "DELETE") || find_statement(sql, "UPDATE")))
		return run_on_rows(postgres, step, facts.layout, sql, error);
	return run_statements(postgres, step, facts.layout ? facts.layout->guard : NULL, sql, error);
}

/* Most of what follows the source's schema outlasts a step, so only a refusal has any dropped. */
static bool
run_or_clear_way(Postgres *postgres, const void *ctx, const Step *step, Error *error)
{
	Pq *pq = postgres->pq;
	bool has_cleared = false;
	Error later;

	if (postgres->target.schema == SCHEMA_TABLES ||
		(step->kind != STEP_ALTER && step->kind != STEP_DROP))
		return run_table_step(postgres, ctx, step, error);
	if (!views_restore(postgres, false, error) ||
		!layout_confirm(postgres, "SAVEPOINT step", error))
		return false;

	int nviews = views_count(postgres);
	int nrelinks = postgres->relinks ? postgres->relinks->count : 0;

	if (run_table_step(postgres, ctx, step, error))
		return pq_run(pq, "RELEASE step", error);
	if (error->kind != ERROR_REJECTED)
		return false;
	views_forget_since(postgres, nviews);
	if (postgres->relinks)
		postgres->relinks->count = nrelinks;
	if (!pq_run(pq, "ROLLBACK TO step; RELEASE step", &later) ||
		!made_clear_step(postgres, step, &has_cleared, &later))
	{
		*error = later;
		return false;
	}
	return has_cleared && run_table_step(postgres, ctx, step, error);
}

static void
name_privilege(const Postgres *postgres, const void *ctx, const Step *step, Error *error)
{
	const char *role = postgres->role;
	const char *privilege = "CREATE";
	const char *cure = text_format(ctx, "GRANT CREATE on the database and the schema TO %s", role);

	if (step_changes_rows(step))
	{
		privilege = step->kind == STEP_DELETE ? "DELETE" : "UPDATE";
		cure = text_format(ctx, "GRANT %s ON %s TO %s;", privilege,
						   postgres_name(ctx, step->before), role);
	}
	else if (step->before && text_starts_with(error->message, "must be owner"))
	{
		privilege = step->kind == STEP_DROP ? "DROP" : "ALTER";
		cure =
			text_format(ctx, "ALTER TABLE %s OWNER TO %s;", postgres_name(ctx, step->before), role);
	}
	error_format_part(error->detail, sizeof(error->detail), "Role %s lacks the %s privilege.", role,
					  privilege);
	error_format_part(error->hint, sizeof(error->hint), "At the target: %s", cure);
}

bool
postgres_run(Target *target, const Step *step, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	SCOPED void *ctx = memory_context(postgres);

	if (step->kind != STEP_TYPES && step->kind != STEP_CREATE)
	{
		talloc_free(postgres->last_written);
		postgres->last_written = text_copy(postgres, postgres_name(ctx, step->before));
	}

	bool ok = (step->spares_readers || pq_run(postgres->pq, PQ_BRIEF_LOCKS, error)) &&
			  search_make_way(postgres, step, error) &&
			  (step->kind == STEP_TYPES ? postgres_sync_types(postgres, step->types, error)
										: run_or_clear_way(postgres, ctx, step, error));

	if (!ok && text_equal(error->code, "42501") && !error->hint[0])
		name_privilege(postgres, ctx, step, error);
	postgres->needs_labels_first |= !ok && text_equal(error->code, "55P04");
	return ok;
}
