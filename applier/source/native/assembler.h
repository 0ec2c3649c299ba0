/*
 * The extension's stream, with large transactions read while they are in progress.
 *
 * That spares the source from spilling them to its disk. Their blocks wait here instead, and are
 * delivered at the commit, so that readers see only whole transactions in the order of commits.
 */
#ifndef SOURCE_NATIVE_ASSEMBLER_H
#define SOURCE_NATIVE_ASSEMBLER_H

#include "source/source.h"

Stream *assembler_open(Source *source, const void *ctx, bool scratch, Error *error);
bool assembler_start(Stream *stream, Position from, Error *error);
bool assembler_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error);
bool assembler_confirm(Stream *stream, Position durable, bool ask_position, Error *error);

#endif
