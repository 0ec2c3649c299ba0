/*
 * The PostgreSQL driver: COPY for many inserts, and one statement for the rest. Where the target
 * has a say in the values, through a trigger or a generated column, the statement also checks them.
 */
#include <sys/param.h>

#include "drivers/postgres/audit.h"
#include "drivers/postgres/copy.h"
#include "drivers/postgres/search.h"
#include "drivers/postgres/stage.h"
#include "model/value/money.h"

/*
 * Up to this many rows are not worth the two round trips of a COPY. It saves about four
 * microseconds for each row, so a distant server needs a row for every two of its round trip.
 */
#define COPY_ROWS 500

/* A plan that was made for a small table could read all of it, so none is kept for more rows. */
#define PLAN_ROWS 10000

#define GENERATED_ALWAYS "428C9"

/* For a column that the table lacks, anything will do: the server will name it in its error. */
static void
find_columns(Writing *writing)
{
	const TargetTable *table = writing->write->table;

	writing->columns = NEW_ARRAY(writing->sql, const LayoutColumn *, table->ncolumns);
	writing->is_set = NEW_ARRAY(writing->sql, bool, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
	{
		const char *name = table->columns[i].name;

		writing->columns[i] = layout_column_from(writing->layout, name, i);
		if (writing->columns[i] == NULL)
		{
			LayoutColumn *missing = NEW(writing->sql, LayoutColumn);

			*missing = (LayoutColumn){0, name, "text", "text", "="};
			writing->columns[i] = missing;
		}
	}
}

/* A type that does not come with the server may have money inside. */
static bool
needs_own_currency(const Writing *writing)
{
	const Write *write = writing->write;

	if (write->ncolumns == 0 || writing->postgres->target.currency.scale == CURRENCY_C_SCALE)
		return false;
	for (int i = 0; i < writing->layout->ncolumns; i++)
	{
		uint32_t type = writing->layout->columns[i].form;

		if (type == MONEY_OID || type == MONEY_ARRAY_OID || type >= FIRST_USER_OID)
			return true;
	}
	return false;
}

static bool
restore_currency(const Writing *writing, Error *error)
{
	return !writing->switches_currency ||
		   pq_send(writing->postgres->pq, "SET LOCAL lc_monetary = 'C'", 0, NULL, -1, error);
}

static bool
copy_rows(const Writing *writing, Error *error)
{
	const Write *write = writing->write;
	CopyColumn *columns = NEW_ARRAY(writing->sql, CopyColumn, write->ncolumns);

	for (int i = 0; i < write->ncolumns; i++)
		columns[i] = (CopyColumn){writing->columns[write->columns[i]]->oid,
								  postgres_encoder(writing->columns[write->columns[i]]->form)};
	return postgres_copy(writing->postgres, write, text_copy(writing->sql, writing->layout->name),
						 columns, error);
}

bool
postgres_send_lone(Postgres *postgres, const char *sql, int count, const Buffer *values,
				   int64_t rows, Error *error)
{
	if (++postgres->rows_since_plans > PLAN_ROWS)
	{
		if (!pq_send(postgres->pq, "DISCARD PLANS", 0, NULL, -1, error))
			return false;
		postgres->rows_since_plans = 0;
	}
	return pq_send_prepared(postgres->pq, sql, count, values, rows, error);
}

static bool
send_write(const Writing *writing, const char *statement, int64_t rows, Error *error)
{
	Postgres *postgres = writing->postgres;
	int count = writing->write->ncolumns + writing->write->nmatch;

	return writing->is_lone
			   ? postgres_send_lone(postgres, statement, count, writing->values, rows, error)
			   : pq_send(postgres->pq, statement, count, writing->values, rows, error);
}

static bool
write_plainly(Writing *writing, size_t *found, Error *error)
{
	const Write *write = writing->write;
	Pq *pq = writing->postgres->pq;
	bool ok;

	if (write->kind == WRITE_INSERT && !writing->switches_currency &&
		(write->nrows > MAX(COPY_ROWS, writing->postgres->round_trip_us / 2) ||
		 write->ncolumns == 0))
		ok = copy_rows(writing, error);
	else if (write->must_find && writing->postgres->target.is_hasty && !found)
		ok = send_write(writing, statement_build_finding(writing), -1, error);
	else
		ok = send_write(writing, statement_build(writing),
						write->must_find ? (int64_t) write->nrows : -1, error);
	if (!ok || (found && !pq_settle(pq, error)))
		return false;
	if (found)
		*found = pq_affected(pq);
	return restore_currency(writing, error);
}

static bool
reject_value(const Writing *writing, const LayoutColumn *column, Error *error)
{
	if (!column->is_generated)
		return audit_reject(writing->layout,
							text_format(writing->sql, "changed column \"%s\"", column->name),
							error);
	error_format(error, ERROR_REJECTED,
				 "the target generates another value for column \"%s\" than the source has",
				 column->name);
	snprintf(error->code, sizeof(error->code), GENERATED_ALWAYS);
	error_format_part(error->blame.column, sizeof(error->blame.column), "%s", column->name);
	return error_hint(error, "At the target, run: ALTER TABLE %s ALTER %s DROP EXPRESSION;",
					  writing->layout->name, sql_name(writing->sql, column->name));
}

/* The answer to a checked statement. */
typedef struct Check
{
	int64_t written;
	int64_t expected;
	int64_t wrong; /* the index of a column, or -1 */
} Check;

static void
read_check(void *argument, const Pq *pq)
{
	*(Check *) argument = (Check){pq_integer(pq, 0, 0), pq_integer(pq, 0, 1),
								  pq_text(pq, 0, 2) ? pq_integer(pq, 0, 2) : -1};
}

/* The check is filled in by the time that the connection is settled. */
static bool
send_checked(const Writing *writing, const char *statement, Check *check, Error *error)
{
	Pq *pq = writing->postgres->pq;
	int count = writing->write->ncolumns + writing->write->nmatch;

	if (writing->layout->guard == NULL)
	{
		if (!send_write(writing, statement, -1, error))
			return false;
		pq_on_answer(pq, read_check, check);
		return true;
	}
	for (int i = 0; i < count; i++)
		if (!pq_send(pq,
					 text_format(writing->sql,
								 "SELECT set_config('" STATEMENT_SETTING
								 "', $1::text[]::text, true) IS NULL",
								 i + 1),
					 1, &writing->values[i], -1, error))
			return false;
	if (!sandbox_ask(pq, writing->layout->guard, statement, error))
		return false;
	read_check(check, pq);
	return true;
}

/* Sets *wrong to a column that got another value than it was sent, or to NULL. */
static bool
write_checked(Writing *writing, size_t *found, const LayoutColumn **wrong, Error *error)
{
	const Write *write = writing->write;
	Postgres *postgres = writing->postgres;
	const char *statement = statement_build_checked(writing);
	Audit *audit = NULL;
	Check check = {0};

	if ((writing->layout->triggers.count > 0 &&
		 !(audit = audit_begin(writing->sql, postgres, writing->layout, error))) ||
		!send_checked(writing, statement, &check, error) || !restore_currency(writing, error) ||
		!(audit ? audit_end(audit, error) : pq_settle(postgres->pq, error)))
		return false;
	if (audit && check.written != check.expected)
		return audit_reject(writing->layout, "kept a row from being written", error);
	*wrong = check.wrong >= 0 ? writing->columns[check.wrong] : NULL;
	postgres->pq->missed |= write->must_find && check.written != (int64_t) write->nrows;
	if (found)
		*found = (size_t) check.written;
	return audit == NULL || audit_judge(audit, write, check.written, error);
}

static bool
set_identities(Writing *writing, const char *kind, Error *error)
{
	const Write *write = writing->write;

	for (int i = 0; i < write->ncolumns; i++)
	{
		const LayoutColumn *column = writing->columns[write->columns[i]];

		if (!column->refuses_update)
			continue;
		writing->is_set[write->columns[i]] = true;

		const char *statement = sql_format(writing->sql, "ALTER TABLE %s ALTER %N SET GENERATED %s",
										   writing->layout->name, column->name, kind);

		if (!pq_run(writing->postgres->pq, statement, error))
			return error_hint(error, "As the table's owner, run at the target: %s;", statement);
	}
	return true;
}

/* UPDATE has no OVERRIDING SYSTEM VALUE. This locks the table, but identities seldom change. */
static bool
write_identities(Writing *writing, size_t *found, const LayoutColumn **wrong, Error *error)
{
	return set_identities(writing, "BY DEFAULT", error) &&
		   write_checked(writing, found, wrong, error) && set_identities(writing, "ALWAYS", error);
}

static bool
changes_key(const Write *write, int index)
{
	for (size_t row = 0; write->old_rows && row < write->nrows; row++)
		if (!value_equal(write->old_rows[row][index], write->rows[row][index]))
			return true;
	return false;
}

static bool
write_rows(Writing *writing, size_t *found, Error *error)
{
	const Write *write = writing->write;
	bool updates = write->kind == WRITE_UPDATE || write->kind == WRITE_UPSERT;
	bool is_checked = writing->layout->triggers.count > 0 || writing->layout->guard;
	bool sets_any = false;
	bool has_identity = false;
	bool moves_identity = false;
	const LayoutColumn *wrong = NULL;

	for (int i = 0; i < write->ncolumns; i++)
	{
		int index = write->columns[i];
		const LayoutColumn *column = writing->columns[index];
		bool is_identity = updates && column->refuses_update;

		sets_any |= writing->is_set[index] = !column->is_generated && !is_identity;
		has_identity |= is_identity;
		if (is_identity && table_in_key(write->table, write->table->columns[index].id))
			moves_identity |= changes_key(write, index);
		else
			is_checked |= column->is_generated || is_identity;
	}

	bool overrides = has_identity && (moves_identity || !sets_any);

	if (!overrides && !is_checked)
		return write_plainly(writing, found, error);
	if (!overrides && !write_checked(writing, found, &wrong, error))
		return false;
	if ((overrides || (wrong && has_identity)) && !write_identities(writing, found, &wrong, error))
		return false;
	return wrong == NULL || reject_value(writing, wrong, error);
}

/* With no statistics of an index, the planner might read the whole table for each row. */
static bool
write_searching(Writing *writing, size_t *found, Error *error)
{
	Pq *pq = writing->postgres->pq;

	if (!search_choose_guide(writing, error))
		return false;
	if (writing->guide.count == 0)
		return write_rows(writing, found, error);
	return pq_send(pq, "SET LOCAL enable_seqscan = off", 0, NULL, -1, error) &&
		   write_rows(writing, found, error) &&
		   pq_send(pq, "SET LOCAL enable_seqscan TO DEFAULT", 0, NULL, -1, error);
}

bool
postgres_explain(Postgres *postgres, Error *error)
{
	if (text_equal(error->code, "42501") && postgres->last_written && !error->hint[0])
		error_format_part(error->hint, sizeof(error->hint),
						  "At the target: GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s;",
						  postgres->last_written, postgres->role);
	if (text_equal(error->code, "23514") && !error->hint[0])
		error_format_part(error->hint, sizeof(error->hint),
						  "The partitions and constraints of a table that you created do not "
						  "follow the source's. Change them at the target as well.");
	postgres->needs_labels_first |= text_equal(error->code, "55P04");
	return false;
}

bool
postgres_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Writing writing = {postgres, write, .sql = sql_new(postgres, &postgres_dialect)};

	talloc_free(postgres->last_written);
	postgres->last_written = text_copy(postgres, postgres_name(writing.sql, write->table));
	if (found)
		*found = 0;

	bool ok = (writing.layout = layout_get(postgres, write->table, error)) &&
			  layout_check(postgres, writing.layout, error);

	if (ok)
	{
		layout_watch(postgres, writing.layout);
		writing.layout = stage_redirect(writing.sql, postgres, writing.layout);
		find_columns(&writing);
		writing.switches_currency = needs_own_currency(&writing);
		writing.is_lone = write->nrows == 1 && !writing.switches_currency &&
						  !writing.layout->guard && !write_searches(write);
		postgres->rows_since_plans += writing.is_lone ? 0 : write->nrows;
		ok = (write_searches(write) ? write_searching : write_rows)(&writing, found, error);
	}
	talloc_free(writing.sql);
	return ok || postgres_explain(postgres, error);
}

bool
postgres_await(Target *target, bool *missed, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	bool ok = target->is_hasty || pq_settle(postgres->pq, error);

	*missed = postgres->pq->missed;
	return ok || postgres_explain(postgres, error);
}
