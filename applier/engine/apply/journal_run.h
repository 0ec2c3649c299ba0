/*
 * Steps that a target cannot roll back. They are stored, with the mappings that they lead to and
 * all the work before them, and then run one by one; whoever finds some left over finishes them.
 */
#ifndef ENGINE_APPLY_JOURNAL_RUN_H
#define ENGINE_APPLY_JOURNAL_RUN_H

#include "engine/apply/pass.h"

bool journal_needs(const Capabilities *can, const Step *step);

/* Commits the pass so far with these steps, and runs them. */
MUST_CHECK bool journal_run(Pass *pass, const Steps *steps, Error *error);

/* A WorkFunction that runs the steps that are left. */
bool journal_finish(Pass *pass, void *argument, Error *error);

/* Adds what "resume --by-hand" checks to the pause for a refused step. */
void journal_describe(const State *state, Pause *pause);

#endif
