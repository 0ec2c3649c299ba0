/*
 * A signal describes tables as they are after a statement. The translator has their earlier
 * descriptions, and the difference is the schema change. The source keeps no such copy of its
 * catalog, since concurrent DDL would queue and conflict on it.
 */
#include <stdlib.h>

#include "base/format/digest.h"
#include "model/leaves.h"
#include "model/value/user_type.h"
#include "source/pgoutput/pgoutput.h"
#include "source/postgres/capture.h"

#define SIGNAL_VERSION 1

static bool
lists(const json_t *signal, const char *list, int64_t oid)
{
	DOCUMENT_EACH(item, signal, list)
		if (json_integer_value(item) == oid)
			return true;
	return false;
}

static const char *
cause_of(const json_t *signal, int64_t oid)
{
	DOCUMENT_EACH(gone, signal, "gone")
		if (document_integer(gone, "oid") == oid)
			return document_text(gone, "cause");
	return NULL;
}

static ChangeHints
hear(Pgoutput *pgoutput, const json_t *signal, const Description *table)
{
	json_t *rewrite = json_object_get(pgoutput->rewrites, text_of_number(table->oid).text);
	json_t *altered = json_object_get(rewrite, "columns");
	bool is_explained = !document_flag(rewrite, "computes") || json_object_size(altered) > 0;

	for (int i = 0; i < table->ncolumns && !is_explained; i++)
		document_set_flag(altered, table->columns[i].name, true);
	return (ChangeHints){rewrite || document_flag(signal, "asked"), altered,
						 json_object_get(signal, "created")};
}

/* Any other change may bring the table to a target that has no description of it. */
static bool
changes_only_leaves(const json_t *record)
{
	DOCUMENT_EACH(change, record, "changes")
		if (json_object_get(change, "partition") == NULL)
			return false;
	return json_array_size(json_object_get(record, "changes")) > 0;
}

static void
alter(Pgoutput *pgoutput, const json_t *signal, TranslatedTable *known, Description *table)
{
	Translator *translator = &pgoutput->translator;

	document_set_integer(table->notes, "xid", document_integer(signal, "xid"));
	document_set_text(table->notes, "respelled",
					  outline_respells(known->description, table)
						  ? position_print(table, translator->begin.position)
						  : document_text(known->description->notes, "respelled"));

	json_t *record = outline_change(known->description, table, hear(pgoutput, signal, table));

	/*
	 * A change that shows only when we ask was missed when it happened, so rows may have been
	 * missed too.
	 */
	bool was_missed =
		lists(signal, "missed", table->oid) ||
		(document_flag(signal, "asked") && json_array_size(json_object_get(record, "changes")) > 0);

	DOCUMENT_EACH(change, record, "changes")
	{
		int64_t leaf = document_integer(json_object_get(change, "partition"), "oid");
		const char *cause = cause_of(signal, leaf);

		if (document_is(change, "event", "truncate") && !text_equal(cause, "attached"))
			document_set_text(change, "cause", cause);
	}
	if (changes_only_leaves(record) && !document_flag(signal, "asked"))
		leaves_abridge(record, known->description, table);
	translator_record(translator, record);
	json_object_del(pgoutput->rewrites, text_of_number(table->oid).text);
	if (!translator_selects(translator, table->qualified))
		translator_forget(translator, known);
	else if (translator_remember(translator, table) && was_missed)
		translator_stale(translator, known);
}

static void
create(Pgoutput *pgoutput, const json_t *signal, Description *table, bool was_leaf)
{
	const json_t *has_rows =
		json_object_get(json_object_get(signal, "created"), text_of_number(table->oid).text);

	if (document_flag(signal, "only_new_leaf") || (!has_rows && document_flag(signal, "isolated")))
	{
		pgoutput_want_look(pgoutput, table->oid);
		return;
	}
	document_set_integer(table->notes, "xid", document_integer(signal, "xid"));
	translator_record(&pgoutput->translator, outline_creation(table,
															  has_rows	 ? "created"
															  : was_leaf ? "detached"
																		 : NULL,
															  !json_is_false(has_rows)));
	translator_remember(&pgoutput->translator, table);
	if (table->types && !pgoutput_follows(signal, pgoutput->last_alias))
		pgoutput_doubt(pgoutput, table->oid);
	else if (!pgoutput_follows(signal, pgoutput->last_alias) || document_flag(signal, "isolated"))
		pgoutput_want_look(pgoutput, table->oid);
}

