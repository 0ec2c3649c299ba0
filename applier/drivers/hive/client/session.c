/* The Hive driver: the calls of TCLIService.thrift. That file numbers the fields. */
#include "base/clock.h"
#include "drivers/hive/client/client.h"

#define PROTOCOL_V6 5 /* the first that sends results by column */
#define STATUS_ERROR 3
#define FETCH_NEXT 0
#define FETCH_ROWS 1000

struct HiveSession
{
	HiveLink *link;
	Buffer call;
	const json_t *handle;
	bool is_broken; /* a reply is outstanding, and would be taken for the next one */
};

bool
hive_refusal(const char *message, Error *error)
{
	static const char *const passing[] = {
		"TTransportException",	   "Could not open client transport",
		"Connection refused",	   "Invalid SessionHandle",
		"Invalid OperationHandle", "Could not connect to meta store",
		"StandbyException",		   "SafeModeException",
		"acquiring locks",
	};
	ErrorKind kind = ERROR_REJECTED;

	for (size_t i = 0; i < LENGTH_OF(passing); i++)
		kind = strstr(message, passing[i]) ? ERROR_TRANSIENT : kind;
	return error_set(error, kind, "Hive answered: %.*s", (int) strcspn(message, "\n"), message);
}

/* Leaves the handle's struct open: that of an operation has more fields. */
static void
add_handle(Buffer *call, const json_t *handle)
{
	thrift_open_struct(call, 1);
	thrift_open_struct(call, 1);
	for (int field = 1; field <= 2; field++)
	{
		const json_t *part =
			json_object_get(json_object_get(handle, "1"), text_of_number(field).text);

		thrift_add_bytes(call, field, json_string_value(part), json_string_length(part));
	}
	thrift_close_struct(call);
}

static void
start_on_session(HiveSession *session, const char *method)
{
	thrift_start_call(&session->call, method);
	add_handle(&session->call, session->handle);
	thrift_close_struct(&session->call);
}

static void
start_on_operation(HiveSession *session, const char *method, const json_t *operation)
{
	thrift_start_call(&session->call, method);
	add_handle(&session->call, operation);
	thrift_add_number(&session->call, 2, document_integer(operation, "2"), sizeof(int32_t));
	thrift_add_flag(&session->call, 3, document_flag(operation, "3"));
	thrift_close_struct(&session->call);
}

static const json_t *
finish(HiveSession *session, const void *ctx, bool may_take_long, Error *error)
{
	const json_t *reply =
		thrift_finish_call(ctx, session->link, &session->call, may_take_long, error);
	const json_t *status = json_object_get(reply, "1");

	session->is_broken = reply == NULL;
	if (document_integer(status, "1") < STATUS_ERROR)
		return reply;
	hive_refusal(document_text(status, "5") ? document_text(status, "5") : "Invalid SessionHandle",
				 error);
	return NULL;
}

/* Over HTTP, the server could not tell that we have gone. */
static int
close_session(HiveSession *session)
{
	Error ignored;

	start_on_session(session, "CloseSession");
	if (!session->is_broken)
		finish(session, session, false, &ignored);
	return 0;
}

static bool
start_session(HiveSession *session, const HiveAddress *address, Error *error)
{
	thrift_start_call(&session->call, "OpenSession");
	thrift_add_number(&session->call, 1, PROTOCOL_V6, sizeof(int32_t));
	if (!address->kerberos)
		thrift_add_bytes(&session->call, 2, address->user, strlen(address->user));

	const json_t *reply = finish(session, session, false, error);

	if (reply == NULL)
	{
		/* No table is at fault. */
		error->kind = error->kind == ERROR_REJECTED ? ERROR_FAILED : error->kind;
		return false;
	}
	session->handle = json_object_get(reply, "3");
	talloc_set_destructor(session, close_session);
	if (document_integer(reply, "2") >= PROTOCOL_V6)
		return true;
	error_format(error, ERROR_FAILED, "the server speaks a protocol older than that of Hive 0.13");
	return error_hint(error, "Have its own client run the SQL, with command= in the URL.");
}

HiveSession *
hive_session_open(const void *ctx, const HiveAddress *address, Error *error)
{
	HiveSession *session = NEW(ctx, HiveSession);

	session->call = buffer_make(session);
	if (!(session->link = hive_link_open(session, address, error)) ||
		!start_session(session, address, error))
		TALLOC_FREE(session);
	return session;
}

/* Hive's own word on whether more will come is always no, so only an empty batch is the end. */
static bool
fetch(HiveSession *session, const json_t *operation, const HiveQuery *query, Error *error)
{
	bool ok = true;

	for (size_t count = 1; ok && count > 0;)
	{
		SCOPED void *ctx = memory_context(session);

		start_on_operation(session, "FetchResults", operation);
		thrift_add_number(&session->call, 2, FETCH_NEXT, sizeof(int32_t));
		thrift_add_number(&session->call, 3, FETCH_ROWS, sizeof(int64_t));

		const json_t *reply = finish(session, ctx, true, error);
		const json_t *columns = json_object_get(json_object_get(reply, "3"), "3");
		const json_t *strings = json_object_get(json_array_get(columns, 0), "7");

		ok = reply && clock_check_stop(error);
		count = json_array_size(json_object_get(strings, "1"));
		DOCUMENT_EACH(text, strings, "1")
			ok = ok &&
				 (!json_is_string(text) ||
				  query->visit(query->argument, text_copy(ctx, json_string_value(text)), error));
	}
	return ok;
}

static bool
execute(HiveSession *session, const void *ctx, const char *sql, const HiveQuery *query,
		Error *error)
{
	Error later;

	start_on_session(session, "ExecuteStatement");
	thrift_add_bytes(&session->call, 2, sql, strlen(sql));

	const json_t *reply = finish(session, ctx, true, error);
	const json_t *operation = json_object_get(reply, "2");

	if (reply == NULL)
		return false;

	bool ok =
		!query->visit || !document_flag(operation, "3") || fetch(session, operation, query, error);

	start_on_operation(session, "CloseOperation", operation);
	return !session->is_broken && finish(session, ctx, false, ok ? error : &later) && ok;
}

bool
hive_session_run(HiveSession *session, const HiveQuery *query, Error *error)
{
	SCOPED void *ctx = memory_context(session);
	bool ok = true;

	for (int i = 0; ok && i < query->statements.count; i++)
		ok = execute(session, ctx, query->statements.items[i], query, error);
	return ok;
}
