/*
 * A table's description.
 */
#ifndef DRIFTLINE_DESCRIPTION_H
#define DRIFTLINE_DESCRIPTION_H

#include "storage/itemptr.h"

#include "describe/defaults.h"
#include "describe/identity.h"
#include "describe/types.h"

typedef struct Column
{
	AttrNumber attnum;
	char *name;
	TypeReference type;
	bool not_null;
	Default *default_value; /* NULL if it has none */
	const char *generated;	/* NULL if it is not */
	List *reads;			/* the attnums of the columns that it is generated from */
	char *collation;		/* as JSON; NULL if it has the default */

	/* The rest is not part of the stream. */
	bool is_virtual;
	bool has_missing;
	char *expression;		 /* its default or generation expression, as stored */
	ItemPointerData version; /* its row in pg_attribute, which any retype replaces */
} Column;

typedef struct Description
{
	Oid oid;
	char *schema;
	char *name;
	bool partitioned;
	Identity identity;
	List *columns; /* in attnum order */
	List *types;
	List *unstreamed; /* its unlogged and foreign partitions */
	char *currency;	  /* as JSON; NULL if it has no money */
} Description;

/* The table must exist. */
extern Description *description_read(Oid table);

/* The same without "unstreamed", which takes a look at every partition. */
extern Description *description_read_own(Oid table);

/* Returns NULL if there is no such column. */
extern Column *description_column(const Description *description, int attnum);

/* Writes null for NULL. */
extern void description_write(Json *json, const char *key, const Description *description);
extern void description_write_column(Json *json, const char *key, const Column *column);

/* Writes the fields that every record about a table has. */
extern void description_write_name(Json *json, const Description *description);

/* The whole "table" record. */
extern char *description_record(const Description *description, bool oids);

#endif
