/* Lines of the JSON stream: what is accepted is JSON, and becomes records that the engine reads. */
#include "fuzz.h"
#include "source/jsonl/jsonl.h"

static bool
recall_nothing(void *argument, uint32_t oid, const char *name, const Description **table)
{
	(void) argument;
	(void) name;
	*table = NULL;
	return oid % 2;
}

static void
check_records(const JsonlReader *jsonl)
{
	static Value space[2 * RECORD_MAX_COLUMNS];
	const Buffer *records = &jsonl->records;
	Record record;
	TableRecord table;
	Row row;
	Error error;

	for (const char *at = records->data; records->length && at < records->data + records->length;)
	{
		REQUIRE(record_next(&at, records->data + records->length, &record, &error));
		REQUIRE(!record_is_row(record) || record_row(record, &row, space, &error));
		REQUIRE(record.type != RECORD_TABLE || record_table(jsonl, record, &table, &error));
	}
}

/* A number may be too large for Jansson. */
static void
check_json(const char *line, size_t length)
{
	json_error_t fault;
	json_t *parsed = json_loadb(line, length, 0, &fault);

	REQUIRE(parsed || json_error_code(&fault) == json_error_numeric_overflow);
	json_decref(parsed);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	JsonlReader *jsonl = jsonl_new(NULL);
	Error error;

	jsonl->recall = recall_nothing;
	for (size_t start = 0, length; start < size; start += length + 1)
	{
		const uint8_t *end = memchr(data + start, '\n', size - start);

		length = end ? (size_t) (end - data) - start : size - start;

		char *line = fuzz_copy(data + start, length);

		jsonl->is_muted = length % 7 == 0;
		if (jsonl_read(jsonl, line, length, &error))
		{
			check_json(line, length);
			check_records(jsonl);
		}
		free(line);
	}
	talloc_free(jsonl);
	return 0;
}
