#include "model/record.h"

#include <endian.h>
#include <stdlib.h>

#include "base/format/json_scan.h"

#define ROW_HEADER 9

Position
position_parse(const char *text)
{
	char *end;
	unsigned long high = strtoul(text ? text : "", &end, 16);

	return *end == '/' ? (Position) high << 32 | (uint32_t) strtoul(end + 1, NULL, 16) : 0;
}

char *
position_print(const void *ctx, Position position)
{
	return text_format(ctx, POSITION_FORMAT, POSITION_PARTS(position));
}

uint32_t
record_read_32(const char *at)
{
	uint32_t number;

	memcpy(&number, at, sizeof(number));
	return be32toh(number);
}

uint64_t
record_read_64(const char *at)
{
	return (uint64_t) record_read_32(at) << 32 | record_read_32(at + 4);
}

bool
record_malformed(Error *error)
{
	error_format(error, ERROR_FAILED, "malformed record in the source's stream");
	return error_hint(error, "Install the same release of driftline at the source and here.");
}

bool
record_next(const char **at, const char *end, Record *record, Error *error)
{
	if (end - *at < RECORD_HEADER)
		return record_malformed(error);
	*record = (Record){(*at)[0], *at + RECORD_HEADER, record_read_32(*at + 1)};
	if (record->length > (size_t) (end - record->payload))
		return record_malformed(error);
	*at = record->payload + record->length;
	return true;
}

bool
record_begin(Record record, Begin *begin, Error *error)
{
	if (record.length < 20)
		return record_malformed(error);
	*begin = (Begin){record_read_64(record.payload), (int64_t) record_read_64(record.payload + 8),
					 record_read_32(record.payload + 16)};
	return true;
}

bool
record_commit(Record record, Position *end, Error *error)
{
	if (record.length < 8)
		return record_malformed(error);
	*end = record_read_64(record.payload);
	return true;
}

/* Returns where the tuple ends, or NULL if it is malformed. */
static const char *
read_tuple(const char *at, const char *end, Value *values, int *count)
{
	if (end - at < 2)
		return NULL;
	*count = (unsigned char) at[0] << 8 | (unsigned char) at[1];
	at += 2;
	if (*count > RECORD_MAX_COLUMNS)
		return NULL;
	for (int i = 0; i < *count; i++)
	{
		if (end - at < 4)
			return NULL;

		int32_t length = (int32_t) record_read_32(at);

		at += 4;
		if (length < VALUE_UNKNOWN || length > end - at)
			return NULL;
		values[i] = (Value){at, length};
		at += length > 0 ? length : 0;
	}
	return at;
}

bool
record_is_hidden(Record record)
{
	return record_is_row(record) && record.length >= ROW_HEADER &&
		   (record.payload[ROW_HEADER - 1] & RECORD_FLAG_HIDDEN);
}

bool
record_row(Record record, Row *row, Value *space, Error *error)
{
	if (record.length < ROW_HEADER)
		return record_malformed(error);

	const char *at = record.payload + ROW_HEADER;
	const char *end = record.payload + record.length;
	char flags = record.payload[8];
	int nold = 0;

	*row = (Row){
		.type = record.type,
		.oid = record_read_32(record.payload),
		.partition = record_read_32(record.payload + 4),
		.keyless = flags & RECORD_FLAG_KEYLESS,
		.rewrite = flags & RECORD_FLAG_REWRITE,
		.old = flags & RECORD_FLAG_OLD ? space : NULL,
		.new = record.type != RECORD_DELETE ? space + RECORD_MAX_COLUMNS : NULL,
	};
	if (row->old)
		at = read_tuple(at, end, row->old, &nold);
	row->ncolumns = nold;
	if (at && row->new)
		at = read_tuple(at, end, row->new, &row->ncolumns);
	if (at == NULL || (row->old && nold != row->ncolumns) ||
		(!row->old && !row->new && !row->keyless) ||
		((flags & RECORD_FLAG_HIDDEN) && end - at < row->ncolumns))
		return record_malformed(error);
	row->hidden = flags & RECORD_FLAG_HIDDEN ? (const uint8_t *) at : NULL;
	return true;
}

static bool
read_table(const void *ctx, Record record, TableRecord *table, Error *error)
{
	const json_t *document = document_own(
		ctx, json_scan_load((JsonSpan){record.payload, record.payload + record.length}));

	if (!json_is_object(document))
		return record_malformed(error);
	*table = (TableRecord){.oid = (uint32_t) document_integer(document, "oid"),
						   .document = document,
						   .is_inferred = document_flag(document, "inferred"),
						   .left_out = position_parse(document_text(document, "left_out"))};
	if (table->oid == 0)
		return true;
	table->op = document_is(document, "op", "table")	  ? TABLE_DESCRIBED
				: document_is(document, "op", "ddl")	  ? TABLE_CHANGED
				: document_is(document, "op", "rewrite")  ? TABLE_REWRITTEN
				: document_is(document, "op", "truncate") ? TABLE_TRUNCATED
				: document_is(document, "op", "stale")	  ? TABLE_STALE
														  : TABLE_OTHER;
	return true;
}

bool
record_table(const void *ctx, Record record, TableRecord *table, Error *error)
{
	if (!read_table(ctx, record, table, error))
		return false;
	if (table->op == TABLE_DESCRIBED ||
		(table->op == TABLE_CHANGED && !record_find_change(table, "drop_table", 0)))
		return (table->description = description_load(ctx, table->document, error)) != NULL;
	return true;
}

/* Passing over a description takes a small part of the time that parsing it does. */
static Record
cut_description(const void *ctx, Record record)
{
	const char *end = record.payload + record.length;
	JsonSpan rest = {record.payload, end};
	JsonSpan key;
	JsonSpan value;

	while (json_scan_next(&rest, &key, &value))
		if (value_is((Value){key.at, (int32_t) (key.end - key.at)}, "\"description\""))
		{
			Buffer text = buffer_make(ctx);

			buffer_add(&text, record.payload, (size_t) (value.at - record.payload));
			buffer_add_text(&text, "{}");
			buffer_add(&text, value.end, (size_t) (end - value.end));
			return (Record){record.type, text.data, (uint32_t) text.length};
		}
	return record;
}

bool
record_table_head(Record record, TableRecord *table, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	bool ok = read_table(ctx, cut_description(ctx, record), table, error);

	table->document = NULL;
	return ok;
}

const json_t *
record_find_change(const TableRecord *table, const char *event, int attnum)
{
	DOCUMENT_EACH(change, table->document, "changes")
		if (document_is(change, "event", event) &&
			(attnum == 0 || document_integer(change, "attnum") == attnum))
			return change;
	return NULL;
}

bool
record_doubts_rows(const TableRecord *table)
{
	return record_find_change(table, "change_key", 0) || record_find_change(table, "alter_type", 0);
}
