/*
 * The warehouse family: SQL servers that have no upsert to rely on. Each is a Vendor, reached
 * through a Protocol, and shares all the code of this folder.
 */
#ifndef DRIVERS_WAREHOUSE_WAREHOUSE_H
#define DRIVERS_WAREHOUSE_WAREHOUSE_H

#include "drivers/warehouse/vendor.h"

/* The most of a string constant, or of a short parameter, that every vendor takes. */
#define WAREHOUSE_SHORT_BYTES 2000

/* A parameter that is declared this long cannot come to more than 4,000 bytes. */
#define WAREHOUSE_TINY_BYTES 1000

#define WAREHOUSE_REBUILT "driftline_rebuilt_"

/* A connection; the first member of the protocol's own struct. Freeing it closes it. */
typedef struct Link
{
	size_t affected;	  /* by the last statement, in all its rows */
	const char *security; /* for people; NULL if that is not known */
} Link;

typedef struct Parameter
{
	Value *values; /* one for each row */
	bool is_binary;
	bool is_tiny; /* no value exceeds WAREHOUSE_TINY_BYTES, and it must be declared so */
} Parameter;

struct Protocol
{
	const char *(*identify)(const void *ctx, const Vendor *vendor, const char *url, Error *error);
	Link *(*connect)(const void *ctx, const Vendor *vendor, const char *url, Error *error);

	/* Any rows are visited as they come, if visit is not NULL. Their values end with a NUL. */
	bool (*run)(Link *link, const char *sql, RowVisitor visit, void *argument, Error *error);

	/* A protocol has one of these. The first runs a statement once for each row. */
	bool (*run_arrays)(Link *link, const char *sql, const Parameter *parameters, int count,
					   size_t nrows, Error *error);
	bool (*copy)(Link *link, const char *sql, const Buffer *lines, Error *error);
};

/* The place that a URL names for a Loader's files. */
typedef struct Depot Depot;

typedef struct Warehouse
{
	Target target;
	const Vendor *vendor;
	Link *link;
	Depot *depot;		  /* or NULL */
	const char *identity; /* as "identify" gives it */
	bool has_state;
	bool in_transaction;

	/* By the labels of tables, for this transaction. */
	json_t *checked;	 /* those in which it has found no obstacle */
	json_t *own_columns; /* whether they have columns of the user's */
} Warehouse;

/* A way to insert rows in bulk from files, for a server that takes none over its connection. */
struct Loader
{
	/* Takes its own parameters out of the URL. With none, *depot is NULL and the rest go unused. */
	bool (*open)(const void *ctx, const char **url, Depot **depot, Error *error);

	/* Lists the pipeline's files. The claim's holder clears them away, since a crash left them. */
	bool (*look)(Warehouse *warehouse, bool clears, Error *error);
	bool (*suits)(const Warehouse *warehouse, const Write *write);
	bool (*load)(Warehouse *warehouse, const Write *write, Error *error);
};

/* A table as it is, with driftline's own columns. A column's default_sql is the default's name. */
typedef struct Layout
{
	TargetTable *table; /* NULL if there is none */
	const char *key_name;
	bool key_is_primary;
	TextList *stored_by; /* the columns of each of the vendor's storage keys; NULL if not read */
	bool lacks_schema;	 /* of the table that is to be */
	bool must_rebuild;	 /* the server has refused to retype in place */
} Layout;

static inline const Vendor *
warehouse_vendor(const Sql *sql)
{
	return (const Vendor *) sql->dialect;
}

static inline bool
warehouse_is_empty(const Form *form, Value value)
{
	return value.length == (form->type.semantic == SEMANTIC_BINARY ? (int32_t) strlen("\\x") : 0);
}

/* warehouse.c */
const char *warehouse_identify(const void *ctx, const Vendor *vendor, const char *url,
							   Error *error);
Target *warehouse_open(const void *ctx, const Driver *driver, const Vendor *vendor, const char *url,
					   const char *pipeline, Error *error);
bool warehouse_claim(Target *target, bool *claimed, Error *error);
bool warehouse_begin(Target *target, bool read_only, Error *error);
bool warehouse_commit(Target *target, Error *error);
bool warehouse_rollback(Target *target, Error *error);
Sql *warehouse_sql(const Warehouse *warehouse);
MUST_CHECK bool warehouse_query(Warehouse *warehouse, const char *sql, RowVisitor visit,
								void *argument, Error *error);

