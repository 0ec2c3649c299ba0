#include "engine/state/journal.h"

Journal *
journal_new(const void *ctx, const Steps *steps, const char *digest)
{
	Journal *journal = NEW(ctx, Journal);

	*journal = (Journal){document_array(journal), text_copy(journal, digest)};
	for (int i = 0; i < steps->count; i++)
		json_array_append_new(journal->steps, step_save(&steps->items[i]));
	return journal;
}

Journal *
journal_load(const void *ctx, const json_t *saved)
{
	Journal *journal = NEW(ctx, Journal);

	*journal = (Journal){
		.steps = document_own(journal, json_incref(json_object_get(saved, "steps"))),
		.digest = text_copy(journal, document_text(saved, "digest")),
		.done = (int) document_integer(saved, "done"),
		.is_refused = document_flag(saved, "refused"),
		.is_obstructed = document_flag(saved, "obstructed"),
	};
	return journal;
}

json_t *
journal_save(const Journal *journal)
{
	json_t *saved = json_object();

	json_object_set(saved, "steps", journal->steps);
	document_set_text(saved, "digest", journal->digest);
	if (journal->done)
		document_set_integer(saved, "done", journal->done);
	document_set_flag(saved, "refused", journal->is_refused);
	document_set_flag(saved, "obstructed", journal->is_obstructed);
	return saved;
}

bool
journal_steps(const void *ctx, const Journal *journal, Steps *steps)
{
	*steps = (Steps){0};
	for (size_t i = 0; i < json_array_size(journal->steps); i++)
	{
		Step whole;
		int count;

		if (!step_load(ctx, json_array_get(journal->steps, i), &whole))
			return false;

		const Step *parts = step_split(ctx, &whole, &count);

		for (int p = 0; p < count; p++)
			*APPEND(ctx, steps->items, steps->count) = parts[p];
	}
	return journal->done >= 0;
}
