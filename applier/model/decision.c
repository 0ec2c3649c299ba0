#include "model/decision.h"

#include <stdlib.h>

Decision *
decision_new(const void *ctx)
{
	return NEW(ctx, Decision);
}

GivenAnswer *
decision_add(Decision *decision, Topic topic, Option option, bool overrules)
{
	GivenAnswer *answer = APPEND(decision, decision->answers, decision->nanswers);

	topic.table = text_copy(decision, topic.table);
	topic.column = text_copy(decision, topic.column);
	*answer = (GivenAnswer){topic, option, overrules};
	return answer;
}

void
decision_add_note(Decision *decision, DecisionNote note)
{
	*APPEND(decision, decision->notes, decision->nnotes) =
		(DecisionNote){text_copy(decision, note.event), text_copy(decision, note.table),
					   text_copy(decision, note.what), text_copy(decision, note.lsn)};
}

TableChange
decision_load_change(const void *ctx, const json_t *saved)
{
	return (TableChange){document_integer(saved, "mapping"),
						 table_load(ctx, json_object_get(saved, "before")),
						 table_load(ctx, json_object_get(saved, "after"))};
}

static void
load_answer(Decision *decision, const json_t *saved)
{
	Topic topic = {.table = document_text(saved, "table"),
				   .column = document_text(saved, "column"),
				   .mapping_id = document_integer(saved, "mapping")};
	Option option;

	if (!event_parse(document_text(saved, "event"), &topic.event) ||
		!option_parse(document_text(saved, "option"), &option))
		return;

	GivenAnswer *answer = decision_add(decision, topic, option, document_flag(saved, "overrules"));

	answer->is_broad = document_flag(saved, "broad");
	answer->by = text_copy(decision, document_text(saved, "by"));
}

static void
load_by_hand(Decision *decision, const json_t *saved)
{
	ByHand *done = APPEND(decision, decision->by_hand, decision->nby_hand);
	json_t *missing = json_object_get(saved, "missing");
	const char *id;
	json_t *what;

	*done = (ByHand){
		.change = decision_load_change(decision, saved),
		.has_rows = document_flag(saved, "has_rows"),
		.old_name_in_use = document_flag(saved, "old_name_in_use"),
		.table_mismatch = text_copy(decision, document_text(saved, "table")),
		.has_compared_columns = missing != NULL,
		.same_key = document_flag(saved, "key"),
	};
	json_object_foreach(missing, id, what)
		*APPEND(decision, done->mismatches, done->nmismatches) = (ColumnMismatch){
			(int) strtol(id, NULL, 10), text_copy(decision, json_string_value(what))};
}

Decision *
decision_load(const void *ctx, const char *subject, const json_t *saved)
{
	Decision *decision = decision_new(ctx);
	const char *token;
	json_t *flag;

	decision->subject = text_copy(decision, subject);
	decision->releases = document_integer(saved, "releases");
	DOCUMENT_EACH(answer, saved, "answers")
		load_answer(decision, answer);
	DOCUMENT_EACH(done, saved, "by_hand")
		load_by_hand(decision, done);
	json_object_foreach(json_object_get(saved, "skips"), token, flag)
		text_list_add(decision, &decision->skips, token);
	DOCUMENT_EACH(note, saved, "history")
		decision_add_note(decision,
						  (DecisionNote){document_text(note, "event"), document_text(note, "table"),
										 document_text(note, "what"), document_text(note, "lsn")});
	return decision;
}

json_t *
decision_save_change(const TableChange *change)
{
	json_t *saved = json_object();

	if (change->mapping_id)
		document_set_integer(saved, "mapping", change->mapping_id);
	if (change->before)
		json_object_set_new(saved, "before", table_save(change->before));
	if (change->after)
		json_object_set_new(saved, "after", table_save(change->after));
	return saved;
}

json_t *
decision_save_note(const DecisionNote *note)
{
	json_t *saved = json_object();

	document_set_text(saved, "event", note->event);
	document_set_text(saved, "table", note->table);
	document_set_text(saved, "what", note->what);
	document_set_text(saved, "by", "resume");
	document_set_text(saved, "lsn", note->lsn);
	return saved;
}

static json_t *
save_answer(const GivenAnswer *answer)
{
	json_t *saved = json_object();

	document_set_text(saved, "event", event_name(answer->topic.event));
	document_set_text(saved, "option", option_name(answer->option));
	document_set_text(saved, "table", answer->topic.table);
	document_set_text(saved, "column", answer->topic.column);
	document_set_integer(saved, "mapping", answer->topic.mapping_id);
	document_set_flag(saved, "overrules", answer->overrules);
	document_set_flag(saved, "broad", answer->is_broad);
	document_set_text(saved, "by", answer->by);
	return saved;
}

