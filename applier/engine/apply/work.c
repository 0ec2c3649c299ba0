#include "engine/apply/work.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/collision.h"
#include "engine/apply/execute.h"
#include "engine/apply/journal_run.h"
#include "engine/pause/approval.h"
#include "engine/pause/describe.h"
#include "engine/write/by_hand.h"
#include "strategy/plan_review.h"

/* A driver may be able to clear the cause of a rejection once it has rolled back. */
#define PLAIN_ATTEMPTS 2

typedef struct Spending
{
	Decision *decision;
	json_t *used; /* the approvals, by id */
} Spending;

typedef struct Attempts
{
	RowRange *suspects;
	int nsuspects;
	Fault fault;	 /* of the last */
	bool is_careful; /* as writer_take_care takes it */
	bool is_hasty;	 /* as in Target */
	int lock_timeouts;

	/* Under allowances to skip rows, as writer_expect_rejections takes them. */
	int64_t guard_from;
	json_t *refused;
} Attempts;

bool
work_run_step(Pass *pass, const Step *step, Error *error)
{
	return (!journal_needs(pass->state->target->driver->capabilities, step) ||
			pass_checkpoint(pass, error)) &&
		   execute_step(pass, step, error);
}

/* The planner's steps, less what the operator has done by hand. */
static Steps
remaining_steps(const void *ctx, const Planner *planner)
{
	Steps steps = {0};

	for (int i = 0; i < planner->steps.count; i++)
	{
		Step step = planner->steps.items[i];
		const ByHand *done = decision_by_hand(planner->decision, step.mapping_id);

		if (!done || by_hand_reduce(ctx, done, &step))
			*APPEND(ctx, steps.items, steps.count) = step;
	}
	return steps;
}

bool
work_run_steps(Pass *pass, Error *error)
{
	const Planner *planner = pass->planner;

	if (pass->look_failed)
	{
		*error = pass->look_error;
		return false;
	}
	if (pass->planning)
		return true;

	/* The planning pass that follows will list it, with any others. */
	if (planner->pending.count > 0)
		return error_set(error, ERROR_REJECTED, "%s", planner->pending.items[0].what);
	if (planner->steps.count == 0)
		return true;

	void *ctx = memory_context(pass);
	Steps steps = remaining_steps(ctx, planner);
	bool journalled = false;
	bool ok = true;

	for (int i = 0; i < steps.count; i++)
		journalled |= journal_needs(pass->state->target->driver->capabilities, &steps.items[i]);
	if (journalled)
		ok = journal_run(pass, &steps, error);
	for (int i = 0; ok && !journalled && i < steps.count; i++)
		ok = execute_step(pass, &steps.items[i], error);
	talloc_free(ctx);
	return ok;
}

