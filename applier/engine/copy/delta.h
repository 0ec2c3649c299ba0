/*
 * Copies a table with no key again by writing only the rows that differ. The copy's rows wait in a
 * scratch file, and its last work compares them with the target's. This needs no second connection.
 */
#ifndef ENGINE_COPY_DELTA_H
#define ENGINE_COPY_DELTA_H

#include "engine/apply/pass.h"
#include "engine/copy/slice.h"

/* Each takes 16 bytes of memory, and the stream waits while they are compared. */
#define DELTA_MAX_ROWS 4000000

typedef struct Delta Delta;

Delta *delta_open(const void *ctx, Error *error);

/*
 * Both set *gives_up if replacing all rows would be quicker. The work must then be rolled back.
 * The second can be repeated after a rollback.
 */
MUST_CHECK bool delta_add(Delta *delta, const Slice *slice, Writer *writer, bool *gives_up,
						  Error *error);
MUST_CHECK bool delta_apply(Delta *delta, Pass *pass, const Mapping *mapping, bool *gives_up,
							Error *error);

#endif
