#include "mirror/entries.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"

#define PUBLIC_SCHEMA "SCHEMA\n\npublic"

struct Entries
{
	Schema *schema;
	const Archive *archive;
	json_t *places; /* of the entries, by id */
};

/* The first are about the database or the dump. The rest are parts of tables (parts.sql). */
static const char *const unwanted[] = {
	"ENCODING",		"STDSTRINGS",		"SEARCHPATH", "DATABASE",	  "DEFAULT",
	"CONSTRAINT",	"CHECK CONSTRAINT", "INDEX",	  "INDEX ATTACH", "FK CONSTRAINT",
	"TABLE ATTACH", "ROW SECURITY",		NULL,
};

/* These have an owner in the dump, but no ALTER for it. */
static const char *const ownerless[] = {
	"TRIGGER", "RULE", "POLICY", "EXTENSION", "CAST", "USER MAPPING", "SHELL TYPE", NULL,
};

static const char *const replaced[] = {"FUNCTION", "PROCEDURE", "AGGREGATE", "VIEW", NULL};

/* Whether they are enabled is a part by itself. */
static const char *const fired[] = {"TRIGGER", "RULE", "EVENT TRIGGER", NULL};

static bool
is_among(const char *const *kinds, const ArchiveEntry *entry)
{
	while (*kinds && !text_equal(*kinds, entry->kind))
		kinds++;
	return *kinds != NULL;
}

Entries *
entries_new(Schema *schema, const Archive *archive)
{
	Entries *entries = NEW(schema, Entries);

	*entries = (Entries){schema, archive, document_object(entries)};
	for (int i = 0; i < archive->count; i++)
		document_set_integer(entries->places, text_of_number(archive->entries[i].id).text, i + 1);
	return entries;
}

static const ArchiveEntry *
subject_of(const Entries *entries, const ArchiveEntry *entry)
{
	int64_t place = document_integer(entries->places, text_of_number(entry->subject).text);

	return place > 0 ? &entries->archive->entries[place - 1] : NULL;
}

static SchemaNode *
node_of(Schema *schema, const ArchiveEntry *entry, const char *suffix)
{
	return schema_node(schema,
					   text_format(schema, "%s/%s%s", entry->catalog, entry->object, suffix));
}

static Relation *
relation_of(const Schema *schema, const ArchiveEntry *entry)
{
	return entry && text_equal(entry->catalog, "1259")
			   ? schema_relation(schema, (uint32_t) strtoul(entry->object, NULL, 10))
			   : NULL;
}

static Object
start_object(const Schema *schema, const ArchiveEntry *entry)
{
	char *kind = text_copy(schema, entry->kind);

	for (char *at = kind; *at; at++)
		*at = (char) tolower((unsigned char) *at);
	return (Object){
		.key = text_format(schema, "%s\n%s\n%s", entry->kind, entry->schema, entry->tag),
		.label = text_format(schema, "%s %s%s%s", kind, entry->schema, entry->schema[0] ? "." : "",
							 entry->tag),
		.definition = entry->creation,
		.make = entry->creation,
	};
}

/* No statement of the mirror's cascades, since that could reach a column, or the user's objects. */
static const char *
read_removal(const Schema *schema, const ArchiveEntry *entry)
{
	const char *plain = statements_reword(schema, entry->removal, " CASCADE;", ";\n");

	if (text_equal(entry->kind, "SEQUENCE") && !entry->removal[0])
		return statements_reword(schema, entry->creation, " ADD GENERATED ",
								 " DROP IDENTITY IF EXISTS");
	if (entry->removal[0] == '\0' || entry->removal[0] == '-')
		return NULL;
	return plain ? plain : entry->removal;
}

