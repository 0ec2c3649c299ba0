#include "source/jsonl/jsonl.h"

#include <stdlib.h>
#include <time.h>
#include <uthash.h>

#include "source/jsonl/row.h"
#include "source/translate/emit.h"

#define STREAM_VERSION 1

typedef struct KnownTable
{
	uint32_t oid;
	const Description *description;
	bool is_told; /* a record with this description has been yielded */
	UT_hash_handle hh;
} KnownTable;

static int
jsonl_free(JsonlReader *jsonl)
{
	HASH_CLEAR(hh, jsonl->tables);
	return 0;
}

JsonlReader *
jsonl_new(const void *ctx)
{
	JsonlReader *jsonl = NEW(ctx, JsonlReader);

	jsonl->records = buffer_make(jsonl);
	jsonl->word = buffer_make(jsonl);
	talloc_set_destructor(jsonl, jsonl_free);
	return jsonl;
}

void
jsonl_restart(JsonlReader *jsonl)
{
	for (KnownTable *table = jsonl->tables; table; table = table->hh.next)
		table->is_told = false;
}

static KnownTable *
find_table(JsonlReader *jsonl, uint32_t oid)
{
	KnownTable *table;

	HASH_FIND(hh, jsonl->tables, &oid, sizeof(oid), table);
	if (table == NULL)
	{
		table = NEW(jsonl, KnownTable);
		table->oid = oid;
		HASH_ADD(hh, jsonl->tables, oid, sizeof(oid), table);
	}
	return table;
}

/*
 * Yields the table's description before its first row. The stream describes a table only once, and
 * that may have been in a transaction that was skipped.
 */
static void
tell(JsonlReader *jsonl, KnownTable *table)
{
	if (table->is_told || table->description == NULL)
		return;

	json_t *record = description_save(table->description);

	document_set_text(record, "op", "table");

	char *text = document_print(jsonl, record);

	emit_table(&jsonl->records, text, strlen(text));
	table->is_told = true;
	talloc_free(text);
	json_decref(record);
}

static bool
lacks(const char *field, const char *option, Error *error)
{
	return error_set(error, ERROR_FAILED, "the record has no valid \"%s\"", field) ||
		   error_hint(error, "The stream must be read with %s on, as it is by default.", option);
}

static bool
read_row(JsonlReader *jsonl, char type, const Members *members, Error *error)
{
	uint32_t oid = jsonl_oid(members->oid);

	if (oid == 0)
		return lacks("oid", "include-oids", error);
	if (jsonl->is_muted)
		return true;

	KnownTable *table = find_table(jsonl, oid);
	const Description *description = table->description;

	if (description == NULL)
	{
		char *schema = text_copy(jsonl, jsonl_word(jsonl, members->schema));
		char *name = text_format(schema, "%s.%s", schema, jsonl_word(jsonl, members->table));
		bool ok = jsonl->recall(jsonl->argument, oid, name, &description) ||
				  error_set(error, ERROR_FAILED, "no record has described table \"%s\"", name) ||
				  error_hint(error, "Begin the input where pg_recvlogical began.");

		talloc_free(schema);
		if (!ok || description == NULL)
			return ok;
	}
	if (members->inexact.at)
		jsonl->inexact = description;
	tell(jsonl, table);
	return jsonl_add_row(jsonl, type, members, description, error);
}

static bool
read_table(JsonlReader *jsonl, const void *ctx, const Members *members, JsonSpan line, Error *error)
{
	Record record = {RECORD_TABLE, line.at, (uint32_t) (line.end - line.at)};
	TableRecord read;

	if (!record_table(ctx, record, &read, error))
		return error_set(error, ERROR_FAILED, "the table's description is malformed");
	if (read.oid == 0 && (members->table.at || !document_is(read.document, "op", "ddl")))
		return lacks("oid", "include-oids", error);
	if (read.oid == 0)
		return true;

	KnownTable *table = find_table(jsonl, read.oid);

	if (read.op <= TABLE_CHANGED)
	{
		/* A change is relative to the earlier description, so the caller needs that one first. */
		if (!jsonl->is_muted && read.op == TABLE_CHANGED)
			tell(jsonl, table);
		talloc_free_children(table);
		table->description = talloc_steal(table, read.description);
		table->is_told = !jsonl->is_muted;
	}
	if (jsonl->is_muted)
		return true;
	tell(jsonl, table);
	jsonl->changes_table = read.op > TABLE_DESCRIBED;
	emit_table(&jsonl->records, record.payload, record.length);
	return true;
}

