/* Whether a column's type at the target holds every value of its type at the source. */
#ifndef STRATEGY_RULES_TYPE_LOSS_H
#define STRATEGY_RULES_TYPE_LOSS_H

#include "model/capabilities.h"
#include "model/mapping.h"

/* Why some value of that source column would not fit, as fit_value says it; NULL if all would. */
const char *type_loss_find(const void *ctx, const Capabilities *can, const Mapping *mapping,
						   int index);

typedef enum Widening
{
	WIDENING_NONE,
	WIDENING_RESPELLS, /* the target's conversion may not give what the source would have sent */
	WIDENING_EXACT,
} Widening;

/* Whether one of the target's types holds every value of another. */
Widening type_loss_widen(const Capabilities *can, const char *narrow, const char *wide);

#endif
