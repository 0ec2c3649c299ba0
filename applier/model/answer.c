#include "model/answer.h"

#include "base/format/suggest.h"

static bool
unknown_word(const void *ctx, const char *what, const char *word, const TextList *known,
			 Error *error)
{
	const char *nearest = suggest_nearest(word, known);

	error_format(error, ERROR_USAGE, "\"%s\" is not %s", word, what);
	if (nearest)
		return error_hint(error, "Did you mean \"%s\"?", nearest);
	return error_hint(error, "Choose from: %s.", text_list_join(ctx, known, ", "));
}

bool
answer_parse(const void *ctx, const char *event, const char *option, Answer *answer, Error *error)
{
	TextList known = {0};

	if (!event_parse(event, &answer->event) || answer->event == EVENT_CONFLICT)
	{
		for (int i = 0; i < EVENT_CONFLICT; i++)
			text_list_add(ctx, &known, event_name((Event) i));
		return unknown_word(ctx, "an event that can be answered", event, &known, error);
	}
	if (option_parse(option, &answer->option) && answer->option == OPTION_IGNORE)
		answer->option = event_info(answer->event)->ignore;
	if (answer->option > OPTION_PAUSE && event_has_option(answer->event, answer->option))
		return true;
	for (const EventOption *each = event_info(answer->event)->options; each->option; each++)
		text_list_add(ctx, &known, option_name(each->option));
	return unknown_word(ctx, text_format(ctx, "an answer to %s", event), option, &known, error);
}
