#include "strategy/diff/money.h"

#include "model/value/money.h"

/* Those of a bigint, which is what money is. */
#define MONEY_DIGITS 19

static const Capabilities *
capabilities(const Revision *revision)
{
	return revision->selection->scope.target->capabilities;
}

static bool
is_scripted(const Revision *revision)
{
	return revision->selection->scope.rule->transform != NULL;
}

void
type_money_stamp(Revision *revision)
{
	const Planner *planner = revision->planner;
	Currency *currency = &revision->new->currency;

	/* Under "apply" the stream says, if it is new enough; "plan" reads some other server. */
	if (!money_is_used(revision->new))
		*currency = (Currency){0};
	else if (currency_is_known(&planner->source_currency))
		*currency = planner->source_currency;
	else if (currency_is_known(&revision->old->currency) &&
			 !(planner->lacks_source && currency_is_known(currency)))
		*currency = revision->old->currency;
}

/* Whether the target's type money would take the source's integer for another amount. */
static bool
is_misread(const Revision *revision, const TargetColumn *column)
{
	const Currency *source = &revision->new->currency;
	const Currency *target = &revision->planner->target_currency;

	if (!capabilities(revision)->native_types)
		return capabilities(revision)->source_types && source->scale != CURRENCY_C_SCALE;
	if (!currency_is_known(target))
		return column && !column->native;

	/* What a script returns is read as the C locale reads it. */
	return source->scale != target->scale ||
		   (is_scripted(revision) && source->scale != CURRENCY_C_SCALE);
}

TypeChoice
type_money_choose(const Revision *revision, const Description *table, int index,
				  const TargetColumn *column, TypeChoice choice)
{
	if (!currency_is_known(&revision->new->currency) || money_use(table, index) != MONEY_PLAIN)
		return choice;

	Type type = capabilities(revision)->parse_type(choice.sql);

	if (!choice.by_rule && text_equal(type.name, "money") && is_misread(revision, column))
	{
		choice.sql = text_format(revision->ctx, "numeric(%d,%d)%s", MONEY_DIGITS,
								 revision->new->currency.scale, type.is_array ? "[]" : "");
		choice.native = false;
		type = capabilities(revision)->parse_type(choice.sql);
	}
	if (choice.holds == SEMANTIC_OTHER &&
		(semantic_is_number(type.semantic) || type.coerces_numbers))
		choice.holds = SEMANTIC_DECIMAL;
	return choice;
}

void
type_money_check(Revision *revision, int index, const TargetColumn *column)
{
	const Capabilities *can = capabilities(revision);
	const Currency *source = &revision->new->currency;
	const Currency *target = &revision->planner->target_currency;
	MoneyUse use =
		revision->bindings[index].mask == MASK_NONE ? money_use(revision->new, index) : MONEY_NONE;

	/* A stream of the first release does not say. */
	if (use != MONEY_NONE && !currency_is_known(source))
		return;

	bool is_money = text_equal(can->parse_type(column->type).name, "money");
	int sent = use == MONEY_NONE || is_scripted(revision) ? CURRENCY_C_SCALE : source->scale;
	int taken = currency_is_known(target) ? target->scale : sent;
	const char *cure = "Give the target the source's lc_monetary, or exclude the column.";

	if (use == MONEY_NESTED && !column->native)
	{
		sent = source->scale;
		taken = CURRENCY_C_SCALE;
		cure =
			"The money is inside another type, where it cannot be converted. Exclude the column.";
	}
	else if (is_money)
		cure = "Give the column a type rule that names numeric.";
	if ((use == MONEY_NESTED || is_money) && sent != taken)
		planner_conflict(
			revision->planner, revision->new->qualified,
			text_format(revision->ctx,
						"By lc_monetary, the amounts in column \"%s\" have %d decimals "
						"and would be read with %d. %s",
						revision->new->columns[index].name, sent, taken, cure));
	else if (use == MONEY_NESTED && !column->native && !text_equal(source->symbol, "$"))
		planner_conflict(revision->planner, revision->new->qualified,
						 text_format(revision->ctx,
									 "By lc_monetary, the amounts in column \"%s\" are in %s, "
									 "and would be written as dollars. %s",
									 revision->new->columns[index].name, source->symbol, cure));
}

static bool
is_respelled(const Revision *revision, int index, const TargetColumn *column)
{
	return money_is_respelled(capabilities(revision), revision->new, index,
							  &revision->bindings[index], column, is_scripted(revision));
}

bool
type_money_changed(const Revision *revision, int index, const TargetColumn *was,
				   const TargetColumn *column)
{
	int old = revision->pairs[index];
	bool now = is_respelled(revision, index, column);

	if (old < 0 || money_use(revision->old, old) != MONEY_PLAIN ||
		money_use(revision->new, index) != MONEY_PLAIN)
		return false;
	return now != money_is_respelled(capabilities(revision), revision->old, old,
									 &revision->mapping->bindings[old], was,
									 is_scripted(revision)) ||
		   (now && revision->old->currency.scale != revision->new->currency.scale);
}

Value
type_money_constant(const Revision *revision, int index, const TargetColumn *column, Value value)
{
	Buffer space = buffer_make(revision->ctx);

	return is_respelled(revision, index, column)
			   ? money_respell(&space, value, revision->new->currency.scale)
			   : value;
}
