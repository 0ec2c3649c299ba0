/* The lines of a Hive table's files, and the rows that they add up to. */
#ifndef DRIVERS_HIVE_LINES_H
#define DRIVERS_HIVE_LINES_H

#include "base/buffer.h"
#include "model/table.h"
#include "model/value/value.h"

/* A serial is in hex and of one width, so that as text the later is the greater. */
#define HIVE_SERIAL_DIGITS 16

/*
 * A field starts with one of these. Hive's own escapes differ between versions, and it has no way
 * to say that a value is unchanged.
 */
#define HIVE_PLAIN "="
#define HIVE_HEX "#"
#define HIVE_NULL "~"
#define HIVE_UNCHANGED "-"

typedef enum HiveKind
{
	HIVE_PUT = 'P',	   /* the row exists, with these fields */
	HIVE_AMEND = 'A',  /* if it exists, it has them */
	HIVE_DELETE = 'D', /* has no fields */
} HiveKind;

typedef struct HiveLine
{
	int64_t serial;
	HiveKind kind;
	Value row; /* the same in all lines of one row: its key, or else any unique text */
	Value *fields;
	int nfields;
} HiveLine;

/* lines.c. Both take the line's end for a part of it. */
void hive_line_print(Buffer *out, const HiveLine *line);

/* Takes room for nfields, and leaves their number there. Returns false if the text is no line. */
bool hive_line_parse(const char *text, size_t length, HiveLine *line);

/* The row of a line with these fields, in a table that has a key. It replaces the buffer's text. */
Value hive_line_row(Buffer *out, const TargetTable *shape, const Value *fields);

/*
 * fold.c: does what the view does, in bounded memory. Lines come in order, all of one width.
 */
typedef struct HiveFold HiveFold;
typedef bool (*HiveRowVisitor)(void *argument, HiveLine *row, Error *error);

#define HIVE_FOLD_BYTES ((size_t) 64 * 1024 * 1024)

/* With is_unique, a second line for a row is an ERROR_REJECTED. */
HiveFold *hive_fold_new(const void *ctx, int nfields, size_t memory, bool is_unique);
MUST_CHECK bool hive_fold_add(HiveFold *fold, const HiveLine *line, Error *error);

/* Visits each row that exists, with the serial of its last line. */
MUST_CHECK bool hive_fold_finish(HiveFold *fold, HiveRowVisitor visit, void *argument,
								 Error *error);

#endif
