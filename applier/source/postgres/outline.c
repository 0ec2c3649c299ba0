#include "source/postgres/outline.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/embed.h"

EMBED_TEXT(outline_sql, "source/postgres/outline.sql");

/*
 * Whether the names and enum labels in the latest catalog, which queries use, are still those of
 * the snapshot. SQL cannot read the latest catalog, but a row that has been replaced has the
 * replacing transaction in its xmax.
 */
static const char unchanged_query[] =
	"WITH RECURSIVE needed (oid) AS (SELECT reltype FROM pg_class WHERE oid = $1 "
	"UNION SELECT part FROM needed JOIN pg_type t USING (oid), "
	"unnest(ARRAY[t.typelem, t.typbasetype] || "
	"ARRAY(SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) || "
	"ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)) AS part), "
	"replaced (xid) AS (SELECT a.xmax FROM needed JOIN pg_type t USING (oid) "
	"JOIN pg_attribute a ON a.attrelid = t.typrelid "
	"UNION ALL SELECT e.xmax FROM needed JOIN pg_enum e ON e.enumtypid = needed.oid) "
	"SELECT NOT EXISTS (SELECT FROM replaced, pg_current_snapshot() AS s, "
	"LATERAL (SELECT pg_snapshot_xmax(s)::text::int8) AS n (next) WHERE xid <> '0' "
	"AND NOT pg_visible_in_snapshot(greatest(3, next + ((xid::text::int8 - next) << 32 >> 32))"
	"::text::xid8, s)) "
	"AND NOT EXISTS (SELECT FROM needed JOIN pg_type t USING (oid) JOIN pg_class c ON c.oid = typrelid "
	"WHERE c.oid <> $1 AND (pg_identify_object('pg_class'::regclass, c.oid, c.relnatts + 1)).type "
	"IS NOT NULL AND pg_describe_object('pg_class'::regclass, c.oid, c.relnatts + 1) IS NOT NULL)";

json_t *
outline_note(const Description *table, const char *note, uint32_t number)
{
	return json_object_get(json_object_get(table->notes, note), text_of_number(number).text);
}

bool
outline_sees(const char *snapshot, int64_t xid)
{
	char *at = strchr(snapshot, ':');

	if (at == NULL || xid >= strtoll(at + 1, &at, 10))
		return false;
	while (at[0] && at[1])
		if (strtoll(at + 1, &at, 10) == xid)
			return false;
	return true;
}

Server *
outline_open(const void *ctx, const ReadMode *mode, const Config *config, const char *slot,
			 Error *error)
{
	Server *server = server_open(ctx, mode, config, slot, error);

	if (server)
		server->unchanged_query = unchanged_query;
	return server;
}

bool
outline_describe(Source *source, Snapshot *snapshot, DescriptionVisitor visit, void *argument,
				 Error *error)
{
	char *query = text_format(source, "%s ORDER BY c.oid", outline_sql);
	bool ok = server_read_descriptions(snapshot ? snapshot->pq : ((Server *) source)->pq, query,
									   visit, argument, error);

	talloc_free(query);
	return ok;
}

bool
outline_describe_table(Pq *pq, uint32_t oid, DescriptionVisitor visit, void *argument, Error *error)
{
	char *query = text_format(pq, "%s AND c.oid = %" PRIu32, outline_sql, oid);
	bool ok = server_read_descriptions(pq, query, visit, argument, error);

	talloc_free(query);
	return ok;
}

/* Reads "(a, 'b', NULL)", and returns where it ends. NULL, MINVALUE and MAXVALUE become null. */
static const char *
read_datums(const char *at, json_t *values)
{
	void *ctx = memory_context(NULL);

	while (*at && *at != ')')
	{
		Buffer text = buffer_make(ctx);

		at += strspn(at, "(, ");

		bool is_null = isupper((unsigned char) *at);

		if (*at == '\'')
		{
			for (at++; *at && (*at != '\'' || *++at == '\''); at++)
				buffer_add_byte(&text, *at);
		}
		else
			buffer_add(&text, at, strcspn(at, ",)"));
		at += strcspn(at, ",)");
		json_array_append_new(values, document_string(is_null ? NULL : buffer_text(&text)));
	}
	talloc_free(ctx);
	return at;
}

static json_t *
read_bound(const json_t *level)
{
	const char *sql = document_text(level, "sql");
	const char *column = document_text(level, "column");
	const char *list = sql && column ? strchr(sql, '(') : NULL;

	if (list == NULL || text_starts_with(sql, "FOR VALUES WITH"))
		return json_pack("{ss}", "kind", "other");

	json_t *values = json_array();
	const char *rest = read_datums(list, values);

	if (text_starts_with(sql, "FOR VALUES IN"))
		return json_pack("{ssssso}", "kind", "list", "column", column, "values", values);
	read_datums(rest + strcspn(rest, "("), values);

	json_t *bound = json_pack("{sssssO?sO?}", "kind", "range", "column", column, "from",
							  json_array_get(values, 0), "to", json_array_get(values, 1));

	json_decref(values);
	return bound;
}

json_t *
outline_partition(const Description *table, uint32_t leaf)
{
	const json_t *facts = outline_note(table, "leaves", leaf);
	json_t *partition = json_pack("{sI}", "oid", (json_int_t) leaf);

	document_set_text(partition, "schema", document_text(facts, "schema"));
	document_set_text(partition, "name", document_text(facts, "name"));
	document_set_flag(partition, "unchecked", document_flag(facts, "unchecked"));
	DOCUMENT_EACH(level, facts, "bounds")
		document_append(partition, "bounds", read_bound(level));
	return partition;
}
