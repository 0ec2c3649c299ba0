#include "drivers/clickhouse/link.h"

#include <stdlib.h>

#include "base/clock.h"
#include "drivers/http/http.h"
#include "model/value/copy_text.h"

#define PEER "ClickHouse"
#define HTTP_OK 200
#define HTTP_SERVER_ERROR 500
#define SAME_ID_IS_RUNNING 216
#define FIRST_WAIT_MS 5

/* Every request carries these, so that no default or profile can change or drop a value. */
static const char settings[] =
	/* An answer comes when the work is done, and its status tells of any error. */
	"wait_end_of_query=1&async_insert=0&mutations_sync=2&alter_sync=2&replace_running_query=0"
	/* An insert takes every line, or fails. */
	"&input_format_allow_errors_num=0&input_format_allow_errors_ratio=0"
	"&input_format_skip_unknown_fields=0&input_format_with_names_use_header=1"
	"&input_format_tsv_detect_header=0&max_partitions_per_insert_block=0"
	/* Values are taken as they are written. */
	"&input_format_null_as_default=0&insert_null_as_default=0&input_format_tsv_empty_as_default=0"
	"&precise_float_parsing=1&date_time_input_format=basic&transform_null_in=1"
	/* A result is whole and current, and its values are spelled as PostgreSQL would. */
	"&limit=0&use_query_cache=0&read_overflow_mode=throw&result_overflow_mode=throw"
	"&set_overflow_mode=throw&timeout_overflow_mode=throw&default_format=TabSeparated"
	"&date_time_output_format=simple&output_format_decimal_trailing_zeros=1"
	/* A statement may hold a batch of keys, or empty a table of any size. */
	"&max_query_size=1073741824&max_table_size_to_drop=0";

/* The server's errors that pass: timeouts, limits on load, a full disk, and cancellations. */
static const int transient_codes[] = {3,   159, 202, 203, 209, 210, 236, 241,
									  242, 243, 252, 394, 439, 473, 745};

/* And those of the URL or the account: no such database, a wrong login, a read-only user. */
static const int fatal_codes[] = {81, 115, 164, 192, 193, 194, 195, 452, 516};

struct ClickHouseLink
{
	CURL *commands;
	CURL *queries; /* another handle, since a query's visitor may send commands */
	struct curl_slist *headers;
	const char *url;
	const char *query_id;
	bool uses_tls;
	int code;
};

/* The reply to a query, which is taken apart as it comes. */
typedef struct Reading
{
	Buffer rest; /* first, since libcurl hands back its address; for an error, the whole reply */
	CURL *curl;
	Value *fields;
	int nfields;
	FieldVisitor visit;
	void *argument;
	bool has_failed;
	Error error;
} Reading;

static const char *
escape(const void *ctx, CURL *curl, const char *text)
{
	char *escaped = memory_check(curl_easy_escape(curl, text, 0));
	const char *copy = text_copy(ctx, escaped);

	curl_free(escaped);
	return copy;
}

static bool
visit_line(Reading *reading, char *line, size_t length)
{
	if (!copy_text_parse(line, length, reading->fields, reading->nfields, &reading->error))
		return false;
	for (int i = 0; i < reading->nfields; i++)
		if (reading->fields[i].length >= 0)
			line[reading->fields[i].data - line + reading->fields[i].length] = '\0';
	return reading->visit(reading->argument, reading->fields, &reading->error);
}

static size_t
take_rows(char *data, size_t size, size_t count, void *argument)
{
	Reading *reading = argument;
	size_t length = size * count;
	long status = 0;

	curl_easy_getinfo(reading->curl, CURLINFO_RESPONSE_CODE, &status);
	for (const char *end; status == HTTP_OK && (end = memchr(data, '\n', length));)
	{
		size_t taken = (size_t) (end - data) + 1;

		buffer_add(&reading->rest, data, taken);
		reading->has_failed = !visit_line(reading, reading->rest.data, reading->rest.length);
		if (reading->has_failed)
			return 0;
		reading->rest.length = 0;
		data += taken;
		length -= taken;
	}
	if (reading->rest.length > HTTP_REPLY_BYTES)
		return 0;
	buffer_add(&reading->rest, data, length);
	return size * count;
}

static CURL *
open_handle(ClickHouseLink *link, const Url *url)
{
	CURL *curl = http_client_new(link, url_parameter(url, "cacert"));

	curl_easy_setopt(curl, CURLOPT_USERNAME, url->user ? url->user : "default");
	curl_easy_setopt(curl, CURLOPT_PASSWORD, url->password ? url->password : "");
	curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t) 0);
	return curl;
}

static int
link_free(ClickHouseLink *link)
{
	curl_slist_free_all(link->headers);
	return 0;
}

ClickHouseLink *
clickhouse_link_new(const void *ctx, const ClickHouseAddress *address)
{
	ClickHouseLink *link = NEW(ctx, ClickHouseLink);

	link->commands = open_handle(link, address->url);
	link->queries = open_handle(link, address->url);
	curl_easy_setopt(link->queries, CURLOPT_WRITEFUNCTION, take_rows);
	link->headers = memory_check(curl_slist_append(NULL, "Content-Type: application/octet-stream"));
	link->headers = memory_check(curl_slist_append(link->headers, "Expect:"));
	talloc_set_destructor(link, link_free);
	link->uses_tls = address->uses_tls;
	link->url =
		text_format(link, "%s://%s/?database=%s&%s", address->uses_tls ? "https" : "http",
					address->server, escape(link, link->commands, address->url->path), settings);
	return link;
}

