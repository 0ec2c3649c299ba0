#include "source/relay.h"

#include <stdlib.h>

#include "source/emit.h"

/* A delivery ends at a commit, or with this many bytes of the plugin's. */
#define DELIVERY_BYTES ((size_t) 64 * 1024)

typedef struct RelayedLeaf
{
	uint32_t oid;
	Relayed *table;
	UT_hash_handle hh;
} Leaf;

void
relay_close(Relay *relay)
{
	HASH_CLEAR(hh, relay->tables);
	HASH_CLEAR(hh, relay->leaves);
}

Stream *
relay_open(Relay *relay, Source *source, bool scratch, Translate translate, Error *error)
{
	relay->server = (Server *) source;
	relay->translate = translate;
	relay->is_scratch = scratch;
	relay->generation = 1;
	relay->out = buffer_make(relay);
	if (!(relay->stream = stream_open(source, relay, scratch, error)))
		TALLOC_FREE(relay);
	return (Stream *) relay;
}

void
relay_recall(Stream *stream, const Description *table)
{
	relay_remember((Relay *) stream, table);
}

bool
relay_start(Stream *stream, Position from, Error *error)
{
	return stream_start(((Relay *) stream)->stream, from, error);
}

bool
relay_confirm(Stream *stream, Position durable, bool ask_position, Error *error)
{
	return stream_confirm(((Relay *) stream)->stream, durable, ask_position, error);
}

bool
relay_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error)
{
	Relay *relay = (Relay *) stream;
	Delivery message;
	size_t taken = 0;

	buffer_clear(&relay->out);
	relay->ended = 0;
	do
	{
		if (!stream_read(relay->stream, taken ? 0 : wait_ms, &message, error) ||
			((message.data || message.warnings) && !relay->translate(relay, &message, error)))
			return false;
		taken += message.length;
	} while (message.data && !relay->ended && taken < DELIVERY_BYTES);

	*delivery = (Delivery){.reply_wanted = message.reply_wanted,
						   .wants_scan = relay->wants_scan,
						   .wants_restart = message.wants_restart};
	relay->wants_scan = false;
	if (relay->out.length > 0 || (message.data && !relay->ended))
	{
		delivery->data = buffer_text(&relay->out);
		delivery->length = relay->out.length;
	}
	else if (relay->begin.position == 0)
		delivery->position = relay->ended ? relay->ended : message.position;
	return true;
}

bool
relay_selects(const Relay *relay, const char *qualified)
{
	const Config *config = relay->server->config;

	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		if (pattern_matches(rule->pattern, qualified))
			return true;
	return false;
}

Relayed *
relay_find(const Relay *relay, uint32_t oid)
{
	Relayed *table;

	HASH_FIND(hh, relay->tables, &oid, sizeof(oid), table);
	return table;
}

static Leaf *
find_leaf(const Relay *relay, uint32_t oid)
{
	Leaf *leaf;

	HASH_FIND(hh, relay->leaves, &oid, sizeof(oid), leaf);
	return leaf;
}

Relayed *
relay_find_leaf(const Relay *relay, uint32_t leaf)
{
	const Leaf *found = find_leaf(relay, leaf);

	return found ? found->table : NULL;
}

static void
index_leaves(Relay *relay, Relayed *table, bool are_its)
{
	const char *key;
	json_t *facts;

	relay->generation++;
	json_object_foreach(json_object_get(table->description->notes, "leaves"), key, facts)
	{
		uint32_t oid = (uint32_t) strtoul(key, NULL, 10);
		Leaf *leaf = find_leaf(relay, oid);

		if (leaf == NULL && are_its)
		{
			leaf = NEW(relay, Leaf);
			leaf->oid = oid;
			HASH_ADD(hh, relay->leaves, oid, sizeof(oid), leaf);
		}
		if (are_its)
			leaf->table = table;
		else if (leaf && leaf->table == table && relay->leaves)
		{
			HASH_DELETE(hh, relay->leaves, leaf);
			talloc_free(leaf);
		}
	}
}

Relayed *
relay_remember(Relay *relay, const Description *table)
{
	Relayed *known = relay_find(relay, table->oid);

	if (known)
		index_leaves(relay, known, false);
	else
	{
		known = NEW(relay, Relayed);
		known->oid = table->oid;
		HASH_ADD(hh, relay->tables, oid, sizeof(known->oid), known);
	}

	Description *old = known->description;

	known->description = description_copy(known, table);
	talloc_free(old);
	index_leaves(relay, known, true);
	return known;
}

void
relay_forget(Relay *relay, Relayed *table)
{
	index_leaves(relay, table, false);
	HASH_DELETE(hh, relay->tables, table);
	talloc_free(table);
}

/* Where the transaction's next record goes. */
static Buffer *
output(Relay *relay)
{
	if (!relay->has_begun)
		emit_begin(&relay->out, relay->begin);
	relay->has_begun = true;
	return &relay->out;
}

void
relay_commit(Relay *relay, Position end)
{
	if (relay->has_begun)
		emit_commit(&relay->out, end);
	relay->has_begun = false;
	relay->begin = (Begin){0};
	relay->ended = end;
}

static void
add_tuple(Buffer *out, const Value *values, int count)
{
	emit_number(out, (uint64_t) count, sizeof(uint16_t));
	for (int i = 0; i < count; i++)
	{
		emit_number(out, (uint32_t) values[i].length, sizeof(uint32_t));
		buffer_add(out, values[i].data, values[i].length > 0 ? (size_t) values[i].length : 0);
	}
}

void
relay_row(Relay *relay, const Row *row)
{
	Buffer *out = output(relay);
	size_t start =
		emit_open_row(out, row->type, row->oid, row->partition == row->oid ? 0 : row->partition,
					  (row->old ? RECORD_FLAG_OLD : 0) | (row->keyless ? RECORD_FLAG_KEYLESS : 0));

	if (row->old)
		add_tuple(out, row->old, row->ncolumns);
	if (row->new)
		add_tuple(out, row->new, row->ncolumns);
	emit_close(out, start);
}

void
relay_record(Relay *relay, json_t *record)
{
	char *text = document_print(relay, record);

	emit_table(output(relay), text, strlen(text));
	talloc_free(text);
	json_decref(record);
}

static json_t *
open_record(const char *op, const Description *table)
{
	return json_pack("{sssIssss}", "op", op, "oid", (json_int_t) table->oid, "schema",
					 table->schema, "table", table->name);
}

void
relay_truncate(Relay *relay, const Relayed *table, uint32_t leaf)
{
	json_t *record = open_record("truncate", table->description);

	if (leaf)
		json_object_set_new(record, "partition", outline_partition(table->description, leaf));
	relay_record(relay, record);
}

void
relay_stale(Relay *relay, Relayed *table)
{
	if (table->stale_in != relay->begin.position)
		relay_record(relay, open_record("stale", table->description));
	table->stale_in = relay->begin.position;
}
