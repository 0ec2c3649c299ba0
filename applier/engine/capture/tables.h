/*
 * The tables that some target selects, as they are at the capture's position. They are stored with
 * it, since a translator has to be told of them, and a mask has to follow its column.
 */
#ifndef ENGINE_CAPTURE_TABLES_H
#define ENGINE_CAPTURE_TABLES_H

#include <uthash.h>

#include "engine/buffer/frame.h"
#include "engine/buffer/hidden.h"
#include "engine/state/state.h"

typedef struct CapturedTable
{
	uint32_t oid;
	Description *description; /* NULL if it was stored under another codec */
	json_t *met;			  /* as hiding_new takes it */
	Hiding *hiding;
	bool is_partial; /* the buffer may lack some of its rows, and has yet to say so */
	UT_hash_handle hh;
} CapturedTable;

typedef struct CapturedTables CapturedTables;

/* Inside a transaction. Those that no target selects any more are forgotten. */
CapturedTables *captured_load(const void *ctx, const State *state, const Config *config,
							  Codec *codec, Error *error);

/* The first has the others in its hh.next. */
CapturedTable *captured_first(const CapturedTables *tables);
CapturedTable *captured_find(const CapturedTables *tables, uint32_t oid);

/* Forgets the table, and returns NULL, if the description is NULL or no target selects it. */
CapturedTable *captured_put(CapturedTables *tables, uint32_t oid, const Description *description);

/*
 * By OID, the tables that it has known and no longer selects. A target that has not run under those
 * rules may still follow them, and has to be told.
 */
const json_t *captured_left(const CapturedTables *tables);

/* Both do nothing for any other table. With a cause, the record says that the table is gone. */
void captured_tell_left(const CapturedTables *tables, uint32_t oid, const char *cause,
						Buffer *records);
void captured_end_left(CapturedTables *tables, uint32_t oid);

/* Marks the end of a source transaction. Only what has changed before one is stored. */
void captured_settle(CapturedTables *tables);
MUST_CHECK bool captured_save(CapturedTables *tables, Target *target, Error *error);

#endif
