#include "base/os/shell.h"

#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/os/child.h"
#include "base/os/scratch_file.h"
#include "base/text.h"

static bool
spawn(const char *command, int input, pid_t *child, Error *error)
{
	void *ctx = memory_context(NULL);
	char *arguments[] = {text_copy(ctx, "sh"), text_copy(ctx, "-c"), text_copy(ctx, command), NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t defaults;
	sigset_t none;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);

	/* In a group of its own, so that a timeout ends its children too. */
	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
											  POSIX_SPAWN_SETSIGMASK);

	int failure = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	talloc_free(ctx);
	return failure == 0 ||
		   error_set(error, ERROR_FAILED, "could not start a shell: %s", strerror(failure));
}

bool
shell_run(const char *command, const char *input, int64_t timeout_ms, Error *error)
{
	/* A file, since a pipe would block on a command that does not read it. */
	FILE *file = scratch_file_open(error);
	pid_t child;

	if (file == NULL)
		return false;

	bool ok =
		((fputs(input, file) >= 0 && fseek(file, 0, SEEK_SET) == 0) || scratch_file_fail(error)) &&
		spawn(command, fileno(file), &child, error) && child_wait(child, timeout_ms, error);

	fclose(file);
	return ok;
}
