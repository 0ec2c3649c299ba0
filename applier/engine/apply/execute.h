/* Has the target carry out one step. */
#ifndef ENGINE_APPLY_EXECUTE_H
#define ENGINE_APPLY_EXECUTE_H

#include "engine/apply/pass.h"

/* After a rejection, the error says which step it was and the pass has its mapping. */
MUST_CHECK bool execute_step(Pass *pass, const Step *step, Error *error);

#endif
