#include "engine/copy/load.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/copy/repair.h"
#include "engine/monitor/progress.h"
#include "strategy/rules/selection.h"

#define PROGRESS_MS 200
#define POST_PROGRESS_MS 1000

/* A smaller table is loaded before the copy workers' connections would be open. */
#define COPY_WORKERS_BYTES ((int64_t) 8 * 1024 * 1024)

struct Load
{
	Round *round;
	int64_t mapping_id;
	uint32_t oid;
	const char *name;
	Extent extent;
	bool may_use_copy_workers;
	bool uses_copy_workers;
	CopyJob *job;
	bool moved;
	bool gave_way;

	Pass *pass;
	const Mapping *mapping;
	Refill refill;
	TargetTable *delivered;
	int64_t rows;
	int64_t next_progress;
};

/* Shows it in the log, to "status" through the source, and in the stats. */
static void
publish_progress(Session *session, const char *table, const CopyProgress *progress)
{
	Stats *stats = session->pipeline->stats;
	json_t *copy = progress_describe_copy(table, progress);
	char *words = progress_print_copy(NULL, copy);
	Error ignored;

	log_progress("copying %s", words);
	talloc_free(words);
	json_decref(copy);

	/* The connection is idle during a copy. If it has failed, its next real use says so. */
	if (progress->oid != session->posted_oid || clock_ms() >= session->next_progress_post)
	{
		session->posted_oid = progress->oid;
		session->next_progress_post = clock_ms() + POST_PROGRESS_MS;
		session->pipeline->mode->snapshot.post_progress(session->source, progress, &ignored);
	}
	if (stats == NULL)
		return;

	Reading *reading = stats_open(stats);

	reading->copy = *progress;
	snprintf(reading->copy_table, sizeof(reading->copy_table), "%s", table);
	reading->copies = session->state->head.copies;
	if (progress->number == 1)
		stats_count_tables(reading, session->state->catalog);
	reading->awaiting_copy = progress->total - progress->number + 1;
	stats_close(stats);
}

static void
show_progress(Load *load)
{
	const Round *round = load->round;

	load->next_progress = clock_ms() + PROGRESS_MS;
	publish_progress(round->session, load->name,
					 &(CopyProgress){load->oid, load->rows, load->extent.rows, round->finished + 1,
									 round->total});
}

static bool
load_row(void *argument, Value *values, Error *error)
{
	Load *load = argument;

	if (load->rows++ % 256 == 0 && clock_ms() >= load->next_progress)
		show_progress(load);
	return writer_load(load->pass->session->writer, load->mapping, load->refill, load->delivered,
					   values, error) &&
		   pass_checkpoint_if_full(load->pass, error);
}

static TargetTable *
key_table(const Pass *pass, const TargetTable *table)
{
	TargetTable *keys =
		table_own(pass, pass->state->target->driver->capabilities->has_schemas, TABLE_SCRATCH);

	for (int i = 0; i < table->nkey; i++)
	{
		table_add(keys, table_find(table, table->key[i]));
		keys->columns[i].default_sql = keys->columns[i].default_value = NULL;
		*APPEND(keys, keys->key, keys->nkey) = table->key[i];
	}
	return keys;
}

/* Copy workers commit as they go, so they take only a table that is empty or half loaded. */
static bool
choose_copy_workers(Pass *pass, Load *load, const Mapping *mapping, Error *error)
{
	Round *round = load->round;
	Target *target = pass->state->target;
	TargetTable *found;
	bool has_rows = false;

	load->uses_copy_workers = false;
	if (!load->may_use_copy_workers || pass->planning || pass->planner->decision ||
		!mapping_needs_copy(mapping) || mapping_preserves(mapping) ||
		(round->tried_copy_workers && !round->copy_workers))
		return true;
	if (mapping->copy != COPY_HALF_DONE &&
		!target->driver->inspect(target, pass, mapping->table, &found, &has_rows, error))
		return false;
	if (!has_rows && !round->tried_copy_workers)
	{
		round->tried_copy_workers = true;
		round->copy_workers = copy_workers_open(round, round->session->pipeline,
												round->session->source, target, round->snapshot);
	}
	load->uses_copy_workers = !has_rows && round->copy_workers;
	return true;
}

