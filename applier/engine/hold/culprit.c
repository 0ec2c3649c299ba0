#include "engine/hold/culprit.h"

#include "base/failpoint.h"
#include "strategy/held.h"
#include "strategy/plan_hold.h"

typedef struct Search
{
	const void *ctx;
	const State *state;
	const Pause *pause;
	Culprits found;
} Search;

/* Returns false if it is no table that can be held. */
static bool
resolve(Catalog *catalog, TableIdentity *table)
{
	const Mapping *mapping = plan_hold_find(catalog, *table);

	table->mapping_id = mapping ? mapping->id : 0;
	if (mapping == NULL)
		return table->oid != 0;
	table->oid = mapping->source->oid ? mapping->source->oid : table->oid;
	return mapping->state == MAPPING_ACTIVE || mapping->state == MAPPING_DESELECTED ||
		   mapping->state == MAPPING_HELD;
}

bool
culprit_is_same(const Culprit *culprit, TableIdentity table)
{
	return culprit->table.mapping_id == table.mapping_id &&
		   (table.mapping_id || culprit->table.oid == table.oid);
}

static Culprit *
find_culprit(const Search *search, TableIdentity table)
{
	for (int i = 0; i < search->found.count; i++)
		if (culprit_is_same(&search->found.items[i], table))
			return &search->found.items[i];
	return NULL;
}

/* Its pause starts as the whole one's heading, and borrows from that. */
static Culprit *
add_culprit(Search *search, TableIdentity table, const char *name)
{
	if (!resolve(search->state->catalog, &table))
		return NULL;

	const Mapping *mapping = catalog_get(search->state->catalog, table.mapping_id);
	Culprit *culprit = find_culprit(search, table);

	if (culprit)
		return culprit;
	culprit = APPEND(search->ctx, search->found.items, search->found.count);
	*culprit = (Culprit){table, NEW(search->ctx, Hold), decision_new(search->ctx)};

	Pause *part = culprit->hold->pause = NEW(culprit->hold, Pause);

	*part = *search->pause;
	part->table = text_copy(part, mapping ? mapping->source->qualified : name);
	part->pending = NULL;
	part->rejection = NULL;
	part->expected = NULL;
	part->npending = part->nexpected = 0;
	return culprit;
}

static bool
expects(const Culprit *culprit, int64_t mapping_id)
{
	const Pause *pause = culprit->hold->pause;

	for (int i = 0; i < pause->npending; i++)
		if (pause->pending[i].topic.mapping_id == mapping_id)
			return true;
	return culprit->table.mapping_id == mapping_id ||
		   (pause->rejection && pause_rejected_mapping(pause) == mapping_id);
}

static void
add_expected(const Search *search, const Culprit *culprit, const Decision *decision)
{
	Pause *part = culprit->hold->pause;
	const ByHand *done = decision_by_hand(decision, culprit->table.mapping_id);

	for (int i = 0; i < search->pause->nexpected; i++)
		if (expects(culprit, search->pause->expected[i].mapping_id))
			*APPEND(part, part->expected, part->nexpected) = search->pause->expected[i];
	if (done)
		decision_add_by_hand(culprit->answers, done);
}

/* That a table waits for another matters only once its own changes have been answered. */
static void
hide_waiting(Pause *part)
{
	int own = 0;

	for (int i = 0; i < part->npending; i++)
		if (!pending_awaits_release(&part->pending[i]))
			part->pending[own++] = part->pending[i];
	part->npending = own > 0 ? own : part->npending;
}

/* An answer passes to the hold only for the very change that it has settled. */
static void
add_answer(const Search *search, const Ruling *ruling, const Decision *decision)
{
	Topic topic = {ruling->event, ruling->table, ruling->column, ruling->mapping_id};
	TableIdentity table = ruling->subject;
	unsigned option = 1U << ruling->option;
	const Culprit *culprit =
		decision_find(decision, topic, option, true) && resolve(search->state->catalog, &table)
			? find_culprit(search, table)
			: NULL;

	if (culprit)
		decision_add(culprit->answers, (Topic){topic.event, topic.table, topic.column},
					 ruling->option, decision_find(decision, topic, option, false) != OPTION_UNSET)
			->by = text_copy(culprit->answers, decision_origin(decision, topic, ruling->option));
}

