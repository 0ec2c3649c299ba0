/* The PostgreSQL driver: what "check" should know about the role and the database. */
#include "drivers/postgres_layout.h"
#include "model/problem.h"

typedef struct Survey
{
	Postgres *postgres;
	Pq *pq;
	const char *role;
	const char *database; /* quoted */
	bool may_create;	  /* in the database */
	json_t *problems;
} Survey;

/* The privilege, the object as messages name it, and the same as GRANT does. */
static void
add_missing(const Survey *survey, Severity severity, const char *privilege, const char *object,
			const char *grant_on)
{
	problem_hint(problem_add(survey->problems, severity,
							 "role %s lacks the %s privilege on %s at the target", survey->role,
							 privilege, object),
				 "At the target, run: GRANT %s ON %s TO %s;", privilege, grant_on, survey->role);
}

static bool
survey_server(Survey *survey, Error *error)
{
	Pq *pq = survey->pq;

	if (!pq_run(pq,
				"SELECT quote_ident(current_database()), "
				"has_database_privilege(current_database(), 'CREATE'), pg_is_in_recovery(), "
				"current_setting('default_transaction_read_only')::bool, getdatabaseencoding()",
				error))
		return false;
	survey->database = text_copy(survey, pq_text(pq, 0, 0));
	survey->may_create = pq_flag(pq, 0, 1);
	problem_add(survey->problems, SEVERITY_NOTE, "%s", pq_describe(survey, pq));
	if (pq_flag(pq, 0, 2))
		problem_hint(problem_add(survey->problems, SEVERITY_ERROR, "the target is a standby"),
					 "Put the primary in the target's URL.");
	if (pq_flag(pq, 0, 3))
		problem_hint(problem_add(survey->problems, SEVERITY_ERROR, "the target is read-only"),
					 "At the target, run: ALTER ROLE %s IN DATABASE %s SET "
					 "default_transaction_read_only = off;",
					 survey->role, survey->database);
	if (!text_equal(pq_text(pq, 0, 4), "UTF8") && !text_equal(pq_text(pq, 0, 4), "SQL_ASCII"))
		problem_hint(problem_add(survey->problems, SEVERITY_WARNING,
								 "the target's encoding is %s, so a character that it lacks will "
								 "pause the target",
								 pq_text(pq, 0, 4)),
					 "Use a database whose encoding is UTF8.");
	return true;
}

static bool
survey_layout(const Survey *survey, const void *ctx, const TableUse *use, Error *error)
{
	const Layout *layout = layout_read(ctx, survey->postgres, use->table, error);
	const char *label = table_label(ctx, use->table);
	Error refusal;

	if (layout == NULL)
		return false;

	/* Of a table that is yet to be adopted, the planner has said this already. */
	if (!(use->is_new && layout->obstacle) && !layout_check(survey->postgres, layout, &refusal))
		problem_hint(problem_add(survey->problems, SEVERITY_ERROR, "%s", refusal.message), "%s",
					 refusal.hint);
	for (int i = 0; i < layout->triggers.count; i++)
		problem_add(survey->problems, SEVERITY_NOTE,
					"trigger \"%s\" of \"%s\" will fire, and pause the target if it changes a "
					"replicated row",
					layout->triggers.items[i], label);
	if (layout->is_partitioned)
		problem_hint(problem_add(survey->problems, SEVERITY_NOTE,
								 "table \"%s\" is partitioned at the target, so a row for which it "
								 "has no partition will pause the target",
								 label),
					 "Create new partitions there too, or give it a DEFAULT partition.");
	return true;
}

/* The last result is that of survey_table. */
static bool
survey_existing(const Survey *survey, const void *ctx, const TableUse *use, Error *error)
{
	Pq *pq = survey->pq;
	const char *name = postgres_name(ctx, use->table);
	const char *label = text_format(ctx, "table \"%s\"", table_label(ctx, use->table));

	if (pq_text(pq, 0, 4))
		add_missing(survey, SEVERITY_ERROR, pq_text(pq, 0, 4), label, name);
	if (!pq_flag(pq, 0, 5) && (use->alters || use->drops))
		problem_hint(
			problem_add(survey->problems, SEVERITY_WARNING,
						"role %s lacks the %s privilege on %s, which it does not own, so a "
						"change that the strategy follows will pause the target",
						survey->role,
						use->alters && use->drops ? "ALTER and DROP"
						: use->alters			  ? "ALTER"
												  : "DROP",
						label),
			"At the target, run: ALTER TABLE %s OWNER TO %s;", name, survey->role);
	return !pq_flag(pq, 0, 1) || survey_layout(survey, ctx, use, error);
}

static bool
survey_table(const Survey *survey, const void *ctx, const TableUse *use, bool creates, Error *error)
{
	Pq *pq = survey->pq;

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
		if (!survey->may_create)
			problem_hint(problem_add(survey->problems, SEVERITY_ERROR,
									 "role %s lacks the CREATE privilege on the target database, "
									 "which has no schema \"%s\"",
									 survey->role, use->table->schema),
						 "At the target, run: GRANT CREATE ON DATABASE %s TO %s;", survey->database,
						 survey->role);
		return true;
	}

	const char *label = text_format(ctx, "schema \"%s\"", use->table->schema);
	const char *schema = text_format(ctx, "SCHEMA %s", pq_text(pq, 0, 0));
	bool exists = pq_text(pq, 0, 3) != NULL;

	if (!pq_flag(pq, 0, 1))
		add_missing(survey, SEVERITY_ERROR, "USAGE", label, schema);
	if (!pq_flag(pq, 0, 2) && (!exists || creates))
		add_missing(survey, exists ? SEVERITY_WARNING : SEVERITY_ERROR, "CREATE", label, schema);
	if (!pq_flag(pq, 0, 6))
		return !exists || survey_existing(survey, ctx, use, error);
	problem_hint(problem_add(survey->problems, SEVERITY_ERROR,
							 "\"%s\" at the target is a view, or something else that is no table",
							 table_label(ctx, use->table)),
				 "Rename it, or give the table another name with target_table.");
	return true;
}

static bool
survey_extension(const Survey *survey, const char *extension, Error *error)
{
	Pq *pq = survey->pq;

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
			problem_add(survey->problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which the target's server lacks",
						extension),
			"Install it there, or give its types a type rule that names text.");
	else if (!pq_flag(pq, 0, 0) && !pq_flag(pq, 0, 2) && !(pq_flag(pq, 0, 1) && survey->may_create))
		problem_hint(
			problem_add(survey->problems, SEVERITY_ERROR,
						"a column needs the extension \"%s\", which role %s may not create",
						extension, survey->role),
			"At the target, as a superuser, run: CREATE EXTENSION %s;", pq_text(pq, 0, 3));
	return true;
}

bool
postgres_survey(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Survey *survey = NEW(postgres, Survey);
	TableUse state = {table_own(survey, true, TABLE_STATE)};

	*survey = (Survey){postgres, postgres->pq, postgres->role, .problems = problems};

	bool ok = survey_server(survey, error) && survey_table(survey, survey, &state, false, error);

	for (int i = 0; ok && i < uses->count; i++)
	{
		const json_t *types = uses->tables[i].types;

		ok = survey_table(survey, survey, &uses->tables[i], uses->creates, error);
		for (size_t t = 0; ok && t < json_array_size(types); t++)
		{
			const char *extension = document_text(json_array_get(types, t), "extension");

			ok = !extension || survey_extension(survey, extension, error);
		}
	}
	talloc_free(survey);
	return ok;
}
