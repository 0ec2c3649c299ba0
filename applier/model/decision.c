#include "model/decision.h"

json_t *
decision_add(json_t *decision, Topic topic, Option option, bool overrules)
{
	json_t *answer = document_append(decision, "answers", json_object());

	document_set_text(answer, "event", event_name(topic.event));
	document_set_text(answer, "option", option_name(option));
	document_set_text(answer, "table", topic.table);
	document_set_text(answer, "column", topic.column);
	document_set_integer(answer, "mapping", topic.mapping_id);
	document_set_flag(answer, "overrules", overrules);
	return answer;
}

static bool
covers(const json_t *answer, Topic change)
{
	const char *table = document_text(answer, "table");
	const char *column = document_text(answer, "column");
	int64_t mapping_id = document_integer(answer, "mapping");

	return document_is(answer, "event", event_name(change.event)) &&
		   (!table || text_equal(table, change.table)) &&
		   (!column || text_equal(column, change.column)) &&
		   (!mapping_id || mapping_id == change.mapping_id);
}

Option
decision_find(const json_t *decision, Topic change, unsigned options, bool pauses)
{
	Option found = OPTION_UNSET;
	int best = 0;

	DOCUMENT_EACH(answer, decision, "answers")
	{
		bool overrules = document_flag(answer, "overrules");
		int rank = overrules ? 4
							 : (document_text(answer, "table") != NULL) +
								   2 * (document_text(answer, "column") != NULL);
		Option option;

		if ((pauses || overrules) && rank >= best && covers(answer, change) &&
			option_parse(document_text(answer, "option"), &option) && (options & 1U << option))
		{
			found = option;
			best = rank;
		}
	}
	return found;
}

const char *
decision_origin(const json_t *decision, Topic change, Option option)
{
	DOCUMENT_EACH(answer, decision, "answers")
		if (document_text(answer, "by") && covers(answer, change) &&
			document_is(answer, "option", option_name(option)))
			return document_text(answer, "by");
	return "resume";
}

const json_t *
decision_by_hand(const json_t *decision, int64_t mapping_id)
{
	const json_t *found = NULL;

	DOCUMENT_EACH(done, decision, "by_hand")
		if (document_integer(done, "mapping") == mapping_id && json_object_get(done, "before"))
			found = done;
	return found;
}

bool
decision_has_moved(const json_t *decision, int64_t mapping_id, const char *schema, const char *name)
{
	const json_t *done = decision_by_hand(decision, mapping_id);
	const json_t *after = json_object_get(done, "after");

	return !document_text(done, "table") && document_is(after, "name", name) &&
		   text_equal(document_text(after, "schema"), schema);
}

Decision *
decision_new(const void *ctx)
{
	return document_object(ctx);
}

const TargetTable *
decision_table_by_hand(const void *ctx, const Decision *decision, int64_t mapping_id)
{
	return table_load(ctx, json_object_get(decision_by_hand(decision, mapping_id), "after"));
}
