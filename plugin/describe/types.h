/*
 * The types that a table's columns need.
 */
#ifndef DRIFTLINE_TYPES_H
#define DRIFTLINE_TYPES_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

#include "base/json.h"

typedef struct TypeReference
{
	Oid oid;
	int32 typmod;
	char *name; /* in SQL, with its modifiers */
} TypeReference;

/* An enum's label or a composite type's attribute. */
typedef struct TypeMember
{
	char *name;
	Oid label_oid;
	float4 label_order;
	AttrNumber attnum;
	TypeReference type;
	char *collation; /* in JSON; NULL for the default */
} TypeMember;

typedef struct TypeEntry
{
	Oid oid;
	char *schema;
	char *name;
	char *extension; /* NULL if it belongs to none */
	char typtype;
	bool is_array;
	bool is_row_type; /* of a table or view */
	TypeReference of; /* what it is built on; the OID is invalid if nothing */
	char *collation;  /* of a range, in JSON; NULL for the default */
	List *members;
} TypeEntry;

extern TypeReference types_refer(Oid type, int32 typmod);

/* Adds a type to a list of TypeEntry, after those that it needs, unless it is built in. */
extern List *types_add(List *types, Oid type);

extern TypeEntry *types_find(List *types, Oid type);

/* The text form of a value. */
extern char *types_output(Oid type, Datum value);

/* Writes a reference's fields into an object that is open. */
extern void types_write_reference(Json *json, const TypeReference *reference);
extern void types_write_entry(Json *json, const char *key, const TypeEntry *entry);

#endif
