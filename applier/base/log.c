#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"

#define PROGRESS_MS 10000

typedef struct Message
{
	const char *level;
	const char *text;
	const char *detail; /* these may be NULL */
	const char *hint;
	json_t *report;
	const char *lines;
	bool is_transient;
} Message;

static _Atomic LogFormat log_format;
static _Atomic LogLevel log_level;
static _Thread_local const char *target_name;
static _Thread_local int64_t last_message_ms;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_shown; /* under that lock */

bool
log_parse_format(const char *name, LogFormat *format)
{
	*format = strcasecmp(name, "json") == 0 ? LOG_JSON : LOG_TEXT;
	return *format == LOG_JSON || strcasecmp(name, "text") == 0;
}

bool
log_parse_level(const char *name, LogLevel *level)
{
	*level = strcasecmp(name, "debug") == 0 ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO;
	return *level == LOG_LEVEL_DEBUG || strcasecmp(name, "info") == 0;
}

void
log_set_format(LogFormat format)
{
	log_format = format;
}

void
log_set_level(LogLevel level)
{
	log_level = level;
}

bool
log_is_terminal(void)
{
	return log_format == LOG_TEXT && isatty(STDERR_FILENO);
}

void
log_set_target(const char *name)
{
	target_name = name;
}

static void
put_json(const void *ctx, const Message *message)
{
	json_t *line = document_object(ctx);
	int64_t now = clock_now();
	const char *second = clock_format(ctx, now);

	document_set_text(line, "time",
					  text_format(ctx, "%.*s.%03" PRId64 "Z", (int) strcspn(second, "Z"), second,
								  now / 1000 % 1000));
	document_set_text(line, "level", message->level);
	document_set_text(line, "target", target_name);
	document_set_text(line, "message", message->text);
	document_set_text(line, "detail", message->detail);
	document_set_text(line, "hint", message->hint);
	if (message->report)
		json_object_set(line, "report", message->report);
	fputs(text_format(ctx, "%s\n", document_print(ctx, line)), stderr);
}

static void
put_text(const void *ctx, const Message *message)
{
	const char *level =
		text_equal(message->level, "info") ? "" : text_format(ctx, "%s: ", message->level);
	const char *text = text_printable(
		ctx, target_name ? text_format(ctx, "%s: %s", target_name, message->text) : message->text);

	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = message->is_transient;

	/* With wrapping off, a long line stays one line that can be erased. */
	if (message->is_transient)
		fprintf(stderr, "\033[?7ldriftline: %s\033[?7h", text);
	else
		fprintf(stderr, "driftline: %s%s\n", level, text);
	if (message->detail)
		fprintf(stderr, "detail: %s\n", text_printable(ctx, message->detail));
	if (message->hint)
		fprintf(stderr, "hint: %s\n", text_printable(ctx, message->hint));
	if (message->lines)
		fputs(message->lines, stderr);
}

static void
put(Message message)
{
	void *ctx = memory_context(NULL);

	pthread_mutex_lock(&lock);
	(log_format == LOG_JSON ? put_json : put_text)(ctx, &message);
	pthread_mutex_unlock(&lock);
	if (!text_equal(message.level, "debug"))
		last_message_ms = clock_ms();
	talloc_free(ctx);
}

static void __attribute__((format(printf, 2, 0)))
put_formatted(Message message, const char *format, va_list args)
{
	char *text = memory_check(talloc_vasprintf(NULL, format, args));

	message.text = text;
	put(message);
	talloc_free(text);
}

void
log_debug(const char *format, ...)
{
	va_list args;

	if (log_level != LOG_LEVEL_DEBUG)
		return;
	va_start(args, format);
	put_formatted((Message){"debug"}, format, args);
	va_end(args);
}

void
log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_formatted((Message){"info"}, format, args);
	va_end(args);
}

void
log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_formatted((Message){"warning"}, format, args);
	va_end(args);
}

void
log_progress(const char *format, ...)
{
	bool is_terminal = log_is_terminal();
	va_list args;

	if (!is_terminal && clock_ms() - last_message_ms < PROGRESS_MS)
		return;
	va_start(args, format);
	put_formatted((Message){"info", .is_transient = is_terminal}, format, args);
	va_end(args);
}

static void
put_error(const char *level, const Error *error)
{
	put((Message){level, error->message, error->detail[0] ? error->detail : NULL,
				  error->hint[0] ? error->hint : NULL});
}

void
log_error(const Error *error)
{
	put_error("error", error);
}

void
log_error_as_warning(const Error *error)
{
	put_error("warning", error);
}

void
log_report(const char *message, json_t *report, const char *lines)
{
	put((Message){"warning", message, .report = report, .lines = lines});
}
