/* The shape of a table at the target. */
#ifndef MODEL_TABLE_H
#define MODEL_TABLE_H

#include "base/document.h"
#include "model/value/type.h"

typedef enum Origin
{
	ORIGIN_SOURCE,
	ORIGIN_KEPT,	 /* dropped at the source; writes set it to NULL */
	ORIGIN_COMPUTED, /* by the transform script */
	ORIGIN_FOREIGN,	 /* someone else's: never written */
	ORIGIN_BEGAN,	 /* these three are those of model/mode.h */
	ORIGIN_ENDED,
	ORIGIN_LSN,
	ORIGIN_TENANT,	/* the source table's name, in a table that several share */
	ORIGIN_SIBLING, /* only others of those have it; writes set it to NULL */
} Origin;

/* What of a column's value names a row's partition. */
typedef enum Partitioning
{
	PARTITIONING_NONE,
	PARTITIONING_VALUE,
	PARTITIONING_YEAR,
	PARTITIONING_MONTH,
	PARTITIONING_DAY,
} Partitioning;

#define TABLE_SORT_COLUMNS 16

typedef struct TargetColumn
{
	int id; /* stays the same through renames */
	const char *name;
	const char *type;
	Origin origin;
	Semantic holds; /* what the values sent to it are */
	bool not_null;
	const char *default_sql;
	const char *default_value;
	json_t *collation; /* the source's, as its description has it; only if the column is native */
	bool generated;	   /* the target may compute it; after "inspect", it does */
	bool native;	   /* it has the source's own type, so every value fits */
	bool pinned;	   /* the type does not follow the type rules */
	bool diverged;	   /* a strategy left values that differ from the source's */
	bool unfilled;	   /* a new rule has new values for it, which change no row where it is NULL */

	/* Only at a target that places rows. */
	int sort_place; /* in the sort key, from 1; or 0 */
	Partitioning partitioning;
	const char *placed_as; /* its name in the rule, which follows it through renames */

	/* For the step that alters the table; not stored. */
	const char *fill; /* what existing rows get in a new column */
	int fill_from;	  /* in a STEP_UPDATE, the column whose values replace its NULLs; or 0 */
	bool retyped;	  /* the type is another, even if its name is the same */
	bool stale;		  /* a rewrite or a copy will bring its values */
	bool left_domain; /* the source's column no longer has the domain that it had */
	bool cleared;	  /* the old values are not converted, but set to NULL */

	/* Set by a driver's "inspect", and not stored. Each completes the phrase 'column "x" ...'. */
	const char *obstacle;	  /* why values cannot be written to it, as "is generated" */
	const char *key_obstacle; /* why distinct values compare equal, as "ignores case" */
} TargetColumn;

typedef struct TargetTable
{
	const char *schema; /* NULL where the target has none */
	const char *name;
	TargetColumn *columns;
	int ncolumns;
	int *key; /* column ids */
	int nkey;

	/* Asks "inspect" to search the rows themselves, where each can have fields of the user's. */
	bool seeks_own_fields;

	/* From a driver's "inspect"; neither stored nor copied. */
	const char *obstacle; /* why it cannot be adopted, as a clause: "it is UNLOGGED" */
	bool is_no_table;	  /* it is a view or the like, and is never touched */
	bool fires_triggers;  /* when driftline writes to it */
	const char *owner;	  /* another pipeline that writes to it */
} TargetTable;

TargetTable *table_new(const void *ctx, const char *schema, const char *name);
TargetTable *table_copy(const void *ctx, const TargetTable *table);
TargetTable *table_load(const void *ctx, const json_t *saved);
json_t *table_save(const TargetTable *table);

/* A copy without the fields that are not stored. */
TargetTable *table_copy_stored(const void *ctx, const TargetTable *table);

/* A column's sort_place and partitioning, as fields of a document. */
void table_save_placement(json_t *saved, const TargetColumn *column);
void table_load_placement(const json_t *saved, TargetColumn *column);

/* Adds a copy of the column. Adding and removing move the other columns. */
TargetColumn *table_add(TargetTable *table, const TargetColumn *column);
void table_remove(TargetTable *table, int id);

/* The name of a table of driftline's own. */
#define TABLE_STATE "state"
TargetTable *table_own(const void *ctx, bool has_schemas, const char *name);

/* These return NULL, or -1, if there is no such column. */
TargetColumn *table_find(const TargetTable *table, int id);
TargetColumn *table_find_name(const TargetTable *table, const char *name, bool ignore_case);
TargetColumn *table_find_origin(const TargetTable *table, Origin origin);
int table_index(const TargetTable *table, int id);
int *table_key_indexes(const void *ctx, const TargetTable *table);

/* Finds the name of another table's column. It is quick where the two have one order. */
TargetColumn *table_find_namesake(const TargetTable *table, const TargetTable *other, int index,
								  bool ignore_case);

/* Whether it has, or had, the values of this table's rows. */
static inline bool
table_is_data(const TargetColumn *column)
{
	return column->origin < ORIGIN_FOREIGN;
}

/* Whether a row that is mapped in full has a value for the column. */
static inline bool
table_is_mapped(const TargetColumn *column)
{
	return table_is_data(column) || column->origin == ORIGIN_TENANT ||
		   column->origin == ORIGIN_SIBLING;
}

/* The column as another source table has it, which is merged into the same table but lacks it. */
TargetColumn table_as_sibling(const TargetColumn *column, int id);

const char *table_origin_name(Origin origin);

bool table_in_key(const TargetTable *table, int id);
bool table_same_key(const TargetTable *a, const TargetTable *b);
bool table_same_name(const TargetTable *a, const TargetTable *b, bool ignore_case);
bool table_has_origin(const TargetTable *table, Origin origin);

/* "schema.table", or "table", for messages. */
char *table_label(const void *ctx, const TargetTable *table);

#endif
