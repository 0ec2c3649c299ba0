/* Takes the values of rows out of a target's error, which goes on to logs and to on_pause. */
#ifndef ENGINE_PAUSE_REDACT_H
#define ENGINE_PAUSE_REDACT_H

#include "base/error.h"
#include "base/text.h"

/* The values are those of the row at fault, outside its key. There are none if that is unknown. */
void redact_error(Error *error, const TextList *values);

#endif
