#include "engine/upkeep/round.h"

#include "engine/upkeep/indexes.h"

/* An object that the target accepts, and never comes to have, must not keep a round going. */
#define MAX_PASSES 12

/* A short task is waited for, rather than left until the stream has had its turn. */
#define MOMENT_MS 3

UpkeepRound *
upkeep_round_new(Session *session, UpkeepMemory *memory)
{
	UpkeepRound *round = NEW(NULL, UpkeepRound);

	*round = (UpkeepRound){session, memory, .objects = document_array(round)};
	if (session->pipeline->scope.target->schema == SCHEMA_FULL)
		round->mirror = mirror_new(round, session->pipeline->scope, memory->pg_dump);
	return round;
}

/* A polled target has no position to wait for, and goes by each table's columns alone. */
static bool
await_stream(UpkeepRound *round, bool *is_there, Error *error)
{
	Session *session = round->session;
	const ReadMode *mode = session->pipeline->mode;

	if (!mode->capabilities.polls && round->awaited == 0 &&
		!mode->stream.mark(session->source, &round->awaited, error))
		return false;
	*is_there = session->reached >= round->awaited;
	session->wants_position = !*is_there;
	round->awaited = *is_there ? 0 : round->awaited;
	return true;
}

static json_t *
digest_shapes(const void *ctx, const Catalog *catalog)
{
	json_t *shapes = document_object(ctx);

	CATALOG_EACH(mapping, catalog)
	{
		SCOPED void *scratch = memory_context(NULL);
		const char *text = document_print(
			scratch,
			document_own(scratch, json_pack("[oo?]", description_save(mapping->source),
											mapping->table ? table_save(mapping->table) : NULL)));

		document_set_text(shapes, text_of_number(mapping->id).text,
						  digest_of(text, strlen(text)).hex);
	}
	return shapes;
}

static json_t *
list_unsettled(const void *ctx, const UpkeepRound *round)
{
	json_t *shapes = digest_shapes(ctx, round->session->state->catalog);
	const char *id;
	json_t *digest;

	json_object_foreach(round->shapes, id, digest)
		if (json_equal(digest, json_object_get(shapes, id)))
			json_object_del(shapes, id);
	return shapes;
}

static bool
read_source(void *argument, Error *error)
{
	UpkeepRound *round = argument;
	Source *source = round->session->source;
	int64_t started = clock_ms();
	bool ok = (round->indexes = round->session->pipeline->scope.target->schema == SCHEMA_TABLES
									? NEW(round, SourceIndexes)
									: source->mode->snapshot.list_indexes(source, round, error)) &&
			  (!round->mirror || mirror_read_source(round->mirror, error));

	round->spent_ms += clock_ms() - started;
	return ok;
}

static bool
read_target(void *round, Error *error)
{
	return mirror_read_target(((UpkeepRound *) round)->mirror, error);
}

static bool
build(void *argument, Error *error)
{
	UpkeepRound *round = argument;

	return mirror_build(round->mirror, &round->pass, error);
}

static bool
start(UpkeepRound *round, UpkeepStage stage, int64_t mapping_id, SideTask task, Error *error)
{
	round->stage = stage;
	return round->is_beside = side_start(round->session->side, mapping_id, task, round, error);
}

static bool
begin_reading(UpkeepRound *round, Error *error)
{
	Session *session = round->session;

	session->upkeep_due = false;
	round->shapes = round->mirror ? digest_shapes(round, session->state->catalog) : NULL;
	return session->pipeline->mode->snapshot.fingerprint(session->source, &round->fingerprint,
														 error) &&
		   start(round, STAGE_READ_SOURCE, SIDE_NO_TABLE, read_source, error);
}

static bool
begin_indexes(UpkeepRound *round)
{
	CATALOG_EACH(mapping, round->session->state->catalog)
		*APPEND(round, round->ids, round->nids) = mapping->id;
	round->stage = STAGE_INDEXES;
	return true;
}

static bool
end_pass(UpkeepRound *round, Error *error)
{
	size_t index;
	json_t *object;

	round->npasses += !round->pass.is_cut;
	if (round->pass.has_changed && round->npasses < MAX_PASSES)
		return start(round, STAGE_READ_TARGET, SIDE_NO_TABLE, read_target, error);
	mirror_report(round->mirror, round->objects);
	round->must_repeat |= round->pass.is_busy;
	json_array_foreach(round->objects, index, object)
		round->has_refusals |= document_is(object, "state", "different");
	return begin_indexes(round);
}

