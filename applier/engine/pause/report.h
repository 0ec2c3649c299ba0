/* A stored pause, as "status", the log and the on_pause command show it. */
#ifndef ENGINE_PAUSE_REPORT_H
#define ENGINE_PAUSE_REPORT_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/* The options that a pending change offers, as a bit for each. */
unsigned pause_report_options(const json_t *pending);

/* Whether that is an answer to the change: one of its options, or the one in "instead". */
bool pause_report_offers(const json_t *pending, Event event, Option option);

/* Takes the SQL out of a pending change, since it could hold a hidden default. */
void pause_report_withhold_sql(json_t *pending);

/* The answer that the decision has for a pending change, among its options; or NULL. */
const json_t *pause_report_answer(const json_t *decision, const json_t *pending);

/*
 * Whether each of a pause's pending changes has an answer, or may have been removed by another's.
 */
bool pause_report_is_settled(const json_t *decision, const json_t *pause);

/* Adds "pending", which holds the undecided changes, and "pause" to a report. */
void pause_report_add(json_t *report, const Pipeline *pipeline, const State *state);

/* Gives that report's rejection the row's values, which are otherwise withheld. */
void pause_report_show_values(json_t *report, const State *state);

/* Adds "wal" to a report. */
void pause_report_add_wal(json_t *report, const SlotState *slot);

#endif
