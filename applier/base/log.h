/* Messages on standard error, as text or as a JSON object a line. Safe to call from any thread. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/document.h"

typedef enum LogFormat
{
	LOG_TEXT,
	LOG_JSON,
} LogFormat;

typedef enum LogLevel
{
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
} LogLevel;

/* These take any letter case, and return false for an unknown name. */
bool log_parse_format(const char *name, LogFormat *format);
bool log_parse_level(const char *name, LogLevel *level);

void log_set_format(LogFormat format);
void log_set_level(LogLevel level);

/* Whether a person is reading, and nothing is collecting the messages. */
bool log_is_terminal(void);

/* Names the target in this thread's later messages. The text is borrowed. */
void log_set_target(const char *name);

/* Says what the applier is doing. Like any message, it must hold no row's values and no secret. */
void log_debug(const char *format, ...) PRINTF_LIKE(1);

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_error(const Error *error);
void log_error_as_warning(const Error *error);

/* Logs a warning with the report in JSON, or in text with the lines, which must be printable. */
void log_report(const char *message, json_t *report, const char *lines);

/* On a terminal, shows a line that the next message replaces. Elsewhere, logs occasionally. */
void log_progress(const char *format, ...) PRINTF_LIKE(1);

#endif
