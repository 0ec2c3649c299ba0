#include "engine/state/cutover.h"

#include "engine/state/state.h"

static const char *const step_names[] = {
	[CUTOVER_NONE] = NULL,		 [CUTOVER_PREPARING] = "preparing", [CUTOVER_ASKED] = "draining",
	[CUTOVER_FENCED] = "fenced", [CUTOVER_DONE] = "done",			[CUTOVER_STANDBY] = "standby",
};

bool
cutover_state_fetch(const void *ctx, Target *target, CutoverState *state, Error *error)
{
	*state = (CutoverState){0};
	if (target->schema != SCHEMA_FULL)
		return true;

	SCOPED void *scratch = memory_context(ctx);
	const json_t *documents = state_fetch_documents(scratch, target, KEY_CUTOVER, error);
	const json_t *saved = json_object_get(documents, "");

	for (size_t step = 0; step < LENGTH_OF(step_names); step++)
		if (document_is(saved, "step", step_names[step]))
			state->step = (CutoverStep) step;
	state->id = document_integer(saved, "id");
	state->reverse = text_copy(ctx, document_text(saved, "reverse"));
	return documents != NULL;
}

const char *
cutover_step_name(CutoverStep step)
{
	return step_names[step];
}

char *
cutover_state_print(const void *ctx, const CutoverState *state)
{
	json_t *saved = document_object(ctx);

	document_set_text(saved, "step", step_names[state->step]);
	document_set_integer(saved, "id", state->id);
	document_set_text(saved, "reverse", state->reverse);
	return document_print(ctx, saved);
}

bool
cutover_state_store(Target *target, const CutoverState *state, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	const Driver *driver = target->driver;

	return driver->begin(target, false, error) &&
		   driver->write_state(target, KEY_CUTOVER,
							   state->step == CUTOVER_NONE ? NULL : cutover_state_print(ctx, state),
							   error) &&
		   driver->commit(target, error);
}

bool
cutover_state_allows_run(const CutoverState *state, Error *error)
{
	if (state->step == CUTOVER_DONE)
		return error_set(error, ERROR_FAILED, "the application has been moved to this target") ||
			   error_hint(error,
						  "Take the target out of the file. Nothing is replicated to it any more.");
	return state->step != CUTOVER_STANDBY ||
		   error_set(error, ERROR_FAILED,
					 "this is the way back from a cut-over that has not been done") ||
		   error_hint(
			   error,
			   "Finish that \"driftline cutover\" first. Only one direction runs at a time.");
}
