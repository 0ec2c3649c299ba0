#include "source/translate/translator.h"

#include <stdlib.h>

#include "model/leaves.h"
#include "source/translate/emit.h"

/* A delivery ends at a commit, or with this many bytes of the plugin's. */
#define DELIVERY_BYTES ((size_t) 64 * 1024)

typedef struct TranslatedLeaf
{
	uint32_t oid;
	TranslatedTable *table;
	UT_hash_handle hh;
} Leaf;

void
translator_close(Translator *translator)
{
	HASH_CLEAR(hh, translator->tables);
	HASH_CLEAR(hh, translator->leaves);
}

Stream *
translator_open(Translator *translator, Source *source, bool scratch, Translate translate,
				Error *error)
{
	translator->server = (Server *) source;
	translator->translate = translate;
	translator->is_scratch = scratch;
	translator->generation = 1;
	translator->out = buffer_make(translator);
	if (!(translator->stream = stream_open(source, translator, scratch, error)))
		TALLOC_FREE(translator);
	return (Stream *) translator;
}

void
translator_recall(Stream *stream, const Description *table)
{
	Translator *translator = (Translator *) stream;

	translator_remember(translator, table);
	translator->recalls_unsure |= leaves_are_unsure(table);
}

bool
translator_start(Stream *stream, Position from, Error *error)
{
	return stream_start(((Translator *) stream)->stream, from, error);
}

bool
translator_confirm(Stream *stream, Position durable, bool ask_position, Error *error)
{
	return stream_confirm(((Translator *) stream)->stream, durable, ask_position, error);
}

bool
translator_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error)
{
	Translator *translator = (Translator *) stream;
	Delivery message;
	size_t taken = 0;

	buffer_clear(&translator->out);
	translator->ended = 0;
	do
	{
		if (!stream_read(translator->stream, taken ? 0 : wait_ms, &message, error) ||
			((message.data || message.warnings) &&
			 !translator->translate(translator, &message, error)))
			return false;
		taken += message.length;
	} while (message.data && !translator->ended && taken < DELIVERY_BYTES);

	*delivery = (Delivery){.reply_wanted = message.reply_wanted,
						   .wants_scan = translator->wants_scan,
						   .wants_restart = message.wants_restart};
	translator->wants_scan = false;
	if (translator->out.length > 0 || (message.data && !translator->ended))
	{
		delivery->data = buffer_text(&translator->out);
		delivery->length = translator->out.length;
	}
	else if (translator->begin.position == 0)
		delivery->position = translator->ended ? translator->ended : message.position;
	return true;
}

bool
translator_selects(const Translator *translator, const char *qualified)
{
	return config_selects(translator->server->config, qualified);
}

TranslatedTable *
translator_find(const Translator *translator, uint32_t oid)
{
	TranslatedTable *table;

	HASH_FIND(hh, translator->tables, &oid, sizeof(oid), table);
	return table;
}

static Leaf *
find_leaf(const Translator *translator, uint32_t oid)
{
	Leaf *leaf;

	HASH_FIND(hh, translator->leaves, &oid, sizeof(oid), leaf);
	return leaf;
}

TranslatedTable *
translator_find_leaf(const Translator *translator, uint32_t leaf)
{
	const Leaf *found = find_leaf(translator, leaf);

	return found ? found->table : NULL;
}

static void
index_leaves(Translator *translator, TranslatedTable *table, bool are_its)
{
	const char *key;
	json_t *facts;

	translator->generation++;
	json_object_foreach(leaves_of(table->description), key, facts)
	{
		uint32_t oid = (uint32_t) strtoul(key, NULL, 10);
		Leaf *leaf = find_leaf(translator, oid);

		if (leaf == NULL && are_its)
		{
			leaf = NEW(translator, Leaf);
			leaf->oid = oid;
			HASH_ADD(hh, translator->leaves, oid, sizeof(oid), leaf);
		}
		if (are_its)
			leaf->table = table;
		else if (leaf && leaf->table == table && translator->leaves)
		{
			HASH_DELETE(hh, translator->leaves, leaf);
			talloc_free(leaf);
		}
	}
}

TranslatedTable *
translator_remember(Translator *translator, const Description *table)
{
	TranslatedTable *known = translator_find(translator, table->oid);

	if (known)
		index_leaves(translator, known, false);
	else
	{
		known = NEW(translator, TranslatedTable);
		known->oid = table->oid;
		HASH_ADD(hh, translator->tables, oid, sizeof(known->oid), known);
	}

	Description *old = known->description;

	known->description = description_copy(known, table);
	talloc_free(old);
	index_leaves(translator, known, true);
	return known;
}

void
translator_forget(Translator *translator, TranslatedTable *table)
{
	index_leaves(translator, table, false);
	HASH_DELETE(hh, translator->tables, table);
	talloc_free(table);
}

/* Where the transaction's next record goes. */
static Buffer *
output(Translator *translator)
{
	if (!translator->has_begun)
		emit_begin(&translator->out, translator->begin);
	translator->has_begun = true;
	return &translator->out;
}

void
translator_commit(Translator *translator, Position end)
{
	if (translator->has_begun)
		emit_commit(&translator->out, end);
	translator->has_begun = false;
	translator->begin = (Begin){0};
	translator->ended = end;
}

void
translator_row(Translator *translator, const Row *row)
{
	Row own = *row;

	own.partition = row->partition == row->oid ? 0 : row->partition;
	emit_row(output(translator), &own);
}

void
translator_record(Translator *translator, json_t *record)
{
	emit_document(output(translator), record);
}

static json_t *
open_record(const char *op, const Description *table)
{
	return json_pack("{sssIssss}", "op", op, "oid", (json_int_t) table->oid, "schema",
					 table->schema, "table", table->name);
}

void
translator_truncate(Translator *translator, const TranslatedTable *table, uint32_t leaf)
{
	json_t *record = open_record("truncate", table->description);

	if (leaf)
		json_object_set_new(record, "partition", outline_partition(table->description, leaf));
	translator_record(translator, record);
}

void
translator_stale(Translator *translator, TranslatedTable *table)
{
	if (table->stale_in != translator->begin.position)
		translator_record(translator, open_record("stale", table->description));
	table->stale_in = translator->begin.position;
}
