/* Which columns are hidden from the target, and what it gets in their place. */
#ifndef STRATEGY_RULES_MASK_H
#define STRATEGY_RULES_MASK_H

#include "model/mapping.h"
#include "model/value/value.h"
#include "strategy/rules/selection.h"
#include "strategy/rules/type_rules.h"

/*
 * Of the rule that the column has met before and the rule for its name, the one that hides more.
 * With neither, a list of columns excludes it.
 */
const ColumnRule *mask_rule(const Selection *selection, const Binding *binding, const char *name);

/* Whether the column is excluded only because a list of columns lacks it. */
bool mask_is_unlisted(const Binding *binding);

/* Whether the user has said what the target may see of the column: with a mask, or by listing it.
 */
bool mask_is_settled(const Selection *selection, const Binding *binding);

/* Whether what the target holds under the first binding has to go under the second. */
bool mask_supersedes(const Binding *old, const Binding *new);

/* Records the rule, which may be NULL, in the binding. */
void mask_bind(const void *ctx, Binding *binding, const ColumnRule *rule);

/* A hash goes into space. */
Value mask_apply(const ColumnRule *rule, Value value, Digest *space);

TypeChoice mask_type(const void *ctx, Scope scope, const ColumnRule *rule,
					 const Description *description, int column);

/* Takes out of a description, which will be stored, the values that belong to hidden columns. */
void mask_description(Description *description, const Binding *bindings);

#endif
