/* "driftline cutover" drains a target with an applier of its own, for which any other steps aside.
 */
#ifndef ENGINE_WORKER_HANDOVER_H
#define ENGINE_WORKER_HANDOVER_H

#include "engine/worker/attempts.h"

/* Before a session: waits while a cut-over has the target, and sets *has_moved if that got done. */
MUST_CHECK bool handover_await(Worker *worker, bool *has_moved, Error *error);

/* During one: fails, as for a lost connection, if a cut-over has asked for the target. */
MUST_CHECK bool handover_check(Worker *worker, Error *error);

#endif
