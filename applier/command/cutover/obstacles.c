#include "command/cutover/obstacles.h"

#include "engine/pipeline/hint.h"
#include "model/problem.h"
#include "source/postgres/server.h"
#include "strategy/rules/selection.h"

#define ANOTHER_TARGET "Move the application to a target whose rules hide and change nothing."

void
obstacles_of_config(const Pipeline *pipeline, json_t *problems)
{
	const Config *config = pipeline->scope.config;

	if (pipeline->scope.target->schema != SCHEMA_FULL)
		problem_hint(
			problem_add(problems, SEVERITY_ERROR,
						"the target does not have the source's whole schema"),
			pipeline->driver->capabilities->native_types
				? "Give it \"schema: full\", and let \"driftline run\" build that."
				: "Only a PostgreSQL target with \"schema: full\" can take the application.");
	if (pipeline->mode->snapshot.compare)
		problem_hint(problem_add(problems, SEVERITY_ERROR, "read mode %s does not see every change",
								 config->read_mode->name),
					 "Use the read mode driftline or pgoutput.");
	if (config->ntargets > 1)
		problem_hint(
			problem_add(problems, SEVERITY_WARNING,
						"the pipeline's other targets will go on following the old database"),
			"Keep the way back running, or give them a pipeline from the new one.");
}

static void
check_columns(const Mapping *mapping, json_t *problems)
{
	const char *table = mapping->source->qualified;

	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const char *why;
		const TargetColumn *column = mapping_find_verbatim(mapping, i, &why);

		if (column && (column->diverged || mapping->bindings[i].replacements.count > 0))
			why = "has other values at the target";
		if (why)
			problem_hint(problem_add(problems, SEVERITY_ERROR, "column \"%s\" of \"%s\" %s",
									 mapping->source->columns[i].name, table, why),
						 ANOTHER_TARGET);
	}
	for (int i = 0; i < mapping->table->ncolumns; i++)
		if (mapping->table->columns[i].origin == ORIGIN_KEPT)
			problem_hint(problem_add(problems, SEVERITY_ERROR,
									 "table \"%s\" has preserved data: the kept column \"%s\"",
									 table, mapping->table->columns[i].name),
						 "Move the application to a target that has followed every drop.");
}

static void
check_mapping(const Pipeline *pipeline, const Mapping *mapping, json_t *problems)
{
	SCOPED void *ctx = memory_context(NULL);
	const Description *table = mapping->source;

	if (mapping->state == MAPPING_HELD)
		problem_hint(
			problem_add(problems, SEVERITY_ERROR, "table \"%s\" is held", table->qualified),
			"\"%s\" shows why, and how to resume.", hint_command(ctx, pipeline, "status"));
	if (mapping->state != MAPPING_ACTIVE)
		return;
	check_columns(mapping, problems);
	if (mode_of(mapping->table) != MODE_MIRROR || mapping->tenant)
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "table \"%s\" has a row mode or is merged", table->qualified),
					 ANOTHER_TARGET);
	if (mapping->transform_digest)
		problem_hint(
			problem_add(problems, SEVERITY_ERROR, "table \"%s\" has a transform", table->qualified),
			ANOTHER_TARGET);
	if (!text_equal(table->name, mapping->table->name) ||
		!text_equal(table->schema, mapping->table->schema))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "table \"%s\" has another name at the target", table->qualified),
					 ANOTHER_TARGET);
	if (mapping->preserved_rows || mapping->missed_updates)
		problem_hint(
			problem_add(problems, SEVERITY_ERROR,
						"table \"%s\" has preserved data: rows that the source has lost or changed",
						table->qualified),
			"Run \"%s\" for it, and answer preserved_data=discard.",
			hint_command(ctx, pipeline, "resync"));
	if (mapping->copy == COPY_THROTTLED)
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "table \"%s\" has updates that only a copy can carry",
								 table->qualified),
					 "At the source, give it a primary key or REPLICA IDENTITY FULL.");
}

void
obstacles_of_state(const Pipeline *pipeline, const State *state, json_t *problems)
{
	SCOPED void *ctx = memory_context(NULL);

	if (!state->head.exists || state->head.scan >= SCAN_FIRST ||
		!state_follows(&state->head, pipeline->scope.target))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "the target has not been copied under this configuration"),
					 "Run \"%s --until-caught-up\" first.", hint_command(ctx, pipeline, "run"));
	if (state_is_paused(state))
		problem_hint(problem_add(problems, SEVERITY_ERROR, "the target is paused"),
					 "\"%s\" shows why, and how to resume.", hint_command(ctx, pipeline, "status"));
	CATALOG_EACH(mapping, state->catalog)
		check_mapping(pipeline, mapping, problems);
}