static bool
apply(UpkeepRound *round, Error *error)
{
	Session *session = round->session;
	SCOPED void *ctx = memory_context(NULL);
	int64_t started = clock_ms();

	/* A failure may come after some of the changes. */
	session->target->is_altered = true;
	if (!mirror_apply(round->mirror, session->state->catalog, list_unsettled(ctx, round),
					  &round->pass, error))
		return false;
	round->spent_ms += clock_ms() - started;
	return round->pass.has_builds ? start(round, STAGE_BUILD, SIDE_ANY_TABLE, build, error)
								  : end_pass(round, error);
}

static void
end_table(UpkeepRound *round)
{
	const Mapping *mapping =
		catalog_get(round->session->state->catalog, round->ids[round->next_id - 1]);

	if (mapping && indexes_report(round->set, mapping->source->qualified, round->objects))
		round->has_refusals = true;
	else if (mapping)
		document_set_text(round->memory->kept, text_of_number(mapping->id).text,
						  indexes_digest(round->set).hex);
	TALLOC_FREE(round->set);
}

/* A merged table gets the indexes of the first of its source tables. */
static bool
leads(const Catalog *catalog, const Mapping *mapping)
{
	const Mapping *first = mapping->tenant ? catalog_next(catalog, NULL) : mapping;

	while (first->state != MAPPING_ACTIVE || !table_same_name(first->table, mapping->table, false))
		first = catalog_next(catalog, first);
	return first == mapping;
}

/* Goes on to the next table whose indexes may not be the right ones. */
static bool
keep_indexes(UpkeepRound *round, Error *error)
{
	const Session *session = round->session;

	while (round->next_id < round->nids)
	{
		const Mapping *mapping = catalog_get(session->state->catalog, round->ids[round->next_id++]);

		if (!mapping || mapping->state != MAPPING_ACTIVE ||
			!leads(session->state->catalog, mapping))
			continue;

		NumberText id = text_of_number(mapping->id);

		round->set = indexes_choose(round, session->pipeline->scope.target, mapping, round->indexes,
									round->objects);
		if (!round->set ||
			document_is(round->memory->kept, id.text, indexes_digest(round->set).hex))
		{
			TALLOC_FREE(round->set);
			continue;
		}
		json_object_del(round->memory->kept, id.text);
		if (!builder_start(round->memory->builder, mapping, round->set, &round->is_beside, error))
			return false;
		if (!round->is_beside)
			end_table(round);
		return true;
	}
	round->stage = STAGE_DONE;
	return true;
}

/* A table that is locked or has been changed by hand keeps no other from its indexes. */
static bool
take_task(UpkeepRound *round, Error *error)
{
	bool ok = side_take(round->session->side, error);

	round->is_beside = false;
	if (round->stage != STAGE_INDEXES)
		return ok;
	if (ok)
	{
		end_table(round);
		return true;
	}
	TALLOC_FREE(round->set);
	round->has_refusals |= error->kind == ERROR_REJECTED;
	round->must_repeat |= error->kind != ERROR_REJECTED;
	return error->kind == ERROR_REJECTED || text_equal(error->code, SQLSTATE_LOCK_TIMEOUT) ||
		   (error->kind == ERROR_STOPPED && clock_check_stop(error));
}

bool
upkeep_round_advance(UpkeepRound *round, Error *error)
{
	bool is_there;

	if (round->is_beside && !side_poll(round->session->side, MOMENT_MS))
		return true;
	if (round->is_beside && !take_task(round, error))
		return false;
	switch (round->stage)
	{
		case STAGE_CATCH_UP:
			return await_stream(round, &is_there, error) &&
				   (!is_there || begin_reading(round, error));
		case STAGE_READ_SOURCE:
			if (round->mirror == NULL)
				return begin_indexes(round);
			if (round->memory->pg_dump == NULL)
				round->memory->pg_dump = text_copy(round->memory, mirror_pg_dump(round->mirror));
			round->stage = STAGE_PASS_SNAPSHOT;
			return true;
		case STAGE_PASS_SNAPSHOT:
			return await_stream(round, &is_there, error) &&
				   (!is_there ||
					start(round, STAGE_READ_TARGET, SIDE_NO_TABLE, read_target, error));
		case STAGE_READ_TARGET:
			return apply(round, error);
		case STAGE_BUILD:
			return end_pass(round, error);
		case STAGE_INDEXES:
			return keep_indexes(round, error);
		default:
			return true;
	}
}