static bool
run_load(Pass *pass, void *argument, Error *error)
{
	Load *load = argument;
	Mapping *mapping = catalog_get(pass->state->catalog, load->mapping_id);
	Portion portion = {mapping->partitions, mapping_needs_copy(mapping) ? 0 : mapping->npartitions};

	if (!pass_prepare(pass, error) ||
		(mapping_needs_copy(mapping) && !repair_table(pass, mapping, error)) ||
		!choose_copy_workers(pass, load, mapping, error))
		return false;
	pass->loading = load->mapping_id;
	load->pass = pass;
	load->mapping = mapping;
	load->rows = 0;
	load->refill = plan_load(pass->planner, mapping);
	load->delivered = load->refill == REFILL_MIRROR ? key_table(pass, mapping->table) : NULL;
	if (!work_run_steps(pass, error) || pass->planning)
		return pass->planning;
	if (load->uses_copy_workers)
	{
		mapping->copy = COPY_HALF_DONE;
		mapping->copy_unsure = true;
		return true;
	}
	if (load->delivered &&
		!work_run_step(pass, &(Step){STEP_CREATE, .after = load->delivered, .is_scratch = true},
					   error))
		return false;
	if (!pass->session->pipeline->mode->snapshot.scan(load->round->snapshot, mapping->source,
													  portion, load_row, load, &load->moved, error))
	{
		load->round->gave_way = load->gave_way = load->moved;
		return false;
	}
	if (load->moved)
		return error_set(error, ERROR_TRANSIENT, "the table has changed since the snapshot");
	pass->state->head.copies++;
	pass->counts.copied += load->rows;
	failpoint("table-loaded");

	Step prune = {STEP_DELETE, mapping->id, mapping->table, load->delivered, .is_scratch = true};

	return pass_prepare(pass, error) &&
		   (!load->delivered ||
			(work_run_step(pass, &prune, error) &&
			 work_run_step(pass, &(Step){STEP_DROP, .before = load->delivered, .is_scratch = true},
						   error)));
}

static bool
record_loaded(Pass *pass, void *argument, Error *error)
{
	const Load *load = argument;
	Mapping *mapping = catalog_get(pass->state->catalog, load->mapping_id);

	catalog_edit(pass->state->catalog, mapping);
	mapping_end_copy(mapping);
	pass->state->head.copies++;
	pass->counts.copied += load->rows;
	failpoint("table-loaded");
	return pass_prepare(pass, error);
}

/* Logs the result. A table that was locked or altered is no failure, since it is tried again. */
static Outcome
conclude(Load *load, Outcome outcome)
{
	Round *round = load->round;

	round->finished++;
	round->any_moved |= load->moved;
	if (load->gave_way)
	{
		round->session->last_gave_way = load->mapping_id;
		log_info("the copy of %s gave way to a statement at the source, and will be tried again",
				 load->name);
	}
	else if (load->moved)
		log_info("%s is locked or has just changed; its copy will be tried again", load->name);
	else if (outcome == OUTCOME_DONE)
	{
		log_info("copied %s: %" PRId64 " rows", load->name, load->rows);
		round->session->made_progress = true;
	}
	if (load->moved && outcome == OUTCOME_FAILED)
		outcome = OUTCOME_DONE;
	talloc_free(load);
	return outcome;
}

static Outcome
do_load(Load *load, Error *error)
{
	Session *session = load->round->session;
	Work work = {run_load, load, text_format(load, "copy of %" PRIu32, load->oid),
				 .activity = text_format(load, "copy of \"%s\"", load->name),
				 .mapping_id = load->mapping_id};

	return work_do(session, &work, error);
}

Outcome
load_start(Round *round, int64_t mapping_id, Load **unfinished, Error *error)
{
	Session *session = round->session;
	const State *state = session->state;
	const Mapping *mapping = catalog_get(state->catalog, mapping_id);
	Load *load = NEW(round, Load);

	*unfinished = NULL;
	*load = (Load){round, mapping_id, mapping->source->oid,
				   text_copy(load, mapping->source->qualified)};
	if (!session->pipeline->mode->snapshot.estimate(session->source, mapping->source, &load->extent,
													error))
		return OUTCOME_FAILED;
	load->may_use_copy_workers = load->extent.bytes >= COPY_WORKERS_BYTES;

	Outcome outcome = do_load(load, error);

	if (outcome != OUTCOME_DONE || !load->uses_copy_workers)
		return conclude(load, outcome);
	load->job = copy_workers_add(round->copy_workers, catalog_get(state->catalog, mapping_id),
								 load->extent);
	*unfinished = load;
	return OUTCOME_DONE;
}

Outcome
load_finish(Load *load, Error *error)
{
	Round *round = load->round;
	CopyJobState state;

	while ((state = copy_workers_wait(round->copy_workers, load->job, &load->rows, error)) ==
		   JOB_RUNNING)
		if (clock_ms() >= load->next_progress)
			show_progress(load);
	if (state == JOB_DONE)
		return conclude(load, work_store(round->session, record_loaded, load, error)
								  ? OUTCOME_DONE
								  : OUTCOME_FAILED);
	load->gave_way = state == JOB_GAVE_WAY;
	load->moved =
		load->gave_way || state == JOB_MOVED || (state == JOB_REJECTED && round->gave_way);
	if (state == JOB_FAILED || load->moved)
		return conclude(load, OUTCOME_FAILED);

	/* One transaction can find the row at fault, and pause for it. */
	load->may_use_copy_workers = false;
	return conclude(load, do_load(load, error));
}
