/* One row on its way in: how it is named when it is rejected, and whether it is to be left out. */
#ifndef ENGINE_WRITE_ARRIVAL_H
#define ENGINE_WRITE_ARRIVAL_H

#include "engine/write/fault.h"
#include "engine/write/table_writer.h"
#include "model/decision.h"

typedef struct Arrival
{
	const TableWriter *table;
	const Value *values; /* that identify it */
	int64_t number;		 /* in its table and transaction; 0 in a copy */
	const Value *new;	 /* of a change; NULL for a delete, and in a copy */
	const Value *whole;	 /* the new row, of a change or a copy, if all of it is to be written */
	const Row *change;	 /* NULL in a copy */
} Arrival;

/* Whether the decision, which may be NULL, names it as a row to skip. */
bool arrival_is_skipped(const Arrival *arrival, const Decision *decision);

/* Whether it would be rejected, as far as that is known without sending it. */
bool arrival_is_hopeless(const Arrival *arrival, const json_t *refused);

/* Notes that a rejected row is left out, if an allowance of the decision covers it. */
bool arrival_use_allowance(const Arrival *arrival, const Decision *decision);

/* Names it as the row at fault. */
void arrival_blame(const void *ctx, const Arrival *arrival, const Decision *decision, Fault *fault);

#endif
