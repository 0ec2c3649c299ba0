#include "engine/upkeep/upkeep.h"

#include <sys/param.h>

#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/upkeep/round.h"

/* Looking for DDL takes at most a fiftieth of the time, and rounds at most a fifth. */
#define LOOK_MS 500
#define LOOK_FACTOR 50
#define REST_MS 200
#define REST_FACTOR 4

/* The operator may meanwhile have added a role or an extension, which no catalog of ours shows. */
#define REFUSED_MS 60000

#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 30000

/* A failure that may pass is reported once it has lasted this long. */
#define PATIENCE_MS 20000

#define BUSY_WAIT_MS 5
#define SLOW_WAIT_MS 25

typedef struct Upkeep
{
	Session *session;
	UpkeepMemory *memory;
	json_t
		*stored; /* under KEY_SCHEMA; NULL if the target keeps no more than tables, and never has */

	UpkeepRound *round; /* under way, or NULL */
	UpkeepRound *last;	/* under until_caught_up, the one that has settled it */
	bool began_quietly;
	bool is_settled;
	Digest fingerprint;
	int64_t copies; /* the head's, when the last round began */
	int64_t next_look;
	int64_t next_round;
	int64_t next_retry; /* of what the target has refused; 0 if there is nothing */
	int64_t retry_ms;
	int64_t failing_since;

	int64_t *analyzed; /* the mappings that have their turn, up to the one that is being analyzed */
	int nanalyzed;
	int next_analyzed;
	bool is_analyzing; /* beside the stream */
	int64_t analyzed_copies;
	int64_t busy_since;
} Upkeep;

static const char *const level_names[] = {"tables", "indexes", "full"};

static int
upkeep_free(Upkeep *upkeep)
{
	TALLOC_FREE(upkeep->session->side);
	talloc_free(upkeep->round);
	talloc_free(upkeep->last);
	talloc_free(upkeep->memory->builder);
	return 0;
}

static bool
run_store(Pass *pass, void *document, Error *error)
{
	return state_write(pass->state->target, KEY_SCHEMA, "", document, error);
}

static void
log_news(const Upkeep *upkeep, const json_t *document)
{
	json_t *known = json_object();

	DOCUMENT_EACH(object, upkeep->stored, "objects")
		document_set_text(known, document_text(object, "object"), document_text(object, "reason"));
	DOCUMENT_EACH(object, document, "objects")
		if (document_is(object, "state", "different") &&
			!document_is(known, document_text(object, "object"), document_text(object, "reason")))
			log_warning("%s does not follow the source: %s", document_text(object, "object"),
						document_text(object, "reason"));
	json_decref(known);
}

static void
count_problems(const Upkeep *upkeep)
{
	int64_t problems = document_text(upkeep->stored, "problem") != NULL;

	DOCUMENT_EACH(object, upkeep->stored, "objects")
		problems += document_is(object, "state", "different");
	stats_note_schema(upkeep->session->pipeline->stats, problems);
}

/* Takes the reference to the objects, which may be NULL, as may the problem. */
static bool
store(Upkeep *upkeep, json_t *objects, const char *problem, Error *error)
{
	SchemaLevel level = upkeep->session->pipeline->scope.target->schema;
	json_t *document = json_pack("{ssso*}", "level", level_names[level], "objects", objects);

	document_set_text(document, "problem", problem);

	bool is_over = level == SCHEMA_TABLES && objects && !problem;
	bool ok = (!is_over && json_equal(document, upkeep->stored)) ||
			  work_store(upkeep->session, run_store, is_over ? NULL : document, error);

	log_news(upkeep, document);
	json_object_clear(upkeep->stored);
	json_object_update_new(upkeep->stored, document);
	upkeep->stored = is_over ? NULL : upkeep->stored;
	count_problems(upkeep);
	return ok;
}

