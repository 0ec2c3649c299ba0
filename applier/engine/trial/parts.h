/* The parts of a trial. Each makes a scratch table of its own, and adds findings. */
#ifndef ENGINE_TRIAL_PARTS_H
#define ENGINE_TRIAL_PARTS_H

#include "engine/trial/scratch.h"

MUST_CHECK bool try_values(Scratch *scratch, Error *error);
MUST_CHECK bool try_keys(Scratch *scratch, Error *error);
MUST_CHECK bool try_changes(Scratch *scratch, Error *error);
MUST_CHECK bool try_rollback(Scratch *scratch, Error *error);

#endif
