#include "cli/supervisor.h"

#include <signal.h>

#include "base/log.h"
#include "cli/strategies.h"
#include "cli/target_run.h"
#include "config/file.h"
#include "config/registry.h"
#include "engine/pipeline/location.h"
#include "web/web.h"

/* The search for stray slots holds up the main thread, so it gets only this long. */
#define SURVEY_MS 2000
#define SURVEY_RETRY_MS 60000

/* The source takes a moment to notice that a removed target has let go of its slot. */
#define SURVEY_DELAY_MS 1000

/* One configuration and its runs. Those are shared with other rosters, by talloc references. */
typedef struct Roster
{
	Arguments arguments;		  /* the command's, with this configuration and its targets */
	const TargetConfig **members; /* the capture, if it is to run, and then the targets that are */
	TargetRun **runs;			  /* one for each */
	int count;
	int first_target;
	int64_t loaded;
} Roster;

typedef struct Supervisor
{
	const Arguments *arguments;
	bool is_resync;
	Roster *roster;
	Web *web;			 /* or NULL */
	sem_t ended;		 /* a run has */
	int64_t next_survey; /* 0 if none is due */
} Supervisor;

static bool
report_stray_slots(const Arguments *arguments)
{
	const Pipeline pipeline = registry_pipeline(arguments->targets);
	const Stop deadline = {.deadline_ms = clock_ms() + SURVEY_MS};
	json_t *problems = json_array();
	json_t *problem;
	size_t i;
	Error error;

	clock_obey(&deadline);

	Source *source = pipeline_open_source(NULL, &pipeline, &error);
	bool ok = source && pipeline.mode->setup.list_stray_slots(source, problems, &error);

	talloc_free(source);
	clock_obey(NULL);
	json_array_foreach(problems, i, problem)
	{
		error_format(&error, ERROR_FAILED, "%s", document_text(problem, "message"));
		error_format_part(error.hint, sizeof(error.hint), "%s", document_text(problem, "hint"));
		log_error_as_warning(&error);
	}
	json_decref(problems);
	return ok;
}

/* A failure is not reported, since the workers meet the same one. */
static void
survey_if_due(Supervisor *supervisor)
{
	if (supervisor->next_survey && clock_ms() >= supervisor->next_survey)
		supervisor->next_survey =
			report_stray_slots(&supervisor->roster->arguments) ? 0 : clock_ms() + SURVEY_RETRY_MS;
}

/* Returns -1 if the roster has no such target. */
static int
find_target(const Roster *roster, const char *name)
{
	for (int i = 0; i < roster->count; i++)
		if (text_equal(roster->members[i]->name, name))
			return i;
	return -1;
}

/* Fills the places of the roster that no run of the one in force has kept. */
static void
add_runs(const Supervisor *supervisor, Roster *roster)
{
	for (int i = 0; i < roster->count; i++)
	{
		if (roster->runs[i])
			continue;

		const TargetConfig *target = roster->members[i];
		int at = supervisor->roster ? find_target(supervisor->roster, target->name) : -1;
		const TargetRun *earlier = at < 0 ? NULL : supervisor->roster->runs[at];
		TargetRun *run = roster->runs[i] = target_run_new(
			roster, supervisor->arguments, roster->arguments.config, target, earlier);

		run->is_resync = supervisor->is_resync;

		/* The capture has to go on until the last target has caught up. */
		run->until_caught_up = supervisor->arguments->until_caught_up &&
							   (i >= roster->first_target || roster->count == 1);
		run->is_reloaded = supervisor->roster != NULL;
		if (supervisor->arguments->config->listen && !supervisor->is_resync)
			run->monitor = monitor_new(run, &run->pipeline, earlier ? earlier->monitor : NULL);
	}
}

static void
start_runs(Supervisor *supervisor)
{
	for (int i = 0; i < supervisor->roster->count; i++)
		if (supervisor->roster->runs[i]->on_end == NULL)
			target_run_start(supervisor->roster->runs[i], &supervisor->ended);
}

