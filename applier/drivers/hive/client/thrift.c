/* The Hive driver: as much of Thrift's binary protocol as HiveServer2 needs. */
#include "drivers/hive/client/client.h"

#define VERSION_1 0x8001
#define MESSAGE_CALL 1
#define MESSAGE_REPLY 2
#define MAX_DEPTH 16
#define CHUNK_BYTES 65536
#define VALUE_BYTES 64 /* of memory, for any one of them */

typedef enum Wire
{
	WIRE_STOP = 0,
	WIRE_BOOL = 2,
	WIRE_BYTE = 3,
	WIRE_DOUBLE = 4,
	WIRE_I16 = 6,
	WIRE_I32 = 8,
	WIRE_I64 = 10,
	WIRE_STRING = 11,
	WIRE_STRUCT = 12,
	WIRE_MAP = 13,
	WIRE_SET = 14,
	WIRE_LIST = 15,
} Wire;

/* After a failure it yields zeros, which end every struct and list. */
typedef struct Reader
{
	HiveLink *link;
	Error *error;
	bool ok;
	Buffer text;
	size_t bytes; /* about as many as the reply takes in memory */
} Reader;

void
thrift_add_integer(Buffer *out, int64_t number, int bytes)
{
	while (bytes-- > 0)
		buffer_add_byte(out, (char) ((uint64_t) number >> 8 * bytes));
}

int64_t
thrift_integer_of(const unsigned char *data, int bytes)
{
	uint64_t number = 0;

	for (int i = 0; i < bytes; i++)
		number = number << 8 | data[i];
	return (int64_t) number;
}

static void
add_field(Buffer *out, Wire wire, int field)
{
	thrift_add_integer(out, wire, 1);
	thrift_add_integer(out, field, 2);
}

void
thrift_add_number(Buffer *out, int field, int64_t number, int bytes)
{
	add_field(out, bytes == sizeof(int64_t) ? WIRE_I64 : WIRE_I32, field);
	thrift_add_integer(out, number, bytes);
}

void
thrift_add_bytes(Buffer *out, int field, const char *data, size_t length)
{
	add_field(out, WIRE_STRING, field);
	thrift_add_integer(out, (int64_t) length, 4);
	buffer_add(out, data, length);
}

void
thrift_add_flag(Buffer *out, int field, bool flag)
{
	add_field(out, WIRE_BOOL, field);
	thrift_add_integer(out, flag, 1);
}

void
thrift_open_struct(Buffer *out, int field)
{
	add_field(out, WIRE_STRUCT, field);
}

void
thrift_close_struct(Buffer *out)
{
	thrift_add_integer(out, WIRE_STOP, 1);
}

void
thrift_start_call(Buffer *out, const char *method)
{
	buffer_clear(out);
	thrift_add_integer(out, VERSION_1, 2);
	thrift_add_integer(out, MESSAGE_CALL, 2);
	thrift_add_integer(out, (int64_t) strlen(method), 4);
	buffer_add_text(out, method);
	thrift_add_integer(out, 0, 4); /* one call at a time needs no sequence number */
	thrift_open_struct(out, 1);
}

static void
make_room(Reader *reader, size_t bytes)
{
	reader->bytes += bytes;
	reader->ok = reader->ok &&
				 (reader->bytes <= HTTP_REPLY_BYTES || http_too_long("HiveServer2", reader->error));
}

static int64_t
read_integer(Reader *reader, int bytes)
{
	unsigned char data[sizeof(int64_t)];

	reader->ok = reader->ok && hive_link_read(reader->link, data, (size_t) bytes, reader->error);
	return reader->ok ? thrift_integer_of(data, bytes) : 0;
}

/* In parts, so that a wrong length takes no more memory than the server sends. */
static json_t *
read_string(Reader *reader)
{
	size_t left = (size_t) read_integer(reader, 4);

	make_room(reader, left);
	buffer_clear(&reader->text);
	for (size_t part; reader->ok && left > 0; left -= part)
	{
		part = left < CHUNK_BYTES ? left : CHUNK_BYTES;
		reader->ok =
			hive_link_read(reader->link, buffer_reserve(&reader->text, part), part, reader->error);
		reader->text.length += reader->ok ? part : 0;
	}
	return json_stringn_nocheck(buffer_text(&reader->text), reader->text.length);
}

static json_t *read_value(Reader *reader, Wire wire, int depth);

static json_t *
read_struct(Reader *reader, int depth)
{
	json_t *fields = json_object();

	for (Wire wire; (wire = (Wire) read_integer(reader, 1)) != WIRE_STOP;)
	{
		NumberText field = text_of_number(read_integer(reader, 2));

		json_object_set_new(fields, field.text, read_value(reader, wire, depth + 1));
	}
	return fields;
}

/* A map's keys and values alternate. */
static json_t *
read_list(Reader *reader, bool is_map, int depth)
{
	json_t *items = json_array();
	Wire first = (Wire) read_integer(reader, 1);
	Wire second = is_map ? (Wire) read_integer(reader, 1) : first;
	int64_t count = read_integer(reader, 4) * (is_map ? 2 : 1);

	for (int64_t i = 0; reader->ok && i < count; i++)
		json_array_append_new(items, read_value(reader, i % 2 ? second : first, depth + 1));
	return items;
}

static json_t *
read_value(Reader *reader, Wire wire, int depth)
{
	make_room(reader, VALUE_BYTES);
	switch (depth < MAX_DEPTH ? wire : WIRE_STOP)
	{
		case WIRE_BOOL:
			return json_boolean(read_integer(reader, 1));
		case WIRE_BYTE:
			return json_integer(read_integer(reader, 1));
		case WIRE_I16:
			return json_integer(read_integer(reader, 2));
		case WIRE_I32:
			return json_integer(read_integer(reader, 4));
		case WIRE_I64:
		case WIRE_DOUBLE: /* none is of use, so its bits will do */
			return json_integer(read_integer(reader, 8));
		case WIRE_STRING:
			return read_string(reader);
		case WIRE_STRUCT:
			return read_struct(reader, depth);
		case WIRE_MAP:
		case WIRE_SET:
		case WIRE_LIST:
			return read_list(reader, wire == WIRE_MAP, depth);
		default:
			reader->ok = reader->ok && hive_link_garbled(reader->link, reader->error);
			return json_null();
	}
}

json_t *
thrift_finish_call(const void *ctx, HiveLink *link, Buffer *call, bool may_take_long, Error *error)
{
	thrift_close_struct(call);
	thrift_close_struct(call);

	Reader reader = {link, error, hive_link_send(link, call, may_take_long, error),
					 buffer_make(ctx)};

	if (read_integer(&reader, 2) != VERSION_1)
		reader.ok = reader.ok && hive_link_garbled(link, error);

	int64_t kind = read_integer(&reader, 2);

	json_decref(read_string(&reader));
	read_integer(&reader, 4);

	const json_t *body = document_own(ctx, read_struct(&reader, 0));
	json_t *result = kind == MESSAGE_REPLY ? json_object_get(body, "0") : NULL;

	if (reader.ok && result == NULL)
		error_format(error, ERROR_TRANSIENT, "HiveServer2 could not handle a request: %s",
					 document_text(body, "1") ? document_text(body, "1") : "it gave no reason");
	return reader.ok ? result : NULL;
}
