#include "engine/capture/recall.h"

#include "engine/buffer/hidden.h"
#include "engine/state/continuity.h"
#include "strategy/rules/mask.h"

static bool
lacks_hidden_column(const TargetConfig *target, const Description *table)
{
	SCOPED void *ctx = memory_context(NULL);
	const Rule *rule = selection_of(ctx, (Scope){target->config, target}, table).scope.rule;

	for (int i = 0; rule && i < rule->ncolumns; i++)
		if (rule->columns[i].mask != MASK_NONE &&
			!text_equal(rule->columns[i].name, UNLISTED_COLUMNS) &&
			description_find_name(table, rule->columns[i].name) < 0)
			return true;
	return false;
}

static const State *
fetch_state(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Target *target = pipeline_open_target(ctx, pipeline, error);

	return target ? state_fetch(ctx, target, true, error) : NULL;
}

static bool
ask_target(const Session *session, const TargetConfig *config, json_t *met, Error *error)
{
	Pipeline pipeline = session->pipeline->of_target(config);
	SCOPED void *ctx = memory_context(NULL);
	const State *state = fetch_state(ctx, &pipeline, error);

	/* The capture's own connection has the source's identity only in disguise. */
	const Source *source = state ? pipeline_open_source(ctx, &pipeline, error) : NULL;

	if (source == NULL || !continuity_same_source(&state->head, &source->identity))
		return source != NULL;
	CATALOG_EACH(mapping, state->catalog)
	{
		json_t *names = json_object_get(met, text_of_number(mapping->source->oid).text);

		for (int i = 0; names && mapping->bindings && i < mapping->source->ncolumns; i++)
			if (mapping->bindings[i].mask != MASK_NONE && !mask_is_unlisted(&mapping->bindings[i]))
				hiding_note(names, config, &mapping->source->columns[i],
							mapping->bindings[i].rule_name);
	}
	return true;
}

bool
recall_masks(const Session *session, Description *const *tables, int count, json_t *met,
			 Error *error)
{
	const Config *config = session->pipeline->scope.config;

	for (const TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
	{
		int i = 0;

		while (i < count && !(json_object_get(met, text_of_number(tables[i]->oid).text) &&
							  lacks_hidden_column(target, tables[i])))
			i++;
		if (i == count || ask_target(session, target, met, error))
			continue;
		error->kind = error->kind == ERROR_STOPPED ? ERROR_STOPPED : ERROR_TRANSIENT;
		error_format_outer(error, "could not ask target \"%s\" which columns of \"%s\" it hides",
						   target->name, tables[i]->qualified);
		return error_hint(error, "Its rule hides a column that the table does not have. Give the "
								 "rule the column's present name, or let the capture reach the "
								 "target.");
	}
	return true;
}

bool
recall_require_read(const Session *session, Error *error)
{
	const Head *head = &session->state->head;
	const Config *config = session->pipeline->scope.config;

	for (int i = 0; i < config->ntargets; i++)
	{
		Pipeline pipeline = session->pipeline->of_target(&config->targets[i]);
		SCOPED void *ctx = memory_context(NULL);
		const State *state = fetch_state(ctx, &pipeline, error);

		if (state &&
			(state->head.epoch != head->epoch || state->head.position > head->commit_position))
			continue;
		if (state)
			error_format(error, ERROR_FAILED, "it has yet to read records under the old key");
		error_format_outer(
			error, "the buffer's secret or source has changed, which may stop target \"%s\"",
			config->targets[i].name);
		return error_hint(error,
						  "Let it catch up with the old secret. Or take it out of the file for "
						  "one run, and then copy it again with \"driftline resync --all\".");
	}
	return true;
}
