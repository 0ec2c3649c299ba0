#include "source/native/assembler.h"

#include <uthash.h>

#include "base/clock.h"
#include "base/log.h"
#include "source/postgres/server.h"
#include "source/spool.h"

/* The plugin's records about blocks. Each has an xid, and how many of its bytes are to be kept. */
#define RECORD_STREAM_START 'S'
#define RECORD_STREAM_ABORT 'A'
#define RECORD_STREAMED 'R'
#define MARKER_BYTES 12

/* The plugin's error for a transaction that it must decode again. */
#define SQLSTATE_RETREAT "40D01"

/* Blocks that have arrived are taken for this long, even by a read that must not wait. */
#define BLOCKS_MS 20

#define DELIVERY_BYTES ((size_t) 256 * 1024)

/* The reader's own spool grows as ours is delivered, so ours shrinks in steps of this size. */
#define RELEASE_BYTES ((uint64_t) 256 * 1024 * 1024)

typedef struct InProgress
{
	uint32_t xid;
	Spool *spool;
	UT_hash_handle hh;
} InProgress;

typedef struct Assembler
{
	Server *server;
	Stream *stream;
	bool is_scratch;
	const char *options;
	Position heard; /* every transaction that committed before it has been read */
	bool is_open;	/* the next one has been read in part */
	Position retreated_at;
	InProgress *transactions;
	InProgress *block; /* whose block is arriving */

	/* A transaction that has committed, while it is delivered. */
	InProgress *committed;
	uint64_t delivered;
	uint64_t released;
	Buffer out;
} Assembler;

static int
assembler_free(Assembler *assembler)
{
	HASH_CLEAR(hh, assembler->transactions);
	return 0;
}

Stream *
assembler_open(Source *source, const void *ctx, bool scratch, Error *error)
{
	Assembler *assembler = NEW(ctx, Assembler);

	assembler->server = (Server *) source;
	assembler->is_scratch = scratch;
	assembler->out = buffer_make(assembler);
	talloc_set_destructor(assembler, assembler_free);
	if (!(assembler->stream = stream_open(source, assembler, scratch, error)))
		TALLOC_FREE(assembler);
	return (Stream *) assembler;
}

/* An error drops a scratch slot, so there could be no retreat. */
bool
assembler_start(Stream *stream, Position from, Error *error)
{
	Assembler *assembler = (Assembler *) stream;
	const char *options = assembler->server->plugin_options;

	assembler->options = assembler->is_scratch
							 ? options
							 : text_format(assembler, "(streaming 'on', %s", options + 1);
	assembler->heard = from;
	return stream_start_with(assembler->stream, from, assembler->options, error);
}

bool
assembler_confirm(Stream *stream, Position durable, bool ask_position, Error *error)
{
	return stream_confirm(((Assembler *) stream)->stream, durable, ask_position, error);
}

static void
forget(Assembler *assembler, InProgress *transaction)
{
	HASH_DEL(assembler->transactions, transaction);
	talloc_free(transaction);
}

/*
 * After a failure in a block, the plugin starts without streaming. We cannot tell whether it was in
 * one, so any failure between transactions gets one more try. Only a block has a lock timeout.
 */
static bool
may_retreat(const Assembler *assembler, const Error *error)
{
	return !assembler->is_scratch && !assembler->is_open &&
		   (text_equal(error->code, SQLSTATE_RETREAT) ||
			text_equal(error->code, SQLSTATE_LOCK_TIMEOUT) ||
			(error->kind == ERROR_FAILED && assembler->heard > assembler->retreated_at));
}

static bool
retreat(Assembler *assembler, Error *error)
{
	Stream *stream;

	if (text_equal(error->code, SQLSTATE_LOCK_TIMEOUT))
		log_info("reading the stream again: an open transaction has a lock that streaming needs");
	else
		log_info("reading the stream again: %s. %s", error->message, error->detail);
	while (assembler->transactions)
		forget(assembler, assembler->transactions);
	assembler->block = NULL;
	assembler->retreated_at = assembler->heard;
	if (!(stream = stream_open(&assembler->server->source, assembler, false, error)))
		return false;
	talloc_free(assembler->stream);
	assembler->stream = stream;
	return stream_start_with(stream, assembler->heard, assembler->options, error);
}

/* For the records of whole transactions. */
static bool
note_progress(Assembler *assembler, const Delivery *delivery, Error *error)
{
	Record last = {0};

	if (!assembler->is_open && delivery->position > assembler->heard)
		assembler->heard = delivery->position;
	if (delivery->data == NULL)
		return true;
	for (const char *at = delivery->data, *end = at + delivery->length; at < end;)
		if (!record_next(&at, end, &last, error))
			return false;
	assembler->is_open = last.type != RECORD_COMMIT;
	return assembler->is_open || record_commit(last, &assembler->heard, error);
}

