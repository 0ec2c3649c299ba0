/* "strategy", of a target or of a rule. */
#include "config/parts.h"
#include "strategy/rules/offer.h"

static bool
read_preset(Reader *reader, const Node *node, Preset *preset)
{
	TextList names = {0};
	int index;

	for (Preset each = PRESET_SAFE; each <= PRESET_PAUSE; each++)
		text_list_add(reader->scratch, &names, offer_preset_name(each));
	if (!node_word(reader, node, "preset", &names, &index))
		return false;
	*preset = (Preset) (PRESET_SAFE + index);
	return true;
}

/* The names of the event's options; with a scope, only those that are offered there. */
static TextList
list_options(const Reader *reader, Event event, const Scope *scope)
{
	TextList names = {0};

	for (Option option = OPTION_PAUSE; option < ALL_OPTIONS; option++)
		if ((option == OPTION_IGNORE || event_has_option(event, option)) &&
			!(scope && offer_refusal(*scope, event, option)))
			text_list_add(reader->scratch, &names, option_name(option));
	return names;
}

static bool
read_option(Reader *reader, const Node *node, Event event, Option *option)
{
	TextList names = list_options(reader, event, NULL);
	const char *what = text_format(reader->scratch, "%s option", event_name(event));
	int index;

	return node_word(reader, node, what, &names, &index) &&
		   option_parse(names.items[index], option);
}

static bool
check_offered(Reader *reader, const Node *node, Scope scope, Event event, Option option)
{
	const char *refusal = offer_refusal(scope, event, option);

	if (refusal == NULL)
		return true;

	TextList offered = list_options(reader, event, &scope);

	reader_format(reader, node->line, "\"%s: %s\" is not offered for target \"%s\": %s",
				  event_name(event), option_name(option), scope.target->name, refusal);
	return error_hint(reader->error, "Offered here: %s.",
					  text_list_join(reader->scratch, &offered, ", "));
}

bool
config_strategy_read(Reader *reader, const Node *node, const Config *config,
					 const TargetConfig *target, const Rule *rule, Strategy *strategy)
{
	const TargetConfig *targets = target ? target : config->targets;
	int ntargets = target ? 1 : config->ntargets;
	const Node *preset;
	const Node *options[STRATEGY_EVENTS];
	Field fields[STRATEGY_EVENTS + 2] = {{"preset", &preset, false}};

	if (node == NULL)
		return true;
	if (node->kind == NODE_TEXT || node->kind == NODE_NULL)
		return read_preset(reader, node, &strategy->preset);
	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		fields[event + 1] = (Field){event_name(event), &options[event], false};
	if (!node_fields(reader, node, "the strategy", fields) ||
		(preset && !read_preset(reader, preset, &strategy->preset)))
		return false;
	for (Event event = 0; event < STRATEGY_EVENTS; event++)
	{
		if (options[event] == NULL)
			continue;
		if (!read_option(reader, options[event], event, &strategy->options[event]))
			return false;
		for (int i = 0; i < ntargets; i++)
			if ((!rule || rule_is_for(rule, &targets[i])) &&
				!check_offered(reader, options[event], (Scope){config, &targets[i], rule}, event,
							   strategy->options[event]))
				return false;
	}
	return true;
}