/* The view keeps its roster alive for as long as a request may be reading it. */
static View *
make_view(const Roster *roster, const Error *refusal)
{
	View *view = NEW(NULL, View);
	void *scratch = memory_context(NULL);

	memory_check((void *) talloc_reference(view, roster));
	view->config = roster->arguments.config;
	view->capture = roster->first_target > 0 ? roster->runs[0]->monitor : NULL;
	view->count = roster->count - roster->first_target;
	view->monitors = NEW_ARRAY(view, Monitor *, view->count);
	for (int i = 0; i < view->count; i++)
		view->monitors[i] = roster->runs[roster->first_target + i]->monitor;
	view->strategies = document_print(view, strategies_describe(scratch, &roster->arguments));
	view->loaded = roster->loaded;
	view->refusal = refusal ? memory_check(talloc_memdup(view, refusal, sizeof(Error))) : NULL;
	talloc_free(scratch);
	return view;
}

static Roster *
roster_new(const Supervisor *supervisor, const Arguments *arguments)
{
	Roster *roster = NEW(supervisor, Roster);
	const Config *config = arguments->config;

	*roster = (Roster){*arguments, .loaded = clock_now() / 1000};
	roster->members = NEW_ARRAY(roster, const TargetConfig *, arguments->ntargets + 1);
	if (config->has_buffer && !supervisor->is_resync && (arguments->capture || !arguments->target))
		roster->members[roster->count++] = config->capture;
	roster->first_target = roster->count;
	for (int i = 0; (arguments->target || !arguments->capture) && i < arguments->ntargets; i++)
		roster->members[roster->count++] = &arguments->targets[i];
	roster->runs = NEW_ARRAY(roster, TargetRun *, roster->count);
	return roster;
}

/* Returns a roster that has no runs yet. */
static Roster *
read_roster(const Supervisor *supervisor, Error *error)
{
	Arguments arguments = *supervisor->arguments;
	Config *config = config_file_read(NULL, arguments.config_path, error);
	bool ok = config != NULL;

	arguments.config = config;
	if (ok && !text_equal(config->name, supervisor->arguments->config->name))
		ok = error_set(error, ERROR_USAGE, "a reload cannot change the pipeline's name") ||
			 error_hint(error, "That name is part of each slot's, so every target would start "
							   "afresh. If you mean that, restart \"driftline run\".");
	if (ok && config->read_mode != supervisor->arguments->config->read_mode)
		ok = error_set(error, ERROR_USAGE, "a reload cannot change the read mode") ||
			 error_hint(error, "Every table would have to be copied again. If you mean that, stop "
							   "\"driftline run\", run \"driftline resync --all\", and start it "
							   "again.");
	if (!ok || !command_choose_targets(config, &arguments, error))
	{
		talloc_free(config);
		return NULL;
	}

	Roster *roster = roster_new(supervisor, &arguments);

	talloc_steal(roster, config);
	return roster;
}

static bool
is_same_listen(const Listen *a, const Listen *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return text_equal(a->host, b->host) && a->port == b->port && text_equal(a->token, b->token) &&
		   text_equal(a->certificate, b->certificate) && text_equal(a->key, b->key) &&
		   a->plain_http == b->plain_http;
}

static void
log_change(const char *target, const char *change)
{
	log_set_target(target);
	log_info("%s", change);
	log_set_target(NULL);
}

/*
 * Hands the new roster the runs that it does not change, and ends the others. They all end before
 * any starts, since two targets may have swapped their databases.
 */
static void
hand_over(const Roster *old, Roster *new)
{
	for (int i = 0; i < old->count; i++)
	{
		const char *name = old->members[i]->name;
		int at = find_target(new, name);
		TargetRun *run = old->runs[i];

		if (at >= 0 && target_run_follows(run, new->members[at]))
		{
			new->runs[at] = memory_check(talloc_reference(new, run));
			continue;
		}
		run->is_outdated = true;
		clock_stop(&run->stop);
		if (at >= 0)
			log_change(name, "its configuration has changed; reconnecting");
	}
	for (int i = 0; i < new->count; i++)
		if (find_target(old, new->members[i]->name) < 0)
			log_change(new->members[i]->name, "added to the configuration");
	for (int i = 0; i < old->count; i++)
		if (old->runs[i]->is_outdated)
		{
			target_run_join(old->runs[i]);
			place_forget(old->members[i]->name);
		}
}

static void
refuse_reload(const Supervisor *supervisor, const Error *cause)
{
	Error refusal = *cause;

	error_format_part(refusal.message, sizeof(refusal.message),
					  "could not reload the configuration: %s", cause->message);
	error_format_part(refusal.detail, sizeof(refusal.detail), "%s%sThe old one stays in force.",
					  cause->detail, cause->detail[0] ? " " : "");
	if (supervisor->web)
		web_show(supervisor->web, make_view(supervisor->roster, &refusal));
	log_error(&refusal);
}

