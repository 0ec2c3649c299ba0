/* Mappings that come from the source's catalog or from the configuration, not from the stream. */
#ifndef ENGINE_RECONCILE_SCAN_H
#define ENGINE_RECONCILE_SCAN_H

#include "engine/apply/session.h"

/* Maps the tables that the snapshot has and the target lacks. */
MUST_CHECK Outcome scan_run(Session *session, Snapshot *snapshot, Error *error);

/* Makes the mappings follow a changed configuration. */
MUST_CHECK Outcome scan_reconfigure(Session *session, Error *error);

/* Fails, with ERROR_USAGE, if two of the source's tables would have one target name. */
MUST_CHECK bool scan_check_names(Session *session, Error *error);

#endif
