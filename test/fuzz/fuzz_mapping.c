/* A stored mapping: one that loads must be stored and loaded again unchanged. */
#include "fuzz.h"
#include "model/mapping.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *ctx = memory_context(NULL);
	const json_t *saved = document_parse(ctx, (const char *) data, size);
	Error error;
	const Mapping *mapping = saved ? mapping_load(ctx, saved, &error) : NULL;

	if (mapping)
	{
		const json_t *stored = document_own(ctx, mapping_save(mapping));
		const Mapping *loaded = mapping_load(ctx, stored, &error);

		REQUIRE(loaded && json_equal(stored, document_own(ctx, mapping_save(loaded))));
		REQUIRE(json_equal(stored, document_own(ctx, mapping_save(mapping_copy(ctx, mapping)))));
	}
	talloc_free(ctx);
	return 0;
}
