/* What the table rules say about one table name. */
#ifndef STRATEGY_RULES_SELECTION_H
#define STRATEGY_RULES_SELECTION_H

#include "model/description.h"
#include "model/table.h"
#include "strategy/rules/offer.h"

typedef struct Selection
{
	Scope scope;		  /* its rule merges all that match; NULL if none does */
	TargetTable *name;	  /* of the target table; it has no columns */
	const char *conflict; /* a sentence, if the rules disagree or the name cannot be used */
} Selection;

Selection selection_of(const void *ctx, Scope scope, const Description *table);

/* The column rule of that name, or NULL. */
const ColumnRule *selection_column(const Selection *selection, const char *name);

#endif
