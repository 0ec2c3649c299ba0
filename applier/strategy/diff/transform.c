/* The values that a script computes or a type rule replaces, and whether either has changed. */
#include "base/buffer.h"
#include "model/value/fit.h"
#include "strategy/diff/revision.h"
#include "strategy/rules/mask.h"

static const char *
digest_replacement(const void *ctx, Replacement replacement)
{
	const char *text =
		document_print(ctx, document_own(ctx, json_pack("[oo]", document_string(replacement.value),
														document_string(replacement.by))));

	return text_slice(ctx, digest_of(text, strlen(text)).hex, 16);
}

/* Records the column's replacements. Returns whether the rows that are there could need others. */
static bool
follow_replacements(Revision *revision, int index, const TargetColumn *column)
{
	Scope scope = revision->selection->scope;
	Binding *binding = &revision->bindings[index];
	const TypeRule *rule = mask_type(revision->ctx, scope, NULL, revision->new, index).replacing;
	const TextList old = binding->replacements;
	int unchanged = 0;
	bool replaces_more = false;

	binding->replacements = (TextList){0};
	for (int i = 0; rule && i < rule->nreplacements; i++)
	{
		const char *digest = digest_replacement(revision->ctx, rule->replacements[i]);
		Type type = scope.target->capabilities->parse_type(column->type);
		Value value = value_of_text(rule->replacements[i].value);

		text_list_add(revision->bindings, &binding->replacements, digest);
		if (text_list_has(&old, digest))
			unchanged++;
		else /* no row can have a value that does not fit */
			replaces_more |= column->native || !fit_value(&value, column->holds, &type);
	}
	return replaces_more || unchanged < old.count;
}

void
revision_replacements(Revision *revision)
{
	for (int i = 0; i < revision->new->ncolumns; i++)
	{
		TargetColumn *column = table_find(revision->after, revision->bindings[i].id);

		if (column == NULL || revision->bindings[i].mask != MASK_NONE)
			revision->bindings[i].replacements = (TextList){0};
		else if (follow_replacements(revision, i, column) && revision->sighting->reconfiguring)
		{
			column->stale = revision->copy_needed = true;
			revision->key_changed_values |= table_in_key(revision->mapping->table, column->id);
		}
	}
}

static bool
declares(const Transform *transform, const char *name)
{
	for (int i = 0; transform && i < transform->ncolumns; i++)
		if (text_equal(transform->columns[i].name, name))
			return true;
	return false;
}

static void
plan_computed(Revision *revision, const ComputedColumn *computed)
{
	TypeChoice choice = type_rules_choose(revision->ctx, revision->selection->scope, NULL,
										  (TypeReference){.sql = computed->type});
	TargetColumn *column = table_find_name(revision->after, computed->name, false);

	if (column == NULL || column->origin != ORIGIN_COMPUTED)
		column = table_add(revision->after, &(TargetColumn){
												.id = ++revision->mapping->last_column_id,
												.name = computed->name,
												.origin = ORIGIN_COMPUTED,
											});
	if (!column->pinned)
		revision_set_type(column, choice);
	column->holds = choice.holds;
	column->native = false;
	column->stale = column->retyped;
	revision->copy_needed |= column->retyped;
}

void
revision_transform(Revision *revision)
{
	const Transform *transform = revision->selection->scope.rule->transform;
	Mapping *mapping = revision->mapping;
	TargetTable *after = revision->after;
	TextList names = {0};
	Buffer text = buffer_make(revision->ctx);

	for (int i = after->ncolumns - 1; i >= 0; i--)
		if (after->columns[i].origin == ORIGIN_COMPUTED &&
			!declares(transform, after->columns[i].name))
			table_remove(after, after->columns[i].id);
	for (int i = 0; transform && i < transform->ncolumns; i++)
	{
		plan_computed(revision, &transform->columns[i]);
		text_list_add(revision->ctx, &names, transform->columns[i].name);
	}

	/* The order in which they are declared changes no value. */
	text_list_sort(&names);
	for (int i = 0; i < names.count; i++)
		buffer_format(&text, "%s\n", names.items[i]);
	buffer_add_text(&text, transform ? transform->code : "");

	Digest digest = digest_of(text.data, text.length);

	if (!text_equal(mapping->transform_digest, transform ? digest.hex : NULL))
	{
		mapping->transform_digest = transform ? text_copy(mapping, digest.hex) : NULL;
		revision->copy_needed = true;
	}
}
