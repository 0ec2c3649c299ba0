/* The answer "I have changed the target myself". */
#ifndef COMMAND_RESUME_BY_HAND_H
#define COMMAND_RESUME_BY_HAND_H

#include "command/resume/resumption.h"

/* Checks the operator's word that the target has been changed, and records what was done. */
MUST_CHECK bool resume_by_hand(const Resuming *resuming, Error *error);

/* The same without --by-hand, where it is evident that a refused change has since been made. */
MUST_CHECK bool resume_notice_by_hand(const Resuming *resuming, Error *error);

#endif
