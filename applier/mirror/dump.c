#include "mirror/dump.h"

#include <sys/param.h>

#include "base/os/scratch_file.h"
#include "base/pq/programs.h"

const char *
dump_find_program(const void *ctx, Pq *source, Pq *target, Error *error)
{
	Pq *newer = PQserverVersion(target->conn) > PQserverVersion(source->conn) ? target : source;
	int wanted = PQserverVersion(newer->conn) / 10000;
	TextList folders = programs_list_folders(ctx, newer);
	const char *found = NULL;

	/* A later one may write SQL that the target does not know. */
	for (int i = 0; i < folders.count; i++)
	{
		long version = programs_find_version(ctx, folders.items[i]);

		if (version == wanted || (version > wanted && found == NULL))
			found = text_format(ctx, "%s/pg_dump", folders.items[i]);
		if (version == wanted)
			break;
	}
	if (found)
		return found;
	error_format(error, ERROR_FAILED,
				 "\"schema: full\" needs pg_dump of PostgreSQL %d or later on this machine",
				 wanted);
	error_format_part(error->hint, sizeof(error->hint),
					  "Install it, as from the package postgresql-client-%d, or set PG_CONFIG.",
					  wanted);
	return NULL;
}

bool
dump_exclude_unreadable(const void *ctx, Child *child, Pq *pq, int *count, Error *error)
{
	if (!pq_run(pq,
				"SELECT format('--exclude-table=\"%s\".\"%s\"', replace(n.nspname, '\"', '\"\"'), "
				"replace(c.relname, '\"', '\"\"')) FROM pg_class c "
				"JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p') "
				"AND n.nspname !~ '^(pg_|information_schema$)' AND NOT "
				"(has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'))",
				error))
		return false;
	for (*count = 0; *count < pq_rows(pq); ++*count)
		child_add(ctx, child, pq_text(pq, *count, 0));
	return true;
}

/* pg_dump writes constants as the session reads them, and the mirror's session is standard. */
static bool
add_connection(const void *ctx, Child *child, Pq *pq, Error *error)
{
	if (!pq_run(pq,
				"SELECT pg_export_snapshot(), current_setting('application_name'), reset_val::bool "
				"FROM pg_settings WHERE name = 'standard_conforming_strings'",
				error))
		return false;
	child_add(ctx, child, "--no-password", "--snapshot", pq_text(pq, 0, 0), "--dbname",
			  text_format(ctx, "%s application_name=%s%s",
						  pq_conninfo(ctx, pq->url, NULL, &child->password), pq_text(pq, 0, 1),
						  pq_flag(pq, 0, 2) ? "" : " options=-cstandard_conforming_strings=on"));
	return true;
}

Archive *
dump_schema(const void *ctx, const char *program, Pq *pq, Error *error)
{
	SCOPED void *scratch = memory_context(ctx);
	Child child = {.output = scratch_file_open(error)};
	Archive *archive = NULL;
	int excluded;

	if (child.output == NULL)
		return NULL;
	child_add(scratch, &child, program, "--schema-only", "--format=custom", "--encoding=UTF8",
			  "--no-publications", "--no-subscriptions", "--no-security-labels",
			  "--exclude-schema=driftline", "--lock-wait-timeout=2s");
	if (add_connection(scratch, &child, pq, error) &&
		dump_exclude_unreadable(scratch, &child, pq, &excluded, error))
	{
		/* It fails when a table is locked or has just been dropped, and has no code for that. */
		if (child_run(scratch, &child, error))
		{
			rewind(child.output);
			archive = archive_read(ctx, child.output, error);
		}
		else if (error->kind != ERROR_STOPPED)
			error->kind = ERROR_TRANSIENT;
	}
	fclose(child.output);
	return archive;
}
