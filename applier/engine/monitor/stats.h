/* What a worker is doing, in memory that other threads may read at any time. */
#ifndef ENGINE_MONITOR_STATS_H
#define ENGINE_MONITOR_STATS_H

#include "model/catalog.h"

typedef enum Phase
{
	PHASE_STARTING,
	PHASE_STANDBY, /* another process has the target, and this one takes over when that ends */
	PHASE_COPYING,
	PHASE_STREAMING,

	/* From here on the target is not replicating. */
	PHASE_WAITING,
	PHASE_UNREACHABLE,
	PHASE_PAUSED,
	PHASE_RETRYING,
	PHASE_FAILED,
	ALL_PHASES,
} Phase;

/* Of work that has committed at the target. */
typedef struct Counts
{
	int64_t transactions;
	int64_t inserts;
	int64_t updates;
	int64_t deletes;
	int64_t copied;
	int64_t schema_changes;
} Counts;

typedef struct Reading
{
	int64_t taken_ms;	  /* when the worker last wrote to it */
	int64_t heard_ms;	  /* and when the source last answered the worker */
	bool waits_elsewhere; /* for the source or the hook, so its silence is not the target's fault */
	Phase phase;
	Error problem; /* while retrying, and once failed */
	int64_t retries;
	Counts counts;

	bool has_state; /* until then, the rest is not known */
	Position reached;
	int64_t epoch;
	int64_t complete_at;
	int64_t tables;
	int64_t awaiting_copy;
	int64_t held;
	int64_t pending;
	int64_t schema_problems; /* the objects that the target has refused, and a failed upkeep */
	int64_t pauses;			 /* these three are as in the Head */
	int64_t copies;
	int64_t history;
	char copy_table[512]; /* whose copy has last made progress; empty if none is running */
	CopyFigures copy;
} Reading;

typedef struct Stats Stats;

Stats *stats_new(const void *ctx);
Reading stats_read(Stats *stats);

/* The first takes the lock and gives the reading to change. The second releases the lock. */
Reading *stats_open(Stats *stats);
void stats_close(Stats *stats);

/* These do nothing for NULL. */
void stats_note_commit(Stats *stats, const Counts *counts);
void stats_note_failure(Stats *stats, Phase phase, const Error *error);
void stats_note_tables(Stats *stats, const Catalog *catalog);
void stats_note_schema(Stats *stats, int64_t problems);
void stats_note_wait(Stats *stats, bool waits_elsewhere);

/* The table and the figures are NULL once no copy is running. */
void stats_note_copy(Stats *stats, const char *table, const CopyFigures *figures);

const char *stats_phase_name(Phase phase);

#endif
