#include "command/plan/scratch_run.h"

#include <stdlib.h>

#include "base/clock.h"
#include "strategy/rules/selection.h"

/* The server has to let go of the slot before its database can be dropped. */
static int
scratch_run_close(ScratchRun *scratch_run)
{
	talloc_free(scratch_run->connections);
	return 0;
}

static bool
check_missing(const Scratch *scratch, const Config *config, Error *error)
{
	for (int i = 0; i < scratch->missing.count; i++)
		if (config_selects(config, scratch->missing.items[i]))
		{
			error_format(error, ERROR_FAILED, "table \"%s\" could not be made in the scratch copy",
						 scratch->missing.items[i]);
			error_detail(error, "%s",
						 scratch->fault ? scratch->fault : "The role may not read it.");
			return error_hint(error, "The role needs SELECT on it, and the scratch server the "
									 "extensions and collations that it uses.");
		}
	return true;
}

/* Builds a configuration with the same rules for the scratch database. */
static const Config *
scratch_config(const ScratchRun *scratch_run, const Config *original)
{
	Config *config = NEW(scratch_run, Config);

	*config = (Config){.source_url = scratch_run->scratch->url, .read_mode = original->read_mode};
	for (int i = 0; i < original->nrules; i++)
		*APPEND(config, config->rules, config->nrules) = original->rules[i];

	Error none;

	*APPEND(config, config->rules, config->nrules) =
		(Rule){SCRATCH_WITNESS, pattern_compile(config, SCRATCH_WITNESS, &none)};
	return config;
}

static bool
collect_table(void *argument, const Description *table, Error *error)
{
	ScratchRun *scratch_run = argument;

	if (scratch_run->source->mode->stream.recall)
		scratch_run->source->mode->stream.recall(scratch_run->stream, table);
	if (!text_equal(table->qualified, SCRATCH_WITNESS))
		return dry_run_collect(scratch_run->tables, table, error);
	scratch_run->witness = table->oid;
	return true;
}

static bool
start(ScratchRun *scratch_run, const Pipeline *pipeline, Error *error)
{
	const ReadMode *mode = pipeline->mode->plan_mode ? pipeline->mode->plan_mode : pipeline->mode;
	const char *slot = text_format(scratch_run, "driftline_plan_%" PRId64, clock_now());
	Position from;

	scratch_run->source = mode->open(
		scratch_run->connections, scratch_config(scratch_run, pipeline->scope.config), slot, error);
	return (scratch_run->source &&
			mode->setup.stand_in(scratch_run->source, scratch_run->scratch->owns_server, error) &&
			mode->setup.check(scratch_run->source, error) &&
			mode->setup.create_slot(scratch_run->source, &from, error) &&
			(scratch_run->stream =
				 mode->stream.open(scratch_run->source, scratch_run->connections, false, error)) &&
			mode->snapshot.describe(scratch_run->source, NULL, collect_table, scratch_run, error) &&
			mode->stream.start(scratch_run->stream, from, error)) ||
		   error_wrap(error, "could not read changes from the scratch server");
}

ScratchRun *
scratch_run_open(const void *ctx, const Pipeline *pipeline, ScratchOptions options, Error *error)
{
	const Config *config = pipeline->scope.config;
	ScratchRun *scratch_run = NEW(ctx, ScratchRun);

	scratch_run->tables = NEW(scratch_run, Descriptions);
	scratch_run->connections = memory_context(scratch_run);
	talloc_set_destructor(scratch_run, scratch_run_close);
	if (!(scratch_run->scratch = scratch_open(scratch_run, config->source_url, options, error)) ||
		!check_missing(scratch_run->scratch, config, error) || !start(scratch_run, pipeline, error))
		TALLOC_FREE(scratch_run);
	return scratch_run;
}

static bool
take_table(ScratchRun *scratch_run, ScratchRunTransaction *open, Record record, Error *error)
{
	TableRecord *table = NEW(scratch_run, TableRecord);
	TableRecord *last = open->count ? (TableRecord *) open->changes[open->count - 1].record : NULL;

	if (!record_table(table, record, table, error))
		return false;
	if (table->op == TABLE_REWRITTEN && last && last->op == TABLE_CHANGED &&
		last->oid == table->oid)
		last->rewrite_follows = true;
	else if (table->op != TABLE_OTHER && table->oid != scratch_run->witness)
		*APPEND(scratch_run, open->changes, open->count) = (ScratchChange){table};
	return true;
}

static bool
take_row(ScratchRun *scratch_run, ScratchRunTransaction *open, Record record, Error *error)
{
	Value space[2 * RECORD_MAX_COLUMNS];
	Row row;

	if (!record_row(record, &row, space, error))
		return false;
	if ((row.type == RECORD_INSERT) != (row.oid == scratch_run->witness))
		return true;
	if (row.type == RECORD_INSERT)
	{
		const char *oid = text_slice(scratch_run, row.new[0].data, (size_t) row.new[0].length);

		row = (Row){RECORD_UPDATE, (uint32_t) strtoul(oid, NULL, 10), .keyless = true};
	}

	Row *kept = NEW(scratch_run, Row);

	*kept = row;
	kept->new = NULL;
	kept->old = row.old ? NEW_ARRAY(kept, Value, row.ncolumns) : NULL;
	for (int i = 0; row.old && i < row.ncolumns; i++)
		kept->old[i].length = row.old[i].length;
	*APPEND(scratch_run, open->changes, open->count) = (ScratchChange){.row = kept};
	return true;
}

static bool
take(ScratchRun *scratch_run, const Delivery *delivery, Error *error)
{
	Record record;

	for (const char *at = delivery->data; at && at < delivery->data + delivery->length;)
	{
		if (!record_next(&at, delivery->data + delivery->length, &record, error))
			return false;
		if (record.type == RECORD_BEGIN || scratch_run->count == 0)
			*APPEND(scratch_run, scratch_run->transactions, scratch_run->count) =
				(ScratchRunTransaction){0};

		ScratchRunTransaction *open = &scratch_run->transactions[scratch_run->count - 1];

		if ((record.type == RECORD_TABLE && !take_table(scratch_run, open, record, error)) ||
			(record_is_row(record) && !take_row(scratch_run, open, record, error)))
			return false;
	}
	return true;
}

bool
scratch_run_migration(ScratchRun *scratch_run, const char *path, Error *error)
{
	const ReadMode *mode = scratch_run->source->mode;
	Delivery delivery = {0};
	Position goal;

	scratch_run->transactions = NULL;
	scratch_run->count = 0;
	if (!scratch_run_file(scratch_run->scratch, path, error) ||
		!mode->stream.mark(scratch_run->source, &goal, error))
		return false;
	while (delivery.position < goal)
		if ((!delivery.data && !mode->stream.confirm(scratch_run->stream, 0, true, error)) ||
			!clock_check_stop(error) ||
			!mode->stream.read(scratch_run->stream, CLOCK_TICK_MS, &delivery, error) ||
			!take(scratch_run, &delivery, error))
			return false;
	return true;
}
