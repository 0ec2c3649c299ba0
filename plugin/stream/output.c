#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "stream/cork.h"
#include "stream/output.h"

/* A system call for each record would be most of the cost of decoding. */
#define MESSAGE_SIZE (64 * 1024)

/* A buffer that a large value has grown past this is not kept. */
#define MAX_IDLE_BUFFER (16 * MESSAGE_SIZE)

/* In the compact format: the type, and the payload's length. */
#define RECORD_HEADER_SIZE 5

#define UNIX_EPOCH_OFFSET ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)

Output *
output_create(LogicalDecodingContext *ctx, const Options *options, bool for_sql)
{
	Output *output = palloc0(sizeof(Output));

	output->ctx = ctx;
	output->options = options;
	output->for_sql = for_sql;
	output->message_size = for_sql && !options->compact ? 0 : MESSAGE_SIZE;
	initStringInfo(&output->buffer);
	if (options->lsns && !options->compact)
		output->trail = trail_open(ctx);
	else
		trail_bypass(ctx);
	return output;
}

void
output_close(Output *output)
{
	cork_remove();
	if (output->trail != NULL)
		trail_close(output->trail);
}

static void
empty_buffer(StringInfo buffer)
{
	if (buffer->maxlen > MAX_IDLE_BUFFER)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(buffer->data));

		pfree(buffer->data);
		initStringInfo(buffer);
		MemoryContextSwitchTo(caller);
	}
	resetStringInfo(buffer);
}

static void
send_message(Output *output)
{
	if (output->buffer.len == 0)
		return;

	OutputPluginPrepareWrite(output->ctx, true);
	appendBinaryStringInfo(output->ctx->out, output->buffer.data, output->buffer.len);
	empty_buffer(&output->buffer);
	OutputPluginWrite(output->ctx, true);
	empty_buffer(output->ctx->out);
}

int
output_open_length(StringInfo buffer)
{
	pq_sendint32(buffer, 0);
	return buffer->len;
}

void
output_close_length(StringInfo buffer, int start)
{
	uint32 length = pg_hton32(buffer->len - start);

	memcpy(buffer->data + start - sizeof(length), &length, sizeof(length));
}

static void
write_lsn(Json *json, const char *key, XLogRecPtr lsn)
{
	char text[sizeof("\"FFFFFFFF/FFFFFFFF\"")];

	snprintf(text, sizeof(text), "\"%X/%X\"", LSN_FORMAT_ARGS(lsn));
	json_verbatim(json, key, text);
}

static void
write_begin(Output *output, ReorderBufferTXN *txn)
{
	const Options *options = output->options;
	Json json;

	if (options->compact)
	{
		StringInfo payload = output_open_record(output, RECORD_BEGIN);

		pq_sendint64(payload, txn->final_lsn);
		pq_sendint64(payload, compat_commit_time(txn) + UNIX_EPOCH_OFFSET);
		pq_sendint32(payload, txn->xid);
		output_close_record(output);
		return;
	}
	json = output_open_json(output, "begin");
	json_integer(&json, "version", STREAM_VERSION);
	if (options->xids)
		json_integer(&json, "xid", txn->xid);
	if (options->lsns)
		write_lsn(&json, "lsn", txn->final_lsn);
	if (output->follows != InvalidXLogRecPtr)
		write_lsn(&json, "follows", output->follows);
	if (options->timestamps)
		json_string(&json, "time", timestamptz_to_str(compat_commit_time(txn)));
	output_close_json(output, &json);
}

static void
write_commit(Output *output, ReorderBufferTXN *txn)
{
	Json json;

	if (output->options->compact)
	{
		pq_sendint64(output_open_record(output, RECORD_COMMIT), txn->end_lsn);
		output_close_record(output);
		return;
	}
	json = output_open_json(output, "commit");
	if (output->options->xids)
		json_integer(&json, "xid", txn->xid);
	if (output->options->lsns)
	{
		write_lsn(&json, "lsn", txn->final_lsn);
		write_lsn(&json, "end_lsn", txn->end_lsn);
		json_integer(&json, "records", output->written.changes);
	}
	output_close_json(output, &json);
}

