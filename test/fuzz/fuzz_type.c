/* A byte for what a value is, a type name, a newline, and the value to fit into that type. */
#include "base/text.h"
#include "fuzz.h"
#include "model/value/fit.h"

static void
check_value(const void *ctx, Value value, Semantic holds, const Type *type)
{
	Buffer canonical = buffer_make(ctx);

	/* `verify` brings whatever a target holds to this form, fitting or not. */
	fit_canonical(&canonical, value, type);
	if (fit_value(&value, holds, type) != NULL)
		return;
	REQUIRE(value.length >= 0);
	fit_canonical(&canonical, value, type);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *) data;
	const char *newline = size > 1 ? memchr(text + 1, '\n', size - 1) : NULL;

	if (newline == NULL)
		return 0;

	void *ctx = memory_context(NULL);
	Type type = type_parse(text_slice(ctx, text + 1, (size_t) (newline - text - 1)));
	size_t length = (size_t) (text + size - newline - 1);
	char *bytes = fuzz_copy(newline + 1, length);

	REQUIRE(memchr(type.name, '\0', sizeof(type.name)) != NULL);
	REQUIRE(type_equal(&type, &type));
	type.coerces_numbers = data[0] & 0x80;
	check_value(ctx, (Value){bytes, (int32_t) length}, (Semantic) (data[0] % ALL_SEMANTICS), &type);
	free(bytes);
	talloc_free(ctx);
	return 0;
}
