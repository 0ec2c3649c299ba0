#include "strategy/rules/offer.h"

#include "base/text.h"

static const char *const preset_names[] = {
	[PRESET_UNSET] = "",
	[PRESET_SAFE] = "safe",
	[PRESET_FOLLOW] = "follow",
	[PRESET_PAUSE] = "pause",
};

const char *
offer_preset_name(Preset preset)
{
	return preset_names[preset];
}

static Option
resolve_ignore(Event event, Option option)
{
	return option == OPTION_IGNORE ? event_info(event)->ignore : option;
}

const char *
offer_refusal(Scope scope, Event event, Option option)
{
	option = resolve_ignore(event, option);
	if (!event_has_option(event, option))
		return "the event has no such option";
	if (event >= STRATEGY_EVENTS || option == event_info(event)->ignore)
		return NULL;
	if (scope.config->read_mode->blind[event])
		return scope.config->read_mode->blind[event];
	if (option == OPTION_PAUSE)
		return NULL;
	if (scope.target->capabilities->cannot[event])
		return scope.target->capabilities->cannot[event];
	if (event == EVENT_RENAME_COLUMN && scope.rule && scope.rule->transform)
		return "the rule's transform script knows the columns by name";
	return NULL;
}

static Option
preset_option(Preset preset, Event event)
{
	if (preset == PRESET_PAUSE)
		return OPTION_PAUSE;
	return preset == PRESET_FOLLOW ? event_info(event)->follow : event_info(event)->safe;
}

/* What one level chooses, if it does. */
static bool
choose(const void *ctx, const Strategy *strategy, Event event, const char *level, const char *name,
	   InForce *choice)
{
	if (strategy->options[event])
	{
		choice->option = strategy->options[event];
		choice->origin = text_format(ctx, "strategy of %s \"%s\"", level, name);
	}
	else if (strategy->preset)
	{
		choice->option = preset_option(strategy->preset, event);
		choice->preset = strategy->preset;
		choice->origin = text_format(ctx, "preset \"%s\" of %s \"%s\"",
									 offer_preset_name(strategy->preset), level, name);
	}
	return choice->option != OPTION_UNSET;
}

InForce
offer_in_force(const void *ctx, Scope scope, Event event)
{
	const Rule *rule = scope.rule;
	InForce choice = {0};

	if (event >= STRATEGY_EVENTS)
		return (InForce){.option = OPTION_PAUSE, .origin = "no strategy covers this event"};
	if (!(rule && choose(ctx, &rule->strategy, event, "rule", rule->match, &choice)) &&
		!choose(ctx, &scope.target->strategy, event, "target", scope.target->name, &choice))
	{
		choice.option = preset_option(PRESET_SAFE, event);
		choice.preset = PRESET_SAFE;
		choice.origin = "default preset \"safe\"";
	}
	if (offer_refusal(scope, event, choice.option))
	{
		choice.wanted = choice.option;
		choice.option = offer_refusal(scope, event, OPTION_PAUSE) ? OPTION_IGNORE : OPTION_PAUSE;
	}
	choice.option = resolve_ignore(event, choice.option);
	return choice;
}
