/*
 * What no ALTER can change: a table's partitions, its generated columns, and the order of its
 * columns. The rows are moved into a new table or partition, in one transaction.
 */
#ifndef MIRROR_RESHAPE_H
#define MIRROR_RESHAPE_H

#include "mirror/action.h"

/* An ActionFunction for a root table of the source's. */
bool reshape_table(Action *action, void *root, Error *error);

#endif
