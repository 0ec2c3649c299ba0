#include "drivers/clickhouse/lines.h"

#include "base/os/scratch_file.h"

static int
lines_free(ClickHouseLines *lines)
{
	if (lines->file)
		fclose(lines->file);
	return 0;
}

ClickHouseLines *
clickhouse_lines_new(const void *ctx)
{
	ClickHouseLines *lines = NEW(ctx, ClickHouseLines);

	lines->last = buffer_make(lines);
	talloc_set_destructor(lines, lines_free);
	return lines;
}

bool
clickhouse_lines_file(ClickHouseLines *lines, Error *error)
{
	if (lines->file == NULL && (lines->file = scratch_file_open(error)) == NULL)
		return false;
	if (fseeko(lines->file, 0, SEEK_END) != 0 ||
		fwrite(lines->last.data, 1, lines->last.length, lines->file) < lines->last.length ||
		fflush(lines->file) != 0)
		return scratch_file_fail(error);
	lines->filed += lines->last.length;
	*APPEND(lines, lines->ends, lines->nfiled) = lines->filed;
	lines->last.length = 0;
	return true;
}

bool
clickhouse_lines_read(const ClickHouseLines *lines, size_t offset, size_t length, Buffer *out,
					  Error *error)
{
	out->length = 0;

	char *data = buffer_reserve(out, length);

	out->length = length;
	if (offset >= lines->filed)
	{
		memcpy(data, lines->last.data + (offset - lines->filed), length);
		return true;
	}
	return (fseeko(lines->file, (off_t) offset, SEEK_SET) == 0 &&
			fread(data, 1, length, lines->file) == length) ||
		   scratch_file_fail(error);
}

bool
clickhouse_lines_each(const ClickHouseLines *lines, size_t from, ChunkVisitor visit, void *argument,
					  Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	Buffer chunk = buffer_make(ctx);

	for (int i = 0; i < lines->nfiled; i++)
	{
		if (lines->ends[i] <= from)
			continue;
		if (!clickhouse_lines_read(lines, from, lines->ends[i] - from, &chunk, error) ||
			!visit(argument, (Value){chunk.data, (int32_t) chunk.length}, error))
			return false;
		from = lines->ends[i];
	}
	from -= lines->filed;
	return from == lines->last.length ||
		   visit(argument, (Value){lines->last.data + from, (int32_t) (lines->last.length - from)},
				 error);
}
