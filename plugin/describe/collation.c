#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/json.h"
#include "describe/collation.h"
#include "describe/scan.h"

/* These columns of pg_collation come and go, and change their types, from version to version. */
static char *
read_field(CatalogScan *scan, const char *name)
{
	TupleDesc layout = RelationGetDescr(scan->catalog);
	int column = SPI_fnumber(layout, name);

	return column > 0 ? SPI_getvalue(scan->tuple, layout, column) : NULL;
}

static void
write_field(Json *json, const char *key, CatalogScan *scan, const char *name)
{
	char *value = read_field(scan, name);

	if (value != NULL)
		json_string(json, key, value);
}

char *
collation_describe(Oid collation, Oid type)
{
	CatalogScan scan;
	Form_pg_collation row;
	Json json;

	if (!OidIsValid(collation) || collation == DEFAULT_COLLATION_OID ||
		(type == NAMEOID && collation == C_COLLATION_OID))
		return NULL;

	scan = scan_open(CollationRelationId, CollationOidIndexId, Anum_pg_collation_oid, collation);
	if ((row = scan_next(&scan)) == NULL)
		elog(ERROR, "could not find collation %u", collation);

	json = json_start(NULL, false);
	json_open_object(&json, NULL);
	json_string(&json, "schema", get_namespace_name(row->collnamespace));
	json_string(&json, "name", NameStr(row->collname));
	json_string(&json, "provider",
				row->collprovider == COLLPROVIDER_LIBC	? "libc"
				: row->collprovider == COLLPROVIDER_ICU ? "icu"
														: "builtin");
	json_boolean(&json, "deterministic", row->collisdeterministic);
	write_field(&json, "locale", &scan,
				row->collprovider == COLLPROVIDER_LIBC ? "collcollate" : SERVER_LOCALE_COLUMN);
	if (row->collprovider == COLLPROVIDER_LIBC)
		write_field(&json, "ctype", &scan, "collctype");
	write_field(&json, "rules", &scan, "collicurules");
	json_close_object(&json);
	scan_close(&scan);
	return json.out->data;
}