static json_t *
save_by_hand(const ByHand *done)
{
	json_t *saved = decision_save_change(&done->change);
	json_t *missing = done->has_compared_columns ? json_object() : NULL;

	document_set_flag(saved, "has_rows", done->has_rows);
	document_set_flag(saved, "old_name_in_use", done->old_name_in_use);
	document_set_text(saved, "table", done->table_mismatch);
	for (int i = 0; i < done->nmismatches; i++)
		document_set_text(missing, text_of_number(done->mismatches[i].column_id).text,
						  done->mismatches[i].what);
	if (missing)
		json_object_set_new(saved, "missing", missing);
	document_set_flag(saved, "key", done->same_key);
	return saved;
}

json_t *
decision_save(const Decision *decision)
{
	json_t *saved = json_object();

	for (int i = 0; i < decision->nanswers; i++)
		document_append(saved, "answers", save_answer(&decision->answers[i]));
	if (decision->skips.count > 0)
		json_object_set_new(saved, "skips", json_object());
	for (int i = 0; i < decision->skips.count; i++)
		document_set_flag(json_object_get(saved, "skips"), decision->skips.items[i], true);
	for (int i = 0; i < decision->nnotes; i++)
		document_append(saved, "history", decision_save_note(&decision->notes[i]));
	for (int i = 0; i < decision->nby_hand; i++)
		document_append(saved, "by_hand", save_by_hand(&decision->by_hand[i]));
	if (decision->releases)
		document_set_integer(saved, "releases", decision->releases);
	return saved;
}

Decision *
decision_extend(const void *ctx, const char *subject, const Decision *earlier)
{
	json_t *saved = earlier ? decision_save(earlier) : NULL;
	Decision *decision = decision_load(ctx, subject, saved);

	json_decref(saved);
	return decision;
}

void
decision_add_by_hand(Decision *decision, const ByHand *done)
{
	const ByHand *latest = decision_by_hand(decision, done->change.mapping_id);
	json_t *old = latest ? save_by_hand(latest) : NULL;
	json_t *new = save_by_hand(done);

	if (!json_equal(old, new))
		load_by_hand(decision, new);
	json_decref(old);
	json_decref(new);
}

bool
decision_bequeath(Decision *heir, const Decision *decision)
{
	int nanswers = heir->nanswers;

	if (decision == NULL)
		return false;
	for (const GivenAnswer *answer = decision->answers;
		 answer < decision->answers + decision->nanswers; answer++)
		if (answer->topic.event == EVENT_PRESERVED_DATA)
			decision_add(heir, (Topic){EVENT_PRESERVED_DATA}, answer->option, false)->by =
				text_copy(heir, answer->by);
	for (int i = 0; i < decision->skips.count; i++)
		text_list_add(heir, &heir->skips, decision->skips.items[i]);
	return heir->nanswers > nanswers || decision->skips.count > 0;
}

static bool
covers(Topic answered, Topic change)
{
	return answered.event == change.event &&
		   (!answered.table || text_equal(answered.table, change.table)) &&
		   (!answered.column || text_equal(answered.column, change.column)) &&
		   (!answered.mapping_id || answered.mapping_id == change.mapping_id);
}

Option
decision_find(const Decision *decision, Topic change, unsigned options, bool pauses)
{
	Option found = OPTION_UNSET;
	int best = 0;

	for (int i = 0; decision && i < decision->nanswers; i++)
	{
		const GivenAnswer *answer = &decision->answers[i];
		int rank = answer->overrules ? 4
									 : (answer->topic.table != NULL) +
										   2 * (answer->topic.column && !answer->is_broad);

		if ((pauses || answer->overrules) && rank >= best && covers(answer->topic, change) &&
			(options & 1U << answer->option))
		{
			found = answer->option;
			best = rank;
		}
	}
	return found;
}

const char *
decision_origin(const Decision *decision, Topic change, Option option)
{
	for (int i = 0; decision && i < decision->nanswers; i++)
	{
		const GivenAnswer *answer = &decision->answers[i];

		if (answer->by && answer->option == option && covers(answer->topic, change))
			return answer->by;
	}
	return "resume";
}

const ByHand *
decision_by_hand(const Decision *decision, int64_t mapping_id)
{
	for (int i = decision ? decision->nby_hand - 1 : -1; i >= 0; i--)
		if (decision->by_hand[i].change.mapping_id == mapping_id &&
			decision->by_hand[i].change.before)
			return &decision->by_hand[i];
	return NULL;
}

const TargetTable *
decision_table_by_hand(const void *ctx, const Decision *decision, int64_t mapping_id)
{
	const ByHand *done = decision_by_hand(decision, mapping_id);

	return done && done->change.after ? table_copy(ctx, done->change.after) : NULL;
}

bool
decision_has_moved(const Decision *decision, int64_t mapping_id, const char *schema,
				   const char *name)
{
	const ByHand *done = decision_by_hand(decision, mapping_id);
	const TargetTable *after = done && !done->table_mismatch ? done->change.after : NULL;

	return after && text_equal(after->name, name) && text_equal(after->schema, schema);
}
