/* The records that every read mode yields: those of the compact format in docs/stream.md. */
#ifndef MODEL_RECORD_H
#define MODEL_RECORD_H

#include <inttypes.h>

#include "model/description.h"
#include "model/value/value.h"

/* A place in the source's WAL. */
typedef uint64_t Position;

#define POSITION_FORMAT "%" PRIX32 "/%" PRIX32
#define POSITION_PARTS(position) (uint32_t)((position) >> 32), (uint32_t) (position)

/* Returns 0 for malformed text. */
Position position_parse(const char *text);
char *position_print(const void *ctx, Position position);

#define RECORD_HEADER 5
#define RECORD_MAX_COLUMNS 1600

#define RECORD_BEGIN 'B'
#define RECORD_COMMIT 'C'
#define RECORD_TABLE 'J'
#define RECORD_INSERT 'I'
#define RECORD_UPDATE 'U'
#define RECORD_DELETE 'D'

#define RECORD_FLAG_OLD 1
#define RECORD_FLAG_KEYLESS 2
#define RECORD_FLAG_REWRITE 4

/*
 * Only in a buffer. A byte for each column follows the tuples: 0 if its values are as ever, this if
 * they are placeholders, and otherwise the number of keys with which each has been sealed.
 */
#define RECORD_FLAG_HIDDEN 8
#define RECORD_WITHHELD 255

typedef struct Record
{
	char type;
	const char *payload;
	uint32_t length;
} Record;

typedef struct Begin
{
	Position position; /* of the commit record's start */
	int64_t time;
	uint32_t xid; /* 0 if a capture has made it, to tell of what it has found in the catalog */
} Begin;

/* What becomes of a row of the stream. The engine chooses that by the state of its table's copy. */
typedef enum RowUse
{
	ROW_APPLY,
	ROW_MERGE,	/* the target may lack its old row, or have its new one */
	ROW_REMOVE, /* only its old key is removed, since a copy will bring the rest */
	ROW_SKIP,
} RowUse;

typedef struct Row
{
	char type;
	uint32_t oid;
	uint32_t partition;
	bool keyless;
	bool rewrite;
	Value *old; /* NULL if the record has none */
	Value *new;
	int ncolumns;
	const uint8_t *hidden; /* the bytes of RECORD_FLAG_HIDDEN, or NULL */
	RowUse use;
} Row;

typedef enum TableOp
{
	TABLE_OTHER, /* about no table, or from a later release */
	TABLE_DESCRIBED,
	TABLE_CHANGED,
	TABLE_REWRITTEN,
	TABLE_TRUNCATED,
	TABLE_STALE, /* the read mode has missed changes to its rows */
} TableOp;

typedef struct TableRecord
{
	TableOp op;
	uint32_t oid;
	const Description *description; /* NULL if the record has none */
	const json_t *document;
	bool rewrite_follows; /* set by the reader, which can look ahead */
	bool is_inferred;	  /* from a comparison with the catalog, which lists no UNLOGGED table */
	Position left_out;	  /* if not 0, a capture has sent nothing of the table since then */
} TableRecord;

static inline bool
record_is_row(Record record)
{
	return record.type == RECORD_INSERT || record.type == RECORD_UPDATE ||
		   record.type == RECORD_DELETE;
}

/* Whether it is a row with RECORD_FLAG_HIDDEN. */
bool record_is_hidden(Record record);

uint32_t record_read_32(const char *at);
uint64_t record_read_64(const char *at);

/* Fills in the error for a stream that breaks the format. Returns false. */
bool record_malformed(Error *error);

/* Takes the next record off the front of a run of bytes. */
MUST_CHECK bool record_next(const char **at, const char *end, Record *record, Error *error);

MUST_CHECK bool record_begin(Record record, Begin *begin, Error *error);
MUST_CHECK bool record_commit(Record record, Position *end, Error *error);
MUST_CHECK bool record_table(const void *ctx, Record record, TableRecord *table, Error *error);

/* Gives neither the description nor the document, and is much quicker. */
MUST_CHECK bool record_table_head(Record record, TableRecord *table, Error *error);

/* The values go into space, which must hold 2 * RECORD_MAX_COLUMNS. */
MUST_CHECK bool record_row(Record record, Row *row, Value *space, Error *error);

/*
 * Whether an inferred change calls for a copy: rows whose deletes were missed could break a new
 * key, and labels may have been swapped.
 */
bool record_doubts_rows(const TableRecord *table);

/* The record's change with this event, and attnum unless that is 0; NULL if it has none. */
const json_t *record_find_change(const TableRecord *table, const char *event, int attnum);

#endif
