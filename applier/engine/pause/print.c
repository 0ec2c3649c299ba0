#include "engine/pause/print.h"

#include "base/buffer.h"
#include "model/event.h"

/* A migration can have hundreds of changes of one kind, each with the same options. */
#define DETAILED_PER_EVENT 10

static void
print_line(Buffer *out, const char *lead, const char *text)
{
	if (text)
		buffer_format(out, "%s%s\n", lead, text_printable(out->ctx, text));
}

static void
print_sql(Buffer *out, const char *lead, const json_t *owner, const char *key)
{
	DOCUMENT_EACH(statement, owner, key)
		print_line(out, lead, text_format(out->ctx, "%s;", json_string_value(statement)));
}

static void
print_choice(Buffer *out, const char *event, const json_t *choice)
{
	print_line(out, "    ",
			   text_format(out->ctx, "%s=%s: %s", event, document_text(choice, "option"),
						   document_text(choice, "effect")));
	print_sql(out, "        ", choice, "sql");
	print_line(out, "        DISCARDS ", document_text(choice, "discards"));
}

static void
print_options(Buffer *out, const json_t *pending)
{
	const json_t *instead = json_object_get(pending, "instead");

	print_line(out, "    paused by ", document_text(pending, "paused_by"));
	print_line(out, "    hint: ", document_text(pending, "hint"));
	if (instead)
		print_choice(out, document_text(instead, "event"), instead);
	DOCUMENT_EACH(choice, pending, "options")
		print_choice(out, document_text(pending, "event"), choice);
}

static void
print_pending(Buffer *out, const json_t *report, bool is_hold)
{
	size_t total = 0;
	int counts[ALL_EVENTS] = {0};
	TextList kinds = {0};
	bool shortened = false;
	Event event;

	DOCUMENT_EACH(pending, report, "pending")
	{
		if (document_flag(pending, "held") != is_hold)
			continue;
		total++;

		bool detailed = !event_parse(document_text(pending, "event"), &event) ||
						++counts[event] <= DETAILED_PER_EVENT;

		print_line(out, detailed || !shortened ? "\n  " : "  ",
				   text_format(out->ctx, "%s: %s", document_text(pending, "event"),
							   document_text(pending, "what")));
		if (detailed)
			print_options(out, pending);
		shortened |= !detailed;
	}
	if (total < 2)
		return;
	for (event = 0; event < ALL_EVENTS; event++)
		if (counts[event])
			text_list_add(out->ctx, &kinds,
						  text_format(out->ctx, "%d %s", counts[event], event_name(event)));
	buffer_format(out,
				  "\n  In all, %zu changes need a decision: %s.\n"
				  "  An answer covers all of its kind, unless --table or --column narrows it.\n",
				  total, text_list_join(out->ctx, &kinds, ", "));
	if (shortened)
		buffer_add_text(out,
						"  \"resume --dry-run\" with an answer shows the SQL for every one.\n");
}

static void
print_rejection(Buffer *out, const json_t *rejection)
{
	bool is_begun = json_object_get(rejection, "sql") != NULL;
	const char *key = is_begun ? "sql" : "needs";

	print_line(out, "\n  error: ", document_text(rejection, "message"));
	print_line(out, "  detail: ", document_text(rejection, "detail"));
	print_line(out, "  values: ", document_text(rejection, "values"));
	print_line(out, "  hint: ", document_text(rejection, "hint"));
	if (json_object_get(rejection, "changes"))
		buffer_add_text(out, "\n  At the source:\n");
	DOCUMENT_EACH(change, rejection, "changes")
		print_line(out, "    ",
				   text_format(out->ctx, "%s (%s: %s)", document_text(change, "what"),
							   document_text(change, "event"), document_text(change, "option")));
	if (json_object_get(rejection, key))
		print_line(out, "\n  ", is_begun ? "Still to run:" : "The target table needs:");
	print_sql(out, "    ", rejection, key);
}

static void
print_heading(Buffer *out, const json_t *pause)
{
	const char *table = document_text(pause, "table");
	const char *lsn = document_text(pause, "lsn");

	if (table)
		buffer_format(out, "  Table \"%s\" is held. It has waited since %s, ",
					  text_printable(out->ctx, table), document_text(pause, "since"));
	else
		buffer_format(out, "  Paused since %s, ", document_text(pause, "since"));
	if (lsn)
		buffer_format(out,
					  "before the source transaction that committed at %s (LSN %s).\n"
					  "  All earlier transactions are applied%s, and %s.\n",
					  document_text(pause, "committed"), lsn, table ? " to it" : "",
					  document_flag(pause, "partial")
						  ? "a first part of this one, since the target cannot roll back its DDL"
						  : "none of this one");
	else
		print_line(out, "during the ",
				   text_format(out->ctx, "%s.", document_text(pause, "during")));
	if (table)
		buffer_format(out, "  The other tables go on, %s. This one is copied when it resumes.\n",
					  document_is(pause, "reason", "max_retained_wal")
						  ? "to keep the slot within max_retained_wal"
						  : "as pause_scope says");
}

/* Our own limit is always below the server's. */
static const char *
describe_limit(const void *ctx, const json_t *report, const json_t *wal)
{
	int64_t limit = document_integer(report, "max_retained_bytes");

	if (limit > 0)
		return text_format(ctx, "of the %s that max_retained_wal allows",
						   text_bytes(ctx, (double) limit));
	if (json_is_null(json_object_get(wal, "headroom_bytes")))
		return "with no limit";
	return text_format(ctx, "and will give up the slot after %s more",
					   text_bytes(ctx, (double) document_integer(wal, "headroom_bytes")));
}

static void
print_pause(Buffer *out, const json_t *report, const json_t *wal)
{
	const json_t *pause = json_object_get(report, "pause");

	print_heading(out, pause);
	print_pending(out, report, document_text(pause, "table") != NULL);
	print_rejection(out, json_object_get(pause, "error"));
	if (wal)
		buffer_format(out, "\n  The source retains %s of WAL for this target, %s.\n",
					  text_bytes(out->ctx, (double) document_integer(wal, "retained_bytes")),
					  describe_limit(out->ctx, report, wal));
	DOCUMENT_EACH(command, pause, "commands")
	{
		buffer_format(out, "%s  To %s:\n", command_at ? "" : "\n",
					  document_text(command, "purpose"));
		print_line(out, "    ", document_text(command, "command"));
	}
}

char *
pause_print(const void *ctx, const json_t *report)
{
	Buffer out = buffer_make(ctx);

	if (!document_text(json_object_get(report, "pause"), "table"))
		print_pause(&out, report, json_object_get(report, "wal"));
	DOCUMENT_EACH(hold, report, "held")
	{
		buffer_add_text(&out, out.length > 0 ? "\n" : "");
		print_pause(&out, hold, NULL);
	}
	return buffer_text(&out);
}
