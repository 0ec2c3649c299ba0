/* A driver's "look_up", for a server that takes SQL. */
#ifndef TARGET_LOOKUP_H
#define TARGET_LOOKUP_H

#include "target/key_page.h"

MUST_CHECK bool lookup_read(Target *target, const Lookup *lookup, const Dialect *dialect,
							ScanWhere scan, RowVisitor visit, void *argument, Error *error);

#endif
