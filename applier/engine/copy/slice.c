#include "engine/copy/slice.h"

bool
slice_write(const Slice *slice, Writer *writer, Error *error)
{
	int ncolumns = slice->mapping->source->ncolumns;
	Value *row = NEW_ARRAY(NULL, Value, ncolumns);
	Buffer text = buffer_make(row);
	Buffer key = buffer_make(row);
	size_t offset = slice->offset;
	bool ok = true;

	writer_stamp(writer, slice->stamp);
	for (int i = 0; ok && i < slice->count; i++)
	{
		RowLine line = row_lines_next(slice->rows, &offset);

		if (!(ok = row_line_parse(line.text, &text, row, ncolumns, error)))
			break;

		Overlaid overlaid =
			slice->overlay ? overlay_apply(slice->overlay, row, &key) : OVERLAID_NOT;
		bool may_be_there = line.is_young || overlaid == OVERLAID_PATCHED;

		if (overlaid != OVERLAID_DROPPED)
			ok = writer_load(writer, slice->mapping,
							 slice->refill == REFILL_INSERT && may_be_there ? REFILL_MIRROR
																			: slice->refill,
							 row, error);
	}
	talloc_free(row);
	return ok;
}
