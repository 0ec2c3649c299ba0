/* Which options are offered, and which is in force: the one source for validation and display. */
#ifndef STRATEGY_RULES_OFFER_H
#define STRATEGY_RULES_OFFER_H

#include "model/config.h"

/* Why the option is not offered, as a clause; NULL if it is. "ignore" may stand for another. */
const char *offer_refusal(Scope scope, Event event, Option option);

typedef struct InForce
{
	Option option;		/* never the "ignore" that stands for another option */
	const char *origin; /* such as: preset "safe" of target "reports" */
	Option wanted;		/* what a preset would have taken, if it had to fall back; else unset */
	Preset preset;		/* that chose it; unset if the option was named */
} InForce;

/* The rule's options win, then its preset, the target's options, its preset, and "safe". */
InForce offer_in_force(const void *ctx, Scope scope, Event event);

const char *offer_preset_name(Preset preset);

#endif
