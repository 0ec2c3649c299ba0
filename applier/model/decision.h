/* The operator's one-time answers to a pause. */
#ifndef MODEL_DECISION_H
#define MODEL_DECISION_H

#include "base/document.h"
#include "model/event.h"
#include "model/table.h"

typedef json_t Decision;

Decision *decision_new(const void *ctx);

/* The shape that the operator has given the mapping's table by hand, or NULL. */
const TargetTable *decision_table_by_hand(const void *ctx, const Decision *decision,
										  int64_t mapping_id);

/* The changes that an answer is for, where NULL and 0 stand for any; or one change. */
typedef struct Topic
{
	Event event;
	const char *table;
	const char *column;
	int64_t mapping_id;
} Topic;

/*
 * An answer is only for changes that pause, since the operator has been shown no others. One that
 * overrules, as after a rejection, goes before the strategy and before all other answers. Returns
 * the answer, whose "by" the caller may set.
 */
json_t *decision_add(json_t *decision, Topic topic, Option option, bool overrules);

/*
 * Of the answers that cover the change with one of the options (a bit for each), the narrowest, and
 * of those the latest; or OPTION_UNSET.
 */
Option decision_find(const json_t *decision, Topic change, unsigned options, bool pauses);

/* Who has given the change that answer. */
const char *decision_origin(const json_t *decision, Topic change, Option option);

/* What the operator has done to a mapping's table, as engine/write/by_hand.h records it; or NULL.
 */
const json_t *decision_by_hand(const json_t *decision, int64_t mapping_id);

/* Whether the operator has given the mapping's table this name. */
bool decision_has_moved(const json_t *decision, int64_t mapping_id, const char *schema,
						const char *name);

#endif