static void
reload(Supervisor *supervisor)
{
	Roster *old = supervisor->roster;
	Error error;
	Roster *new = read_roster(supervisor, &error);

	if (new == NULL)
	{
		refuse_reload(supervisor, &error);
		return;
	}
	command_set_up_log(&new->arguments);
	if (!is_same_listen(supervisor->arguments->config->listen, new->arguments.config->listen))
		log_warning("a reload cannot change \"listen\"; restart \"driftline run\" for that");
	hand_over(old, new);
	add_runs(supervisor, new);
	for (int i = 0; i < old->count; i++)
		if (find_target(new, old->members[i]->name) < 0)
		{
			log_change(old->members[i]->name, "removed from the configuration");
			supervisor->next_survey = clock_ms() + SURVEY_DELAY_MS;
		}
	supervisor->roster = new;
	start_runs(supervisor);
	if (supervisor->web)
		web_show(supervisor->web, make_view(new, NULL));
	talloc_unlink(supervisor, old);
	log_info("reloaded the configuration");
}

/* Signals that arrive during a reload make one more. */
static bool
is_reload_requested(void)
{
	sigset_t hangup;
	Error stopped;

	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	return clock_check_stop(&stopped) && sigtimedwait(&hangup, NULL, &(struct timespec){0}) > 0;
}

static void
await_tick(Supervisor *supervisor)
{
	struct timespec until = clock_after(CLOCK_TICK_MS);

	sem_clockwait(&supervisor->ended, CLOCK_MONOTONIC, &until);
}

static bool
is_working(const TargetRun *run)
{
	return !run->has_ended && !target_run_has_failed(run);
}

/* A capture works for the targets beside it, which get nothing once it has failed. */
static bool
is_anyone_working(const Roster *roster)
{
	if (roster->first_target > 0 && (roster->count == 1 || !is_working(roster->runs[0])))
		return is_working(roster->runs[0]);
	for (int i = roster->first_target; i < roster->count; i++)
		if (is_working(roster->runs[i]))
			return true;
	return false;
}

static ExitStatus
disband(Supervisor *supervisor)
{
	TargetRun **runs = supervisor->roster->runs;
	int count = supervisor->roster->count;
	ExitStatus status = EXIT_DONE;
	bool lacks_capture = supervisor->roster->first_target > 0 && target_run_has_failed(runs[0]);

	for (int i = 0; i < count; i++)
	{
		/* That they are cut short is no failure of their own. */
		runs[i]->is_outdated = lacks_capture && is_working(runs[i]);
		target_run_abandon(runs[i]);
	}
	for (int i = 0; i < count; i++)
		while (!runs[i]->has_ended)
			await_tick(supervisor);

	/* This ends the monitors together, and the requests that are waiting for a server. */
	clock_request_stop();
	for (int i = 0; i < count; i++)
	{
		target_run_join(runs[i]);
		status = command_worse(status, runs[i]->status);
	}
	return status;
}

static ExitStatus
supervise(Supervisor *supervisor)
{
	const Listen *listen = supervisor->is_resync ? NULL : supervisor->arguments->config->listen;
	Error error;

	if (listen && !(supervisor->web =
						web_start(supervisor, listen, make_view(supervisor->roster, NULL), &error)))
		return command_fail(&error);
	supervisor->next_survey = supervisor->is_resync ? 0 : clock_ms();
	survey_if_due(supervisor);
	start_runs(supervisor);
	while (is_anyone_working(supervisor->roster))
	{
		await_tick(supervisor);
		if (!supervisor->is_resync && is_reload_requested())
			reload(supervisor);
		survey_if_due(supervisor);
	}
	return disband(supervisor);
}

ExitStatus
supervisor_run(const void *ctx, const Arguments *arguments, bool is_resync)
{
	Supervisor *supervisor = NEW(ctx, Supervisor);

	*supervisor = (Supervisor){arguments, is_resync};

	Roster *roster = roster_new(supervisor, arguments);

	sem_init(&supervisor->ended, 0, 0);
	add_runs(supervisor, roster);
	supervisor->roster = roster;

	/* A file size limit should fail one target, as a full disk does, and not kill the program. */
	signal(SIGXFSZ, SIG_IGN);

	ExitStatus status = supervise(supervisor);

	talloc_free(supervisor->web);
	sem_destroy(&supervisor->ended);
	talloc_free(supervisor);
	return status;
}
