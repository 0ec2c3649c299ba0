/*
 * What is needed to write a relation's rows, prepared once.
 *
 * The server's cache invalidations play no part here. Every transaction that changes the catalog
 * passes through a look (see schema/look.h), which says what to forget.
 */
#ifndef DRIFTLINE_TABLES_H
#define DRIFTLINE_TABLES_H

#include "describe/description.h"
#include "stream/output.h"
#include "stream/value.h"

typedef struct TableColumn
{
	const Column *column;
	char *json_key; /* quoted, with its colon */
	int json_key_length;
	ValueWriter writer;
} TableColumn;

/* A selected table. */
typedef struct Table
{
	Description *description;
	char *json_name; /* the fields "schema", "table" and "oid" */
	int column_count;
	TableColumn *columns;
	struct VirtualColumns *virtual_columns; /* NULL if it has none */
} Table;

/* A relation that rows come from: a table itself, or one of its leaves. */
typedef struct Source
{
	Table *table;
	Oid partition;		 /* invalid for the table itself */
	AttrNumber *attnums; /* where it keeps each of the table's columns */
	bool *in_identity;	 /* does an old row hold that column? */
	bool keyed;			 /* does the WAL say which row an update or a delete changed? */
} Source;

typedef struct Tables Tables;

extern Tables *tables_create(Output *output);

/* Returns NULL if the relation's rows are not wanted. The result lasts until the next look. */
extern Source *tables_find_source(Tables *tables, Oid relation);

/* Sends a table's description, unless the reader has it. Call it before each record of rows. */
extern void tables_announce(Tables *tables, const Table *table);

/*
 * Reads a table's description. If it had no unstreamed partition at the last look, it is taken to
 * have none now, since a table with thousands must not pass them all for each new one.
 */
extern Description *tables_describe(Tables *tables, Oid table);

/* The table may have changed. "now" is its description, or NULL if that is not known. */
extern void tables_invalidate(Tables *tables, Oid table, const Description *now);

/* The relation is gone, or is no longer a table or a leaf. */
extern void tables_remove(Tables *tables, Oid relation);

/* Any relation may have changed, and the reader may have lost its description. */
extern void tables_forget_all(Tables *tables);

/* Has a row or a "ddl" record of the relation, or a row of one of its leaves, come by? */
extern bool tables_have_seen(Tables *tables, Oid relation);

/* A "ddl" record has given the reader this description. */
extern void tables_note_described(Tables *tables, const Description *description);

#endif
