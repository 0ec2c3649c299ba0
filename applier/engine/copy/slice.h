/* Writes some of a chunk's rows. */
#ifndef ENGINE_COPY_SLICE_H
#define ENGINE_COPY_SLICE_H

#include "engine/copy/overlay.h"
#include "engine/write/writer.h"
#include "model/copy/lines.h"

typedef struct Slice
{
	const Mapping *mapping;
	const Overlay *overlay; /* NULL if the stream has not written to the table */
	Refill refill;			/* under REFILL_INSERT, those that the stream may have written merge */
	const RowLines *rows;
	size_t offset;
	int count;
	Stamp stamp;
} Slice;

/* Gives the rows to the writer, and does not flush it. */
MUST_CHECK bool slice_write(const Slice *slice, Writer *writer, Error *error);

#endif
