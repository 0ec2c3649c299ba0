#include "model/copy/progress.h"

static const char *const step_names[] = {
	[COPY_STEP_PRUNE] = "prune", [COPY_STEP_LOAD] = "load", [COPY_STEP_SWEEP] = "sweep"};

CopyProgress *
copy_progress_load(const void *ctx, const json_t *saved)
{
	CopyProgress *progress = NEW(ctx, CopyProgress);

	*progress = (CopyProgress){
		.figures.rows = document_integer(saved, "rows"),
		.figures.estimate = document_integer(saved, "estimate"),
		.figures.done = document_integer(saved, "done"),
		.figures.elapsed_ms = document_integer(saved, "elapsed_ms"),
		.figures.number = (int) document_integer(saved, "number"),
		.figures.total = (int) document_integer(saved, "total"),
		.pages = document_integer(saved, "pages"),
		.keys = document_integer(saved, "keys"),
		.pruned = text_copy(progress, document_text(saved, "pruned")),
		.place.file = (uint32_t) document_integer(saved, "file"),
		.place.page = document_integer(saved, "page"),
		.place.offset = (int) document_integer(saved, "offset"),
		.horizon = document_integer(saved, "horizon"),
		.is_fresh = document_flag(saved, "fresh"),
		.merges = document_flag(saved, "merges"),
		.needs_sweep = document_flag(saved, "needs_sweep"),
		.is_outdated = document_flag(saved, "outdated"),
	};
	for (size_t i = 0; i < LENGTH_OF(step_names); i++)
		if (document_is(saved, "step", step_names[i]))
			progress->figures.step = (CopyStep) i;
	DOCUMENT_EACH(leaf, saved, "leaves")
		*APPEND(progress, progress->place.leaves, progress->place.nleaves) =
			(uint32_t) json_integer_value(leaf);
	return progress;
}

json_t *
copy_progress_save(const CopyProgress *progress)
{
	json_t *saved = json_object();

	document_set_text(saved, "step", step_names[progress->figures.step]);
	document_set_integer(saved, "rows", progress->figures.rows);
	document_set_integer(saved, "estimate", progress->figures.estimate);
	document_set_integer(saved, "done", progress->figures.done);
	document_set_integer(saved, "elapsed_ms", progress->figures.elapsed_ms);
	document_set_integer(saved, "number", progress->figures.number);
	document_set_integer(saved, "total", progress->figures.total);
	document_set_integer(saved, "pages", progress->pages);
	document_set_integer(saved, "keys", progress->keys);
	document_set_text(saved, "pruned", progress->pruned);
	for (int i = 0; i < progress->place.nleaves; i++)
		document_append(saved, "leaves", json_integer(progress->place.leaves[i]));
	document_set_integer(saved, "file", progress->place.file);
	document_set_integer(saved, "page", progress->place.page);
	document_set_integer(saved, "offset", progress->place.offset);
	document_set_integer(saved, "horizon", progress->horizon);
	document_set_flag(saved, "fresh", progress->is_fresh);
	document_set_flag(saved, "merges", progress->merges);
	document_set_flag(saved, "needs_sweep", progress->needs_sweep);
	document_set_flag(saved, "outdated", progress->is_outdated);
	return saved;
}

CopyProgress *
copy_progress_copy(const void *ctx, const CopyProgress *progress)
{
	CopyProgress *copy = NEW(ctx, CopyProgress);

	*copy = *progress;
	copy->pruned = text_copy(copy, progress->pruned);
	copy->place = read_place_copy(copy, progress->place);
	return copy;
}

void
copy_progress_move(CopyProgress *progress, ReadPlace place)
{
	talloc_free(progress->place.leaves);
	progress->place = read_place_copy(progress, place);
}

void
copy_progress_add_leaf(CopyProgress *progress, uint32_t leaf)
{
	*APPEND(progress, progress->place.leaves, progress->place.nleaves) = leaf;

	/* A sweep would leave its old rows out. */
	if (progress->figures.step == COPY_STEP_SWEEP)
	{
		progress->figures.step = COPY_STEP_LOAD;
		progress->merges = true;
	}
}

ReadPlace
read_place_copy(const void *ctx, ReadPlace place)
{
	ReadPlace copy = {NULL, 0, place.file, place.page, place.offset};

	for (int i = 0; i < place.nleaves; i++)
		*APPEND(ctx, copy.leaves, copy.nleaves) = place.leaves[i];
	return copy;
}

void
read_place_remove(ReadPlace *place, uint32_t leaf)
{
	int kept = 0;

	if (place->nleaves > 0 && place->leaves[0] == leaf)
		*place = (ReadPlace){place->leaves, place->nleaves};
	for (int i = 0; i < place->nleaves; i++)
		if (place->leaves[i] != leaf)
			place->leaves[kept++] = place->leaves[i];
	place->nleaves = kept;
}
