#include "strategy/planner_internal.h"

#include "model/decision.h"

Planner *
planner_new(const void *ctx, Scope scope, Catalog *catalog)
{
	Planner *planner = NEW(ctx, Planner);

	planner->scope = scope;
	planner->catalog = catalog;
	planner->private = NEW(planner, PlannerPrivate);
	planner->private->scratch = memory_context(planner);
	planner->private->inspected = document_object(planner);
	return planner;
}

void *
planner_begin(Planner *planner)
{
	if (planner->private->continues)
		return planner->private->scratch;
	catalog_end_edits(planner->catalog);
	talloc_free_children(planner->private->scratch);
	planner->steps = (Steps){0};
	return planner->private->scratch;
}

static bool
concerns(const Ruling *ruling, const Question *question)
{
	return ruling->event == question->event && text_equal(ruling->table, question->table) &&
		   text_equal(ruling->column, question->column);
}

static TableIdentity
subject_of(const Planner *planner, const Question *question)
{
	const Mapping *mapping = catalog_get(planner->catalog, question->mapping_id);
	TableIdentity sighted = planner->private->subject;

	if (sighted.mapping_id || sighted.oid)
		return sighted;
	if (mapping == NULL)
		CATALOG_EACH(each, planner->catalog)
			if (each->state == MAPPING_ACTIVE &&
				text_equal(each->source->qualified, question->table))
				mapping = each;
	return mapping ? (TableIdentity){mapping->id, mapping->source->oid} : sighted;
}

static Ruling *
add_ruling(Planner *planner, Rulings *list, const Question *question, Option option,
		   const char *origin)
{
	Ruling *ruling = APPEND(planner, list->items, list->count);

	*ruling = (Ruling){
		.event = question->event,
		.option = option,
		.table = text_copy(planner, question->table),
		.column = text_copy(planner, question->column),
		.what = text_copy(planner, question->what),
		.origin = text_copy(planner, origin),
		.hint = text_copy(planner, question->hint),
		.mapping_id = question->mapping_id,
		.column_id = question->column_id,
		.subject = subject_of(planner, question),
	};
	return ruling;
}

static bool
is_offered(Scope scope, const Question *question, Option option)
{
	if ((question->unavailable & 1U << option) || !event_has_option(question->event, option))
		return false;
	return question->event >= STRATEGY_EVENTS || !offer_refusal(scope, question->event, option);
}

static const char *
discards(Planner *planner, const Question *question, Option option)
{
	const char *thing = question->column ? "the column's values" : "the target table and its rows";

	switch (option)
	{
		case OPTION_DROP:
		case OPTION_REPLACE:
			return thing;
		case OPTION_TRUNCATE:
			return question->keeps_rows ? NULL : "those rows of the target table";
		case OPTION_DISCARD:
			return "the rows and values that only the target has";
		case OPTION_AS_DROP:
			return text_format(planner, "the target table of \"%s\", if drop_table says drop",
							   question->table);
		default:
			return NULL;
	}
}

static void
add_pending(Planner *planner, Scope scope, const Question *question, const char *origin)
{
	for (int i = 0; i < planner->pending.count; i++)
		if (concerns(&planner->pending.items[i], question))
			return;

	Ruling *ruling = add_ruling(planner, &planner->pending, question, OPTION_PAUSE, origin);

	for (const EventOption *each = event_info(question->event)->options; each->option; each++)
		if (is_offered(scope, question, each->option))
			*APPEND(planner, ruling->choices, ruling->nchoices) = (Choice){
				.option = each->option, .discards = discards(planner, question, each->option)};
}

static Topic
topic_of(const Question *question)
{
	return (Topic){question->event, question->table, question->column, question->mapping_id};
}

Option
planner_answer(const Planner *planner, Scope scope, const Question *question, bool pauses)
{
	unsigned options = 0;

	for (const EventOption *each = event_info(question->event)->options; each->option; each++)
		options |= (unsigned) is_offered(scope, question, each->option) << each->option;
	return decision_find(planner->decision, topic_of(question), options, pauses);
}

