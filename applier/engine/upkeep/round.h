/*
 * One round of bringing the target's indexes, or its whole schema, in line with the source's. It
 * goes a step at a time, between which the stream is applied.
 */
#ifndef ENGINE_UPKEEP_ROUND_H
#define ENGINE_UPKEEP_ROUND_H

#include "engine/upkeep/builder.h"
#include "mirror/mirror.h"

/* What one round leaves for the next. It is a talloc context. */
typedef struct UpkeepMemory
{
	Builder *builder;
	json_t *kept;  /* by mapping: the digest of the indexes that its table is known to have */
	char *pg_dump; /* its path, or NULL */
} UpkeepMemory;

typedef enum UpkeepStage
{
	STAGE_CATCH_UP, /* so that nothing is built that the source has long since dropped */
	STAGE_READ_SOURCE,
	STAGE_PASS_SNAPSHOT,
	STAGE_READ_TARGET,
	STAGE_BUILD,
	STAGE_INDEXES,
	STAGE_DONE,
} UpkeepStage;

/* It is a talloc context with no parent, since another thread may be using it. */
typedef struct UpkeepRound
{
	Session *session;
	UpkeepMemory *memory;
	UpkeepStage stage;
	bool is_beside;	  /* the session's side has a task of this stage */
	Position awaited; /* by this stage; 0 until it has been asked for */

	Digest fingerprint; /* of the source's catalog, before it was read */
	json_t *shapes;		/* a digest of each mapping at that time */
	SourceIndexes *indexes;
	Mirror *mirror; /* NULL below "schema: full" */
	MirrorPass pass;
	int npasses;

	int64_t *ids; /* of the mappings, which get their indexes in turn */
	int nids;
	int next_id;
	IndexSet *set;

	json_t *objects;   /* what is not as at the source, as mirror_report has it */
	bool must_repeat;  /* something was in the way that will pass */
	bool has_refusals; /* the target has refused something, which the operator may cure */
	int64_t spent_ms;  /* on reading, and with the stream waiting */
} UpkeepRound;

UpkeepRound *upkeep_round_new(Session *session, UpkeepMemory *memory);

/* Does what can be done without waiting longer than a moment. After a failure, free the round. */
MUST_CHECK bool upkeep_round_advance(UpkeepRound *round, Error *error);

#endif
