/* The "ddl" records of docs/stream.md, with those of their fields that the planner reads. */
#include <stdlib.h>

#include "base/format/digest.h"
#include "model/leaves.h"
#include "model/value/user_type.h"
#include "source/postgres/outline.h"

static json_t *
open_record(const Description *table)
{
	json_t *record = description_save(table);

	document_set_text(record, "op", "ddl");
	json_object_set_new(record, "changes", json_array());
	return record;
}

static json_t *
add_change(json_t *record, const char *event, const Column *column)
{
	json_t *change = document_append(record, "changes", json_pack("{ss}", "event", event));

	if (column)
	{
		document_set_integer(change, "attnum", column->attnum);
		document_set_text(change, "column", column->name);
	}
	return change;
}

json_t *
outline_creation(const Description *table, const char *cause, bool has_rows)
{
	json_t *record = open_record(table);

	if (cause)
	{
		json_t *change = add_change(record, "create_table", NULL);

		document_set_text(change, "cause", cause);
		document_set_flag(change, "existing_rows", has_rows);
	}
	return record;
}

json_t *
outline_drop(const Description *table, const char *cause)
{
	json_t *record = open_record(table);

	json_object_del(record, "description");
	document_set_text(add_change(record, "drop_table", NULL), "cause", cause);
	return record;
}

const char *
outline_virtual(const Description *table, const Column *column)
{
	const char *kind = json_string_value(outline_note(table, "generated", column->attnum));

	return text_equal(kind, "stored") ? NULL : kind;
}

static void
add_addition(json_t *record, const Description *table, const Column *column, ChangeHints hints)
{
	json_t *change = add_change(record, "add_column", column);
	json_t *missing = outline_note(table, "missing", column->attnum);

	if (hints.rewritten || json_is_false(missing) || outline_virtual(table, column))
		document_set_text(change, "values", "unknown");
	else
	{
		document_set_text(change, "values", missing ? "missing" : "null");
		document_set_text(change, "missing", json_string_value(missing));
	}
}