/* Whether the option leaves data at the target that the source has lost. "pause" may. */
static bool
may_preserve(Event event, Option option)
{
	if (event == EVENT_TRUNCATE)
		return option != OPTION_TRUNCATE;
	return (event == EVENT_DROP_TABLE || event == EVENT_DROP_COLUMN) && option != OPTION_DROP;
}

/* Whether the option would preserve data that lacks what was written during a hold. */
static bool
keeps_outdated(const Planner *planner, const Question *question, Option option)
{
	return planner->private->outdated && may_preserve(question->event, option) &&
		   text_list_has(planner->private->outdated, event_name(question->event));
}

/* Whether the option would preserve NULLs that the read mode could not tell from NaN. */
static bool
keeps_unchecked(const Planner *planner, const Question *question, Option option)
{
	if (!may_preserve(question->event, option) ||
		(question->event == EVENT_TRUNCATE && option == OPTION_PAUSE))
		return false;

	const Mapping *mapping = catalog_get(planner->catalog, question->mapping_id);
	bool is_unchecked = question->is_unchecked;
	const char *oid;
	json_t *leaf;

	json_object_foreach(json_object_get(mapping ? mapping->source->notes : NULL, "leaves"), oid,
						leaf)
		is_unchecked |= document_flag(leaf, "unchecked");
	return is_unchecked;
}

Option
planner_ask(Planner *planner, Scope scope, Question question)
{
	Ruling *forced = planner->private->forced;
	InForce choice =
		question.event < STRATEGY_EVENTS
			? offer_in_force(planner->private->scratch, scope, question.event)
			: (InForce){OPTION_PAUSE, question.awaits_release ? PLAN_HELD_TABLE : NULL};

	if (keeps_outdated(planner, &question, choice.option))
	{
		choice.option = OPTION_PAUSE;
		question.hint = "Rows were written before this, while the table was held. What you keep is "
						"the target's data from before the hold, and lacks those writes.";
	}
	if (keeps_unchecked(planner, &question, choice.option))
	{
		choice.option = OPTION_PAUSE;
		question.hint =
			"wal2json sends NaN and Infinity as NULL, and the source's values were gone "
			"before they could be checked. What you keep may have NULL in their place, "
			"or lack the latest changes. Read mode pgoutput has no such limit.";
	}
	if ((question.unsound && choice.option == question.unsound) ||
		(question.may_reveal && choice.preset == PRESET_SAFE))
		choice.option = OPTION_PAUSE;

	Option answer = planner_answer(planner, scope, &question,
								   choice.option == OPTION_PAUSE || question.leads_to_pause);

	if (forced && concerns(forced, &question))
		return forced->option;
	if (answer)
		choice = (InForce){answer, decision_origin(planner->decision, topic_of(&question), answer)};
	if (choice.option == OPTION_PAUSE)
	{
		add_pending(planner, scope, &question, choice.origin);
		return event_info(question.event)->follow;
	}

	/* What as_drop discards is for the drop_table that follows to say. */
	add_ruling(planner, &planner->decided, &question, choice.option, choice.origin)->discards =
		choice.option == OPTION_AS_DROP ? NULL : discards(planner, &question, choice.option);
	return choice.option;
}

void
planner_note(Planner *planner, Question question, Option option, const char *origin)
{
	add_ruling(planner, &planner->decided, &question, option, origin);
}

/* A pause that no answer settles. */
static void
add_conflict(Planner *planner, const char *table, const char *predicate, const char *hint)
{
	Question question = {
		.event = EVENT_CONFLICT,
		.table = table,
		.what = text_format(planner->private->scratch, "Table \"%s\" %s", table, predicate),
		.hint = hint,
	};

	add_pending(planner, planner->scope, &question, NULL);
}

void
planner_conflict(Planner *planner, const char *table, const char *what)
{
	add_conflict(planner, table,
				 text_format(planner->private->scratch, "cannot be replicated. %s", what),
				 "Change the configuration, and reload \"driftline run\" with SIGHUP.");
}

