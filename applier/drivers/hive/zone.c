/*
 * The Hive driver: time zones. Before 3.1, Hive reads a TIMESTAMP as a time in its own zone, and
 * shifts one that the zone's summer time skips.
 */
#include <stdlib.h>

#include "drivers/drivers.h"
#include "drivers/hive/hive.h"

#define MARK "driftline-says "

/* Once this is in the state, rows are written without asking the server. */
#define KEY_CHECKED HIVE_KEYS "zone"

/* Winter and summer of 1970 and of 2020, and what they are in UTC. */
#define INSTANTS \
	"from_unixtime(0), from_unixtime(15638400), from_unixtime(1577836800), from_unixtime(1593561600)"
#define IN_UTC "1970-01-01 00:00:001970-07-01 00:00:002020-01-01 00:00:002020-07-01 00:00:00"

/* A command may repeat the statement, where a quote follows the mark. */
static bool
keep_answer(void *answer, char *text, Error *error)
{
	const char *mark = strstr(text, MARK);

	(void) error;
	if (mark && mark[strlen(MARK)] != '\'')
		buffer_add_text(answer, mark + strlen(MARK));
	return true;
}

static const char *
ask(Hive *hive, const void *ctx, const char *expressions, Error *error)
{
	Sql *sql = sql_new(ctx, &hive_dialect);
	Buffer answer = buffer_make(ctx);

	sql_finish(sql, "SELECT concat('" MARK "', %s)", expressions);
	return hive_sql_run(hive, sql, keep_answer, &answer, error) ? buffer_text(&answer) : NULL;
}

/* Inceptor's versions are not Hive's, and a Hive before 2.1 refuses to say its own. */
static bool
find_out(Hive *hive, Error *error)
{
	SCOPED void *ctx = memory_context(hive);
	const char *answer = ask(hive, ctx, INSTANTS, error);

	hive->keeps_times = answer && text_starts_with(answer, IN_UTC);
	if (answer == NULL || hive->keeps_times || hive->target.driver == &inceptor_driver)
		return answer != NULL;
	if ((answer = ask(hive, ctx, "version()", error)) == NULL)
		return error->kind == ERROR_REJECTED;

	char *rest;
	long major = strtol(answer, &rest, 10);

	hive->keeps_times =
		major > 3 || (major == 3 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 1);
	return true;
}

static bool
check_column(Hive *hive, const TargetColumn *column, Error *error)
{
	if (hive->keeps_times || hive_parse_type(column->type).semantic != SEMANTIC_TIMESTAMP)
		return true;

	bool ok = find_out(hive, error);

	if (!ok || hive->keeps_times)
		return ok;
	error_format(error, ERROR_REJECTED,
				 "the server would shift times in column \"%s\" that its summer time skips",
				 column->name);
	return error_hint(error, "Run it in UTC, use Hive 3.1 or later, or set type rules that make "
							 "timestamp and timestamptz STRING.");
}

bool
hive_zone_check(Hive *hive, const TargetTable *table, Error *error)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (!check_column(hive, &table->columns[i], error))
			return false;
	if (hive->keeps_times && hive->pending && !state_cache_get(&hive->state->cache, KEY_CHECKED))
		state_cache_set(&hive->state->cache, KEY_CHECKED, "{}");
	return true;
}

bool
hive_zone_check_once(Hive *hive, const TargetTable *table, Error *error)
{
	return state_cache_get(&hive->state->cache, KEY_CHECKED) || hive_zone_check(hive, table, error);
}
