#include "engine/apply/transaction.h"

#include "base/clock.h"
#include "engine/apply/lapse.h"
#include "engine/apply/row.h"
#include "engine/apply/work.h"
#include "strategy/plan_hold.h"

#define BRIEF_BYTES ((uint64_t) 64 * 1024)

/* Transactions that commit as one at the target. */
typedef struct Group
{
	Spool *spool;
	const Transaction *first;
	int count;
	Value *space;
} Group;

static bool
is_ahead(const Pass *pass, uint32_t oid)
{
	const Replay *replay = &pass->state->head.replay;

	return replay->until && oid != replay->oid;
}

/* Descriptions are not counted, since which are sent depends on where reading starts. */
static bool
is_due(const Pass *pass, const TableRecord *table)
{
	if (is_ahead(pass, table->oid))
		return false;
	if (table->op == TABLE_DESCRIBED)
		return !counter_is_applied(pass->counter, table->oid);
	return table->op != TABLE_OTHER && counter_next(pass->counter, table->oid) > 0;
}

/*
 * A streamed transaction may repeat a description among the rows of a rewrite. Planning that would
 * undo what the "ddl" record has settled for those rows.
 */
static bool
peek_rewrite(Group *group, uint64_t offset, uint32_t oid, bool *goes_on, Error *error)
{
	Record record;
	Row row = {0};

	if (!spool_read(group->spool, &offset, &record, error) ||
		(record_is_row(record) && !record_row(record, &row, group->space, error)))
		return false;
	*goes_on = row.rewrite && row.oid == oid;
	return true;
}

static bool
plan_table_record(Pass *pass, Group *group, Record record, uint64_t *offset, uint64_t end,
				  Error *error)
{
	void *ctx = memory_context(pass);
	TableRecord table;
	bool is_repeat = false;
	bool ok = record_table(ctx, record, &table, error);

	/* How a column is altered depends on whether new values for it follow. */
	if (ok && table.op == TABLE_CHANGED && *offset < end)
	{
		uint64_t after = *offset;
		TableRecord next = {0};

		ok = spool_read(group->spool, &after, &record, error) &&
			 (record.type != RECORD_TABLE || record_table_head(record, &next, error));
		table.rewrite_follows = next.op == TABLE_REWRITTEN && next.oid == table.oid;
		*offset = table.rewrite_follows ? after : *offset;
	}
	if (ok && table.op == TABLE_DESCRIBED && *offset < end &&
		counter_has_seen(pass->counter, table.oid))
		ok = peek_rewrite(group, *offset, table.oid, &is_repeat, error);
	if (ok && !is_repeat && is_due(pass, &table) && (ok = pass_prepare(pass, error)))
	{
		pass->keyless_mapping = 0;
		plan_record(pass->planner, &table);
		ok = work_run_steps(pass, error) &&
			 (!table.left_out || lapse_make_up(pass, catalog_find(pass->state->catalog, table.oid),
											   table.left_out, "left_out", error));
	}
	talloc_free(ctx);
	return ok;
}

static bool
apply_row(Pass *pass, Group *group, Record record, Error *error)
{
	Row row;

	if (!record_row(record, &row, group->space, error))
		return false;
	if (is_ahead(pass, row.oid))
		return true;

	Mapping *mapping = catalog_find(pass->state->catalog, row.oid);
	int64_t number = counter_next(pass->counter, row.oid);

	if (number > 0 && mapping && mapping->state == MAPPING_HELD)
		plan_skip_row(pass->planner, mapping, &row);
	if (number == 0 || mapping == NULL || mapping->state != MAPPING_ACTIVE)
		return true;
	return row_apply(pass, mapping, &row, number, error) &&
		   (pass->planning || pass_checkpoint_if_full(pass, error));
}

static bool
run_transaction(Pass *pass, Group *group, const Transaction *transaction, Error *error)
{
	State *state = pass->state;

	pass_set_cause(pass, &transaction->begin);
	counter_begin(pass->counter, transaction->begin.position, state->bookmark, state->catalog);
	if (state->bookmark)
		plan_resume(pass->planner);
	for (uint64_t offset = transaction->from; offset < transaction->to;)
	{
		Record record;

		if (!clock_check_stop(error) || !spool_read(group->spool, &offset, &record, error))
			return false;
		if (record.type == RECORD_TABLE &&
			!plan_table_record(pass, group, record, &offset, transaction->to, error))
			return false;
		if (record_is_row(record) && !apply_row(pass, group, record, error))
			return false;
	}
	pass->counts.transactions++;
	state->head.position = transaction->end;
	state->head.commit_time = transaction->begin.time;
	state->head.commit_position = transaction->begin.position;
	return true;
}

static bool
run_group(Pass *pass, void *argument, Error *error)
{
	Group *group = argument;

	/* A checkpoint of an earlier attempt may have committed some. */
	for (int i = 0; i < group->count; i++)
		if (group->first[i].end > pass->state->head.position &&
			!run_transaction(pass, group, &group->first[i], error))
			return false;
	return true;
}

static bool
goes_alone(const Session *session, const Transaction *transaction)
{
	const State *state = session->state;
	char subject[32];

	if (transaction->changes_tables || state->ndecisions == 0)
		return transaction->changes_tables;
	snprintf(subject, sizeof(subject), POSITION_FORMAT,
			 POSITION_PARTS(transaction->begin.position));
	return state_find_decision(state, subject) != NULL;
}

static Outcome
apply_group(Session *session, Group group, Error *error)
{
	const State *state = session->state;

	for (; group.count > 0 && group.first->end <= state->head.position; group.count--)
		group.first++;
	if (group.count == 0)
		return OUTCOME_DONE;

	const Replay *replay = &state->head.replay;

	/* The answers that have released a table are for all that it replays. */
	char *subject = replay->until ? hold_subject(session, replay->mapping_id)
								  : position_print(session, group.first->begin.position);
	Work work = {run_group, &group, .activity = "transaction", .begin = &group.first->begin};

	/* Only a single transaction can pause the target. */
	work.subject = group.count == 1 ? subject : NULL;
	work.continues = replay->until != 0;
	work.plan_first = group.first->changes_tables;
	work.is_replayable = !goes_alone(session, group.first);
	work.is_brief =
		work.is_replayable && group.first[group.count - 1].to - group.first->from <= BRIEF_BYTES;

	Outcome outcome = work_do(session, &work, error);

	talloc_free(subject);
	if (outcome != OUTCOME_FAILED || error->kind != ERROR_REJECTED || group.count == 1)
		return outcome;

	Group rest = group;

	group.count /= 2;
	rest.first += group.count;
	rest.count -= group.count;
	outcome = apply_group(session, group, error);
	return outcome == OUTCOME_DONE ? apply_group(session, rest, error) : outcome;
}

Outcome
transaction_apply(Session *session, Spool *spool, const Transaction *transactions, int count,
				  Error *error)
{
	Value space[2 * RECORD_MAX_COLUMNS];
	Outcome outcome = OUTCOME_DONE;

	for (int i = 0; i < count && outcome == OUTCOME_DONE;)
	{
		Group group = {spool, &transactions[i], 1, space};

		while (i + group.count < count && !goes_alone(session, group.first) &&
			   !goes_alone(session, &group.first[group.count]))
			group.count++;
		outcome = apply_group(session, group, error);
		i += group.count;
	}
	return outcome;
}
