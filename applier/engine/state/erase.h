/* Removing a pipeline's state. No key is parsed, so that damaged state can be removed too. */
#ifndef ENGINE_STATE_ERASE_H
#define ENGINE_STATE_ERASE_H

#include "target/target.h"

/* Both take transactions of their own. The second is for the claim's holder. */
MUST_CHECK bool erase_find_state(Target *target, bool *has_state, Error *error);
MUST_CHECK bool erase_state(Target *target, Error *error);

#endif
