#include "command/cutover/way_back.h"

#include "command/drop/drop.h"
#include "command/dry_run/dry_run.h"
#include "engine/apply/work.h"
#include "engine/state/cutover.h"
#include "engine/worker/attach.h"
#include "mirror/mirror.h"
#include "model/problem.h"

struct WayBack
{
	Worker worker;
	Digest fingerprint; /* of the new database's catalog, when its tables were described */
};

const char *
way_back_choose_read_mode(Pq *target, const char *wanted, Error *error)
{
	if (!pq_run(
			target,
			"SELECT FROM pg_available_extensions WHERE name = 'driftline' AND "
			"coalesce(current_setting('output_plugin_libraries', true) ~ '\\mdriftline\\M', true)",
			error))
		return NULL;
	return pq_rows(target) > 0 ? wanted : "pgoutput";
}

bool
way_back_preflight(Pq *target, json_t *problems, Error *error)
{
	if (!pq_run(target, "SELECT WHERE current_setting('wal_level') <> 'logical'", error))
		return false;
	if (pq_rows(target) > 0)
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "the way back needs the target's wal_level to be logical"),
					 "At the target, run: ALTER SYSTEM SET wal_level = logical; and restart it.");
	return true;
}

/* Sets *is_live if the pipeline has state that no cut-over has left behind. */
static bool
read_step(const Pipeline *pipeline, CutoverStep *step, bool *is_live, Error *error)
{
	SCOPED Target *target = pipeline_open_target(NULL, pipeline, error);
	const State *state = target ? state_fetch(target, target, false, error) : NULL;
	CutoverState cutover;

	if (!state || !cutover_state_fetch(target, target, &cutover, error))
		return false;
	*step = cutover.step;
	*is_live =
		state->head.exists && cutover.step != CUTOVER_STANDBY && cutover.step != CUTOVER_DONE;
	return true;
}

static bool
stand_by(const Pipeline *pipeline, Error *error)
{
	SCOPED Target *target = pipeline_open_target(NULL, pipeline, error);

	return target && pipeline_claim_target(target, ERROR_FAILED, error) &&
		   cutover_state_store(target, &(CutoverState){CUTOVER_STANDBY}, error);
}

WayBack *
way_back_prepare(const void *ctx, const Pipeline *pipeline, Pq *target, Error *error)
{
	WayBack *way_back = NEW(ctx, WayBack);
	CutoverStep step;
	Dropped dropped;
	bool is_live;

	way_back->worker = (Worker){pipeline, .session = NEW(way_back, Session)};
	way_back->worker.session->pipeline = pipeline;
	if (read_step(pipeline, &step, &is_live, error) &&
		(!is_live ||
		 error_set(error, ERROR_FAILED, "pipeline \"%s\" is in use",
				   pipeline->scope.config->name) ||
		 error_hint(error, "Name another file, or run \"driftline drop\" with that one.")) &&
		(step == CUTOVER_NONE || drop_run(pipeline, &dropped, error)) &&
		stand_by(pipeline, error) &&
		(pipeline->mode->setup.script ||
		 pq_run(target, "CREATE EXTENSION IF NOT EXISTS driftline SCHEMA pg_catalog", error)) &&
		attach_session(&way_back->worker, error))
		return way_back;
	talloc_free(way_back);
	error_format_outer(error, "could not set up the way back");
	return NULL;
}

static Occupant
look_past(void *argument, const TargetTable *name)
{
	(void) argument;
	(void) name;
	return (Occupant){0};
}

/* The old database has every table and type, and is still the application's, so no step is run on
 * it. */
static bool
run_adoption(Pass *pass, void *argument, Error *error)
{
	const Descriptions *tables = argument;
	Planner *planner = pass->planner;
	Catalog *catalog = pass->state->catalog;
	Target *target = pass->state->target;

	for (Mapping *mapping; (mapping = catalog_next(catalog, NULL));)
		catalog_remove(catalog, mapping);
	planner->look = look_past;
	for (int i = 0; i < tables->count; i++)
	{
		plan_found(planner, tables->items[i], false);
		if (planner->pending.count > 0)
			return error_set(error, ERROR_FAILED, "the way back would pause: %s",
							 planner->pending.items[0].what);
		for (int s = 0; s < planner->steps.count; s++)
			if (planner->steps.items[s].kind == STEP_TYPES &&
				!target->driver->adopt_types(target, planner->steps.items[s].types, error))
				return false;
	}
	planner->steps.count = planner->decided.count = 0;
	CATALOG_EACH(mapping, catalog)
		mapping_end_copy(mapping);
	pass->state->head.scan = SCAN_NONE;
	return true;
}

bool
way_back_describe(WayBack *way_back, Error *error)
{
	Session *session = way_back->worker.session;
	const SnapshotReader *reader = &session->pipeline->mode->snapshot;
	SCOPED Descriptions *tables = NEW(way_back, Descriptions);
	Digest now;

	if (!reader->fingerprint(session->source, &now, error))
		return false;
	if (text_equal(now.hex, way_back->fingerprint.hex))
		return true;
	way_back->fingerprint = now;
	return reader->describe(session->source, NULL, dry_run_collect, tables, error) &&
		   work_store(session, run_adoption, tables, error);
}

bool
way_back_set_start(WayBack *way_back, Error *error)
{
	Session *session = way_back->worker.session;

	return way_back_describe(way_back, error) &&
		   session->pipeline->mode->stream.mark(session->source, &session->state->head.position,
												error) &&
		   work_save_state(session, error);
}

/* What fired at the old database for the application must not fire for the applier. */
bool
way_back_release(const Pipeline *pipeline, Error *error)
{
	SCOPED Target *target = pipeline_open_target(NULL, pipeline, error);
	const State *state = target ? state_fetch(target, target, true, error) : NULL;
	CutoverState cutover;
	SlotState slot;

	if (!state || !cutover_state_fetch(target, target, &cutover, error))
		return false;
	if (cutover.step != CUTOVER_STANDBY)
		return true;

	Source *source = pipeline_open_source(target, pipeline, error);
	Mirror *mirror = mirror_new(target, pipeline->scope, NULL);

	return source && pipeline->mode->setup.inspect_slot(source, &slot, error) &&
		   pipeline->mode->stream.advance_slot(source, state->head.position, error) &&
		   mirror_read_source(mirror, error) && mirror_read_target(mirror, error) &&
		   mirror_silence(mirror, state->catalog, error) &&
		   cutover_state_store(target, &(CutoverState){CUTOVER_NONE}, error);
}

bool
way_back_discard(const Pipeline *pipeline, Error *error)
{
	CutoverStep step;
	Dropped dropped;
	bool is_live;

	return read_step(pipeline, &step, &is_live, error) &&
		   (step != CUTOVER_STANDBY || drop_run(pipeline, &dropped, error));
}
