#include "command/plan/scratch_database.h"

void
scratch_add_program(const void *ctx, Child *child, const Scratch *scratch, const char *name,
					const char *url)
{
	child_add(ctx, child, text_format(ctx, "%s/%s", scratch->programs, name), "--no-password",
			  "--dbname", pq_conninfo(ctx, url, NULL, &child->password));
}

void
scratch_add_psql(const void *ctx, Child *child, const Scratch *scratch)
{
	scratch_add_program(ctx, child, scratch, "psql",
						text_format(ctx, "%s client_encoding=UTF8", scratch->url));
	child_add(ctx, child, "--no-psqlrc", "--quiet", "--set=VERBOSITY=terse",
			  "--command=SET client_min_messages = error");
}
