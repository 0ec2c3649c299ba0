/* A source table, as the stream describes it. */
#ifndef MODEL_DESCRIPTION_H
#define MODEL_DESCRIPTION_H

#include "base/document.h"
#include "base/error.h"
#include "base/format/currency.h"

/* The OIDs of the types that come with the server are below this. */
#define FIRST_USER_OID 16384

typedef struct TypeReference
{
	const char *sql;
	uint32_t oid;
	int32_t typmod;
} TypeReference;

typedef struct Column
{
	int attnum;
	const char *name;
	TypeReference type;
	bool not_null;
	const char *default_sql;   /* only if any PostgreSQL server can evaluate it */
	const char *default_value; /* if the default is a constant */
	json_t *collation;		   /* as the stream has it; NULL for the database's default */
	const char *generated;	   /* "stored", "virtual", "identity" or NULL */
	int *reads;				   /* the attnums of the columns that it is generated from */
	int nreads;
} Column;

typedef struct Description
{
	uint32_t oid;
	const char *schema;
	const char *name;
	const char *qualified; /* "schema.table", which rules match */
	Column *columns;
	int ncolumns;
	int *key; /* indexes into columns */
	int nkey;
	json_t *types;		/* the types outside pg_catalog, as the stream lists them */
	json_t *notes;		/* the read mode's private data; NULL if none */
	json_t *unstreamed; /* its unlogged and foreign partitions; NULL if it has none */
	Currency currency;	/* of its money, if it has any */
} Description;

/* Reads a "table" or "ddl" record, or what description_save made. */
Description *description_load(const void *ctx, const json_t *record, Error *error);
json_t *description_save(const Description *description);
Description *description_copy(const void *ctx, const Description *description);

/* Copies share the note "leaves". This returns it as the description's own, to change; or NULL. */
json_t *description_edit_leaves(Description *description);

/* These return an index into columns, or -1. */
int description_find_attnum(const Description *description, int attnum);
int description_find_name(const Description *description, const char *name);

bool description_in_key(const Description *description, int column);
TypeReference description_reference(const json_t *reference);

/* Sets its OID in the object to true, and those of its partitions, if its notes have them, to its
 * own. */
void description_list(const Description *table, json_t *listed);

/*
 * Names the unstreamed partitions that are new since the old description, which may be NULL.
 * Returns NULL if there are none.
 */
const char *description_newly_unstreamed(const void *ctx, const Description *old,
										 const Description *new);

#endif
