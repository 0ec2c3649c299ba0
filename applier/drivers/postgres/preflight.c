/* The PostgreSQL driver: what "check" should know about the role and the database. */
#include "drivers/postgres/layout.h"
#include "model/problem.h"

typedef struct Preflight
{
	Postgres *postgres;
	Pq *pq;
	const char *role;
	const char *database; /* quoted */
	bool may_create;	  /* in the database */
	json_t *problems;
} Preflight;

/* The privilege, the object as messages name it, and the same as GRANT does. */
static void
add_missing(const Preflight *preflight, Severity severity, const char *privilege,
			const char *object, const char *grant_on)
{
	problem_hint(problem_add(preflight->problems, severity,
							 "role %s lacks the %s privilege on %s at the target", preflight->role,
							 privilege, object),
				 "At the target, run: GRANT %s ON %s TO %s;", privilege, grant_on, preflight->role);
}

static bool
preflight_server(Preflight *preflight, Error *error)
{
	Pq *pq = preflight->pq;

	if (!pq_run(pq,
				"SELECT quote_ident(current_database()), "
				"has_database_privilege(current_database(), 'CREATE'), pg_is_in_recovery(), "
				"current_setting('default_transaction_read_only')::bool, getdatabaseencoding()",
				error))
		return false;
	preflight->database = text_copy(preflight, pq_text(pq, 0, 0));
	preflight->may_create = pq_flag(pq, 0, 1);
	problem_add(preflight->problems, SEVERITY_NOTE, "%s", pq_describe(preflight, pq));
	if (pq_flag(pq, 0, 2))
		problem_hint(problem_add(preflight->problems, SEVERITY_ERROR, "the target is a standby"),
					 "Put the primary in the target's URL.");
	if (pq_flag(pq, 0, 3))
		problem_hint(problem_add(preflight->problems, SEVERITY_ERROR, "the target is read-only"),
					 "At the target, run: ALTER ROLE %s IN DATABASE %s SET "
					 "default_transaction_read_only = off;",
					 preflight->role, preflight->database);
	if (!text_equal(pq_text(pq, 0, 4), "UTF8") && !text_equal(pq_text(pq, 0, 4), "SQL_ASCII"))
		problem_hint(problem_add(preflight->problems, SEVERITY_WARNING,
								 "the target's encoding is %s, so a character that it lacks will "
								 "pause the target",
								 pq_text(pq, 0, 4)),
					 "Use a database whose encoding is UTF8.");
	return true;
}

static bool
preflight_layout(const Preflight *preflight, const void *ctx, const TableUse *use, Error *error)
{
	const Layout *layout = layout_read(ctx, preflight->postgres, use->table, error);
	const char *label = table_label(ctx, use->table);
	Error refusal;

	if (layout == NULL)
		return false;

	/* Of a table that is yet to be adopted, the planner has said this already. */
	if (!(use->is_new && layout->obstacle) && !layout_check(preflight->postgres, layout, &refusal))
		problem_hint(problem_add(preflight->problems, SEVERITY_ERROR, "%s", refusal.message), "%s",
					 refusal.hint);
	for (int i = 0; i < layout->triggers.count; i++)
		problem_add(preflight->problems, SEVERITY_NOTE,
					"trigger \"%s\" of \"%s\" will fire, and pause the target if it changes a "
					"replicated row",
					layout->triggers.items[i], label);
	if (layout->is_partitioned)
		problem_hint(problem_add(preflight->problems, SEVERITY_NOTE,
								 "table \"%s\" is partitioned at the target, so a row for which it "
								 "has no partition will pause the target",
								 label),
					 "Create new partitions there too, or give it a DEFAULT partition.");
	return true;
}

/* The last result is that of preflight_table. */
static bool
preflight_existing(const Preflight *preflight, const void *ctx, const TableUse *use, Error *error)
{
	Pq *pq = preflight->pq;
	const char *name = postgres_name(ctx, use->table);
	const char *label = text_format(ctx, "table \"%s\"", table_label(ctx, use->table));

	if (pq_text(pq, 0, 4))
		add_missing(preflight, SEVERITY_ERROR, pq_text(pq, 0, 4), label,
					text_format(ctx, "ALL TABLES IN SCHEMA %s", pq_text(pq, 0, 0)));
	if (!pq_flag(pq, 0, 5) && (use->alters || use->drops))
	{
		json_t *problem =
			problem_add(preflight->problems, SEVERITY_WARNING,
						"role %s lacks the %s privilege on %s, which it does not own, so a "
						"change that the strategy follows will pause the target",
						preflight->role,
						use->alters && use->drops ? "ALTER and DROP"
						: use->alters			  ? "ALTER"
												  : "DROP",
						label);

		problem_hint(problem, "At the target, run: ALTER TABLE %s OWNER TO %s;", name,
					 preflight->role);
		problem_set_cause(problem, "not the owner");
	}
	return !pq_flag(pq, 0, 1) || preflight_layout(preflight, ctx, use, error);
}

