#include "engine/monitor/progress.h"

#include <sys/param.h>

#include "base/log.h"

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
progress_describe_copy(const char *table, const CopyFigures *figures)
{
	json_t *copy = json_object();
	int64_t done = MIN(figures->done, COPY_ALL_DONE - 1);

	document_set_text(copy, "table", table);
	document_set_integer(copy, "number", figures->number);
	document_set_integer(copy, "of", figures->total);
	document_set_text(copy, "step", figures->step == COPY_STEP_PRUNE ? "pruning" : "loading");
	document_set_integer(copy, "rows", figures->rows);
	if (figures->estimate > 0)
		document_set_integer(copy, "estimated_rows", MAX(figures->estimate, figures->rows));
	document_set_integer(copy, "percent", 100 * done / COPY_ALL_DONE);
	if (done > 0)
		document_set_integer(copy, "seconds_left",
							 figures->elapsed_ms * (COPY_ALL_DONE - done) / done / 1000 + 1);
	return copy;
}

static void
print_time_left(char *text, size_t size, int64_t seconds)
{
	if (seconds < 120)
		snprintf(text, size, ", %" PRId64 " s left", seconds);
	else if (seconds < 7200)
		snprintf(text, size, ", %" PRId64 " min left", (seconds + 30) / 60);
	else
		snprintf(text, size, ", %" PRId64 " h left", (seconds + 1800) / 3600);
}

char *
progress_print_copy(const void *ctx, const json_t *copy)
{
	char amount[48] = "looking for lost rows";
	char left[48] = "";

	if (!document_is(copy, "step", "pruning"))
		snprintf(amount, sizeof(amount), "%" PRId64 " rows", document_integer(copy, "rows"));
	if (json_object_get(copy, "seconds_left"))
		print_time_left(left, sizeof(left), document_integer(copy, "seconds_left"));
	return text_format(ctx, "%s (table %" PRId64 " of %" PRId64 "): %s, about %" PRId64 "%%%s",
					   document_text(copy, "table"), document_integer(copy, "number"),
					   document_integer(copy, "of"), amount, document_integer(copy, "percent"),
					   left);
}

void
progress_publish(Stats *stats, const char *table, const CopyFigures *figures)
{
	json_t *copy = progress_describe_copy(table, figures);
	char *words = progress_print_copy(NULL, copy);

	log_progress("copying %s", words);
	talloc_free(words);
	json_decref(copy);
	stats_note_copy(stats, table, figures);
}
