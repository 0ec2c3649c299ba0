#include "source/postgres/capture.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/embed.h"
#include "base/log.h"
#include "model/problem.h"
#include "source/postgres/outline.h"

#define VERSION_COMMENT "driftline capture, version "
#define VERSION 2

typedef struct Installed
{
	int version; /* 0 if this role has none to use */
	bool may_replace;
} Installed;

extern const char capture_sql[];
EMBED_TEXT(capture_sql, "source/postgres/capture.sql");

/* Makes the next statement wait for other appliers, which may be changing the same objects. */
static bool
take_turn(const Server *server, Error *error)
{
	static const char *const lock[] = {
		"SELECT pg_advisory_xact_lock(hashtext('driftline.capture'))", NULL};

	if (!pq_run(server->pq, "SET default_transaction_isolation = 'read committed'", error))
		return false;
	server->pq->preamble = lock;
	return true;
}

const char *
capture_script(Source *source)
{
	Buffer script = buffer_make(source);
	const char *at = capture_sql;

	for (const char *mark; (mark = strchr(at, '@')); at = strchr(mark + 1, '@') + 1)
	{
		buffer_add(&script, at, (size_t) (mark - at));
		if (text_starts_with(mark, "@outline@"))
			buffer_add_text(&script, text_replace(source, outline_sql, "/* branch */",
												  "AND ($2 IS NULL OR i.inhrelid = ANY ($2))"));
		else
			buffer_add_quoted(&script, PQuser(((Server *) source)->pq->conn), '"');
	}
	buffer_add_text(&script, at);
	return buffer_text(&script);
}

/* Reads the catalog, since the role may have no right to the schema. */
static bool
find_installed(Server *server, Installed *installed, Error *error)
{
	Pq *pq = server->pq;

	/*
	 * The schema's owner could run code as our role, so we trust only an owner that has that power
	 * anyway.
	 */
	if (!pq_run(pq,
				"SELECT obj_description(p.oid, 'pg_proc'), has_schema_privilege(n.oid, 'USAGE') "
				"AND has_function_privilege(p.oid, 'EXECUTE'), pg_has_role(p.proowner, 'USAGE') "
				"FROM pg_proc p "
				"JOIN pg_namespace n ON n.oid = p.pronamespace, pg_roles r "
				"WHERE n.nspname = 'driftline' AND p.proname = 'withdraw' AND p.prosecdef "
				"AND r.oid = n.nspowner AND (r.rolsuper OR r.rolname = current_user "
				"OR r.oid IN (SELECT evtowner FROM pg_event_trigger))",
				error))
		return false;

	const char *comment = pq_text(pq, 0, 0);
	long version = comment && text_starts_with(comment, VERSION_COMMENT)
					   ? strtol(comment + strlen(VERSION_COMMENT), NULL, 10)
					   : 0;

	*installed = (Installed){pq_flag(pq, 0, 1) ? (int) version : 0, pq_flag(pq, 0, 2)};
	if (pq_rows(pq) == 0 || (version >= 1 && version <= VERSION))
		return true;
	return error_set(error, ERROR_FAILED,
					 "the objects in the source's schema \"driftline\" are of another release") ||
		   error_hint(error, "Use the release of driftline that installed them.");
}

bool
capture_is_intact(Server *server, bool for_slot, bool *intact, Error *error)
{
	Installed installed;

	if (!find_installed(server, &installed, error) ||
		(installed.version && !pq_query(server->pq, error, "SELECT driftline.is_intact($1)",
										for_slot ? server->slot : NULL)))
		return false;
	*intact = installed.version && pq_flag(server->pq, 0, 0);
	return true;
}

bool
capture_read_key(Server *server, const void *ctx, const char **key, Error *error)
{
	Installed installed;

	if (!find_installed(server, &installed, error) ||
		(installed.version > 1 && !pq_run(server->pq, "SELECT driftline.key()", error)))
		return false;
	*key = installed.version > 1 ? text_copy(ctx, pq_text(server->pq, 0, 0)) : NULL;
	return true;
}

static char *
ask_dba(const Server *server)
{
	return text_format(server,
					   "Have a superuser run what \"driftline check -c %s --sql\" prints, in the "
					   "source database.",
					   text_shell_word(server, server->config->path ? server->config->path : ""));
}

static void
explain_outdated(const Server *server, Error *error)
{
	error_format(error, ERROR_FAILED,
				 "the objects in the source's schema \"driftline\" are of an earlier release, and "
				 "this role may not replace them");
	error_format_part(error->detail, sizeof(error->detail),
					  "They work, but stop the subscribers of any publication of all tables.");
	error_format_part(error->hint, sizeof(error->hint), "%s", ask_dba(server));
}

bool
capture_preflight(Server *server, json_t *problems, Error *error)
{
	Installed installed;
	bool intact;

	if (!find_installed(server, &installed, error))
		return false;
	if (installed.version && installed.version < VERSION && !installed.may_replace)
	{
		explain_outdated(server, error);
		problem_add_error(problems, SEVERITY_WARNING, error);
	}
	if (!capture_is_intact(server, false, &intact, error) ||
		!pq_run(server->pq,
				"SELECT quote_ident(current_user), bool_or(rolsuper AND rolname = current_user), "
				"bool_or(rolname ~ 'superuser$|^azure_pg_admin$') FROM pg_roles "
				"WHERE pg_has_role(oid, 'MEMBER')",
				error))
		return false;
	problem_hint(
		problem_add(problems, SEVERITY_NOTE,
					"read mode pgoutput %s the schema driftline, four event triggers and "
					"the publications driftline_keyed and driftline_keyless to the source",
					intact ? "has added" : "will add"),
		"\"driftline check --sql\" prints the SQL, and \"driftline drop\" removes it all.");
	problem_add(problems, SEVERITY_NOTE,
				"each selected table with no replica identity gets the trigger driftline_keyless, "
				"which tells of its updates and deletes");
	problem_add(problems, SEVERITY_NOTE,
				"a table rewrite, and a write to a table with a generated column that pgoutput "
				"omits, make driftline copy the table again");
	problem_add(problems, SEVERITY_NOTE,
				"SET UNLOGGED fails on a selected table unless the statement spells out its name");
	if (!intact && !pq_flag(server->pq, 0, 1))
		problem_hint(problem_add(problems,
								 pq_flag(server->pq, 0, 2) ? SEVERITY_WARNING : SEVERITY_ERROR,
								 "role %s is no superuser, which it takes to create event triggers",
								 pq_text(server->pq, 0, 0)),
					 "%s", ask_dba(server));
	return true;
}

