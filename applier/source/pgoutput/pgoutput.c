#include "source/pgoutput/pgoutput.h"

#include "model/problem.h"
#include "source/modes.h"
#include "source/postgres/capture.h"

static Source *
pgoutput_open(const void *ctx, const Config *config, const char *slot, Error *error)
{
	Server *server = outline_open(ctx, &pgoutput_read_mode, config, slot, error);

	if (server == NULL)
		return NULL;
	server->plugin = "pgoutput";
	server->has_triggers = true;
	server->read_begin = pgoutput_read_begin;
	server->plugin_options =
		"(proto_version '1', messages 'true', publication_names '" CAPTURE_PUBLICATIONS "')";
	return &server->source;
}

static bool
require_primary(const Server *server, Error *error)
{
	return !server->source.is_standby ||
		   error_set(error, ERROR_FAILED, "read mode pgoutput cannot read from a standby") ||
		   error_hint(error, "It writes to the source. Read from the primary.");
}

static bool
pgoutput_check(Source *source, Error *error)
{
	return server_check(source, error) && require_primary((Server *) source, error);
}

static bool
pgoutput_preflight(Source *source, json_t *problems, Error *error)
{
	Server *server = (Server *) source;

	if (!require_primary(server, error))
		problem_add_error(problems, SEVERITY_ERROR, error);
	return server_preflight(server, problems, error) && capture_preflight(server, problems, error);
}

static bool
pgoutput_preflight_table(Source *source, const Description *table, const char **identity_cure,
						 json_t *problems, Error *error)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		const char *kind =
			json_string_value(outline_note(table, "generated", table->columns[i].attnum));

		if (kind && !(text_equal(kind, "stored") && source->identity.major_version >= 18))
			problem_hint(
				problem_add(problems, SEVERITY_WARNING,
							"pgoutput omits generated column \"%s\" of \"%s\", so writes "
							"make driftline copy the table again",
							table->columns[i].name, table->qualified),
				"If the target can do without the column, exclude it in the table's rule.");
	}
	return capture_preflight_table((Server *) source, table, problems, error) &&
		   server_preflight_table(source, table, identity_cure, problems, error);
}

/* The source's dump has brought the objects, but not the publications. */
static bool
pgoutput_stand_in(Source *source, bool owns_server, Error *error)
{
	(void) owns_server;
	return pq_run(((Server *) source)->pq, "DROP SCHEMA IF EXISTS driftline CASCADE", error);
}

static bool
pgoutput_inspect_slot(Source *source, SlotState *state, Error *error)
{
	bool intact = true;

	if (!server_inspect_slot(source, state, error) ||
		(state->exists && !capture_is_intact((Server *) source, true, &intact, error)))
		return false;
	state->unwatched |= !intact && !state->lost;
	state->lost |= !intact;
	return true;
}

/* Decoding reads the publications as they were, so they must be older than the slot. */
static bool
pgoutput_create_slot(Source *source, Position *start, Error *error)
{
	return capture_install((Server *) source, error) && capture_enrol(source, error) &&
		   server_create_slot(source, start, error);
}

static bool
pgoutput_copy_slot(Source *source, const char *original, Error *error)
{
	return capture_enrol(source, error) && server_copy_slot(source, original, error);
}

const ReadMode pgoutput_read_mode = {
	.capabilities = {.name = "pgoutput"},
	SERVER_SLOT_ENTRIES,
	TRANSLATOR_ENTRIES,
	.open = pgoutput_open,
	.setup.check = pgoutput_check,
	.setup.preflight = pgoutput_preflight,
	.setup.preflight_table = pgoutput_preflight_table,
	.setup.script = capture_script,
	.setup.stand_in = pgoutput_stand_in,
	.setup.attach = capture_enrol,
	.setup.tear_down = capture_withdraw,
	.setup.inspect_slot = pgoutput_inspect_slot,
	.setup.create_slot = pgoutput_create_slot,
	.setup.copy_slot = pgoutput_copy_slot,
	.stream.open = pgoutput_open_stream,
	.snapshot.describe = outline_describe,
};
