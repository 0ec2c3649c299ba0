#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"

#include "base/utf8.h"

#define CHUNK_SIZE 8192

/* Invalid if the server's bytes need no conversion. */
static Oid conversion = InvalidOid;

uint64 utf8_stand_ins = 0;

void
utf8_prepare(void)
{
	int encoding = GetDatabaseEncoding();

	if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
		return;

	conversion = FindDefaultConversionProc(encoding, PG_UTF8);
	if (!OidIsValid(conversion))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("driftline does not support the encoding \"%s\"", GetDatabaseEncodingName()),
				errdetail("PostgreSQL cannot convert it to UTF8."));
}

/* Converts as much as fits in a chunk, and returns the number of bytes that it consumed. */
static int
append_chunk(StringInfo out, const char *text, int length, const char *stand_in)
{
	char converted[CHUNK_SIZE];
	int consumed = pg_do_encoding_conversion_buf(
		conversion, GetDatabaseEncoding(), PG_UTF8, (unsigned char *) text, length,
		(unsigned char *) converted, sizeof(converted), true);

	if (consumed == 0)
	{
		utf8_stand_ins++;
		appendStringInfoString(out, stand_in);
		return pg_encoding_mblen(GetDatabaseEncoding(), text);
	}
	appendStringInfoString(out, converted);
	return consumed;
}

void
utf8_append(StringInfo out, const char *text, int length, const char *stand_in)
{
	int done = OidIsValid(conversion) ? 0 : length;

	while (done < length && !IS_HIGHBIT_SET(text[done]))
		done++;
	appendBinaryStringInfo(out, text, done);

	while (done < length)
		done += append_chunk(out, text + done, length - done, stand_in);
}

char *
utf8_from_server(const char *text)
{
	StringInfoData out;

	initStringInfo(&out);
	utf8_append(&out, text, (int) strlen(text), UTF8_REPLACEMENT);
	return out.data;
}
