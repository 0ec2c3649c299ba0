/*
 * The table that describes one server of the warehouse family. Its SQL is in patterns, whose
 * $NAMES are filled in by sql_expand. A pattern that may be NULL says what happens then.
 */
#ifndef DRIVERS_WAREHOUSE_VENDOR_H
#define DRIVERS_WAREHOUSE_VENDOR_H

#include "model/problem.h"
#include "target/sql.h"
#include "target/type_map.h"

typedef struct Protocol Protocol;
typedef struct Loader Loader;

/* A query that returns a row if something is amiss. */
typedef struct Probe
{
	const char *sql;
	Severity severity; /* an error refuses every connection, and "check" alone looks for others */
	const char *message;
	const char *hint;
} Probe;

/* What to make of an error. Its words count only where the server has no code of its own for it. */
typedef struct Symptom
{
	const char *code;  /* the SQLSTATE or its class, or NULL for any */
	const char *words; /* a part of its message, or NULL */
	const char *hint;  /* NULL for an error that a retry may cure */
} Symptom;

/* A way of arranging a table that the server may choose, and whose columns cannot be dropped. */
typedef struct StorageKey
{
	const char *columns; /* a query as in a Dictionary */

	/* These run outside a transaction. The second leaves the next choice to the server again. */
	const char *remove;
	const char *restore;
} StorageKey;

/* Queries about $schema and $name, which are constants. */
typedef struct Dictionary
{
	const char *schema;	  /* a row if it exists */
	const char *columns;  /* name, type, 1 if NOT NULL, and the default's name if it has one */
	const char *key;	  /* its name, 1 for a primary key or 0 for our index, and a column */
	const char *indexes;  /* the name of each, and one of its columns; NULL if it has none */
	const char *account;  /* the server's version, and the user */
	const char *stored;	  /* its schema and name; NULL if a name finds no other table's */
	const char *triggers; /* the name of each that would fire; NULL if the server has none */

	/* Each other obstacle (drivers/obstacle.h): its kind, and the name of what has it; or NULL. */
	const char *obstacles;

	/* Each privilege that the user lacks. */
	const char *to_create_schema;
	const char *to_create_table;
	const char *to_write;
	const char *to_alter;
} Dictionary;

/* The statements that a Dialect does not have. $table, $column and $name are quoted names. */
typedef struct Spelling
{
	const char *first_row;	/* one row of $table, if any meets $condition */
	const char *delete_one; /* the same; with NULL the others are deleted too, and put back */
	const char *update_one; /* likewise, with $assignments */

	/* Runs $statement, and counts 1 if it finds a row, whatever its triggers do. May be NULL. */
	const char *quietly;
	const char *default_fills;	/* follows a nullable column's default, so that old rows get it */
	const char *widen;			/* to $type, with $nullability */
	const char *retype_cleared; /* with NULL the column is rebuilt */
	const char *set_not_null;	/* with NULL only a new table's primary key is NOT NULL */
	const char *drop_not_null;
	const char *set_default; /* to $value; with NULL a column keeps the one that it was made with */
	const char *drop_default;
	const char *drop_index; /* in $schema; with NULL there are no indexes */
	const char *row_after;	/* one row of $table, if it has more than $rows; only with indexes */
	const char *analyze;	/* with NULL the server gathers statistics when it needs them */
} Spelling;

typedef struct Vendor
{
	Dialect dialect; /* first, so that a Sql leads here */
	const Capabilities *can;
	const Protocol *protocol;
	const Loader *loader; /* or NULL */
	const void *address;  /* what the protocol needs to know to reach this server */

	/* Lists end with a zeroed item. */
	const char *const *settings;
	const Probe *probes;
	const Symptom *symptoms;
	const StorageKey *storage_keys;
	const VendorType *types;
	const SizedType *sized; /* for each Semantic */
	const Dictionary *dictionary;
	const Spelling *spelling;

	const char *begin; /* NULL if any statement does */
	const char *commit;
	const char *rollback;

	const char *text_prefix;   /* of a string constant */
	const char *concatenation; /* the operator; NULL if one constant holds any text */
	const char *long_text;	   /* starts a concatenation whose result may be of any length */
	const char *infinity;	   /* its word for minus infinity, if it has its own */
	size_t key_bytes;		   /* the most that an index takes; 0 if that is no concern */

	bool escapes_backslashes;
	bool continues_lines; /* a constant loses a backslash at the end of a line */
	bool has_postgres_types;
	bool lacks_copy;
	bool lacks_unique_keys;		/* a primary key is only a promise to the planner */
	bool widens_alone;			/* only text, outside a transaction, with no default or key */
	bool defaults_hold_columns; /* a column cannot be dropped while it has one */
	bool long_values_go_alone;	/* and not in an array */
	bool keeps_lobs_last;		/* no parameter that may exceed 4,000 bytes can follow one */
	bool distributes;
	bool pools_threads; /* so a session's process ID may change */
} Vendor;

void warehouse_define(Sql *sql, const TargetColumn *column, const char *fallback);
void warehouse_literal(Sql *sql, const TargetColumn *column, const char *text);
const char *warehouse_equal(const Sql *sql, const TargetColumn *column, const char *left,
							const char *right);
const char *warehouse_map_type(const void *ctx, const Vendor *vendor, Semantic semantic,
							   const Type *source);

#define WAREHOUSE_DIALECT(smallint)                                           \
	.quote = '"', .placeholder_type = (smallint), .define = warehouse_define, \
	.literal = warehouse_literal, .equal = warehouse_equal

/* Each read is a statement by itself, and so holds no lock that the applier could wait for. */
#define WAREHOUSE_CAPABILITIES \
	.updates_rows = true, .lacks_snapshots = true, .parse_type = parse_type, .map_type = map_type

#endif