void
obstacles_of_schema(const json_t *objects, bool is_final, json_t *problems)
{
	size_t index;
	const json_t *object;

	json_array_foreach(objects, index, object)
	{
		const char *label = document_text(object, "object");

		if (document_is(object, "state", "deferred") ||
			(!is_final && document_is(object, "state", "waiting")))
			continue;
		if (text_starts_with(label, "user mapping"))
			problem_hint(problem_add(problems, SEVERITY_WARNING, "the target lacks %s", label),
						 "Create it there yourself, since it may hold a password.");
		else
			problem_hint(problem_add(problems,
									 is_final || document_is(object, "state", "left_out")
										 ? SEVERITY_ERROR
										 : SEVERITY_WARNING,
									 "%s is not as at the source: %s", label,
									 document_text(object, "reason")),
						 "The cut-over tries once more to make it, and does not go on without it.");
	}
}

/* A query for a clause, if something is amiss. */
static const struct
{
	const char *query;
	Severity severity;
	const char *hint;
} source_probes[] = {
	{"SELECT 'the source is a standby' WHERE pg_is_in_recovery()", SEVERITY_ERROR,
	 "Only a primary can be kept from taking writes. Replicate from that."},
	{"SELECT 'the source has large objects, which are not replicated' FROM pg_largeobject_metadata LIMIT 1",
	 SEVERITY_ERROR, "Move them into bytea columns."},
	{"SELECT format('transaction %L is prepared at the source, and could commit later', gid) "
	 "FROM pg_prepared_xacts WHERE database = current_database()",
	 SEVERITY_ERROR, "Commit it, or roll it back."},
	{"SELECT format('subscription %I writes to the source, and would not be stopped', subname) "
	 "FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE subenabled AND datname = current_database()",
	 SEVERITY_ERROR, "Disable it."},
	{"SELECT format('table %s is unlogged, and so will be empty at the target', oid::regclass) FROM pg_class "
	 "WHERE relkind = 'r' AND relpersistence = 'u' AND pg_relation_size(oid) > 0 "
	 "AND relnamespace::regnamespace::text <> 'driftline'",
	 SEVERITY_WARNING, "If its rows matter, make it LOGGED at the source."},
	{"SELECT format('the rows of %s belong to an extension, and are not replicated', t::regclass) "
	 "FROM pg_extension, unnest(extconfig) AS t",
	 SEVERITY_WARNING, "If you have added any, copy them to the target yourself."},
};

static bool
check_tables(const Config *config, const Catalog *catalog, Pq *source, json_t *problems,
			 Error *error)
{
	if (!pq_run(source,
				"SELECT c.oid, n.nspname || '.' || c.relname FROM pg_class c "
				"JOIN pg_namespace n ON n.oid = c.relnamespace WHERE " SERVER_IS_TABLE
				" ORDER BY 2",
				error))
		return false;
	for (int i = 0; i < pq_rows(source); i++)
	{
		const Mapping *mapping = catalog_find(catalog, (uint32_t) pq_integer(source, i, 0));

		if (mapping ? !mapping_is_replicated(mapping)
					: !config_selects(config, pq_text(source, i, 1)))
			problem_hint(problem_add(problems, SEVERITY_ERROR, "table \"%s\" is not replicated",
									 pq_text(source, i, 1)),
						 "Give it a rule and, if it was ignored, name it to \"driftline resync\".");
	}
	return true;
}

static bool
check_locale(Pq *source, Pq *target, json_t *problems, Error *error)
{
	static const char query[] =
		"SELECT concat_ws(', ', pg_encoding_to_char(encoding), datcollate, to_jsonb(d) ->> 'daticulocale', "
		"to_jsonb(d) ->> 'datlocale') FROM pg_database d WHERE datname = current_database()";

	if (!pq_run(source, query, error) || !pq_run(target, query, error))
		return false;
	if (!text_equal(pq_text(source, 0, 0), pq_text(target, 0, 0)))
		problem_hint(
			problem_add(problems, SEVERITY_WARNING,
						"the target's encoding and locale are %s, and the source's are %s",
						pq_text(target, 0, 0), pq_text(source, 0, 0)),
			"Text may sort otherwise there. To avoid that, start again with a database like the source's.");
	return true;
}

bool
obstacles_of_servers(const Config *config, const Catalog *catalog, Pq *source, Pq *target,
					 json_t *problems, Error *error)
{
	for (size_t i = 0; i < LENGTH_OF(source_probes); i++)
	{
		if (!pq_run(source, source_probes[i].query, error))
			return false;
		for (int row = 0; row < pq_rows(source); row++)
			problem_hint(
				problem_add(problems, source_probes[i].severity, "%s", pq_text(source, row, 0)),
				"%s", source_probes[i].hint);
	}
	return check_tables(config, catalog, source, problems, error) &&
		   check_locale(source, target, problems, error);
}
