/* The PostgreSQL driver: COPY, in binary form as far as the types and values allow. */
#ifndef DRIVERS_POSTGRES_COPY_H
#define DRIVERS_POSTGRES_COPY_H

#include "drivers/postgres/binary.h"
#include "drivers/postgres/postgres.h"

typedef struct CopyColumn
{
	uint32_t type; /* as the table had it when it was last looked at */
	Encoder encoder;
} CopyColumn;

/* Takes one CopyColumn for each column of the write. Leaves the COPY open for more. */
MUST_CHECK bool postgres_copy(Postgres *postgres, const Write *write, const char *name,
							  const CopyColumn *columns, Error *error);

#endif
