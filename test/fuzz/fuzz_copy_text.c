/* A count of columns, then a line of COPY: its values, written out, must read back the same. */
#include "fuzz.h"
#include "model/value/copy_text.h"

#define MAX_COLUMNS 8

static void
check_round_trip(const Value *values, int count)
{
	void *ctx = memory_context(NULL);
	Buffer line = buffer_make(ctx);
	Value again[MAX_COLUMNS];
	Error error;

	for (int i = 0; i < count; i++)
	{
		if (i > 0)
			buffer_add_byte(&line, '\t');
		copy_text_add(&line, values[i]);
	}
	buffer_add_byte(&line, '\n');
	REQUIRE(copy_text_parse(line.data, line.length, again, count, &error));
	for (int i = 0; i < count; i++)
		REQUIRE(value_equal(values[i], again[i]));
	talloc_free(ctx);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;

	int count = data[0] % MAX_COLUMNS;
	char *line = fuzz_copy(data + 1, size - 1);
	Value values[MAX_COLUMNS];
	Error error;

	if (copy_text_parse(line, size - 1, values, count, &error))
		check_round_trip(values, count);
	free(line);
	return 0;
}
