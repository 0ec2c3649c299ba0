#include "base/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/os/scratch_file.h"

#define POLL_MS 10
#define MESSAGE_BYTES 900
#define EXIT_NOT_RUN 127

void
child_add_words(const void *ctx, Child *child, const char *const *words)
{
	for (; *words; words++)
		text_list_add(ctx, &child->words, *words);
}

static bool
become(const struct passwd *account)
{
	return chdir("/") == 0 && setgroups(0, NULL) == 0 && setgid(account->pw_gid) == 0 &&
		   setuid(account->pw_uid) == 0;
}

/* Runs the program in the forked child, and returns only on failure. */
static void
execute(const Child *child, char *const *words, int messages)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	int input = child->input ? fileno(child->input) : nothing;
	int output = child->output ? fileno(child->output) : nothing;

	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	if (dup2(messages, STDERR_FILENO) < 0 ||
		dup2(child->keeps_output ? messages : output, STDOUT_FILENO) < 0 ||
		(!child->reads_input && dup2(input, STDIN_FILENO) < 0) ||
		(child->password && setenv("PGPASSWORD", child->password, true) != 0) ||
		(child->account && !become(child->account)))
		return;

	/*
	 * Have the child signalled when we die. A PostgreSQL server takes SIGQUIT as an immediate stop.
	 * Changing the user clears this setting, so it comes last.
	 */
	prctl(PR_SET_PDEATHSIG, SIGQUIT);
	execvp(words[0], words);
}

pid_t
child_start(const Child *child, FILE *messages, Error *error)
{
	char **words = NEW_ARRAY(NULL, char *, child->words.count + 1);

	memcpy(words, child->words.items, (size_t) child->words.count * sizeof(char *));

	pid_t pid = fork();

	if (pid == 0)
	{
		execute(child, words, fileno(messages));
		dprintf(STDERR_FILENO, "could not run \"%s\": %s\n", words[0], strerror(errno));
		_exit(EXIT_NOT_RUN);
	}
	if (pid < 0)
		error_format(error, ERROR_FAILED, "could not start \"%s\": %m", words[0]);
	else
		setpgid(pid, pid); /* the child does this too, since either may run first */
	talloc_free(words);
	return pid;
}

bool
child_wait(pid_t pid, int64_t timeout_ms, Error *error)
{
	int64_t started = clock_ms();
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0)
		if (!clock_sleep(POLL_MS, error) ||
			(clock_ms() - started > timeout_ms &&
			 !error_set(error, ERROR_FAILED, "it did not end in time")))
		{
			kill(-pid, SIGKILL);
			waitpid(pid, &status, 0);
			return false;
		}
	if (WIFSIGNALED(status))
		return error_set(error, ERROR_FAILED, "it was ended by signal %d", WTERMSIG(status));
	return WEXITSTATUS(status) == 0 ||
		   error_set(error, ERROR_FAILED, "it exited with status %d", WEXITSTATUS(status));
}

char *
child_read_messages(const void *ctx, FILE *messages)
{
	char *text = NEW_ARRAY(ctx, char, MESSAGE_BYTES + 1);
	off_t end = lseek(fileno(messages), 0, SEEK_END);
	ssize_t length =
		pread(fileno(messages), text, MESSAGE_BYTES, end > MESSAGE_BYTES ? end - MESSAGE_BYTES : 0);
	char *out = text;

	for (ssize_t i = 0; i < length; i++)
		if (!strchr(" \t\n", text[i]))
			*out++ = text[i];
		else if (out > text && out[-1] != ' ')
			*out++ = ' ';
	out[out > text && out[-1] == ' ' ? -1 : 0] = '\0';
	return text;
}

char *
child_run(const void *ctx, const Child *child, Error *error)
{
	FILE *file = scratch_file_open(error);

	if (file == NULL)
		return NULL;

	pid_t pid = child_start(child, file, error);
	bool ok = pid > 0 && child_wait(pid, INT64_MAX, error);
	char *messages = child_read_messages(ctx, file);

	fclose(file);
	if (!ok && error->kind != ERROR_STOPPED && messages[0])
		error_format(error, ERROR_FAILED, "%s", messages);
	return ok ? messages : NULL;
}
