/* The capture's state and the buffer's extent, as an applier or a command sees them. */
#ifndef ENGINE_BUFFER_LEDGER_H
#define ENGINE_BUFFER_LEDGER_H

#include "engine/buffer/frame.h"
#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/*
 * {"session", "start", "codec", "serves"}: the capture's latest session, the position before which
 * no frame counts, the name of its codec, and by slot the demand of each target that it follows.
 */
#define KEY_CAPTURE "capture"

/*
 * By session, {"from"}: it has committed some pieces of a transaction after that position, and not
 * the last. A later session sends that transaction again from its start.
 */
#define KEY_PARTIAL "partial/"

/* By OID, {"from"}: the capture has left out since that position a table that it once sent. */
#define KEY_LEFT "left/"

typedef struct Ledger
{
	Pipeline pipeline; /* the capture's */
	Target *target;
	int64_t read_ms;

	/* As they were last read. */
	void *reading;
	Head head;
	const json_t *capture;
	const json_t *partials;
	Extent extent;
	Position oldest; /* the buffer has every transaction that committed from here on */
	int64_t window;	 /* as in a SlotState */

	/* These are read less often. */
	int64_t first_offset;
	Frame first; /* its epoch is 0 while the buffer has no frame */
	int64_t first_time;
	Expiry expiry;
	int64_t next_expiry;
} Ledger;

/* The pipeline of the capture that belongs to a target's. With a URL, its buffer is there. */
Pipeline ledger_pipeline(const void *ctx, const Pipeline *pipeline, const char *url);

/* Connects and reads. The URL is as above. */
Ledger *ledger_open(const void *ctx, const Pipeline *pipeline, const char *url, Error *error);
MUST_CHECK bool ledger_read(Ledger *ledger, Error *error);

/* Whether the capture has begun, and sends what that target's present rules need. */
bool ledger_serves(const Ledger *ledger, const TargetConfig *target);

/*
 * Waits for that, while a capture is starting. Given a mark of the source's, it also waits for a
 * sign that the capture's slot is sound: that it has come that far, or moved at all.
 */
MUST_CHECK bool ledger_await(Ledger *ledger, const TargetConfig *target, Position mark,
							 Error *error);

/* Fails with a transient error unless a capture is running. */
MUST_CHECK bool ledger_require_capture(Ledger *ledger, Error *error);

/* Whether the frame is a piece of a transaction that a later session has sent again. */
bool ledger_voids(const Ledger *ledger, const Frame *frame);

/* An offset from which every frame with a transaction that committed from there on can be read. */
MUST_CHECK bool ledger_seek(Ledger *ledger, Position from, int64_t *offset, Error *error);

#endif
