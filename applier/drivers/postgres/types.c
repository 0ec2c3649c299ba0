/*
 * The PostgreSQL driver: enums, composites, ranges and extensions. The state has, for each source
 * type, the description that its twin here was last made to match, and that twin's name.
 */
#include <inttypes.h>

#include "drivers/postgres/made.h"
#include "drivers/postgres/views.h"
#include "model/value/user_type.h"

#define KEY_PREFIX "type/"

typedef struct Sync
{
	Postgres *postgres;
	const json_t *types; /* the whole list */
	const json_t *type;
	TargetTable *name;
	json_t *made; /* the state's entries, by key */
} Sync;

static bool
remember(void *argument, const char *key, const char *value, Error *error)
{
	json_t *entry = json_loads(value, 0, NULL);

	return json_object_set_new(argument, key, entry) == 0 ||
		   error_set(error, ERROR_FAILED, "malformed state \"%s\" at the target", key);
}

static json_t *
read_made(Postgres *postgres, const void *ctx, Error *error)
{
	json_t *made = document_object(ctx);
	Target *target = &postgres->target;

	return target->driver->read_state(target, KEY_PREFIX, remember, made, error) ? made : NULL;
}

static bool
write_made(Postgres *postgres, json_t *made, const char *key, const json_t *type, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	Target *target = &postgres->target;
	bool ok =
		target->driver->write_state(target, key, type ? document_print(ctx, type) : NULL, error);

	if (type)
		json_object_set_new(made, key, json_deep_copy(type));
	else
		json_object_del(made, key);
	return ok;
}

static TargetTable *
name_of(const void *ctx, const json_t *type)
{
	return table_new(ctx, document_text(type, "schema"), document_text(type, "name"));
}

/* Drops the twin that has this name or, if columns still use it, renames it. */
static bool
retire(Postgres *postgres, const void *ctx, json_t *made, const TargetTable *name, Error *error)
{
	const char *key;
	json_t *entry;

	json_object_foreach(made, key, entry)
	{
		if (!table_same_name(name_of(ctx, entry), name, false))
			continue;
		key = text_copy(ctx, key);

		const char *spare = text_format(ctx, "driftline_type_%s", key + strlen(KEY_PREFIX));
		json_t *renamed = document_own(ctx, json_deep_copy(entry));
		Sql *sql = sql_new(ctx, &postgres_dialect);

		sql_add(sql, "SAVEPOINT retire; DROP TYPE IF EXISTS %T; RELEASE retire", name);
		if (pq_run(postgres->pq, sql_end(sql)->sql, error))
			return write_made(postgres, made, key, NULL, error);
		sql_add(sql, "ROLLBACK TO retire; RELEASE retire; ALTER TYPE %T RENAME TO %N", name, spare);
		document_set_text(renamed, "name", spare);
		return error->kind == ERROR_REJECTED && pq_run(postgres->pq, sql_end(sql)->sql, error) &&
			   write_made(postgres, made, key, renamed, error);
	}
	return true;
}

bool
postgres_retire_type(Postgres *postgres, const TargetTable *name, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	json_t *made = read_made(postgres, ctx, error);

	return made && retire(postgres, ctx, made, name, error);
}

static const char *
portable(const Sync *sync, const json_t *reference)
{
	return user_type_portable(sync, sync->types, description_reference(reference));
}

/* What an attribute's or a range's collation adds to its definition, after those words. */
static const char *
collation_clause(const Sync *sync, const char *words, const json_t *holder)
{
	const char *name = postgres_collation_name(sync, json_object_get(holder, "collation"));

	return name ? text_format(sync, "%s %s", words, name) : "";
}

static bool
ensure_collations(const Sync *sync, Error *error)
{
	const char *name = sync->name->name;

	DOCUMENT_EACH(attribute, sync->type, "attributes")
		if (!postgres_ensure_collation(sync->postgres, json_object_get(attribute, "collation"),
									   "type", name, NULL, error))
			return false;
	return postgres_ensure_collation(sync->postgres, json_object_get(sync->type, "collation"),
									 "type", name, NULL, error);
}

static void
create_type(const Sync *sync, Sql *sql)
{
	const json_t *type = sync->type;

	sql_add(sql, "CREATE TYPE %T AS %s(", sync->name,
			document_is(type, "kind", "enum")	 ? "ENUM "
			: document_is(type, "kind", "range") ? "RANGE "
												 : "");
	DOCUMENT_EACH(label, type, "labels")
		sql_add(sql, "%s%V", label_at ? ", " : "", NULL, document_text(label, "label"));
	DOCUMENT_EACH(attribute, type, "attributes")
		sql_add(sql, "%s%N %s%s", attribute_at ? ", " : "", document_text(attribute, "name"),
				portable(sync, attribute), collation_clause(sync, " COLLATE", attribute));
	if (document_is(type, "kind", "range"))
		sql_add(sql, "SUBTYPE = %s%s", portable(sync, json_object_get(type, "of")),
				collation_clause(sync, ", COLLATION =", type));
	sql_finish(sql, ")");
}

