/* Format 2 of wal2json: a JSON object for each begin, commit, row and truncated relation. */
#include <stdlib.h>

#include "model/value/moment.h"
#include "source/wal2json/wal2json.h"

#define BOOL_OID 16
#define BYTEA_OID 17

typedef struct Message
{
	char action;
	const char *schema;
	const char *table;
	JsonSpan nextlsn;
	JsonSpan columns;
	JsonSpan identity;
} Message;

static bool
is_key(JsonSpan key, const char *word)
{
	return (size_t) (key.end - key.at) == strlen(word) + 2 &&
		   memcmp(key.at + 1, word, strlen(word)) == 0;
}

static uint32_t
read_number(JsonSpan value)
{
	return value.at ? (uint32_t) strtoll(value.at, NULL, 10) : 0;
}

static char *
read_text(const Wal2json *wal2json, JsonSpan value, const char *prefix)
{
	Buffer text = buffer_make(wal2json->scratch);

	buffer_add_text(&text, prefix);
	if (json_scan_starts(value, '"'))
		json_scan_decode(value, &text);
	return buffer_text(&text);
}

static Value
read_value(const Wal2json *wal2json, JsonSpan value, uint32_t type)
{
	if (value.at == NULL || *value.at == 'n')
		return value_of_text(NULL);
	if (*value.at == '"')
		return value_of_text(read_text(wal2json, value, type == BYTEA_OID ? "\\x" : ""));
	return (Value){value.at, type == BOOL_OID ? 1 : (int32_t) (value.end - value.at)};
}

static Cells
read_cells(const Wal2json *wal2json, JsonSpan list)
{
	Cells cells = {0};
	JsonSpan item;

	while (list.at && json_scan_next(&list, NULL, &item))
	{
		Cell *cell = APPEND(wal2json->scratch, cells.items, cells.count);
		JsonSpan key;
		JsonSpan value;

		cell->name = "";
		while (json_scan_next(&item, &key, &value))
			if (is_key(key, "name"))
				cell->name = read_text(wal2json, value, "");
			else if (is_key(key, "type"))
				cell->type = read_text(wal2json, value, "");
			else if (is_key(key, "typeoid"))
				cell->type_oid = read_number(value);
			else if (is_key(key, "value"))
				cell->value = read_value(wal2json, value, cell->type_oid);
			else if (is_key(key, "optional"))
				cell->is_optional = *value.at == 't';
			else if (is_key(key, "position"))
				cell->attnum = (int) read_number(value);
	}
	return cells;
}

/* A type's name that begins with a quote is sent unescaped, which is not always JSON. */
static JsonSpan
leave_out_types(Buffer *mended, JsonSpan text)
{
	static const char from[] = ",\"type\":";
	static const char to[] = ",\"typeoid\":";

	buffer_clear(mended);
	for (const char *at = text.at; at;)
	{
		const char *type = memmem(at, (size_t) (text.end - at), from, strlen(from));

		buffer_add(mended, at, (size_t) ((type ? type : text.end) - at));
		at = type ? memmem(type, (size_t) (text.end - type), to, strlen(to)) : NULL;
	}
	return (JsonSpan){buffer_text(mended), mended->data + mended->length};
}

static bool
read_message(Wal2json *wal2json, JsonSpan text, Message *message, Error *error)
{
	JsonSpan rest = text;
	JsonSpan key;
	JsonSpan value;

	if (!json_scan_whole(&rest))
	{
		rest = leave_out_types(&wal2json->text, text);
		if (!json_scan_whole(&rest))
			return error_set(error, ERROR_FAILED, "malformed message from wal2json");
	}
	*message = (Message){.schema = "", .table = ""};
	while (json_scan_next(&rest, &key, &value))
		if (is_key(key, "action"))
			message->action = value.at[1];
		else if (is_key(key, "schema"))
			message->schema = read_text(wal2json, value, "");
		else if (is_key(key, "table"))
			message->table = read_text(wal2json, value, "");
		else if (is_key(key, "nextlsn"))
			message->nextlsn = value;
		else if (is_key(key, "columns"))
			message->columns = value;
		else if (is_key(key, "identity"))
			message->identity = value;
	return true;
}

