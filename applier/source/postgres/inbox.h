/* Messages of a COPY that were read before anyone asked for them. */
#ifndef SOURCE_POSTGRES_INBOX_H
#define SOURCE_POSTGRES_INBOX_H

#include "base/pq/pq.h"
#include "base/text.h"

typedef struct Inbox Inbox;

/* It keeps the warnings that the server raises in that source file, unless that is NULL. */
Inbox *inbox_new(const void *ctx, Pq *pq, const char *warner);

/*
 * Takes in what has arrived, while there is room. Allocates from no context, for any thread's use.
 */
void inbox_fill(Inbox *inbox);

/* As pq_copy_get. What inbox_fill met, the COPY's end or an error, comes in its turn. */
MUST_CHECK bool inbox_get(Inbox *inbox, int wait_ms, char **data, int *length, Error *error);

/* Those that came just before the message last got; NULL if none did. */
const TextList *inbox_warnings(const Inbox *inbox);

#endif
