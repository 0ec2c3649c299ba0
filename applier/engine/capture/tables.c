#include "engine/capture/tables.h"

#include <stdlib.h>

#include "engine/buffer/ledger.h"
#include "model/leaves.h"
#include "source/translate/emit.h"

/* By OID, {"met", "table"}. The table is packed, since a default or a label may be a hidden value.
 */
#define KEY_SOURCE "source/"

struct CapturedTables
{
	const Config *config;
	Codec *codec;
	Keyring *keyring;
	const Position *position;
	CapturedTable *tables;
	json_t *left;	 /* the documents under KEY_LEFT */
	json_t *changed; /* by OID, in this source transaction: whether its place in "left" has too */
	json_t *settled; /* by key, the document to store, or null */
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

static void
note_change(CapturedTables *tables, uint32_t oid, bool of_left)
{
	NumberText key = text_of_number(oid);

	json_object_set_new(tables->changed, key.text,
						json_boolean(of_left || document_flag(tables->changed, key.text)));
}

static void
leave_out(CapturedTables *tables, uint32_t oid)
{
	NumberText key = text_of_number(oid);
	SCOPED char *from = position_print(NULL, *tables->position);

	note_change(tables, oid, true);
	if (json_object_get(tables->left, key.text) == NULL)
		json_object_set_new(tables->left, key.text, json_pack("{ss}", "from", from));
}

const json_t *
captured_left(const CapturedTables *tables)
{
	return tables->left;
}

void
captured_tell_left(const CapturedTables *tables, uint32_t oid, const char *cause, Buffer *records)
{
	const char *from =
		document_text(json_object_get(tables->left, text_of_number(oid).text), "from");

	if (from == NULL)
		return;

	json_t *record = json_pack("{sssIsssb}", "op", cause ? "ddl" : "stale", "oid", (json_int_t) oid,
							   "left_out", from, "inferred", true);

	if (cause)
		document_append(record, "changes",
						json_pack("{ssss}", "event", "drop_table", "cause", cause));
	emit_document(records, record);
}

void
captured_end_left(CapturedTables *tables, uint32_t oid)
{
	if (json_object_del(tables->left, text_of_number(oid).text) == 0)
		note_change(tables, oid, true);
}

CapturedTable *
captured_put(CapturedTables *tables, uint32_t oid, const Description *description)
{
	CapturedTable *table = captured_find(tables, oid);
	bool is_selected = description && config_selects(tables->config, description->qualified);

	if (table || is_selected)
		note_change(tables, oid, false);
	if (!is_selected)
	{
		if (table && description)
			leave_out(tables, oid);
		if (table && tables->tables)
			HASH_DELETE(hh, tables->tables, table);
		talloc_free(table);
		return NULL;
	}
	table = table ? table : add_table(tables, oid);

	Description *old = table->description;
	SCOPED void *ctx = memory_context(NULL);

	table->description = description_copy(table, leaves_restore(ctx, description, old));
	talloc_free(old);
	talloc_free(table->hiding);
	table->hiding = hiding_new(table, tables->keyring, table->description, table->met);
	return table;
}

static bool
load_table(CapturedTables *tables, uint32_t oid, const json_t *stored, Error *error)
{
	CapturedTable *table = add_table(tables, oid);
	const char *digits = document_text(stored, "table");
	size_t length = digits ? strlen(digits) / 2 : 0;
	SCOPED char *packed = NEW_ARRAY(NULL, char, length + 1);
	Buffer text = buffer_make(packed);

	json_object_update(table->met, json_object_get(stored, "met"));
	if (!text_decode_hex(packed, digits, length) ||
		!codec_unpack(tables->codec, (Value){packed, (int32_t) length}, &text))
		return true;

	const Description *description =
		description_load(packed, document_parse(packed, text.data, text.length), error);

	if (description == NULL)
		return false;
	if (captured_put(tables, oid, description) &&
		json_equal(table->met, json_object_get(stored, "met")))
		json_object_del(tables->changed, text_of_number(oid).text);
	return true;
}

CapturedTables *
captured_load(const void *ctx, const State *state, const Config *config, Codec *codec, Error *error)
{
	CapturedTables *tables = NEW(ctx, CapturedTables);
	SCOPED void *scratch = memory_context(NULL);
	json_t *stored = state_read(scratch, state->target, KEY_SOURCE, error);
	const char *oid;
	json_t *table;

	*tables = (CapturedTables){config,
							   codec,
							   keyring_new(tables, config),
							   &state->head.position,
							   .changed = document_object(tables),
							   .settled = document_object(tables)};
	talloc_set_destructor(tables, captured_free);
	if (!stored || !(tables->left = state_read(tables, state->target, KEY_LEFT, error)))
		return NULL;
	json_object_foreach(stored, oid, table)
		if (!load_table(tables, (uint32_t) strtoul(oid, NULL, 10), table, error))
			return NULL;
	captured_settle(tables);
	return tables;
}

static json_t *
print_table(const CapturedTables *tables, const CapturedTable *table)
{
	SCOPED void *ctx = memory_context(NULL);
	const char *text = document_print(ctx, document_own(ctx, description_save(table->description)));
	Value packed = codec_pack(tables->codec, text, strlen(text));
	Buffer digits = buffer_make(ctx);

	buffer_add_hex(&digits, packed.data, (size_t) packed.length);
	return json_pack("{soss}", "met", json_copy(table->met), "table", buffer_text(&digits));
}

/* Takes the reference. */
static void
settle(CapturedTables *tables, const char *prefix, const char *oid, json_t *document)
{
	SCOPED char *key = text_format(NULL, "%s%s", prefix, oid);

	json_object_set_new(tables->settled, key, document ? document : json_null());
}

void
captured_settle(CapturedTables *tables)
{
	const char *oid;
	json_t *of_left;

	if (json_object_size(tables->changed) == 0)
		return;
	json_object_foreach(tables->changed, oid, of_left)
	{
		const CapturedTable *table = captured_find(tables, (uint32_t) strtoul(oid, NULL, 10));

		settle(tables, KEY_SOURCE, oid,
			   table && !table->is_partial ? print_table(tables, table) : NULL);
		if (json_is_true(of_left))
			settle(tables, KEY_LEFT, oid, json_incref(json_object_get(tables->left, oid)));
	}
	json_object_clear(tables->changed);
}

bool
captured_save(CapturedTables *tables, Target *target, Error *error)
{
	const char *key;
	json_t *document;

	json_object_foreach(tables->settled, key, document)
		if (!state_write(target, key, "", json_is_null(document) ? NULL : document, error))
			return false;
	json_object_clear(tables->settled);
	return true;
}
