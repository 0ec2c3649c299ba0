/*
 * Which table a row belongs to. It has only the name that its table then had, and the catalog only
 * says who has that name now. Where the two leave room for doubt, the tables concerned are copied.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "model/leaves.h"
#include "model/value/user_type.h"
#include "source/wal2json/wal2json.h"

/* A relation's row type is renamed and moved with it, and seldom written otherwise. */
static const char holder_query[] =
	"SELECT pg_current_snapshot(), c.oid, t.xmin, "
	"(WITH RECURSIVE up (oid, depth) AS (SELECT c.oid, 0 UNION ALL SELECT inhparent, depth + 1 "
	"FROM up JOIN pg_inherits ON inhrelid = up.oid AND c.relispartition AND NOT inhdetachpending) "
	"SELECT oid FROM up ORDER BY depth DESC LIMIT 1), "
	"concat_ws(' ', c.oid, c.xmin, (SELECT sum(xmin::text::int8) FROM pg_enum), "
	"(SELECT sum(xmin::text::int8) FROM pg_attribute WHERE attrelid = ANY (c.oid || ARRAY("
	"SELECT typrelid FROM pg_attribute JOIN pg_type u ON u.oid = atttypid WHERE attrelid = c.oid))), "
	"(SELECT sum(xmin::text::int8) FROM pg_index WHERE indrelid = c.oid)), c.xmin, c.relfilenode "
	"FROM (SELECT) AS one LEFT JOIN pg_class c ON c.relname = $2 "
	"AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) "
	"LEFT JOIN pg_type t ON t.oid = c.reltype";

/* The relations that may have been renamed in the WAL that the slot has still to confirm. */
static const char renamed_query[] =
	"SELECT c.oid FROM pg_class c JOIN pg_type t ON t.oid = c.reltype "
	"JOIN pg_namespace n ON n.oid = c.relnamespace, pg_replication_slots s WHERE s.slot_name = $1 "
	"AND least(age(t.xmin), age(n.xmin)) <= age(s.catalog_xmin)";

static Name *
find_name(Wal2json *wal2json, const char *schema, const char *table)
{
	char *key = text_format(wal2json->scratch, "%zu %s%s", strlen(schema), schema, table);
	Name *name;

	HASH_FIND_STR(wal2json->names, key, name);
	if (name == NULL)
	{
		name = NEW(wal2json, Name);
		name->key = text_copy(name, key);
		name->schema = text_copy(name, schema);
		name->table = text_copy(name, table);
		HASH_ADD_KEYPTR(hh, wal2json->names, name->key, strlen(name->key), name);
	}
	return name;
}

bool
wal2json_sees(const char *snapshot, uint32_t xid)
{
	int64_t near = snapshot ? strtoll(snapshot, NULL, 10) : 0;

	return snapshot && outline_sees(snapshot, near + (int32_t) (xid - (uint32_t) near));
}

/*
 * Asks which relation has the name now. One answer serves all the transactions that it sees. A
 * commit is in the WAL a moment before it is visible, so we may have to ask again.
 */
static bool
ask_holder(const Translator *translator, Name *name, Error *error)
{
	Pq *pq = translator->server->pq;

	for (int tries = 0; !wal2json_sees(name->snapshot, translator->begin.xid); tries++)
	{
		if ((tries > 0 && !clock_sleep(tries < CLOCK_TICK_MS ? tries : CLOCK_TICK_MS, error)) ||
			!pq_query(pq, error, holder_query, name->schema, name->table))
			return false;
		if (!text_equal(name->fingerprint, pq_text(pq, 0, 4)))
			name->generation = 0;
		talloc_free(name->snapshot);
		talloc_free(name->fingerprint);
		name->snapshot = text_copy(name, pq_text(pq, 0, 0));
		name->fingerprint = text_copy(name, pq_text(pq, 0, 4));
		name->holder = (uint32_t) pq_integer(pq, 0, 1);
		name->held_since = (uint32_t) pq_integer(pq, 0, 2);
		name->root = (uint32_t) pq_integer(pq, 0, 3);
		name->written_by = (uint32_t) pq_integer(pq, 0, 5);
		name->file = (uint32_t) pq_integer(pq, 0, 6);
		name->lookups = 0;
	}
	return true;
}

