#include "engine/upkeep/builder.h"

#include "base/failpoint.h"

struct Builder
{
	Session *session;
	const Pipeline *pipeline;
	Target *own; /* NULL until it is needed */

	TargetTable *table;
	IndexSet *set;
};

Builder *
builder_new(Session *session)
{
	Builder *builder = NEW(NULL, Builder);

	*builder = (Builder){session, session->pipeline};
	return builder;
}

static bool
build(const Builder *builder, Target *target, Error *error)
{
	const Driver *driver = target->driver;
	IndexSet *set = builder->set;

	if (set && !driver->keep_indexes(target, set, error))
		return false;
	if (set && set->has_grown)
		failpoint("index-built");
	return (set && !set->needs_analysis) || driver->analyze(target, builder->table, error) ||
		   (set && error->kind == ERROR_REJECTED);
}

static bool
build_beside(void *argument, Error *error)
{
	Builder *builder = argument;

	if (!builder->own && !(builder->own = pipeline_open_target(builder, builder->pipeline, error)))
		return false;
	if (build(builder, builder->own, error))
		return true;
	TALLOC_FREE(builder->own);
	return false;
}

bool
builder_start(Builder *builder, const Mapping *mapping, IndexSet *set, bool *is_beside,
			  Error *error)
{
	Session *session = builder->session;

	talloc_free(builder->table);
	builder->table = table_copy(builder, mapping->table);
	builder->set = set;
	if (!builder->pipeline->driver->capabilities->builds_online)
	{
		*is_beside = false;
		return build(builder, session->target, error);
	}
	return *is_beside = side_start(session->side, mapping->id, build_beside, builder, error);
}

void
builder_rest(Builder *builder)
{
	TALLOC_FREE(builder->own);
}
