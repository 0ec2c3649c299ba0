#include "engine/capture/capture.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/buffer/ledger.h"
#include "engine/capture/recall.h"
#include "engine/capture/survey.h"

/* A transaction at the buffer ends after this much, since no reader sees any of it before. */
#define COMMIT_BYTES ((size_t) 16 * 1024 * 1024)
#define COMMIT_MS 200

/* In a backlog, a larger transaction is worth a short wait. */
#define LINGER_MS 60
#define NAP_MS 4

/* Other databases' WAL moves the position all day, and each report of that is a transaction. */
#define PROGRESS_MS 20

#define CONFIRM_MS 2000

/* Under a mode that cannot see DDL, looking at the catalog may take these shares of the time. */
#define LOOK_MS 1000
#define LOOK_FACTOR 100
#define PROGRESS_LOOK_FACTOR 10

typedef struct Capture
{
	Session *session;
	json_t *document; /* KEY_CAPTURE */
	Packer *packer;
	Stream *stream; /* NULL while it is closed */
	Delivery delivery;
	Position announced; /* by the source: it has sent every transaction before this */
	Position awaited;	/* if not 0, a survey waits for the stream to get there */
	Position limit;		/* if not 0, a survey's snapshot is there */
	bool is_at_limit;
	bool reply_wanted;
	int64_t next_progress;
	int64_t next_confirm;

	Digest fingerprint; /* of the catalog, before the last survey */
	int64_t next_look;
	int64_t look_ms;
} Capture;

static bool
refuse_neighbor(void *argument, const char *pipeline, const char *value, Error *error)
{
	(void) argument;
	(void) value;
	return error_set(error, ERROR_FAILED, "the buffer's topic belongs to pipeline \"%s\"",
					 pipeline);
}

bool
capture_require_free(const Pipeline *pipeline, Target *target, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	BrokerMessage first = {0};
	Extent extent;
	Frame frame;

	if (!pipeline->broker->measure(target, &extent, error) ||
		!pipeline->broker->peek(target, ctx, extent, &first, error))
		return false;
	if (target->driver->read_neighbors(target, KEY_HEAD, refuse_neighbor, NULL, error) &&
		(!first.key.data || frame_parse_key(first.key, &frame) ||
		 error_set(error, ERROR_FAILED, "the buffer's topic has records that are not driftline's")))
		return true;
	return error->kind == ERROR_FAILED && error_hint(error, "Give the buffer a topic of its own.");
}

