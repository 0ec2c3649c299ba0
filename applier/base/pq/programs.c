#include "base/pq/programs.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/child.h"

const char *
programs_ask(const void *ctx, const struct passwd *account, const char *program, const char *option)
{
	Child child = {.account = account, .keeps_output = true};
	Error ignored;

	child_add(ctx, &child, program, option);
	return child_run(ctx, &child, &ignored);
}

/* A local server's installation has the right extensions, but only a superuser may see its path. */
static const char *
ask_server(const void *ctx, Pq *server)
{
	const char *host = PQhost(server->conn);
	struct stat folder;
	Error ignored;

	if ((host[0] != '/' && !text_equal(host, "localhost") && !text_equal(host, "127.0.0.1")) ||
		!pq_run(server, "SELECT setting FROM pg_config WHERE name = 'BINDIR'", &ignored) ||
		pq_rows(server) == 0 || stat(pq_text(server, 0, 0), &folder) != 0)
		return NULL;
	return folder.st_uid == 0 || folder.st_uid == geteuid() ? text_copy(ctx, pq_text(server, 0, 0))
															: NULL;
}

static void
add_folder(const void *ctx, TextList *folders, const char *folder)
{
	if (folder && !text_list_has(folders, folder))
		text_list_add(ctx, folders, folder);
}

TextList
programs_list_folders(const void *ctx, Pq *server)
{
	const char *chosen = getenv("PG_CONFIG");
	TextList folders = {0};
	glob_t found = {0};
	char real[PATH_MAX];

	add_folder(ctx, &folders, chosen ? programs_ask(ctx, NULL, chosen, "--bindir") : NULL);
	add_folder(ctx, &folders, server ? ask_server(ctx, server) : NULL);
	add_folder(ctx, &folders, programs_ask(ctx, NULL, "pg_config", "--bindir"));
	for (char *rest = text_copy(ctx, getenv("PATH")); rest;)
		if (realpath(text_format(ctx, "%s/pg_dump", strsep(&rest, ":")), real))
			add_folder(ctx, &folders, dirname(real));
	glob("{/usr/lib/postgresql/*,/usr/pgsql-*}/bin", GLOB_BRACE, NULL, &found);
	for (size_t i = found.gl_pathc; i > 0; i--)
		add_folder(ctx, &folders, found.gl_pathv[i - 1]);
	globfree(&found);
	return folders;
}

long
programs_find_version(const void *ctx, const char *folder)
{
	const char *answer =
		programs_ask(ctx, NULL, text_format(ctx, "%s/pg_dump", folder), "--version");

	return answer ? strtol(answer + strcspn(answer, "0123456789"), NULL, 10) : 0;
}