static void
find_known(const Translator *translator, Name *name)
{
	name->known = NULL;
	for (TranslatedTable *known = translator->tables; known; known = known->hh.next)
	{
		const Description *table = known->description;
		const char *key;
		json_t *leaf;

		if (text_equal(table->schema, name->schema) && text_equal(table->name, name->table))
		{
			name->known = known;
			name->leaf = known->oid;
			return;
		}
		json_object_foreach(leaves_of(table), key, leaf)
			if (document_is(leaf, "name", name->table) &&
				document_is(leaf, "schema", name->schema) && strtoul(key, NULL, 10) != known->oid)
			{
				name->known = known;
				name->leaf = (uint32_t) strtoul(key, NULL, 10);
			}
	}
}

/* Whether rows could be misread, or clash with the target's, until the change is applied. */
static bool
misleads(const Name *name, const json_t *change)
{
	const Description *known = name->known->description;

	/* A partition's columns, and those of an old row, are known only by their names. */
	if (document_is(change, "event", "rename_column"))
		return description_find_name(known, document_text(change, "column")) >= 0;
	if (document_is(change, "event", "truncate"))
		return outline_may_inherit(known, name->present, name->leaf);
	if (document_is(change, "event", "change_type"))
		return document_is(change, "values", "unknown");
	return document_is(change, "event", "change_key") || document_is(change, "event", "alter_type");
}

static bool
is_behind(const Name *name)
{
	const Description *known = name->known->description;
	json_t *record = outline_compare(known, name->present, NULL);
	bool behind = !outline_note(name->present, "leaves", name->leaf) && name->leaf != known->oid &&
				  name->holder != 0;
	size_t index;
	json_t *type;

	DOCUMENT_EACH(change, record, "changes")
		behind |= misleads(name, change);
	json_array_foreach(name->present->types, index, type)
	{
		const json_t *was = user_type_find(known->types, (uint32_t) document_integer(type, "oid"));

		behind |= was && json_array_size(json_object_get(was, "labels")) !=
							 json_array_size(json_object_get(type, "labels"));
	}
	json_decref(record);
	return behind;
}

static Present *
find_present(Wal2json *wal2json, uint32_t oid)
{
	Present *present;

	HASH_FIND(hh, wal2json->presents, &oid, sizeof(oid), present);
	if (present == NULL)
	{
		present = NEW(wal2json, Present);
		present->oid = oid;
		HASH_ADD(hh, wal2json->presents, oid, sizeof(oid), present);
	}
	return present;
}

static bool
keep_present(void *argument, const Description *table, Error *error)
{
	Name *name = argument;

	(void) error;
	name->present = description_copy(name, table);
	return true;
}

/* Gives the name its own, and leaves a copy for the others. Copies share their leaves. */
static bool
read_present(Wal2json *wal2json, Name *name, Present *shared, Error *error)
{
	if (!server_read_descriptions(
			wal2json->translator.server->pq,
			text_format(wal2json->scratch, "%s AND c.oid = %" PRIu32, outline_sql, shared->oid),
			keep_present, name, error))
		return false;
	if (name->present && json_equal(leaves_of(name->present), leaves_of(shared->table)))
		json_object_set(name->present->notes, "leaves", leaves_of(shared->table));
	talloc_free(shared->table);
	talloc_free(shared->snapshot);
	shared->table = name->present ? description_copy(shared, name->present) : NULL;
	shared->snapshot = text_copy(shared, name->snapshot);
	return true;
}

