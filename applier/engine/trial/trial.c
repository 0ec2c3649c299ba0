#include "engine/trial/trial.h"

#include <stdlib.h>

#include "base/failpoint.h"
#include "base/format/digest.h"
#include "base/log.h"
#include "engine/pipeline/hint.h"
#include "engine/state/erase.h"
#include "engine/trial/parts.h"

static Scratch *
open_scratch(const Pipeline *pipeline, Error *error)
{
	Scratch *scratch = NEW(NULL, Scratch);
	TargetConfig *config = NEW(scratch, TargetConfig);
	Pipeline own = *pipeline;

	*config = *pipeline->scope.target;
	scratch->name =
		text_format(scratch, "trial_%.12s", digest_of(config->slot, strlen(config->slot)).hex);
	config->slot = text_format(scratch, "driftline_%s", scratch->name);
	config->schema = SCHEMA_TABLES;
	own.scope.target = config;
	scratch->scope = own.scope;
	if ((scratch->target = pipeline_open_target(scratch, &own, error)) == NULL)
		TALLOC_FREE(scratch);
	return scratch;
}

static bool
claim(Scratch *scratch, Error *error)
{
	scratch->target->is_applier = true;
	return pipeline_claim_target(scratch->target, ERROR_TRANSIENT, error) ||
		   (error->kind != ERROR_STOPPED &&
			error_wrap(error, "could not start a trial at the target"));
}

/* A table that the user may not drop is the one that is left, and the state remembers it. */
static bool
clean_up(Scratch *scratch, Error *error)
{
	Target *target = scratch->target;

	return target->driver->rollback(target, error) && scratch_drop(scratch, error) &&
		   erase_state(target, error) &&
		   (!target->driver->leave || target->driver->leave(target, error));
}

static bool
run_parts(Scratch *scratch, Error *error)
{
	static bool (*const parts[])(Scratch *, Error *) = {try_values, try_keys, try_changes,
														try_rollback};
	Target *target = scratch->target;

	if (!target->driver->begin(target, false, error) ||
		!target->driver->write_state(target, KEY_TRIAL, "0", error) ||
		!target->driver->commit(target, error))
		return false;
	for (size_t i = 0; i < LENGTH_OF(parts); i++)
	{
		if (!parts[i](scratch, error))
			return false;
		failpoint("trial-part-done");
	}
	return true;
}

bool
trial_run(const Pipeline *pipeline, json_t *findings, Error *error)
{
	if (pipeline->driver->capabilities->is_log)
		return true;

	SCOPED Scratch *scratch = open_scratch(pipeline, error);
	Error later;

	if (scratch == NULL || !claim(scratch, error))
		return false;
	scratch->findings = findings;

	bool ok = run_parts(scratch, error);

	if (!ok && (error->kind == ERROR_STOPPED || error->kind == ERROR_TRANSIENT))
		return false;
	return clean_up(scratch, ok ? error : &later) && ok;
}

static bool
refuse(const void *ctx, const Pipeline *pipeline, const json_t *finding, Error *error)
{
	error_format(error, ERROR_FAILED,
				 "the target has failed its trial, and would not hold what is "
				 "written to it");
	error_format_part(error->detail, sizeof(error->detail), "In %s: %s.",
					  document_text(finding, "subject"), document_text(finding, "detail"));
	return error_hint(error,
					  "\"%s --thorough\" lists all that it found. A type rule may avoid it; please "
					  "send that report to driftline's maintainers.",
					  hint_command(ctx, pipeline, "check"));
}

/* What the server refuses would pause the target, so that is no reason to keep it from starting. */
bool
trial_admit(const Pipeline *pipeline, Error *error)
{
	const Capabilities *can = pipeline->driver->capabilities;

	/* The variable is for a stand-in that would take half a minute in each of many tests. */
	if (!can->is_unproven || getenv("DRIFTLINE_TEST_WITHOUT_TRIAL"))
		return true;

	SCOPED void *ctx = memory_context(NULL);
	json_t *findings = document_array(ctx);
	size_t index;
	json_t *finding;

	log_info(
		"driftline's tests have only a stand-in for %s, so it starts with a trial in a scratch table",
		can->name);

	bool ok = trial_run(pipeline, findings, error);

	json_array_foreach(findings, index, finding)
		if (document_is(finding, "result", "changed"))
			return refuse(ctx, pipeline, finding, error);
	json_array_foreach(findings, index, finding)
		if (document_is(finding, "result", "refused"))
			log_warning("in its trial, the target refused %s: %s",
						document_text(finding, "subject"), document_text(finding, "detail"));
	if (ok || error->kind != ERROR_REJECTED)
		return ok;
	error_format_outer(error, "the trial could not be finished");
	log_error_as_warning(error);
	return true;
}

bool
trial_remove_remains(const Pipeline *pipeline, Error *error)
{
	if (pipeline->driver->capabilities->is_log)
		return true;

	SCOPED Scratch *scratch = open_scratch(pipeline, error);
	bool has_remains;

	return scratch && erase_find_state(scratch->target, &has_remains, error) &&
		   (!has_remains || (claim(scratch, error) && clean_up(scratch, error)));
}