static Position
read_position(const json_t *record, const char *key)
{
	const char *text = document_text(record, key);

	return text && text[strspn(text, "0123456789ABCDEFabcdef/")] == '\0' ? position_parse(text) : 0;
}

/* Returns 0 if the text is not a time. */
static int64_t
read_time(const char *text)
{
	struct tm parts = {0};
	const char *rest = text ? strptime(text, "%Y-%m-%d", &parts) : NULL;

	if (rest == NULL || !*rest || !(rest = strptime(rest + 1, "%H:%M:%S", &parts)))
		return 0;
	return timegm(&parts) * INT64_C(1000000) +
		   (*rest == '.' ? (int64_t) (strtod(rest, NULL) * 1e6) : 0);
}

static bool
read_boundary(JsonlReader *jsonl, const json_t *record, Error *error)
{
	bool is_begin = document_is(record, "op", "begin");
	Position position = read_position(record, "lsn");
	Position end = read_position(record, "end_lsn");

	if (is_begin && document_integer(record, "version") != STREAM_VERSION)
		return error_set(error, ERROR_FAILED, "the stream's \"version\" is not %d",
						 STREAM_VERSION) ||
			   error_hint(error, "Use the same release of driftline at the source and here.");
	if (position == 0 || (!is_begin && end <= position))
		return lacks(position ? "end_lsn" : "lsn", "include-lsns", error);
	if (!is_begin && position != jsonl->begun)
		return error_set(error, ERROR_FAILED,
						 "this is the commit of a transaction that has not begun");
	jsonl->begun = position;
	jsonl->follows = read_position(record, "follows");
	jsonl->missing = document_integer(record, "records") - jsonl->count;
	jsonl->count = 0;
	if (is_begin)
		emit_begin(&jsonl->records, (Begin){position, read_time(document_text(record, "time")),
											(uint32_t) document_integer(record, "xid")});
	else
		emit_commit(&jsonl->records, end);
	return true;
}

static void
find_members(JsonlReader *jsonl, JsonSpan line, Members *members)
{
	const struct
	{
		const char *key;
		JsonSpan *value;
	} wanted[] = {
		{"op", &members->op},
		{"schema", &members->schema},
		{"table", &members->table},
		{"oid", &members->oid},
		{"new", &members->new},
		{"old", &members->old},
		{"partition_oid", &members->partition_oid},
		{"keyless", &members->keyless},
		{"rewrite", &members->rewrite},
		{"unchanged", &members->unchanged},
		{"unknown", &members->unknown},
		{"inexact", &members->inexact},
	};
	JsonSpan key;
	JsonSpan value;

	while (json_scan_next(&line, &key, &value))
	{
		const char *word = jsonl_word(jsonl, key);
		size_t i = 0;

		while (i < LENGTH_OF(wanted) && strcmp(word, wanted[i].key) != 0)
			i++;
		if (i < LENGTH_OF(wanted))
			*wanted[i].value = value;
	}
}

bool
jsonl_read(JsonlReader *jsonl, const char *line, size_t length, Error *error)
{
	JsonSpan text = {line, line + length};
	Members members = {0};

	buffer_clear(&jsonl->records);
	jsonl->changes_table = false;
	jsonl->inexact = NULL;
	if (!json_scan_whole(&text) || *text.at != '{' || text_valid_length(line, length) != length)
		return error_set(error, ERROR_FAILED,
						 "the line is cut short, or is not a JSON object in UTF-8");
	find_members(jsonl, text, &members);

	const char *op = jsonl_word(jsonl, members.op);

	if (!text_equal(op, "begin") && !text_equal(op, "commit") && !text_equal(op, "table"))
		jsonl->count++;
	if (text_equal(op, "insert") || text_equal(op, "update") || text_equal(op, "delete"))
		return read_row(jsonl,
						*op == 'i'	 ? RECORD_INSERT
						: *op == 'u' ? RECORD_UPDATE
									 : RECORD_DELETE,
						&members, error);

	void *ctx = memory_context(jsonl);
	bool ok;

	if (text_equal(op, "begin") || text_equal(op, "commit"))
		ok = read_boundary(jsonl, document_parse(ctx, line, length), error);
	else if (text_equal(op, "table") || text_equal(op, "ddl") || text_equal(op, "rewrite") ||
			 text_equal(op, "truncate"))
		ok = read_table(jsonl, ctx, &members, text, error);
	else /* an unknown record may be a change, so it is not skipped */
		ok = error_set(error, ERROR_FAILED, "the record's \"op\" is missing or unknown") ||
			 error_hint(error, "The input must be what the output plugin driftline prints, "
							   "without its option \"streaming\".");
	talloc_free(ctx);
	return ok;
}
