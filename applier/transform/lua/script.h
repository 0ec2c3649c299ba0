/* Transform scripts: Lua with no access to the outside, and bounded memory and instructions. */
#ifndef TRANSFORM_LUA_SCRIPT_H
#define TRANSFORM_LUA_SCRIPT_H

#include "base/error.h"
#include "model/config.h"
#include "model/value/value.h"

/* A column as the script sees it: one of the source's, or a computed one, which starts NULL. */
typedef struct ScriptField
{
	const char *name;
	Semantic semantic;
	bool is_key; /* the script may not change it */
} ScriptField;

/* What a script is told of the change that a row comes from. */
typedef struct ScriptChange
{
	const char *table;
	const char *operation;
	Stamp stamp;
} ScriptChange;

typedef struct Script Script;

/* Runs the script's top level. Returns NULL, with ERROR_REJECTED naming the line, if that fails. */
Script *script_open(const void *ctx, const Transform *transform, const ScriptField *fields,
					int nfields, Error *error);

/*
 * Transforms a row in place, or clears *keep if the script drops it. A value that the script does
 * not change keeps its very bytes, and an absent one stays absent; new ones live until the next
 * call. Reading an absent value fails, with REPLICA IDENTITY FULL in the hint. All failures are
 * ERROR_REJECTED.
 */
MUST_CHECK bool script_run(Script *script, const ScriptChange *change, Value *values, bool *keep,
						   Error *error);

/* Whether its function has a parameter for the change. */
bool script_takes_change(const Script *script);

/* Whether the message of the last failure could hold one of the row's values. */
bool script_may_have_told(const Script *script);

#endif
