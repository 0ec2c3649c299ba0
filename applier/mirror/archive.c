/*
 * pg_restore can list these entries, but prints their SQL only as one script, in which a function's
 * body could pass for the start of another entry.
 */
#include "mirror/archive.h"

#include <stdlib.h>

/* The minor versions of the format that PostgreSQL 14 to 18 write, and what they added. */
#define OLDEST_VERSION 14
#define NEWEST_VERSION 16
#define HAS_ALGORITHM 15
#define HAS_RELKIND 16

#define SECTION_POST_DATA 4
#define TIME_FIELDS 7
#define LONGEST_TEXT (200 * 1024 * 1024)

typedef struct Reader
{
	Archive *archive;
	FILE *file;
	int version;
	int integer_bytes;
	int offset_bytes;
	bool is_damaged;
} Reader;

static int
read_byte(Reader *reader)
{
	int byte = getc(reader->file);

	reader->is_damaged |= byte == EOF;
	return byte == EOF ? 0 : byte;
}

/* A sign, and then the bytes from the lowest up. */
static int
read_integer(Reader *reader)
{
	bool is_negative = read_byte(reader) != 0;
	int64_t number = 0;

	for (int i = 0; i < reader->integer_bytes; i++)
		number |= (int64_t) read_byte(reader) << (8 * i);
	reader->is_damaged |= number > INT32_MAX;
	return reader->is_damaged ? -1 : (int) (is_negative ? -number : number);
}

static const char *
read_nullable(Reader *reader)
{
	int length = read_integer(reader);

	reader->is_damaged |= length > LONGEST_TEXT;
	if (length < 0 || reader->is_damaged)
		return NULL;

	char *text = NEW_ARRAY(reader->archive, char, (size_t) length + 1);

	reader->is_damaged |= fread(text, 1, (size_t) length, reader->file) != (size_t) length;
	return text;
}

static const char *
read_text(Reader *reader)
{
	const char *text = read_nullable(reader);

	return text ? text : "";
}

static void
read_entry(Reader *reader, ArchiveEntry *entry)
{
	entry->id = read_integer(reader);
	read_integer(reader); /* whether it has rows */
	entry->catalog = read_text(reader);
	entry->object = read_text(reader);
	entry->tag = read_text(reader);
	entry->kind = read_text(reader);
	entry->follows_data = read_integer(reader) == SECTION_POST_DATA;
	entry->creation = read_text(reader);
	entry->removal = read_text(reader);
	read_text(reader); /* the COPY statement */
	entry->schema = read_text(reader);
	read_text(reader); /* the tablespace */
	read_text(reader); /* the access method */
	if (reader->version >= HAS_RELKIND)
		read_integer(reader);
	entry->owner = read_text(reader);
	read_text(reader); /* WITH OIDS */
	for (const char *id; (id = read_nullable(reader));)
		entry->subject = entry->subject ? entry->subject : (int) strtol(id, NULL, 10);

	/* Where its rows are: a flag, and an offset. */
	for (int i = 0; i <= reader->offset_bytes; i++)
		read_byte(reader);
}

static bool
read_header(Reader *reader)
{
	unsigned char start[11] = {0};

	if (fread(start, 1, sizeof(start), reader->file) != sizeof(start) ||
		memcmp(start, "PGDMP\1", 6) != 0 || start[6] < OLDEST_VERSION ||
		start[6] > NEWEST_VERSION || start[8] != sizeof(int32_t))
		return false;
	reader->version = start[6];
	reader->integer_bytes = start[8];
	reader->offset_bytes = start[9];
	if (reader->version >= HAS_ALGORITHM)
		read_byte(reader);
	else
		read_integer(reader);
	for (int i = 0; i < TIME_FIELDS; i++)
		read_integer(reader);

	/* The database's name, the server's version, and pg_dump's. */
	for (int i = 0; i < 3; i++)
		read_text(reader);
	return true;
}

Archive *
archive_read(const void *ctx, FILE *file, Error *error)
{
	Archive *archive = NEW(ctx, Archive);
	Reader reader = {archive, file};

	reader.is_damaged = !read_header(&reader);
	for (int left = reader.is_damaged ? 0 : read_integer(&reader); left > 0 && !reader.is_damaged;
		 left--)
		read_entry(&reader, APPEND(archive, archive->entries, archive->count));
	if (!reader.is_damaged)
		return archive;
	talloc_free(archive);
	error_format(error, ERROR_FAILED, "pg_dump has written an archive of an unknown format");
	error_format_part(error->hint, sizeof(error->hint),
					  "Set PG_CONFIG to an installation of PostgreSQL 14 to 18.");
	return NULL;
}
