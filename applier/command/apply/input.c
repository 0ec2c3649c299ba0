/* Splits a feed's input into transactions, and detects replays and gaps. */
#include "base/clock.h"
#include "base/log.h"
#include "command/apply/feed.h"
#include "engine/pipeline/hint.h"
#include "strategy/rules/selection.h"

#define GROUP_BYTES ((uint64_t) 6 * 1024 * 1024)
#define GROUP_MS 500

/* Commit times can be out of commit order, but not by this much. */
#define CLOCK_SLACK_US (INT64_C(600) * 1000000)

static bool
check_replay(const Feed *feed, Begin begin, Error *error)
{
	const Head *head = &feed->worker->session->state->head;

	if (!text_equal(head->system, STATE_NO_SOURCE) || begin.position >= head->position ||
		head->commit_time == 0 || begin.time < head->commit_time + CLOCK_SLACK_US)
		return true;
	error_format(error, ERROR_FAILED,
				 "the transaction lies before the target's position, but committed after it");
	return error_hint(error, "The stream comes from another source. Give it its own target.");
}

/* Fails with the error, which says what the input lacks, unless --accept-gap was given. */
static bool
report_gap(const Feed *feed, Error *error)
{
	if (feed->accepts_gap)
		log_error_as_warning(error);
	return feed->accepts_gap ||
		   error_hint(error,
					  "Apply the missing input first. If it is lost, copy everything again with "
					  "\"%s --all\", or skip it with --accept-gap.",
					  hint_command(feed, feed->worker->pipeline, "resync"));
}

/*
 * Detects skipped transactions. Not every stream has "follows", so the target also remembers a
 * transaction that it saw and did not apply.
 */
static bool
check_gap(Feed *feed, Begin begin, Error *error)
{
	Position follows = feed->jsonl->follows;

	if (feed->awaited && feed->awaited >= feed->taken && begin.position > feed->awaited)
		error_format(error, ERROR_FAILED,
					 "the input lacks the transaction at LSN " POSITION_FORMAT
					 ", which was read before and not applied",
					 POSITION_PARTS(feed->awaited));
	else if (feed->taken && follows > feed->taken)
		error_format(error, ERROR_FAILED,
					 "the input has a gap: it lacks what was committed from LSN " POSITION_FORMAT
					 " to " POSITION_FORMAT,
					 POSITION_PARTS(feed->taken), POSITION_PARTS(follows));
	else
		return true;
	if (feed->accepts_gap)
		feed->awaited = begin.position;
	return report_gap(feed, error);
}

static bool
check_count(const Feed *feed, Error *error)
{
	if (feed->jsonl->is_muted || feed->jsonl->missing <= 0)
		return true;
	error_format(error, ERROR_FAILED,
				 "the input has a gap: the transaction lacks %" PRId64 " of its records",
				 feed->jsonl->missing);
	return report_gap(feed, error);
}

static bool
check_exact(const Feed *feed, Error *error)
{
	const Description *table = feed->jsonl->inexact;

	if (!table || !config_selects(feed->worker->pipeline->scope.config, table->qualified))
		return true;
	error_format(error, ERROR_FAILED, "a row of \"%s\" has a character that Unicode lacks",
				 table->qualified);
	if (feed->accepts_gap)
		log_error_as_warning(error);
	return feed->accepts_gap ||
		   error_hint(error, "To apply the row with a substitute character, add --accept-gap.");
}

static bool
take_begin(Feed *feed, Record record, Error *error)
{
	Begin begin;

	if (!record_begin(record, &begin, error))
		return false;

	/* After a lost connection, pg_recvlogical starts again from what it had confirmed. */
	if (feed->is_open && begin.position > feed->open.begin.position)
		return error_set(error, ERROR_FAILED,
						 "a transaction begins, but the last one has no commit");
	if (feed->is_open)
	{
		jsonl_restart(feed->jsonl);
		if (!feed->jsonl->is_muted)
			feed->awaited = feed->open.begin.position;
	}
	if (!check_replay(feed, begin, error) || !check_gap(feed, begin, error))
		return false;
	feed->open = (Transaction){.begin = begin, .from = spool_size(feed->spool)};
	feed->is_open = true;
	feed->jsonl->is_muted = begin.position < feed->taken;
	return true;
}

static bool
take_commit(Feed *feed, Record record, Error *error)
{
	if (!record_commit(record, &feed->open.end, error) || !check_count(feed, error))
		return false;
	feed->is_open = false;
	if (feed->jsonl->is_muted)
	{
		feed->skipped++;
		return true;
	}
	if (feed->nwhole == 0)
		feed->due = clock_ms() + GROUP_MS;
	feed->open.to = spool_size(feed->spool);
	feed->taken = feed->open.end;
	*APPEND(feed, feed->whole, feed->nwhole) = feed->open;
	return true;
}

static bool
take_record(Feed *feed, Record record, Error *error)
{
	if (record.type == RECORD_BEGIN)
		return take_begin(feed, record, error);
	if (record.type == RECORD_COMMIT)
		return take_commit(feed, record, error);
	feed->open.changes_tables |= record.type == RECORD_TABLE && feed->jsonl->changes_table;
	return spool_add(feed->spool, record.payload - RECORD_HEADER, RECORD_HEADER + record.length,
					 error);
}

bool
feed_take(Feed *feed, const char *line, size_t length, Error *error)
{
	const Buffer *records = &feed->jsonl->records;
	Record record;

	if (!jsonl_read(feed->jsonl, line, length, error) || !check_exact(feed, error))
		return false;
	if (!feed->is_open && (records->length == 0 || records->data[0] != RECORD_BEGIN))
		return error_set(error, ERROR_FAILED, "the record is outside any transaction");
	for (const char *at = records->data; records->length && at < records->data + records->length;)
		if (!record_next(&at, records->data + records->length, &record, error) ||
			!take_record(feed, record, error))
			return false;
	return true;
}

/* A group is applied only between transactions, where the spool can be emptied. */
bool
feed_is_due(const Feed *feed)
{
	return feed->nwhole > 0 && !feed->is_open &&
		   (spool_size(feed->spool) >= GROUP_BYTES || clock_ms() >= feed->due);
}
