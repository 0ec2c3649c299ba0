/* Runs migrations on a scratch copy of the source, and reads what the stream says of them. */
#ifndef COMMAND_PLAN_SCRATCH_RUN_H
#define COMMAND_PLAN_SCRATCH_RUN_H

#include "command/dry_run/dry_run.h"
#include "command/plan/scratch.h"

/* Either a record about a table, or an update or delete that may be keyless. */
typedef struct ScratchChange
{
	const TableRecord *record;
	Row *row; /* of an update or delete; its values have only their lengths */
} ScratchChange;

typedef struct ScratchRunTransaction
{
	ScratchChange *changes;
	int count;
} ScratchRunTransaction;

typedef struct ScratchRun
{
	Descriptions *tables;				 /* as they were before the first file */
	ScratchRunTransaction *transactions; /* of the last file */
	int count;

	Scratch *scratch;
	void *connections;
	Source *source;
	Stream *stream;
	uint32_t witness;
} ScratchRun;

/* Uses only the pipeline's source, rules and read mode, and not its target. */
ScratchRun *scratch_run_open(const void *ctx, const Pipeline *pipeline, ScratchOptions options,
							 Error *error);
MUST_CHECK bool scratch_run_migration(ScratchRun *scratch_run, const char *path, Error *error);

#endif
