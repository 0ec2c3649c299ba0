#include "engine/apply/lapse.h"

#include <sys/param.h>

#include "engine/hold/gap.h"
#include "strategy/rules/selection.h"

/* Whether the event awaited a decision about the table, or has been given the answer "ignore". */
static bool
may_be_ignored(const State *state, const Mapping *mapping, Event event)
{
	Topic change = {event, mapping->source->qualified, NULL, mapping->id};
	bool may = false;

	for (int i = 0; state->pause && i < state->pause->npending; i++)
		may |= state->pause->pending[i].topic.event == event &&
			   state->pause->pending[i].topic.mapping_id == mapping->id;
	for (int i = 0; i < state->ndecisions; i++)
		may |=
			decision_find(state->decisions[i], change, 1U << OPTION_IGNORE, true) != OPTION_UNSET;
	return may;
}

static Option
option_for_truncate(const Pass *pass, const Mapping *mapping)
{
	SCOPED void *ctx = memory_context(pass);
	Scope scope = selection_of(ctx, pass->planner->scope, mapping->source).scope;

	return offer_in_force(ctx, scope, EVENT_TRUNCATE).option;
}

bool
lapse_risks_rows(const Pass *pass, const Mapping *mapping)
{
	return option_for_truncate(pass, mapping) == OPTION_IGNORE ||
		   may_be_ignored(pass->state, mapping, EVENT_TRUNCATE) ||
		   may_be_ignored(pass->state, mapping, EVENT_KEYLESS_UPDATE);
}

bool
lapse_make_up(Pass *pass, Mapping *mapping, Position from, const char *reason, Error *error)
{
	Head *head = &pass->state->head;

	if (!mapping_is_replicated(mapping))
		return true;
	planner_want_copy(pass->planner, mapping, true);
	mapping->preserved_rows |=
		lapse_risks_rows(pass, mapping) || option_for_truncate(pass, mapping) == OPTION_PAUSE;

	/* The scan finds how the table has been altered or renamed. */
	head->scan = MAX(head->scan, SCAN_RULES);

	/* A held table's gap is marked when it is released. */
	return pass->planning || mapping->state == MAPPING_HELD ||
		   gap_mark(pass->state->target, mapping, from, reason, error);
}