/* Another pipeline may have a table that was out of the rules, or that was held for that reason. */
static bool
check_returned(Pass *pass, Error *error)
{
	const State *state = pass->state;

	for (int i = 0; i < catalog_count_changes(state->catalog); i++)
	{
		CatalogChange change = catalog_change(state->catalog, i);

		if (!change.before || !change.after || change.after->state != MAPPING_ACTIVE ||
			(change.before->state != MAPPING_DESELECTED && change.before->state != MAPPING_HELD))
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
	return work_run_steps(pass, error);
}

/* Rolls back. If that fails, its error replaces a rejection, but no other error. */
static bool
undo(Session *session, const Head *head, Error *error)
{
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
apply(Session *session, const Work *work, Attempts *attempts, Error *error)
{
	Writer *writer = session->writer;
	Pass *pass = pass_new(session, work, false);

	writer_begin(writer, pass->planner->decision, attempts->suspects, attempts->nsuspects);
	writer_expect_rejections(writer, attempts->guard_from, attempts->refused);
	writer_take_care(writer, attempts->is_careful);
	session->target->culprit = 0;
	session->target->is_hasty = attempts->is_hasty;

	bool ok = run_pass(pass, work, error) && pass_commit(pass, error);

	session->target->is_hasty = false;
	if (!ok)
	{
		/* The message could quote a row. */
		log_debug("rolling back after %s",
				  error->kind == ERROR_REJECTED ? "a rejection" : "an error");
		attempts->fault = writer_fault(writer);
		if (pass->failed_mapping || session->target->culprit)
			attempts->fault.mapping_id =
				pass->failed_mapping ? pass->failed_mapping : session->target->culprit;
		undo(session, &pass->committed_head, error);
	}
	talloc_free(pass);
	return ok;
}

/* Marks the approvals as used and stores their answers together, so that a crash loses neither. */
static bool
spend(Pass *pass, void *argument, Error *error)
{
	const Spending *spending = argument;
	const char *id;
	json_t *approval;

	json_object_foreach(spending->used, id, approval)
		if (!state_write(pass->state->target, KEY_APPROVAL, id, approval, error))
			return false;
	return state_write_new(pass->state->target, KEY_DECISION, spending->decision->subject,
						   decision_save(spending->decision), error);
}

static bool
settle(const void *ctx, Session *session, Pause *pause, bool *settled, Error *error)
{
	State *state = session->state;
	Approving approving = {approval_read(ctx, session->pipeline, &session->approvals_fault), NULL,
						   session->pipeline->scope.target->name,
						   pause->committed && !pause->table ? pause->committed
															 : clock_format(ctx, clock_now())};
	Spending spending;

	if (json_array_size(approving.approvals) == 0)
		return true;
	if (!(approving.spent = state_fetch_documents(ctx, state->target, KEY_APPROVAL, error)))
		return false;
	spending.decision =
		decision_extend(ctx, pause->subject, state_find_decision(state, pause->subject));
	spending.used = document_own(
		ctx, approval_answer(pause, approving, pause->pending, pause->npending, spending.decision));
	if (json_object_size(spending.used) == 0)
		return true;
	if (!work_store(session, spend, &spending, error))
		return false;
	state_put_decision(state, spending.decision);
	*settled = pause_is_settled(pause, spending.decision);
	return true;
}

bool
work_use_approvals(Session *session, Pause *pause, bool *settled, Error *error)
{
	*settled = false;
	if (pause->npending == 0 || pause->subject == NULL)
		return true;

	void *ctx = memory_context(session);
	bool ok = settle(ctx, session, pause, settled, error);

	talloc_free(ctx);
	return ok;
}

static Pause *
describe_pause(const Pass *pass, const Error *rejection, Fault fault)
{
	const Work *work = pass->work;
	const Pipeline *pipeline = pass->session->pipeline;
	Pause *pause = NEW(pass->state, Pause);

	*pause = (Pause){
		.subject = text_copy(pause, work->subject),
		.digest = text_copy(pause, pipeline->scope.target->digest.hex),
		.since = clock_format(pause, clock_now()),
		.during = text_copy(pause, work->activity),
		.is_partial = pass->state->bookmark != NULL,
	};
	if (work->begin)
	{
		pause->committed = clock_format(pause, work->begin->time);
		pause->position = work->begin->position;
		pause->xid = work->begin->xid;
	}
	if (fault.mapping_id == 0)
		fault.mapping_id = work->mapping_id;
	pause_describe(pause, pipeline->driver, pass->planner, rejection, fault);
	if (rejection && work->run == journal_finish)
		journal_describe(pass->state, pause);
	return pause;
}

/* Describes a pause, without storing it, if the work needs a decision or has been rejected. */
static Outcome
plan(Session *session, const Work *work, const Error *rejection, Fault fault, Obstacle *obstacle,
	 Error *error)
{
	Pass *pass = pass_new(session, work, true);
	const Head head = pass->state->head;
	bool ok = run_pass(pass, work, error);
	bool needs_decision = pass->planner->pending.count > 0;
	Pause *pause = ok && (rejection || needs_decision)
					   ? describe_pause(pass, needs_decision ? NULL : rejection, fault)
					   : NULL;

	/* This makes a failed rollback the error. */
	if (ok)
		error->kind = ERROR_REJECTED;
	ok = undo(session, &head, error) && ok;
	if (ok && pause)
		*obstacle =
			(Obstacle){pause, work->run == journal_finish
								  ? culprit_of_journal(pause, pass->state, pause)
								  : culprit_find_all(pause, pass->state, pass->planner, pause)};
	talloc_free(pass);
	if (!ok)
		return OUTCOME_FAILED;
	return pause ? OUTCOME_PAUSED : OUTCOME_DONE;
}

static Work
journal_work(const Work *work)
{
	return (Work){journal_finish, .subject = JOURNAL_SUBJECT, .activity = work->activity,
				  .begin = work->begin};
}

static Outcome
plan_rejected(Session *session, const Work *work, Fault fault, Obstacle *obstacle, Error *error)
{
	const Error rejection = *error;
	const Work steps = journal_work(work);

	return plan(session, session->state->journal ? &steps : work, &rejection, fault, obstacle,
				error);
}

/* It leaves the error alone unless it fails. */
static bool
reload_decisions(State *state, Error *error)
{
	Error later;

	if (state_fetch_decisions(state, &later))
		return true;
	*error = later;
	return false;
}

static bool
has_allowances(const State *state, const Work *work)
{
	const Decision *decision = state_find_decision(state, work->subject);

	return decision && decision->nallowances > 0;
}

/*
 * Prepares an attempt that skips what the last one has had rejected, if the target can go on after
 * a rejection or the row is known. Returns false if it cannot.
 */
static bool
expect_rejection(const void *ctx, const Session *session, Attempts *attempts)
{
	const Fault *fault = &attempts->fault;

	if (fault->may_be_skipped)
	{
		attempts->refused = attempts->refused ? attempts->refused : document_object(ctx);
		if (document_flag(attempts->refused, fault->token))
			return false;
		document_set_flag(attempts->refused, fault->token, true);
		attempts->nsuspects = 0;
		return true;
	}
	if (fault->label || fault->rows.first == 0 || attempts->guard_from ||
		!session->target->driver->savepoint)
		return false;
	attempts->guard_from = fault->rows.first;
	return true;
}

/* Sets *is_cured if the failure was of driftline's own making, or only a matter of waiting. */
static bool
seek_cure(Session *session, Attempts *attempts, bool *is_cured, Error *error)
{
	Target *target = session->target;
	const Error cause = *error;
	const Mapping *mapping = attempts->fault.label
								 ? catalog_get(session->state->catalog, attempts->fault.mapping_id)
								 : NULL;

	*is_cured = false;
	if (session->state->journal)
		return true;
	if (cause.kind == ERROR_REJECTED && text_starts_with(cause.code, SQLSTATE_INTEGRITY) &&
		!attempts->is_careful && attempts->fault.rows.first > 0)
		return *is_cured = attempts->is_careful = true;
	if (!target->driver->clear_way ||
		(cause.kind != ERROR_REJECTED && !text_equal(cause.code, SQLSTATE_LOCK_TIMEOUT) &&
		 !text_equal(cause.code, SQLSTATE_NOT_READY)))
		return true;
	side_make_way(session->side, SIDE_ANY_TABLE);

	/* If waiting for readers has not helped, a copy may hold a table that a foreign key ties in. */
	if (text_equal(cause.code, SQLSTATE_LOCK_TIMEOUT) && ++attempts->lock_timeouts > 1)
		tracker_make_way(session->tracker, session->state->catalog, NULL);
	if (!target->driver->clear_way(target, &cause, mapping ? mapping->table : NULL, is_cured,
								   error))
		return false;
	session->upkeep_due |= *is_cured;
	*error = cause;
	return true;
}

/* Fails with a transient error if it has made the copy start again. Otherwise the error stays. */
static bool
rule_out_collision(Session *session, const Fault *fault, Error *error)
{
	const Error cause = *error;
	const Mapping *mapping = fault->label && !session->state->journal
								 ? catalog_get(session->state->catalog, fault->mapping_id)
								 : NULL;
	int64_t id = fault->mapping_id;
	bool is_collision = false;

	if (mapping && !collision_recognize(session, mapping, &cause, &is_collision, error))
		return false;
	*error = cause;
	return !is_collision ||
		   (work_store(session, collision_restart_copy, &id, error) &&
			error_set(
				error, ERROR_TRANSIENT,
				"a unique index keeps table \"%s\" from being copied over its old rows, so it is emptied first",
				catalog_get(session->state->catalog, id)->source->qualified));
}

/* Applies the work. After a rejection it applies it again, until it knows what is at fault. */
static Outcome
apply_or_pause(Session *session, const Work *work, Obstacle *obstacle, Error *error)
{
	void *ctx = memory_context(session);
	Attempts attempts = {.is_hasty = work->is_brief && session->state->ndecisions == 0 &&
									 session->target->driver->capabilities->pipelines_commits};
	const Fault *fault = &attempts.fault;
	Outcome outcome = OUTCOME_DONE;

	for (int plain = 1; outcome == OUTCOME_DONE && !apply(session, work, &attempts, error);)
	{
		bool may_skip = has_allowances(session->state, work);
		bool was_hasty = attempts.is_hasty;
		bool is_cured;

		/* A hasty attempt cannot tell what is at fault. */
		attempts.is_hasty = false;
		if (was_hasty && error->kind == ERROR_REJECTED)
		{
			attempts.is_careful = text_starts_with(error->code, SQLSTATE_INTEGRITY);
			continue;
		}

		/* The record of skipped rows has been rolled back too. */
		if (!seek_cure(session, &attempts, &is_cured, error) ||
			(!is_cured && (error->kind != ERROR_REJECTED || work->subject == NULL ||
						   !rule_out_collision(session, fault, error))) ||
			(may_skip && !reload_decisions(session->state, error)))
			outcome = OUTCOME_FAILED;
		else if (is_cured || (may_skip && expect_rejection(ctx, session, &attempts)))
			continue;
		else if (fault->rows.first > 0 && fault->label == NULL &&
				 fault->rows.first <= fault->rows.last)
			*APPEND(ctx, attempts.suspects, attempts.nsuspects) = fault->rows;
		else if (fault->label || session->state->journal || plain++ == PLAIN_ATTEMPTS)
			outcome = plan_rejected(session, work, *fault, obstacle, error);
	}
	talloc_free(ctx);
	return outcome;
}

Outcome
work_try(Session *session, const Work *work, Obstacle *obstacle, Error *error)
{
	const Work steps = journal_work(work);
	Outcome outcome = OUTCOME_DONE;

	/* Work with no activity only changes the state, and so need not wait for the journal. */
	if (work->activity && session->state->journal)
		outcome = apply_or_pause(session, &steps, obstacle, error);
	if (outcome == OUTCOME_DONE && (work->plan_first || work->plan_only))
		outcome = plan(session, work, NULL, (Fault){0}, obstacle, error);
	if (outcome == OUTCOME_DONE && !work->plan_only)
		outcome = apply_or_pause(session, work, obstacle, error);
	return outcome;
}

bool
work_store(Session *session, WorkFunction run, void *argument, Error *error)
{
	return apply(session, &(Work){run, argument}, &(Attempts){0}, error);
}

bool
work_save_state(Session *session, Error *error)
{
	return work_store(session, NULL, NULL, error);
}
