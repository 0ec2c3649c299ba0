#include "engine/apply/work.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "engine/apply/journal.h"
#include "engine/pause/approval.h"
#include "strategy/plan_review.h"

/* A driver may be able to clear the cause of a rejection once it has rolled back. */
#define PLAIN_ATTEMPTS 2

typedef struct Attempts
{
	RowRange *suspects;
	int nsuspects;
	Fault fault; /* of the last */
} Attempts;

static Occupant
look(void *argument, const TargetTable *name)
{
	Pass *pass = argument;
	Occupant occupant = {0};

	if (!pass->look_failed)
		pass->look_failed = !neighbors_look(pass, pass->state->target, &pass->neighbors, name,
											&occupant, &pass->look_error);
	return occupant;
}

/* In a backlog, the receiver's checkpoints are durable often enough. */
static bool
may_defer(const Session *session, const Work *work)
{
	return work->is_replayable && session->target->driver->capabilities->defers_commits &&
		   (clock_ms() < session->defer_until || worker_is_behind(work->begin));
}

static Pass *
start_pass(Worker *worker, const Work *work, bool planning)
{
	Pass *pass = NEW(worker->session, Pass);
	State *state = worker->session->state;

	pass->worker = worker;
	pass->state = state;
	pass->work = work;
	pass->planning = planning;
	pass->committed_head = state->head;
	state->target->cause = (Begin){.position = state->head.position};
	state->target->catalog = state->catalog;
	state->target->may_defer = may_defer(worker->session, work);
	pass->bookmark = bookmark_new(pass);
	pass->planner = planner_new(pass, worker->pipeline->scope, state->catalog);
	pass->planner->decision =
		work->subject ? json_object_get(state->decisions, work->subject) : NULL;
	pass->planner->look = look;
	pass->planner->look_argument = pass;
	pass->planner->scan_pending = state->head.scan != SCAN_NONE;
	pass->planner->lacks_source = worker->session->source == NULL;
	pass->planner->accepts_older = worker->accepts_gap;
	pass->planner->previews = planning;
	pass->planner->target_currency = state->target->currency;
	if (worker->session->source)
		pass->planner->source_currency = worker->session->source->currency;
	return pass;
}

/* While a table was out of the rules, another pipeline was free to take it. */
static bool
check_returned(Pass *pass, Error *error)
{
	const State *state = pass->state;

	for (int i = 0; i < catalog_count_changes(state->catalog); i++)
	{
		CatalogChange change = catalog_change(state->catalog, i);

		if (!change.before || change.before->state != MAPPING_DESELECTED || !change.after ||
			change.after->state != MAPPING_ACTIVE)
			continue;
		if (!pass->neighbors && !(pass->neighbors = neighbors_read(pass, state->target, error)))
			return false;

		const char *owner = neighbors_owner(pass->neighbors, change.after->table);

		if (owner)
			plan_shared(pass->planner, change.after, owner);
	}
	return true;
}

static bool
run_pass(Pass *pass, const Work *work, Error *error)
{
	Target *target = pass->state->target;

	if (!target->driver->begin(target, pass->planning, error) ||
		(work->run && !work->run(pass, work->argument, error)) || !check_returned(pass, error))
		return false;
	plan_finish(pass->planner);
	return pass_run_steps(pass, error);
}

/* Keeps the error, unless the rollback has a worse one. */
static bool
undo(Worker *worker, const Head *head, Error *error)
{
	Session *session = worker->session;
	Error later;

	session->state->head = *head;
	session->target->is_full = false;
	writer_forget(session->writer);
	catalog_rollback(session->state->catalog);
	if (session->target->driver->rollback(session->target, &later))
		return true;
	if (error->kind == ERROR_REJECTED)
		*error = later;
	return false;
}

static bool
apply(Worker *worker, const Work *work, Attempts *attempts, Error *error)
{
	Writer *writer = worker->session->writer;
	Pass *pass = start_pass(worker, work, false);

	writer_begin(writer, pass->planner->decision, attempts->suspects, attempts->nsuspects);

	bool ok = run_pass(pass, work, error) && pass_commit(pass, error);

	if (!ok)
	{
		attempts->fault = writer_fault(writer);
		if (pass->failed_mapping)
			attempts->fault.mapping_id = pass->failed_mapping;
		undo(worker, &pass->committed_head, error);
	}
	talloc_free(pass);
	return ok;
}

