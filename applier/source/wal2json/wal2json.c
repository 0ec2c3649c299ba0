#include "source/wal2json/wal2json.h"

#include "model/problem.h"
#include "source/modes.h"
#include "source/postgres/capture.h"

/* We leave out include-default, since with it decoding would wait for the table's lock. */
static const char options[] =
	"(\"format-version\" '2', \"include-xids\" '1', \"include-timestamp\" '1', \"include-lsn\" '1', "
	"\"include-type-oids\" '1', \"include-column-positions\" '1', \"include-not-null\" '1', "
	"\"filter-tables\" 'driftline.*', \"add-msg-prefixes\" 'driftline.none')";

static Source *
wal2json_open(const void *ctx, const Config *config, const char *slot, Error *error)
{
	Server *server = outline_open(ctx, &wal2json_read_mode, config, slot, error);

	if (server == NULL)
		return NULL;
	server->plugin = "wal2json";
	server->read_begin = wal2json_read_begin;
	server->plugin_options = options;
	server->warner = "wal2json.c";
	server->may_lack_plugin = true;
	return &server->source;
}

static bool
require_utf8(const Source *source, Error *error)
{
	return !source->unchecked_text ||
		   error_set(error, ERROR_FAILED, "read mode wal2json needs a database in UTF8") ||
		   error_hint(error, "It does not convert text. Choose another read mode.");
}

static bool
wal2json_check(Source *source, Error *error)
{
	return server_check(source, error) && require_utf8(source, error);
}

static bool
wal2json_preflight(Source *source, json_t *problems, Error *error)
{
	if (!require_utf8(source, error))
		problem_add_error(problems, SEVERITY_ERROR, error);
	problem_add(problems, SEVERITY_NOTE,
				"read mode wal2json sees a change of schema with the table's next row, or some "
				"seconds later in the catalog");
	return server_preflight((Server *) source, problems, error);
}

const ReadMode wal2json_read_mode = {
	.capabilities = {.name = "wal2json"},
	.plan_mode = &pgoutput_read_mode,
	SERVER_SLOT_ENTRIES,
	TRANSLATOR_ENTRIES,
	.open = wal2json_open,
	.setup.check = wal2json_check,
	.setup.preflight = wal2json_preflight,
	.setup.preflight_table = server_preflight_table,
	.setup.tear_down = capture_withdraw,
	.setup.inspect_slot = server_inspect_slot,
	.setup.create_slot = server_create_slot,
	.setup.copy_slot = server_copy_slot,
	.stream.open = wal2json_open_stream,
	.snapshot.describe = outline_describe,
	.snapshot.compare = outline_compare,
};
