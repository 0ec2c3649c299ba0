/* A stored pause, as "status", the log and the on_pause command show it. */
#ifndef ENGINE_PAUSE_REPORT_H
#define ENGINE_PAUSE_REPORT_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/* Adds "pending", which holds the undecided changes, and "pause" to a report. */
void pause_report_add(json_t *report, const Pipeline *pipeline, const State *state);

/* Gives that report's rejection the row's values, which are otherwise withheld. */
void pause_report_show_values(json_t *report, const State *state);

/* Adds "wal" to a report. */
void pause_report_add_wal(json_t *report, const SlotState *slot);

#endif
