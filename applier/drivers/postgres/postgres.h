/* What the files of the PostgreSQL driver share. */
#ifndef DRIVERS_POSTGRES_POSTGRES_H
#define DRIVERS_POSTGRES_POSTGRES_H

#include "base/pq/sandbox.h"
#include "target/sql.h"

/* The OID of the schema named $1. A join could read all schemas for each object of one name. */
#define POSTGRES_SCHEMA_1 "(SELECT oid FROM pg_namespace WHERE nspname = $1)"

/* The constraints that a table has or is referenced by, as k. No index leads to the latter. */
#define POSTGRES_CONSTRAINTS_ON(table)                                                 \
	"(SELECT * FROM pg_constraint WHERE oid = ANY (ARRAY(SELECT objid FROM pg_depend " \
	"WHERE classid = 'pg_constraint'::regclass AND refclassid = 'pg_class'::regclass " \
	"AND refobjid = " table "))) AS k"

/* An applier that waits for a table's readers holds this advisory lock, with the table's OID. */
#define POSTGRES_WAIT_KEY "hashtext('driftline.wait')"

typedef struct Postgres
{
	Target target;
	Pq *pq;
	const char *role;
	const char *claim_key;
	size_t round_trip_us;
	bool has_state;
	struct Layout *layouts; /* a cache, until DDL or a rollback */
	json_t *watched;		/* the names of tables that this transaction has written unaudited */
	TextList *relinks;	  /* children and their parents, as arrays of two OIDs, until the commit */
	struct Views *views;  /* those that this transaction has taken down, or NULL */
	bool has_gates;		  /* the sandbox is ready for every table that needs it */
	json_t *synced_types; /* the lists of types that this transaction has brought up to date */
	bool needs_labels_first;
	size_t rows_since_plans; /* written since the server last made its plans anew */
	char *staged; /* the quoted name of the table whose rows this transaction replaces, or NULL */
	char *last_copy;	/* the statement */
	char *last_written; /* the quoted name of the table that was last written or altered */
} Postgres;

extern const Dialect postgres_dialect;

bool postgres_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);
TextList postgres_render(const void *ctx, const Step *step);
bool postgres_run(Target *target, const Step *step, Error *error);
bool postgres_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
					  bool *has_rows, Error *error);
bool postgres_write(Target *target, const Write *write, size_t *found, Error *error);
bool postgres_await(Target *target, bool *missed, Error *error);
bool postgres_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
				   Error *error);
bool postgres_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
					  Error *error);
bool postgres_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
						void *argument, Error *error);

bool postgres_keep_indexes(Target *target, IndexSet *set, Error *error);
bool postgres_analyze(Target *target, const TargetTable *table, Error *error);

/* After a lock timeout and the rollback: waits until the last table's present users have left. */
MUST_CHECK bool postgres_await_readers(Postgres *postgres, Error *error);

/* A parameter of type text, whose binary form is its bytes. It borrows them. */
static inline Buffer
postgres_text_value(const char *text)
{
	return (Buffer){.data = (char *) text, .length = strlen(text)};
}

/* Like pq_send_prepared, for a write of one row. Its plan is made anew as the tables grow. */
MUST_CHECK bool postgres_send_lone(Postgres *postgres, const char *sql, int count,
								   const Buffer *values, int64_t rows, Error *error);

/* Adds the cure to an error that a write may have caused. Returns false. */
bool postgres_explain(Postgres *postgres, Error *error);

/* The table's quoted name. */
const char *postgres_name(const void *ctx, const TargetTable *table);

/* The quoted name of the column's collation, or NULL for the default. */
const char *postgres_collation(const void *ctx, const TargetColumn *column);
const char *postgres_collation_name(const void *ctx, const json_t *collation);

/* Makes it exist, unless it is NULL. The rest names what needs it; only a column has a type. */
MUST_CHECK bool postgres_ensure_collation(Postgres *postgres, const json_t *collation,
										  const char *kind, const char *holder, const char *type,
										  Error *error);

/* Makes the collations of the table's columns exist. */
MUST_CHECK bool postgres_ensure_collations(Postgres *postgres, const TargetTable *table,
										   Error *error);

/*
 * Clears a drop or an ALTER of what ties its table to others. The source's change to those comes as
 * a step of its own. Inheritance is restored before the commit; foreign keys are not.
 */
MUST_CHECK bool postgres_unlink(Postgres *postgres, const Step *step, Error *error);
MUST_CHECK bool postgres_relink(Postgres *postgres, Error *error);

/* Values that are only cleared need no change of type. */
bool postgres_changes_type(const TargetColumn *was, const TargetColumn *now);

/* Whether a change between the types needs no USING. */
bool postgres_is_assignable(const char *from, const char *to);

MUST_CHECK bool postgres_run_sql(Postgres *postgres, const Sql *sql, Error *error);
MUST_CHECK bool postgres_ensure_schema(Postgres *postgres, const char *schema, Error *error);

/* Makes the types exist as the list describes them. */
MUST_CHECK bool postgres_sync_types(Postgres *postgres, const json_t *types, Error *error);

bool postgres_adopt_types(Target *target, const json_t *types, Error *error);

/* Frees the name, if a type that driftline made has it. */
MUST_CHECK bool postgres_retire_type(Postgres *postgres, const TargetTable *name, Error *error);

#endif