static Value *
arrange(const Wal2json *wal2json, const Description *table, Cells cells, const Value *old,
		bool *fits)
{
	Value *values = NEW_ARRAY(wal2json->scratch, Value, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
		values[i] = old ? old[i] : (Value){NULL, VALUE_ABSENT};
	for (int i = 0; i < cells.count; i++)
	{
		const Cell *cell = &cells.items[i];
		int index = i < table->ncolumns && text_equal(table->columns[i].name, cell->name)
						? i
						: description_find_name(table, cell->name);

		if (index < 0)
			continue;
		values[index] = cell->value;

		/*
		 * A NULL in a NOT NULL column was NaN or Infinity. If the row has changed since, no look-up
		 * would say which, so the table is copied.
		 */
		*fits &= cell->value.length != VALUE_NULL || !table->columns[index].not_null;
	}

	/* The WAL has nulls in place of virtual columns. */
	for (int i = 0; i < table->ncolumns; i++)
		*fits &= outline_virtual(table, &table->columns[i]) == NULL;
	return values;
}

/*
 * Whether the identity has the columns that we know. It gives only their names, and a delete may be
 * the first row after one was renamed.
 */
static bool
identifies(const Name *name, Cells identity, const Value *old)
{
	const Description *table = name->known->description;

	for (int i = 0; i < table->ncolumns; i++)
		if (table->nkey == 0 || description_in_key(table, i))
		{
			if (old[i].length == VALUE_ABSENT ||
				(table->nkey == 0 && name->leaf == table->oid &&
				 (identity.count != table->ncolumns ||
				  !text_equal(identity.items[i].name, table->columns[i].name))))
				return false;
		}
	return true;
}

static bool
read_row(Wal2json *wal2json, Name *name, const Message *message, Error *error)
{
	Cells new = read_cells(wal2json, message->columns);
	Cells old = read_cells(wal2json, message->identity);
	bool fits = true;

	if (message->action != RECORD_DELETE &&
		!wal2json_infer(wal2json, name, new, message->action == RECORD_INSERT, &fits, error))
		return false;

	const Description *table = name->known->description;
	Row row = {message->action, table->oid, name->leaf, .ncolumns = table->ncolumns};

	if (message->action != RECORD_INSERT)
	{
		row.old = arrange(wal2json, table, old, NULL, &fits);
		fits &= identifies(name, old, row.old);
	}
	if (message->action != RECORD_DELETE)
		row.new = arrange(wal2json, table, new, row.old, &fits);
	name->inserts += message->action == RECORD_INSERT;
	if (!wal2json_restore_numbers(wal2json, name, &row, &fits, error))
		return false;
	if (fits)
		translator_row(&wal2json->translator, &row);
	else
		translator_stale(&wal2json->translator, name->known);
	return true;
}

static bool
read_change(Wal2json *wal2json, const Message *message, Error *error)
{
	uint32_t truncated = wal2json->truncated;
	Name *name;

	wal2json->truncated = message->action == 'T' ? truncated : 0;
	if (!wal2json_resolve(wal2json, message->schema, message->table, &name, error))
		return false;
	if (name == NULL)
		return true;
	if (message->action != 'T')
		return read_row(wal2json, name, message, error);
	wal2json->has_truncates = true;
	name->truncated_in = wal2json->translator.begin.position;
	name->inserts = 0;
	if (name->leaf == name->known->oid)
	{
		translator_truncate(&wal2json->translator, name->known, 0);
		wal2json_forget_unchecked(wal2json, name->known, 0);
		wal2json->truncated = name->leaf;
	}
	else if (truncated != name->known->oid)
	{
		translator_truncate(&wal2json->translator, name->known, name->leaf);
		wal2json_forget_unchecked(wal2json, name->known, name->leaf);
	}
	return true;
}

/*
 * In place of an update or delete with no identity, wal2json raises a warning that ends in
 * "schema"."table". It does not escape the names, so each way of splitting them is tried.
 */
static bool
read_warning(Wal2json *wal2json, const char *warning, Error *error)
{
	static const char separator[] = "\".\"";
	const char *start = strchr(warning, '"');
	const char *end = strrchr(warning, '"');

	for (const char *at = start; at && (at = strstr(at + 1, separator));)
	{
		const char *table = at + strlen(separator);
		Name *name = NULL;

		if (table < end &&
			!wal2json_resolve(
				wal2json, text_slice(wal2json->scratch, start + 1, (size_t) (at - start - 1)),
				text_slice(wal2json->scratch, table, (size_t) (end - table)), &name, error))
			return false;
		if (name)
			translator_row(&wal2json->translator,
						   &(Row){RECORD_DELETE, name->known->oid, name->leaf, .keyless = true});
	}
	return true;
}

static bool
has_action(const Delivery *delivery, char action)
{
	static const char start[] = "{\"action\":\"";

	return delivery->length > strlen(start) && memcmp(delivery->data, start, strlen(start)) == 0 &&
		   delivery->data[strlen(start)] == action;
}

bool
wal2json_read_begin(const Delivery *delivery, Begin *begin, Error *error)
{
	if (!has_action(delivery, 'B'))
		return true;

	void *ctx = memory_context(NULL);
	const json_t *message = document_parse(ctx, delivery->data, delivery->length);
	const char *time = document_text(message, "timestamp");

	*begin =
		(Begin){position_parse(document_text(message, "lsn")), moment_read_time(time ? time : ""),
				(uint32_t) document_integer(message, "xid")};
	talloc_free(ctx);
	return begin->position != 0 ||
		   error_set(error, ERROR_FAILED, "the source's wal2json is too old") ||
		   error_hint(error, "Install release 2.5 or later.");
}

static bool
translate(Translator *translator, const Delivery *delivery, Error *error)
{
	Wal2json *wal2json = (Wal2json *) translator;
	Message message;

	talloc_free_children(wal2json->scratch);
	for (int i = 0;
		 delivery->warnings && translator->begin.position && i < delivery->warnings->count; i++)
		if (!read_warning(wal2json, delivery->warnings->items[i], error))
			return false;

	/* Any role can emit a logical message, with any bytes in it. */
	if (delivery->data == NULL || has_action(delivery, 'M'))
		return true;
	if (has_action(delivery, 'B'))
	{
		wal2json->truncated = 0;
		return wal2json_read_begin(delivery, &translator->begin, error);
	}
	if (!read_message(wal2json, (JsonSpan){delivery->data, delivery->data + delivery->length},
					  &message, error))
		return false;
	if (message.action != 'C')
		return read_change(wal2json, &message, error);
	if (!wal2json_explain_files(wal2json, error))
		return false;
	translator_commit(translator, position_parse(read_text(wal2json, message.nextlsn, "")));
	return true;
}

static int
wal2json_close(Wal2json *wal2json)
{
	HASH_CLEAR(hh, wal2json->names);
	HASH_CLEAR(hh, wal2json->presents);
	translator_close(&wal2json->translator);
	return 0;
}

Stream *
wal2json_open_stream(Source *source, const void *ctx, bool scratch, Error *error)
{
	Wal2json *wal2json = NEW(ctx, Wal2json);

	wal2json->text = buffer_make(wal2json);
	wal2json->scratch = memory_context(wal2json);
	talloc_set_destructor(wal2json, wal2json_close);
	return translator_open(&wal2json->translator, source, scratch, translate, error);
}
