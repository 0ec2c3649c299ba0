/*
 * A small summary of a table's keys, by which a later scan can tell whether one has gone. Each key
 * has a 64-bit hash, whose low bits choose a bucket, and each bucket is the XOR of its hashes.
 */
#ifndef MODEL_POLL_SKETCH_H
#define MODEL_POLL_SKETCH_H

#include "base/memory.h"

#define SKETCH_BUCKETS 256

/* With 16 written rows to a bucket, a delete passes for updates about once in 10^10 times. */
#define SKETCH_MAX_WRITTEN (16 * SKETCH_BUCKETS)

typedef struct Sketch
{
	uint64_t buckets[SKETCH_BUCKETS];
} Sketch;

/* Whether every key of an earlier sketch is that of an untouched row, or of one written since. */
bool sketch_accounts_for(const Sketch *earlier, const Sketch *untouched, const uint64_t *written,
						 int count);

char *sketch_print(const void *ctx, const Sketch *sketch);

/* Returns false if the text is not a sketch. */
bool sketch_parse(Sketch *sketch, const char *text);

#endif
