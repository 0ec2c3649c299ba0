/* Rows in the text format of PostgreSQL's COPY. */
#ifndef MODEL_VALUE_COPY_TEXT_H
#define MODEL_VALUE_COPY_TEXT_H

#include "base/buffer.h"
#include "base/error.h"
#include "model/value/value.h"

/* Splits a line that a server wrote, undoing its escapes in place. */
MUST_CHECK bool copy_text_parse(char *line, size_t length, Value *values, int count, Error *error);

void copy_text_add(Buffer *out, Value value);

#endif
