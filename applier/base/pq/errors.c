/* Turns what libpq and the server report into classified errors. */
#include <stdio.h>

#include "base/pq/parts.h"
#include "base/pq/pq.h"
#include "base/text.h"

/* SQLSTATEs, or their classes, after which the same request may succeed. */
static const char *const transient_codes[] = {
	"08", "25006", "25P03", "40", "53100", "53300", "53400", "55006", "55P03", "57", "58030",
};

bool
pq_is_transient(const char *code)
{
	for (size_t i = 0; i < LENGTH_OF(transient_codes); i++)
		if (text_starts_with(code, transient_codes[i]))
			return true;
	return false;
}

bool
pq_fail_lost(const Pq *pq, Error *error)
{
	const char *cause = PQerrorMessage(pq->conn);

	error_format(error, ERROR_TRANSIENT, "%.*s", (int) strcspn(cause, "\n"),
				 cause[0] ? cause : "the server closed it");
	return error_wrap(error, "lost the connection to the %s", pq->side);
}

static void
copy_name(const PGresult *result, int field, char *name)
{
	const char *text = PQresultErrorField(result, field);

	error_format_part(name, BLAME_BYTES, "%s", text ? text : "");
}

bool
pq_fail_result(const Pq *pq, const PGresult *result, Error *error)
{
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
	const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);

	/* Servers before 9.6 send only the severity that may have been translated. */
	bool transient = severity ? !text_equal(severity, "ERROR")
							  : text_equal(PQresultErrorField(result, PG_DIAG_SEVERITY), "FATAL");

	if (code == NULL)
		return pq_fail_lost(pq, error);
	transient |= pq_is_transient(code);
	error_format(error, transient ? ERROR_TRANSIENT : pq->refusal, "%s",
				 PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
	snprintf(error->code, sizeof(error->code), "%s", code);
	error_detail(error, "%s", detail ? detail : "");
	copy_name(result, PG_DIAG_SCHEMA_NAME, error->blame.schema);
	copy_name(result, PG_DIAG_TABLE_NAME, error->blame.table);
	copy_name(result, PG_DIAG_COLUMN_NAME, error->blame.column);
	copy_name(result, PG_DIAG_CONSTRAINT_NAME, error->blame.constraint);
	copy_name(result, PG_DIAG_DATATYPE_NAME, error->blame.type);

	/* The server advises CASCADE here, which no option of ours does. */
	if (text_equal(code, "2BP01"))
		return error_hint(error,
						  "At the %s, drop or change the objects that depend on it, and then try "
						  "again. driftline leaves your own objects alone.",
						  pq->side);
	return error_hint(error, "%s", hint ? hint : "");
}

char *
pq_reason(const void *ctx, const Error *error)
{
	if (text_starts_with(error->code, "22") || text_starts_with(error->code, "P0"))
		return text_format(ctx, "it fails for a row's value, with SQLSTATE %s", error->code);
	return text_copy(ctx, error->message);
}
