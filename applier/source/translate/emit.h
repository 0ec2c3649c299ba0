/* Writes the records that model/record.h reads, for the streams that come in another format. */
#ifndef SOURCE_TRANSLATE_EMIT_H
#define SOURCE_TRANSLATE_EMIT_H

#include "base/buffer.h"
#include "model/record.h"

/* Appends that many of the number's low bytes, in network byte order. */
void emit_number(Buffer *out, uint64_t number, size_t bytes);

/*
 * These two put a length in front of what is written between them. Pass the result of the first to
 * the second.
 */
size_t emit_open(Buffer *out);
void emit_close(Buffer *out, size_t start);

void emit_begin(Buffer *out, Begin begin);
void emit_commit(Buffer *out, Position end);
void emit_table(Buffer *out, const char *json, size_t length);
void emit_row(Buffer *out, const Row *row);

/* Like emit_table, for a document. Takes the reference. */
void emit_document(Buffer *out, json_t *record);

/* Opens a row's record, in which its tuples are to follow. */
size_t emit_open_row(Buffer *out, char type, uint32_t oid, uint32_t partition, unsigned flags);

#endif
