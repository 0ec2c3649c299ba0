/* The scratch database, and the command lines of PostgreSQL's clients that work on it. */
#ifndef COMMAND_PLAN_SCRATCH_DATABASE_H
#define COMMAND_PLAN_SCRATCH_DATABASE_H

#include "base/os/child.h"
#include "base/pq/pq.h"
#include "base/text.h"

/*
 * An UPDATE or DELETE of an empty table leaves nothing in the stream. So when one runs on a table
 * with no replica identity, a trigger inserts that table's OID here.
 */
#define SCRATCH_WITNESS "driftline_plan.keyless"

typedef struct ScratchOptions
{
	const char *server_url;	 /* NULL to start a server */
	const char *schema_file; /* NULL to dump the source */
	bool single_transaction; /* for each file */
} ScratchOptions;

typedef struct Scratch
{
	const char *url;
	bool owns_server;
	TextList missing;  /* the source's tables that could not be made */
	const char *fault; /* why not, if that is known */

	ScratchOptions options;
	const char *programs; /* the folder that has PostgreSQL's */
	Pq *admin;			  /* to another database of the server */
	TextList undo;		  /* cleanup statements to run on that connection */
} Scratch;

/* These begin a command line: for one of PostgreSQL's clients, and for psql on the scratch copy. */
void scratch_add_program(const void *ctx, Child *child, const Scratch *scratch, const char *name,
						 const char *url);
void scratch_add_psql(const void *ctx, Child *child, const Scratch *scratch);

#endif
