/* How far "driftline cutover" has come with a target. */
#ifndef ENGINE_STATE_CUTOVER_H
#define ENGINE_STATE_CUTOVER_H

#include "target/target.h"

#define KEY_CUTOVER "cutover"

typedef enum CutoverStep
{
	CUTOVER_NONE,
	CUTOVER_PREPARING, /* the source has triggers, which let writes through */
	CUTOVER_ASKED,	   /* an applier is to leave the target to it */
	CUTOVER_FENCED,	   /* and the source may be refusing writes */
	CUTOVER_DONE,	   /* the application has the target, so nothing may be applied to it again */
	CUTOVER_STANDBY,   /* this is the way back, which waits for the way there to be done */
} CutoverStep;

typedef struct CutoverState
{
	CutoverStep step;
	int64_t id;			 /* tells one attempt from the next */
	const char *reverse; /* the absolute path of the way back's configuration, or NULL */
} CutoverState;

/* These two run in a transaction of their own. CUTOVER_NONE removes the key. */
MUST_CHECK bool cutover_state_fetch(const void *ctx, Target *target, CutoverState *state,
									Error *error);
MUST_CHECK bool cutover_state_store(Target *target, const CutoverState *state, Error *error);

/* NULL for CUTOVER_NONE. */
const char *cutover_step_name(CutoverStep step);
char *cutover_state_print(const void *ctx, const CutoverState *state);

/* Fails for a step at which the pipeline may not run. */
MUST_CHECK bool cutover_state_allows_run(const CutoverState *state, Error *error);

#endif
