/*
 * A short trial of the target's own server, in a scratch table: every type at its limits, keys that
 * look alike, each kind of ALTER, and a rollback. It has a claim and a state of its own, so it can
 * run beside the applier, and it removes all that it has made.
 */
#ifndef ENGINE_TRIAL_TRIAL_H
#define ENGINE_TRIAL_TRIAL_H

#include "engine/pipeline/pipeline.h"

/*
 * Adds its findings to the array, each as {"subject", "result", "detail"}. The result is "ok",
 * "refused" for what would pause the target, or "changed" for what would leave it wrong. Fails only
 * if it cannot go on. A log cannot be read back, and has no trial.
 */
MUST_CHECK bool trial_run(const Pipeline *pipeline, json_t *findings, Error *error);

/* Before a first run, for a driver that is unproven. Fails on anything "changed". */
MUST_CHECK bool trial_admit(const Pipeline *pipeline, Error *error);

/* Removes what a trial that was killed has left, if anything. */
MUST_CHECK bool trial_remove_remains(const Pipeline *pipeline, Error *error);

#endif
