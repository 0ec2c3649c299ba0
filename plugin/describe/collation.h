/*
 * A column's collation, with all that it takes to create it on another server.
 */
#ifndef DRIFTLINE_COLLATION_H
#define DRIFTLINE_COLLATION_H

/* Returns a JSON object, or NULL if the column has the database's default or its type has none. */
extern char *collation_describe(Oid collation, Oid type);

#endif
