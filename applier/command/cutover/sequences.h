/* No stream carries the values of sequences. */
#ifndef COMMAND_CUTOVER_SEQUENCES_H
#define COMMAND_CUTOVER_SEQUENCES_H

#include "base/pq/pq.h"

/* Gives each of the target's sequences the state of the source's of that name. */
MUST_CHECK bool sequences_copy(Pq *source, Pq *target, Error *error);

#endif
