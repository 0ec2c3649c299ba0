/* A stored pause, as "status", the log and the on_pause command show it, with what to type. */
#ifndef ENGINE_PAUSE_REPORT_H
#define ENGINE_PAUSE_REPORT_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/* Adds "pending", "answered", "pause" and "held" to a report, as docs/commands.md has them. */
void pause_report_add(json_t *report, const Pipeline *pipeline, const State *state);

/* The same for only the target's pause, or one hold's. */
void pause_report_add_one(json_t *report, const Pipeline *pipeline, const State *state,
						  const Pause *pause);

/* Gives that report's rejection the row's values, which are otherwise withheld. */
void pause_report_show_values(json_t *report, const State *state);

/* Adds "wal" to a report. */
void pause_report_add_wal(json_t *report, const SlotState *slot);

#endif
