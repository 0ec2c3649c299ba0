#include "strategy/rules/mask.h"

#include "model/value/fit.h"
#include "model/value/user_type.h"

const ColumnRule *
mask_rule(const Selection *selection, const Binding *binding, const char *name)
{
	const ColumnRule *met =
		mask_is_unlisted(binding) ? NULL : selection_column(selection, binding->rule_name);
	const ColumnRule *named = selection_column(selection, name);

	if (met && (!named || named->mask <= met->mask))
		return met;
	return named ? named : selection_column(selection, UNLISTED_COLUMNS);
}

bool
mask_is_unlisted(const Binding *binding)
{
	return text_equal(binding->rule_name, UNLISTED_COLUMNS);
}

bool
mask_is_settled(const Selection *selection, const Binding *binding)
{
	return binding->mask != MASK_NONE || selection_column(selection, UNLISTED_COLUMNS);
}

bool
mask_supersedes(const Binding *old, const Binding *new)
{
	return new->mask != MASK_NONE &&
		   (old->mask != new->mask || !text_equal(old->mask_digest, new->mask_digest));
}

void
mask_bind(const void *ctx, Binding *binding, const ColumnRule *rule)
{
	binding->rule_name = rule ? text_copy(ctx, rule->name) : NULL;
	binding->mask = rule ? rule->mask : MASK_NONE;
	binding->mask_digest = NULL;
	if (rule && rule->mask && rule->argument)
	{
		/* Not the keyed hash of anything, which would give a known plaintext away. */
		const char *salted = text_format(ctx, "driftline mask %s", rule->argument);

		binding->mask_digest = text_slice(ctx, digest_of(salted, strlen(salted)).hex, 16);
	}
}

Value
mask_apply(const ColumnRule *rule, Value value, Digest *space)
{
	if (rule && rule->mask == MASK_CONSTANT)
		return value_of_text(rule->argument);
	if (!rule || rule->mask != MASK_HASH || value.length < 0)
		return value;
	*space = digest_keyed(rule->argument, value.data, (size_t) value.length);
	return (Value){space->hex, DIGEST_LENGTH};
}

/* A constant keeps the column's type if that is a simple one that can hold it. */
static bool
constant_fits(const char *constant, const Type *type)
{
	Semantic semantic = type_semantic(type);
	Value value = value_of_text(constant);

	if (semantic == SEMANTIC_OTHER || semantic == SEMANTIC_BINARY ||
		semantic > SEMANTIC_TIMESTAMPTZ)
		return false;
	return fit_value(&value, SEMANTIC_TEXT, type) == NULL;
}

static TypeChoice
choose_type(const void *ctx, Scope scope, const ColumnRule *rule, const Description *description,
			int column)
{
	TypeReference type = description->columns[column].type;

	if (rule == NULL || rule->mask == MASK_NONE)
		return type_rules_choose(ctx, scope, description->types, type);
	type = user_type_base(description->types, type);

	Type parsed = type_parse(type.sql);

	if (rule->mask != MASK_CONSTANT || !constant_fits(rule->argument, &parsed))
		type = (TypeReference){.sql = "text"};

	TypeChoice choice = type_rules_choose(ctx, scope, NULL, type);

	choice.native = false;
	choice.replacing = NULL;
	return choice;
}

TypeChoice
mask_type(const void *ctx, Scope scope, const ColumnRule *rule, const Description *description,
		  int column)
{
	TypeChoice choice = choose_type(ctx, scope, rule, description, column);

	return description_in_key(description, column)
			   ? type_rules_for_key(scope.target->capabilities, choice)
			   : choice;
}

/* A read mode's notes have the bounds of partitions, which are values of their keys. */
static void
hide_bounds(json_t *leaves, const Column *column)
{
	const char *oid;
	json_t *leaf;

	json_object_foreach(leaves, oid, leaf)
		DOCUMENT_EACH(level, leaf, "bounds")
			if (!document_text(level, "column") || document_is(level, "column", column->name))
				json_object_clear(level);
}

void
mask_description(Description *description, const Binding *bindings)
{
	json_t *visible = json_array();
	json_t *leaves = NULL;

	for (int i = 0; i < description->ncolumns; i++)
	{
		Column *column = &description->columns[i];

		if (bindings[i].mask == MASK_NONE)
			user_type_collect(description->types, column->type.oid, visible);
		else
		{
			column->default_sql = column->default_value = NULL;
			leaves = leaves ? leaves : description_edit_leaves(description);
			hide_bounds(leaves, column);
		}
	}
	json_object_del(description->notes, "missing");

	/* A digest still shows that a label was renamed. */
	for (size_t i = 0; i < json_array_size(description->types); i++)
	{
		const json_t *type = json_array_get(description->types, i);

		if (user_type_find(visible, (uint32_t) document_integer(type, "oid")))
			continue;
		DOCUMENT_EACH(label, type, "labels")
		{
			const char *text = document_text(label, "label");

			if (text && !document_flag(label, "hidden"))
				document_set_text(label, "label", digest_of(text, strlen(text)).hex);
			document_set_flag(label, "hidden", true);
		}
	}
	json_decref(visible);
}
