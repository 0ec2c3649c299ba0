/* ODBC: text as UTF-16, which means the same to every driver whatever the locale. */
#include "drivers/odbc/odbc.h"

/* A code unit takes at most this many bytes of UTF-8. */
#define UNIT_BYTES 3

bool
odbc_widen(const Odbc *odbc, Value value, char *out, size_t *bytes, Error *error)
{
	char *in = (char *) value.data;
	size_t left = (size_t) value.length;
	size_t room = sizeof(SQLWCHAR) * left;
	char *end = out;

	if (left > 0 && iconv(odbc->to_wide, &in, &left, &end, &room) == (size_t) -1)
		return error_set(error, ERROR_REJECTED, "a value is not valid UTF-8");
	*bytes = (size_t) (end - out);
	return true;
}

bool
odbc_narrow(const Odbc *odbc, const Buffer *wide, Buffer *out, Error *error)
{
	char *in = wide->data;
	size_t left = wide->length;
	size_t room = UNIT_BYTES * left / sizeof(SQLWCHAR);
	char *end = buffer_reserve(out, room);

	if (left > 0 && iconv(odbc->from_wide, &in, &left, &end, &room) == (size_t) -1)
		return error_set(error, ERROR_FAILED, "the target has a value that is not valid UTF-16");
	out->length = (size_t) (end - out->data);
	return true;
}

SQLWCHAR *
odbc_string(const void *ctx, const Odbc *odbc, const char *text, Error *error)
{
	Buffer wide = buffer_make(ctx);
	size_t bytes;

	if (!odbc_widen(odbc, value_of_text(text),
					buffer_reserve(&wide, sizeof(SQLWCHAR) * (strlen(text) + 1)), &bytes, error))
		return NULL;
	memset(wide.data + bytes, 0, sizeof(SQLWCHAR));
	return (SQLWCHAR *) wide.data;
}
