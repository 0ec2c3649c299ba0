/* What concerns the target columns together: their names must differ, and some form the key. */
#include <ctype.h>
#include <strings.h>

#include "strategy/diff/revision.h"
#include "strategy/rules/mask.h"

static Binding *
find_binding(const Revision *revision, int id, const Column **source)
{
	for (int i = 0; i < revision->new->ncolumns; i++)
		if (revision->bindings[i].id == id)
		{
			*source = &revision->new->columns[i];
			return &revision->bindings[i];
		}
	return NULL;
}

/* Whether only a strategy gives the column its name: it is kept, or its rename was ignored. */
static bool
is_leftover(const Revision *revision, const TargetColumn *column)
{
	const Column *source = NULL;
	const Binding *binding = find_binding(revision, column->id, &source);

	return column->origin == ORIGIN_KEPT || (binding && text_equal(binding->name, column->name) &&
											 !text_equal(binding->name, source->name));
}

static void
make_way(Revision *revision, TargetColumn *leftover)
{
	bool ignore_case = revision->selection->scope.target->capabilities->names_ignore_case;
	bool is_kept = leftover->origin == ORIGIN_KEPT;
	const char *table = revision->new->qualified;
	const char *name = leftover->name;
	const Column *source = NULL;
	Binding *binding = find_binding(revision, leftover->id, &source);
	Question question = {
		.event = EVENT_IN_THE_WAY,
		.table = table,
		.column = name,
		.what =
			text_format(revision->ctx, "Table \"%s\" needs a column \"%s\", but %s.", table, name,
						is_kept ? "the target has kept a dropped column of that name"
								: "a renamed column still has that name at the target"),
		.mapping_id = revision->mapping->id,
		.column_id = leftover->id,
		.unavailable = 1U << OPTION_MERGE | (is_kept ? 0 : 1U << OPTION_REPLACE),
	};

	if (planner_ask(revision->planner, revision->selection->scope, question) == OPTION_REPLACE)
	{
		table_remove(revision->after, leftover->id);
		return;
	}

	const char *aside;
	int attempt = 1;

	do
		aside = plan_aside_name(revision->planner, name, attempt++);
	while (table_find_name(revision->after, aside, ignore_case));
	leftover->name = aside;
	if (binding)
		binding->name = text_copy(revision->bindings, aside);
}

static bool
is_reserved(const Capabilities *can, const char *name)
{
	for (const char *const *reserved = can->reserved_columns; reserved && *reserved; reserved++)
		if ((can->names_ignore_case ? strcasecmp : strcmp)(name, *reserved) == 0)
			return true;
	return false;
}

/* Whether an earlier column may have the name, which spares the others a search. */
static bool
note_name(json_t *seen, const char *name)
{
	SCOPED char *folded = text_copy(NULL, name);
	size_t count = json_object_size(seen);

	for (char *at = folded; *at; at++)
		*at = (char) tolower((unsigned char) *at);
	json_object_set_new_nocheck(seen, folded, json_true());
	return json_object_size(seen) == count;
}

void
revision_names(Revision *revision)
{
	const Capabilities *can = revision->selection->scope.target->capabilities;
	TargetTable *after = revision->after;
	const char *problem = NULL;
	SCOPED void *ctx = memory_context(revision->ctx);
	json_t *seen = document_object(ctx);

	for (int i = 0; i < after->ncolumns; i++)
	{
		TargetColumn *column = &after->columns[i];
		TargetColumn *first = note_name(seen, column->name)
								  ? table_find_name(after, column->name, can->names_ignore_case)
								  : column;

		if (can->name_bytes && strlen(column->name) > can->name_bytes)
			problem = text_format(revision->ctx, "Column name \"%s\" is longer than %zu bytes.",
								  column->name, can->name_bytes);
		if (is_reserved(can, column->name))
			problem =
				text_format(revision->ctx, "Column name \"%s\" is one that %s keeps for itself.",
							column->name, can->name);
		if (first == column)
			continue;
		if (is_leftover(revision, first) || is_leftover(revision, column))
		{
			make_way(revision, is_leftover(revision, first) ? first : column);
			i = -1; /* the columns may have moved */
		}
		else
			problem = text_format(revision->ctx,
								  "Columns \"%s\" and \"%s\" would have one name at the target.",
								  first->name, column->name);
	}
	if (problem)
		planner_conflict(revision->planner, revision->new->qualified, problem);
}

/* A watched table's successor may get its key only after its rows, as in a restore. */
static bool
inherits_key(const Revision *revision)
{
	const Mapping *mapping = revision->mapping;

	if (revision->new->nkey > 0 ||
		!(mapping->inherited_key || (revision->by_name && mapping->preserved_rows)))
		return false;
	for (int i = 0; i < mapping->table->nkey; i++)
	{
		const TargetColumn *column = table_find(revision->after, mapping->table->key[i]);

		if (table_find(mapping->table, mapping->table->key[i])->origin == ORIGIN_SOURCE &&
			(column == NULL || column->origin != ORIGIN_SOURCE))
			return false;
	}
	return mapping->table->nkey > 0;
}

void
revision_key(Revision *revision)
{
	const TargetTable *before = revision->mapping->table;
	TargetTable *after = revision->after;
	const TargetColumn *tenant = table_find_origin(after, ORIGIN_TENANT);
	const TargetColumn *lsn = table_find_origin(after, ORIGIN_LSN);
	bool usable =
		(revision->mapping->inherited_key = inherits_key(revision)) || revision->new->nkey > 0;

	after->nkey = 0;
	if (tenant)
		*APPEND(after, after->key, after->nkey) = tenant->id;
	for (int i = 0; i < before->nkey && revision->mapping->inherited_key; i++)
		if (table_find(before, before->key[i])->origin == ORIGIN_SOURCE)
			*APPEND(after, after->key, after->nkey) = before->key[i];
	for (int i = 0; i < revision->new->nkey; i++)
	{
		int index = revision->new->key[i];
		const Binding *binding = &revision->bindings[index];
		const TargetColumn *column = table_find(after, binding->id);

		if (binding->mask > MASK_HASH)
			planner_conflict(
				revision->planner, revision->new->qualified,
				text_format(revision->ctx, "Column \"%s\" is part of its key, and so %s.",
							revision->new->columns[index].name,
							mask_is_unlisted(binding) ? "must be in the rule's list of columns"
													  : "takes no mask but the keyed hash"));

		/* Values that the target lacks cannot find its rows. */
		usable &= column && (!column->diverged || column->stale);
		*APPEND(after, after->key, after->nkey) = binding->id;
	}
	if (lsn)
		*APPEND(after, after->key, after->nkey) = lsn->id;
	if (!usable)
		after->nkey = 0;
	for (int i = 0; i < after->nkey; i++)
		table_find(after, after->key[i])->not_null = true;
}
