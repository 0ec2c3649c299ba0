/* The Hive driver: a line is a serial, a kind, a row and fields, with tabs between them. */
#include "drivers/hive/lines.h"

#include <inttypes.h>
#include <stdlib.h>

/* No field has a control character in it. */
#define KEY_SEPARATOR '\x1F'

void
hive_line_print(Buffer *out, const HiveLine *line)
{
	buffer_format(out, "%0*" PRIX64 "\t%c\t", HIVE_SERIAL_DIGITS, line->serial, line->kind);
	buffer_add(out, line->row.data, (size_t) line->row.length);
	for (int i = 0; line->kind != HIVE_DELETE && i < line->nfields; i++)
	{
		buffer_add_byte(out, '\t');
		buffer_add(out, line->fields[i].data, (size_t) line->fields[i].length);
	}
	buffer_add_byte(out, '\n');
}

/* Moves *at from one tab to the next, or to the end. */
static Value
take_field(const char **at, const char *end)
{
	const char *start = *at + 1;
	const char *tab = memchr(start, '\t', (size_t) (end - start));

	*at = tab ? tab : end;
	return (Value){start, (int32_t) (*at - start)};
}

bool
hive_line_parse(const char *text, size_t length, HiveLine *line)
{
	int room = line->nfields;

	if (length < HIVE_SERIAL_DIGITS + strlen("\tP\t\n") || text[length - 1] != '\n' ||
		strspn(text, "0123456789ABCDEF") != HIVE_SERIAL_DIGITS)
		return false;

	const char *at = text + HIVE_SERIAL_DIGITS;
	const char *end = text + length - 1;
	Value kind = take_field(&at, end);

	line->serial = strtoll(text, NULL, 16);
	line->kind = (HiveKind) kind.data[0];
	if (kind.length != 1 || at == end ||
		(line->kind != HIVE_PUT && line->kind != HIVE_AMEND && line->kind != HIVE_DELETE))
		return false;
	line->row = take_field(&at, end);
	for (line->nfields = 0; at < end && line->nfields < room; line->nfields++)
		if ((line->fields[line->nfields] = take_field(&at, end)).length == 0)
			return false;
	return at == end;
}

/* In the order of the columns, since a key's own order can change without a step. */
Value
hive_line_row(Buffer *out, const TargetTable *shape, const Value *fields)
{
	buffer_clear(out);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		int id = shape->columns[i].id;

		if (!table_in_key(shape, id))
			continue;
		if (out->length > 0)
			buffer_add_byte(out, KEY_SEPARATOR);
		buffer_add(out, fields[id - 1].data, (size_t) fields[id - 1].length);
	}
	return (Value){out->data, (int32_t) out->length};
}
