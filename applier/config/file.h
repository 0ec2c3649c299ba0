/* Reads and validates the configuration file. */
#ifndef CONFIG_FILE_H
#define CONFIG_FILE_H

#include "model/config.h"

/* Returns NULL, with ERROR_USAGE naming file, line and cause. Connects to nothing. */
Config *config_file_read(const void *ctx, const char *path, Error *error);

#endif
