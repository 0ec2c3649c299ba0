#include "source/translate/emit.h"

#include <endian.h>

void
emit_number(Buffer *out, uint64_t number, size_t bytes)
{
	uint64_t ordered = htobe64(number);

	buffer_add(out, (char *) &ordered + sizeof(ordered) - bytes, bytes);
}

size_t
emit_open(Buffer *out)
{
	emit_number(out, 0, sizeof(uint32_t));
	return out->length;
}

void
emit_close(Buffer *out, size_t start)
{
	uint32_t length = htobe32((uint32_t) (out->length - start));

	memcpy(out->data + start - sizeof(length), &length, sizeof(length));
}

static size_t
open_record(Buffer *out, char type)
{
	buffer_add_byte(out, type);
	return emit_open(out);
}

void
emit_begin(Buffer *out, Begin begin)
{
	size_t start = open_record(out, RECORD_BEGIN);

	emit_number(out, begin.position, sizeof(begin.position));
	emit_number(out, (uint64_t) begin.time, sizeof(begin.time));
	emit_number(out, begin.xid, sizeof(begin.xid));
	emit_close(out, start);
}

void
emit_commit(Buffer *out, Position end)
{
	size_t start = open_record(out, RECORD_COMMIT);

	emit_number(out, end, sizeof(end));
	emit_close(out, start);
}

void
emit_table(Buffer *out, const char *json, size_t length)
{
	size_t start = open_record(out, RECORD_TABLE);

	buffer_add(out, json, length);
	emit_close(out, start);
}

size_t
emit_open_row(Buffer *out, char type, uint32_t oid, uint32_t partition, unsigned flags)
{
	size_t start = open_record(out, type);

	emit_number(out, oid, sizeof(oid));
	emit_number(out, partition, sizeof(partition));
	emit_number(out, flags, 1);
	return start;
}

static void
add_tuple(Buffer *out, const Value *values, int count)
{
	emit_number(out, (uint64_t) count, sizeof(uint16_t));
	for (int i = 0; i < count; i++)
	{
		emit_number(out, (uint32_t) values[i].length, sizeof(uint32_t));
		buffer_add(out, values[i].data, values[i].length > 0 ? (size_t) values[i].length : 0);
	}
}

void
emit_row(Buffer *out, const Row *row)
{
	unsigned flags = (row->old ? RECORD_FLAG_OLD : 0) | (row->keyless ? RECORD_FLAG_KEYLESS : 0) |
					 (row->rewrite ? RECORD_FLAG_REWRITE : 0) |
					 (row->hidden ? RECORD_FLAG_HIDDEN : 0);
	size_t start = emit_open_row(out, row->type, row->oid, row->partition, flags);

	if (row->old)
		add_tuple(out, row->old, row->ncolumns);
	if (row->new)
		add_tuple(out, row->new, row->ncolumns);
	if (row->hidden)
		buffer_add(out, row->hidden, (size_t) row->ncolumns);
	emit_close(out, start);
}

void
emit_document(Buffer *out, json_t *record)
{
	SCOPED char *text = document_print(NULL, record);

	emit_table(out, text, strlen(text));
	json_decref(record);
}
