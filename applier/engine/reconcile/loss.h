/* Acts on a driver's notes of lost rows (model/loss.h). */
#ifndef ENGINE_RECONCILE_LOSS_H
#define ENGINE_RECONCILE_LOSS_H

#include "engine/apply/session.h"

/* Fails unless every table that has lost rows awaits a copy, and otherwise removes the notes. */
MUST_CHECK bool loss_attend(Session *session, Error *error);

#endif
