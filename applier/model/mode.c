#include "model/mode.h"

#include <time.h>

#include "model/value/moment.h"

#define INSTANT "timestamp with time zone"

const ModeColumnInfo mode_columns[MODE_COLUMNS] = {
	[MODE_DELETED_AT] = {"_deleted_at", MODE_SOFT_DELETE, ORIGIN_ENDED, INSTANT},
	[MODE_CHANGED_AT] = {"_changed_at", MODE_SOFT_DELETE, ORIGIN_BEGAN, INSTANT},
	[MODE_VALID_FROM] = {"_valid_from", MODE_HISTORY, ORIGIN_BEGAN, INSTANT},
	[MODE_VALID_TO] = {"_valid_to", MODE_HISTORY, ORIGIN_ENDED, INSTANT},
	[MODE_LSN] = {"_lsn", MODE_HISTORY, ORIGIN_LSN, "bigint"},
};

const char *
mode_name(RowMode mode)
{
	static const char *const names[] = {
		[MODE_MIRROR] = "mirror", [MODE_SOFT_DELETE] = "soft_delete", [MODE_HISTORY] = "history"};

	return names[mode];
}

RowMode
mode_of(const TargetTable *table)
{
	if (table_has_origin(table, ORIGIN_LSN))
		return MODE_HISTORY;
	return table_has_origin(table, ORIGIN_ENDED) ? MODE_SOFT_DELETE : MODE_MIRROR;
}

char *
mode_print_stamp(const void *ctx, Stamp stamp, Origin origin)
{
	if (origin == ORIGIN_LSN)
		return text_format(ctx, "%" PRIu64, stamp.position);

	time_t seconds = (time_t) (stamp.time / SECOND);
	int fraction = (int) (stamp.time % SECOND);
	int digits = 6;
	struct tm parts = {0};

	gmtime_r(&seconds, &parts);
	for (; digits > 0 && fraction % 10 == 0; digits--)
		fraction /= 10;
	return text_format(ctx, "%04d-%02d-%02d %02d:%02d:%02d%s%.*d+00", parts.tm_year + 1900,
					   parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
					   digits > 0 ? "." : "", digits, fraction);
}
