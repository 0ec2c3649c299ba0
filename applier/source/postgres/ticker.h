/* A thread that calls a function at intervals, for what cannot wait while a worker is blocked. */
#ifndef SOURCE_POSTGRES_TICKER_H
#define SOURCE_POSTGRES_TICKER_H

#include "base/error.h"

#define TICKER_MS 200

typedef struct Ticker Ticker;

/* Returns the milliseconds until it is to be called again, or 0 for never. */
typedef int (*Tick)(void *argument);

/* The first tick comes at once. Freeing the ticker waits for its thread. */
Ticker *ticker_start(const void *ctx, Tick tick, void *argument, Error *error);

#endif
