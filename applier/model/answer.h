/* An answer to a pause, as "resume --with" or an approval gives it. */
#ifndef MODEL_ANSWER_H
#define MODEL_ANSWER_H

#include "base/error.h"
#include "model/event.h"

typedef struct Answer
{
	Event event;
	Option option;
} Answer;

/* Fails with ERROR_USAGE, and suggests a spelling, unless the event has that option. */
MUST_CHECK bool answer_parse(const void *ctx, const char *event, const char *option, Answer *answer,
							 Error *error);

#endif
