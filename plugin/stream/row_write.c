#include "postgres.h"

#include "libpq/pqformat.h"

#include "base/utf8.h"
#include "stream/row.h"

#define FLAG_OLD_TUPLE 1
#define FLAG_KEYLESS 2
#define FLAG_REWRITE 4

static void
write_json_tuple(Json *json, const char *key, Table *table, const Field *fields)
{
	StringInfo out = json->out;
	bool first = true;

	json_open_object(json, key);
	for (int i = 0; i < table->column_count; i++)
	{
		TableColumn *column = &table->columns[i];

		if (fields[i].state != FIELD_PRESENT && fields[i].state != FIELD_NULL)
			continue;
		if (!first)
			appendStringInfoCharMacro(out, ',');
		first = false;

		appendBinaryStringInfo(out, column->json_key, column->json_key_length);
		if (fields[i].state == FIELD_NULL)
			appendStringInfoString(out, "null");
		else
			value_write_json(out, &column->writer, fields[i].value);
	}
	json_close_object(json);
}

/* Lists the columns that are in the given state, if there are any. */
static void
write_json_names(Json *json, const char *key, Table *table, const Field *fields, FieldState state)
{
	bool any = false;

	for (int i = 0; i < table->column_count; i++)
	{
		if (fields[i].state != state)
			continue;
		if (!any)
			json_open_array(json, key);
		any = true;
		json_string(json, NULL, table->columns[i].column->name);
	}
	if (any)
		json_close_array(json);
}

static const char *
json_opening(RecordType type)
{
	if (type == RECORD_INSERT)
		return "{\"op\":\"insert\",";
	return type == RECORD_UPDATE ? "{\"op\":\"update\"," : "{\"op\":\"delete\",";
}

static void
write_json(StringInfo out, const Row *row, bool oids)
{
	Table *table = row->source->table;
	Json json = json_start(out, oids);
	uint64 stand_ins = utf8_stand_ins;

	appendStringInfoString(out, json_opening(row->type));
	appendStringInfoString(out, table->json_name);
	if (OidIsValid(row->source->partition))
		json_oid(&json, "partition_oid", row->source->partition);
	if (row->keyless)
		json_boolean(&json, "keyless", true);
	if (row->rewrite)
		json_boolean(&json, "rewrite", true);
	if (row->old != NULL)
		write_json_tuple(&json, "old", table, row->old);
	if (row->new != NULL)
	{
		write_json_tuple(&json, "new", table, row->new);
		write_json_names(&json, "unchanged", table, row->new, FIELD_ABSENT);
		write_json_names(&json, "unknown", table, row->new, FIELD_UNKNOWN);
	}
	if (utf8_stand_ins != stand_ins)
		json_boolean(&json, "inexact", true);
	json_close_object(&json);
}

static void
write_compact_tuple(StringInfo out, Table *table, const Field *fields)
{
	pq_sendint16(out, table->column_count);
	for (int i = 0; i < table->column_count; i++)
	{
		if (fields[i].state == FIELD_PRESENT)
			value_write_compact(out, &table->columns[i].writer, fields[i].value);
		else
			pq_sendint32(out, fields[i].state);
	}
}

static void
write_compact(StringInfo out, const Row *row)
{
	Table *table = row->source->table;

	pq_sendint32(out, table->description->oid);
	pq_sendint32(out, row->source->partition);
	pq_sendbyte(out, (row->old != NULL ? FLAG_OLD_TUPLE : 0) | (row->keyless ? FLAG_KEYLESS : 0) |
						 (row->rewrite ? FLAG_REWRITE : 0));
	if (row->old != NULL)
		write_compact_tuple(out, table, row->old);
	if (row->new != NULL)
		write_compact_tuple(out, table, row->new);
}

void
row_write(Output *output, const Row *row)
{
	StringInfo out = output_open_record(output, row->type);

	output->written.changes++;
	if (output->options->compact)
		write_compact(out, row);
	else
		write_json(out, row, output->options->oids);
	output_close_record(output);
}