/* Writes a record about blocks, which is no part of them. */
static void
write_marker(Output *output, RecordType type, const char *op, TransactionId xid, Extent kept)
{
	if (output->options->compact)
	{
		StringInfo payload = output_open_record(output, type);

		pq_sendint32(payload, xid);
		pq_sendint64(payload, kept.length);
		output_close_record(output);
	}
	else
	{
		Json json = output_open_json(output, op);

		json_integer(&json, "xid", xid);
		if (type != RECORD_STREAM_ABORT)
			json_integer(&json, "kept", kept.length);
		output_close_json(output, &json);
	}
	output->written = kept;
}

void
output_begin(Output *output, ReorderBufferTXN *txn)
{
	output->unbegun = txn;
	output->written = (Extent){0};
	if (output->trail != NULL)
		output->follows = trail_begin(output->trail, txn->final_lsn);
}

/*
 * Nothing may stay in the buffer past a commit: a keepalive could let the reader confirm a
 * position beyond records that it has never received.
 */
void
output_commit(Output *output, ReorderBufferTXN *txn)
{
	bool skipped = output->unbegun != NULL;

	output->unbegun = NULL;
	if (output->trail != NULL)
		trail_commit(output->trail, txn->end_lsn, !skipped);
	if (!output->for_sql)
		cork_adjust(txn);
	if (!skipped)
	{
		write_commit(output, txn);
		send_message(output);
	}
	compat_update_progress(output->ctx, skipped);
}

void
output_open_block(Output *output, ReorderBufferTXN *txn, Extent kept)
{
	output->unbegun = txn;
	output->in_block = true;
	output->written = kept;
}

bool
output_close_block(Output *output)
{
	bool had_records = output->unbegun == NULL;

	output->unbegun = NULL;
	output->in_block = false;
	send_message(output);
	return had_records;
}

void
output_cancel_block(Output *output)
{
	empty_buffer(&output->buffer);
}

void
output_streamed(Output *output, TransactionId xid, Extent kept)
{
	write_marker(output, RECORD_STREAMED, "streamed", xid, kept);
}

void
output_abort(Output *output, TransactionId xid)
{
	write_marker(output, RECORD_STREAM_ABORT, "stream_abort", xid, (Extent){0});
	send_message(output);
}

StringInfo
output_open_record(Output *output, RecordType type)
{
	StringInfo buffer = &output->buffer;
	ReorderBufferTXN *unbegun = output->unbegun;

	if (unbegun != NULL)
	{
		output->unbegun = NULL;
		if (output->in_block)
			write_marker(output, RECORD_STREAM_START, "stream_start", unbegun->xid,
						 output->written);
		else
			write_begin(output, unbegun);
	}

	/* In JSON, pg_recvlogical ends each message's last line. */
	if (output->options->compact)
	{
		pq_sendbyte(buffer, type);
		output->payload_start = output_open_length(buffer);
	}
	else if (buffer->len > 0)
		appendStringInfoCharMacro(buffer, '\n');
	return buffer;
}

void
output_close_record(Output *output)
{
	if (output->options->compact)
	{
		output_close_length(&output->buffer, output->payload_start);
		output->written.length += RECORD_HEADER_SIZE + output->buffer.len - output->payload_start;
	}
	else
		output->written.length++;
	if (output->buffer.len >= output->message_size)
		send_message(output);
}

Json
output_open_json(Output *output, const char *op)
{
	Json json = json_start(output_open_record(output, RECORD_JSON), output->options->oids);

	if (strcmp(op, "begin") != 0 && strcmp(op, "commit") != 0)
		output->written.changes++;
	json_open_object(&json, NULL);
	json_string(&json, "op", op);
	return json;
}

void
output_close_json(Output *output, Json *json)
{
	json_close_object(json);
	output_close_record(output);
}
