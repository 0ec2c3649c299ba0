/*
 * Replaces the rows of a table with no key in one transaction, on a connection of its own. Its
 * readers see the old rows until the end, and the stream goes on meanwhile.
 */
#ifndef ENGINE_COPY_ASIDE_H
#define ENGINE_COPY_ASIDE_H

#include "engine/apply/session.h"
#include "engine/copy/slice.h"

typedef struct Aside Aside;

/* Only connects. Returns NULL if the driver or the server allows no second connection. */
Aside *aside_open(const void *ctx, const Session *session);

/*
 * The first call starts to make room for the new rows, and the last slice starts the commit, each
 * in a thread. This says whether that has ended, and the next whether it has succeeded.
 */
bool aside_is_ready(Aside *aside, const Mapping *mapping);
MUST_CHECK bool aside_check(const Aside *aside, Error *error);

/* Freeing the Aside before the last slice undoes everything. */
MUST_CHECK bool aside_write(Aside *aside, const Slice *slice, bool is_last, Error *error);

#endif