static const json_t *
find_attribute(const json_t *type, const json_t *attribute)
{
	DOCUMENT_EACH(each, type, "attributes")
		if (document_integer(each, "attnum") == document_integer(attribute, "attnum"))
			return each;
	return NULL;
}

/* Each member first gets a spare name, since two of them may have traded names. */
static void
rename_members(const Sync *sync, Sql *sql, const json_t *old, bool labels)
{
	const char *list = labels ? "labels" : "attributes";
	const char *field = labels ? "label" : "name";
	const json_t *index = user_type_index_labels(sync, old);

	for (int pass = 0; pass < 2; pass++)
		DOCUMENT_EACH(member, sync->type, list)
		{
			const json_t *was =
				labels ? user_type_find_label(index, member) : find_attribute(old, member);
			const char *spare = text_format(sync, "driftline_%zu", member_at);
			const char *from = pass == 0 ? document_text(was, field) : spare;
			const char *to = pass == 0 ? spare : document_text(member, field);

			if (was == NULL || document_is(was, field, document_text(member, field)))
				continue;
			if (labels)
				sql_add(sql, "ALTER TYPE %T RENAME VALUE %V TO %V", sync->name, NULL, from, NULL,
						to);
			else
				sql_add(sql, "ALTER TYPE %T RENAME ATTRIBUTE %N TO %N", sync->name, from, to);
			sql_end(sql);
		}
}

/* Goes from the last label to the first, since BEFORE must name one that already exists. */
static void
add_labels(const Sync *sync, Sql *sql, const json_t *old)
{
	const json_t *labels = json_object_get(sync->type, "labels");
	const json_t *index = user_type_index_labels(sync, old);

	for (size_t i = json_array_size(labels); i-- > 0;)
	{
		const json_t *label = json_array_get(labels, i);
		const char *next = document_text(json_array_get(labels, i + 1), "label");

		if (user_type_find_label(index, label))
			continue;
		sql_add(sql, "ALTER TYPE %T ADD VALUE IF NOT EXISTS %V", sync->name, NULL,
				document_text(label, "label"));
		if (next)
			sql_add(sql, " BEFORE %V", NULL, next);
		sql_end(sql);
	}
}

static void
alter_type(const Sync *sync, Sql *sql, const json_t *old)
{
	TargetTable *now = name_of(sync, old);

	if (!text_equal(now->name, sync->name->name))
	{
		sql_finish(sql, "ALTER TYPE %T RENAME TO %N", now, sync->name->name);
		now->name = sync->name->name;
	}
	if (!text_equal(now->schema, sync->name->schema))
		sql_finish(sql, "ALTER TYPE %T SET SCHEMA %N", now, sync->name->schema);
	DOCUMENT_EACH(attribute, old, "attributes")
		if (!find_attribute(sync->type, attribute))
			sql_finish(sql, "ALTER TYPE %T DROP ATTRIBUTE %N", sync->name,
					   document_text(attribute, "name"));
	rename_members(sync, sql, old, false);
	rename_members(sync, sql, old, true);
	add_labels(sync, sql, old);
	DOCUMENT_EACH(attribute, sync->type, "attributes")
		if (!find_attribute(old, attribute))
			sql_finish(sql, "ALTER TYPE %T ADD ATTRIBUTE %N %s%s", sync->name,
					   document_text(attribute, "name"), portable(sync, attribute),
					   collation_clause(sync, " COLLATE", attribute));
}

static bool
type_exists(const Sync *sync, const TargetTable *name, bool *exists, Error *error)
{
	Pq *pq = sync->postgres->pq;

	if (!pq_query(pq, error,
				  "SELECT FROM pg_type t WHERE t.typnamespace = " POSTGRES_SCHEMA_1 " "
				  "AND t.typname = $2 "
				  "AND NOT EXISTS (SELECT FROM pg_type e WHERE e.typarray = t.oid)",
				  name->schema, name->name))
		return false;
	*exists = pq_rows(pq) > 0;
	return true;
}

/* Whether the twin can be altered to match: an attribute in use cannot be retyped. */
static bool
is_alterable(const json_t *old, const json_t *type)
{
	DOCUMENT_EACH(attribute, type, "attributes")
	{
		const json_t *was = find_attribute(old, attribute);

		if (was && document_integer(was, "type_oid") != document_integer(attribute, "type_oid"))
			return false;
	}
	return document_is(old, "kind", document_text(type, "kind"));
}

/* Someone made the type for us. Adding labels takes its owner, even if they are all there. */
static bool
complete_type(const Sync *sync, Sql *sql, Error *error)
{
	Pq *pq = sync->postgres->pq;
	json_t *labels = document_object(sync);
	bool lacks = false;

	if (!pq_query(pq, error, "SELECT enumlabel FROM pg_enum WHERE enumtypid = $1::regtype",
				  postgres_name(sync, sync->name)))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		json_object_set_new_nocheck(labels, pq_text(pq, i, 0), json_true());
	DOCUMENT_EACH(label, sync->type, "labels")
		lacks |= !document_flag(labels, document_text(label, "label"));
	if (lacks)
		add_labels(sync, sql, NULL);
	return true;
}