/* Takes the directives of sql_add. */
MUST_CHECK bool warehouse_run(Warehouse *warehouse, Error *error, const char *format, ...);
MUST_CHECK bool warehouse_finds(Warehouse *warehouse, const char *sql, bool *found, Error *error);

/* Goes by the vendor's symptoms. Returns false. */
bool warehouse_diagnose(const Vendor *vendor, Error *error);

/* state.c */
MUST_CHECK bool warehouse_make_state(Warehouse *warehouse, Error *error);
bool warehouse_leave(Target *target, Error *error);
bool warehouse_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
						  Error *error);
bool warehouse_read_neighbors(Target *target, const char *prefix, StateVisitor visit,
							  void *argument, Error *error);
bool warehouse_write_state(Target *target, const char *key, const char *value, Error *error);
bool warehouse_replace_state(Target *target, const char *key, const char *old, const char *value,
							 bool *found, Error *error);

/* An earlier release kept a copy's keys in a table, which it left if it was killed. */
MUST_CHECK bool warehouse_drop_scratch(Warehouse *warehouse, Error *error);

/* types.c */
Form *warehouse_forms(const void *ctx, const Vendor *vendor, const TargetTable *table);

/* How many of the key's first columns an index can hold. */
int warehouse_indexable(const Vendor *vendor, const TargetTable *table);

/* Whether "=" holds for any two identical values of the type, so that an index can find them. */
bool warehouse_is_searchable(const Type *type);

/* Whether the key's columns are all such, and their values always fit in an entry of an index. */
bool warehouse_can_search_by(const Vendor *vendor, const TargetTable *keyed);

/* Whether a primary key would hold the key, and tell all its values apart. */
bool warehouse_takes_key(const Vendor *vendor, const TargetTable *table);

/* values.c: a value as the server reads it, and back. */
Value warehouse_spell(const Vendor *vendor, const Form *form, Value value);
Value warehouse_unspell(const Vendor *vendor, const Form *form, Value value);
void warehouse_add_value(Sql *sql, const Form *form, Value value);

/* Unlike equal values, identical ones also print alike. */
const char *warehouse_identical(const Sql *sql, const TargetColumn *column, const char *left,
								const char *right);

/* read.c */
MUST_CHECK bool warehouse_look_up(Warehouse *warehouse, const char *query, const TargetTable *table,
								  RowVisitor visit, void *argument, Error *error);
MUST_CHECK bool warehouse_has(Warehouse *warehouse, const char *query, const TargetTable *table,
							  bool *has, Error *error);
MUST_CHECK bool warehouse_has_schema(Warehouse *warehouse, const TargetTable *table, bool *has,
									 Error *error);
MUST_CHECK bool warehouse_layout(Warehouse *warehouse, const void *ctx, const TargetTable *name,
								 Layout *layout, Error *error);
bool warehouse_inspect(Target *target, const void *ctx, const TargetTable *name,
					   TargetTable **found, bool *has_rows, Error *error);
bool warehouse_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
					Error *error);
bool warehouse_find_rows(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
						 Error *error);
bool warehouse_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
						 void *argument, Error *error);

/* obstacles.c. Fills in those of a table that warehouse_layout has read. */
MUST_CHECK bool warehouse_read_obstacles(Warehouse *warehouse, TargetTable *actual, Error *error);

/* Rejects a table that has one. */
MUST_CHECK bool warehouse_check_table(Warehouse *warehouse, const TargetTable *table, Error *error);

/* ddl.c and columns.c: these add statements. */
void warehouse_build(Sql *sql, const Step *step, const Layout *layout);
void warehouse_add_distribution(Sql *sql, const TargetTable *table);
void warehouse_alter_columns(Sql *sql, const Step *step, const Layout *layout);

/* Drops the columns of a rebuild that has not yet taken their originals away. */
void warehouse_abandon_rebuild(Sql *sql, const Step *step, const Layout *layout);

/* indexes.c. The first drops those of ours that could make the server refuse the step. */
MUST_CHECK bool warehouse_make_way(Warehouse *warehouse, const Step *step, Error *error);
MUST_CHECK bool warehouse_prepare_search(Warehouse *warehouse, const TargetTable *table,
										 Error *error);
