/* A target that keeps every change is told where it lacks some. */
#ifndef ENGINE_HOLD_GAP_H
#define ENGINE_HOLD_GAP_H

#include "target/target.h"

/*
 * Marks the table's changes as missing from that position up to the transaction at the target,
 * within which it is called. It does nothing on other targets, or if there is no target table.
 */
MUST_CHECK bool gap_mark(Target *target, const Mapping *mapping, Position from, const char *reason,
						 Error *error);

#endif
