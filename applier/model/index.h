/* Secondary indexes: as the source has them, and as a target table is to have them. */
#ifndef MODEL_INDEX_H
#define MODEL_INDEX_H

#include "model/table.h"

/* An index that driftline has made carries this and its signature, in its name or its comment. */
#define INDEX_MARK "_dl_"
#define INDEX_SIGNATURE_LENGTH 10

/*
 * A table with no key gets an index of this name and a number, to find the rows that are changed.
 * It is made when the first one is, unless the table is too small to need it.
 */
#define SEARCH_INDEX "driftline_search_"
#define SEARCH_INDEX_COLUMNS 16
#define SEARCH_INDEX_ROWS 2000

typedef struct IndexColumn
{
	int attnum;
	const char *name;
	bool descends;
} IndexColumn;

typedef struct SourceIndex
{
	uint32_t table;
	const char *name;
	bool is_unique;		  /* and checked at once */
	bool is_identity;	  /* it is the primary key or the replica identity */
	IndexColumn *columns; /* all that it reads, beginning with the plain ones of its key */
	int ncolumns;
	int nkey;
	bool has_code;			/* it calls what a user of the source has defined */
	const char *oddity;		/* why only PostgreSQL can have it, as a clause; or NULL */
	const char *definition; /* from USING on */
	const char *form;		/* the same without names, so that a rename leaves it as it is */
	json_t *extensions;		/* the schema of each that it needs, by name */
} SourceIndex;

/* In the order of their tables' OIDs. */
typedef struct SourceIndexes
{
	SourceIndex *items;
	int count;
} SourceIndexes;

typedef struct Index
{
	const char *name;
	char signature[INDEX_SIGNATURE_LENGTH + 1]; /* tells it from any other that we would make */
	TargetTable *keyed; /* the table, with the index's columns for its key */
	bool *descends;		/* for each of those */

	/* For PostgreSQL. With no definition, it is an ordinary index on those columns. */
	const char *definition;
	const json_t *extensions;
	bool is_unique;

	const char *refusal; /* why it has not been made, or NULL */
} Index;

/* The indexes that one table is to have. It is a talloc context. */
typedef struct IndexSet
{
	const TargetTable *table;
	Index *items;
	int count;
	bool only_drops;	 /* a copy is under way, which they would slow down */
	bool has_grown;		 /* an index has been made */
	bool needs_analysis; /* the planner lacks statistics for such an index */
} IndexSet;

/* Adds one from its JSON form in source/postgres/catalog.sql. */
void index_load(SourceIndexes *indexes, const json_t *saved);

/* The first index of that table, or the place where it would be. */
const SourceIndex *index_find_first(const SourceIndexes *indexes, uint32_t table);

/* The index's name with its mark. */
char *index_marked_name(const void *ctx, const Index *index);

/* The signature at the end of the text, in lower case; or NULL if the text has no mark. */
char *index_read_mark(const void *ctx, const char *text);

/* Whether the name is a SEARCH_INDEX, in any case, since some servers store names in capitals. */
bool index_is_for_search(const char *name);

/* Whether it is sure to have the source's values, so that rows can be found by it. It may be NULL.
 */
bool index_may_search(const TargetColumn *column);

/* NULL if the set has none with that signature. */
Index *index_set_find(const IndexSet *set, const char *signature);

#endif
