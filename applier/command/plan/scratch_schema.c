#include "command/plan/scratch_schema.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/os/scratch_file.h"
#include "mirror/dump.h"
#include "source/postgres/server.h"

#define TABLE_NAMES                                         \
	"SELECT n.nspname || '.' || c.relname FROM pg_class c " \
	"JOIN pg_namespace n ON n.oid = c.relnamespace WHERE " SERVER_IS_TABLE

/* Tables that the migration creates are watched too, since it may fill them from empty ones. */
static const char add_witness[] =
	"CREATE SCHEMA driftline_plan; CREATE TABLE " SCRATCH_WITNESS " (relation oid);"
	"CREATE FUNCTION driftline_plan.note(oid) RETURNS void LANGUAGE sql AS $$ "
	"INSERT INTO " SCRATCH_WITNESS " SELECT coalesce(pg_partition_root($1)::oid, $1) "
	"FROM " SERVER_KEYLESS_LEAVES " LIMIT 1 $$;"
	"CREATE FUNCTION driftline_plan.on_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
	"AS $$ BEGIN PERFORM driftline_plan.note(TG_RELID); RETURN NULL; END $$;"
	"CREATE FUNCTION driftline_plan.watch(oid) RETURNS void LANGUAGE plpgsql AS $$ BEGIN "
	"EXECUTE format('CREATE OR REPLACE TRIGGER driftline_witness AFTER UPDATE OR DELETE ON %s "
	"EXECUTE FUNCTION driftline_plan.on_change()', $1::regclass); END $$;"
	"SELECT count(driftline_plan.watch(oid)) FROM pg_class WHERE relkind IN ('r', 'p') "
	"AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$|driftline_plan$)';"
	"CREATE FUNCTION driftline_plan.on_create() RETURNS event_trigger LANGUAGE plpgsql "
	"SECURITY DEFINER AS $$ BEGIN PERFORM driftline_plan.watch(objid) "
	"FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table'; END $$;"
	"CREATE EVENT TRIGGER driftline_witness ON ddl_command_end "
	"WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO') "
	"EXECUTE FUNCTION driftline_plan.on_create()";

/* Without them, a migration cannot write through a foreign table to a real server. */
static const char drop_user_mappings[] =
	"DO $$ DECLARE statement text; BEGIN FOR statement IN "
	"SELECT format('DROP USER MAPPING FOR %I SERVER %I', usename, srvname) FROM pg_user_mappings "
	"LOOP EXECUTE statement; END LOOP; END $$";

static TextList
first_column(const void *ctx, const Pq *pq)
{
	TextList list = {0};

	for (int i = 0; i < pq_rows(pq); i++)
		text_list_add(ctx, &list, pq_text(pq, i, 0));
	return list;
}

/* Copies the roles, which a migration may name. They are superusers here, and need no grants. */
static bool
copy_roles(Scratch *scratch, Pq *source, Error *error)
{
	static const char query[] = "SELECT quote_ident(rolname) FROM pg_roles WHERE rolname !~ '^pg_'";

	if (!pq_run(source, query, error) || !pq_run(scratch->admin, query, error))
		return false;

	TextList present = first_column(scratch, scratch->admin);

	for (int i = 0; i < pq_rows(source); i++)
	{
		const char *role = pq_text(source, i, 0);

		if (text_list_has(&present, role))
			continue;
		if (!pq_run(scratch->admin, text_format(scratch, "CREATE ROLE %s SUPERUSER", role), error))
			return false;
		text_list_add(scratch, &scratch->undo,
					  text_format(scratch, "DROP ROLE IF EXISTS %s", role));
	}
	return true;
}

/* These decide what a name means, and whether a change of type rewrites the table. */
static bool
copy_settings(Pq *source, Pq *copy, Error *error)
{
	if (!pq_run(source,
				"SELECT name, reset_val FROM pg_settings WHERE name IN ('search_path', 'TimeZone')",
				error))
		return false;
	for (int i = 0; i < pq_rows(source); i++)
		if (!pq_query(copy, error,
					  "SELECT format('ALTER DATABASE %I SET %I FROM CURRENT; SET search_path = "
					  "pg_catalog', current_database(), $1::text), set_config($1, $2, false)",
					  pq_text(source, i, 0), pq_text(source, i, 1)) ||
			!pq_run(copy, pq_text(copy, 0, 0), error))
			return false;
	return true;
}

static bool
dump(const Scratch *scratch, Pq *source, const char *url, const char *path, Error *error)
{
	Child child = {0};
	int excluded;

	scratch_add_program(scratch, &child, scratch, "pg_dump", url);
	/* Owners stay, since they decide what DROP OWNED drops. */
	child_add(scratch, &child, "--schema-only", "--no-privileges", "--no-tablespaces",
			  "--no-publications", "--no-subscriptions", "--no-security-labels", "--no-sync",
			  "--lock-wait-timeout=10s", "--file", path);
	if (!dump_exclude_unreadable(scratch, &child, source, &excluded, error))
		return false;
	if (excluded > 0)
		log_warning("the scratch copy lacks %d table%s that role %s may not read", excluded,
					excluded == 1 ? "" : "s", PQuser(source->conn));
	return child_run(scratch, &child, error) ||
		   error_wrap(error, "could not dump the source's schema");
}

/*
 * Errors do not stop the restore. Most are about objects that do not matter here, such as missing
 * roles.
 */
bool
scratch_restore(Scratch *scratch, const char *path, Error *error)
{
	Child child = {0};

	scratch_add_psql(scratch, &child, scratch);
	child_add(scratch, &child, "--file", path);

	const char *messages = child_run(scratch, &child, error);

	if (messages && messages[0])
	{
		scratch->fault = messages;
		log_warning("some of the schema could not be made in the scratch copy: %s", messages);
	}
	return messages || error_wrap(error, "could not load the schema into the scratch copy");
}

static bool
list_missing(Scratch *scratch, Pq *source, Pq *copy, Error *error)
{
	if (!pq_run(source, TABLE_NAMES, error) || !pq_run(copy, TABLE_NAMES, error))
		return false;

	TextList made = first_column(copy, copy);

	for (int i = 0; i < pq_rows(source); i++)
		if (!text_list_has(&made, pq_text(source, i, 0)))
			text_list_add(scratch, &scratch->missing, pq_text(source, i, 0));
	return true;
}

bool
scratch_copy_schema(Scratch *scratch, Pq *source, const char *source_url, Pq *copy, Error *error)
{
	FILE *file = scratch_file_open(error);

	if (file == NULL)
		return false;

	/* The file has no name, so the programs inherit it. */
	const char *path = text_format(scratch, "/dev/fd/%d", fileno(file));
	bool ok = (fcntl(fileno(file), F_SETFD, 0) == 0 || scratch_file_fail(error)) &&
			  copy_roles(scratch, source, error) && copy_settings(source, copy, error) &&
			  dump(scratch, source, source_url, path, error) &&
			  scratch_restore(scratch, path, error) && list_missing(scratch, source, copy, error);

	fclose(file);
	return ok;
}

bool
scratch_prepare(Pq *copy, Error *error)
{
	/* The application's own event triggers are not meant for this. */
	return pq_run(copy, "SET session_replication_role = replica", error) &&
		   pq_run(copy, drop_user_mappings, error) && pq_run(copy, add_witness, error);
}
