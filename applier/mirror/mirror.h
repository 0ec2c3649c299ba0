/*
 * "schema: full": makes a PostgreSQL target's schema that of the source, apart from the tables and
 * columns themselves, which the strategies rule.
 *
 * A round reads the source's schema once. It then reads the target's and mends the differences, in
 * passes, until a pass changes nothing. It goes by what the two databases have, and not by the DDL
 * that led there, so whatever was missed or has been dropped at the target is put right.
 *
 * The mirror has connections of its own. Only mirror_apply needs the applier to stand still.
 */
#ifndef MIRROR_MIRROR_H
#define MIRROR_MIRROR_H

#include "base/pq/pq.h"
#include "model/catalog.h"

typedef struct Mirror Mirror;

/* pg_dump is its path, from an earlier round; or NULL. This connects to nothing. */
Mirror *mirror_new(const void *ctx, Scope scope, const char *pg_dump);
const char *mirror_pg_dump(const Mirror *mirror);

MUST_CHECK bool mirror_read_source(Mirror *mirror, Error *error);
MUST_CHECK bool mirror_read_target(Mirror *mirror, Error *error);

typedef struct MirrorPass
{
	bool has_changed; /* so the target has to be read again */
	bool is_cut;	  /* it has stopped early, to let the stream go on */
	bool has_builds;  /* call mirror_build next */
	bool is_busy;	  /* a table was locked, so another round is needed */
} MirrorPass;

/*
 * One pass. The target must have applied all that the source had committed when it was read. The
 * unsettled are the ids of the mappings that have changed since before that, as keys.
 */
MUST_CHECK bool mirror_apply(Mirror *mirror, const Catalog *catalog, const json_t *unsettled,
							 MirrorPass *pass, Error *error);

/* Builds indexes, validates constraints and the like. Rows may be written meanwhile. */
MUST_CHECK bool mirror_build(Mirror *mirror, MirrorPass *pass, Error *error);

/* In place of mirror_apply, for a report. It writes nothing. */
void mirror_compare(Mirror *mirror, const Catalog *catalog);

/*
 * After either, appends {"object", "reason", "state"} for each difference. The state is "left_out"
 * by the rules, "deferred" until the cut-over, "waiting" for a table, or "different".
 */
void mirror_report(const Mirror *mirror, json_t *objects);

/* For "check": adds the roles and extensions that the target lacks (model/problem.h). */
MUST_CHECK bool mirror_preflight(const void *ctx, Scope scope, json_t *problems, Error *error);

/*
 * For a cut-over. The first makes what was deferred, and commits it with the statement. The second
 * takes that away from a former source, once both have been read.
 */
MUST_CHECK bool mirror_complete(Mirror *mirror, const char *statement, Error *error);
MUST_CHECK bool mirror_silence(Mirror *mirror, const Catalog *catalog, Error *error);

#endif