void
planner_refuse_copy(Planner *planner, const Mapping *mapping)
{
	add_conflict(planner, mapping->source->qualified,
				 "needs a copy of rows that the stream does not carry.",
				 "Choose options that need no copy, or leave the table out of the rules, and apply "
				 "the input again. Or have \"driftline resync --all\" copy from the source.");
}

void
planner_note_older(Planner *planner, const Mapping *mapping)
{
	const char *table = mapping->source->qualified;
	Question question = {
		.event = EVENT_CREATE_TABLE,
		.table = table,
		.what = text_format(
			planner->private->scratch,
			"Table \"%s\" is older than the stream, which lacks any rows that it had before.",
			table),
		.mapping_id = mapping->id,
	};

	if (planner->accepts_older)
	{
		planner_note(planner, question, OPTION_CREATE, "apply");
		return;
	}
	question.event = EVENT_PARTIAL_TABLE;
	question.hint =
		"To get them, have \"driftline run --until-caught-up\" copy a target before it is fed.";
	planner_ask(planner, planner->scope, question);
}

void
planner_forget_oid(Planner *planner, Mapping *mapping)
{
	Description *table = description_copy(planner, mapping->source);

	table->oid = 0;
	catalog_describe(planner->catalog, mapping, table);
	mapping->former_oid = 0;
}

Step *
planner_step(Planner *planner, StepKind kind, int64_t mapping_id, const TargetTable *before,
			 const TargetTable *after)
{
	void *ctx = planner->private->scratch;
	Step *step = APPEND(ctx, planner->steps.items, planner->steps.count);

	step->kind = kind;
	step->mapping_id = mapping_id;
	step->before = before ? table_copy(ctx, before) : NULL;
	step->after = after ? table_copy(ctx, after) : NULL;
	if (before && (kind == STEP_DROP || kind == STEP_RENAME))
		planner_note_name(planner, before, NULL);
	return step;
}

void
planner_note_name(Planner *planner, const TargetTable *name, const TargetTable *holder)
{
	PlannerPrivate *private = planner->private;

	*APPEND(private, private->names, private->nnames) = (NameUse){
		.name = table_new(private, name->schema, name->name),
		.occupant = {holder ? table_copy(private, holder) : NULL, holder != NULL},
	};
}

Occupant
planner_look(Planner *planner, const TargetTable *name)
{
	const PlannerPrivate *private = planner->private;
	bool ignore_case = planner->scope.target->capabilities->names_ignore_case;

	for (int i = private->nnames - 1; i >= 0; i--)
		if (table_same_name(private->names[i].name, name, ignore_case))
			return private->names[i].occupant;
	return planner->look(planner->look_argument, name);
}

void
planner_inspect(Planner *planner, Mapping *mapping)
{
	const Capabilities *can = planner->scope.target->capabilities;
	NumberText id = text_of_number(mapping->id);

	/* A log has no columns for anyone to add. */
	if (document_flag(planner->private->inspected, id.text) || mapping->table == NULL ||
		can->is_log)
		return;
	document_set_flag(planner->private->inspected, id.text, true);

	/*
	 * A key-value store is not inspected for every change, so earlier ones may be only planned. Its
	 * steps commit one by one, so it has the shape that was last committed.
	 */
	const Mapping *stored = can->rollback == ROLLBACK_WRITES
								? catalog_get_committed(planner->catalog, mapping->id)
								: mapping;

	if (stored == NULL || stored->table == NULL)
		return;

	TargetTable name = *stored->table;

	name.seeks_own_fields = true;

	Occupant real = planner->look(planner->look_argument, &name);
	const TargetTable *by_hand =
		decision_table_by_hand(planner->private->scratch, planner->decision, mapping->id);
	bool found =
		real.has_rows &&
		mapping_finds_own_column(stored, stored->table, real.table, can->names_ignore_case) &&
		(!by_hand ||
		 mapping_finds_own_column(mapping, by_hand, real.table, can->names_ignore_case));

	if (found != mapping->own_columns)
	{
		catalog_edit(planner->catalog, mapping);
		mapping->own_columns = found;
	}
}
