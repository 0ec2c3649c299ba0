#include "engine/pipeline/retention.h"

#include <sys/param.h>

#include "base/format/size.h"

#define DEFAULT_LIMIT (32 * GIGABYTE)

int64_t
retention_limit(const Config *config, const SlotState *slot)
{
	int64_t wanted = config->max_retained_wal;

	if (wanted < 0 || config->read_mode->polls)
		return -1;
	if (slot->limit < 0)
		return wanted ? wanted : DEFAULT_LIMIT;

	/* The margin is for the WAL that is written before anyone looks again. */
	int64_t below_server = MAX(slot->limit - slot->limit / 10, LEAST_RETAINED_WAL);

	return wanted ? MIN(wanted, below_server) : below_server;
}
