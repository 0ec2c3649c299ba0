/* What was being written when the target rejected it. */
#ifndef ENGINE_WRITE_FAULT_H
#define ENGINE_WRITE_FAULT_H

#include "base/text.h"

/* Rows are numbered from 1 within one piece of work. */
typedef struct RowRange
{
	int64_t first;
	int64_t last;
} RowRange;

typedef struct Fault
{
	RowRange rows; /* that were being written; first is 0 if none were */
	int64_t mapping_id;
	const char *label;	 /* of the one row at fault, if that is known */
	const char *token;	 /* names that row in a decision to skip it */
	bool may_be_skipped; /* under an allowance, but only by doing the work again */

	/* That row as it was to be written, and its values, which must be kept out of messages. */
	const char *contents;
	TextList values;
} Fault;

#endif