bool
capture_preflight_table(Server *server, const Description *table, json_t *problems, Error *error)
{
	if (!pq_query(
			server->pq, error,
			"SELECT string_agg(format('ALTER TABLE %s ADD UNIQUE USING INDEX %I;', "
			"indrelid::regclass, relname), ' ' ORDER BY indrelid) "
			"FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indisreplident AND "
			"indrelid = ANY ($1::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid))) "
			"AND c.relkind = 'i' AND NOT EXISTS (SELECT FROM pg_depend "
			"WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('i', 'P'))",
			text_of_number(table->oid).text))
		return false;
	if (pq_text(server->pq, 0, 0))
		problem_hint(
			problem_add(problems, SEVERITY_WARNING,
						"the replica identity of \"%s\" is an index with no constraint, "
						"so under pgoutput its updates and deletes count as keyless_update",
						table->qualified),
			"At the source, run: %s", pq_text(server->pq, 0, 0));
	return true;
}

bool
capture_install(Server *server, Error *error)
{
	bool intact;

	if (!capture_is_intact(server, false, &intact, error))
		return false;
	if (intact)
		return true;
	if (pq_run(server->pq, capture_script(&server->source), error))
	{
		log_info("installed event triggers and publications in the source database");
		return true;
	}
	if (text_equal(error->code, "42501"))
		error_format_part(error->hint, sizeof(error->hint), "%s", ask_dba(server));
	return error_wrap(error, "could not set up the source for read mode pgoutput");
}

/* The old objects keep working, so a lock or a missing privilege only postpones the upgrade. */
static bool
upgrade(Server *server, Error *error)
{
	Installed installed;

	if (server->is_upgrade_settled)
		return true;
	if (!find_installed(server, &installed, error))
		return false;
	server->is_upgrade_settled = true;
	if (installed.version == VERSION)
		return true;
	if (installed.may_replace && pq_run(server->pq, capture_script(&server->source), error))
	{
		log_info("upgraded the objects in the source's schema \"driftline\"");
		return true;
	}
	if (installed.may_replace &&
		(text_equal(error->code, "55P03") || text_equal(error->code, "40P01")))
		server->is_upgrade_settled = false;
	else if (installed.may_replace && error->kind != ERROR_FAILED)
		return false;
	else
	{
		explain_outdated(server, error);
		log_error_as_warning(error);
	}
	return pq_run(server->pq, "ROLLBACK", error);
}

/* Whether PostgreSQL's regular expressions match at least what PCRE2 does with this pattern. */
static bool
is_portable(const char *pattern)
{
	for (const char *at = pattern; *at; at++)
	{
		if (*at == '\\')
		{
			if (!*++at || !(ispunct((unsigned char) *at) || strchr("dw", *at)))
				return false;
		}
		else if (text_starts_with(at, "[^") || text_starts_with(at, "[:") ||
				 text_starts_with(at, "(*") || text_starts_with(at, "{,") || *at == '$' ||
				 (text_starts_with(at, "(?") && at[2] != ':'))
			return false;
	}
	return true;
}

bool
capture_look(Server *server, const char *tables, Error *error)
{
	return (take_turn(server, error) &&
			pq_query(server->pq, error, "SELECT driftline.look($1)", tables)) ||
		   error_wrap(error, "could not publish or describe a table at the source");
}

static const char *
list_patterns(const void *ctx, const Config *config)
{
	json_t *patterns = document_array(ctx);

	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		if (!rule->excludes)
			json_array_append_new(patterns,
								  document_string(is_portable(rule->match) ? rule->match : ".*"));
	return document_print(ctx, patterns);
}

bool
capture_enrol(Source *source, Error *error)
{
	Server *server = (Server *) source;
	void *ctx = memory_context(server);
	TextList tables = {0};
	bool ok =
		upgrade(server, error) && take_turn(server, error) &&
		pq_query(server->pq, error,
				 "SELECT ARRAY[driftline.enrol($1, ARRAY(SELECT json_array_elements_text($2)))]",
				 server->slot, list_patterns(ctx, server->config));

	for (int i = 0; ok && i < pq_rows(server->pq); i++)
		text_list_add(ctx, &tables, pq_text(server->pq, i, 0));

	/* One at a time, so that no lock is held while another is waited for. */
	for (int i = 0; ok && i < tables.count; i++)
		ok = capture_look(server, tables.items[i], error);
	talloc_free(ctx);
	return ok;
}

bool
capture_withdraw(Source *source, Error *error)
{
	Server *server = (Server *) source;
	Installed installed;

	return (find_installed(server, &installed, error) &&
			(!installed.version || server->source.is_standby ||
			 (take_turn(server, error) &&
			  pq_query(server->pq, error, "SELECT driftline.withdraw($1)", server->slot)))) ||
		   error_wrap(error, "could not remove the objects of read mode pgoutput from the source");
}
