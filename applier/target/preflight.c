#include "target/preflight.h"

/* A change that the strategy follows would pause the target, but replication can start. */
static Severity
later(bool is_needed)
{
	return is_needed ? SEVERITY_WARNING : SEVERITY_NOTE;
}

Needs
preflight_gravest_needs(const Uses *uses)
{
	TableUse any = {.is_new = uses->is_new};

	for (int i = 0; i < uses->count; i++)
	{
		any.is_new |= uses->tables[i].is_new;
		any.alters |= uses->tables[i].alters;
		any.drops |= uses->tables[i].drops;
	}
	return (Needs){any.is_new ? SEVERITY_ERROR : later(uses->creates), later(any.alters),
				   later(any.drops)};
}

bool
preflight_each(Preflight *preflight, UseVisitor visit, Error *error)
{
	const Uses *uses = preflight->uses;
	bool has_schemas = preflight->target->driver->capabilities->has_schemas;
	TableUse state = {table_own(preflight, has_schemas, TABLE_STATE)};
	bool ok = visit(preflight, &state, (Needs){0}, error);

	for (const TableUse *use = uses->tables; ok && use && use < uses->tables + uses->count; use++)
		ok = visit(preflight, use,
				   (Needs){later(uses->creates), later(use->alters), later(use->drops)}, error);
	return ok;
}

json_t *
preflight_lacks(const Preflight *preflight, Severity need, const char *privilege, const char *where,
				const char *hint)
{
	if (need == SEVERITY_NOTE)
		return NULL;

	json_t *problem = problem_add(preflight->problems, need, "%s lacks the %s privilege %s",
								  preflight->account, privilege, where);

	problem_hint(problem, "%s", hint);
	return problem;
}
