#include "cli/crew.h"

#include <signal.h>

#include "base/log.h"
#include "cli/job.h"
#include "cli/strategies.h"
#include "config/file.h"
#include "config/registry.h"
#include "engine/pipeline/location.h"
#include "web/web.h"

/* The search for stray slots holds up the main thread, so it gets only this long. */
#define SURVEY_MS 2000
#define SURVEY_RETRY_MS 60000

/* The source takes a moment to notice that a removed target has let go of its slot. */
#define SURVEY_DELAY_MS 1000

/* One configuration and its jobs. Those are shared with other rosters, by talloc references. */
typedef struct Roster
{
	Arguments arguments; /* the command's, with this configuration and its targets */
	Job **jobs;			 /* one for each of those targets */
	int64_t loaded;
} Roster;

typedef struct Crew
{
	const Arguments *arguments;
	bool is_resync;
	Roster *roster;
	Web *web;			 /* or NULL */
	sem_t ended;		 /* a job has */
	int64_t next_survey; /* 0 if none is due */
} Crew;

static bool
report_stray_slots(const Arguments *arguments)
{
	const Pipeline pipeline = registry_pipeline(arguments->config, arguments->targets);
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
survey_if_due(Crew *crew)
{
	if (crew->next_survey && clock_ms() >= crew->next_survey)
		crew->next_survey =
			report_stray_slots(&crew->roster->arguments) ? 0 : clock_ms() + SURVEY_RETRY_MS;
}

/* Returns -1 if the roster has no such target. */
static int
find_target(const Roster *roster, const char *name)
{
	for (int i = 0; i < roster->arguments.ntargets; i++)
		if (text_equal(roster->arguments.targets[i].name, name))
			return i;
	return -1;
}

/* Fills the places of the roster that no job of the one in force has kept. */
static void
add_jobs(const Crew *crew, Roster *roster)
{
	for (int i = 0; i < roster->arguments.ntargets; i++)
	{
		if (roster->jobs[i])
			continue;

		const TargetConfig *target = &roster->arguments.targets[i];
		int at = crew->roster ? find_target(crew->roster, target->name) : -1;
		const Job *earlier = at < 0 ? NULL : crew->roster->jobs[at];
		Job *job = roster->jobs[i] =
			job_new(roster, crew->arguments, roster->arguments.config, target, earlier);

		job->is_resync = crew->is_resync;
		job->is_reloaded = crew->roster != NULL;
		if (crew->arguments->config->listen && !crew->is_resync)
			job->monitor = monitor_new(job, &job->pipeline, earlier ? earlier->monitor : NULL);
	}
}

static void
start_jobs(Crew *crew)
{
	for (int i = 0; i < crew->roster->arguments.ntargets; i++)
		if (crew->roster->jobs[i]->on_end == NULL)
			job_start(crew->roster->jobs[i], &crew->ended);
}

/* The view keeps its roster alive for as long as a request may be reading it. */
static View *
make_view(const Roster *roster, const Error *refusal)
{
	View *view = NEW(NULL, View);
	void *scratch = memory_context(NULL);

	memory_check((void *) talloc_reference(view, roster));
	view->config = roster->arguments.config;
	view->count = roster->arguments.ntargets;
	view->monitors = NEW_ARRAY(view, Monitor *, view->count);
	for (int i = 0; i < view->count; i++)
		view->monitors[i] = roster->jobs[i]->monitor;
	view->strategies = document_print(view, strategies_describe(scratch, &roster->arguments));
	view->loaded = roster->loaded;
	view->refusal = refusal ? memory_check(talloc_memdup(view, refusal, sizeof(Error))) : NULL;
	talloc_free(scratch);
	return view;
}

static Roster *
roster_new(const void *ctx, const Arguments *arguments)
{
	Roster *roster = NEW(ctx, Roster);

	*roster =
		(Roster){*arguments, NEW_ARRAY(roster, Job *, arguments->ntargets), clock_now() / 1000};
	return roster;
}

/* Returns a roster that has no jobs yet. */
static Roster *
read_roster(const Crew *crew, Error *error)
{
	Arguments arguments = *crew->arguments;
	Config *config = config_file_read(NULL, arguments.config_path, error);
	bool ok = config != NULL;

	arguments.config = config;
	if (ok && !text_equal(config->name, crew->arguments->config->name))
		ok = error_set(error, ERROR_USAGE, "a reload cannot change the pipeline's name") ||
			 error_hint(error, "That name is part of each slot's, so every target would start "
							   "afresh. If you mean that, restart \"driftline run\".");
	if (!ok || !command_choose_targets(config, &arguments, error))
	{
		talloc_free(config);
		return NULL;
	}

	Roster *roster = roster_new(crew, &arguments);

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
 * Hands the new roster the jobs that it does not change, and ends the others. They all end before
 * any starts, since two targets may have swapped their databases.
 */
static void
hand_over(const Roster *old, Roster *new)
{
	const Arguments *arguments = &new->arguments;

	for (int i = 0; i < old->arguments.ntargets; i++)
	{
		const char *name = old->arguments.targets[i].name;
		int at = find_target(new, name);
		Job *job = old->jobs[i];

		if (at >= 0 && job_follows(job, arguments->config, &arguments->targets[at]))
		{
			new->jobs[at] = memory_check(talloc_reference(new, job));
			continue;
		}
		job->is_outdated = true;
		job->stop.is_requested = true;
		if (at >= 0)
			log_change(name, "its configuration has changed; reconnecting");
	}
	for (int i = 0; i < arguments->ntargets; i++)
		if (find_target(old, arguments->targets[i].name) < 0)
			log_change(arguments->targets[i].name, "added to the configuration");
	for (int i = 0; i < old->arguments.ntargets; i++)
		if (old->jobs[i]->is_outdated)
		{
			job_join(old->jobs[i]);
			place_forget(old->arguments.targets[i].name);
		}
}

static void
refuse_reload(const Crew *crew, const Error *cause)
{
	Error refusal = *cause;

	error_format_part(refusal.message, sizeof(refusal.message),
					  "could not reload the configuration: %s", cause->message);
	error_format_part(refusal.detail, sizeof(refusal.detail), "%s%sThe old one stays in force.",
					  cause->detail, cause->detail[0] ? " " : "");
	if (crew->web)
		web_show(crew->web, make_view(crew->roster, &refusal));
	log_error(&refusal);
}

static void
reload(Crew *crew)
{
	Roster *old = crew->roster;
	Error error;
	Roster *new = read_roster(crew, &error);

	if (new == NULL)
	{
		refuse_reload(crew, &error);
		return;
	}
	command_set_up_log(&new->arguments);
	if (!is_same_listen(crew->arguments->config->listen, new->arguments.config->listen))
		log_warning("a reload cannot change \"listen\"; restart \"driftline run\" for that");
	hand_over(old, new);
	add_jobs(crew, new);
	for (int i = 0; i < old->arguments.ntargets; i++)
		if (find_target(new, old->arguments.targets[i].name) < 0)
		{
			log_change(old->arguments.targets[i].name, "removed from the configuration");
			crew->next_survey = clock_ms() + SURVEY_DELAY_MS;
		}
	crew->roster = new;
	start_jobs(crew);
	if (crew->web)
		web_show(crew->web, make_view(new, NULL));
	talloc_unlink(crew, old);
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
await_tick(Crew *crew)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += CLOCK_TICK_MS * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000L;
	until.tv_nsec %= 1000000000L;
	sem_clockwait(&crew->ended, CLOCK_MONOTONIC, &until);
}

static bool
is_anyone_working(const Roster *roster)
{
	for (int i = 0; i < roster->arguments.ntargets; i++)
		if (!roster->jobs[i]->has_ended && !job_has_failed(roster->jobs[i]))
			return true;
	return false;
}

static ExitStatus
disband(Crew *crew)
{
	Job **jobs = crew->roster->jobs;
	int count = crew->roster->arguments.ntargets;
	ExitStatus status = EXIT_DONE;

	for (int i = 0; i < count; i++)
		job_abandon(jobs[i]);
	for (int i = 0; i < count; i++)
		while (!jobs[i]->has_ended)
			await_tick(crew);

	/* This ends the monitors together, and the requests that are waiting for a server. */
	clock_request_stop();
	for (int i = 0; i < count; i++)
	{
		job_join(jobs[i]);
		status = command_worse(status, jobs[i]->status);
	}
	return status;
}

static ExitStatus
supervise(Crew *crew)
{
	const Listen *listen = crew->is_resync ? NULL : crew->arguments->config->listen;
	Error error;

	if (listen && !(crew->web = web_start(crew, listen, make_view(crew->roster, NULL), &error)))
		return command_fail(&error);
	crew->next_survey = crew->is_resync ? 0 : clock_ms();
	survey_if_due(crew);
	start_jobs(crew);
	while (is_anyone_working(crew->roster))
	{
		await_tick(crew);
		if (!crew->is_resync && is_reload_requested())
			reload(crew);
		survey_if_due(crew);
	}
	return disband(crew);
}

ExitStatus
crew_run(const void *ctx, const Arguments *arguments, bool is_resync)
{
	Crew *crew = NEW(ctx, Crew);
	Roster *roster = roster_new(crew, arguments);

	*crew = (Crew){arguments, is_resync};
	sem_init(&crew->ended, 0, 0);
	add_jobs(crew, roster);
	crew->roster = roster;

	/* A file size limit should fail one target, as a full disk does, and not kill the program. */
	signal(SIGXFSZ, SIG_IGN);

	ExitStatus status = supervise(crew);

	talloc_free(crew->web);
	sem_destroy(&crew->ended);
	talloc_free(crew);
	return status;
}
