/*
 * A row change in the table's column order, whichever format it is bound for.
 */
#ifndef DRIFTLINE_ROW_H
#define DRIFTLINE_ROW_H

#include "stream/tables.h"

/* The compact format writes a negative state in place of a value's length. */
typedef enum FieldState
{
	FIELD_PRESENT = 0,
	FIELD_NULL = -1,
	FIELD_ABSENT = -2,
	FIELD_UNKNOWN = -3,
} FieldState;

typedef struct Field
{
	FieldState state;
	Datum value;
} Field;

typedef struct Row
{
	const Source *source;
	RecordType type;
	Field *old; /* NULL if there is no such tuple */
	Field *new;
	bool keyless;
	bool rewrite;
} Row;

/* The row borrows its values from the change. */
extern Row row_read(const Source *source, Relation relation, ReorderBufferChange *change);

extern void row_write(Output *output, const Row *row);

#endif
