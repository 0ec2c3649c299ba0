/*
 * Frames records, wraps them in "begin" and "commit", and packs them into messages.
 */
#ifndef DRIFTLINE_OUTPUT_H
#define DRIFTLINE_OUTPUT_H

#include "replication/logical.h"

#include "base/json.h"
#include "stream/options.h"
#include "stream/trail.h"

/* The type bytes of the compact format. */
typedef enum RecordType
{
	RECORD_BEGIN = 'B',
	RECORD_COMMIT = 'C',
	RECORD_JSON = 'J',
	RECORD_INSERT = 'I',
	RECORD_UPDATE = 'U',
	RECORD_DELETE = 'D',
	RECORD_STREAM_START = 'S',
	RECORD_STREAM_ABORT = 'A',
	RECORD_STREAMED = 'R',
} RecordType;

/* How much of a transaction has been written. */
typedef struct Extent
{
	int64 length;  /* bytes in the compact format, and records in JSON */
	int64 changes; /* records, not counting "table" records */
} Extent;

typedef struct Output
{
	LogicalDecodingContext *ctx;
	const Options *options;
	bool for_sql;
	StringInfoData buffer;
	int message_size;		   /* how much to gather before sending */
	int payload_start;		   /* of the record that is open */
	ReorderBufferTXN *unbegun; /* the transaction, until its "begin" or "stream_start" is written */
	bool in_block;
	Trail *trail; /* NULL unless transactions name the one before them */
	XLogRecPtr follows;
	Extent written;
} Output;

extern Output *output_create(LogicalDecodingContext *ctx, const Options *options, bool for_sql);
extern void output_close(Output *output);

extern void output_begin(Output *output, ReorderBufferTXN *txn);
extern void output_commit(Output *output, ReorderBufferTXN *txn);

/*
 * These two surround a block of a transaction in progress, which follows the given part of what was
 * sent before. The second returns whether the block had records.
 */
extern void output_open_block(Output *output, ReorderBufferTXN *txn, Extent kept);
extern bool output_close_block(Output *output);

/* Drops what has not been sent of the block. Its last record may be unfinished. */
extern void output_cancel_block(Output *output);

/* Between "begin" and "commit", this stands for the given part of the transaction's blocks. */
extern void output_streamed(Output *output, TransactionId xid, Extent kept);

/* Tells the reader to forget the transaction's blocks. */
extern void output_abort(Output *output, TransactionId xid);

/* Returns the buffer to append the payload to. */
extern StringInfo output_open_record(Output *output, RecordType type);
extern void output_close_record(Output *output);

/* The same for a record that is a JSON object in both formats. Writes its "op". */
extern Json output_open_json(Output *output, const char *op);
extern void output_close_json(Output *output, Json *json);

/* Reserves a 32-bit length, and later fills in how much has been appended since. */
extern int output_open_length(StringInfo buffer);
extern void output_close_length(StringInfo buffer, int start);

#endif
