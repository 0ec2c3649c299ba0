#include "engine/apply/receiver.h"

#include <assert.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/transaction.h"
#include "engine/apply/work.h"
#include "model/value/moment.h"

#define GROUP_BYTES ((uint64_t) 10 * 1024 * 1024)
#define GROUP_MS 500
#define CHECKPOINT_MS 2000

/* In a backlog, a larger batch is worth a short wait. */
#define LINGER_MS 40
#define NAP_MS 4

/* A group of more than this is a sign of a backlog, and is large enough for any target. */
#define SMALL_BYTES ((uint64_t) 1024 * 1024)

typedef struct Receiver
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
} Receiver;

/* Stores the position reached, and confirms it if the stream is open. */
static bool
checkpoint(Session *session, Error *error)
{
	Head *head = &session->state->head;

	/* The position is stored first, since a slot ahead of its target means that data was lost. */
	if (session->reached > head->position ||
		(session->receiver && session->durable < head->position))
	{
		head->position = session->reached > head->position ? session->reached : head->position;
		if (!work_save_state(session, error))
			return false;
	}
	if (session->receiver == NULL)
		return true;
	session->receiver->next_checkpoint = clock_ms() + CHECKPOINT_MS;
	return session->source->mode->stream.confirm(session->receiver->stream, head->position, true,
												 error);
}

static bool
open_receiver(Session *session, Error *error)
{
	const ReadMode *mode = session->source->mode;
	Receiver *receiver = session->receiver = NEW(session, Receiver);
	Position from = session->state->head.position;

	log_debug("opening the stream at " POSITION_FORMAT, POSITION_PARTS(from));
	receiver->spool = spool_new(receiver, SPOOL_BATCH_BYTES);
	receiver->heard = session->reached = from;
	if (!session->pipeline->driver->capabilities->defers_commits)
		session->durable = from;
	receiver->stream = mode->stream.open(session->source, receiver, false, error);
	if (receiver->stream)
		bookmark_recall(session->state->bookmark, session->state->catalog, mode, receiver->stream);
	if (receiver->stream && mode->stream.start(receiver->stream, from, error))
		return checkpoint(session, error);
	TALLOC_FREE(session->receiver);
	return false;
}

static bool
note_record(Receiver *receiver, Record record, uint64_t offset, Error *error)
{
	if (record.type == RECORD_BEGIN)
	{
		receiver->open = (Transaction){.from = offset};
		receiver->is_open = true;
		return record_begin(record, &receiver->open.begin, error);
	}
	if (record.type == RECORD_COMMIT)
	{
		if (!record_commit(record, &receiver->open.end, error))
			return false;
		receiver->open.to = offset;
		receiver->is_open = false;
		receiver->heard = receiver->open.end;
		*APPEND(receiver, receiver->whole, receiver->nwhole) = receiver->open;
	}
	else if (record.type == RECORD_TABLE && !receiver->open.changes_tables)
	{
		TableRecord table = {0};
		bool ok = record_table_head(record, &table, error);

		receiver->open.changes_tables = table.op > TABLE_DESCRIBED;
		return ok;
	}
	return true;
}

/* Sets *at_limit on meeting a transaction that must wait. */
static bool
take(Receiver *receiver, const Delivery *delivery, Position limit, bool *at_limit, Error *error)
{
	uint64_t base = spool_size(receiver->spool);

	if (delivery->position > receiver->heard && !receiver->is_open)
		receiver->heard = delivery->position;
	if (delivery->data == NULL)
		return true;
	for (const char *at = delivery->data, *end = at + delivery->length; at < end && !*at_limit;)
	{
		uint64_t offset = base + (uint64_t) (at - delivery->data);
		Record record;

		if (!record_next(&at, end, &record, error) || !note_record(receiver, record, offset, error))
			return false;
		*at_limit = limit && receiver->is_open && receiver->open.begin.position >= limit;
	}
	return spool_add(receiver->spool, delivery->data, delivery->length, error);
}

/*
 * How long a read may wait. The rest of an open transaction is worth a moment, since the spool can
 * be emptied only after it.
 */
static int
read_timeout(const Receiver *receiver, int wait_ms)
{
	return receiver->nwhole == 0 ? wait_ms : receiver->is_open ? NAP_MS : 0;
}

/*
 * Waits for a larger batch. It sleeps, since waiting on the socket would make the source wake us
 * for each transaction.
 */
static bool
linger(const Receiver *receiver, int64_t started)
{
	Error stopped; /* the worker will meet it too */

	return receiver->nwhole > 0 && clock_ms() - started < LINGER_MS &&
		   session_is_behind(&receiver->whole[receiver->nwhole - 1].begin) &&
		   clock_sleep(NAP_MS, &stopped);
}

