/* The read mode driftline: the extension's own stream. */
#include "model/problem.h"
#include "source/modes.h"
#include "source/native/assembler.h"
#include "source/postgres/capture.h"

/* What follows FROM, for the extension's event triggers. */
#define TRIGGERS "pg_event_trigger WHERE evtfoid = to_regproc('driftline_capture')"

#define FORMAT_OPTIONS "format 'compact', version '1'"

/* The plugin ends a message at each commit, so a begin is the first record of one. */
static bool
read_begin(const Delivery *message, Begin *begin, Error *error)
{
	const char *at = message->data;
	Record record;

	return record_next(&at, at + message->length, &record, error) &&
		   (record.type != RECORD_BEGIN || record_begin(record, begin, error));
}

static Source *
driftline_open(const void *ctx, const Config *config, const char *slot, Error *error)
{
	Server *server = server_open(ctx, &driftline_read_mode, config, slot, error);

	if (server == NULL)
		return NULL;

	Buffer options = buffer_make(server);

	buffer_add_text(&options, "(" FORMAT_OPTIONS);
	for (int i = 0; i < config->nrules; i++)
	{
		buffer_add_text(&options, config->rules[i].excludes ? ", exclude " : ", include ");
		buffer_add_quoted(&options, config->rules[i].match, '\'');
	}
	buffer_add_byte(&options, ')');
	server->plugin = "driftline";
	server->has_triggers = true;
	server->read_begin = read_begin;
	server->plugin_options = buffer_text(&options);
	server->unfiltered_options = "(" FORMAT_OPTIONS ")";
	server->unchanged_query =
		"SELECT (SELECT driftline_describe($1)) = (SELECT driftline_describe($1, true))";
	return &server->source;
}

static bool
preflight_extension(Pq *pq, json_t *problems, Error *error)
{
	if (!pq_run(
			pq,
			"SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'driftline'), "
			"EXISTS (SELECT FROM pg_available_extensions WHERE name = 'driftline'), "
			"current_database(), (SELECT string_agg(format('ALTER EVENT TRIGGER %I ENABLE ALWAYS;', "
			"evtname), ' ') FROM " TRIGGERS " AND evtenabled <> 'A'), "
			"(SELECT count(DISTINCT evtevent) < 3 FROM " TRIGGERS ")",
			error))
		return false;
	if (!pq_flag(pq, 0, 0))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "database \"%s\" at the source lacks the extension driftline",
								 pq_text(pq, 0, 2)),
					 "%sAs a superuser, run in that database: CREATE EXTENSION driftline;",
					 pq_flag(pq, 0, 1) ? "" : "Run \"make install\" on the source's machine. ");
	else if (pq_flag(pq, 0, 4))
		problem_hint(
			problem_add(problems, SEVERITY_ERROR,
						"one of driftline's event triggers at the source has been dropped"),
			"As a superuser, run in that database: DROP EXTENSION driftline; "
			"CREATE EXTENSION driftline;");
	else if (pq_text(pq, 0, 3))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "driftline's event triggers at the source are disabled, for all "
								 "sessions or for some, so changes could be missed"),
					 "As a superuser, run: %s", pq_text(pq, 0, 3));
	return true;
}

static bool
driftline_check(Source *source, Error *error)
{
	Server *server = (Server *) source;
	json_t *problems = json_array();
	bool ok = server_preflight_needs(server, problems, error) &&
			  preflight_extension(server->pq, problems, error) &&
			  problem_require_none(problems, error);

	json_decref(problems);
	return ok;
}

static bool
driftline_preflight(Source *source, json_t *problems, Error *error)
{
	Server *server = (Server *) source;

	return server_preflight(server, problems, error) &&
		   preflight_extension(server->pq, problems, error);
}

static bool
driftline_stand_in(Source *source, bool owns_server, Error *error)
{
	Server *server = (Server *) source;
	const char *list = NULL;

	server->plugin_options =
		text_format(server, "(\"assume-rows\" 'on', %s", server->plugin_options + 1);
	if (!pq_run(server->pq, "CREATE EXTENSION IF NOT EXISTS driftline", error))
		return error_hint(error,
						  "Install driftline's extension for that server with \"make install\".");
	return !owns_server || (server_missing_plugin(server, &list, error) &&
							(!list || server_allow_plugin(server, list, error)));
}

static bool
driftline_inspect_slot(Source *source, SlotState *state, Error *error)
{
	Pq *pq = ((Server *) source)->pq;

	if (!server_inspect_slot(source, state, error) ||
		!pq_run(pq,
				"SELECT 1 + coalesce(sum(xmin::text::int8), 0), "
				"pg_snapshot_xmin(pg_current_snapshot()) FROM " TRIGGERS,
				error))
		return false;
	state->trigger_seal = pq_integer(pq, 0, 0);
	state->xid_horizon = pq_integer(pq, 0, 1);
	return true;
}

/*
 * Without hints the plugin can misread a rewrite, and misses that a table has joined an extension.
 * Transactions before the horizon had their hints. An unknown or very old horizon cannot be
 * compared with the catalog's 32-bit IDs, so then only the slot limits the search.
 */
static bool
driftline_needed_triggers(Source *source, int64_t xid_horizon, bool *needed, Error *error)
{
	Server *server = (Server *) source;

	if (!pq_query(
			server->pq, error,
			"SELECT FROM pg_class c, (SELECT least(age(catalog_xmin), CASE WHEN $2::int8 > 0 AND "
			"pg_snapshot_xmax(pg_current_snapshot())::text::int8 - $2::int8 BETWEEN 0 AND 2 ^ 30 "
			"THEN age($2::int8::text::xid8::xid) END) "
			"FROM pg_replication_slots WHERE slot_name = $1) AS recent (age) "
			"WHERE c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND c.oid >= 16384 "
			"AND (c.relfilenode NOT IN (0, c.oid) AND age(c.xmin) <= recent.age "
			"OR EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass "
			"AND d.objid = c.oid AND d.deptype = 'e' AND age(d.xmin) <= recent.age)) "
			"LIMIT 1",
			server->slot, text_of_number(xid_horizon).text))
		return false;
	*needed = pq_rows(server->pq) > 0;
	return true;
}

static bool
driftline_describe(Source *source, Snapshot *snapshot, DescriptionVisitor visit, void *argument,
				   Error *error)
{
	return server_read_descriptions(snapshot ? snapshot->pq : ((Server *) source)->pq,
									"SELECT driftline_describe()", visit, argument, error);
}

const ReadMode driftline_read_mode = {
	.capabilities = {.name = "driftline"},
	SERVER_SLOT_ENTRIES,
	.open = driftline_open,
	.setup.check = driftline_check,
	.setup.preflight = driftline_preflight,
	.setup.preflight_table = server_preflight_table,
	.setup.stand_in = driftline_stand_in,
	.setup.tear_down = capture_withdraw,
	.setup.inspect_slot = driftline_inspect_slot,
	.setup.needed_triggers = driftline_needed_triggers,
	.setup.create_slot = server_create_slot,
	.setup.copy_slot = server_copy_slot,
	.stream.open = assembler_open,
	.stream.start = assembler_start,
	.stream.read = assembler_read,
	.stream.confirm = assembler_confirm,
	.snapshot.describe = driftline_describe,
};
