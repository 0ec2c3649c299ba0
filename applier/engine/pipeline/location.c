#include "engine/pipeline/location.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *places; /* by the name of the target */

static bool
take_place(const char *name, const char *place, Error *error)
{
	const char *other;
	json_t *theirs;

	if (places == NULL)
		places = json_object();
	json_object_del(places, name);
	json_object_foreach(places, other, theirs)
		if (text_equal(json_string_value(theirs), place))
			return error_set(error, ERROR_FAILED, "targets \"%s\" and \"%s\" are the same database",
							 other, name) ||
				   error_hint(error,
							  "Their URLs lead to one place. Give each a database of its own.");
	document_set_text(places, name, place);
	return true;
}

bool
place_require_own(const Pipeline *pipeline, const Source *source, Target *target, Error *error)
{
	if (target->driver->locate == NULL)
		return true;

	void *ctx = memory_context(NULL);
	const char *place = target->driver->locate(target, ctx, error);
	bool ok = place != NULL;

	if (ok && source && strstr(place, source->place))
		ok =
			error_set(error, ERROR_FAILED, "the target is the source database itself%s",
					  source->is_standby ? ", or its primary" : "") ||
			error_hint(
				error, "Give the target a database of its own.%s",
				source->is_standby
					? " If its server is a copy of the primary's files, give it a new timeline: start it once with standby.signal, promote it, and run CHECKPOINT."
					: "");
	else if (ok)
	{
		pthread_mutex_lock(&lock);
		ok = take_place(pipeline->scope.target->name, place, error);
		pthread_mutex_unlock(&lock);
	}
	talloc_free(ctx);
	return ok;
}

void
place_forget(const char *target)
{
	pthread_mutex_lock(&lock);
	json_object_del(places, target);
	pthread_mutex_unlock(&lock);
}
