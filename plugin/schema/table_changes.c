/*
 * Changes to a table as a whole: its existence, name, types, key and partitions.
 */
#include "postgres.h"

#include "nodes/nodes.h"

#include "schema/changes.h"

void
changes_open(Json *json, const char *event)
{
	json_open_object(json, NULL);
	json_string(json, "event", event);
}

static const char *
creation_cause(const Standing *before)
{
	if (OidIsValid(before->root))
		return "detached";
	if (before->kind == STANDING_UNLOGGED)
		return "logged";
	if (before->kind == STANDING_EXTENSION)
		return "extension";
	return before->kind == STANDING_PRIVATE ? "moved" : "created";
}

static const char *
drop_cause(const Standing *after)
{
	if (OidIsValid(after->root))
		return "attached";
	if (after->kind == STANDING_UNLOGGED)
		return "unlogged";
	if (after->kind == STANDING_EXTENSION)
		return "extension";
	return after->kind == STANDING_PRIVATE ? "moved" : "dropped";
}

/* A relation that is new has no rows, since a row would have made us look sooner. */
static bool
leaf_has_rows(const Delta *leaf)
{
	return leaf->before.standing.kind != STANDING_ABSENT || leaf->values != VALUES_IN_PLACE;
}

static bool
new_table_has_rows(const Delta *table)
{
	const Standing *before = &table->before.standing;
	ListCell *cell;

	if (table->values != VALUES_IN_PLACE)
		return table->values == VALUES_UNKNOWN;
	foreach(cell, table->leaves)
	{
		if (leaf_has_rows(lfirst(cell)))
			return true;
	}

	/* SET LOGGED rewrites a table, so without a rewrite it is empty. */
	return OidIsValid(before->root) ||
		   (before->kind != STANDING_ABSENT && before->kind != STANDING_UNLOGGED);
}

static void
write_create(Json *json, const Delta *table)
{
	changes_open(json, "create_table");
	json_string(json, "cause", creation_cause(&table->before.standing));
	json_boolean(json, "existing_rows", new_table_has_rows(table));
	json_close_object(json);
}

static void
write_drop(Json *json, const Delta *table)
{
	changes_open(json, "drop_table");
	json_string(json, "cause", drop_cause(&table->after.standing));
	description_write(json, "old", table->before.description);
	json_close_object(json);
}

static void
write_name(Json *json, const char *key, const Description *description)
{
	json_open_object(json, key);
	json_string(json, "schema", description->schema);
	json_string(json, "table", description->name);
	json_close_object(json);
}

static void
write_rename(Json *json, const Delta *table)
{
	if (!delta_renames_table(table))
		return;
	changes_open(json, "rename_table");
	write_name(json, "old", table->before.description);
	write_name(json, "new", table->after.description);
	json_close_object(json);
}

static char *
type_text(const TypeEntry *type)
{
	Json json = json_start(NULL, true);

	types_write_entry(&json, NULL, type);
	return json.out->data;
}

static void
write_altered_types(Json *json, const Description *old, const Description *new)
{
	ListCell *cell;

	foreach(cell, new->types)
	{
		TypeEntry *type = lfirst(cell);
		TypeEntry *was = types_find(old->types, type->oid);

		/* An array type has no changes of its own; its name follows its element's. */
		if (was == NULL || type->is_array || strcmp(type_text(was), type_text(type)) == 0)
			continue;
		changes_open(json, "alter_type");
		types_write_entry(json, "old", was);
		types_write_entry(json, "new", type);
		json_close_object(json);
	}
}

static void
write_key(Json *json, const char *key, const Description *description)
{
	ListCell *cell;

	json_open_array(json, key);
	foreach(cell, description->identity.key)
		json_string(json, NULL, description_column(description, lfirst_int(cell))->name);
	json_close_array(json);
}

static void
write_identity_changes(Json *json, const Description *old, const Description *new)
{
	if (!equal(old->identity.key, new->identity.key))
	{
		changes_open(json, "change_key");
		write_key(json, "old", old);
		write_key(json, "new", new);
		json_close_object(json);
	}
	if (old->identity.setting != new->identity.setting)
	{
		changes_open(json, "change_replica_identity");
		json_string(json, "old", identity_setting_name(old->identity.setting));
		json_string(json, "new", identity_setting_name(new->identity.setting));
		json_close_object(json);
	}
}

static const char *
departure_cause(const Standing *after, Oid table)
{
	if (after->kind == STANDING_ABSENT)
		return "dropped";
	return after->kind == STANDING_UNLOGGED && after->root == table ? "unlogged" : "detached";
}

static void
write_departures(Json *json, const Delta *table)
{
	ListCell *cell;

	foreach(cell, table->leaves)
	{
		Delta *leaf = lfirst(cell);

		if (!delta_leaf_left(leaf, table->oid))
			continue;
		changes_open(json, "truncate");
		json_string(json, "cause", departure_cause(&leaf->after.standing, table->oid));
		partition_write(json, "partition", leaf->before.partition);
		json_close_object(json);
	}
}

static void
write_arrivals(Json *json, const Delta *table)
{
	ListCell *cell;

	foreach(cell, table->leaves)
	{
		Delta *leaf = lfirst(cell);

		if (!delta_leaf_joined(leaf, table->oid))
			continue;
		changes_open(json, "attach_partition");
		partition_write(json, "partition", leaf->after.partition);
		json_boolean(json, "existing_rows", leaf_has_rows(leaf));
		json_close_object(json);
	}
}

static char *
unstreamed_text(const Description *description)
{
	Json json = json_start(NULL, true);

	partition_write_unstreamed(&json, NULL, description->unstreamed);
	return json.out->data;
}

static void
write_unstreamed(Json *json, const Description *old, const Description *new)
{
	if (strcmp(unstreamed_text(old), unstreamed_text(new)) == 0)
		return;
	changes_open(json, "change_unstreamed");
	partition_write_unstreamed(json, "old", old->unstreamed);
	partition_write_unstreamed(json, "new", new->unstreamed);
	json_close_object(json);
}

void
changes_write(Json *json, const Delta *table)
{
	const Description *old = table->before.description;
	const Description *new = table->after.description;

	if (old == NULL)
		write_create(json, table);
	else if (new == NULL)
		write_drop(json, table);
	else
	{
		/*
		 * A departing leaf's bounds use the old column names, and an arriving leaf's use the new
		 * ones.
		 */
		write_departures(json, table);
		write_rename(json, table);
		write_altered_types(json, old, new);
		changes_write_columns(json, table);
		write_identity_changes(json, old, new);
		write_arrivals(json, table);
		write_unstreamed(json, old, new);
	}
}
