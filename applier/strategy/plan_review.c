#include "strategy/plan_review.h"

#include "strategy/merge/siblings.h"

static bool
is_numbered(const char *name, const char *prefix)
{
	const char *number = text_starts_with(name, prefix) ? name + strlen(prefix) : "";

	return number[0] && number[strspn(number, "0123456789")] == '\0';
}

bool
plan_is_stray(const Mapping *mapping)
{
	const Description *source = mapping->source;

	return mapping->state == MAPPING_ACTIVE && text_equal(source->schema, "repack") &&
		   (is_numbered(source->name, "log_") || is_numbered(source->name, "table_"));
}

void
plan_drop_stray(Planner *planner, Mapping *mapping)
{
	planner_begin(planner);
	siblings_drop(planner, mapping);
	catalog_remove(planner->catalog, mapping);
}

void
plan_shared(Planner *planner, const Mapping *mapping, const char *owner)
{
	void *ctx = planner_begin(planner);
	Question question = {
		.event = EVENT_CONFLICT,
		.table = mapping->source->qualified,
		.what = text_format(ctx, "Pipeline \"%s\" also writes to table \"%s\" at the target.",
							owner, table_label(ctx, mapping->table)),
		.hint = "Take the table out of one pipeline's rules, or drop that pipeline. Then resume, "
				"and have \"driftline resync\" copy the table again.",
		.mapping_id = mapping->id,
	};

	planner_ask(planner, planner->scope, question);
}

static void
plan_partial_table(Planner *planner, const Mapping *before, const Mapping *mapping)
{
	void *ctx = planner->private->scratch;
	const char *table = mapping->source->qualified;
	bool was_replicated =
		before && (before->state == MAPPING_ACTIVE || before->state == MAPPING_HELD);
	const char *lacks = description_newly_unstreamed(
		ctx, was_replicated ? held_as_it_was(ctx, before)->source : NULL, mapping->source);

	if (lacks)
		planner_ask(
			planner, planner->scope,
			(Question){
				.event = EVENT_PARTIAL_TABLE,
				.table = table,
				.what = text_format(ctx, "Table \"%s\" has rows that cannot be replicated: %s.",
									table, lacks),
				.hint = "The rows of an unlogged partition are copied once it is SET LOGGED. Or "
						"leave the table out of the rules.",
				.mapping_id = mapping->id,
			});
}

/* A partition that is loaded unlogged, and made logged before the commit, lacks nothing. */
void
plan_partial_tables(Planner *planner)
{
	for (int i = 0; i < catalog_count_changes(planner->catalog); i++)
	{
		CatalogChange change = catalog_change(planner->catalog, i);

		if (change.after && change.after->state == MAPPING_ACTIVE)
			plan_partial_table(planner, change.before, change.after);
	}
}
