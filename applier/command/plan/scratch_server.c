#include "command/plan/scratch_server.h"

#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/os/child.h"
#include "base/os/scratch_file.h"
#include "base/pq/programs.h"

#define START_WAIT_MS 60000
#define START_POLL_MS 10
#define OPEN_FOLDERS 16

/* A socket's whole path has to fit in 107 bytes. */
#define LONGEST_TMPDIR 60

/* Weights for choosing among PostgreSQL installations. */
#define RANK_USABLE 1
#define RANK_SAME 1
#define RANK_COMPLETE 2

typedef struct LocalServer
{
	char *folder;
	pid_t pid;
	FILE *log;
} LocalServer;

/* PostgreSQL refuses to run as root. NULL stands for the caller. */
static const struct passwd *
server_account(void)
{
	const struct passwd *account = geteuid() == 0 ? getpwnam("postgres") : NULL;

	return account || geteuid() != 0 ? account : getpwnam("nobody");
}

/* The major version of the programs in the folder, or 0 if some cannot be run. */
static long
find_version(const void *ctx, const char *folder, bool with_server)
{
	if (access(text_format(ctx, "%s/psql", folder), X_OK) != 0 ||
		(with_server &&
		 !programs_ask(ctx, server_account(), text_format(ctx, "%s/initdb", folder), "--version")))
		return 0;
	return programs_find_version(ctx, folder);
}

static bool
has_extension(const void *ctx, const char *folder)
{
	const char *shared =
		programs_ask(ctx, NULL, text_format(ctx, "%s/pg_config", folder), "--sharedir");

	return !shared || access(text_format(ctx, "%s/extension/driftline.control", shared), F_OK) == 0;
}

const char *
scratch_find_programs(const void *ctx, Pq *source, bool with_server, Error *error)
{
	int wanted = source ? PQserverVersion(source->conn) / 10000 : 0;
	TextList folders = programs_list_folders(ctx, source);
	const char *found = NULL;
	int best = 0;

	for (int i = 0; i < folders.count && best < RANK_USABLE + RANK_SAME + RANK_COMPLETE; i++)
	{
		long version = find_version(ctx, folders.items[i], with_server);

		if (version == 0 || version < wanted)
			continue;

		int rank = RANK_USABLE + (version == wanted || source == NULL ? RANK_SAME : 0) +
				   (!with_server || has_extension(ctx, folders.items[i]) ? RANK_COMPLETE : 0);

		found = rank > best ? folders.items[i] : found;
		best = rank > best ? rank : best;
	}
	if (found)
		return found;
	error_format(error, ERROR_FAILED, "could not find %s of PostgreSQL%s on this machine",
				 with_server ? "initdb, pg_dump and psql" : "pg_dump and psql",
				 wanted ? text_format(ctx, " %d", wanted) : "");
	error_hint(
		error, "Install them, or set PG_CONFIG.%s",
		with_server
			? " Under root, the user postgres must be able to run them. With --scratch URL, only the client is needed."
			: "");
	return NULL;
}

static int
remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
	(void) facts;
	(void) kind;
	(void) place;
	remove(path);
	return 0;
}

static int
stop_server(LocalServer *server)
{
	if (server->pid > 0 && kill(server->pid, SIGQUIT) == 0)
		waitpid(server->pid, NULL, 0);
	if (server->log)
		fclose(server->log);
	nftw(server->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	return 0;
}

/* Root's TMPDIR may be closed to the server's account. */
static bool
make_folder(LocalServer *server, const struct passwd *account, Error *error)
{
	const char *tmpdir = getenv("TMPDIR");

	if (account || !tmpdir || tmpdir[0] != '/' || strlen(tmpdir) > LONGEST_TMPDIR ||
		strpbrk(tmpdir, "'\\\", "))
		tmpdir = "/tmp";
	server->folder = text_format(server, "%s/driftline-plan-XXXXXX", tmpdir);
	if (mkdtemp(server->folder) == NULL)
		return error_set(error, ERROR_FAILED, "could not create a folder in \"%s\": %m", tmpdir);
	talloc_set_destructor(server, stop_server);
	return !account || chown(server->folder, account->pw_uid, account->pw_gid) == 0 ||
		   error_set(error, ERROR_FAILED, "could not change the owner of \"%s\": %m",
					 server->folder);
}

static bool
await_server(LocalServer *server, const char *url, Error *error)
{
	int64_t deadline = clock_ms() + START_WAIT_MS;

	while (PQping(url) != PQPING_OK)
	{
		if (waitpid(server->pid, NULL, WNOHANG) != 0)
			server->pid = 0;
		if (server->pid == 0 || clock_ms() > deadline)
			return error_set(error, ERROR_FAILED, "%s", child_read_messages(server, server->log));
		if (!clock_sleep(START_POLL_MS, error))
			return false;
	}
	return true;
}

static const char *
start(LocalServer *server, const char *programs, Error *error)
{
	Child initdb = {.account = server_account()};

	if (!make_folder(server, initdb.account, error) || !(server->log = scratch_file_open(error)))
		return NULL;

	Child postgres = {.account = initdb.account};
	const char *data = text_format(server, "%s/data", server->folder);

	/* Any parameter left out would come from the environment, which may describe the source. */
	const char *url = text_format(server,
								  "host='%s' hostaddr='' port=5432 user=postgres options='' "
								  "channel_binding=disable target_session_attrs=any requirepeer=''",
								  server->folder);

	child_add(server, &initdb, text_format(server, "%s/initdb", programs), "--pgdata", data,
			  "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync");
	child_add(server, &postgres, text_format(server, "%s/postgres", programs), "-D", data, "-k",
			  server->folder, "-p", "5432", "--listen_addresses=", "--wal_level=logical",
			  "--fsync=off", "--autovacuum=off", "--shared_buffers=32MB",
			  "--max_locks_per_transaction=1024");
	if (!child_run(server, &initdb, error) ||
		(server->pid = child_start(&postgres, server->log, error)) < 0)
		return NULL;
	return await_server(server, url, error) ? url : NULL;
}

const char *
scratch_start_server(const void *ctx, const char *programs, Error *error)
{
	const char *url = start(NEW(ctx, LocalServer), programs, error);

	if (url == NULL && error->kind != ERROR_STOPPED)
	{
		error_format_outer(error, "could not start a scratch server");
		error_hint(error, "Name a throwaway server of your own with --scratch URL.");
	}
	return url;
}