/* Keeps only the targets whose demands are still those that the capture has followed. */
static void
keep_served(const Config *config, json_t *document)
{
	const json_t *served = json_object_get(document, "serves");
	json_t *kept = json_object();

	for (const TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
		if (document_is(served, target->slot, target->demand.hex))
			document_set_text(kept, target->slot, target->demand.hex);
	json_object_set_new(document, "serves", kept);
}

static bool
forget_partials(Capture *capture, bool all, Error *error)
{
	Session *session = capture->session;
	SCOPED void *ctx = memory_context(NULL);
	json_t *partials = state_read(ctx, session->target, KEY_PARTIAL, error);
	const Ledger *ledger = !all && json_object_size(partials) > 0
							   ? ledger_open(ctx, session->pipeline, NULL, error)
							   : NULL;
	bool ok = partials && (all || ledger || json_object_size(partials) == 0);
	const char *number;
	json_t *partial;

	/* A session's pieces have expired once the oldest frame is of a later one. */
	json_object_foreach(partials, number, partial)
		if (ok && (all || (ledger->first.epoch == ledger->head.epoch &&
						   ledger->first.session > strtoul(number, NULL, 10))))
			ok = state_write(session->target, KEY_PARTIAL, number, NULL, error);
	return ok;
}

/* A translator could not read the rows of a table whose description is lost. */
static void
forget_unreadable(Capture *capture, Head *head)
{
	CapturedTables *tables = capture->packer->tables;

	for (CapturedTable *table = captured_first(tables), *next; table; table = next)
	{
		next = table->hh.next;
		if (table->description || !capture->session->source->mode->stream.recall)
			continue;
		captured_put(tables, table->oid, NULL);
		head->scan = MAX(head->scan, SCAN_RULES);
	}
	captured_settle(tables);
}

static bool
begin_session(Pass *pass, void *argument, Error *error)
{
	Capture *capture = argument;
	Session *session = pass->session;
	const Pipeline *pipeline = session->pipeline;
	const Config *config = pipeline->scope.config;
	Head *head = &pass->state->head;
	Codec *codec =
		codec_new(capture, pipeline_root_key(pipeline, session->source), config->buffer_secret);
	const json_t *stored = state_read(capture, session->target, KEY_CAPTURE, error);
	CapturedTables *tables =
		stored ? captured_load(capture, pass->state, config, codec, error) : NULL;
	json_t *document = capture->document;
	bool has_lost;

	if (!tables || !pipeline->broker->find_loss(session->target, &has_lost, error) ||
		!forget_partials(capture, head->scan >= SCAN_FIRST, error))
		return false;
	json_object_update(document, json_object_get(stored, ""));

	bool has_new_key =
		head->scan < SCAN_FIRST && !document_is(document, "codec", codec_name(codec));

	if ((pipeline->is_companion && has_new_key) ||
		(pipeline->keeps_rules && !state_follows(head, pipeline->scope.target)))
		return error_set(error, ERROR_STOPPED, "the capture last ran with another file");
	if (has_new_key && !recall_require_read(session, error))
		return false;
	if (has_new_key || (has_lost && head->scan < SCAN_FIRST))
	{
		log_warning(
			"the buffer's earlier records %s, so a target that has yet to read them will stop",
			has_lost ? "have been lost" : "have another key");
		document_set_text(
			document, "start",
			position_print(pass, MAX(head->commit_position + 1,
									 position_parse(document_text(document, "start")))));
	}
	if (!state_follows(head, pipeline->scope.target))
	{
		keep_served(config, document);
		head->digest = pipeline->scope.target->digest;
		head->scan = MAX(head->scan, SCAN_RULES);
	}
	document_set_text(document, "codec", codec_name(codec));
	document_set_integer(document, "session", document_integer(document, "session") + 1);
	capture->packer = packer_new(capture, session, codec, tables,
								 (uint32_t) document_integer(document, "session"));
	forget_unreadable(capture, head);
	return state_write(session->target, KEY_CAPTURE, "", document, error) &&
		   captured_save(tables, session->target, error);
}

static bool
open_stream(Capture *capture, Error *error)
{
	Source *source = capture->session->source;
	const StreamReader *reader = &source->mode->stream;

	if (!(capture->stream = reader->open(source, capture, false, error)))
		return false;
	for (const CapturedTable *table = captured_first(capture->packer->tables);
		 table && reader->recall; table = table->hh.next)
		reader->recall(capture->stream, table->description);
	capture->next_confirm = 0;
	return reader->start(capture->stream, capture->packer->heard, error);
}

static bool
close_stream(Capture *capture, Error *error)
{
	Session *session = capture->session;

	TALLOC_FREE(capture->stream);
	capture->delivery = (Delivery){0};
	return session->source->mode->stream.advance_slot(session->source,
													  session->state->head.position, error);
}

static bool
read_stream(Capture *capture, int wait_ms, Error *error)
{
	Session *session = capture->session;
	Delivery *delivery = &capture->delivery;

	if (!session->source->mode->stream.read(capture->stream, wait_ms, delivery, error))
		return false;
	capture->reply_wanted |= delivery->reply_wanted;
	session->catalog_diff_due |= delivery->wants_scan;
	if (capture->packer->open.position)
		return true;
	if (capture->limit)
		capture->is_at_limit = delivery->position >= capture->limit;
	else
		capture->announced = MAX(capture->announced, delivery->position);
	return true;
}

static bool
take_delivery(Capture *capture, Error *error)
{
	const Delivery *delivery = &capture->delivery;

	for (const char *at = delivery->data; at && at < delivery->data + delivery->length;)
	{
		Record record;
		Begin begin = {0};

		if (!record_next(&at, delivery->data + delivery->length, &record, error) ||
			(record.type == RECORD_BEGIN && !record_begin(record, &begin, error)))
			return false;
		if (capture->limit && begin.position >= capture->limit)
			return capture->is_at_limit = true;
		if (!packer_take(capture->packer, record, error))
			return false;
	}
	return true;
}

static bool
linger(const Packer *packer, int64_t started)
{
	Error stopped; /* the worker will meet it too */

	return clock_ms() - started < LINGER_MS &&
		   (packer->open.position || (packer->last.position && session_is_behind(&packer->last))) &&
		   clock_sleep(NAP_MS, &stopped);
}

/*
 * A target takes a position for proof that it has every change before it. Under a mode that cannot
 * see DDL, the catalog must therefore be looked at first.
 */
static bool
look_at_catalog(Capture *capture, Error *error)
{
	Source *source = capture->session->source;
	int64_t started = clock_ms();
	Digest now;

	if (source->mode->snapshot.compare == NULL || capture->session->catalog_diff_due)
		return true;
	if (!source->mode->snapshot.fingerprint(source, &now, error))
		return false;
	capture->session->catalog_diff_due = !text_equal(now.hex, capture->fingerprint.hex);
	capture->look_ms = clock_ms() - started;
	capture->next_look = clock_ms() + LOOK_MS + LOOK_FACTOR * capture->look_ms;
	return true;
}

static bool
admit_progress(Capture *capture, Error *error)
{
	Packer *packer = capture->packer;
	int64_t now = clock_ms();

	if (capture->announced <= packer->heard || packer->open.position ||
		now < capture->next_progress)
		return true;
	if (!look_at_catalog(capture, error))
		return false;
	if (capture_is_settled(capture->session))
		packer->heard = capture->announced;
	capture->next_progress = now + PROGRESS_MS + PROGRESS_LOOK_FACTOR * capture->look_ms;
	return true;
}

/* It starts with a delivery that has been read. */
static bool
fill(Pass *pass, void *argument, Error *error)
{
	Capture *capture = argument;
	Packer *packer = capture->packer;
	int64_t started = clock_ms();

	while (take_delivery(capture, error))
	{
		const Delivery *delivery = &capture->delivery;

		if (capture->is_at_limit || capture->reply_wanted || packer->appended >= COMMIT_BYTES ||
			clock_ms() - started >= COMMIT_MS ||
			!(delivery->data || delivery->position || linger(packer, started)))
			return admit_progress(capture, error) && packer_finish(packer, pass, error);
		if (!read_stream(capture, 0, error))
			break;
	}
	return false;
}

static bool
relay(Capture *capture, Error *error)
{
	Session *session = capture->session;
	Packer *packer = capture->packer;
	const Head *head = &session->state->head;
	Position before = head->position;

	if ((!capture->stream && !open_stream(capture, error)) ||
		!read_stream(capture, capture->announced > packer->heard ? NAP_MS : CLOCK_TICK_MS, error) ||
		(!capture->delivery.data && !admit_progress(capture, error)) ||
		((capture->delivery.data || packer->heard > before) &&
		 !work_store(session, fill, capture, error)))
		return false;
	session->reached = head->position;
	session->made_progress |= head->position > before;
	if (capture->delivery.wants_restart && !packer->open.position && !capture->is_at_limit)
		return close_stream(capture, error);
	if (head->position == before && !capture->reply_wanted && clock_ms() < capture->next_confirm)
		return true;
	capture->reply_wanted = false;
	capture->next_confirm = clock_ms() + (capture_is_settled(session) ? CONFIRM_MS : NAP_MS);
	failpoint("before-confirm");
	return session->source->mode->stream.confirm(capture->stream, head->position, true, error);
}

typedef struct Surveying
{
	Capture *capture;
	Snapshot *snapshot;
	Position position;
} Surveying;

static bool
run_survey(Pass *pass, void *argument, Error *error)
{
	const Surveying *surveying = argument;
	Capture *capture = surveying->capture;
	const Config *config = pass->session->pipeline->scope.config;
	Scan scan = pass->state->head.scan;
	json_t *served = json_object();

	for (int i = 0; i < config->ntargets; i++)
		document_set_text(served, config->targets[i].slot, config->targets[i].demand.hex);
	json_object_set_new(capture->document, "serves", served);
	if (scan >= SCAN_FIRST)
		document_set_text(capture->document, "start", position_print(pass, surveying->position));
	pass->state->head.scan = SCAN_NONE;
	return survey_run(capture->packer, surveying->snapshot, surveying->position, scan, error) &&
		   packer_finish(capture->packer, pass, error) &&
		   state_write(pass->state->target, KEY_CAPTURE, "", capture->document, error);
}

static bool
survey(Capture *capture, Error *error)
{
	Session *session = capture->session;
	const SnapshotReader *reader = &session->source->mode->snapshot;
	Position position;

	stats_note_wait(session->pipeline->stats, true);

	SCOPED Snapshot *snapshot =
		!reader->compare || reader->fingerprint(session->source, &capture->fingerprint, error)
			? reader->open(session->source, capture, &position, error)
			: NULL;
	bool ok = snapshot != NULL;

	stats_note_wait(session->pipeline->stats, false);
	capture->limit = ok && session->state->head.scan < SCAN_FIRST ? position : 0;
	while (ok && capture->limit && !capture->is_at_limit)
	{
		stats_note_wait(session->pipeline->stats, false);
		ok = clock_check_stop(error) && relay(capture, error);
	}
	capture->limit = capture->awaited = 0;
	capture->is_at_limit = false;
	session->catalog_diff_due = false;

	/* A stream is told of the tables only as it opens. */
	ok = ok && close_stream(capture, error) &&
		 work_store(session, run_survey, &(Surveying){capture, snapshot, position}, error);
	session->reached = session->state->head.position;
	return ok;
}

bool
capture_is_settled(const Session *session)
{
	return session->capture && !session->catalog_diff_due && session->state->head.scan == SCAN_NONE;
}

bool
capture_advance(Session *session, Error *error)
{
	Capture *capture = session->capture;

	if (capture == NULL)
	{
		capture = session->capture = NEW(session, Capture);
		*capture = (Capture){session, document_object(capture)};
		return work_store(session, begin_session, capture, error);
	}
	if (clock_ms() >= capture->next_look && !look_at_catalog(capture, error))
		return false;
	if (capture_is_settled(session))
		return relay(capture, error);
	if (session->state->head.scan >= SCAN_FIRST)
		return survey(capture, error);

	/* The stream catches up first, or the snapshot would be outdated by the time it got there. */
	if (!capture->awaited &&
		!session->source->mode->stream.mark(session->source, &capture->awaited, error))
		return false;
	return MAX(capture->announced, capture->packer->heard) < capture->awaited
			   ? relay(capture, error)
			   : survey(capture, error);
}
