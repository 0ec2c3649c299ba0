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
} RecordType;

typedef struct Output
{
	LogicalDecodingContext *ctx;
	const Options *options;
	StringInfoData buffer;
	int message_size;		   /* how much to gather before sending */
	int payload_start;		   /* of the record that is open */
	ReorderBufferTXN *unbegun; /* the transaction, until its "begin" has been written */
	Trail *trail;			   /* NULL unless transactions name the one before them */
	XLogRecPtr follows;
	int64 changes; /* its records so far, not counting "table" records */
} Output;

extern Output *output_create(LogicalDecodingContext *ctx, const Options *options, bool for_sql);
extern void output_close(Output *output);

extern void output_begin(Output *output, ReorderBufferTXN *txn);
extern void output_commit(Output *output, ReorderBufferTXN *txn);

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
