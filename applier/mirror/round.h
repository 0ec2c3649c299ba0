/* What the files of the mirror share during one round. */
#ifndef MIRROR_ROUND_H
#define MIRROR_ROUND_H

#include "base/pq/pq.h"
#include "mirror/schema.h"
#include "model/config.h"

typedef struct Mirror
{
	Scope scope;
	const char *pg_dump;
	Pq *pq; /* to the target */
	Schema *source;
	json_t *refused; /* by key: why a build has failed, which is not tried again in this round */

	/* These are read anew for each pass, and belong to the target's schema. */
	Schema *target;
	json_t *records; /* of model/made.h, by key */
	json_t *roles;	 /* at the target, by name: whether each has all our privileges */
	Object **builds; /* those that take long, and so are made beside the stream */
	int nbuilds;
	TextList analyses; /* statements, which follow them */

	int changes;  /* in this pass */
	bool is_busy; /* a lock could not be got, so the round has to be repeated */
} Mirror;

/* Whether the role's code may run with our privileges. */
static inline bool
mirror_trusts(const Mirror *mirror, const char *role)
{
	return json_is_true(json_object_get(mirror->roles, role));
}

#endif
