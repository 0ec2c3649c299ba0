#include "model/decision.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of the rows that an allowance skips, so many are on record, and so many in the entry's text. */
#define RECORDED_ROWS 1000
#define NAMED_ROWS 5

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

static Allowance *
add_allowance(Decision *decision, const Allowance *from)
{
	Allowance *allowance = APPEND(decision, decision->allowances, decision->nallowances);

	*allowance = (Allowance){from->oid,
							 from->mapping_id,
							 text_copy(decision, from->table),
							 text_copy(decision, from->row),
							 from->granted,
							 text_copy(decision, from->lsn),
							 text_copy(decision, from->reason ? from->reason : "")};
	return allowance;
}

void
decision_allow(Decision *decision, const Allowance *allowance)
{
	add_allowance(decision, allowance);
}

void
decision_note_skipped(const Decision *decision, Allowance *allowance, const char *row)
{
	allowance->used++;
	if (allowance->rows.count < RECORDED_ROWS)
		text_list_add(decision, &allowance->rows, row);
}

static void
load_allowance(Decision *decision, const json_t *saved)
{
	Allowance *allowance = add_allowance(
		decision, &(Allowance){(uint32_t) document_integer(saved, "oid"),
							   document_integer(saved, "mapping"), document_text(saved, "table"),
							   document_text(saved, "row"), document_integer(saved, "granted"),
							   document_text(saved, "lsn"), document_text(saved, "reason")});

	allowance->used = document_integer(saved, "used");
	allowance->rows = document_texts(decision, saved, "rows");
}

static json_t *
save_allowance(const Allowance *allowance)
{
	json_t *saved = json_object();

	document_set_integer(saved, "oid", allowance->oid);
	document_set_integer(saved, "mapping", allowance->mapping_id);
	document_set_text(saved, "table", allowance->table);
	document_set_text(saved, "row", allowance->row);
	document_set_integer(saved, "granted", allowance->granted);
	document_set_text(saved, "lsn", allowance->lsn);
	document_set_integer(saved, "used", allowance->used);
	document_set_texts(saved, "rows", &allowance->rows);
	document_set_text(saved, "reason", allowance->reason);
	return saved;
}

json_t *
decision_save_skipped(const Allowance *allowance)
{
	void *ctx = memory_context(NULL);
	TextList named = {allowance->rows.items,
					  allowance->rows.count < NAMED_ROWS ? allowance->rows.count : NAMED_ROWS};
	const char *rows = text_list_join(ctx, &named, ", ");
	const char *what =
		allowance->used == 1
			? text_format(ctx, "Row %s of \"%s\" was skipped. %s", rows, allowance->table,
						  allowance->reason)
			: text_format(ctx, "%" PRId64 " rows of \"%s\" were skipped: %s%s. %s", allowance->used,
						  allowance->table, rows, allowance->used > named.count ? " and more" : "",
						  allowance->reason);
	json_t *saved =
		decision_save_note(&(DecisionNote){"skip_row", allowance->table, what, allowance->lsn});

	document_set_integer(saved, "count", allowance->used);
	document_set_texts(saved, "rows", &allowance->rows);
	talloc_free(ctx);
	return saved;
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
	DOCUMENT_EACH(allowance, saved, "allowances")
		load_allowance(decision, allowance);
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
	for (int i = 0; i < decision->nallowances; i++)
		document_append(saved, "allowances", save_allowance(&decision->allowances[i]));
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

	/* The copy starts again, and will meet the same rows. */
	for (int i = 0; i < heir->nallowances; i++)
		heir->allowances[i].used = heir->allowances[i].rows.count = 0;
	if (decision == NULL)
		return heir->nallowances > 0;
	for (const GivenAnswer *answer = decision->answers;
		 answer < decision->answers + decision->nanswers; answer++)
		if (answer->topic.event == EVENT_PRESERVED_DATA)
			decision_add(heir, (Topic){EVENT_PRESERVED_DATA}, answer->option, false)->by =
				text_copy(heir, answer->by);
	for (int i = 0; i < decision->nallowances; i++)
		decision_allow(heir, &decision->allowances[i]);
	return heir->nanswers > nanswers || heir->nallowances > 0;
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

const Decision *
decision_without(const void *ctx, const Decision *decision,
				 bool (*picks)(const GivenAnswer *answer))
{
	if (decision == NULL)
		return NULL;

	Decision *view = decision_new(ctx);

	*view = *decision;
	view->answers = NULL;
	view->nanswers = 0;
	for (int i = 0; i < decision->nanswers; i++)
		if (!picks(&decision->answers[i]))
			*APPEND(view, view->answers, view->nanswers) = decision->answers[i];
	if (view->nanswers == decision->nanswers)
		TALLOC_FREE(view);
	return view;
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

Allowance *
decision_find_allowance(const Decision *decision, uint32_t oid, int64_t mapping_id, const char *row)
{
	for (int i = 0; decision && i < decision->nallowances; i++)
	{
		Allowance *allowance = &decision->allowances[i];

		if ((allowance->oid ? allowance->oid == oid : allowance->mapping_id == mapping_id) &&
			allowance->used < allowance->granted &&
			(!row || !allowance->row || text_equal(allowance->row, row)))
			return allowance;
	}
	return NULL;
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
