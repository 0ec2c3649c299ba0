/* Lines of the JSON stream: what is accepted is JSON, and becomes records that the engine reads. */
#include "records.h"
#include "source/jsonl/jsonl.h"

static bool
recall_nothing(void *argument, uint32_t oid, const char *name, const Description **table)
{
	(void) argument;
	(void) name;
	*table = NULL;
	return oid % 2;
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
			fuzz_check_records(jsonl, &jsonl->records);
		}
		free(line);
	}
	talloc_free(jsonl);
	return 0;
}
