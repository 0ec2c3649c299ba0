/* The objects of capture.sql, which the read mode pgoutput keeps in the source database. */
#ifndef SOURCE_POSTGRES_CAPTURE_H
#define SOURCE_POSTGRES_CAPTURE_H

#include "source/postgres/server.h"

#define CAPTURE_PUBLICATIONS "driftline_keyed,driftline_keyless"

/* The SQL that installs them for the connection's role. */
const char *capture_script(Source *source);

/* Whether they are all in place and, if for_slot is set, have been since the slot was made. */
MUST_CHECK bool capture_is_intact(Server *server, bool for_slot, bool *intact, Error *error);

/* Sets *key to the one that signals are signed with, or to NULL if version 1 is installed. */
MUST_CHECK bool capture_read_key(Server *server, const void *ctx, const char **key, Error *error);

MUST_CHECK bool capture_preflight(Server *server, json_t *problems, Error *error);
MUST_CHECK bool capture_preflight_table(Server *server, const Description *table, json_t *problems,
										Error *error);
MUST_CHECK bool capture_install(Server *server, Error *error);

/*
 * Has the selected tables published, now and as they appear. A later call mends any that is not.
 * It first upgrades the objects of an earlier release, if the role may.
 */
bool capture_enrol(Source *source, Error *error);

/*
 * Makes the source describe tables in the stream. They are given as the text of an array, or as
 * NULL for all.
 */
MUST_CHECK bool capture_look(Server *server, const char *tables, Error *error);

/* Undoes capture_enrol, and removes the objects after the last slot. Serves any read mode. */
bool capture_withdraw(Source *source, Error *error);

#endif
