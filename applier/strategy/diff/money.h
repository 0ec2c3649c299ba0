/* Keeps the amounts of money columns right, whatever lc_monetary is at either end. */
#ifndef STRATEGY_DIFF_MONEY_H
#define STRATEGY_DIFF_MONEY_H

#include "strategy/diff/revision.h"

/* Gives the new description the currency that its amounts are in. */
void type_money_stamp(Revision *revision);

/* The choice for a column of the old or new description, or numeric where money would be wrong. */
TypeChoice type_money_choose(const Revision *revision, const Description *table, int index,
							 const TargetColumn *column, TypeChoice choice);

/* Pauses the target if the amounts cannot be right in the column. */
void type_money_check(Revision *revision, int index, const TargetColumn *column);

/* Whether values that were written for the old column, which may be NULL, would now differ. */
bool type_money_changed(const Revision *revision, int index, const TargetColumn *was,
						const TargetColumn *column);

/* A constant of the source's column, as the target column gets it. */
Value type_money_constant(const Revision *revision, int index, const TargetColumn *column,
						  Value value);

#endif