Culprits
culprit_find_all(const void *ctx, const State *state, const Planner *planner, const Pause *pause)
{
	Search search = {ctx, state, pause};
	Rejection *rejection = pause->rejection;
	Culprit *culprit;

	for (int i = 0; i < pause->npending; i++)
	{
		const Ruling *ruling = &planner->pending.items[i];

		if (!(culprit = add_culprit(&search, ruling->subject, ruling->table)))
			return (Culprits){0};

		Pause *part = culprit->hold->pause;

		*APPEND(part, part->pending, part->npending) = pause->pending[i];
	}
	if (rejection)
	{
		TableIdentity table = {rejection->mapping_id, rejection->oid};

		if (!(culprit = add_culprit(&search, table, rejection->table)))
			return (Culprits){0};
		culprit->hold->pause->rejection = rejection;
	}
	for (int i = 0; i < search.found.count; i++)
	{
		add_expected(&search, &search.found.items[i], planner->decision);
		hide_waiting(search.found.items[i].hold->pause);
	}
	for (int i = 0; i < planner->decided.count; i++)
		add_answer(&search, &planner->decided.items[i], planner->decision);
	return search.found;
}

Culprits
culprit_of_journal(const void *ctx, const State *state, const Pause *pause)
{
	Search search = {ctx, state, pause};
	const Journal *journal = state->journal;
	Steps steps;

	if (!journal_steps(ctx, journal, &steps) || journal->done >= steps.count)
		return search.found;

	int64_t id = steps.items[journal->done].mapping_id;

	/* Until a table has been dropped or renamed, its name is not free as the mappings say. */
	for (int i = journal->done; i < steps.count; i++)
		if (steps.items[i].mapping_id != id || steps.items[i].kind == STEP_DROP ||
			steps.items[i].kind == STEP_RENAME)
			return search.found;

	Culprit *culprit = add_culprit(&search, (TableIdentity){id}, NULL);

	if (culprit == NULL)
		return search.found;

	Hold *hold = culprit->hold;

	hold->pause->rejection = pause->rejection;
	hold->pause->expected = pause->expected;
	hold->pause->nexpected = pause->nexpected;
	hold->journal = journal_load(hold, document_own(hold, journal_save(journal)));
	return search.found;
}

bool
culprit_must_be_held(const State *state, const Culprit *culprit)
{
	const Mapping *mapping = catalog_get(state->catalog, culprit->table.mapping_id);

	return (mapping && mapping->state == MAPPING_HELD) || hold_is_blocked(culprit->hold);
}

static bool
add_history(State *state, const Pause *pause, Error *error)
{
	json_t *entry = document_object(pause);

	document_set_text(entry, "event", "hold");
	document_set_text(entry, "table", pause->table);
	document_set_text(
		entry, "what",
		text_format(pause, "Table \"%s\" was held%s, and the others went on.", pause->table,
					text_equal(pause->reason, HOLD_FOR_WAL)
						? ", since its pause was making the source retain too much WAL"
						: ""));
	document_set_text(entry, "by", pause->reason);
	if (pause->committed)
		document_set_text(entry, "lsn", position_print(pause, pause->position));
	return state_add_history(state, entry, error);
}

/*
 * Only a table that has every row before the position, and none after it, can replay from there.
 * One that is held again while it replays is copied, so that it cannot go round in circles.
 */
static json_t *
save_for_replay(const State *state, const Culprit *culprit)
{
	const Mapping *mapping = plan_hold_find(state->catalog, culprit->table);
	bool may_replay = state->head.epoch && !state->head.replay.until && !state->bookmark &&
					  culprit->hold->pause->committed && !culprit->hold->journal && mapping &&
					  mapping->state == MAPPING_ACTIVE && !mapping_awaits_copy(mapping) &&
					  !mapping->tenant;

	return may_replay ? document_own(culprit->hold, mapping_save(mapping)) : NULL;
}

bool
culprit_hold(State *state, Planner *planner, const Culprit *culprit, bool planning, Error *error)
{
	Hold *hold = culprit->hold;
	Pause *pause = hold->pause;

	hold->earlier = save_for_replay(state, culprit);

	const Mapping *mapping = plan_hold(planner, culprit->table, pause->table);
	const Hold *earlier = state_find_hold(state, mapping->id);
	const Decision *answers = culprit->answers;

	if (planning)
		return true;
	hold->mapping_id = mapping->id;
	hold->from = earlier ? earlier->from : state->head.position;
	pause->subject = hold_subject(pause, mapping->id);
	pause->serial = ++state->head.pauses;
	pause->reason = earlier ? text_copy(pause, earlier->pause->reason) : pause->reason;
	state->holds_changed = true;
	failpoint("hold");
	return state_write_hold(state, hold, error) && (earlier || add_history(state, pause, error)) &&
		   ((answers->nanswers == 0 && answers->nby_hand == 0) ||
			state_write_new(state->target, KEY_DECISION, pause->subject, decision_save(answers),
							error));
}
