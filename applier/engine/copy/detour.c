#include "engine/copy/detour.h"

#include "engine/copy/aside.h"
#include "engine/copy/delta.h"

bool
detour_open(const Task *task, const Pass *pass, const Mapping *mapping, Error *error)
{
	Attempt *attempt = task->job->attempt;

	if (mapping->source->nkey > 0 || mapping->table->nkey > 0 ||
		mode_of(mapping->table) != MODE_MIRROR || task->job->avoids_aside || pass->planning)
		return true;
	attempt->track->aside = aside_open(attempt->track, pass->session);
	if (!attempt->track->aside && pass->state->target->driver->look_up &&
		task->chunk->estimate <= DELTA_MAX_ROWS && !(attempt->delta = delta_open(attempt, error)))
		return false;
	attempt->goes_aside = attempt->track->aside || attempt->delta;
	return true;
}

/* After a failure of the other connection, or if it has had to make way. */
static bool
abandon_aside(Job *job, bool *is_void, const Error *error)
{
	const Aside *aside = job->attempt->track->aside;

	/* A server with no room for both the old rows and the new would fail every attempt. */
	if (aside && error->kind != ERROR_REJECTED &&
		!text_starts_with(error->code, SQLSTATE_RESOURCES))
		return false;
	job->avoids_aside |= aside != NULL;
	return *is_void = true;
}

bool
detour_write(Job *job, const Slice *slice, bool is_last, bool *is_void, Error *error)
{
	Delta *delta = job->attempt->delta;
	Aside *aside = job->attempt->track->aside;

	if (delta == NULL)
		return (aside && aside_write(aside, slice, is_last, error)) ||
			   abandon_aside(job, is_void, error);
	if (!delta_add(delta, slice, job->shared->session->writer, is_void, error))
		return false;
	job->avoids_aside |= *is_void;
	return true;
}

bool
detour_end(Job *job, Pass *pass, const Mapping *mapping, bool *is_void, Error *error)
{
	Delta *delta = job->attempt->delta;
	const Aside *aside = job->attempt->track->aside;

	if (delta == NULL && (!aside || !aside_check(aside, error)))
		return abandon_aside(job, is_void, error);

	/* An Aside has committed. A Delta is part of the work, so a second pass needs it again. */
	if (delta == NULL)
		detour_close(job->attempt);
	else if (!delta_apply(delta, pass, mapping, is_void, error))
		return false;
	job->avoids_aside |= *is_void;
	return true;
}

void
detour_close(Attempt *attempt)
{
	TALLOC_FREE(attempt->track->aside);
	TALLOC_FREE(attempt->delta);
	attempt->goes_aside = false;
}
