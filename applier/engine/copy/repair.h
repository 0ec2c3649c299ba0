/* Puts back a target table, or columns of it, that someone has dropped. */
#ifndef ENGINE_COPY_REPAIR_H
#define ENGINE_COPY_REPAIR_H

#include "engine/apply/pass.h"

/* Only before a copy of the whole table, which brings the values. */
MUST_CHECK bool repair_table(Pass *pass, Mapping *mapping, Error *error);

#endif
