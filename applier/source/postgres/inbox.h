/* Messages of a COPY that were read before anyone asked for them. */
#ifndef SOURCE_POSTGRES_INBOX_H
#define SOURCE_POSTGRES_INBOX_H

#include "base/pq/pq.h"
#include "base/text.h"

typedef struct Inbox Inbox;

/*
 * If warner is not NULL, the inbox also keeps the warnings raised in the server's C file of that
 * name.
 */
Inbox *inbox_new(const void *ctx, Pq *pq, const char *warner);

/*
 * Reads what has arrived, while there is room. It uses no talloc context, so any thread may call
 * it.
 */
void inbox_fill(Inbox *inbox);

/*
 * Works like pq_copy_get. If inbox_fill met an error or the end of the COPY, that is returned after
 * the messages that came before it.
 */
MUST_CHECK bool inbox_get(Inbox *inbox, int wait_ms, char **data, int *length, Error *error);

/* Returns the first byte of the next message, or 0 if none has arrived. */
char inbox_peek(Inbox *inbox);

/* Returns the warnings that came just before the last message, or NULL if none did. */
const TextList *inbox_warnings(const Inbox *inbox);

#endif
