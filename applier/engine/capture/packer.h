/* Turns the stream's records into frames, less what no target may see, and appends them. */
#ifndef ENGINE_CAPTURE_PACKER_H
#define ENGINE_CAPTURE_PACKER_H

#include "engine/apply/pass.h"
#include "engine/capture/tables.h"

typedef struct Packer
{
	Session *session;
	Codec *codec;
	CapturedTables *tables;
	Frame frame;	/* the next, as far as it is known */
	Position heard; /* every transaction that committed before it has been taken */
	Position sent;	/* and the same for the frames that have been appended */

	Buffer pending; /* whole transactions, and then the start of an open one */
	size_t whole;	/* the bytes of the former */
	Begin last;		/* whole transaction */
	Begin open;		/* its position is 0 between transactions */
	bool has_rows;	/* the open one has a record for some target */
	bool is_partial_stored;
	size_t appended; /* bytes of records, since the last commit */
	Counts counts;
	Buffer key;
} Packer;

/* It starts at the head's position. */
Packer *packer_new(const void *ctx, Session *session, Codec *codec, CapturedTables *tables,
				   uint32_t number);

/* This and the next run in a transaction of the buffer. */
MUST_CHECK bool packer_take(Packer *packer, Record record, Error *error);

/* Appends what is whole, and brings the head and the rest of the state up to date. */
MUST_CHECK bool packer_finish(Packer *packer, Pass *pass, Error *error);

#endif
