/*
 * One database's schema, as a list of objects that can each be compared, made and dropped.
 *
 * Most come from pg_dump. It prints a table as one statement, though, and a table with rows has to
 * be altered in place. So the parts of tables and domains come from the catalog (parts.sql).
 */
#ifndef MIRROR_SCHEMA_H
#define MIRROR_SCHEMA_H

#include <uthash.h>

#include "mirror/statements.h"
#include "model/mapping.h"

typedef enum ObjectKind
{
	OBJECT_OTHER,	 /* is dropped and made again when it differs */
	OBJECT_REPLACED, /* has CREATE OR REPLACE */
	OBJECT_TYPE,
	OBJECT_TABLE,
	OBJECT_COLUMN, /* its type and collation */
	OBJECT_DEFAULT,
	OBJECT_CHECK,
	OBJECT_INDEX,
	OBJECT_CONSTRAINT, /* one that has an index */
	OBJECT_FOREIGN_KEY,
	OBJECT_LINK, /* to a parent table or a type, or from a sequence to its column */

	/* These are properties of another object, and vanish with it. */
	OBJECT_SETTING,
	OBJECT_NOT_NULL,
	OBJECT_OWNER,
	OBJECT_GRANTS,
	OBJECT_COMMENT,
	OBJECT_VALIDATION,
	OBJECT_CONTENTS, /* of a materialized view */
	OBJECT_FIRING,	 /* of a trigger or rule, if it would fire for the applier */
	OBJECT_NAME,	 /* one that only some versions of the server have */
} ObjectKind;

/* What is to become of a source's object. A later one takes the place of an earlier one. */
typedef enum Fate
{
	FATE_FOLLOWED,
	FATE_DEFERRED, /* until the cut-over */
	FATE_WAITING,  /* for its table, at the target, to be as it is at the source */
	FATE_LEFT_OUT,
	FATE_UNSEEN, /* it is driftline's own */
} Fate;

/* An object or a column, as pg_depend knows it. */
typedef struct SchemaNode
{
	const char *address; /* "CATALOG/OID", or "CATALOG/OID/ATTNUM" */
	struct SchemaNode **dependents;
	int ndependents;
	struct Object **objects;
	int nobjects;
	const char *made_name;	/* as model/made.h has it, or NULL */
	const char *code_owner; /* if any write could run its code, the role that controls that */

	Fate fate;
	const char *reason;
	bool awaits_rows; /* it needs a table that is being copied */
	int64_t visit;	  /* the last walk that has reached it */
	UT_hash_handle hh;
} SchemaNode;

/* A table, a partition, a view or the like. */
typedef struct Relation
{
	uint32_t oid;
	const char *schema;
	const char *name;
	const char *quoted; /* with its schema */
	const char *quoted_schema;
	const char *owner;
	char kind; /* as in pg_class */
	bool is_logged;
	bool is_small;	   /* with all its partitions */
	bool has_code;	   /* see base/pq/sandbox.h; a root has that of its partitions too */
	bool key_has_code; /* in the expressions that it is partitioned by */
	bool generates;	   /* some column */

	struct Relation *parent; /* NULL unless it is a partition */
	struct Relation *root;
	struct Relation *next_partition; /* in its root's list, which has parents first */
	const char *partitioning;		 /* what follows PARTITION BY, or NULL */
	const char *bound;
	const char *condition; /* that its rows meet, if it is a default partition */

	const char *frame;	 /* its kind, and its place among the partitions */
	const char *shape;	 /* that and its columns: all that no ALTER can change */
	const char *columns; /* as coverage.c spells those of a description */
	const char *names;	 /* of all its columns, sorted */
	const char *stored;	 /* the names of those that take values, and each cast to its type */
	const char *casts;

	SchemaNode *node;
	struct Object *object; /* NULL unless pg_dump has it as a table */
	struct Object **keys;
	int nkeys;

	/* The first three are set only in a root. */
	const Mapping *mapping; /* or NULL */
	bool is_covered;		/* that is level with the source, and under the source's name */
	bool is_exact;			/* and has every column as the source has it, and no other */
	bool is_building;		/* one of its indexes is yet to be built beside the stream */
	bool is_replaced;		/* by the action that is under way */
	bool is_analyzed;		/* after this pass */
	UT_hash_handle hh;
	UT_hash_handle by_name;
} Relation;

typedef struct Object
{
	ObjectKind kind;
	const char *key; /* the same in both databases */
	const char *label;
	int place; /* in the list */
	SchemaNode *node;
	Relation *relation;	 /* that it is, or is part of; or NULL */
	Relation *other;	 /* that a foreign key refers to */
	const char *column;	 /* that it is part of, or NULL */
	SchemaNode *subject; /* the sequence that it ties to a column, or NULL */
	SchemaNode *domain;	 /* that it is part of, or NULL */

	const char *definition; /* what is compared */
	const char *make;
	const char *unmake;		/* NULL if it cannot be dropped by itself */
	const char *make_aside; /* the same for a second connection, if it takes long; or NULL */
	const char *rename;		/* all but the new name, which is quoted_name; or NULL */
	const char *quoted_name;
	Grants grants;
	bool is_key;	/* it is the primary key or the replica identity */
	bool is_marked; /* it is an index of "schema: indexes" */

	/* The comparison fills these in. */
	struct Object *twin;		   /* in the other database */
	const char *record;			   /* its key in the state */
	bool is_ours;				   /* at the target: it follows the source, or once did */
	bool is_settled;			   /* nothing is left to do about it */
	bool is_unwanted;			   /* at the target: it is to be dropped */
	bool is_reserved;			   /* nothing more is to be tried in this pass */
	bool is_gone;				   /* at the target: this pass has dropped it */
	const struct Action *taken_by; /* the action that is dropping it */
	const char *failure;		   /* why the last attempt at that failed */
	UT_hash_handle hh;
} Object;

typedef struct Schema
{
	Object **objects; /* in an order in which most can be made */
	int count;
	Object *by_key;
	SchemaNode *nodes;
	Relation *relations; /* by OID, with parents before their partitions */
	Relation *named;
	int64_t walks;
} Schema;

Schema *schema_new(const void *ctx);

/* Makes the node if there is none. */
SchemaNode *schema_node(Schema *schema, const char *address);
void schema_link(Schema *schema, SchemaNode *dependent, SchemaNode *needed);

/* Appends a copy of the object, whose texts must belong to the schema. */
Object *schema_add(Schema *schema, Object object);

/* These return NULL if there is none. */
Object *schema_find(const Schema *schema, const char *key);
Relation *schema_relation(const Schema *schema, uint32_t oid);
Relation *schema_find_relation(const Schema *schema, const char *quoted);

char *schema_column_key(const void *ctx, const Relation *relation, const char *column);

/* The node and all that depend on it, directly or not, each once. The list belongs to ctx. */
SchemaNode **schema_list_dependents(const void *ctx, Schema *schema, SchemaNode *node, int *count);

/* Gives those that fate, unless they have a later one. */
void schema_spread(Schema *schema, SchemaNode *node, Fate fate, const char *reason);

/* For a root: whether it is one of the tables that a stream carries. */
static inline bool
relation_is_streamed(const Relation *root)
{
	return (root->kind == 'r' || root->kind == 'p') && root->is_logged;
}

static inline bool
object_is_property(const Object *object)
{
	return object->kind >= OBJECT_SETTING;
}

#endif