static void
add_owner(Schema *schema, const ArchiveEntry *entry, const Object *owned)
{
	const char *drop =
		text_equal(owned->key, PUBLIC_SCHEMA) ? "DROP SCHEMA public;" : owned->unmake;
	Buffer role = buffer_make(schema);

	if (!entry->owner[0] || is_among(ownerless, entry) || !drop || !text_starts_with(drop, "DROP "))
		return;
	buffer_add_quoted(&role, entry->owner, '"');
	schema_add(schema, (Object){
						   .kind = OBJECT_OWNER,
						   .key = text_format(schema, "OWNER\n%s", owned->key),
						   .label = text_format(schema, "owner of %s", owned->label),
						   .node = owned->node,
						   .relation = owned->relation,
						   .definition = entry->owner,
						   .make = text_format(
							   schema, "ALTER%s%s",
							   statements_reword(schema, drop + strlen("DROP"), ";", " OWNER TO "),
							   buffer_text(&role)),
					   });
}

/* The table of a trigger, a rule or a policy. */
static Relation *
find_holder(const Entries *entries, const ArchiveEntry *entry)
{
	const char *on = statements_find(entry->removal, " ON ");
	const char *name = on ? statements_reword(entries, on + strlen(" ON "), ";", "") : NULL;

	return name ? schema_find_relation(entries->schema, name) : NULL;
}

static void
add_object(const Entries *entries, const ArchiveEntry *entry)
{
	Schema *schema = entries->schema;
	Object object = start_object(schema, entry);

	object.node = node_of(schema, entry, "");
	object.unmake = read_removal(schema, entry);
	object.relation =
		relation_of(schema, entry) ? relation_of(schema, entry) : find_holder(entries, entry);
	if (is_among(fired, entry))
		object.definition = object.make = statements_reword(schema, entry->creation, ";\n", "");

	/* pg_dump has only a comment for this one, and only if its owner is not the usual one. */
	if (text_equal(object.key, PUBLIC_SCHEMA))
		object.make = "CREATE SCHEMA IF NOT EXISTS public";
	if (is_among(replaced, entry))
		object.kind = OBJECT_REPLACED;
	else if (text_equal(entry->kind, "TYPE"))
		object.kind = OBJECT_TYPE;
	else if (text_equal(entry->kind, "DOMAIN"))
	{
		const char *ends[] = {"\n\tCONSTRAINT ", " DEFAULT ", " CONSTRAINT ", " NOT NULL", ";"};

		/* The rest are parts, so that a change to them leaves the domain's columns alone. */
		object.kind = OBJECT_TYPE;
		for (size_t i = 0; i < LENGTH_OF(ends); i++)
			if (statements_find(object.make, ends[i]))
				object.definition = object.make =
					statements_reword(schema, object.make, ends[i], "");
	}
	else if (text_equal(entry->kind, "TABLE") && object.relation)
	{
		object.kind = OBJECT_TABLE;
		object.definition = object.relation->shape;
	}

	/* A partition's copy of its parent's trigger has an entry only if it is enabled differently. */
	if (object.make == NULL || (is_among(fired, entry) && !text_starts_with(object.make, "CREATE")))
		return;

	Object *added = schema_add(schema, object);

	if (object.kind == OBJECT_TABLE)
		object.relation->object = added;
	if (text_equal(entry->kind, "USER MAPPING"))
		schema_spread(schema, added->node, FATE_LEFT_OUT, "it may hold a password");
	add_owner(schema, entry, added);
}

static void
add_sequence_link(const Entries *entries, const ArchiveEntry *entry)
{
	Schema *schema = entries->schema;
	const ArchiveEntry *sequence = subject_of(entries, entry);
	Object link = start_object(schema, entry);

	if (sequence == NULL)
		return;
	link.kind = OBJECT_LINK;
	link.label = text_format(schema, "column of sequence %s.%s", entry->schema, entry->tag);
	link.node = node_of(schema, sequence, ENTRIES_OWNED);
	link.subject = node_of(schema, sequence, "");
	link.unmake = statements_reword(schema, entry->creation, " OWNED BY ", " OWNED BY NONE");
	schema_link(schema, link.node, link.subject);
	schema_add(schema, link);
}

