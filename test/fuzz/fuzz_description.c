/* A JSON record: a description that loads must survive being stored, and questions on its types. */
#include "fuzz.h"
#include "model/record.h"
#include "model/value/user_type.h"

static void
check(const void *ctx, const Description *description)
{
	const json_t *stored = document_own(ctx, description_save(description));
	Error error;
	const Description *loaded = description_load(ctx, stored, &error);
	const json_t *types = description->types;

	REQUIRE(loaded && json_equal(stored, document_own(ctx, description_save(loaded))));
	REQUIRE(json_equal(stored,
					   document_own(ctx, description_save(description_copy(ctx, description)))));
	for (int i = 0; i < description->nkey; i++)
		REQUIRE(description->key[i] >= 0 && description->key[i] < description->ncolumns);
	for (int i = 0; i < description->ncolumns; i++)
	{
		TypeReference type = description->columns[i].type;

		REQUIRE(user_type_semantic(types, type) < ALL_SEMANTICS);
		user_type_portable(ctx, types, type);
		user_type_collect(types, type.oid, document_array(ctx));
		user_type_drift(ctx, types, loaded->types, type.oid);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *ctx = memory_context(NULL);
	Record record = {RECORD_TABLE, (const char *) data, (uint32_t) size};
	TableRecord table;
	TableRecord head;
	Error error;
	bool ok = record_table(ctx, record, &table, &error);

	if (ok)
	{
		REQUIRE(json_equal(table.document, document_parse(ctx, record.payload, record.length)));
		REQUIRE(record_table_head(record, &head, &error) && head.op == table.op &&
				head.oid == table.oid);
	}
	if (ok && table.description)
		check(ctx, table.description);
	talloc_free(ctx);
	return 0;
}
