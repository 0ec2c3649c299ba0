/* "driftline plan". */
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/answer.h"
#include "cli/plan_print.h"
#include "command/plan/plan_report.h"
#include "config/approvals.h"
#include "mirror/listing.h"

typedef struct Planning
{
	const Arguments *arguments;
	Resumption answers;
	json_t *approvals;
	PlanReport **reports; /* one for each target */
	json_t **proposals;	  /* for each file, the answers of --with that it needs */
} Planning;

static bool
check_files(const Arguments *arguments, Error *error)
{
	for (int i = 0; i < arguments->operands.count; i++)
	{
		const char *path = arguments->operands.items[i];
		struct stat facts = {0};

		if (!text_equal(path, "-") && (stat(path, &facts) != 0 || access(path, R_OK) != 0))
			return error_set(error, ERROR_USAGE, "could not read \"%s\": %m", path);
		if (S_ISDIR(facts.st_mode))
			return error_set(error, ERROR_USAGE, "\"%s\" is a folder", path) ||
				   error_hint(error, "Name the migrations in it that the source has yet to run.");
		if (arguments->approve && !S_ISREG(facts.st_mode))
			return error_set(error, ERROR_USAGE,
							 "--approve needs a regular file, to store the answers beside it");
	}
	return !arguments->approve || arguments->with.count > 0 ||
		   error_set(error, ERROR_USAGE, "--approve has no answers to record") ||
		   error_hint(
			   error,
			   "Give them with --with EVENT=OPTION. Without --approve, plan lists the options.");
}

/* Reads the approvals that "run" would find, and those beside the migrations. */
static bool
read_approvals(Planning *planning, Error *error)
{
	const Arguments *arguments = planning->arguments;

	if (!approvals_read(arguments->config, planning->approvals, error))
		return false;
	for (int i = 0; i < arguments->operands.count; i++)
	{
		const char *path = approvals_path(planning, arguments->operands.items[i]);

		if (access(path, F_OK) == 0 && !approvals_read_file(path, planning->approvals, error))
			return false;
	}
	return true;
}

/* Leaves *schema NULL if no target keeps more than tables. */
static bool
read_schema(const Planning *planning, const Scratch *scratch, Schema **schema, Error *error)
{
	const Arguments *arguments = planning->arguments;

	*schema = NULL;
	for (int t = 0; t < arguments->ntargets; t++)
		if (arguments->targets[t].schema != SCHEMA_TABLES)
			return (*schema = listing_read(planning,
										   text_format(planning, "%s/pg_dump", scratch->programs),
										   scratch->url, error)) != NULL;
	return true;
}

static bool
list_objects(const Planning *planning, const Pipeline *pipelines, const Scratch *scratch,
			 const Schema *before, Error *error)
{
	Schema *after;

	if (!read_schema(planning, scratch, &after, error))
		return false;
	for (int t = 0; t < planning->arguments->ntargets; t++)
		if (pipelines[t].scope.target->schema != SCHEMA_TABLES)
		{
			json_t *objects = json_array();

			listing_compare(pipelines[t].scope, before, after, objects);
			json_object_set_new(planning->reports[t]->report, "objects", objects);
		}
	return true;
}

static bool
try_files(Planning *planning, Error *error)
{
	const Arguments *arguments = planning->arguments;
	const Pipeline *pipelines = command_pipelines(planning, arguments);
	ScratchRun *scratch_run = scratch_run_open(
		planning, pipelines,
		(ScratchOptions){arguments->scratch, arguments->schema, arguments->single_transaction},
		error);
	Schema *before;
	bool ok = scratch_run && read_schema(planning, scratch_run->scratch, &before, error);

	for (int t = 0; ok && t < arguments->ntargets; t++)
		planning->reports[t] = plan_report_open(planning, &pipelines[t], scratch_run,
												planning->approvals, &planning->answers);
	for (int i = 0; ok && i < arguments->operands.count; i++)
	{
		const char *path = arguments->operands.items[i];

		planning->proposals[i] = document_array(planning);
		ok = scratch_run_migration(scratch_run, path, error);
		for (int t = 0; ok && t < arguments->ntargets; t++)
			ok = plan_report_add(planning->reports[t], scratch_run, path, planning->proposals[i],
								 error);
	}
	ok = ok && (!before || list_objects(planning, pipelines, scratch_run->scratch, before, error));
	talloc_free(scratch_run);
	return ok;
}

static void
warn_unused(const Planning *planning, const char *path)
{
	const Arguments *arguments = planning->arguments;
	char *real = realpath(path, NULL);
	size_t index;
	json_t *approval;

	json_array_foreach(planning->approvals, index, approval)
	{
		const char *target = document_text(approval, "target");
		bool is_used = !document_is(approval, "real", real) ||
					   (arguments->target && target && !text_equal(target, arguments->target));

		for (int t = 0; t < arguments->ntargets; t++)
			is_used |=
				json_object_get(planning->reports[t]->spent, document_text(approval, "id")) != NULL;
		if (!is_used)
			log_warning("%s: %s=%s for \"%s\" has expired, or answers nothing that would pause",
						path, document_text(approval, "event"), document_text(approval, "option"),
						document_text(approval, "table"));
	}
	free(real);
}

static bool
conclude_file(const Planning *planning, int index, Error *error)
{
	const Arguments *arguments = planning->arguments;
	const char *path = approvals_path(planning, arguments->operands.items[index]);
	size_t count = json_array_size(planning->proposals[index]);

	warn_unused(planning, path);
	if (count > 0 && !arguments->approve)
		log_warning("the answers of --with were only tried; --approve records them in %s", path);
	else if (count > 0 && !approvals_add(path, planning->proposals[index], error))
		return false;
	else if (count > 0)
		log_info("recorded %zu approval%s in %s", count, count == 1 ? "" : "s", path);
	if (access(path, F_OK) == 0 && !approvals_are_found(arguments->config, path))
		log_warning("\"driftline run\" will not find %s until \"approvals\" in %s names its folder",
					path, arguments->config->path);
	return true;
}

ExitStatus
command_plan(const void *ctx, const Arguments *arguments)
{
	Planning *planning = NEW(ctx, Planning);
	json_t *report = document_own(ctx, json_pack("{sb s{}}", "pauses", false, "targets"));
	size_t answered = 0;
	Error error;

	planning->arguments = arguments;
	planning->approvals = document_array(planning);
	planning->reports = NEW_ARRAY(planning, PlanReport *, arguments->ntargets);
	planning->proposals = NEW_ARRAY(planning, json_t *, arguments->operands.count);
	if (!answer_read_arguments(planning, arguments, &planning->answers, &error) ||
		!check_files(arguments, &error) || !read_approvals(planning, &error) ||
		!try_files(planning, &error))
		return command_fail(&error);
	for (int t = 0; t < arguments->ntargets; t++)
	{
		json_t *part = planning->reports[t]->report;

		document_set_flag(report, "pauses", document_flag(part, "pauses"));
		json_object_set(json_object_get(report, "targets"), arguments->targets[t].name, part);
	}
	if (arguments->json)
		command_print_json(report);
	else
		plan_print(ctx, arguments, report);
	fflush(stdout);
	for (int i = 0; i < arguments->operands.count; i++)
	{
		if (!conclude_file(planning, i, &error))
			return command_fail(&error);
		answered += json_array_size(planning->proposals[i]);
	}
	if (arguments->with.count > 0 && answered == 0)
		log_warning("--with answers nothing that would pause");
	return document_flag(report, "pauses") ? EXIT_PAUSED : EXIT_DONE;
}
