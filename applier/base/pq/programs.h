/* Finds the installations of PostgreSQL on this machine. */
#ifndef BASE_PQ_PROGRAMS_H
#define BASE_PQ_PROGRAMS_H

#include <pwd.h>

#include "base/pq/pq.h"
#include "base/text.h"

/* The folders that may have its programs, the likeliest first. The server may be NULL. */
TextList programs_list_folders(const void *ctx, Pq *server);

/* The major version of the folder's pg_dump, or 0 if that cannot be run. */
long programs_find_version(const void *ctx, const char *folder);

/* What the program prints, or NULL. With no account, it runs as the caller. */
const char *programs_ask(const void *ctx, const struct passwd *account, const char *program,
						 const char *option);

#endif