/* Without the mirror, its constraints would go stale, and its code would run unguarded. */
static bool
refuse_lowering(Error *error)
{
	error_format(error, ERROR_FAILED,
				 "the target has had \"schema: full\", which cannot be lowered");
	return error_hint(error, "Set it back to full. Or run \"driftline drop\", and start again with "
							 "an empty database.");
}

static bool
open_upkeep(Session *session, Error *error)
{
	SchemaLevel level = session->pipeline->scope.target->schema;
	Upkeep *upkeep = session->upkeep = NEW(session, Upkeep);

	*upkeep = (Upkeep){session, NEW(upkeep, UpkeepMemory), .analyzed_copies = -1};
	*upkeep->memory = (UpkeepMemory){builder_new(session), document_object(upkeep)};
	session->side = side_new(upkeep, session->pipeline->scope.target->name);
	session->upkeep_due = true;
	talloc_set_destructor(upkeep, upkeep_free);
	if (!session->pipeline->driver->capabilities->has_indexes)
		return true;

	const json_t *documents = state_fetch_documents(upkeep, session->target, KEY_SCHEMA, error);

	upkeep->stored = json_object_get(documents, "");
	if (documents == NULL)
		return false;
	count_problems(upkeep);
	if (document_is(upkeep->stored, "level", level_names[SCHEMA_FULL]) && level != SCHEMA_FULL)
		return refuse_lowering(error);
	if (level == SCHEMA_TABLES || document_is(upkeep->stored, "level", level_names[level]))
		return true;
	upkeep->stored = document_object(upkeep);
	return store(upkeep, NULL, NULL, error);
}

static bool
run_analyzed(Pass *pass, void *argument, Error *error)
{
	const Upkeep *upkeep = argument;

	(void) error;
	for (int i = 0; i < upkeep->nanalyzed; i++)
	{
		Mapping *mapping = catalog_get(pass->state->catalog, upkeep->analyzed[i]);

		if (mapping == NULL)
			continue;
		catalog_edit(pass->state->catalog, mapping);
		mapping->needs_analysis = false;
	}
	return true;
}

/* Merged tables wait for all their copies. */
static void
find_unanalyzed(Upkeep *upkeep)
{
	const State *state = upkeep->session->state;
	bool is_merging = false;

	upkeep->analyzed_copies = state->head.copies;
	CATALOG_EACH(mapping, state->catalog)
		is_merging |= mapping->tenant && mapping_awaits_copy(mapping);
	CATALOG_EACH(mapping, state->catalog)
		if (mapping->needs_analysis && mapping->state == MAPPING_ACTIVE &&
			!mapping_awaits_copy(mapping) && !(mapping->tenant && is_merging))
			*APPEND(upkeep, upkeep->analyzed, upkeep->nanalyzed) = mapping->id;
}

/* The rows are right without statistics, so only a table that has given way is tried again. */
static bool
note_analysis(Upkeep *upkeep, bool ok, Error *error)
{
	if (ok)
		return true;
	if (error->kind == ERROR_STOPPED)
	{
		upkeep->analyzed[upkeep->next_analyzed - 1] = 0;
		upkeep->analyzed_copies = -1;
		return clock_check_stop(error);
	}
	if (!upkeep->session->pipeline->driver->capabilities->builds_online &&
		error->kind != ERROR_REJECTED)
		return false;
	log_warning("could not analyze a table after its copy: %s", error->message);
	return true;
}

/* Whether it is merged into a table that this round has been to. */
static bool
is_analyzed(const Upkeep *upkeep, const Mapping *mapping)
{
	for (int i = 0; mapping->tenant && i + 1 < upkeep->next_analyzed; i++)
	{
		const Mapping *earlier = catalog_get(upkeep->session->state->catalog, upkeep->analyzed[i]);

		if (earlier && earlier->table && table_same_name(earlier->table, mapping->table, false))
			return true;
	}
	return false;
}

