/* The type jsonb keeps a document's meaning, and not its text. */
#ifndef MODEL_VALUE_JSONB_H
#define MODEL_VALUE_JSONB_H

#include "base/text.h"
#include "model/value/value.h"

/* Appends a form that is the same for all spellings of the document, unless it is not one. */
bool jsonb_canonical(Buffer *out, Value value);

#endif