static void
take_departures(Pgoutput *pgoutput, const json_t *signal)
{
	Translator *translator = &pgoutput->translator;

	DOCUMENT_EACH(gone, signal, "gone")
	{
		TranslatedTable *known =
			translator_find(translator, (uint32_t) document_integer(gone, "oid"));

		if (known && !document_is(gone, "cause", "dropped") &&
			!pgoutput_is_fresh(signal, known->description))
			pgoutput_doubt(pgoutput, known->oid);
		else if (known)
		{
			translator_record(translator,
							  outline_drop(known->description, document_text(gone, "cause")));
			translator_forget(translator, known);
		}
	}
}

/* By the time a trigger hears of a dropped partition, the catalog no longer says whose it was. */
static void
take_dropped_leaves(Pgoutput *pgoutput, const json_t *signal)
{
	DOCUMENT_EACH(gone, signal, "gone")
	{
		uint32_t leaf = (uint32_t) document_integer(gone, "oid");
		TranslatedTable *known = translator_find_leaf(&pgoutput->translator, leaf);

		if (known == NULL || !document_is(gone, "cause", "dropped"))
			continue;

		Description *table = description_copy(pgoutput, known->description);

		json_object_del(description_edit_leaves(table), text_of_number(leaf).text);
		alter(pgoutput, signal, known, table);
		talloc_free(table);
	}
}

static bool
is_leaf_elsewhere(const Translator *translator, const Description *table)
{
	const char *key;
	json_t *facts;

	json_object_foreach(leaves_of(table), key, facts)
		if (translator_find_leaf(translator, (uint32_t) strtoul(key, NULL, 10)))
			return true;
	return false;
}

/*
 * Gives a description that has only a new leaf the others too. Returns false if a column has been
 * added unseen, since only all the leaves show what their rows read in it.
 */
static bool
add_known_leaves(Description *table, const Description *known)
{
	json_t *added = leaves_of(table);
	json_t *earlier = leaves_of(known);

	if (known->notes == NULL || added == NULL)
		return false;
	for (int i = 0; i < table->ncolumns; i++)
		if (description_find_attnum(known, table->columns[i].attnum) < 0)
			return false;

	json_t *leaves = memory_check(earlier ? json_copy(earlier) : json_object());

	json_object_update(leaves, added);
	json_object_set_new(table->notes, "leaves", leaves);
	if (known->unstreamed)
		table->unstreamed = document_own(table, json_deep_copy(known->unstreamed));
	return true;
}

/* In the order of the extension's stream: first the tables that were altered, then the new. */
static bool
take_tables(Pgoutput *pgoutput, const void *ctx, const json_t *signal, Error *error)
{
	Translator *translator = &pgoutput->translator;
	size_t count = json_array_size(json_object_get(signal, "tables"));
	Description **tables = NEW_ARRAY(ctx, Description *, count);
	bool *was_leaf = NEW_ARRAY(ctx, bool, count);

	DOCUMENT_EACH(item, signal, "tables")
	{
		if (!(tables[item_at] = description_load(ctx, item, error)))
			return false;
		was_leaf[item_at] = is_leaf_elsewhere(translator, tables[item_at]);
	}
	for (size_t i = 0; i < count; i++)
	{
		TranslatedTable *known = translator_find(translator, tables[i]->oid);

		if (known == NULL)
			continue;
		if (pgoutput_is_fresh(signal, known->description) &&
			(!document_flag(signal, "only_new_leaf") ||
			 add_known_leaves(tables[i], known->description)))
		{
			alter(pgoutput, signal, known, tables[i]);
			if (tables[i]->types && !pgoutput_follows(signal, pgoutput->last_alias))
				pgoutput_want_look(pgoutput, tables[i]->oid);
		}
		else if (document_flag(signal, "asked") && !lists(signal, "missed", known->oid))
			pgoutput_want_look(pgoutput, known->oid);
		else
			pgoutput_doubt(pgoutput, known->oid);
		tables[i] = NULL;
	}
	for (size_t i = 0; i < count; i++)
		if (tables[i] && translator_selects(translator, tables[i]->qualified))
			create(pgoutput, signal, tables[i], was_leaf[i]);
	return true;
}