/* The name's fingerprint cannot vouch for what was read before it. */
static bool
is_bound(const Translator *translator, const Name *name)
{
	return name->generation == translator->generation &&
		   (!name->borrowed_at || wal2json_sees(name->borrowed_at, translator->begin.xid));
}

static bool
bind_name(Wal2json *wal2json, Name *name, Error *error)
{
	const Translator *translator = &wal2json->translator;

	find_known(translator, name);
	TALLOC_FREE(name->present);
	TALLOC_FREE(name->borrowed_at);
	TALLOC_FREE(name->searched_at);

	Present *shared = find_present(wal2json, name->known ? name->known->oid : name->root);

	if (wal2json_sees(shared->snapshot, translator->begin.xid))
	{
		name->present = shared->table ? description_copy(name, shared->table) : NULL;
		name->borrowed_at = text_copy(name, shared->snapshot);
	}
	else if (!read_present(wal2json, name, shared, error))
		return false;
	name->is_behind =
		name->known && name->known->description->notes && name->present && is_behind(name);
	name->generation = translator->generation;
	return true;
}

static TranslatedTable *
find_either(const Translator *translator, uint32_t oid)
{
	TranslatedTable *table = translator_find(translator, oid);

	return table ? table : translator_find_leaf(translator, oid);
}

/* The rows may be those of a known table, under a name that it had only for a while. */
static bool
suspect_renamed(Wal2json *wal2json, Error *error)
{
	Translator *translator = &wal2json->translator;
	Pq *pq = translator->server->pq;

	if (wal2json->suspected_in == translator->begin.position)
		return true;
	wal2json->suspected_in = translator->begin.position;
	if (!pq_query(pq, error, renamed_query, translator->server->slot))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
	{
		TranslatedTable *table = find_either(translator, (uint32_t) pq_integer(pq, i, 0));

		if (table)
			translator_stale(translator, table);
	}
	return true;
}

static void
follow_rename(Wal2json *wal2json, const Name *name, TranslatedTable *known)
{
	Description *table = description_copy(wal2json->scratch, known->description);
	json_t *leaf =
		json_object_get(description_edit_leaves(table), text_of_number(name->holder).text);

	document_set_text(leaf, "schema", name->schema);
	document_set_text(leaf, "name", name->table);
	if (name->holder == known->oid)
	{
		table->schema = name->schema;
		table->name = name->table;
	}
	translator_record(&wal2json->translator,
					  outline_change(known->description, table, (ChangeHints){0}));
	translator_remember(&wal2json->translator, table);
}

bool
wal2json_resolve(Wal2json *wal2json, const char *schema, const char *table, Name **found,
				 Error *error)
{
	Translator *translator = &wal2json->translator;
	Name *name = find_name(wal2json, schema, table);

	*found = NULL;
	if (!ask_holder(translator, name, error) ||
		(!is_bound(translator, name) && !bind_name(wal2json, name, error)))
		return false;

	TranslatedTable *holder = find_either(translator, name->holder);
	bool is_holders = name->holder && !xid_precedes(translator->begin.xid, name->held_since);

	if (name->known == NULL && !is_holders && !suspect_renamed(wal2json, error))
		return false;
	if (name->known == NULL && holder && is_holders)
	{
		follow_rename(wal2json, name, holder);
		if (!bind_name(wal2json, name, error))
			return false;
	}
	if (name->known == NULL)
	{
		translator->wants_scan |=
			name->present && translator_selects(translator, name->present->qualified);
		return true;
	}
	if (name->holder && name->holder != name->leaf)
	{
		/* The name has passed from one table to another. */
		translator->wants_scan = true;
		if (holder)
			translator_stale(translator, holder);
		if (name->present)
			translator_stale(translator, name->known);
		if (is_holders || name->present)
			return true;
	}
	if (name->is_behind)
		translator_stale(translator, name->known);
	else if (name->known->description->notes) /* which an ignored table lacks */
		*found = name;
	return true;
}
