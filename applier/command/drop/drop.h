/* Removes a target's slot and state. The slot goes first, since it can harm the source. */
#ifndef COMMAND_DROP_DROP_H
#define COMMAND_DROP_DROP_H

#include "engine/pipeline/pipeline.h"

typedef struct Dropped
{
	bool slot;
	bool state;
} Dropped;

/* Reports what it has removed in *dropped, even if it then fails. */
MUST_CHECK bool drop_run(const Pipeline *pipeline, Dropped *dropped, Error *error);

MUST_CHECK bool drop_find_state(const Pipeline *pipeline, bool *has_state, Error *error);

/* Only the part at the source. A source of NULL is one that could not be opened. */
MUST_CHECK bool drop_slot(Source *source, const Pipeline *pipeline, bool *dropped, Error *error);

#endif
