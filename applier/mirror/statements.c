/* pg_dump writes keywords in upper case, and quotes every name that is not in lower case. */
#include "mirror/statements.h"

const char *
statements_find(const char *sql, const char *words)
{
	char quote = '\0';
	int depth = 0;

	for (const char *at = sql; *at; at++)
	{
		if (quote)
			quote = *at == quote ? '\0' : quote;
		else if (depth == 0 && text_starts_with(at, words))
			return at;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else
			depth += (*at == '(') - (*at == ')');
	}
	return NULL;
}

char *
statements_reword(const void *ctx, const char *sql, const char *words, const char *ending)
{
	const char *found = statements_find(sql, words);

	return found ? text_format(ctx, "%.*s%s", (int) (found - sql), sql, ending) : NULL;
}

const char *
statements_unquote(const void *ctx, const char *identifier)
{
	if (identifier[0] != '"')
		return identifier;
	return text_replace(ctx, text_slice(ctx, identifier + 1, strlen(identifier) - 2), "\"\"", "\"");
}

static bool
read_grant(const void *ctx, const char *statement, Grant *grant)
{
	const char *revoke = statements_find(statement, "REVOKE ");
	const char *verb = revoke ? revoke : statements_find(statement, "GRANT ");
	const char *link = statements_find(statement, revoke ? " FROM " : " TO ");

	if (!verb || !link)
		return false;

	const char *privileges = strchr(verb, ' ');
	const char *start = strchr(link + 1, ' ') + 1;
	const char *option = statements_find(start, " WITH GRANT OPTION");
	const char *grantee = option ? text_slice(ctx, start, (size_t) (option - start)) : start;

	*grant = (Grant){
		statement,
		text_format(ctx, revoke ? "%.*sGRANT%.*s TO %s" : "%.*sREVOKE%.*s FROM %s CASCADE",
					(int) (verb - statement), statement, (int) (link - privileges), privileges,
					grantee),
		revoke ? NULL : grantee,
	};
	return true;
}

Grants
statements_read_grants(const void *ctx, const char *sql)
{
	const char *grantor =
		NULL; /* the statement that becomes it, for a grant that is not the owner's */
	Grants grants = {0};
	Grant grant;

	for (const char *end; (end = statements_find(sql, ";\n")); sql = end + strlen(";\n"))
	{
		const char *statement = text_slice(ctx, sql, (size_t) (end - sql));

		if (statements_find(statement, "SET SESSION AUTHORIZATION"))
			grantor = text_starts_with(statement, "SET") ? statement : NULL;
		else if (read_grant(ctx, statement, &grant))
		{
			if (grantor)
			{
				grant.make =
					text_format(ctx, "%s; %s; RESET SESSION AUTHORIZATION", grantor, grant.make);
				grant.unmake =
					text_format(ctx, "%s; %s; RESET SESSION AUTHORIZATION", grantor, grant.unmake);
			}
			*APPEND(ctx, grants.items, grants.count) = grant;
		}
	}
	return grants;
}
