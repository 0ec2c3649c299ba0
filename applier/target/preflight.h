/* For a driver's "preflight": which privileges the pipeline needs, and how much each matters. */
#ifndef TARGET_PREFLIGHT_H
#define TARGET_PREFLIGHT_H

#include "model/problem.h"
#include "target/target.h"

/* A talloc context; it may be the first member of a struct of the driver's own. */
typedef struct Preflight
{
	Target *target;
	const Uses *uses;
	json_t *problems;
	const char *account; /* as messages name it: "role reader" */
} Preflight;

/*
 * How grave it is if the account may not do that to a table; SEVERITY_NOTE means no need. Not to be
 * able to write to the table, or to create it if it is missing, is always an error.
 */
typedef struct Needs
{
	Severity create; /* later tables beside it */
	Severity alter;
	Severity drop;
} Needs;

/* Those of all tables together, with "create" for the missing ones too. */
Needs preflight_gravest_needs(const Uses *uses);

/* Visits the table of the state, and then each of the pipeline's. */
typedef bool (*UseVisitor)(Preflight *preflight, const TableUse *use, Needs needs, Error *error);
MUST_CHECK bool preflight_each(Preflight *preflight, UseVisitor visit, Error *error);

/* Adds and returns the problem that the account lacks a privilege; or NULL, if it is not needed. */
json_t *preflight_lacks(const Preflight *preflight, Severity need, const char *privilege,
						const char *where, const char *hint);

#endif
