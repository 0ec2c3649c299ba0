/* The ClickHouse driver: what it can do, the claim, and transactions. */
#include "drivers/clickhouse/clickhouse.h"

#include <inttypes.h>

#include "base/clock.h"
#include "drivers/drivers.h"
#include "model/problem.h"

static const Capabilities capabilities = {
	.name = "ClickHouse",
	.evidence = "run on ClickHouse 26.11's engine in chdb, behind the tests' own HTTP front; "
				"never run on a ClickHouse server",
	.rollback = ROLLBACK_ROWS,
	.commits_in_parts = true,
	.updates_rows = true,
	.lacks_snapshots = true,
	.places_rows = true,
	.reserved_columns =
		(const char *const[]){CLICKHOUSE_VERSION, CLICKHOUSE_DELETED, CLICKHOUSE_ROW, "_row_exists",
							  "_block_number", "_block_offset", SQL_PLACEHOLDER, NULL},
	.types = {[SEMANTIC_BOOLEAN] = "Bool",
			  [SEMANTIC_SMALLINT] = "Int16",
			  [SEMANTIC_INTEGER] = "Int32",
			  [SEMANTIC_BIGINT] = "Int64",
			  [SEMANTIC_REAL] = "Float32",
			  [SEMANTIC_DOUBLE] = "Float64",
			  [SEMANTIC_TEXT] = "String",
			  [SEMANTIC_DATE] = "Date32",
			  [SEMANTIC_TIMESTAMP] = "DateTime64(6)",
			  [SEMANTIC_TIMESTAMPTZ] = "DateTime64(6)",
			  [SEMANTIC_UUID] = "UUID"},
	.map_type = clickhouse_map_type,
	.parse_type = clickhouse_parse_type,
};

static const char *
clickhouse_identify(const void *ctx, const char *url, Error *error)
{
	ClickHouseAddress address;

	return clickhouse_address_parse(ctx, url, &address, error)
			   ? text_format(ctx, "clickhouse://%s/%s", address.server, address.url->path)
			   : NULL;
}

static void
reset_transaction(ClickHouse *house)
{
	talloc_free(house->transaction);

	ClickHouseTransaction *transaction = house->transaction = NEW(house, ClickHouseTransaction);

	transaction->tables = key_map_new(transaction);
	transaction->state = state_cache_make(transaction);
	transaction->state.hidden = "~";
}

/* Where requests go to any of several replicas, one may not see what the last has written. */
static bool
check_database(ClickHouse *house, Error *error)
{
	SCOPED void *ctx = memory_context(house);
	TextList engines;

	if (!clickhouse_query_texts(
			house->link, ctx, "SELECT engine FROM system.databases WHERE name = currentDatabase()",
			&engines, error))
		return false;
	if (text_list_has(&engines, "Atomic"))
		return true;
	error_format(error, ERROR_FAILED, "database \"%s\" does not have the engine Atomic",
				 house->address.url->path);
	return error_hint(error, "driftline writes to one server. Create a database on it with "
							 "CREATE DATABASE name ENGINE = Atomic.");
}

static Target *
clickhouse_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	ClickHouse *house = NEW(ctx, ClickHouse);

	house->target = (Target){&clickhouse_driver, pipeline};
	house->written = document_object(house);
	house->views = document_object(house);
	reset_transaction(house);
	if (clickhouse_address_parse(house, url, &house->address, error))
	{
		house->target.commit_interval = house->address.interval;
		house->link = clickhouse_link_new(house, &house->address);
		if (check_database(house, error) && clickhouse_find_flaws(house, error))
			return &house->target;
	}
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	talloc_free(house);
	return NULL;
}

/* The source's lock keeps others out. Should it be lost, the token refuses the earlier holder. */
static bool
take_over(ClickHouse *house, Error *error)
{
	Target *target = &house->target;
	json_t *changes = document_object(house->transaction);
	const char *token = text_format(house, "%" PRId64, clock_now());

	clickhouse_link_serialize(house->link, text_format(house, "driftline/%s/%s",
													   house->address.url->path, target->pipeline));
	document_set_text(changes, CLICKHOUSE_KEY_CLAIM, token);
	if (!clickhouse_state_create(house, error) || !clickhouse_commit_create(house, error) ||
		!clickhouse_state_store(house, changes, error))
		return false;
	target->claim_token = token;
	return clickhouse_state_load(house, error) && clickhouse_commit_recover(house, error) &&
		   clickhouse_steps_recover(house, error) && clickhouse_commit_transaction(house, error);
}

static bool
clickhouse_claim(Target *target, bool *claimed, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;

	reset_transaction(house);
	if (!target->source_lock->take(target->source_lock, claimed, error))
		return false;
	if (!*claimed || take_over(house, error))
		return true;
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	return false;
}

static bool
clickhouse_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	const ClickHouse *house = (ClickHouse *) target;

	for (int i = 0; i < uses->count; i++)
		for (int c = 0; c < uses->tables[i].table->ncolumns; c++)
			if (!clickhouse_check_type(&uses->tables[i].table->columns[c], error))
			{
				error_format_outer(error, "table \"%s\" cannot be written",
								   uses->tables[i].table->name);
				problem_add_error(problems, SEVERITY_ERROR, error);
			}
	if (house->flaws.rounds_floats)
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "this release of ClickHouse may round a float while reading it, "
								 "so any float pauses the target"),
					 "Upgrade it, or make real and double precision String with a type rule.");
	return true;
}

static bool
clickhouse_leave(Target *target, Error *error)
{
	bool is_gone;

	/* With no state there has been no claim, and there may be no table. */
	if (target->claim_token == NULL)
		return true;
	return clickhouse_state_leave((ClickHouse *) target, &is_gone, error) &&
		   (!is_gone || clickhouse_commit_drop((ClickHouse *) target, error));
}

static bool
clickhouse_begin(Target *target, bool read_only, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;

	(void) read_only;
	reset_transaction(house);
	return !house->is_in_doubt ||
		   error_set(error, ERROR_TRANSIENT, "the outcome of the last commit is not known");
}

static bool
clickhouse_commit(Target *target, Error *error)
{
	bool ok = clickhouse_commit_transaction((ClickHouse *) target, error);

	reset_transaction((ClickHouse *) target);
	return ok;
}

static bool
clickhouse_rollback(Target *target, Error *error)
{
	(void) error;
	reset_transaction((ClickHouse *) target);
	return true;
}

static bool
clickhouse_lacks_key(const Target *target, const TargetTable *table)
{
	(void) target;
	return table->nkey > 0;
}

const Driver clickhouse_driver = {
	.schemes = (const char *const[]){"clickhouse", NULL},
	.capabilities = &capabilities,
	.identify = clickhouse_identify,
	.open = clickhouse_open,
	.claim = clickhouse_claim,
	.activity = target_activity_at_source,
	.preflight = clickhouse_preflight,
	.leave = clickhouse_leave,
	.begin = clickhouse_begin,
	.commit = clickhouse_commit,
	.rollback = clickhouse_rollback,
	.read_state = clickhouse_read_state,
	.write_state = clickhouse_write_state,
	.read_neighbors = clickhouse_read_neighbors,
	.inspect = clickhouse_inspect,
	.render = clickhouse_render,
	.run = clickhouse_run,
	.lacks_key = clickhouse_lacks_key,
	.write = clickhouse_write,
	.await = clickhouse_await,
	.scan = clickhouse_scan,
	.look_up = clickhouse_look_up,
	.scan_keys = clickhouse_scan_keys,
};