static bool
analyze_next(Upkeep *upkeep, Error *error)
{
	Session *session = upkeep->session;

	if (upkeep->is_analyzing && !side_poll(session->side, BUSY_WAIT_MS))
		return true;
	if (upkeep->is_analyzing && !note_analysis(upkeep, side_take(session->side, error), error))
		return false;
	upkeep->is_analyzing = false;
	if (upkeep->next_analyzed < upkeep->nanalyzed)
	{
		const Mapping *mapping =
			catalog_get(session->state->catalog, upkeep->analyzed[upkeep->next_analyzed++]);

		upkeep->busy_since = clock_ms();
		return !mapping || mapping->state != MAPPING_ACTIVE || is_analyzed(upkeep, mapping) ||
			   note_analysis(upkeep,
							 builder_start(upkeep->memory->builder, mapping, NULL,
										   &upkeep->is_analyzing, error),
							 error);
	}
	if (!work_store(session, run_analyzed, upkeep, error))
		return false;
	upkeep->nanalyzed = upkeep->next_analyzed = 0;
	builder_rest(upkeep->memory->builder);
	return true;
}

static bool
look(Upkeep *upkeep, Error *error)
{
	Session *session = upkeep->session;
	int64_t started = clock_ms();
	Digest now;

	if (!session->pipeline->mode->snapshot.fingerprint(session->source, &now, error))
		return false;
	session->upkeep_due |= !text_equal(now.hex, upkeep->fingerprint.hex);
	upkeep->next_look = clock_ms() + LOOK_MS + LOOK_FACTOR * (clock_ms() - started);
	return true;
}

/* Under until_caught_up, DDL that comes later must not keep the program from ending. */
static bool
begin_if_due(Upkeep *upkeep, bool is_quiet, Error *error)
{
	Session *session = upkeep->session;
	int64_t now = clock_ms();
	bool is_last = session->until_caught_up && is_quiet;

	if (upkeep->stored == NULL || upkeep->is_settled || session->state->head.scan >= SCAN_FIRST ||
		(now < upkeep->next_round && (!is_last || upkeep->failing_since)))
		return true;
	if (!session->upkeep_due && now >= upkeep->next_look && !look(upkeep, error))
		return false;
	if (!session->upkeep_due && !is_last && upkeep->copies == session->state->head.copies &&
		(upkeep->next_retry == 0 || now < upkeep->next_retry))
		return true;
	upkeep->round = upkeep_round_new(session, upkeep->memory);
	upkeep->copies = session->state->head.copies;
	upkeep->began_quietly = is_quiet;
	upkeep->busy_since = now;
	return true;
}

/* Returns whether the trouble has lasted long enough to be reported. */
static bool
repeat_later(Upkeep *upkeep)
{
	int64_t now = clock_ms();

	upkeep->session->upkeep_due = true;
	upkeep->retry_ms = MIN(MAX(2 * upkeep->retry_ms, FIRST_RETRY_MS), LAST_RETRY_MS);
	upkeep->next_round = now + upkeep->retry_ms;
	upkeep->failing_since = upkeep->failing_since ? upkeep->failing_since : now;
	return now - upkeep->failing_since > PATIENCE_MS;
}

/* The stream goes on without the indexes, but a run that is to end may not claim to be level. */
static bool
note_failure(Upkeep *upkeep, Error *error)
{
	const Session *session = upkeep->session;
	bool was_on_stream = upkeep->round->stage == STAGE_CATCH_UP ||
						 upkeep->round->stage == STAGE_PASS_SNAPSHOT ||
						 (upkeep->round->stage == STAGE_INDEXES && error->kind != ERROR_REJECTED &&
						  !session->pipeline->driver->capabilities->builds_online);
	bool may_pass = error->kind == ERROR_TRANSIENT || error->kind == ERROR_STOPPED;
	const Error cause = *error;

	TALLOC_FREE(upkeep->round);
	upkeep->session->wants_position = false;
	if (was_on_stream || !clock_check_stop(error))
		return false;
	log_debug("a round of the upkeep has ended early: %s %s", cause.message, cause.detail);
	if (cause.kind == ERROR_STOPPED)
		upkeep->failing_since = 0;
	if (!repeat_later(upkeep) && may_pass)
		return true;
	if (session->until_caught_up)
	{
		error->kind = ERROR_FAILED;
		return false;
	}

	SCOPED char *problem =
		text_format(upkeep, "%s%s%s%s%s", cause.message, cause.detail[0] ? ": " : ".", cause.detail,
					cause.hint[0] ? " " : "", cause.hint);

	if (!document_is(upkeep->stored, "problem", problem))
		log_warning("the target's schema does not follow the source's: %s", problem);
	return store(upkeep, json_incref(json_object_get(upkeep->stored, "objects")), problem, error);
}

