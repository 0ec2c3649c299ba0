/* Source type, to semantic type, to target type. */
#ifndef STRATEGY_RULES_TYPE_RULES_H
#define STRATEGY_RULES_TYPE_RULES_H

#include "model/description.h"
#include "model/value/value.h"
#include "strategy/rules/offer.h"

typedef struct TypeChoice
{
	const char *sql;
	Semantic holds;
	bool native;
	bool by_rule;			   /* of the user's */
	const TypeRule *replacing; /* the rule that replaces some of its values, or NULL */
} TypeChoice;

/* The list of types is the description's. */
TypeChoice type_rules_choose(const void *ctx, Scope scope, const json_t *types, TypeReference type);

/* That choice, for a column of the key. */
TypeChoice type_rules_for_key(const Capabilities *can, TypeChoice choice);

/* Both take NULL for the rule. */
Value type_rules_replace(const TypeRule *rule, Value value);
bool type_rules_write_null(const TypeRule *rule);

/*
 * Whether a change between the types, with no USING, leaves every value's meaning and text alone.
 */
bool type_rules_preserve(const json_t *old_types, TypeReference old, const json_t *new_types,
						 TypeReference new);

#endif