void
clickhouse_link_serialize(ClickHouseLink *link, const char *query_id)
{
	link->query_id = escape(link, link->commands, query_id);
}

int
clickhouse_link_code(const ClickHouseLink *link)
{
	return link->code;
}

static bool
is_among(int code, const int *codes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (codes[i] == code)
			return true;
	return false;
}

/* The server's reply is "Code: 60. DB::Exception: ...". A proxy's is anything else. */
static bool
refuse(ClickHouseLink *link, long status, const char *reply, Error *error)
{
	const char *code = strstr(reply, "Code: ");
	const char *label = strstr(reply, "Exception: ");
	const char *message = label ? label + strlen("Exception: ") : reply;
	int length = (int) strcspn(message, "\r\n");

	link->code = code && label ? (int) strtol(code + strlen("Code: "), NULL, 10) : 0;
	if (link->code == 0)
	{
		error_format(error, status >= HTTP_SERVER_ERROR ? ERROR_TRANSIENT : ERROR_FAILED,
					 "the server has answered with HTTP status %ld", status);
		return error_hint(error, "The URL's port must be that of ClickHouse's HTTP interface.");
	}
	if (is_among(link->code, fatal_codes, LENGTH_OF(fatal_codes)))
		return error_set(error, ERROR_FAILED, "%.*s", length, message);
	return error_set(error,
					 is_among(link->code, transient_codes, LENGTH_OF(transient_codes))
						 ? ERROR_TRANSIENT
						 : ERROR_REJECTED,
					 "%.*s", length, message);
}

static bool
post(ClickHouseLink *link, CURL *curl, const char *url, const char *body, size_t length,
	 Buffer *reply, Error *error)
{
	long status = 0;

	link->code = 0;
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, link->headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) length);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	if (http_perform(curl, PEER, reply, &status, error))
		return status == HTTP_OK || refuse(link, status, buffer_text(reply), error);
	if (error->kind == ERROR_TRANSIENT && link->uses_tls && status == 0)
		return error_hint(error,
						  "If the server has no TLS on that port, add tls=false to the URL.");
	return false;
}

static bool
send_command(ClickHouseLink *link, const char *sql, const char *body, size_t length, Error *error)
{
	SCOPED void *ctx = memory_context(link);
	Buffer url = buffer_make(ctx);
	Buffer reply = buffer_make(ctx);

	buffer_add_text(&url, link->url);
	if (link->query_id)
		buffer_format(&url, "&query_id=%s", link->query_id);
	if (sql)
		buffer_format(&url, "&query=%s", escape(ctx, link->commands, sql));
	for (int64_t wait = FIRST_WAIT_MS;; wait += wait < CLOCK_TICK_MS ? wait : 0)
	{
		reply.length = 0;
		if (post(link, link->commands, buffer_text(&url), body, length, &reply, error))
			return true;
		if (link->code != SAME_ID_IS_RUNNING || !clock_sleep(wait, error))
			return false;
	}
}

bool
clickhouse_command(ClickHouseLink *link, const char *sql, Error *error)
{
	return send_command(link, NULL, sql, strlen(sql), error);
}

bool
clickhouse_insert(ClickHouseLink *link, const char *sql, Value data, Error *error)
{
	return send_command(link, sql, data.data, (size_t) data.length, error);
}

bool
clickhouse_query(ClickHouseLink *link, const char *sql, int nfields, FieldVisitor visit,
				 void *argument, Error *error)
{
	SCOPED Reading *reading = NEW(link, Reading);

	*reading = (Reading){buffer_make(reading),
						 link->queries,
						 NEW_ARRAY(reading, Value, nfields),
						 nfields,
						 visit,
						 argument};
	if (post(link, link->queries, link->url, sql, strlen(sql), &reading->rest, error))
		return reading->rest.length == 0 ||
			   error_set(error, ERROR_TRANSIENT, "a reply from " PEER " ends within a row");
	if (reading->has_failed)
		*error = reading->error;
	return false;
}

typedef struct Texts
{
	const void *ctx;
	TextList *list;
} Texts;

static bool
keep_text(void *argument, Value *fields, Error *error)
{
	const Texts *texts = argument;

	(void) error;
	text_list_add(texts->ctx, texts->list, fields[0].data);
	return true;
}

bool
clickhouse_query_texts(ClickHouseLink *link, const void *ctx, const char *sql, TextList *texts,
					   Error *error)
{
	*texts = (TextList){0};
	return clickhouse_query(link, sql, 1, keep_text, &(Texts){ctx, texts}, error);
}

static bool
keep_number(void *number, Value *fields, Error *error)
{
	(void) error;
	*(uint64_t *) number = fields[0].data ? strtoull(fields[0].data, NULL, 10) : 0;
	return true;
}

bool
clickhouse_query_number(ClickHouseLink *link, const char *sql, uint64_t *number, Error *error)
{
	*number = 0;
	return clickhouse_query(link, sql, 1, keep_number, number, error);
}