/* Returns the marker's transaction, with no more of its blocks than the marker keeps. */
static InProgress *
follow_marker(Assembler *assembler, Record marker, Error *error)
{
	if (marker.length < MARKER_BYTES)
	{
		record_malformed(error);
		return NULL;
	}

	uint32_t xid = record_read_32(marker.payload);
	uint64_t kept = record_read_64(marker.payload + sizeof(xid));
	InProgress *transaction;

	HASH_FIND(hh, assembler->transactions, &xid, sizeof(xid), transaction);
	if (transaction == NULL)
	{
		transaction = NEW(assembler, InProgress);
		transaction->xid = xid;
		transaction->spool = spool_new(transaction, 0);
		HASH_ADD(hh, assembler->transactions, xid, sizeof(xid), transaction);
	}
	if (kept > spool_size(transaction->spool))
	{
		record_malformed(error);
		return NULL;
	}
	spool_truncate(transaction->spool, kept);
	return transaction;
}

/* If the begin is a streamed transaction's, the rest of its message will follow the blocks. */
static bool
take_begin(Assembler *assembler, Delivery *message, const char *at, Error *error)
{
	const char *end = message->data + message->length;
	size_t begin_length = (size_t) (at - message->data);
	Record marker;

	if (at == end || *at != RECORD_STREAMED)
		return true;
	if (!record_next(&at, end, &marker, error) ||
		!(assembler->committed = follow_marker(assembler, marker, error)))
		return false;
	message->length = begin_length;
	assembler->delivered = assembler->released = 0;
	return spool_add(assembler->committed->spool, at, (size_t) (end - at), error);
}

/* Takes a message's data away if it is about a transaction in progress. */
static bool
take(Assembler *assembler, Delivery *message, Error *error)
{
	const char *at = message->data;
	const char *end = at + message->length;
	Record first;

	if (!record_next(&at, end, &first, error))
		return false;
	if (first.type == RECORD_BEGIN)
	{
		assembler->block = NULL;
		return take_begin(assembler, message, at, error);
	}
	if (first.type == RECORD_STREAM_START || first.type == RECORD_STREAM_ABORT)
	{
		if (!(assembler->block = follow_marker(assembler, first, error)))
			return false;
	}
	else if (assembler->block)
		at = message->data;
	else
		return true;

	message->data = NULL;
	message->length = 0;
	if (first.type != RECORD_STREAM_ABORT)
		return spool_add(assembler->block->spool, at, (size_t) (end - at), error);
	forget(assembler, assembler->block);
	assembler->block = NULL;
	return true;
}

static bool
deliver_committed(Assembler *assembler, Delivery *delivery, Error *error)
{
	Spool *spool = assembler->committed->spool;
	Buffer *out = &assembler->out;
	Record record;

	buffer_clear(out);
	while (assembler->delivered < spool_size(spool) && out->length < DELIVERY_BYTES)
	{
		if (!spool_read(spool, &assembler->delivered, &record, error))
			return false;
		buffer_add(out, record.payload - RECORD_HEADER, RECORD_HEADER + (size_t) record.length);
	}
	if (assembler->delivered == spool_size(spool))
	{
		forget(assembler, assembler->committed);
		assembler->committed = NULL;
	}
	else if (assembler->delivered - assembler->released >= RELEASE_BYTES)
		spool_release(spool, assembler->released = assembler->delivered);
	*delivery = (Delivery){.data = out->data, .length = out->length};
	return true;
}

bool
assembler_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error)
{
	Assembler *assembler = (Assembler *) stream;
	int64_t started = clock_ms();
	int spent_ms = 0;
	bool was_block;

	if (assembler->committed)
		return deliver_committed(assembler, delivery, error) &&
			   note_progress(assembler, delivery, error);
	do
	{
		if (!stream_read(assembler->stream, spent_ms < wait_ms ? wait_ms - spent_ms : 0, delivery,
						 error))
			return may_retreat(assembler, error) && retreat(assembler, error);
		was_block = delivery->data != NULL;
		if (delivery->data && !take(assembler, delivery, error))
			return false;
		was_block &= delivery->data == NULL;
	} while (was_block && (spent_ms = (int) (clock_ms() - started)) < wait_ms + BLOCKS_MS);
	return note_progress(assembler, delivery, error);
}
