/* Sizes as people type them, such as 64MB, "1.5 gb", 512M or 2GiB. */
#ifndef BASE_FORMAT_SIZE_H
#define BASE_FORMAT_SIZE_H

#include "base/memory.h"

#define MEGABYTE (INT64_C(1) << 20)
#define GIGABYTE (INT64_C(1) << 30)

/*
 * Each unit is 1024 of the one before, as in PostgreSQL. Returns NULL, or else what is wrong, as
 * the rest of a sentence that names the setting. That never quotes the text.
 */
const char *size_parse(const char *text, int64_t *bytes);

#endif
