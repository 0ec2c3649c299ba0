#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/target_run.h"
#include "command/verify/schema.h"
#include "command/verify/verify.h"
#include "config/registry.h"
#include "engine/pipeline/hint.h"

/* Longer lists are for --json. */
#define SHOWN_ROWS 20

static void
print_rows(const json_t *result, const char *kind, const char *meaning)
{
	const json_t *rows = json_object_get(result, kind);
	int64_t count = document_integer(rows, "count");

	if (count > 0)
		command_print("    %" PRId64 " %s %s%s", count, count == 1 ? "row" : "rows", meaning,
					  json_array_size(json_object_get(rows, "keys")) > 0 ? ":" : "");
	DOCUMENT_EACH(key, rows, "keys")
		if (key_at <= SHOWN_ROWS)
			command_print("      %s", key_at < SHOWN_ROWS ? json_string_value(key) : "...");
}

static void
print_table(const void *ctx, const char *name, const json_t *result)
{
	TextList uncompared = document_texts(ctx, result, "uncompared_columns");

	if (document_is(result, "result", "not_compared"))
		command_print("  %s: not compared: %s", name, document_text(result, "reason"));
	else if (document_is(result, "result", "append_only"))
		command_print("  %s: columns equal; rows not compared, since keyless updates were ignored",
					  name);
	else
		command_print("  %s: %s (%" PRId64 " rows at the source)", name,
					  document_is(result, "result", "equal") ? "equal" : "DIFFERENT",
					  document_integer(result, "rows"));
	DOCUMENT_EACH(fault, result, "columns")
		command_print("    %s", json_string_value(fault));
	print_rows(result, "missing", "missing from the target");
	print_rows(result, "extra", "only in the target");
	print_rows(result, "different", "with other values");
	print_rows(result, "preserved", "preserved by a strategy");
	print_rows(result, "in_flight", "changed since the target's position, and left out");
	if (document_text(result, "left_out"))
		command_print("    not compared: %s", document_text(result, "left_out"));
	if (uncompared.count > 0)
		command_print("    values that a strategy left different, and left out: %s",
					  text_list_join(ctx, &uncompared, ", "));
}

static void
print_schema(const json_t *schema)
{
	command_print("  the schema: %s", document_is(schema, "result", "equal") ? "equal"
									  : document_is(schema, "result", "different")
										  ? "DIFFERENT"
										  : "not compared");
	DOCUMENT_EACH(object, schema, "objects")
		if (object_at < SHOWN_ROWS)
			command_print("    %s%s: %s",
						  document_is(object, "state", "different") ? "" : "left out: ",
						  document_text(object, "object"), document_text(object, "reason"));
		else if (object_at == SHOWN_ROWS)
			puts("    ...");
}

static ExitStatus
conclude(const void *ctx, const Pipeline *pipeline, json_t *report, bool print)
{
	ExitStatus status = EXIT_DONE;
	const json_t *schema = json_object_get(report, "schema");
	bool incomplete = document_is(schema, "result", "not_compared");
	const char *name;
	json_t *result;
	Error error;

	if (print)
		command_print("%s:", pipeline->scope.target->name);
	json_object_foreach(json_object_get(report, "tables"), name, result)
	{
		if (print)
			print_table(ctx, name, result);
		incomplete |= document_is(result, "result", "not_compared");
		status = document_is(result, "result", "different") ? EXIT_DIFFERENT : status;
	}
	if (schema && print)
		print_schema(schema);
	if (status == EXIT_DIFFERENT && print)
		command_print("  To copy a table again: %s SCHEMA.TABLE",
					  hint_command(ctx, pipeline, "resync"));
	status = document_is(schema, "result", "different") ? EXIT_DIFFERENT : status;
	if (!incomplete)
		return status;
	error_format(&error, ERROR_FAILED, "some tables could not be compared");
	error_hint(&error, "%s, and verify again.",
			   document_flag(report, "paused") ? "End the target's pause"
											   : "Let the target catch up");
	log_error(&error);
	return command_worse(status, document_flag(report, "paused") ? EXIT_PAUSED : EXIT_FAILED);
}

ExitStatus
command_verify(const void *ctx, const Arguments *arguments)
{
	json_t *reports = document_object(ctx);
	SCOPED TargetRun *companion = target_run_accompany(ctx, arguments, true);
	ExitStatus status = EXIT_DONE;

	for (int i = 0; i < arguments->ntargets; i++)
	{
		Pipeline pipeline = registry_pipeline(&arguments->targets[i]);
		Error error;

		log_set_target(arguments->targets[i].name);

		json_t *report = verify_run(ctx, &pipeline, &arguments->operands, &error);

		if (report && pipeline.scope.target->schema == SCHEMA_FULL &&
			arguments->operands.count == 0 &&
			json_object_set(report, "schema", verify_schema(ctx, &pipeline, &error)) != 0)
			report = NULL;
		status = command_worse(status, report ? conclude(ctx, &pipeline, report, !arguments->json)
											  : command_fail(&error));
		json_object_set(reports, arguments->targets[i].name, report);
	}
	if (arguments->json)
		command_print_json(document_own(ctx, json_pack("{sO}", "targets", reports)));
	return status;
}
