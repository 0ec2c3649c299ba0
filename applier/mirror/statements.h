/* The little that the mirror has to read of pg_dump's SQL. */
#ifndef MIRROR_STATEMENTS_H
#define MIRROR_STATEMENTS_H

#include "base/text.h"

/* The first place where the words stand outside quotes and parentheses, or NULL. */
const char *statements_find(const char *sql, const char *words);

/* The statement up to those words, and then the new ending; or NULL if it lacks them. */
char *statements_reword(const void *ctx, const char *sql, const char *words, const char *ending);

/* The name that an identifier stands for. */
const char *statements_unquote(const void *ctx, const char *identifier);

typedef struct Grant
{
	const char *make;
	const char *unmake;
	const char *grantee; /* quoted; NULL if it revokes a privilege that is there by default */
	bool is_ours;		 /* at the target, once it has been compared */
} Grant;

typedef struct Grants
{
	Grant *items;
	int count;
} Grants;

/* Reads an entry of GRANT, REVOKE or ALTER DEFAULT PRIVILEGES statements. */
Grants statements_read_grants(const void *ctx, const char *sql);

#endif
