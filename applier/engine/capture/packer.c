#include "engine/capture/packer.h"

#include <assert.h>
#include <sys/param.h>

#include "base/failpoint.h"
#include "engine/buffer/ledger.h"

static_assert(2 * FRAME_BYTES + FRAME_BYTES / 8 < BROKER_MESSAGE_BYTES,
			  "a frame must fit a message");

Packer *
packer_new(const void *ctx, Session *session, Codec *codec, CapturedTables *tables, uint32_t number)
{
	Packer *packer = NEW(ctx, Packer);
	const Head *head = &session->state->head;
	Position follows = head->commit_position + 1;

	*packer =
		(Packer){session,		 codec,			tables, {head->epoch, number, 0, follows, follows},
				 head->position, head->position};
	packer->pending = packer->key = buffer_make(packer);
	return packer;
}

static bool
append(Packer *packer, const Frame *frame, size_t from, size_t length, Error *error)
{
	const Session *session = packer->session;

	packer->appended += length;
	return session->pipeline->broker->append(
		session->target, frame_print_key(frame, &packer->key),
		codec_pack(packer->codec, buffer_text(&packer->pending) + from, length), error);
}

static void
discard(Packer *packer, size_t length)
{
	Buffer *pending = &packer->pending;

	if (length == pending->length)
		buffer_clear(pending);
	else if (length > 0)
		memmove(pending->data, pending->data + length, pending->length -= length);
}

/* With no transaction, the frame only tells how far the source has come. */
static bool
append_whole(Packer *packer, Error *error)
{
	Frame *frame = &packer->frame;

	if (packer->heard == packer->sent || frame->piece > 0)
		return true;
	frame->until = packer->sent = packer->heard;
	if (!append(packer, frame, 0, packer->whole, error))
		return false;
	frame->follows = frame->leads;
	discard(packer, packer->whole);
	packer->whole = 0;
	return true;
}

/* What is left after the last full piece waits, unless it ends the transaction. */
static bool
append_pieces(Packer *packer, bool is_last, Error *error)
{
	Frame *frame = &packer->frame;
	size_t done = 0;

	if (!append_whole(packer, error))
		return false;
	frame->leads = frame->until = packer->open.position + 1;
	while (packer->pending.length - done >= (is_last ? 1 : FRAME_BYTES))
	{
		size_t length = MIN(FRAME_BYTES, packer->pending.length - done);

		frame->piece++;
		if (!append(packer, frame, done, length, error))
			return false;
		done += length;
	}
	discard(packer, done);
	return true;
}

static bool
end_transaction(Packer *packer, Position end, Error *error)
{
	Frame *frame = &packer->frame;

	if (frame->piece > 0)
	{
		if (!append_pieces(packer, true, error))
			return false;
		frame->piece = 0;
		frame->follows = frame->leads;
	}
	if (packer->has_rows)
	{
		packer->last = packer->open;
		packer->counts.transactions++;
		frame->leads = packer->open.position + 1;
		packer->whole = packer->pending.length;
	}
	packer->pending.length = packer->whole;
	packer->open = (Begin){0};
	packer->heard = end;
	captured_settle(packer->tables);
	return packer->whole < FRAME_BYTES || append_whole(packer, error);
}

/* Sets *is_wanted unless it is about a table that no target selects, before or after. */
static bool
note_table(Packer *packer, Record record, bool *is_wanted, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	TableRecord change;

	if (!record_table(ctx, record, &change, error))
		return false;

	bool was_known = captured_find(packer->tables, change.oid) != NULL;
	CapturedTable *table = change.op == TABLE_DESCRIBED || change.op == TABLE_CHANGED
							   ? captured_put(packer->tables, change.oid, change.description)
							   : NULL;

	/* New rules may have brought it in, and its earlier rows were then left out. */
	if (table && !was_known)
		table->is_partial = packer->session->state->head.scan != SCAN_NONE;
	if (table && !was_known && !table->is_partial)
	{
		captured_tell_left(packer->tables, change.oid, NULL, &packer->pending);
		captured_end_left(packer->tables, change.oid);
	}
	*is_wanted = change.oid == 0 || was_known || table || change.left_out;
	return true;
}

static bool
add_row(Packer *packer, Record record, Error *error)
{
	const CapturedTable *table = record.length >= sizeof(uint32_t)
									 ? captured_find(packer->tables, record_read_32(record.payload))
									 : NULL;

	if (table == NULL)
		return true;
	assert(table->description != NULL);
	packer->has_rows = true;
	packer->counts.inserts += record.type == RECORD_INSERT;
	packer->counts.updates += record.type == RECORD_UPDATE;
	packer->counts.deletes += record.type == RECORD_DELETE;
	if (table->hiding)
		return hiding_hide(table->hiding, record, &packer->pending, error);
	buffer_add(&packer->pending, record.payload - RECORD_HEADER, RECORD_HEADER + record.length);
	return true;
}

bool
packer_take(Packer *packer, Record record, Error *error)
{
	bool is_wanted = !record_is_row(record);
	Position end;

	if ((record.type == RECORD_BEGIN && !record_begin(record, &packer->open, error)) ||
		(record.type == RECORD_TABLE && !note_table(packer, record, &is_wanted, error)) ||
		(record_is_row(record) && !add_row(packer, record, error)))
		return false;
	if (is_wanted)
		buffer_add(&packer->pending, record.payload - RECORD_HEADER, RECORD_HEADER + record.length);
	if (record.type == RECORD_COMMIT)
		return record_commit(record, &end, error) && end_transaction(packer, end, error);
	packer->has_rows = record.type != RECORD_BEGIN &&
					   (packer->has_rows || (record.type == RECORD_TABLE && is_wanted));
	return packer->pending.length - packer->whole < FRAME_BYTES ||
		   append_pieces(packer, false, error);
}

bool
packer_finish(Packer *packer, Pass *pass, Error *error)
{
	Target *target = pass->state->target;
	Head *head = &pass->state->head;
	bool is_partial = packer->frame.piece > 0;

	if (!append_whole(packer, error))
		return false;
	head->position = packer->sent;
	if (packer->last.position)
	{
		head->commit_position = packer->last.position;
		head->commit_time = packer->last.xid ? packer->last.time : 0;
	}
	pass->counts = packer->counts;
	packer->counts = (Counts){0};
	packer->appended = 0;
	if (is_partial && packer->is_partial_stored)
		failpoint("buffer-partial");
	if ((is_partial || packer->is_partial_stored) &&
		!state_write_new(
			target, KEY_PARTIAL, text_of_number(packer->frame.session).text,
			is_partial ? json_pack("{ss}", "from", position_print(pass, head->position)) : NULL,
			error))
		return false;
	packer->is_partial_stored = is_partial;
	return captured_save(packer->tables, target, error);
}
