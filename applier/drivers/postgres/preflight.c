/* The PostgreSQL driver: what "check" should know about the role and the database. */
#include "target/preflight.h"
#include "drivers/postgres/layout.h"

typedef struct Check
{
	Preflight preflight;
	Postgres *postgres;
	const char *database; /* quoted */
	bool may_create;	  /* in the database */
} Check;

/* "where" is for the message, and "grant_on" names the same object as GRANT does. */
static void
lacks(const Check *check, Severity need, const char *privilege, const char *where,
	  const char *grant_on)
{
	preflight_lacks(&check->preflight, need, privilege, where,
					text_format(check, "At the target, run: GRANT %s ON %s TO %s;", privilege,
								grant_on, check->postgres->role));
}

static bool
preflight_server(Check *check, Error *error)
{
	Pq *pq = check->postgres->pq;
	json_t *problems = check->preflight.problems;

	if (!pq_run(pq,
				"SELECT quote_ident(current_database()), "
				"has_database_privilege(current_database(), 'CREATE'), pg_is_in_recovery(), "
				"current_setting('default_transaction_read_only')::bool, getdatabaseencoding()",
				error))
		return false;
	check->database = text_copy(check, pq_text(pq, 0, 0));
	check->may_create = pq_flag(pq, 0, 1);
	problem_add(problems, SEVERITY_NOTE, "%s", pq_describe(check, pq));
	if (pq_flag(pq, 0, 2))
		problem_hint(problem_add(problems, SEVERITY_ERROR, "the target is a standby"),
					 "Put the primary in the target's URL.");
	if (pq_flag(pq, 0, 3))
		problem_hint(problem_add(problems, SEVERITY_ERROR, "the target is read-only"),
					 "At the target, run: ALTER ROLE %s IN DATABASE %s SET "
					 "default_transaction_read_only = off;",
					 check->postgres->role, check->database);
	if (!text_equal(pq_text(pq, 0, 4), "UTF8") && !text_equal(pq_text(pq, 0, 4), "SQL_ASCII"))
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "the target's encoding is %s, so a character that it lacks will "
								 "pause the target",
								 pq_text(pq, 0, 4)),
					 "Use a database whose encoding is UTF8.");
	return true;
}

static bool
preflight_layout(const Check *check, const TableUse *use, Error *error)
{
	const Layout *layout = layout_read(check, check->postgres, use->table, error);
	const char *label = table_label(check, use->table);
	json_t *problems = check->preflight.problems;
	Error refusal;

	if (layout == NULL)
		return false;

	/* Of a table that is yet to be adopted, the planner has said this already. */
	if (!(use->is_new && layout->obstacle) && !layout_check(check->postgres, layout, &refusal))
		problem_add_error(problems, SEVERITY_ERROR, &refusal);
	for (int i = 0; i < layout->triggers.count; i++)
		problem_add(problems, SEVERITY_NOTE,
					"trigger \"%s\" of \"%s\" will fire, and pause the target if it changes a "
					"replicated row",
					layout->triggers.items[i], label);
	if (layout->is_partitioned && check->postgres->target.schema != SCHEMA_FULL)
		problem_hint(problem_add(problems, SEVERITY_NOTE,
								 "table \"%s\" is partitioned at the target, so a row for which it "
								 "has no partition will pause the target",
								 label),
					 "Create new partitions there too, or give it a DEFAULT partition.");
	return true;
}

static void
preflight_owner(const Check *check, const TableUse *use, Needs needs)
{
	json_t *problem = preflight_lacks(
		&check->preflight, needs.alter ? needs.alter : needs.drop,
		needs.alter && needs.drop ? "ALTER and DROP"
		: needs.alter			  ? "ALTER"
								  : "DROP",
		text_format(check,
					"on table \"%s\", which it does not own, so a change that the strategy "
					"follows will pause the target",
					table_label(check, use->table)),
		text_format(check, "At the target, run: ALTER TABLE %s OWNER TO %s;",
					postgres_name(check, use->table), check->postgres->role));

	if (problem)
		problem_set_cause(problem, "not the owner");
}

