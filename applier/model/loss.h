/*
 * A driver's note that the target has lost rows which it had accepted. The note is stored in the
 * state, because the evidence may vanish. It stops the target until those tables are scheduled for
 * a copy.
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
