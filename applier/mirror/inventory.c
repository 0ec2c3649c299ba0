#include "mirror/inventory.h"

#include <stdlib.h>

#include "base/embed.h"
#include "base/pq/sandbox.h"
#include "mirror/dump.h"
#include "mirror/entries.h"
#include "model/index.h"
#include "model/made.h"
#include "source/snapshot/guard.h"

EMBED_TEXT(relations_query, "mirror/relations.sql");
EMBED_TEXT(parts_query, "mirror/parts.sql");
extern const char relations_query[];
extern const char parts_query[];

/* The parts of this rank and later follow the end of the dump. */
#define LAST_RANK 2000

static const char *const part_kinds[] = {
	[OBJECT_OTHER] = "other",
	[OBJECT_COLUMN] = "column",
	[OBJECT_DEFAULT] = "default",
	[OBJECT_CHECK] = "check",
	[OBJECT_INDEX] = "index",
	[OBJECT_CONSTRAINT] = "constraint",
	[OBJECT_FOREIGN_KEY] = "foreign key",
	[OBJECT_LINK] = "link",
	[OBJECT_SETTING] = "setting",
	[OBJECT_VALIDATION] = "validation",
	[OBJECT_CONTENTS] = "contents",
	[OBJECT_FIRING] = "firing",
	[OBJECT_NAME] = "name",
	[OBJECT_NOT_NULL] = "NOT NULL",
};

/* Only the columns of tables have nodes. A composite type stands for its relation. */
#define ADDRESS(catalog, object, attnum, relation)                             \
	"CASE " relation ".relkind WHEN 'c' THEN '1247/' || " relation ".reltype " \
	"ELSE concat(" catalog ", '/', " object ", '/' || CASE WHEN " relation     \
	".relkind IN ('r', 'p') THEN nullif(" attnum ", 0) END) END"

/*
 * A view has the needs of its rule. What ties a table to another table, to its type or to its own
 * sequence is an object by itself, which can be dropped while the table stays.
 */
/* clang-format off */
static const char needs_query[] =
	"SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' AND deptype = 'n' THEN '1259/' || r.ev_class "
	"WHEN c.relkind = 'S' AND deptype = 'a' THEN '1259/' || objid || '" ENTRIES_OWNED "' "
	"ELSE " ADDRESS("classid", "objid", "objsubid", "c") " END, "
	ADDRESS("refclassid", "refobjid", "refobjsubid", "f") " FROM pg_depend "
	"LEFT JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid "
	"LEFT JOIN pg_class c ON classid = c.tableoid AND objid = c.oid "
	"LEFT JOIN pg_class f ON refclassid = f.tableoid AND refobjid = f.oid "
	"WHERE objid >= 16384 AND refobjid >= 16384 AND (c.relkind IN ('r', 'p') AND objsubid = 0 "
	"AND (f.relkind IN ('r', 'p') OR refobjid = c.reloftype)) IS NOT TRUE";

/* The name of each object in the state, and the role that controls its code if any write may run it. */
static const char names_query[] =
	"SELECT concat(catalog, '/', object), " MADE_NAME("catalog", "object") ", CASE catalog "
	"WHEN 'pg_constraint'::regclass THEN (SELECT pg_get_userbyid(typowner) FROM pg_constraint k "
	"JOIN pg_type t ON t.oid = contypid WHERE k.oid = object AND " SANDBOX_CALLS_CODE("conbin::text") ") "
	"WHEN 'pg_cast'::regclass THEN (SELECT pg_get_userbyid(proowner) FROM pg_cast k "
	"JOIN pg_proc p ON p.oid = castfunc WHERE k.oid = object AND prolang > 13) END "
	"FROM (SELECT classid, objid FROM pg_depend WHERE objid >= 16384 AND deptype <> 'e' "
	"AND classid <> 'pg_attrdef'::regclass UNION SELECT tableoid, oid FROM pg_namespace WHERE oid >= 16384 "
	"UNION SELECT tableoid, oid FROM pg_extension UNION SELECT tableoid, oid FROM pg_foreign_data_wrapper) "
	"AS o (catalog, object)";