static bool
is_same(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

static void
add_column_changes(json_t *record, const Description *old, const Description *new,
				   ChangeHints hints)
{
	for (int i = 0; i < old->ncolumns; i++)
		if (description_find_attnum(new, old->columns[i].attnum) < 0)
			add_change(record, "drop_column", &old->columns[i]);
	for (int i = 0; i < new->ncolumns; i++)
	{
		const Column *column = &new->columns[i];
		int index = description_find_attnum(old, column->attnum);

		if (index < 0)
		{
			add_addition(record, new, column, hints);
			continue;
		}

		const Column *was = &old->columns[index];
		bool retyped = was->type.oid != column->type.oid || was->type.typmod != column->type.typmod;
		bool recomputed = json_object_get(hints.altered, column->name) ||
						  (retyped && (hints.rewritten || outline_virtual(new, column))) ||
						  !text_equal(outline_virtual(old, was), outline_virtual(new, column));

		if (!text_equal(was->name, column->name))
			add_change(record, "rename_column", column);
		if (retyped || recomputed)
			document_set_text(add_change(record, "change_type", column), "values",
							  recomputed ? "unknown" : "kept");

		/* A description of the first release lacks the collation of a column that nobody altered.
		 */
		if (!is_same(was->collation, column->collation) &&
			!is_same(outline_note(old, "versions", column->attnum),
					 outline_note(new, "versions", column->attnum)))
			add_change(record, "change_collation", column);
		if (was->not_null != column->not_null)
			add_change(record, "change_not_null", column);
	}
}

static bool
same_key(const Description *old, const Description *new)
{
	for (int i = 0; i < old->nkey && old->nkey == new->nkey; i++)
		if (old->columns[old->key[i]].attnum != new->columns[new->key[i]].attnum)
			return false;
	return old->nkey == new->nkey;
}

/* Adds that event for each leaf that one description has and the other lacks. */
static void
add_leaves(json_t *record, const char *event, const Description *has, const Description *lacks,
		   const json_t *created)
{
	const json_t *others = leaves_of(lacks);
	const char *key;
	json_t *facts;

	json_object_foreach(leaves_of(has), key, facts)
	{
		if (json_object_get(others, key))
			continue;

		uint32_t leaf = (uint32_t) strtoul(key, NULL, 10);

		if (leaf == has->oid)
			continue;

		json_t *change = add_change(record, event, NULL);

		json_object_set_new(change, "partition", outline_partition(has, leaf));
		if (text_equal(event, "truncate"))
			document_set_text(change, "cause", "detached");
		else
			document_set_flag(change, "existing_rows",
							  !json_is_false(json_object_get(created, key)));
	}
}

json_t *
outline_change(const Description *old, const Description *new, ChangeHints hints)
{
	json_t *record = open_record(new);

	add_leaves(record, "truncate", old, new, NULL);
	if (!text_equal(old->schema, new->schema) || !text_equal(old->name, new->name))
		json_object_set_new(add_change(record, "rename_table", NULL), "old",
							json_pack("{ssss}", "schema", old->schema, "table", old->name));
	if (outline_respells(old, new))
		add_change(record, "alter_type", NULL);
	add_column_changes(record, old, new, hints);
	if (!same_key(old, new))
		add_change(record, "change_key", NULL);
	add_leaves(record, "attach_partition", new, old, hints.created);
	return record;
}

/* If a mask hides a label, the mapping stores only its digest. */
static bool
same_label(const json_t *old, const char *label)
{
	return document_is(old, "label",
					   document_flag(old, "hidden") ? digest_of(label, strlen(label)).hex : label);
}

bool
outline_respells(const Description *old, const Description *new)
{
	size_t index;
	json_t *type;

	json_array_foreach(new->types, index, type)
	{
		const json_t *was = user_type_find(old->types, (uint32_t) document_integer(type, "oid"));
		const json_t *attributes = json_object_get(was, "attributes");
		SCOPED void *ctx = memory_context(NULL);
		const json_t *labels = user_type_index_labels(ctx, was);

		if (was &&
			json_array_size(attributes) != json_array_size(json_object_get(type, "attributes")))
			return true;
		DOCUMENT_EACH(attribute, type, "attributes")
			if (was && document_integer(attribute, "attnum") !=
						   document_integer(json_array_get(attributes, attribute_at), "attnum"))
				return true;
		DOCUMENT_EACH(label, type, "labels")
		{
			const json_t *before = user_type_find_label(labels, label);

			if (before && !same_label(before, document_text(label, "label")))
				return true;
		}
	}
	return false;
}

bool
outline_refiled(const Description *old, const Description *new)
{
	const char *key;
	json_t *facts;

	json_object_foreach(leaves_of(new), key, facts)
	{
		const json_t *was = json_object_get(leaves_of(old), key);

		if (was && document_integer(was, "file") != document_integer(facts, "file"))
			return true;
	}
	return false;
}

bool
outline_may_inherit(const Description *old, const Description *new, uint32_t leaf)
{
	const json_t *was = json_object_get(outline_note(old, "leaves", leaf), "bounds");

	DOCUMENT_EACH(level, was ? outline_note(new, "leaves", leaf) : NULL, "bounds")
		if (document_is(level, "sql", "DEFAULT") ||
			!document_is(json_array_get(was, level_at), "sql", document_text(level, "sql")))
			return true;
	return false;
}

static bool
has_heir(const Description *old, const Description *new)
{
	const char *key;
	json_t *facts;

	json_object_foreach(leaves_of(new), key, facts)
		if (outline_may_inherit(old, new, (uint32_t) strtoul(key, NULL, 10)))
			return true;
	return false;
}

static bool
same_note(const Description *old, const Description *new, const char *note)
{
	return is_same(json_object_get(old->notes, note), json_object_get(new->notes, note));
}

/* Compares the details for which there is no event. The two must have the same columns. */
static bool
same_details(const Description *old, const Description *new)
{
	for (int i = 0; i < new->ncolumns; i++)
		if (!is_same(old->columns[i].collation, new->columns[i].collation) ||
			old->columns[i].nreads != new->columns[i].nreads)
			return false;
	return is_same(old->types, new->types) && is_same(old->unstreamed, new->unstreamed);
}

json_t *
outline_compare(const Description *old, const Description *new, const char *cause)
{
	if (old == NULL || new == NULL)
		return old ? outline_drop(old, cause) : outline_creation(new, NULL, true);

	json_t *altered = json_object();
	ChangeHints hints = {outline_refiled(old, new), altered};

	/* A change of type gives the table a new file, as TRUNCATE does, and also alters the column. */
	for (int i = 0; hints.rewritten && i < new->ncolumns; i++)
		document_set_flag(altered, new->columns[i].name,
						  !json_equal(outline_note(old, "versions", new->columns[i].attnum),
									  outline_note(new, "versions", new->columns[i].attnum)));

	json_t *record = outline_change(old, new, hints);

	json_decref(altered);
	document_set_flag(record, "refiled", hints.rewritten);
	DOCUMENT_EACH(change, record, "changes")
	{
		/* Such a column was filled by updates that went unseen. */
		if (document_is(change, "values", "null") &&
			new->columns[description_find_name(new, document_text(change, "column"))].not_null)
			document_set_text(change, "values", "unknown");

		/*
		 * We learn of this late, when the target may have other partitions' rows within those
		 * bounds. So the rows cannot be deleted by their bounds.
		 */
		if (document_is(change, "event", "truncate") && has_heir(old, new))
			json_object_del(json_object_get(change, "partition"), "bounds");
	}
	if (json_array_size(json_object_get(record, "changes")) > 0 ||
		!same_note(old, new, "versions") || !same_note(old, new, "leaves") ||
		!same_details(old, new))
		return record;
	json_decref(record);
	return NULL;
}
