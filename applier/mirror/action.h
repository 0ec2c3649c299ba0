/*
 * One transaction at the target, which takes some objects down and makes others. What depends on an
 * object is taken down with it, and is put back before the commit: as the source now has it, or if
 * it is the user's, as it was.
 */
#ifndef MIRROR_ACTION_H
#define MIRROR_ACTION_H

#include "mirror/round.h"

typedef struct Action Action;

/* With is_thorough, the first attempt has been refused, and this one may take more down. */
typedef bool (*ActionFunction)(Action *action, void *argument, Error *error);

struct Action
{
	Mirror *mirror;
	bool is_thorough;
	bool may_be_thorough; /* the function sets this if a second attempt would differ */
	bool only_drops;	  /* so it refuses to take down what could not be put back */

	Object **removed; /* of the target's */
	int nremoved;
	Object **made;
	int nmade;
	Relation *rekeyed; /* a table at the target that has lost its key, or NULL */
	json_t *records;
};

/*
 * Sets subject->failure if the target refuses, or mirror->is_busy if a table is locked; neither is
 * an error.
 */
MUST_CHECK bool action_run(Mirror *mirror, Object *subject, ActionFunction run, void *argument,
						   Error *error);

/* Takes down an object of the target's, unless that is a table with rows, and all that needs it. */
MUST_CHECK bool action_remove(Action *action, Object *object, Error *error);

/* Makes a source's object, with its owner and its grants. */
MUST_CHECK bool action_make(Action *action, Object *object, Error *error);

/* The same by another statement. */
MUST_CHECK bool action_make_by(Action *action, Object *object, const char *sql, Error *error);

/* The owner of a table, of either database, if its statements need the sandbox; or NULL. */
const char *action_role(const Mirror *mirror, const Relation *relation);

/* Whether a source's object has to wait for rows, and whether it is made beside the stream. */
bool action_must_wait(const Object *object);
bool action_is_slow(const Mirror *mirror, const Object *object);

/* Has statistics gathered beside the stream. */
void action_analyze(Mirror *mirror, Relation *relation);

#endif
