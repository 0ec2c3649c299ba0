#include "cli/answer.h"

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
	return true;
}
