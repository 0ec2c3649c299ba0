/* Reads the stream into the spool, has whole transactions applied, and confirms them. */
#include "base/clock.h"
#include "base/failpoint.h"
#include "engine/transaction.h"
#include "engine/work.h"

#define GROUP_BYTES ((uint64_t) 10 * 1024 * 1024)
#define GROUP_MS 500
#define CHECKPOINT_MS 2000

/* In a backlog, a larger batch is worth a short wait. */
#define LINGER_MS 40
#define NAP_MS 4

typedef struct Pump
{
	Stream *stream;
	Spool *spool;
	Transaction *whole; /* spooled, and not yet applied */
	int nwhole;
	Transaction open;
	bool is_open;
	Position heard; /* everything that committed before it is spooled or applied */
	int64_t next_checkpoint;
	bool wants_restart;
} Pump;

static bool
open_pump(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = worker->pipeline->mode;
	Pump *pump = session->pump = NEW(session, Pump);
	Position from = session->state->head.position;

	pump->spool = spool_new(pump);
	pump->heard = session->reached = from;
	if (!worker->pipeline->driver->capabilities->defers_commits)
		session->durable = from;
	pump->stream = mode->open_stream(session->source, pump, false, error);
	if (pump->stream)
		bookmark_recall(session->state->bookmark, session->state->catalog, mode, pump->stream);
	if (pump->stream && mode->start(pump->stream, from, error))
		return pump_checkpoint(worker, error);
	TALLOC_FREE(session->pump);
	return false;
}

static bool
note_record(Pump *pump, Record record, uint64_t offset, Error *error)
{
	if (record.type == RECORD_BEGIN)
	{
		pump->open = (Transaction){.from = offset};
		pump->is_open = true;
		return record_begin(record, &pump->open.begin, error);
	}
	if (record.type == RECORD_COMMIT)
	{
		if (!record_commit(record, &pump->open.end, error))
			return false;
		pump->open.to = offset;
		pump->is_open = false;
		pump->heard = pump->open.end;
		*APPEND(pump, pump->whole, pump->nwhole) = pump->open;
	}
	else if (record.type == RECORD_TABLE && !pump->open.changes_tables)
	{
		void *ctx = memory_context(pump);
		TableRecord table = {0};
		bool ok = record_table(ctx, record, &table, error);

		pump->open.changes_tables = table.op > TABLE_DESCRIBED;
		talloc_free(ctx);
		return ok;
	}
	return true;
}

/* Sets *at_limit on meeting a transaction that must wait. */
static bool
take(Pump *pump, const Delivery *delivery, Position limit, bool *at_limit, Error *error)
{
	uint64_t base = spool_size(pump->spool);

	if (delivery->position > pump->heard && !pump->is_open)
		pump->heard = delivery->position;
	if (delivery->data == NULL)
		return true;
	for (const char *at = delivery->data, *end = at + delivery->length; at < end && !*at_limit;)
	{
		uint64_t offset = base + (uint64_t) (at - delivery->data);
		Record record;

		if (!record_next(&at, end, &record, error) || !note_record(pump, record, offset, error))
			return false;
		*at_limit = limit && pump->is_open && pump->open.begin.position >= limit;
	}
	return spool_add(pump->spool, delivery->data, delivery->length, error);
}

/* The rest of a transaction is on its way, and the spool can be emptied only after it. */
static int
patience(const Pump *pump)
{
	return pump->nwhole == 0 ? CLOCK_TICK_MS : pump->is_open ? NAP_MS : 0;
}

/* Asleep, and not on the socket, which would cost the source a wake-up for each transaction. */
static bool
linger(const Pump *pump, int64_t started)
{
	Error stopped; /* the worker will meet it too */

	return pump->nwhole > 0 && clock_ms() - started < LINGER_MS &&
		   worker_is_behind(&pump->whole[pump->nwhole - 1].begin) && clock_sleep(NAP_MS, &stopped);
}

/*
 * Reads until there is a batch worth applying, or the stream is idle. A spool that is already large
 * ends it at the next commit, which is where it can be emptied.
 */
static bool
fill(Worker *worker, Position limit, bool *reply_wanted, Error *error)
{
	Pump *pump = worker->session->pump;
	int64_t started = clock_ms();
	bool at_limit = false;
	Delivery delivery;

	do
	{
		if (!worker->pipeline->mode->read(pump->stream, patience(pump), &delivery, error) ||
			!take(pump, &delivery, limit, &at_limit, error))
			return false;
		*reply_wanted |= delivery.reply_wanted;
		pump->wants_restart = delivery.wants_restart;
		worker->session->inspection_due |= delivery.wants_scan;
		if (at_limit || (limit && pump->heard >= limit))
		{
			pump->heard = limit;
			break;
		}
	} while ((delivery.data || (delivery.position && pump->nwhole > 0) || linger(pump, started)) &&
			 !*reply_wanted && clock_ms() - started < GROUP_MS &&
			 (pump->nwhole == 0 || pump->is_open || spool_size(pump->spool) < GROUP_BYTES));
	return true;
}

bool
pump_checkpoint(Worker *worker, Error *error)
{
	Session *session = worker->session;
	Head *head = &session->state->head;

	/* Stored first: a slot that is ahead of its target looks like a target that lost data. */
	if (session->reached > head->position || (session->pump && session->durable < head->position))
	{
		head->position = session->reached > head->position ? session->reached : head->position;
		if (!work_save_state(worker, error))
			return false;
	}
	if (session->pump == NULL)
		return true;
	session->pump->next_checkpoint = clock_ms() + CHECKPOINT_MS;
	return worker->pipeline->mode->confirm(session->pump->stream, head->position, true, error);
}

bool
pump_run(Worker *worker, Position limit, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = worker->pipeline->mode;
	const Head *head = &session->state->head;
	bool reply_wanted = false;

	if ((session->pump == NULL && !open_pump(worker, error)) ||
		!fill(worker, limit, &reply_wanted, error))
		return false;

	Pump *pump = session->pump;
	Position before = head->position;
	Position confirmed = session->durable;
	bool was_idle = pump->nwhole == 0 && !pump->is_open && pump->heard == session->reached;

	if (!transaction_apply(worker, pump->spool, pump->whole, pump->nwhole, error))
		return false;
	pump->nwhole = 0;
	if (!pump->is_open)
		spool_clear(pump->spool);
	worker->made_progress |= head->position > before;
	session->reached = session->state->pause ? head->position : pump->heard;
	if (session->state->pause || (pump->wants_restart && !pump->is_open))
		return pump_close(worker, error);
	if (reply_wanted || clock_ms() >= pump->next_checkpoint ||
		(was_idle && session->durable < head->position && clock_ms() >= session->defer_until))
		return pump_checkpoint(worker, error);
	failpoint("before-confirm");

	/* The source says where it is only once, unless it is asked. */
	bool ask = was_idle && (limit || session->copy_goal || worker->until_caught_up);

	return (session->durable == confirmed && !ask) ||
		   mode->confirm(pump->stream, session->durable, ask || limit || worker->until_caught_up,
						 error);
}

bool
pump_close(Worker *worker, Error *error)
{
	Session *session = worker->session;
	bool was_open = session->pump != NULL;
	bool ok = pump_checkpoint(worker, error);

	TALLOC_FREE(session->pump);
	return ok && (!was_open || worker->pipeline->mode->advance_slot(
								   session->source, session->state->head.position, error));
}
