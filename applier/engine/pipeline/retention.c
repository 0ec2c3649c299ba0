#include "engine/pipeline/retention.h"

#include <sys/param.h>

#include "base/format/size.h"

#define DEFAULT_LIMIT (32 * GIGABYTE)

int64_t
retention_limit(const Config *config, const SlotState *slot)
{
	int64_t wanted = config->max_retained_wal;

	if (wanted < 0 || config->read_mode->polls || slot->is_buffer)
		return -1;
	if (slot->limit < 0)
		return wanted ? wanted : DEFAULT_LIMIT;

	/* The margin is for the WAL that is written before anyone looks again. */
	int64_t below_server = MAX(slot->limit - slot->limit / 10, LEAST_RETAINED_WAL);

	return wanted ? MIN(wanted, below_server) : below_server;
}

/* The oldest change that the target lacks was appended no sooner than it was last complete. */
static void
add_cover(json_t *report, const SlotState *slot)
{
	const json_t *lag = json_object_get(report, "lag_seconds");
	int64_t left = slot->window / 1000000 - (int64_t) json_number_value(lag);

	if (slot->window < 0 || lag)
		json_object_set_new(report, "retention_seconds",
							slot->window < 0 ? json_null() : json_integer(MAX(left, 0)));
}

void
retention_report(json_t *report, const Config *config, const SlotState *slot)
{
	int64_t limit = retention_limit(config, slot);

	if (slot->is_buffer && slot->exists)
		add_cover(report, slot);
	if (config->read_mode->polls || slot->is_buffer)
		return;
	json_object_set_new(report, "max_retained_bytes",
						limit < 0 ? json_null() : json_integer(limit));
	document_set_flag(report, "slot_given_up", slot->given_up);
}

void
retention_ask_source(json_t *report, const Pipeline *pipeline)
{
	Error ignored;
	SlotState slot;
	Source *source = pipeline_open_source(NULL, pipeline, &ignored);

	if (source && pipeline->mode->setup.inspect_slot(source, &slot, &ignored))
		retention_report(report, pipeline->scope.config, &slot);
	talloc_free(source);
}
