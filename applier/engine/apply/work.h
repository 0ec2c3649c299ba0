/*
 * One transaction at the target, unless that needs checkpoints: source transactions, a copy, a
 * change of configuration. Its function runs in a planning pass, which changes nothing, and in a
 * pass that applies; after a rejection it runs again, to find the row at fault. It must do the same
 * each time.
 */
#ifndef ENGINE_APPLY_WORK_H
#define ENGINE_APPLY_WORK_H

#include "engine/apply/pass.h"
#include "engine/hold/culprit.h"

/* An activity, as Work has it. */
#define WORK_RELEASE "release of a held table"

/* Why work could not commit. The pause owns the rest. */
typedef struct Obstacle
{
	Pause *pause;
	Culprits culprits;
} Obstacle;

/*
 * Commits the work, or stores a pause. Where tables are held in place of a pause, the work is done
 * without them. Work that has an activity needs a target that is not paused.
 */
MUST_CHECK Outcome work_do(Session *session, const Work *work, Error *error);

/* The same for the steps that the journal has left. */
MUST_CHECK Outcome work_finish_journal(Session *session, const char *activity, Error *error);

/* Commits the work, or else gives the obstacle, which it does not store. */
MUST_CHECK Outcome work_try(Session *session, const Work *work, Obstacle *obstacle, Error *error);

/* Does work that changes only the stored state. It cannot pause, and may run during a pause. */
MUST_CHECK bool work_store(Session *session, WorkFunction run, void *argument, Error *error);

/* Saves the state as it now is, in a transaction of its own. */
MUST_CHECK bool work_save_state(Session *session, Error *error);

/* Carries out the steps that the planner has made. Call it after each call of the planner. */
MUST_CHECK bool work_run_steps(Pass *pass, Error *error);

/* Carries out a step that is not the planner's, and that a retry of the work would make again. */
MUST_CHECK bool work_run_step(Pass *pass, const Step *step, Error *error);

/* Stores the answers that approvals give to a pause. Sets *settled if no change is left open. */
MUST_CHECK bool work_use_approvals(Session *session, Pause *pause, bool *settled, Error *error);

#endif
