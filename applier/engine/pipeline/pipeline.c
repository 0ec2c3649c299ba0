#include "engine/pipeline/pipeline.h"

#include "base/clock.h"
#include "base/os/shell.h"
#include "base/pq/pq.h"
#include "engine/pipeline/source_lock.h"

#define HOOK_TIMEOUT_MS 60000
#define SYSTEM_DIGITS 20

/* A killed applier's connection lingers for a moment. */
#define CLAIM_WAIT_MS 6000

static void
mark_no_connection(Error *error)
{
	snprintf(error->code, sizeof(error->code), PQ_NOT_CONNECTED);
}

Digest
pipeline_root_key(const Pipeline *pipeline, Source *source)
{
	if (!source->root_key.hex[0])
		source->root_key =
			digest_stretched(source->identity.system, pipeline->scope.config->capture->slot);
	return source->root_key;
}

Source *
pipeline_open_source(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Source *opened =
		pipeline->mode->open(ctx, pipeline->scope.config, pipeline->scope.target->slot, error);

	if (opened == NULL)
		mark_no_connection(error);
	else if (config_is_capture(pipeline->scope.config))
	{
		/* Its state is in the buffer, and must not give the key away. */
		Digest name =
			digest_keyed(pipeline_root_key(pipeline, opened).hex, "source", strlen("source"));

		opened->identity.system = text_slice(opened, name.hex, SYSTEM_DIGITS);
	}
	return opened;
}

Target *
pipeline_open_target(const void *ctx, const Pipeline *pipeline, Error *error)
{
	const TargetConfig *target = pipeline->scope.target;
	Target *opened = pipeline->driver->open(ctx, target->url, target->slot, error);

	if (opened == NULL)
	{
		mark_no_connection(error);
		return NULL;
	}
	opened->source_lock = source_lock_new(opened, pipeline->scope);
	opened->schema = target->schema;
	return opened;
}

bool
pipeline_claim_target(Target *target, ErrorKind if_taken, Error *error)
{
	int64_t deadline = clock_ms() + CLAIM_WAIT_MS;
	bool claimed = false;

	while (target->driver->claim(target, &claimed, error))
	{
		if (claimed)
			return true;
		if (clock_ms() > deadline)
		{
			error_format(error, if_taken, "%s",
						 target->driver->capabilities->is_buffer
							 ? "a capture is running"
							 : "another applier is running on this target");
			return error_hint(error, "Stop the other \"driftline run\" first.");
		}
		if (!clock_sleep(CLOCK_TICK_MS, error))
			break;
	}
	return false;
}

json_t *
pipeline_start_report(const void *ctx, const Pipeline *pipeline, const char *state)
{
	json_t *report = document_object(ctx);

	document_set_text(report, "pipeline", pipeline->scope.config->name);
	document_set_text(report, "target", pipeline->scope.target->name);
	document_set_text(report, "state", state);
	return report;
}

bool
pipeline_call_hook(const Pipeline *pipeline, const json_t *report, bool *succeeded, Error *error)
{
	char *input = document_print(NULL, report);

	*succeeded = shell_run(pipeline->scope.config->on_pause, text_format(input, "%s\n", input),
						   HOOK_TIMEOUT_MS, error);
	talloc_free(input);
	if (*succeeded || error->kind == ERROR_STOPPED)
		return *succeeded;
	error_format_outer(error, "the on_pause command failed");
	log_error_as_warning(error);
	return true;
}