/*
 * Reads until there is a batch worth applying, or the stream is idle. A spool that is already large
 * ends it at the next commit, which is where it can be emptied.
 */
static bool
fill(Session *session, Position limit, int wait_ms, bool *reply_wanted, Error *error)
{
	Receiver *receiver = session->receiver;
	int64_t started = clock_ms();
	bool at_limit = false;
	Delivery delivery;

	do
	{
		if (!session->source->mode->stream.read(receiver->stream, read_timeout(receiver, wait_ms),
												&delivery, error) ||
			!take(receiver, &delivery, limit, &at_limit, error))
			return false;
		*reply_wanted |= delivery.reply_wanted;
		receiver->wants_restart = delivery.wants_restart;
		session->catalog_diff_due |= delivery.wants_scan;
		if (at_limit || (limit && receiver->heard >= limit))
		{
			receiver->heard = limit;
			break;
		}
	} while (
		(delivery.data || (delivery.position && receiver->nwhole > 0) ||
		 linger(receiver, started)) &&
		!*reply_wanted && clock_ms() - started < GROUP_MS &&
		(receiver->nwhole == 0 || receiver->is_open || spool_size(receiver->spool) < GROUP_BYTES));
	return true;
}

/* Tells the source what is durable. With is_idle, nothing has come since the last call. */
static bool
confirm(Session *session, Position limit, Position confirmed, bool is_idle, Error *error)
{

	/* The slot must never be ahead of the target. */
	assert(session->durable <= session->state->head.position);
	failpoint("before-confirm");

	/* The source says where it is only once, unless it is asked. */
	bool ask = is_idle &&
			   (limit || session->awaited || session->wants_position || session->until_caught_up);

	return (session->durable == confirmed && !ask) ||
		   session->source->mode->stream.confirm(session->receiver->stream, session->durable,
												 ask || limit || session->until_caught_up, error);
}

/* When the next group may be read, so that it is not too small for the target; or 0. */
static int64_t
next_due(const Session *session, Position limit)
{
	const Receiver *receiver = session->receiver;

	if (receiver->nwhole == 0 || limit || session->awaited || session->until_caught_up)
		return 0;

	const Transaction *last = &receiver->whole[receiver->nwhole - 1];
	int64_t now = clock_now();

	if (last->to - receiver->whole[0].from >= SMALL_BYTES)
		return 0;
	return (last->begin.time < now ? last->begin.time : now) +
		   session->target->commit_interval * SECOND;
}

static void
pace(int64_t due)
{
	Error stopped; /* the worker will meet it too */

	while (clock_now() < due && clock_sleep(CLOCK_TICK_MS, &stopped))
		;
}

Outcome
receiver_run(Session *session, Position limit, int wait_ms, Error *error)
{
	const Head *head = &session->state->head;
	bool reply_wanted = false;
	bool ok;

	if ((session->receiver == NULL && !open_receiver(session, error)) ||
		!fill(session, limit, wait_ms, &reply_wanted, error))
		return OUTCOME_FAILED;

	Receiver *receiver = session->receiver;
	Position before = head->position;
	Position confirmed = session->durable;
	int64_t due = next_due(session, limit);
	bool was_idle =
		receiver->nwhole == 0 && !receiver->is_open && receiver->heard == session->reached;
	Outcome outcome =
		transaction_apply(session, receiver->spool, receiver->whole, receiver->nwhole, error);

	if (outcome == OUTCOME_FAILED ||
		(outcome == OUTCOME_DONE && receiver->nwhole > 0 &&
		 !tracker_log(session->tracker, session->state->catalog, receiver->spool,
					  receiver->whole[0].from, receiver->whole[receiver->nwhole - 1].to, error)))
		return OUTCOME_FAILED;
	receiver->nwhole = 0;
	if (!receiver->is_open)
		spool_clear(receiver->spool);
	session->made_progress |= head->position > before;
	session->reached = outcome == OUTCOME_PAUSED ? head->position : receiver->heard;
	if (outcome == OUTCOME_PAUSED || (receiver->wants_restart && !receiver->is_open))
		ok = receiver_close(session, error);
	else if (reply_wanted || clock_ms() >= receiver->next_checkpoint ||
			 (was_idle && session->durable < head->position && clock_ms() >= session->defer_until))
		ok = checkpoint(session, error);
	else
		ok = confirm(session, limit, confirmed, was_idle, error);
	if (ok && outcome == OUTCOME_DONE)
		pace(due);
	return ok ? outcome : OUTCOME_FAILED;
}

bool
receiver_close(Session *session, Error *error)
{
	bool was_open = session->receiver != NULL;
	bool ok = checkpoint(session, error);

	TALLOC_FREE(session->receiver);
	return ok && (!was_open || session->source->mode->stream.advance_slot(
								   session->source, session->state->head.position, error));
}
