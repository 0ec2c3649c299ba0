/* The PostgreSQL driver: what the target's catalog says of a table that is to be written. */
#ifndef DRIVERS_POSTGRES_LAYOUT_H
#define DRIVERS_POSTGRES_LAYOUT_H

#include <uthash.h>

#include "drivers/postgres/postgres.h"

/* Bits of pg_trigger.tgtype. */
#define TRIGGER_ON_UPDATE (1 << 4)
#define TRIGGER_ON_TRUNCATE (1 << 5)

/* Its types are those under any domains, whose constraints assignment still checks. */
typedef struct LayoutColumn
{
	int attnum;
	const char *name;
	const char *type; /* without modifiers, since an explicit cast would cut values to fit them */
	const char *exact_type;
	const char *equals;
	uint32_t oid;
	uint32_t form;		   /* a type with the same binary form: text, for an enum */
	const char *collation; /* quoted; NULL for the default */
	bool is_deterministic;
	bool not_null;
	bool has_default;
	bool has_strict_domain; /* one with a constraint, a default or NOT NULL */
	bool is_generated;
	bool is_identity;
	bool refuses_update; /* GENERATED ALWAYS AS IDENTITY */
} LayoutColumn;

typedef struct Layout
{
	const char *name; /* quoted */
	const char *only; /* "ONLY ", which spares its children, unless it is partitioned */
	bool is_partitioned;
	bool is_plain; /* it is not, and has never had a trigger or a rule */
	LayoutColumn *columns;
	int ncolumns;

	TextList triggers;		/* those that fire although driftline silences what it can */
	int trigger_events;		/* of them all */
	const char *unsilenced; /* one that fires because the role may not silence it */
	const char *obstacle;	/* as in TargetTable */
	const char *cure;		/* for that, in SQL */
	const char *guard;		/* the role as which its statements run in the sandbox, or NULL */
	UT_hash_handle hh;
} Layout;

/* A table that does not exist is an error. */
Layout *layout_read(const void *ctx, Postgres *postgres, const TargetTable *table, Error *error);

/* The same, from a cache that lasts until layout_forget. */
const Layout *layout_get(Postgres *postgres, const TargetTable *table, Error *error);
void layout_forget(Postgres *postgres);

/* Outside a transaction: readies the sandbox for the guard of every table. */
MUST_CHECK bool layout_prepare_guards(Postgres *postgres, Error *error);

/* NULL if there is no such column. */
const LayoutColumn *layout_column(const Layout *layout, const char *name);

/* The same, looking first at that place. A table usually has its columns in the mapping's order. */
const LayoutColumn *layout_column_from(const Layout *layout, const char *name, int place);

/* Rejects a table to which rows cannot be written safely. */
MUST_CHECK bool layout_check(const Postgres *postgres, const Layout *layout, Error *error);

/*
 * A cached layout may lack a trigger that has been added since. Writing to a table keeps triggers
 * from being added until the commit, so one look before that covers the whole transaction.
 */
void layout_watch(Postgres *postgres, const Layout *layout);

/* Looks at the watched tables and, in the same round trip, runs the statement, unless it is NULL.
 */
MUST_CHECK bool layout_confirm(Postgres *postgres, const char *statement, Error *error);

#endif
