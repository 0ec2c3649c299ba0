/* The Hive driver: SQL through a client such as beeline, which logs in by its own means. */
#include "base/os/child.h"
#include "base/os/scratch_file.h"
#include "drivers/hive/client/client.h"

static bool
visit_lines(FILE *file, HiveVisitor visit, void *argument, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	Buffer line = buffer_make(ctx);
	bool ok = fseek(file, 0, SEEK_SET) == 0 || scratch_file_fail(error);

	for (int byte = 0; ok && byte != EOF; buffer_clear(&line))
	{
		while (line.length <= HTTP_REPLY_BYTES && (byte = getc_unlocked(file)) != EOF &&
			   byte != '\n')
			buffer_add_byte(&line, (char) byte);

		char *text = buffer_text(&line);

		text[strcspn(text, "\r")] = '\0';
		ok = line.length > HTTP_REPLY_BYTES ? http_too_long("the URL's \"command\"", error)
											: line.length == 0 || visit(argument, text, error);
	}
	return ok && (!ferror(file) || scratch_file_fail(error));
}

/* Fails at a line that reports an error. A JDBC URL in it may hold a password, and is left out. */
static bool
check_message(void *argument, char *line, Error *error)
{
	char *url = strstr(line, "jdbc:");

	(void) argument;
	if (!text_starts_with(line, "Error: ") && !text_starts_with(line, "FAILED: "))
		return true;
	if (url)
		memcpy(url, "...", sizeof("..."));
	return hive_refusal(line, error);
}

static bool
run(Child *child, FILE *messages, const HiveQuery *query, Error *error)
{
	for (int i = 0; i < query->statements.count; i++)
		fprintf(child->input, "%s;\n", query->statements.items[i]);
	if (ferror(child->input) || fseek(child->input, 0, SEEK_SET) != 0)
		return scratch_file_fail(error);

	pid_t pid = child_start(child, messages, error);
	bool succeeded = pid > 0 && child_wait(pid, INT64_MAX, error);

	/* A client that reads its input as if typed may report an error and still succeed. */
	if ((!succeeded && error->kind == ERROR_STOPPED) ||
		!visit_lines(messages, check_message, NULL, error))
		return false;
	if (succeeded)
		return !query->visit || visit_lines(child->output, query->visit, query->argument, error);
	error_format_outer(error, "the URL's \"command\" failed");
	return error_hint(error, "Run it by hand with \"SHOW DATABASES;\" as its input. What it prints "
							 "is not shown here, since that may hold a password.");
}

bool
hive_command_run(const char *command, const HiveQuery *query, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	FILE *files[3] = {0};
	bool ok = true;

	for (size_t i = 0; ok && i < LENGTH_OF(files); i++)
		ok = (files[i] = scratch_file_open(error)) != NULL;

	Child child = {.input = files[0], .output = files[1]};

	child_add(ctx, &child, "/bin/sh", "-c", command);
	ok = ok && run(&child, files[2], query, error);
	for (size_t i = 0; i < LENGTH_OF(files) && files[i]; i++)
		fclose(files[i]);
	return ok;
}
