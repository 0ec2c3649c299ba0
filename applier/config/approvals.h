/* The files of approvals that are kept beside migrations. engine/pause/approval.h has their
 * entries. */
#ifndef CONFIG_APPROVALS_H
#define CONFIG_APPROVALS_H

#include "base/document.h"
#include "config/node.h"
#include "model/config.h"

/* The configuration's key "approvals". */
MUST_CHECK bool approvals_read_places(Reader *reader, const Node *node, Config *config);

/* Adds those of every file in the configuration's places. One that is at fault hides no other. */
bool approvals_read(const Config *config, json_t *approvals, Error *error);

/* Adds those of one file, unless the list has them already. */
MUST_CHECK bool approvals_read_file(const char *path, json_t *approvals, Error *error);

/* Whether approvals_read finds the file. */
bool approvals_are_found(const Config *config, const char *path);

/* The file that goes with a migration. */
char *approvals_path(const void *ctx, const char *migration);

/* Adds entries to a file, which it creates if need be. They expire after some weeks. */
MUST_CHECK bool approvals_add(const char *path, const json_t *entries, Error *error);

#endif
