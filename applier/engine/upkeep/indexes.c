#include "engine/upkeep/indexes.h"

#include <stdio.h>

#include "base/buffer.h"

/* How a source's index stands to the target table's columns. */
typedef struct Fit
{
	bool is_known;	  /* the mapping has all its columns, under the same names */
	bool is_verbatim; /* and so has the target table, with the same types */
	bool has_same_values;
	const char *lack; /* why it cannot be had at all, or NULL */
	TargetTable *keyed;
	Buffer ids;		   /* of the target columns, as text */
	size_t key_length; /* of that, up to the end of the key */
} Fit;

static void
add_entry(json_t *left_out, const char *table, const char *name, const char *state,
		  const char *reason)
{
	SCOPED char *label = text_format(NULL, "index %s on %s", name, table);

	json_array_append_new(left_out, json_pack("{sososs}", "object", document_string(label),
											  "reason", document_string(reason), "state", state));
}

static Fit
fit_index(const void *ctx, const Mapping *mapping, const SourceIndex *index)
{
	Fit fit = {true,
			   true,
			   mapping_has_same_rows(mapping),
			   NULL,
			   table_copy(ctx, mapping->table),
			   buffer_make(ctx)};

	fit.keyed->key = NULL;
	fit.keyed->nkey = 0;

	/* The target's table is ours, so that code would run with our privileges. */
	if (index->has_code)
		fit.lack = "it needs a function or a type that belongs to no extension";
	for (int i = 0; i < index->ncolumns && fit.is_known; i++)
	{
		const IndexColumn *read = &index->columns[i];
		int place = description_find_attnum(mapping->source, read->attnum);
		const char *why;

		if (!(fit.is_known =
				  place >= 0 && text_equal(mapping->source->columns[place].name, read->name)))
			break;
		fit.is_verbatim &= mapping_find_verbatim(mapping, place, &why) != NULL;

		const TargetColumn *column = mapping_find_twin(mapping, place, &why);

		if (column == NULL)
		{
			fit.lack = text_format(ctx, "column \"%s\" %s", read->name, why);
			continue;
		}
		fit.has_same_values &=
			column->native && !column->diverged && mapping->bindings[place].replacements.count == 0;
		if (i < index->nkey && !table_in_key(fit.keyed, column->id))
			*APPEND(fit.keyed, fit.keyed->key, fit.keyed->nkey) = column->id;
		buffer_format(&fit.ids, " %d%s", column->id, read->descends ? "-" : "");
		if (i < index->nkey)
			fit.key_length = fit.ids.length;
	}
	return fit;
}

static bool
repeats_key(const TargetTable *table, const TargetTable *keyed, bool in_any_order)
{
	int count = table->nkey - (table->nkey > 0 && mode_of(table) == MODE_HISTORY);

	for (int i = 0; i < keyed->nkey && keyed->nkey == count; i++)
		if (in_any_order ? !table_in_key(table, keyed->key[i]) : table->key[i] != keyed->key[i])
			return false;
	return keyed->nkey == count;
}

static void
add_index(IndexSet *set, const Mapping *mapping, const SourceIndex *source, Fit *fit,
		  bool is_native)
{
	Index index = {text_copy(set, source->name), .keyed = fit->keyed,
				   .descends = NEW_ARRAY(set, bool, source->nkey + 1)};
	const char *ids = buffer_text(&fit->ids);

	for (int i = 0; i < source->nkey; i++)
		index.descends[i] = source->columns[i].descends;
	if (is_native)
	{
		index.definition = text_copy(set, source->definition);
		index.extensions = document_own(set, json_deep_copy(source->extensions));
		index.is_unique = source->is_unique && fit->has_same_values;
	}

	/* PostgreSQL gets each of two equal indexes, as the source has them. */
	for (int copy = 0; copy == 0 || (is_native && index_set_find(set, index.signature)); copy++)
	{
		const char *seed = is_native ? text_format(set, "%" PRId64 "%s %d %s %d", mapping->id, ids,
												   index.is_unique, source->form, copy)
									 : text_format(set, "%" PRId64 "%.*s", mapping->id,
												   (int) fit->key_length, ids);

		snprintf(index.signature, sizeof(index.signature), "%.*s", INDEX_SIGNATURE_LENGTH,
				 digest_of(seed, strlen(seed)).hex);
	}
	if (!index_set_find(set, index.signature))
		*APPEND(set, set->items, set->count) = index;
}

IndexSet *
indexes_choose(const void *ctx, const TargetConfig *target, const Mapping *mapping,
			   const SourceIndexes *indexes, json_t *left_out)
{
	const Description *table = mapping->source;
	IndexSet *set = NEW(ctx, IndexSet);
	bool is_mirrored = target->schema == SCHEMA_FULL &&
					   text_equal(table->name, mapping->table->name) &&
					   text_equal(table->schema, mapping->table->schema);

	*set = (IndexSet){table_copy(set, mapping->table), .only_drops = mapping_awaits_copy(mapping)};
	for (const SourceIndex *index = index_find_first(indexes, table->oid);
		 index && index < indexes->items + indexes->count && index->table == table->oid; index++)
	{
		Fit fit = fit_index(set, mapping, index);
		bool is_native = fit.is_verbatim && target->capabilities->native_types;

		if (!fit.is_known)
		{
			talloc_free(set);
			return NULL;
		}
		if ((is_native && is_mirrored) ||
			(!index->oddity && !fit.lack && (index->is_identity || !is_native) &&
			 repeats_key(mapping->table, fit.keyed, index->is_identity)))
			continue;
		if (fit.lack || (index->oddity && !is_native))
			add_entry(left_out, table->qualified, index->name, "left_out",
					  fit.lack ? fit.lack
					  : target->capabilities->native_types
						  ? text_format(set,
										"%s, and a column has another name or type at the target",
										index->oddity)
						  : index->oddity);
		else
			add_index(set, mapping, index, &fit, is_native);
	}
	return set;
}

bool
indexes_report(const IndexSet *set, const char *table, json_t *left_out)
{
	bool any = false;

	for (int i = 0; i < set->count; i++)
		if (set->items[i].refusal)
		{
			add_entry(left_out, table, set->items[i].name, "different", set->items[i].refusal);
			any = true;
		}
	return any;
}

Digest
indexes_digest(const IndexSet *set)
{
	SCOPED void *ctx = memory_context(NULL);
	Buffer all = buffer_make(ctx);

	buffer_format(&all, "%d %s", set->only_drops,
				  document_print(ctx, document_own(ctx, table_save(set->table))));
	for (int i = 0; i < set->count; i++)
		buffer_format(&all, " %s %s", set->items[i].signature, set->items[i].name);
	return digest_of(all.data, all.length);
}
