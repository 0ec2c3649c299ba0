#include "engine/pipeline/pipeline.h"

#include "base/format/suggest.h"
#include "base/os/shell.h"
#include "base/pq/pq.h"
#include "engine/pipeline/source_lock.h"

#define HOOK_TIMEOUT_MS 60000

static void
mark_no_connection(Error *error)
{
	snprintf(error->code, sizeof(error->code), PQ_NOT_CONNECTED);
}

Source *
pipeline_open_source(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Source *opened =
		pipeline->mode->open(ctx, pipeline->scope.config, pipeline->scope.target->slot, error);

	if (opened == NULL)
		mark_no_connection(error);
	return opened;
}

Target *
pipeline_open_target(const void *ctx, const Pipeline *pipeline, Error *error)
{
	const TargetConfig *target = pipeline->scope.target;
	Target *opened = pipeline->driver->open(ctx, target->url, target->slot, error);

	if (opened)
		opened->source_lock = source_lock_new(opened, pipeline->scope);
	else
		mark_no_connection(error);
	return opened;
}

char *
pipeline_command(const void *ctx, const Pipeline *pipeline, const char *command)
{
	return text_format(ctx, "driftline %s -c %s --target %s", command,
					   text_shell_word(ctx, pipeline->scope.config->path),
					   text_shell_word(ctx, pipeline->scope.target->name));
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

bool
pipeline_unknown_table(const char *table, const TextList *known, Error *error)
{
	char *in_public = text_format(NULL, "public.%s", table);
	const char *nearest =
		text_list_has(known, in_public) ? in_public : suggest_nearest(table, known);

	error_format(error, ERROR_USAGE, "the target has no mapping for a table \"%s\"", table);
	if (nearest)
		error_format_part(error->hint, sizeof(error->hint), "Did you mean \"%s\"?", nearest);
	else
		error_format_part(error->hint, sizeof(error->hint),
						  "Write SCHEMA.TABLE, as \"driftline status --json\" lists it.");
	talloc_free(in_public);
	return false;
}