/* clang-format on */

static const char own_query[] =
	"SELECT concat(tableoid, '/', oid) FROM pg_namespace "
	"WHERE nspname IN ('driftline', 'driftline_plan', '" MIRROR_FENCE
	"') OR nspname ~ '^pg_(toast_)?temp_' "
	"UNION ALL SELECT concat(tableoid, '/', oid) FROM pg_extension WHERE extname = 'driftline'";

static const char *
take(const Schema *schema, const Pq *pq, int row, int column)
{
	return text_copy(schema, pq_text(pq, row, column));
}

static Relation *
find_relation(const Schema *schema, const Pq *pq, int row, int column)
{
	return schema_relation(schema, (uint32_t) pq_integer(pq, row, column));
}

static void
add_relation(Schema *schema, const Pq *pq, int row)
{
	Relation *relation = NEW(schema, Relation);

	*relation = (Relation){
		.oid = (uint32_t) pq_integer(pq, row, 0),
		.schema = take(schema, pq, row, 1),
		.name = take(schema, pq, row, 2),
		.quoted = take(schema, pq, row, 3),
		.quoted_schema = take(schema, pq, row, 4),
		.owner = take(schema, pq, row, 5),
		.kind = pq_text(pq, row, 6)[0],
		.is_logged = pq_flag(pq, row, 7),
		.is_small = pq_flag(pq, row, 8),
		.has_code = pq_flag(pq, row, 9),
		.key_has_code = pq_flag(pq, row, 10),
		.generates = pq_flag(pq, row, 11),
		.parent = find_relation(schema, pq, row, 12),
		.bound = take(schema, pq, row, 13),
		.condition = take(schema, pq, row, 14),
		.frame = take(schema, pq, row, 15),
		.shape = text_format(schema, "%s\n%s", pq_text(pq, row, 15), pq_text(pq, row, 20)),
		.partitioning = take(schema, pq, row, 21),
		.columns = take(schema, pq, row, 16),
		.names = take(schema, pq, row, 17),
		.stored = take(schema, pq, row, 18),
		.casts = take(schema, pq, row, 19),
		.node = schema_node(schema, text_format(relation, "1259/%s", pq_text(pq, row, 0))),
	};
	relation->root = relation->parent ? relation->parent->root : relation;
	relation->root->has_code |= relation->has_code;
	relation->root->key_has_code |= relation->key_has_code;
	HASH_ADD(hh, schema->relations, oid, sizeof(relation->oid), relation);
	HASH_ADD_KEYPTR(by_name, schema->named, relation->quoted, strlen(relation->quoted), relation);
}

/* Returns their OIDs, as an array in text form. */
static const char *
read_relations(Schema *schema, Pq *pq, Error *error)
{
	const char *query = text_replace(
		schema, text_replace(schema, relations_query, "@has_code@", SANDBOX_HAS_CODE("c.oid")),
		"@key_has_code@",
		SANDBOX_CALLS_CODE(
			"(SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid = c.oid)"));
	Buffer oids = buffer_make(schema);

	if (!pq_run(pq, query, error))
		return NULL;
	for (int row = 0; row < pq_rows(pq); row++)
	{
		add_relation(schema, pq, row);
		buffer_format(&oids, "%s%s", row ? "," : "", pq_text(pq, row, 0));
	}
	for (int row = pq_rows(pq) - 1; row >= 0; row--)
	{
		Relation *relation = find_relation(schema, pq, row, 0);

		if (relation->parent == NULL)
			continue;
		relation->next_partition = relation->root->next_partition;
		relation->root->next_partition = relation;
	}
	return text_format(schema, "{%s}", buffer_text(&oids));
}

static bool
read_nodes(Schema *schema, Pq *pq, Error *error)
{
	if (!pq_run(pq, needs_query, error))
		return false;
	for (int row = 0; row < pq_rows(pq); row++)
		schema_link(schema, schema_node(schema, pq_text(pq, row, 0)),
					schema_node(schema, pq_text(pq, row, 1)));
	if (!pq_run(pq, names_query, error))
		return false;
	for (int row = 0; row < pq_rows(pq); row++)
	{
		SchemaNode *node = schema_node(schema, pq_text(pq, row, 0));

		node->made_name = take(schema, pq, row, 1);
		node->code_owner = take(schema, pq, row, 2);
	}
	return true;
}