static bool
has_twin(const json_t *type)
{
	return !document_text(type, "extension") && !document_is(type, "kind", "multirange") &&
		   !document_is(type, "kind", "domain") && !document_is(type, "kind", "array");
}

static const char *
twin_key(const void *ctx, const json_t *type)
{
	return text_format(ctx, KEY_PREFIX "%" PRId64, document_integer(type, "oid"));
}

static bool
sync_twin(Sync *sync, Error *error)
{
	const char *key = twin_key(sync, sync->type);
	const json_t *old = document_own(sync, json_deep_copy(json_object_get(sync->made, key)));
	Sql *sql = sql_new(sync, &postgres_dialect);
	bool exists = false;

	if (old && is_alterable(old, sync->type) &&
		!type_exists(sync, name_of(sync, old), &exists, error))
		return false;
	if (exists && json_equal(old, sync->type))
		return true;
	if (!postgres_ensure_schema(sync->postgres, sync->name->schema, error) ||
		(!(exists && table_same_name(name_of(sync, old), sync->name, false)) &&
		 !(retire(sync->postgres, sync, sync->made, sync->name, error) &&
		   made_free_name(sync->postgres, sync->name, error))))
		return false;
	if (exists)
		alter_type(sync, sql, old);
	else if (!type_exists(sync, sync->name, &exists, error) ||
			 (exists && !complete_type(sync, sql, error)))
		return false;
	else if (!exists)
		create_type(sync, sql);
	return (sql->count == 0 ||
			(ensure_collations(sync, error) && views_restore(sync->postgres, false, error) &&
			 postgres_run_sql(sync->postgres, sql, error) &&
			 made_add(sync->postgres, "pg_type",
					  sql_format(sql, "%V::regtype", NULL, postgres_name(sql, sync->name)),
					  error))) &&
		   write_made(sync->postgres, sync->made, key, sync->type, error);
}

/* An extension, and a multirange, which comes with its range, are found by asking the server. */
static bool
sync_dependent(const Sync *sync, Error *error)
{
	Pq *pq = sync->postgres->pq;
	const char *extension = document_text(sync->type, "extension");
	const char *schema = sync->name->schema;

	if (!postgres_ensure_schema(sync->postgres, schema, error))
		return false;
	if (extension
			? !pq_query(pq, error,
						"SELECT CASE WHEN e.oid IS NULL THEN "
						"format('CREATE EXTENSION %I SCHEMA %I CASCADE', x, s) ELSE "
						"format('ALTER EXTENSION %I SET SCHEMA %I', x, s) END "
						"FROM (SELECT $1::text, $2::text) AS wanted (x, s) "
						"LEFT JOIN pg_extension e ON e.extname = x "
						"WHERE to_regtype(format('%I.%I', s, $3::text)) IS NULL",
						extension, schema, sync->name->name)
			: !pq_query(pq, error,
						"SELECT format('ALTER TYPE %s RENAME TO %I', t.oid::regtype, $2::text) "
						"FROM pg_range r JOIN pg_type t ON t.oid = r.rngmultitypid "
						"WHERE r.rngtypid = $1::regtype AND t.typname <> $2",
						portable(sync, json_object_get(sync->type, "of")), sync->name->name))
		return false;
	return pq_rows(pq) == 0 ||
		   (pq_run(pq, pq_text(pq, 0, 0), error) &&
			(!extension || made_add(sync->postgres, "pg_extension",
									sql_format(sql_new(sync, &postgres_dialect),
											   "SELECT oid FROM pg_extension WHERE extname = %V",
											   NULL, extension),
									error)));
}

bool
postgres_sync_types(Postgres *postgres, const json_t *types, Error *error)
{
	SCOPED Sync *sync = NEW(postgres, Sync);

	*sync = (Sync){postgres, types, .made = read_made(postgres, sync, error)};

	bool ok = sync->made != NULL;

	json_array_append_new(postgres->synced_types, json_deep_copy(types));
	for (size_t i = 0; ok && i < json_array_size(types); i++)
	{
		const json_t *type = sync->type = json_array_get(types, i);

		sync->name = name_of(sync, type);
		if (document_is(type, "kind", "domain") || document_is(type, "kind", "array"))
			continue;
		ok = has_twin(type) ? sync_twin(sync, error) : sync_dependent(sync, error);
	}
	return ok;
}

bool
postgres_adopt_types(Target *target, const json_t *types, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *made = document_object(ctx);

	for (size_t i = 0; i < json_array_size(types); i++)
	{
		const json_t *type = json_array_get(types, i);

		if (has_twin(type) &&
			!write_made((Postgres *) target, made, twin_key(ctx, type), type, error))
			return false;
	}
	return true;
}
