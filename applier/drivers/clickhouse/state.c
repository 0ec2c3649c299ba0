/*
 * The ClickHouse driver: the state of all pipelines, in one table. An insert of one block is
 * atomic, and a key's last row replaces the earlier ones.
 */
#include "drivers/clickhouse/clickhouse.h"
#include "model/value/copy_text.h"

#define STATE "driftline_state"
#define CURRENT STATE " FINAL WHERE value IS NOT NULL"

typedef struct Neighbors
{
	StateVisitor visit;
	void *argument;
} Neighbors;

bool
clickhouse_state_create(ClickHouse *house, Error *error)
{
	return clickhouse_command(house->link,
							  "CREATE TABLE IF NOT EXISTS " STATE
							  " (pipeline String, key String, value Nullable(String)) "
							  "ENGINE = ReplacingMergeTree ORDER BY (pipeline, key) "
							  "SETTINGS " CLICKHOUSE_DURABLE,
							  error);
}

/* No table is no state. */
static bool
select_pairs(ClickHouse *house, const char *sql, FieldVisitor visit, void *argument, Error *error)
{
	if (clickhouse_query(house->link, sql, 2, visit, argument, error) ||
		clickhouse_link_code(house->link) == CLICKHOUSE_UNKNOWN_TABLE)
		return true;
	if (error->kind == ERROR_REJECTED && clickhouse_link_code(house->link) != 0)
		error->kind = ERROR_FAILED;
	return false;
}

static bool
keep_pair(void *stored, Value *fields, Error *error)
{
	(void) error;
	json_object_set_new_nocheck(stored, fields[0].data, json_string_nocheck(fields[1].data));
	return true;
}

bool
clickhouse_state_load(ClickHouse *house, Error *error)
{
	ClickHouseTransaction *transaction = house->transaction;

	if (transaction->has_state)
		return true;

	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);

	return transaction->has_state =
			   select_pairs(house,
							sql_format(sql, "SELECT key, value FROM " CURRENT " AND pipeline = %s",
									   clickhouse_sql_text(sql, house->target.pipeline)),
							keep_pair, transaction->state.stored, error);
}

bool
clickhouse_state_store(ClickHouse *house, json_t *changes, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const char *pipeline = clickhouse_sql_text(sql, house->target.pipeline);
	TargetTable *pair = table_new(sql, NULL, NULL);
	Buffer lines = buffer_make(sql);
	const char *key;
	json_t *value;

	table_add(pair, &(TargetColumn){.type = "String", .not_null = true});
	table_add(pair, &(TargetColumn){.type = "String"});
	json_object_foreach(changes, key, value)
	{
		buffer_add_text(&lines, "0\t");
		copy_text_add(&lines, value_of_text(key));
		buffer_add_byte(&lines, '\t');
		copy_text_add(&lines, value_of_text(json_string_value(value)));
		buffer_add_byte(&lines, '\n');
	}
	sql_add(sql, "INSERT INTO " STATE " SELECT %s, * FROM (%s)", pipeline,
			clickhouse_sql_lines(sql, pair, &lines));
	if (house->target.claim_token)
		sql_add(sql,
				" WHERE NOT throwIf((SELECT count() FROM " CURRENT " AND pipeline = %s "
				"AND key = '" CLICKHOUSE_KEY_CLAIM "' AND value = %s) = 0)",
				pipeline, clickhouse_sql_text(sql, house->target.claim_token));
	if (clickhouse_command(house->link, sql_end(sql)->sql, error))
		return true;
	if (clickhouse_link_code(house->link) == CLICKHOUSE_THROWN)
		return error_set(error, ERROR_TRANSIENT, "another applier has claimed the target");
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	return false;
}

bool
clickhouse_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
					  Error *error)
{
	ClickHouse *house = (ClickHouse *) target;

	return clickhouse_state_load(house, error) &&
		   state_cache_visit(&house->transaction->state, prefix, NULL, visit, argument, error);
}

bool
clickhouse_write_state(Target *target, const char *key, const char *value, Error *error)
{
	(void) error;
	state_cache_set(&((ClickHouse *) target)->transaction->state, key, value);
	return true;
}

static bool
visit_neighbor(void *argument, Value *fields, Error *error)
{
	const Neighbors *neighbors = argument;

	return neighbors->visit(neighbors->argument, fields[0].data, fields[1].data, error);
}

/* There is no lock to take, but the server refuses the second table of one name. */
bool
clickhouse_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
						  Error *error)
{
	SCOPED Sql *sql = sql_new(target, &clickhouse_dialect);

	return select_pairs((ClickHouse *) target,
						sql_format(sql,
								   "SELECT pipeline, value FROM " CURRENT " AND pipeline != %s "
								   "AND startsWith(key, %s) ORDER BY pipeline, key",
								   clickhouse_sql_text(sql, target->pipeline),
								   clickhouse_sql_text(sql, prefix)),
						visit_neighbor, &(Neighbors){visit, argument}, error);
}

bool
clickhouse_state_leave(ClickHouse *house, bool *is_gone, Error *error)
{
	SCOPED void *ctx = memory_context(house);
	json_t *own = document_own(ctx, json_pack("{snsnsn}", CLICKHOUSE_KEY_CLAIM,
											  CLICKHOUSE_KEY_COMMIT, CLICKHOUSE_KEY_VIEWS));
	uint64_t left;

	if (!clickhouse_state_store(house, own, error) ||
		!clickhouse_query_number(house->link, "SELECT count() FROM " CURRENT, &left, error))
		return false;
	house->target.claim_token = NULL;
	*is_gone = left == 0;
	return left > 0 || clickhouse_command(house->link, "DROP TABLE " STATE " SYNC", error);
}
