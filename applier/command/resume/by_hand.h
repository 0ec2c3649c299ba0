/* The answer "I have changed the target myself". */
#ifndef COMMAND_RESUME_BY_HAND_H
#define COMMAND_RESUME_BY_HAND_H

#include "command/resume/resumption.h"

/* Checks that the operator has changed the target as required, and records that. */
MUST_CHECK bool resume_by_hand(const Resuming *resuming, Error *error);

/* Without --by-hand, records a refused change as done if it has evidently been made since. */
MUST_CHECK bool resume_notice_by_hand(const Resuming *resuming, Error *error);

#endif
