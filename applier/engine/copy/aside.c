#include "engine/copy/aside.h"

#include "base/log.h"
#include "base/os/thread.h"
#include "engine/copy/copy_workers.h"

struct Aside
{
	const Pipeline *pipeline;
	Target *target;
	Writer *writer;

	Step deletion; /* its table is NULL until it has been started */
	pthread_t thread;
	bool is_busy;
	bool ok;
	Error error;
};

static int
aside_close(Aside *aside)
{
	if (aside->is_busy)
		pthread_join(aside->thread, NULL);
	return 0;
}

Aside *
aside_open(const void *ctx, const Session *session)
{
	const Pipeline *pipeline = session->pipeline;
	Aside *aside = NEW(ctx, Aside);

	if (!pipeline->driver->share_claim ||
		!(aside->target = copy_workers_connect(aside, pipeline, session->target, &aside->error)))
	{
		talloc_free(aside);
		return NULL;
	}
	aside->pipeline = pipeline;
	aside->writer =
		writer_new(aside, pipeline->scope, aside->target, session->source->unchecked_text);
	talloc_set_destructor(aside, aside_close);
	return aside;
}

static void *
make_room(void *argument)
{
	Aside *aside = argument;
	const Driver *driver = aside->pipeline->driver;
	bool is_staged = false;

	log_set_target(aside->pipeline->scope.target->name);
	aside->ok = driver->begin(aside->target, false, &aside->error) &&
				(!driver->stage || aside->deletion.nbounds > 0 ||
				 driver->stage(aside->target, aside->deletion.before, &is_staged, &aside->error)) &&
				(is_staged || driver->run(aside->target, &aside->deletion, &aside->error));
	return NULL;
}

static void *
commit(void *argument)
{
	Aside *aside = argument;

	log_set_target(aside->pipeline->scope.target->name);
	aside->ok = aside->pipeline->driver->commit(aside->target, &aside->error);
	return NULL;
}

static void
start(Aside *aside, void *(*work)(void *) )
{
	aside->ok = false;
	aside->is_busy = thread_start(&aside->thread, work, aside, &aside->error);
}

bool
aside_is_ready(Aside *aside, const Mapping *mapping)
{
	if (aside->deletion.before == NULL)
	{
		aside->deletion = (Step){STEP_DELETE, mapping->id, table_copy(aside, mapping->table),
								 .spares_readers = true};
		mapping_add_bound(aside, mapping, &aside->deletion.bounds, &aside->deletion.nbounds);
		start(aside, make_room);
	}
	if (aside->is_busy && pthread_tryjoin_np(aside->thread, NULL) == 0)
		aside->is_busy = false;
	return !aside->is_busy;
}

bool
aside_check(const Aside *aside, Error *error)
{
	if (!aside->ok)
		*error = aside->error;
	return aside->ok;
}

bool
aside_write(Aside *aside, const Slice *slice, bool is_last, Error *error)
{
	if (!aside_check(aside, error))
		return false;
	writer_begin(aside->writer, NULL, NULL, 0);

	bool ok = slice_write(slice, aside->writer, error) && writer_flush(aside->writer, error);

	writer_forget(aside->writer);
	if (ok && is_last)
		start(aside, commit);
	return ok;
}