static bool
store_pause(Pass *pass, void *pause, Error *error)
{
	document_set_integer(pause, "serial", ++pass->state->head.pauses);
	failpoint("pause");
	return state_write(pass->state->target, KEY_PAUSE, "", pause, error);
}

/* Pauses the target if the work needs a decision, or if it has been rejected. */
static bool
plan(Worker *worker, const Work *work, const Error *rejection, Fault fault, Error *error)
{
	Pass *pass = start_pass(worker, work, true);
	State *state = pass->state;
	const Head head = state->head;
	bool ok = run_pass(pass, work, error);
	json_t *pause = NULL;

	if (ok && (rejection || pass->planner->pending.count > 0))
		pause = pause_describe(state, pass, work, pass->planner->pending.count ? NULL : rejection,
							   fault);
	if (pause && work->run == journal_finish)
		journal_describe(state, pause);
	if (pause)
		document_set_flag(pause, "partial", json_object_size(state->bookmark) > 0);
	talloc_free(pass);
	if (ok)
		error->kind = ERROR_REJECTED;
	if (!undo(worker, &head, error) || !ok)
		return false;

	bool approved;

	if (!approval_settle(worker, pause, &approved, error))
		return false;

	/* Such a pause is never stored: it only ends this attempt. */
	document_set_flag(pause, "approved", approved);
	if (pause && !approved && work->begin)
		state->head.complete_at = work->begin->time;
	if (pause && !approved && !apply(worker, &(Work){store_pause, pause}, &(Attempts){0}, error))
		return false;
	state->pause = pause;
	return true;
}

static bool
has_journal(const Worker *worker)
{
	return json_object_size(worker->session->state->journal) > 0;
}

/* The steps have a subject of their own, so that what is decided about them ends with them. */
static Work
journal_work(const Work *work)
{
	return (Work){journal_finish, .subject = "journal", .activity = work->activity,
				  .begin = work->begin};
}

static bool
pause_for(Worker *worker, const Work *work, Fault fault, Error *error)
{
	const Error rejection = *error;
	const Work steps = journal_work(work);

	return plan(worker, has_journal(worker) ? &steps : work, &rejection, fault, error);
}

/* Applies the work, and after a rejection again, until it is known what exactly is at fault. */
static bool
apply_or_pause(Worker *worker, const Work *work, Error *error)
{
	Attempts attempts = {0};
	const Fault *fault = &attempts.fault;
	bool ok;

	for (int plain = 1; !(ok = apply(worker, work, &attempts, error));)
	{
		if (error->kind != ERROR_REJECTED || work->subject == NULL)
			break;
		if (fault->rows.first > 0 && fault->label == NULL && fault->rows.first <= fault->rows.last)
			*APPEND(worker->session, attempts.suspects, attempts.nsuspects) = fault->rows;
		else if (fault->label || has_journal(worker) || plain++ == PLAIN_ATTEMPTS)
		{
			ok = pause_for(worker, work, *fault, error);
			break;
		}
	}
	talloc_free(attempts.suspects);
	return ok;
}

static bool
attempt(Worker *worker, const Work *work, Error *error)
{
	const State *state = worker->session->state;

	/* Work with no activity only changes the state, and so need not wait for the tables. */
	if (work->activity && has_journal(worker))
	{
		const Work steps = journal_work(work);

		if (!apply_or_pause(worker, &steps, error) || state->pause)
			return state->pause != NULL;
	}
	if (work->plan_first || work->plan_only)
	{
		bool ok = plan(worker, work, NULL, (Fault){0}, error);

		if (!ok || work->plan_only || state->pause)
			return ok;
	}
	return apply_or_pause(worker, work, error);
}

bool
work_do(Worker *worker, const Work *work, Error *error)
{
	State *state = worker->session->state;
	bool ok;

	while ((ok = attempt(worker, work, error)) && document_flag(state->pause, "approved"))
	{
		json_object_clear(state->pause);
		state->pause = NULL;
	}
	return ok;
}

bool
work_save_state(Worker *worker, Error *error)
{
	return work_do(worker, &(Work){0}, error);
}