static bool
preflight_table(const Preflight *preflight, const void *ctx, const TableUse *use, bool creates,
				Error *error)
{
	Pq *pq = preflight->pq;

	if (!pq_query(
			pq, error,
			"SELECT quote_ident($1), has_schema_privilege(n.oid, 'USAGE'), "
			"has_schema_privilege(n.oid, 'CREATE'), c.oid, "
			"(SELECT string_agg(p, ', ') FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p "
			"WHERE NOT has_table_privilege(c.oid, p)), pg_has_role(c.relowner, 'USAGE'), "
			"c.relkind NOT IN ('r', 'p') FROM pg_namespace n LEFT JOIN pg_class c "
			"ON c.relnamespace = n.oid AND c.relname = $2::text WHERE n.nspname = $1::text",
			use->table->schema, use->table->name))
		return false;
	if (pq_rows(pq) == 0)
	{
		if (!preflight->may_create)
			problem_hint(problem_add(preflight->problems, SEVERITY_ERROR,
									 "role %s lacks the CREATE privilege on the target database, "
									 "which has no schema \"%s\"",
									 preflight->role, use->table->schema),
						 "At the target, run: GRANT CREATE ON DATABASE %s TO %s;",
						 preflight->database, preflight->role);
		return true;
	}

	const char *label = text_format(ctx, "schema \"%s\"", use->table->schema);
	const char *schema = text_format(ctx, "SCHEMA %s", pq_text(pq, 0, 0));
	bool exists = pq_text(pq, 0, 3) != NULL;

	if (!pq_flag(pq, 0, 1))
		add_missing(preflight, SEVERITY_ERROR, "USAGE", label, schema);
	if (!pq_flag(pq, 0, 2) && (!exists || creates))
		add_missing(preflight, exists ? SEVERITY_WARNING : SEVERITY_ERROR, "CREATE", label, schema);
	if (!pq_flag(pq, 0, 6))
		return !exists || preflight_existing(preflight, ctx, use, error);
	problem_hint(problem_add(preflight->problems, SEVERITY_ERROR,
							 "\"%s\" at the target is a view, or something else that is no table",
							 table_label(ctx, use->table)),
				 "Rename it, or give the table another name with target_table.");
	return true;
}

static bool
preflight_extension(const Preflight *preflight, const char *extension, Error *error)
{
	Pq *pq = preflight->pq;

	if (!pq_query(
			pq, error,
			"SELECT a.installed_version IS NOT NULL, v.trusted OR NOT v.superuser, "
			"current_setting('is_superuser')::bool, quote_ident(name) "
			"FROM pg_available_extensions a JOIN pg_available_extension_versions v USING (name) "
			"WHERE name = $1 AND v.version = a.default_version",
			extension))
		return false;
	if (pq_rows(pq) == 0)
		problem_hint(
			problem_add(preflight->problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which the target's server lacks",
						extension),
			"Install it there, or give its types a type rule that names text.");
	else if (!pq_flag(pq, 0, 0) && !pq_flag(pq, 0, 2) &&
			 !(pq_flag(pq, 0, 1) && preflight->may_create))
		problem_hint(
			problem_add(preflight->problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which role %s may not create",
						extension, preflight->role),
			"At the target, as a superuser, run: CREATE EXTENSION %s;", pq_text(pq, 0, 3));
	return true;
}

bool
postgres_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	SCOPED Preflight *preflight = NEW(postgres, Preflight);
	TableUse state = {table_own(preflight, true, TABLE_STATE)};

	*preflight = (Preflight){postgres, postgres->pq, postgres->role, .problems = problems};

	bool ok = preflight_server(preflight, error) &&
			  preflight_table(preflight, preflight, &state, false, error);

	for (int i = 0; ok && i < uses->count; i++)
	{
		const json_t *types = uses->tables[i].types;

		ok = preflight_table(preflight, preflight, &uses->tables[i], uses->creates, error);
		for (size_t t = 0; ok && t < json_array_size(types); t++)
		{
			const char *extension = document_text(json_array_get(types, t), "extension");

			ok = !extension || preflight_extension(preflight, extension, error);
		}
	}
	return ok;
}
