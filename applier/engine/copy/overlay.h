/*
 * Joins a chunk with the stream. The stream has applied some transactions that the chunk's snapshot
 * does not see, so the chunk's version of their rows is out of date. The overlay has their net
 * effect on each key, and no older version of a row is written after a newer one.
 */
#ifndef ENGINE_COPY_OVERLAY_H
#define ENGINE_COPY_OVERLAY_H

#include "engine/apply/tracker.h"

/* A chunk that has missed more than this much of the track's log is read again. */
#define OVERLAY_BYTES ((uint64_t) 4 * 1024 * 1024)

typedef struct Overlay Overlay;

typedef enum Overlaid
{
	OVERLAID_NOT,
	OVERLAID_DROPPED, /* the stream has removed the row, or written all of it */
	OVERLAID_PATCHED, /* it has the stream's values now, and the TOASTed ones that those lacked */
} Overlaid;

Overlay *overlay_build(const void *ctx, const Mapping *mapping, const Track *track, Error *error);

/* Threads may share an overlay, if each has rows and a space of its own. */
Overlaid overlay_apply(const Overlay *overlay, Value *row, Buffer *space);

/* After a chunk's rows have been applied: whether the target still lacks values of that row. */
bool overlay_leaves_open(const Overlay *overlay, Value key);

/* Visits the rows that exist after those transactions. They are whole at least in their keys. */
typedef bool (*OverlayVisitor)(void *argument, Value *row, Error *error);
MUST_CHECK bool overlay_visit(const Overlay *overlay, OverlayVisitor visit, void *argument,
							  Error *error);

#endif
