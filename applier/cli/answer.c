#include "cli/answer.h"

#include <stdlib.h>

static bool
read_count(const Arguments *arguments, int64_t *count, Error *error)
{
	const char *text = arguments->skip_rows;
	char *end = NULL;

	if (text == NULL)
		return true;
	if (arguments->skip_row)
		return error_set(error, ERROR_USAGE, "give --skip-row or --skip-rows, not both");
	*count = text_equal(text, "all") ? INT64_MAX : strtoll(text, &end, 10);
	return (*count > 0 && !(end && *end)) ||
		   error_set(error, ERROR_USAGE,
					 "--skip-rows takes \"all\" or a number from 1 up, not \"%s\"", text);
}

bool
answer_read_arguments(const void *ctx, const Arguments *arguments, Resumption *resumption,
					  Error *error)
{
	*resumption = (Resumption){
		.answers = NEW_ARRAY(ctx, Answer, arguments->with.count),
		.nanswers = arguments->with.count,
		.table = arguments->table,
		.column = arguments->column,
		.by_hand = arguments->by_hand,
		.skip_row = arguments->skip_row,
		.dry_run = arguments->dry_run,
		.force = arguments->force,
	};
	for (int i = 0; i < resumption->nanswers; i++)
	{
		const char *text = arguments->with.items[i];
		const char *equals = strchr(text, '=');

		if (equals == NULL)
			return error_set(error, ERROR_USAGE, "--with takes EVENT=OPTION, not \"%s\"", text) ||
				   error_hint(error, "For example: --with drop_column=keep");
		if (!answer_parse(ctx, text_slice(ctx, text, (size_t) (equals - text)), equals + 1,
						  &resumption->answers[i], error))
			return false;
	}
	return read_count(arguments, &resumption->skip_rows, error);
}
