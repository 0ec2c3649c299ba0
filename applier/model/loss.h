/*
 * A driver's note that the target has lost rows which it had taken. The note is in the state, where
 * it outlasts its evidence, and it stops the target until those tables are due to be copied again.
 */
#ifndef MODEL_LOSS_H
#define MODEL_LOSS_H

#include "model/table.h"

#define KEY_LOSS "loss/"

/* The key of the note for that table, or with NULL for all tables. */
char *loss_key(const void *ctx, const TargetTable *table);

/* The note. Its reason is worded as an error's message. */
char *loss_print(const void *ctx, const char *reason);

#endif
