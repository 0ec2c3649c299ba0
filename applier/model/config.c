#include "model/config.h"

static bool
is_excluded(const Config *config, const char *table)
{
	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		if (rule->excludes && pattern_matches(rule->pattern, table) == MATCH_YES)
			return true;
	return false;
}

bool
config_selects(const Config *config, const char *table)
{
	if (config_is_capture(config))
	{
		for (int i = 0; i < config->ntargets; i++)
			if (config_selects(config->targets[i].config, table))
				return true;
		return false;
	}
	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		if (!rule->excludes && pattern_matches(rule->pattern, table))
			return !is_excluded(config, table);
	return false;
}