/* A table that came to use the type or schema while the statement ran is not in its signal. */
static void
take_shared(Pgoutput *pgoutput, const json_t *signal)
{
	DOCUMENT_EACH(oid, signal, "shared")
	{
		pgoutput->last_alias = document_integer(signal, "xid");
		for (const TranslatedTable *known = pgoutput->translator.tables; known;
			 known = known->hh.next)
		{
			const Description *table = known->description;

			if (document_integer(table->notes, "xid") != pgoutput->last_alias &&
				(document_integer(table->notes, "schema_oid") == json_integer_value(oid) ||
				 user_type_find(table->types, (uint32_t) json_integer_value(oid))))
				pgoutput_doubt(pgoutput, known->oid);
		}
	}
}

/* A partitioned table sends this signal once for each partition that is rewritten. */
static void
take_rewrite(Pgoutput *pgoutput, const json_t *signal)
{
	NumberText key = text_of_number(document_integer(signal, "rewrite"));

	if (json_object_get(pgoutput->rewrites, key.text) == NULL)
		json_object_set_new(pgoutput->rewrites, key.text, json_pack("{s{}}", "columns"));

	json_t *rewrite = json_object_get(pgoutput->rewrites, key.text);

	document_set_flag(rewrite, "computes", document_flag(signal, "computes"));
	DOCUMENT_EACH(name, signal, "columns")
		document_set_flag(json_object_get(rewrite, "columns"), json_string_value(name),
						  document_flag(signal, "computes"));
}

static bool
take_signal(Pgoutput *pgoutput, const void *ctx, const json_t *signal, Error *error)
{
	Translator *translator = &pgoutput->translator;
	uint32_t leaf = (uint32_t) document_integer(signal, "keyless");
	const TranslatedTable *keyless = translator_find_leaf(translator, leaf);

	if (keyless)
		translator_row(translator, &(Row){RECORD_DELETE, keyless->oid, leaf, .keyless = true});
	if (document_integer(signal, "rewrite"))
		take_rewrite(pgoutput, signal);
	if (document_flag(signal, "lost"))
	{
		pgoutput->doubts_all = true;
		for (TranslatedTable *known = translator->tables; known; known = known->hh.next)
			translator_stale(translator, known);
	}
	DOCUMENT_EACH(oid, signal, "unsure")
		pgoutput_doubt(pgoutput, (uint32_t) json_integer_value(oid));
	if (document_text(signal, "snapshot") == NULL)
		return true;
	take_departures(pgoutput, signal);
	if (!take_tables(pgoutput, ctx, signal, error))
		return false;
	take_dropped_leaves(pgoutput, signal);
	take_shared(pgoutput, signal);
	return true;
}

bool
pgoutput_signal(Pgoutput *pgoutput, Value body, Error *error)
{
	void *ctx = memory_context(pgoutput);
	const json_t *signal =
		document_parse(ctx, body.data, body.length > 0 ? (size_t) body.length : 0);
	bool ok =
		document_integer(signal, "version") == SIGNAL_VERSION
			? take_signal(pgoutput, ctx, signal, error)
			: error_set(error, ERROR_FAILED, "the source has sent a signal of unknown format") ||
				  error_hint(error, "Use the release of driftline that set up the source.");

	talloc_free(ctx);
	return ok;
}

/* The content is a signature and then the body, as driftline.on_signal makes them. */
bool
pgoutput_message(Pgoutput *pgoutput, Value content, Error *error)
{
	const Translator *translator = &pgoutput->translator;

	if (content.length < DIGEST_LENGTH)
		return true;

	/* This may be the very transaction that made the key. */
	if (pgoutput->key == NULL &&
		(!pgoutput_await_commit(translator, error) ||
		 !capture_read_key(translator->server, pgoutput, &pgoutput->key, error)))
		return false;
	if (pgoutput->key == NULL)
		return true;

	Value body = {content.data + DIGEST_LENGTH, content.length - DIGEST_LENGTH};
	char *text = text_format(pgoutput, "%s %" PRIu32 " %s", pgoutput->key, translator->begin.xid,
							 digest_of(body.data, (size_t) body.length).hex);
	Digest signature = digest_of(text, strlen(text));

	talloc_free(text);
	return memcmp(signature.hex, content.data, DIGEST_LENGTH) != 0 ||
		   pgoutput_signal(pgoutput, body, error);
}
