/* For the commands that write YAML. */
#ifndef CONFIG_WRITE_H
#define CONFIG_WRITE_H

#include <sys/types.h>

#include "base/error.h"

#define CONFIG_SHARED_MODE 0666
#define CONFIG_PRIVATE_MODE 0600

/* The text as a YAML value, in quotes if it needs them. */
const char *config_write_quote(const void *ctx, const char *text);

/* The same, such that nothing in it is taken for a variable. */
const char *config_write_literal(const void *ctx, const char *text);

/* Leaves the whole text at the path, or what was there before. */
MUST_CHECK bool config_write_file(const char *path, const char *text, mode_t mode, Error *error);

#endif
