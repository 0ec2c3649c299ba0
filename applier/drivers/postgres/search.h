/* The PostgreSQL driver: an index by which the rows of a table with no key are found. */
#ifndef DRIVERS_POSTGRES_SEARCH_H
#define DRIVERS_POSTGRES_SEARCH_H

#include "drivers/postgres/statements.h"

/* Sets the writing's guide to an index that the table has, or that this makes, if there is any. */
MUST_CHECK bool search_choose_guide(Writing *writing, Error *error);

/* Drops our own index if the step could fail on it, or gives the table a key. */
MUST_CHECK bool search_make_way(Postgres *postgres, const Step *step, Error *error);

#endif
