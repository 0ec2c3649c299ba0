#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "config/file.h"
#include "config/registry.h"

static void
request_stop(int number)
{
	(void) number;
	clock_request_stop();
}

static void
mask_hangup(int how)
{
	sigset_t hangup;

	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	pthread_sigmask(how, &hangup, NULL);
}

/* Only "run" reloads. Another command has lost its terminal, and stops cleanly unless under nohup.
 */
static void
stop_on_hangup(void)
{
	struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
	struct sigaction inherited;

	if (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	mask_hangup(SIG_UNBLOCK);
}

/* A second signal ends the program at once, which is safe too. */
static void
catch_signals(void)
{
	struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART | SA_RESETHAND};

	/* It waits until we know the command. Under "run" it stays blocked, and interrupts no thread.
	 */
	mask_hangup(SIG_BLOCK);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static void
print_version(void)
{
	printf("driftline %s\ndrivers:", DRIFTLINE_VERSION);
	for (const Driver *const *driver = registry_drivers; *driver; driver++)
		printf(" %s", (*driver)->schemes[0]);
	printf("\nread modes:");
	for (const ReadMode *const *mode = registry_read_modes; *mode; mode++)
		printf(" %s", (*mode)->capabilities.name);
	printf("\n");
}

static bool
read_config(const void *ctx, Arguments *arguments, Error *error)
{
	LogFormat format = LOG_TEXT;

	if (arguments->log_format && !log_parse_format(arguments->log_format, &format))
		return error_set(error, ERROR_USAGE, "--log-format takes text or json");
	log_set_format(format);
	arguments->config = config_file_read(ctx, arguments->config_path, error);
	if (arguments->config == NULL)
		return false;
	command_set_up_log(arguments);
	return command_choose_targets(ctx, arguments, error);
}

static ExitStatus
start(const void *ctx, const Command *command, Arguments *arguments)
{
	Error error;

	if (command->run != command_run)
		stop_on_hangup();
	if (!command->writes_config && !read_config(ctx, arguments, &error))
		return command_fail(&error);
	return command->run(ctx, arguments);
}

static ExitStatus
dispatch(const void *ctx, int argc, char **argv)
{
	const Command *command;
	Arguments arguments;
	Error error;

	if (!arguments_parse(ctx, argc, argv, &command, &arguments, &error))
		return command_fail(&error);
	if (arguments.help)
		usage_print(command);
	else if (arguments.version)
		print_version();
	else
		return start(ctx, command, &arguments);
	return EXIT_DONE;
}

int
main(int argc, char **argv)
{
	void *ctx = memory_context(NULL);
	Error error;

	catch_signals();
	memory_tune();

	ExitStatus status = dispatch(ctx, argc, argv);

	log_set_target(NULL);
	talloc_free(ctx);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
	{
		error_format(&error, ERROR_FAILED, "could not write the output: %s", strerror(errno));
		status = command_fail(&error);
	}
	return (int) status;
}
