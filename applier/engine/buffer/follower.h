/* The buffer as a stream: the functions of a StreamReader (source/source.h). */
#ifndef ENGINE_BUFFER_FOLLOWER_H
#define ENGINE_BUFFER_FOLLOWER_H

#include "engine/buffer/ledger.h"

/*
 * It reads the frames of that epoch, for that target's configuration. *head is how far the source
 * is known to have written, which shows whether the capture is behind.
 */
Stream *follower_open(const void *ctx, Ledger *ledger, Codec *codec, const Config *config,
					  int64_t epoch, const Position *head);
bool follower_start(Stream *stream, Position from, Error *error);
bool follower_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error);

#endif
