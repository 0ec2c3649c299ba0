#include "engine/monitor/progress.h"

int64_t
progress_complete_at(const Head *head)
{
	return head->complete_at > head->commit_time ? head->complete_at : head->commit_time;
}

void
progress_set_lag(json_t *report, int64_t microseconds)
{
	int64_t ms = microseconds > 0 ? microseconds / 1000 : 0;

	json_object_set_new(report, "lag_seconds", json_real((double) ms / 1000));
}

json_t *
progress_describe_copy(const char *table, const CopyProgress *progress)
{
	json_t *copy = json_object();

	document_set_text(copy, "table", table);
	document_set_integer(copy, "number", progress->number);
	document_set_integer(copy, "of", progress->total);
	document_set_integer(copy, "rows", progress->rows);

	/* An estimate is left out once the copy has passed it. */
	if (progress->estimate > 0 && progress->estimate >= progress->rows)
	{
		document_set_integer(copy, "estimated_rows", progress->estimate);
		document_set_integer(copy, "percent", 100 * progress->rows / progress->estimate);
	}
	return copy;
}

char *
progress_print_copy(const void *ctx, const json_t *copy)
{
	char share[32] = "";

	if (json_object_get(copy, "percent"))
		snprintf(share, sizeof(share), ", about %" PRId64 "%%", document_integer(copy, "percent"));
	return text_format(ctx, "%s (table %" PRId64 " of %" PRId64 "): %" PRId64 " rows%s",
					   document_text(copy, "table"), document_integer(copy, "number"),
					   document_integer(copy, "of"), document_integer(copy, "rows"), share);
}