static void
add_part(Schema *schema, const Pq *pq, int row)
{
	Object part = {
		.label = take(schema, pq, row, 2),
		.relation = find_relation(schema, pq, row, 3),
		.column = take(schema, pq, row, 4),
		.node = schema_node(schema, pq_text(pq, row, 5)),
		.definition = take(schema, pq, row, 7),
		.make = take(schema, pq, row, 8),
		.unmake = take(schema, pq, row, 9),
		.make_aside = take(schema, pq, row, 10),
		.rename = take(schema, pq, row, 11),
		.quoted_name = take(schema, pq, row, 12),
		.is_key = pq_flag(pq, row, 13),
		.is_marked = pq_flag(pq, row, 14),
		.other = find_relation(schema, pq, row, 15),
	};

	for (size_t kind = 0; kind < LENGTH_OF(part_kinds); kind++)
		if (text_equal(part_kinds[kind], pq_text(pq, row, 1)))
			part.kind = (ObjectKind) kind;
	part.key = part.kind == OBJECT_COLUMN ? schema_column_key(schema, part.relation, part.column)
										  : part.label;
	if (pq_text(pq, row, 6))
		schema_link(schema, part.node, schema_node(schema, pq_text(pq, row, 6)));
	if (part.relation)
		schema_link(schema, part.node, part.relation->node);
	else if (pq_integer(pq, row, 0) < LAST_RANK)
		part.domain = pq_text(pq, row, 6) ? schema_node(schema, pq_text(pq, row, 6)) : part.node;

	/* The server prints nothing for what has been dropped since the snapshot. */
	if (part.label && part.definition && part.make)
		schema_add(schema, part);
}

static bool
read_objects(Schema *schema, Pq *pq, const Archive *archive, bool is_source, Error *error)
{
	const char *oids = read_relations(schema, pq, error);
	int row = 0;

	if (!oids || !read_nodes(schema, pq, error) ||
		!pq_query(pq, error, parts_query, oids, INDEX_MARK "[0-9a-f]{10}$",
				  is_source ? "source " : "target "))
		return false;

	Entries *entries = entries_new(schema, archive);

	entries_add(entries, ENTRIES_BEFORE_DATA);
	for (; row < pq_rows(pq) && pq_integer(pq, row, 0) < LAST_RANK; row++)
		add_part(schema, pq, row);
	entries_add(entries, ENTRIES_AFTER_DATA);
	for (; row < pq_rows(pq); row++)
		add_part(schema, pq, row);
	entries_add(entries, ENTRIES_REMARKS);
	if (!pq_run(pq, own_query, error))
		return false;
	for (row = 0; row < pq_rows(pq); row++)
		schema_spread(schema, schema_node(schema, pq_text(pq, row, 0)), FATE_UNSEEN, NULL);
	return true;
}

Schema *
inventory_read(const void *ctx, const char *pg_dump, Pq *pq, const char *target, Error *error)
{
	Schema *schema = schema_new(ctx);
	SCOPED void *guarded = memory_context(ctx);
	const Archive *archive;
	bool ok =
		pq_run(pq,
			   "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '2s'; "
			   "SELECT set_config('application_name', '" GUARD_APPLICATION
			   "' || pg_backend_pid(), true)",
			   error) &&
		(!target || guard_start(guarded, target, pq, error)) &&
		(archive = dump_schema(schema, pg_dump, pq, error)) &&
		read_objects(schema, pq, archive, target != NULL, error) && pq_run(pq, "COMMIT", error);

	if (ok)
		return schema;

	/* The server's functions read the latest catalog, and fail for what has just been dropped. */
	if (error->kind != ERROR_STOPPED && error->code[0] && !text_starts_with(error->code, "425"))
		error->kind = ERROR_TRANSIENT;
	error_format_outer(error, "could not read the %s's schema", pq->side);
	talloc_free(schema);
	return NULL;
}
