#include "engine/capture/tables.h"

#include <stdlib.h>

/* By OID, the hex digits of a packed {"table", "met"}. A default or a label may be a hidden value.
 */
#define KEY_SOURCE "source/"

struct CapturedTables
{
	const Config *config;
	Codec *codec;
	Keyring *keyring;
	CapturedTable *tables;
	json_t *changed; /* their OIDs, in this source transaction */
	json_t *settled; /* by OID, the text to store, or null */
};

static int
captured_free(CapturedTables *tables)
{
	HASH_CLEAR(hh, tables->tables);
	return 0;
}

CapturedTable *
captured_first(const CapturedTables *tables)
{
	return tables->tables;
}

CapturedTable *
captured_find(const CapturedTables *tables, uint32_t oid)
{
	CapturedTable *table;

	HASH_FIND(hh, tables->tables, &oid, sizeof(oid), table);
	return table;
}

static CapturedTable *
add_table(CapturedTables *tables, uint32_t oid)
{
	CapturedTable *table = NEW(tables, CapturedTable);

	table->oid = oid;
	table->met = document_object(table);
	HASH_ADD(hh, tables->tables, oid, sizeof(oid), table);
	return table;
}

CapturedTable *
captured_put(CapturedTables *tables, uint32_t oid, const Description *description)
{
	CapturedTable *table = captured_find(tables, oid);
	bool is_selected = description && config_selects(tables->config, description->qualified);

	if (table || is_selected)
		document_set_flag(tables->changed, text_of_number(oid).text, true);
	if (!is_selected)
	{
		if (table && tables->tables)
			HASH_DELETE(hh, tables->tables, table);
		talloc_free(table);
		return NULL;
	}
	table = table ? table : add_table(tables, oid);

	Description *old = table->description;

	table->description = description_copy(table, description);
	talloc_free(old);
	talloc_free(table->hiding);
	table->hiding = hiding_new(table, tables->keyring, table->description, table->met);
	return table;
}

static bool
load_table(void *argument, const char *key, const char *value, Error *error)
{
	CapturedTables *tables = argument;
	CapturedTable *table =
		add_table(tables, (uint32_t) strtoul(key + strlen(KEY_SOURCE), NULL, 10));
	size_t length = strlen(value) / 2;
	SCOPED char *packed = NEW_ARRAY(NULL, char, length + 1);
	Buffer text = buffer_make(packed);

	if (!text_decode_hex(packed, value, length) ||
		!codec_unpack(tables->codec, (Value){packed, (int32_t) length}, &text))
		return true;

	json_t *stored = document_parse(packed, text.data, text.length);
	const Description *description =
		description_load(packed, json_object_get(stored, "table"), error);

	if (description == NULL)
		return false;
	json_object_update(table->met, json_object_get(stored, "met"));
	if (captured_put(tables, table->oid, description) &&
		json_equal(table->met, json_object_get(stored, "met")))
		json_object_del(tables->changed, text_of_number(table->oid).text);
	return true;
}

CapturedTables *
captured_load(const void *ctx, Target *target, const Config *config, Codec *codec, Error *error)
{
	CapturedTables *tables = NEW(ctx, CapturedTables);

	*tables =
		(CapturedTables){config, codec, keyring_new(tables, config),
						 .changed = document_object(tables), .settled = document_object(tables)};
	talloc_set_destructor(tables, captured_free);
	if (!target->driver->read_state(target, KEY_SOURCE, load_table, tables, error))
		return NULL;
	captured_settle(tables);
	return tables;
}

static json_t *
print_table(const CapturedTables *tables, const CapturedTable *table)
{
	SCOPED void *ctx = memory_context(NULL);
	const char *text = document_print(
		ctx, document_own(ctx, json_pack("{sosO}", "table", description_save(table->description),
										 "met", table->met)));
	Value packed = codec_pack(tables->codec, text, strlen(text));
	Buffer digits = buffer_make(ctx);

	buffer_add_hex(&digits, packed.data, (size_t) packed.length);
	return json_string_nocheck(buffer_text(&digits));
}

void
captured_settle(CapturedTables *tables)
{
	const char *oid;
	json_t *flag;

	if (json_object_size(tables->changed) == 0)
		return;
	json_object_foreach(tables->changed, oid, flag)
	{
		const CapturedTable *table = captured_find(tables, (uint32_t) strtoul(oid, NULL, 10));

		json_object_set_new(tables->settled, oid,
							table && !table->is_partial ? print_table(tables, table) : json_null());
	}
	json_object_clear(tables->changed);
}

bool
captured_save(CapturedTables *tables, Target *target, Error *error)
{
	const char *oid;
	json_t *text;

	json_object_foreach(tables->settled, oid, text)
	{
		SCOPED char *key = text_format(NULL, KEY_SOURCE "%s", oid);

		if (!target->driver->write_state(target, key, json_string_value(text), error))
			return false;
	}
	json_object_clear(tables->settled);
	return true;
}
