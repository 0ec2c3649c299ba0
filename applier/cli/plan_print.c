#include "cli/plan_print.h"

#include <stdio.h>

#include "base/buffer.h"

static void
print_choice(const char *event, const json_t *choice)
{
	command_print("      %s=%s: %s", event, document_text(choice, "option"),
				  document_text(choice, "effect"));
	command_print_effects("          ", choice);
}

static void
print_change(const json_t *change)
{
	const char *event = document_text(change, "event");
	const json_t *instead = json_object_get(change, "instead");
	bool pauses = document_is(change, "option", "pause");

	command_print("    %s: %s", event, document_text(change, "what"));
	if (pauses)
		command_print("      would PAUSE%s%s", document_text(change, "paused_by") ? ", by " : "",
					  document_text(change, "paused_by") ? document_text(change, "paused_by") : "");
	else if (document_text(change, "option"))
		command_print("      %s=%s, by %s", event, document_text(change, "option"),
					  document_text(change, "by"));
	if (document_text(change, "hint"))
		command_print("      hint: %s", document_text(change, "hint"));
	command_print_effects("          ", change);
	DOCUMENT_EACH(view, change, "views")
		command_print(
			"      view %s reads the column: it is made again, or pauses the target if it is no longer valid",
			json_string_value(view));
	if (instead)
		print_choice(document_text(instead, "event"), instead);
	DOCUMENT_EACH(choice, change, "options")
		print_choice(event, choice);
	if (document_flag(change, "rewrites"))
		puts("      the rewritten rows follow, in the same transaction");
	if (document_text(change, "copies"))
		command_print("      %s a re-copy of \"%s\" from the source", pauses ? "may take" : "takes",
					  document_text(change, "copies"));
}

static void
print_target(const char *name, const json_t *target)
{
	const char *file = NULL;

	command_print("target \"%s\": %s", name,
				  document_flag(target, "pauses") ? "would pause" : "goes on");
	if (document_text(target, "unreachable"))
		command_print("  It could not be read, and is taken to be a fresh copy of the source. %s",
					  document_text(target, "unreachable"));
	DOCUMENT_EACH(what, target, "earlier")
		command_print("  Undecided before the migration, and not considered here: %s",
					  json_string_value(what));
	DOCUMENT_EACH(change, target, "changes")
	{
		if (!document_is(change, "file", file))
			command_print("  %s", file = document_text(change, "file"));
		print_change(change);
	}
	if (file == NULL)
		puts("  No replicated table changes.");
	DOCUMENT_EACH(object, target, "objects")
	{
		if (object_at == 0)
			puts("  Beside the stream, it would also:");
		command_print("    %s %s", document_text(object, "action"),
					  document_text(object, "object"));
	}
	putchar('\n');
}

/*
 * Picks the option to suggest. It prefers one that discards nothing, and among those the one that
 * the preset "follow" takes.
 */
static const char *
suggest(const json_t *pending)
{
	const json_t *options = json_object_get(pending, "options");
	Event event;

	if (!event_parse(document_text(pending, "event"), &event))
		return NULL;
	DOCUMENT_EACH(choice, pending, "options")
		if (!document_text(choice, "discards") &&
			document_is(choice, "option", option_name(event_info(event)->follow)))
			return document_text(choice, "option");
	DOCUMENT_EACH(choice, pending, "options")
		if (!document_text(choice, "discards"))
			return document_text(choice, "option");
	return document_text(json_array_get(options, 0), "option");
}

static void
add_option(Buffer *command, const char *name, const char *value)
{
	if (value)
		buffer_format(command, " %s %s", name, text_shell_word(command->ctx, value));
}

static void
print_approving_command(const void *ctx, const Arguments *arguments, const json_t *report)
{
	json_t *answers = document_object(ctx);
	Buffer command = buffer_make(ctx);
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(report, "targets"), key, value)
		DOCUMENT_EACH(pending, value, "pending")
			if (json_object_get(pending, "instead"))
				document_set_text(answers, event_name(EVENT_RENAME_TABLE),
								  option_name(OPTION_RENAME));
			else
				document_set_text(answers, document_text(pending, "event"), suggest(pending));
	if (json_object_size(answers) == 0)
		return;
	add_option(&command, "-c", arguments->config_path);
	add_option(&command, "--target", arguments->target);
	add_option(&command, "--schema", arguments->schema);
	add_option(&command, "--scratch", arguments->scratch ? "URL" : NULL);
	buffer_add_text(&command, arguments->single_transaction ? " --single-transaction" : "");
	for (int i = 0; i < arguments->operands.count; i++)
		buffer_format(&command, " %s", text_shell_word(ctx, arguments->operands.items[i]));
	for (int i = 0; i < arguments->with.count && !arguments->approve; i++)
		add_option(&command, "--with", arguments->with.items[i]);
	json_object_foreach(answers, key, value)
		buffer_format(&command, " --with %s=%s", key, json_string_value(value));
	puts("To decide beforehand, so that production goes on, choose the options and run:");
	command_print("  driftline plan%s --approve", buffer_text(&command));
}

void
plan_print(const void *ctx, const Arguments *arguments, const json_t *report)
{
	const char *name;
	json_t *target;

	json_object_foreach(json_object_get(report, "targets"), name, target)
		print_target(name, target);
	if (document_flag(report, "pauses"))
		print_approving_command(ctx, arguments, report);
	else
		puts("Every target goes on without a decision.");
}