static bool
preflight_table(const Check *check, const TableUse *use, Needs needs, Error *error)
{
	Pq *pq = check->postgres->pq;
	const TargetTable *table = use->table;

	if (!pq_query(
			pq, error,
			"SELECT quote_ident($1), has_schema_privilege(n.oid, 'USAGE'), "
			"has_schema_privilege(n.oid, 'CREATE'), c.oid, "
			"(SELECT string_agg(p, ', ') FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p "
			"WHERE NOT has_table_privilege(c.oid, p)), pg_has_role(c.relowner, 'USAGE'), "
			"c.relkind NOT IN ('r', 'p') FROM pg_namespace n LEFT JOIN pg_class c "
			"ON c.relnamespace = n.oid AND c.relname = $2::text WHERE n.nspname = $1::text",
			table->schema, table->name))
		return false;
	if (pq_rows(pq) == 0 && !check->may_create)
		lacks(
			check, SEVERITY_ERROR, "CREATE",
			text_format(check, "on the target database, which has no schema \"%s\"", table->schema),
			text_format(check, "DATABASE %s", check->database));
	if (pq_rows(pq) == 0)
		return true;

	const char *on_schema = text_format(check, "on schema \"%s\" at the target", table->schema);
	const char *schema = text_format(check, "SCHEMA %s", pq_text(pq, 0, 0));
	bool exists = pq_text(pq, 0, 3) != NULL;

	if (!pq_flag(pq, 0, 1))
		lacks(check, SEVERITY_ERROR, "USAGE", on_schema, schema);
	if (!pq_flag(pq, 0, 2))
		lacks(check, exists ? needs.create : SEVERITY_ERROR, "CREATE", on_schema, schema);
	if (pq_flag(pq, 0, 6))
		problem_hint(
			problem_add(check->preflight.problems, SEVERITY_ERROR,
						"\"%s\" at the target is a view, or something else that is no table",
						table_label(check, table)),
			"Rename it, or give the table another name with target_table.");
	if (!exists || pq_flag(pq, 0, 6))
		return true;
	if (pq_text(pq, 0, 4))
		lacks(check, SEVERITY_ERROR, pq_text(pq, 0, 4),
			  text_format(check, "on table \"%s\" at the target", table_label(check, table)),
			  text_format(check, "ALL TABLES IN %s", schema));
	if (!pq_flag(pq, 0, 5))
		preflight_owner(check, use, needs);
	return !pq_flag(pq, 0, 1) || preflight_layout(check, use, error);
}

static bool
preflight_extension(const Check *check, const char *extension, Error *error)
{
	Pq *pq = check->postgres->pq;
	json_t *problems = check->preflight.problems;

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
			problem_add(problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which the target's server lacks",
						extension),
			"Install it there, or give its types a type rule that names text.");
	else if (!pq_flag(pq, 0, 0) && !pq_flag(pq, 0, 2) && !(pq_flag(pq, 0, 1) && check->may_create))
		problem_hint(
			problem_add(problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which role %s may not create",
						extension, check->postgres->role),
			"At the target, as a superuser, run: CREATE EXTENSION %s;", pq_text(pq, 0, 3));
	return true;
}

static bool
preflight_use(Preflight *preflight, const TableUse *use, Needs needs, Error *error)
{
	bool ok = preflight_table((Check *) preflight, use, needs, error);

	for (size_t i = 0; ok && i < json_array_size(use->types); i++)
	{
		const char *extension = document_text(json_array_get(use->types, i), "extension");

		ok = !extension || preflight_extension((Check *) preflight, extension, error);
	}
	return ok;
}

bool
postgres_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	SCOPED Check *check = NEW(postgres, Check);

	*check =
		(Check){{target, uses, problems, text_format(check, "role %s", postgres->role)}, postgres};
	return preflight_server(check, error) &&
		   preflight_each(&check->preflight, preflight_use, error);
}
