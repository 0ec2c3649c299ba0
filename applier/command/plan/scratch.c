#include "command/plan/scratch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "command/plan/scratch_schema.h"
#include "command/plan/scratch_server.h"

#define SESSION_MARK "driftline.plan_session"

/* This must run even after a signal, so it avoids the waits that a stop ends. */
static int
scratch_close(Scratch *scratch)
{
	for (int i = 0; i < scratch->undo.count && !scratch->owns_server; i++)
	{
		PGresult *result = PQexec(scratch->admin->conn, scratch->undo.items[i]);

		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			log_warning("could not clean up the scratch server: %s", scratch->undo.items[i]);
		PQclear(result);
	}
	return 0;
}

/* Roles and settings belong to the whole server, and a migration may change them. */
static bool
check_apart(const Scratch *scratch, Pq *source, Error *error)
{
	static const char query[] = "SELECT system_identifier FROM pg_control_system()";

	if (!pq_run(source, query, error) || !pq_run(scratch->admin, query, error))
		return false;
	return !text_equal(pq_text(source, 0, 0), pq_text(scratch->admin, 0, 0)) ||
		   error_set(error, ERROR_USAGE, "the scratch server is the source's, or a copy of it") ||
		   error_hint(error, "Name a server that holds nothing of value, or leave out --scratch.");
}

static bool
create_database(Scratch *scratch, Pq *source, const char *server_url, Error *error)
{
	const char *name = text_format(scratch, "driftline_plan_%" PRId64, clock_now());
	Buffer quoted = buffer_make(scratch);

	/* A migration may name its database. */
	if (scratch->owns_server && source && !text_starts_with(PQdb(source->conn), "template"))
		name = text_copy(scratch, PQdb(source->conn));
	buffer_add_quoted(&quoted, name, '"');
	scratch->url = pq_conninfo(scratch, server_url, name, NULL);
	if (text_equal(name, PQdb(scratch->admin->conn)))
		return true;
	if (!pq_run(scratch->admin,
				text_format(scratch, "CREATE DATABASE %s TEMPLATE template0", buffer_text(&quoted)),
				error))
		return error_wrap(error, "could not create a scratch database") ||
			   error_hint(error, "The role in --scratch must be a superuser.");
	text_list_add(scratch, &scratch->undo,
				  text_format(scratch, "DROP DATABASE %s WITH (FORCE)", buffer_text(&quoted)));
	return true;
}

/* A file that connects elsewhere could reach the source, and would in any case go unseen. */
static bool
check_file(const char *path, Error *error)
{
	FILE *file = fopen(path, "re");
	char line[BUFSIZ];
	bool starts_line = true;
	bool ok = file || error_set(error, ERROR_USAGE, "could not read \"%s\": %m", path);

	/* A pipe can be read only once. */
	for (int number = 1; ok && ftello(file) >= 0 && fgets(line, sizeof(line), file);
		 number += starts_line)
	{
		char *word = starts_line ? line + strspn(line, " \t") : strchr(line, '\0');

		starts_line = strchr(line, '\n') != NULL;
		word[strcspn(word, " \t\r\n")] = '\0';
		if (text_equal(word, "\\c") || text_equal(word, "\\connect"))
			ok = error_set(error, ERROR_USAGE, "%s:%d: the file connects to another database", path,
						   number) ||
				 error_hint(error, "Leave that line out: the file runs in the scratch copy.");
	}
	if (file)
		fclose(file);
	return ok;
}

static bool
build(Scratch *scratch, const void *ctx, const char *source_url, Error *error)
{
	const char *url = scratch->options.server_url;
	const char *schema = scratch->options.schema_file;
	Pq *source = schema ? NULL : pq_connect(ctx, source_url, "source", false, error);
	Pq *copy;

	if (source == NULL && schema == NULL)
		return error->hint[0]
				   ? false
				   : error_hint(
						 error,
						 "If the source cannot be reached, give its schema with --schema FILE.");
	if ((schema && !check_file(schema, error)) ||
		!(scratch->programs = scratch_find_programs(scratch, source, url == NULL, error)) ||
		(!url && !(url = scratch_start_server(scratch, scratch->programs, error))))
		return false;
	scratch->admin =
		pq_connect(scratch, scratch->owns_server ? pq_conninfo(ctx, url, "postgres", NULL) : url,
				   "scratch server", false, error);
	if (scratch->admin == NULL || (source && !check_apart(scratch, source, error)) ||
		!create_database(scratch, source, url, error) ||
		!(copy = pq_connect(ctx, scratch->url, "scratch server", false, error)))
		return false;
	return (source ? scratch_copy_schema(scratch, source, source_url, copy, error)
				   : scratch_restore(scratch, schema, error)) &&
		   scratch_prepare(copy, error);
}

Scratch *
scratch_open(const void *ctx, const char *source_url, ScratchOptions options, Error *error)
{
	Scratch *scratch = NEW(ctx, Scratch);
	void *building = memory_context(scratch);

	scratch->options = options;
	scratch->owns_server = options.server_url == NULL;
	talloc_set_destructor(scratch, scratch_close);

	bool ok = (scratch->owns_server || pq_identify(building, options.server_url, error)) &&
			  build(scratch, building, source_url, error);

	talloc_free(building);
	if (!ok)
		TALLOC_FREE(scratch);
	return scratch;
}

bool
scratch_run_file(const Scratch *scratch, const char *path, Error *error)
{
	Child child = {.reads_input = !isatty(STDIN_FILENO)};

	if (!text_equal(path, "-") && !check_file(path, error))
		return false;
	scratch_add_psql(scratch, &child, scratch);

	/* A \connect that check_file() missed starts a new session, which lacks our setting. */
	child_add(scratch, &child, "--set=ON_ERROR_STOP=1", "--command=SET " SESSION_MARK " = on",
			  "--file", path, "--command=SHOW " SESSION_MARK);

	/* The second fails in a transaction, which psql would otherwise roll back without a word. */
	child_add(scratch, &child,
			  scratch->options.single_transaction ? "--single-transaction"
												  : "--command=DISCARD ALL");
	if (child_run(scratch, &child, error))
		return true;
	if (strstr(error->message, SESSION_MARK))
		return error_set(error, ERROR_USAGE, "\"%s\" connects to another database", path) ||
			   error_hint(error, "Leave \\connect out: the file runs in the scratch copy.");
	if (strstr(error->message, "DISCARD ALL"))
		return error_set(error, ERROR_FAILED, "\"%s\" leaves a transaction open", path) ||
			   error_hint(error, "End it with COMMIT.");
	if (error->kind == ERROR_STOPPED)
		return false;

	const Error cause = *error;

	return error_set(error, ERROR_FAILED, "\"%s\" failed on the scratch copy", path) ||
		   error_detail(error, "%s",
						cause.message +
							(text_starts_with(cause.message, "psql:") ? strlen("psql:") : 0)) ||
		   error_hint(error,
					  "The copy has the source's schema and no rows. The source was not changed.");
}
