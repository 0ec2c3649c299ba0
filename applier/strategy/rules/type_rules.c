#include "strategy/rules/type_rules.h"

#include <strings.h>

#include "model/value/user_type.h"

typedef enum Fit
{
	FIT_NONE,
	FIT_SEMANTIC,
	FIT_BASE_NAME,
	FIT_BASE_EXACT,
	FIT_NAME, /* the last two tell a domain from its base type */
	FIT_EXACT,
} Fit;

/* Returns FIT_NONE, or named, or the one after it if the modifiers are the same too. */
static Fit
fit_name(const char *key, const char *sql, Fit named)
{
	Type wanted = type_parse(key);
	Type type = type_parse(sql);
	const char *dot = strchr(type.name, '.');

	if (dot && !strchr(wanted.name, '.'))
		memmove(type.name, dot + 1, strlen(dot));
	if (strchr(key, '('))
		return type_equal(&wanted, &type) ? (Fit) (named + 1) : FIT_NONE;
	return strcmp(wanted.name, type.name) == 0 && wanted.is_array == type.is_array ? named
																				   : FIT_NONE;
}

static const TypeRule *
find_rule(const TypeRules *rules, const char *declared, const char *base, Semantic semantic)
{
	const TypeRule *found = NULL;
	Fit best = FIT_NONE;

	for (int i = 0; i < rules->count; i++)
	{
		const char *key = rules->items[i].source;
		Fit fit = fit_name(key, declared, FIT_NAME);

		if (fit == FIT_NONE)
			fit = fit_name(key, base, FIT_BASE_NAME);
		if (fit == FIT_NONE && strcasecmp(key, semantic_name(semantic)) == 0)
			fit = FIT_SEMANTIC;
		if (fit > best)
		{
			best = fit;
			found = &rules->items[i];
		}
	}
	return found;
}

/* A description that was stored while a mask hid an enum's labels cannot serve to create it. */
static bool
has_hidden_labels(const void *ctx, const json_t *types, uint32_t oid)
{
	if (user_type_find(types, oid) == NULL)
		return false;

	json_t *used = document_array(ctx);

	user_type_collect(types, oid, used);
	for (size_t i = 0; i < json_array_size(used); i++)
		DOCUMENT_EACH(label, json_array_get(used, i), "labels")
			if (document_flag(label, "hidden"))
				return true;
	return false;
}

static bool
is_own(const json_t *types, uint32_t oid)
{
	const json_t *entry = user_type_find(types, oid);

	return entry && !document_text(entry, "extension");
}

TypeChoice
type_rules_choose(const void *ctx, Scope scope, const json_t *types, TypeReference type)
{
	const Capabilities *can = scope.target->capabilities;
	const char *base = user_type_base(types, type).sql;
	TypeChoice choice = {.holds = user_type_semantic(types, type)};

	const TypeRule *rule = find_rule(&scope.target->types, type.sql, base, choice.holds);

	if (rule == NULL)
		rule = find_rule(&scope.config->types, type.sql, base, choice.holds);
	if (rule)
	{
		choice.sql = rule->target;
		choice.by_rule = rule->target != NULL;
		choice.replacing = rule->nreplacements > 0 ? rule : NULL;
	}

	/* Each of the tables that are merged may have a type of its own under one name. */
	if (scope.rule && scope.rule->merge_by)
		type = user_type_base(types, type);
	if (choice.sql == NULL && can->native_types &&
		!(scope.rule && scope.rule->merge_by && is_own(types, type.oid)) &&
		!has_hidden_labels(ctx, types, type.oid))
	{
		choice.sql = user_type_portable(ctx, types, type);
		choice.native = choice.sql != NULL;
	}
	if (choice.sql == NULL && can->map_type)
	{
		Type source = type_parse(base);

		choice.sql = can->map_type(ctx, choice.holds, &source);
	}
	if (choice.sql == NULL && can->source_types &&
		!user_type_find(types, user_type_base(types, type).oid))
		choice.sql = base;
	if (choice.sql == NULL)
		choice.sql =
			can->types[choice.holds] ? can->types[choice.holds] : can->types[SEMANTIC_TEXT];
	return choice;
}

TypeChoice
type_rules_for_key(const Capabilities *can, TypeChoice choice)
{
	Type type = can->parse_type(choice.sql);
	bool is_bounded = type.semantic == SEMANTIC_TEXT && type.precision != TYPE_UNLIMITED;

	if (!choice.by_rule && !is_bounded && can->key_types[type.semantic])
		choice.sql = can->key_types[type.semantic];
	return choice;
}

Value
type_rules_replace(const TypeRule *rule, Value value)
{
	for (int i = 0; rule && i < rule->nreplacements; i++)
		if (value_is(value, rule->replacements[i].value))
			return value_of_text(rule->replacements[i].by);
	return value;
}

bool
type_rules_write_null(const TypeRule *rule)
{
	for (int i = 0; rule && i < rule->nreplacements; i++)
		if (rule->replacements[i].by == NULL)
			return true;
	return false;
}

bool
type_rules_preserve(const json_t *old_types, TypeReference old, const json_t *new_types,
					TypeReference new)
{
	Type from = type_parse(user_type_base(old_types, old).sql);
	Type to = type_parse(user_type_base(new_types, new).sql);

	if (from.is_array != to.is_array)
		return false;
	if (semantic_is_integer(from.semantic))
		return semantic_is_integer(to.semantic) || to.semantic == SEMANTIC_TEXT ||
			   (to.semantic == SEMANTIC_DECIMAL && to.scale == 0);
	/* A shorter varchar takes a longer value if it can cut trailing spaces off it. */
	if (from.semantic == SEMANTIC_TEXT || strcmp(from.name, "xml") == 0)
		return to.precision == TYPE_UNLIMITED
				   ? to.semantic == SEMANTIC_TEXT || to.semantic == SEMANTIC_CHAR
				   : to.semantic == SEMANTIC_TEXT && from.precision != TYPE_UNLIMITED &&
						 from.precision <= to.precision;
	if (strcmp(from.name, to.name) != 0)
		return false;
	if ((to.precision == TYPE_UNLIMITED && !to.modifiers[0]) || type_equal(&from, &to))
		return true;

	/* Only an extension knows what its modifiers do to a value. */
	if (to.modifiers[0] || strchr(to.name, '.'))
		return false;
	if (from.semantic >= SEMANTIC_TIME && from.semantic <= SEMANTIC_INTERVAL && to.precision >= 6)
		return true;
	return from.semantic != SEMANTIC_CHAR && from.precision != TYPE_UNLIMITED &&
		   from.precision <= to.precision && from.scale == to.scale;
}