static bool
end_round(Upkeep *upkeep, bool is_quiet, Error *error)
{
	UpkeepRound *round = upkeep->round;
	int64_t now = clock_ms();

	upkeep->round = NULL;
	upkeep->fingerprint = round->fingerprint;
	upkeep->next_round = now + REST_MS + REST_FACTOR * round->spent_ms;
	upkeep->next_retry =
		round->has_refusals ? now + REFUSED_MS + LOOK_FACTOR * (now - upkeep->busy_since) : 0;
	if (round->must_repeat)
		repeat_later(upkeep);
	else
		upkeep->retry_ms = upkeep->failing_since = 0;
	upkeep->is_settled = upkeep->session->until_caught_up && upkeep->began_quietly && is_quiet &&
						 upkeep->copies == upkeep->session->state->head.copies &&
						 !round->must_repeat;
	builder_rest(upkeep->memory->builder);

	bool ok = store(upkeep, json_deep_copy(round->objects), NULL, error);

	talloc_free(upkeep->is_settled ? upkeep->last : round);
	upkeep->last = upkeep->is_settled ? round : upkeep->last;
	return ok;
}

bool
upkeep_advance(Session *session, bool is_quiet, Error *error)
{
	if (session->upkeep == NULL && !open_upkeep(session, error))
		return false;

	Upkeep *upkeep = session->upkeep;

	if (upkeep->round)
	{
		if (!upkeep_round_advance(upkeep->round, error))
			return note_failure(upkeep, error);
		return upkeep->round->stage != STAGE_DONE || end_round(upkeep, is_quiet, error);
	}

	/* With thousands of tables, looking after each copy would take too long. */
	if (upkeep->nanalyzed == 0 && upkeep->analyzed_copies != session->state->head.copies &&
		(is_quiet || clock_ms() > upkeep->busy_since + REST_MS))
		find_unanalyzed(upkeep);
	return upkeep->nanalyzed > 0 ? analyze_next(upkeep, error)
								 : begin_if_due(upkeep, is_quiet, error);
}

int
upkeep_wait_ms(const Session *session)
{
	const Upkeep *upkeep = session->upkeep;
	bool is_beside = upkeep->round ? upkeep->round->is_beside : upkeep->is_analyzing;

	if (!upkeep->round && upkeep->nanalyzed == 0)
		return CLOCK_TICK_MS;
	if (!is_beside)
		return session->wants_position ? BUSY_WAIT_MS : 0;
	return clock_ms() - upkeep->busy_since < LOOK_MS ? 0 : SLOW_WAIT_MS;
}

bool
upkeep_is_settled(const Session *session)
{
	const Upkeep *upkeep = session->upkeep;

	return upkeep && !upkeep->round && upkeep->nanalyzed == 0 &&
		   upkeep->analyzed_copies == session->state->head.copies &&
		   (upkeep->is_settled || upkeep->stored == NULL);
}

bool
upkeep_look_again(Session *session, Error *error)
{
	Upkeep *upkeep = session->upkeep;

	if (!look(upkeep, error))
		return false;
	upkeep->is_settled &= !session->upkeep_due && upkeep->copies == session->state->head.copies;
	return true;
}

Mirror *
upkeep_mirror(const Session *session)
{
	return session->upkeep->last->mirror;
}

const json_t *
upkeep_objects(const Session *session)
{
	return session->upkeep->last->objects;
}
