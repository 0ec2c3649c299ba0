/*
 * The note "leaves" of a description: by OID, the relations that store its rows. There may be
 * thousands, so they are sent and stored as patches. A patch has each leaf that is new or has
 * changed, and null for each that has gone.
 */
#ifndef MODEL_LEAVES_H
#define MODEL_LEAVES_H

#include "model/description.h"

/* NULL if there are none, or no description. */
json_t *leaves_of(const Description *table);

/* The patch from the old leaves to the new. Either may be NULL. */
json_t *leaves_compare(const void *ctx, json_t *old, json_t *new);
void leaves_apply(json_t *leaves, json_t *patch);

/* Takes them out of what description_save made, and returns its notes, which are then its own. */
json_t *leaves_omit(json_t *saved);

/* Gives the record of a change a patch in place of the new description's leaves. */
void leaves_abridge(json_t *record, const Description *old, const Description *new);

/* Undoes that, with the reader's own earlier description or NULL. It may return the table itself.
 */
const Description *leaves_restore(const void *ctx, const Description *table,
								  const Description *earlier);

/* Whether a patch has left it with other leaves than its sender had. */
bool leaves_are_unsure(const Description *table);

#endif
