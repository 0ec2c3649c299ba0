/* "driftline apply". The input can be read only once, so each line goes to every target. */
#include <unistd.h>

#include "base/log.h"
#include "base/os/lines.h"
#include "cli/command.h"
#include "command/apply/feed.h"
#include "config/registry.h"

typedef struct Consumer
{
	Pipeline pipeline;
	Feed *feed; /* NULL once it has paused or failed */
} Consumer;

typedef struct Applying
{
	Consumer *consumers;
	int count;
	int active;
	ExitStatus status;
	const char *input; /* its name */
	int64_t line;
	bool is_idle; /* the input is waiting, and all of it is applied */
} Applying;

/* Applies the complete transactions and closes the feed, even if later input was bad. */
static void
finish(Applying *applying, Consumer *consumer, const Error *bad_input)
{
	Feed *feed = consumer->feed;
	Error error;
	bool ok = feed_close(feed, &error);

	if (ok)
		log_info("applied %" PRId64 " transaction%s, and skipped %" PRId64 " that the target had",
				 feed->applied, feed->applied == 1 ? "" : "s", feed->skipped);
	else
		applying->status = command_worse(applying->status, command_fail(&error));
	if (bad_input && (ok || error.kind != ERROR_STOPPED))
		applying->status = command_worse(applying->status, command_fail(bad_input));
	if (feed_is_paused(feed))
		applying->status = command_worse(applying->status, EXIT_PAUSED);
	TALLOC_FREE(consumer->feed);
	applying->active--;
}

static void
locate(const Applying *applying, const Feed *feed, Error *error)
{
	const Error cause = *error;

	error_format_part(error->message, sizeof(error->message), "%s, line %" PRId64 ": %s",
					  applying->input, applying->line, cause.message);
	error_detail(error, "Nothing %s was applied.",
				 feed->is_open ? "of its transaction, or after it," : "from there on");
	if (!cause.hint[0])
		error_hint(
			error,
			"Correct or complete the input, and apply it again. Applied transactions are skipped.");
}

static bool
is_blank(const Line *line)
{
	for (size_t i = 0; i < line->length; i++)
		if (!line->data[i] || !strchr(" \t\r", line->data[i]))
			return false;
	return true;
}

/* A line with no data says that the input is idle. */
static void
consume(Applying *applying, Consumer *consumer, const Line *line)
{
	Feed *feed = consumer->feed;
	Error error;

	if (line->data && !is_blank(line) && !feed_take(feed, line->data, line->length, &error))
	{
		locate(applying, feed, &error);
		finish(applying, consumer, &error);
	}
	else if ((line->data == NULL || feed_is_due(feed)) && !feed_apply(feed, &error))
	{
		applying->status = command_worse(applying->status, command_fail(&error));
		TALLOC_FREE(consumer->feed);
		applying->active--;
	}
	else if (feed_is_paused(feed))
		finish(applying, consumer, NULL);
}

/* Returns the next open consumer from *index on, or NULL. Names its target in the log. */
static Consumer *
next_active(const Applying *applying, int *index)
{
	while (*index < applying->count)
	{
		Consumer *consumer = &applying->consumers[(*index)++];

		if (consumer->feed)
		{
			log_set_target(consumer->pipeline.scope.target->name);
			return consumer;
		}
	}
	return NULL;
}

static bool
read_input(Applying *applying, const char *path, Error *error)
{
	Lines *lines = lines_open(NULL, path, error);
	Consumer *consumer;
	Line line = {0};
	bool ok = lines != NULL;

	applying->input = text_equal(path, "-") ? "standard input" : path;
	while (ok && applying->active > 0 && !line.is_end && (ok = lines_read(lines, &line, error)))
	{
		applying->line = line.number;
		applying->is_idle = line.data == NULL && !line.is_end;
		for (int i = 0; (consumer = next_active(applying, &i));)
			consume(applying, consumer, &line);
	}
	talloc_free(lines);
	return ok;
}

static void
open_feeds(const void *ctx, const Arguments *arguments, Applying *applying)
{
	for (int i = 0; i < applying->count; i++)
	{
		Consumer *consumer = &applying->consumers[i];
		Error error;

		log_set_target(arguments->targets[i].name);
		consumer->pipeline = registry_pipeline(&arguments->targets[i]);
		consumer->feed = feed_open(ctx, &consumer->pipeline, &error);
		if (consumer->feed == NULL)
		{
			applying->status = command_worse(applying->status, command_fail(&error));
			continue;
		}
		consumer->feed->accepts_gap = arguments->accept_gap;
		applying->active++;
		if (feed_is_paused(consumer->feed))
			finish(applying, consumer, NULL);
	}
}

static bool
check_inputs(const TextList *paths, Error *error)
{
	for (int i = 0; i < paths->count; i++)
		if (!text_equal(paths->items[i], "-") && access(paths->items[i], R_OK) != 0)
			return error_set(error, ERROR_USAGE, "could not read \"%s\": %m", paths->items[i]);
	return paths->count > 0 || !isatty(STDIN_FILENO) ||
		   error_set(error, ERROR_USAGE, "no stream was given") ||
		   error_hint(error, "Name a file, or pipe \"pg_recvlogical ... -f -\" into the command.");
}

ExitStatus
command_apply(const void *ctx, const Arguments *arguments)
{
	Applying applying = {NEW_ARRAY(ctx, Consumer, arguments->ntargets), arguments->ntargets};
	TextList paths = arguments->operands;
	Consumer *consumer;
	Error error;
	bool ok = check_inputs(&paths, &error);

	if (!ok)
		return command_fail(&error);
	if (paths.count == 0)
		text_list_add(ctx, &paths, "-");
	open_feeds(ctx, arguments, &applying);
	for (int i = 0; ok && i < paths.count && applying.active > 0; i++)
		ok = read_input(&applying, paths.items[i], &error);

	/* A signal is the normal way to end an endless pipe, so it is no failure while idle. */
	ok = ok || (error.kind == ERROR_STOPPED && applying.is_idle);
	for (int i = 0; (consumer = next_active(&applying, &i));)
	{
		bool is_cut = ok && consumer->feed->is_open;

		if (is_cut)
		{
			error_format(&error, ERROR_FAILED, "the input ends in the middle of a transaction");
			locate(&applying, consumer->feed, &error);
		}
		finish(&applying, consumer, is_cut || !ok ? &error : NULL);
	}
	return applying.status;
}
