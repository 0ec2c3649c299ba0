/* "driftline strategies". The text is printed from the JSON document, so the two agree. */
#include "cli/strategies.h"

#include <stdio.h>

#include "strategy/rules/offer.h"

static void
describe_option(json_t *description, Scope scope, Event event, Option option)
{
	const char *refusal = offer_refusal(scope, event, option);

	if (refusal)
		document_set_text(json_object_get(description, "missing"), option_name(option), refusal);
	else
		document_append(description, "offered", document_string(option_name(option)));
}

static json_t *
describe_event(const void *ctx, Scope scope, Event event)
{
	const EventInfo *info = event_info(event);
	InForce in_force = offer_in_force(ctx, scope, event);
	json_t *description = document_object(ctx);

	document_set_text(description, "in_force", option_name(in_force.option));
	document_set_text(description, "origin", in_force.origin);
	if (in_force.wanted)
		document_set_text(description, "fell_back_from", option_name(in_force.wanted));
	json_object_set_new(description, "offered", json_array());
	json_object_set_new(description, "missing", json_object());
	describe_option(description, scope, event, OPTION_PAUSE);
	if (info->ignore != OPTION_IGNORE)
	{
		describe_option(description, scope, event, OPTION_IGNORE);
		document_set_text(description, "ignore_means", option_name(info->ignore));
	}
	json_object_set_new(description, "effects", json_pack("{ss}", "pause", "stop, and ask"));
	for (const EventOption *each = info->options; each->option; each++)
	{
		describe_option(description, scope, event, each->option);
		document_set_text(json_object_get(description, "effects"), option_name(each->option),
						  each->effect);
	}
	return description;
}

/* Leaves out the events that are as in "above", which may be NULL. */
static json_t *
describe_events(const void *ctx, Scope scope, const json_t *above)
{
	json_t *events = document_object(ctx);

	for (Event event = 0; event < STRATEGY_EVENTS; event++)
	{
		json_t *description = describe_event(ctx, scope, event);
		const json_t *usual = json_object_get(above, event_name(event));
		const char *key;
		json_t *value;

		if (json_equal(description, usual))
			continue;

		/* There may be thousands of rules, so they share what they can with their target. */
		json_object_foreach(description, key, value)
			if (json_equal(value, json_object_get(usual, key)))
				json_object_set(description, key, json_object_get(usual, key));
		json_object_set(events, event_name(event), description);
	}
	return events;
}

static json_t *
describe_target(const void *ctx, const TargetConfig *target)
{
	const Config *config = target->config;
	json_t *description = document_object(ctx);
	json_t *events = describe_events(ctx, (Scope){config, target, NULL}, NULL);

	document_set_text(description, "driver", target->capabilities->name);
	json_object_set(description, "events", events);
	json_object_set_new(description, "rules", json_array());
	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
	{
		void *scratch = memory_context(ctx);
		json_t *differing = describe_events(scratch, (Scope){config, target, rule}, events);

		if (json_object_size(differing) > 0)
		{
			json_t *item = document_append(description, "rules", json_object());

			document_set_text(item, "match", rule->match);
			document_set_integer(item, "line", rule->line);
			json_object_set(item, "events", differing);
		}
		talloc_free(scratch);
	}
	return description;
}

static void
print_row(const char *event, const char *in_force, const char *offered, const char *origin)
{
	printf("  %-15s %-20s %-40s %s\n", event, in_force, offered, origin);
}

static const char *
list_offered(const void *ctx, const json_t *event)
{
	const char *ignore_means = document_text(event, "ignore_means");
	TextList shown = {0};

	DOCUMENT_EACH(item, event, "offered")
	{
		const char *option = json_string_value(item);

		if (text_equal(option, ignore_means))
			text_list_add(ctx, &shown, text_format(ctx, "%s (= ignore)", option));
		else if (!ignore_means || !text_equal(option, "ignore"))
			text_list_add(ctx, &shown, option);
	}
	return text_list_join(ctx, &shown, ", ");
}

static void
print_event(const void *ctx, const char *name, const json_t *event)
{
	const char *in_force = document_text(event, "in_force");
	const char *wanted = document_text(event, "fell_back_from");
	const char *option;
	json_t *reason;

	print_row(name, in_force, list_offered(ctx, event),
			  text_printable(ctx, document_text(event, "origin")));
	if (wanted)
		printf("    falls back from \"%s\" to \"%s\"\n", wanted, in_force);
	json_object_foreach(json_object_get(event, "missing"), option, reason)
		printf("    \"%s\" is not offered: %s\n", option, json_string_value(reason));
}

static void
print_events(const void *ctx, const json_t *owner)
{
	void *scratch = memory_context(ctx);
	const char *name;
	json_t *event;

	print_row("EVENT", "IN FORCE", "OFFERED", "FROM");
	json_object_foreach(json_object_get(owner, "events"), name, event)
		print_event(scratch, name, event);
	talloc_free(scratch);
}

static void
print_report(const void *ctx, const json_t *report)
{
	const char *name;
	json_t *target;

	printf("read mode %s\n", document_text(report, "read_mode"));
	json_object_foreach(json_object_get(report, "targets"), name, target)
	{
		const char *printable = text_printable(ctx, name);

		printf("\ntarget \"%s\" (%s)\n", printable, document_text(target, "driver"));
		print_events(ctx, target);
		DOCUMENT_EACH(rule, target, "rules")
		{
			printf("\ntarget \"%s\", where rule \"%s\" (line %d) differs\n", printable,
				   text_printable(ctx, document_text(rule, "match")),
				   (int) document_integer(rule, "line"));
			print_events(ctx, rule);
		}
	}
}

json_t *
strategies_describe(const void *ctx, const Arguments *arguments)
{
	json_t *report = document_object(ctx);
	json_t *targets = document_object(ctx);

	for (int i = 0; i < arguments->ntargets; i++)
		json_object_set(targets, arguments->targets[i].name,
						describe_target(ctx, &arguments->targets[i]));
	document_set_text(report, "read_mode", arguments->config->read_mode->name);
	json_object_set(report, "targets", targets);
	return report;
}

ExitStatus
command_strategies(const void *ctx, const Arguments *arguments)
{
	const json_t *report = strategies_describe(ctx, arguments);

	if (arguments->json)
		puts(document_print(ctx, report));
	else
		print_report(ctx, report);
	return EXIT_DONE;
}
