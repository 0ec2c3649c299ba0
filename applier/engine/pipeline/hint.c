#include "engine/pipeline/hint.h"

#include "base/format/suggest.h"

char *
hint_command(const void *ctx, const Pipeline *pipeline, const char *command)
{
	char *all = text_format(ctx, "driftline %s -c %s", command,
							text_shell_word(ctx, pipeline->scope.config->path));

	return config_is_capture(pipeline->scope.config)
			   ? all
			   : text_format(ctx, "%s --target %s", all,
							 text_shell_word(ctx, pipeline->scope.target->name));
}

bool
hint_unknown_table(const char *table, const TextList *known, Error *error)
{
	char *in_public = text_format(NULL, "public.%s", table);
	const char *nearest =
		text_list_has(known, in_public) ? in_public : suggest_nearest(table, known);

	error_format(error, ERROR_USAGE, "the target has no mapping for a table \"%s\"", table);
	if (nearest)
		error_format_part(error->hint, sizeof(error->hint), "Did you mean \"%s\"?", nearest);
	else
		error_format_part(error->hint, sizeof(error->hint),
						  "Write SCHEMA.TABLE, as \"driftline status --json\" lists it.");
	talloc_free(in_public);
	return false;
}
