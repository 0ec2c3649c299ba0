/*
 * Where a target's stream comes from. A source that is routed through the buffer still reads tables
 * itself, but its mode's slot and stream are the buffer's.
 */
#ifndef ENGINE_BUFFER_ROUTE_H
#define ENGINE_BUFFER_ROUTE_H

#include "engine/buffer/ledger.h"

/* {"url"}, with no secrets: where a target reads the last changes once the file has no buffer. */
#define KEY_BUFFER "buffer"

/* Routes the source if the target's position is in a buffer, or if a new target is to use one. */
MUST_CHECK bool route_choose(Source *source, const Pipeline *pipeline, const State *state,
							 Error *error);

/* Routes it for a target with that epoch in its head. A NULL URL is that of the configuration. */
MUST_CHECK bool route_open(Source *source, const Pipeline *pipeline, const char *url, int64_t epoch,
						   Error *error);

/* These are for a source that is routed. */
Ledger *route_ledger(const Source *source);
int64_t route_epoch(const Source *source);

/* Makes the codec of a buffer, and fails unless it is the capture's. */
Codec *route_make_codec(const void *ctx, Source *source, Ledger *ledger, Error *error);

#endif
