/* What "check" should know before a target follows the source's whole schema. */
#include "mirror/dump.h"
#include "mirror/mirror.h"
#include "model/problem.h"

/* The roles that own something in this database, have a grant on it, or are named by a policy. */
static const char roles_query[] =
	"SELECT coalesce(json_agg(rolname ORDER BY rolname), '[]') FROM pg_roles WHERE oid IN ("
	"SELECT refobjid FROM pg_shdepend WHERE dbid = (SELECT oid FROM pg_database "
	"WHERE datname = current_database()) AND refclassid = 'pg_authid'::regclass "
	"AND classid NOT IN ('pg_publication'::regclass, 'pg_extension'::regclass) "
	"AND (pg_identify_object(classid, objid, 0)).identity !~ '^driftline(\\W|$)' "
	"UNION SELECT relowner FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm') "
	"AND relnamespace::regnamespace::text <> 'driftline')";

static bool
check_roles(Pq *source, Pq *target, json_t *problems, Error *error)
{
	if (!pq_run(source, roles_query, error) ||
		!pq_query(
			target, error,
			"SELECT string_agg(quote_ident(name), ', ') FILTER (WHERE r.oid IS NULL), "
			"string_agg(quote_ident(name), ', ') FILTER (WHERE NOT pg_has_role(r.oid, 'MEMBER')), "
			"quote_ident(current_user) "
			"FROM json_array_elements_text($1) AS name LEFT JOIN pg_roles r ON rolname = name",
			pq_text(source, 0, 0)))
		return false;
	if (pq_text(target, 0, 0))
		problem_hint(
			problem_add(problems, SEVERITY_ERROR,
						"the target lacks roles that the source's schema names: %s",
						pq_text(target, 0, 0)),
			"Create them there. \"pg_dumpall --roles-only\" prints the SQL for the source's.");
	if (pq_text(target, 0, 1))
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "driftline cannot give objects to these roles at the target: %s",
								 pq_text(target, 0, 1)),
					 "At the target, run: GRANT %s TO %s;", pq_text(target, 0, 1),
					 pq_text(target, 0, 2));
	return true;
}

static bool
check_extensions(Pq *source, Pq *target, json_t *problems, Error *error)
{
	if (!pq_run(source, "SELECT array_agg(extname) FROM pg_extension WHERE extname <> 'driftline'",
				error) ||
		!pq_query(
			target, error,
			"SELECT string_agg(wanted, ', ' ORDER BY wanted) FROM unnest($1::text[]) AS wanted "
			"WHERE wanted NOT IN (SELECT name FROM pg_available_extensions)",
			pq_text(source, 0, 0)))
		return false;
	if (pq_text(target, 0, 0))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "the target's server lacks extensions that the source has: %s",
								 pq_text(target, 0, 0)),
					 "Install them on its machine. driftline then creates them in the database.");
	return true;
}

static bool
check_silence(Pq *target, json_t *problems, Error *error)
{
	if (pq_run(target, "SET session_replication_role = replica", error))
		return true;
	if (!text_equal(error->code, "42501"))
		return false;
	problem_hint(problem_add(problems, SEVERITY_ERROR,
							 "driftline's role may not silence the triggers and foreign keys that "
							 "\"schema: full\" makes"),
				 "Connect as a superuser, or at the target run: GRANT SET ON PARAMETER "
				 "session_replication_role TO \"%s\";",
				 PQuser(target->conn));
	return true;
}

bool
mirror_preflight(const void *ctx, Scope scope, json_t *problems, Error *error)
{
	SCOPED Pq *source = pq_connect(ctx, scope.config->source_url, "source", false, error);
	SCOPED Pq *target = source ? pq_connect(ctx, scope.target->url, "target", false, error) : NULL;

	return target && check_roles(source, target, problems, error) &&
		   check_extensions(source, target, problems, error) &&
		   check_silence(target, problems, error) && dump_find_program(ctx, source, target, error);
}
