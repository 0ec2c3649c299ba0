/* Messages of wal2json: those that are accepted become records that the engine reads. */
#include "source/modes.h"
#include "source/wal2json/wal2json.h"
#include "translator.h"

bool __wrap_wal2json_resolve(Wal2json *wal2json, const char *schema, const char *table,
							 Name **found, Error *error);

/* Every row is taken for one of the known table, which the catalog has unchanged. */
bool
__wrap_wal2json_resolve(Wal2json *wal2json, const char *schema, const char *table, Name **found,
						Error *error)
{
	TranslatedTable *known = translator_find(&wal2json->translator, TABLE_OID);

	(void) error;
	*found = NEW(wal2json, Name);
	**found = (Name){.schema = schema,
					 .table = table,
					 .known = known,
					 .leaf = TABLE_OID,
					 .present = description_copy(*found, known->description)};
	return true;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_all(&wal2json_read_mode, data, size);
	return 0;
}