bool warehouse_clear_way(Target *target, const Error *cause, const TargetTable *at_fault,
						 bool *is_clear, Error *error);
bool warehouse_keep_indexes(Target *target, IndexSet *set, Error *error);
bool warehouse_analyze(Target *target, const TargetTable *table, Error *error);

/* steps.c */
TextList warehouse_render(const void *ctx, const Vendor *vendor, const Step *step);
bool warehouse_run_step(Target *target, const Step *step, Error *error);

/* rows.c, and the three ways in which it sends them. */
bool warehouse_lacks_key(const Target *target, const TargetTable *table);
bool warehouse_write(Target *target, const Write *write, size_t *found, Error *error);
MUST_CHECK bool warehouse_write_each(Warehouse *warehouse, const Write *write, size_t *found,
									 Error *error);
MUST_CHECK bool warehouse_load(Warehouse *warehouse, const Write *write, Error *error);
MUST_CHECK bool warehouse_stage(Warehouse *warehouse, const Write *write, Error *error);

/* Goes by the rows that warehouse_stage has sent. An upsert inserts only those that are missing. */
MUST_CHECK bool warehouse_write_staged(Warehouse *warehouse, const Write *write, size_t *found,
									   Error *error);
MUST_CHECK bool warehouse_unstage(Warehouse *warehouse, Error *error);

/* preflight.c */
bool warehouse_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);

/* Begins the file of a vendor, whose tables are called "capabilities" and "vendor". */
#define WAREHOUSE_DRIVER(scheme)                                                        \
	static const Capabilities capabilities;                                             \
	static const Vendor vendor;                                                         \
	static Type parse_type(const char *sql)                                             \
	{                                                                                   \
		Type type = type_map_parse(vendor.types, sql).type;                             \
                                                                                        \
		type.keeps_form = vendor.has_postgres_types;                                    \
		return type;                                                                    \
	}                                                                                   \
	static const char *map_type(const void *ctx, Semantic semantic, const Type *source) \
	{                                                                                   \
		return warehouse_map_type(ctx, &vendor, semantic, source);                      \
	}                                                                                   \
	static const char *identify(const void *ctx, const char *url, Error *error)         \
	{                                                                                   \
		return warehouse_identify(ctx, &vendor, url, error);                            \
	}                                                                                   \
	static Target *open_target(const void *ctx, const char *url, const char *pipeline,  \
							   Error *error)                                            \
	{                                                                                   \
		return warehouse_open(ctx, &scheme##_driver, &vendor, url, pipeline, error);    \
	}                                                                                   \
	static TextList render(const void *ctx, const Step *step)                           \
	{                                                                                   \
		return warehouse_render(ctx, &vendor, step);                                    \
	}                                                                                   \
	const Driver scheme##_driver = {                                                    \
		.schemes = (const char *const[]){#scheme, NULL},                                \
		.capabilities = &capabilities,                                                  \
		.identify = identify,                                                           \
		.open = open_target,                                                            \
		.claim = warehouse_claim,                                                       \
		.activity = target_activity_at_source,                                          \
		.preflight = warehouse_preflight,                                               \
		.leave = warehouse_leave,                                                       \
		.begin = warehouse_begin,                                                       \
		.commit = warehouse_commit,                                                     \
		.rollback = warehouse_rollback,                                                 \
		.read_state = warehouse_read_state,                                             \
		.write_state = warehouse_write_state,                                           \
		.replace_state = warehouse_replace_state,                                       \
		.read_neighbors = warehouse_read_neighbors,                                     \
		.inspect = warehouse_inspect,                                                   \
		.render = render,                                                               \
		.run = warehouse_run_step,                                                      \
		.clear_way = warehouse_clear_way,                                               \
		.keep_indexes = warehouse_keep_indexes,                                         \
		.analyze = warehouse_analyze,                                                   \
		.lacks_key = warehouse_lacks_key,                                               \
		.write = warehouse_write,                                                       \
		.scan = warehouse_scan,                                                         \
		.look_up = warehouse_find_rows,                                                 \
		.scan_keys = warehouse_scan_keys,                                               \
	}

#endif