static void
add_remark(const Entries *entries, const ArchiveEntry *entry)
{
	Schema *schema = entries->schema;
	const ArchiveEntry *subject = subject_of(entries, entry);
	bool is_comment = text_equal(entry->kind, "COMMENT");
	Object remark = start_object(schema, entry);

	if (text_starts_with(entry->tag, "DATABASE "))
		return;
	remark.kind = is_comment ? OBJECT_COMMENT : OBJECT_GRANTS;
	remark.label = text_format(schema, "%s %s%s%s", is_comment ? "comment on" : "grants on",
							   entry->tag, entry->schema[0] ? " in " : "", entry->schema);
	if (text_equal(entry->kind, "DEFAULT ACL"))
	{
		remark.key = text_format(schema, "%s\n%s", remark.key, entry->owner);
		remark.label = text_format(schema, "%s of role %s", remark.label, entry->owner);
		subject = entry;
	}
	remark.node = subject ? node_of(schema, subject, "") : schema_node(schema, remark.key);
	remark.relation = relation_of(schema, subject);
	if (remark.relation && text_starts_with(entry->tag, "COLUMN ") &&
		statements_find(entry->tag, "."))
	{
		const Object *column = schema_find(
			schema,
			schema_column_key(entries, remark.relation,
							  statements_unquote(entries, statements_find(entry->tag, ".") + 1)));

		remark.node = column ? column->node : remark.node;
		remark.column = column ? column->column : NULL;
	}
	if (is_comment)
		remark.unmake = statements_reword(schema, entry->creation, " IS ", " IS NULL");
	else
		remark.grants = statements_read_grants(schema, entry->creation);
	schema_add(schema, remark);
}

/* Such a setting as a timeout or a role could hinder the applier, and names the source's database.
 */
static void
add_database_settings(Schema *schema, const ArchiveEntry *entry)
{
	const char *sql = entry->creation;

	for (const char *end; (end = statements_find(sql, ";\n")); sql = end + strlen(";\n"))
	{
		const char *statement = text_slice(schema, sql, (size_t) (end - sql));
		const char *database = statements_find(statement, "DATABASE ");
		const char *setting = statements_find(statement, " SET ");
		Buffer block = buffer_make(schema);
		Buffer make = buffer_make(schema);

		if (!database || !setting ||
			text_starts_with(setting, " SET default_transaction_read_only"))
			continue;

		const char *start = text_slice(schema, statement, (size_t) (database - statement));
		const char *key = text_format(schema, "%sDATABASE%s", start,
									  statements_reword(schema, setting, " TO ", ""));
		SchemaNode *node = schema_node(schema, key);

		buffer_add_text(&block, "BEGIN EXECUTE ");
		buffer_add_quoted(&block, start, '\'');
		buffer_add_text(&block, " || 'DATABASE ' || quote_ident(current_database()) || ");
		buffer_add_quoted(&block, setting, '\'');
		buffer_add_text(&block, "; END");
		buffer_add_text(&make, "DO ");
		buffer_add_quoted(&make, buffer_text(&block), '\'');
		schema_add(schema, (Object){.key = key,
									.label = key,
									.node = node,
									.definition = setting,
									.make = buffer_text(&make)});
		schema_spread(schema, node, FATE_DEFERRED, "it waits until the cut-over");
	}
}

static EntrySection
section_of(const ArchiveEntry *entry)
{
	if (is_among((const char *const[]){"COMMENT", "ACL", "DEFAULT ACL", NULL}, entry))
		return ENTRIES_REMARKS;
	return entry->follows_data ? ENTRIES_AFTER_DATA : ENTRIES_BEFORE_DATA;
}

void
entries_add(Entries *entries, EntrySection section)
{
	for (int i = 0; i < entries->archive->count; i++)
	{
		const ArchiveEntry *entry = &entries->archive->entries[i];

		if (section_of(entry) != section || is_among(unwanted, entry))
			continue;
		if (section == ENTRIES_REMARKS)
			add_remark(entries, entry);
		else if (text_equal(entry->kind, "DATABASE PROPERTIES"))
			add_database_settings(entries->schema, entry);
		else if (text_equal(entry->kind, "SEQUENCE OWNED BY"))
			add_sequence_link(entries, entry);
		else
			add_object(entries, entry);
	}
}
