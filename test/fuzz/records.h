/* For the fuzz targets whose output is the records that every read mode yields. */
#ifndef RECORDS_H
#define RECORDS_H

#include "base/buffer.h"
#include "fuzz.h"
#include "model/record.h"

static void
fuzz_check_records(const void *ctx, const Buffer *records)
{
	static Value space[2 * RECORD_MAX_COLUMNS];
	Record record;
	TableRecord table;
	Row row;
	Error error;

	for (const char *at = records->data; records->length && at < records->data + records->length;)
	{
		REQUIRE(record_next(&at, records->data + records->length, &record, &error));
		REQUIRE(!record_is_row(record) || record_row(record, &row, space, &error));
		REQUIRE(record.type != RECORD_TABLE || record_table(ctx, record, &table, &error));
	}
}

#endif
