/*
 * Lets the kernel pack a backlog of small transactions into full TCP segments.
 *
 * Each commit must be sent at once (see output_commit()), and a segment for each is a third of the
 * cost of decoding them. A corked socket keeps its bytes in order, and for 200 ms at most.
 */
#ifndef DRIFTLINE_CORK_H
#define DRIFTLINE_CORK_H

#include "replication/logical.h"

/* On a replication connection, call it before each commit is sent. */
extern void cork_adjust(ReorderBufferTXN *txn);

extern void cork_remove(void);

#endif
