#include "base/pq/prepared.h"

#include <stdio.h>

#include "base/text.h"

#define MAX_STATEMENTS 256

struct PreparedSet
{
	Prepared *statements; /* the oldest first */
	unsigned long serial;
};

static int
prepared_free(PreparedSet *set)
{
	HASH_CLEAR(hh, set->statements);
	return 0;
}

PreparedSet *
prepared_new(const void *ctx)
{
	PreparedSet *set = NEW(ctx, PreparedSet);

	talloc_set_destructor(set, prepared_free);
	return set;
}

Prepared *
prepared_find(PreparedSet *set, const char *sql, Prepared **evicted)
{
	Prepared *oldest = set->statements;
	Prepared *statement;

	*evicted = NULL;
	HASH_FIND_STR(set->statements, sql, statement);
	if (statement)
		return statement;
	if (HASH_COUNT(set->statements) >= MAX_STATEMENTS)
	{
		if (oldest->state == PREPARED_ASKED)
			return NULL;
		HASH_DEL(set->statements, oldest);
		if (oldest->state == PREPARED_READY)
			*evicted = oldest;
		else
			talloc_free(oldest);
	}
	statement = NEW(set, Prepared);
	statement->sql = text_copy(statement, sql);
	snprintf(statement->name, sizeof(statement->name), "driftline_%lu", ++set->serial);
	HASH_ADD_KEYPTR(hh, set->statements, statement->sql, strlen(sql), statement);
	return NULL;
}
