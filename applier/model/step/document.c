/* Steps as they are stored in a journal. */
#include "model/step/step.h"

static const char *const kind_names[] = {
	[STEP_TYPES] = "types",		[STEP_CREATE] = "create", [STEP_DROP] = "drop",
	[STEP_RENAME] = "rename",	[STEP_ALTER] = "alter",	  [STEP_DELETE] = "delete",
	[STEP_RELABEL] = "relabel", [STEP_UPDATE] = "update", [STEP_PROBE] = "probe",
};

static void
save_table(json_t *saved, const char *key, const TargetTable *table)
{
	if (table == NULL)
		return;
	json_object_set_new(saved, key, table_save(table));
	DOCUMENT_EACH(item, json_object_get(saved, key), "columns")
	{
		document_set_text(item, "fill", table->columns[item_at].fill);
		if (table->columns[item_at].fill_from)
			document_set_integer(item, "fill_from", table->columns[item_at].fill_from);
		document_set_flag(item, "retyped", table->columns[item_at].retyped);
		document_set_flag(item, "cleared", table->columns[item_at].cleared);
	}
}

json_t *
step_save(const Step *step)
{
	json_t *saved = json_object();

	document_set_text(saved, "kind", kind_names[step->kind]);
	document_set_integer(saved, "mapping", step->mapping_id);
	save_table(saved, "before", step->before);
	save_table(saved, "after", step->after);
	if (step->types)
		json_object_set(saved, "types", step->types);
	for (int i = 0; i < step->nbounds; i++)
	{
		const Bound *bound = &step->bounds[i];
		json_t *item = document_append(saved, "bounds", json_object());

		document_set_integer(item, "column", bound->column_id);
		document_set_flag(item, "list", bound->is_list);
		document_set_texts(item, "values", &bound->values);
		document_set_text(item, "from", bound->from);
		document_set_text(item, "to", bound->to);
	}
	document_set_flag(saved, "spares_readers", step->spares_readers);
	document_set_integer(saved, "column", step->column_id);
	document_set_texts(saved, "from", &step->from);
	document_set_texts(saved, "to", &step->to);
	return saved;
}

static TargetTable *
load_table(const void *ctx, const json_t *saved)
{
	TargetTable *table = table_load(ctx, saved);

	DOCUMENT_EACH(item, table ? saved : NULL, "columns")
	{
		table->columns[item_at].fill = text_copy(table, document_text(item, "fill"));
		table->columns[item_at].fill_from = (int) document_integer(item, "fill_from");
		table->columns[item_at].retyped = document_flag(item, "retyped");
		table->columns[item_at].cleared = document_flag(item, "cleared");
	}
	return table;
}

bool
step_load(const void *ctx, const json_t *saved, Step *step)
{
	size_t kind = 0;

	while (kind < LENGTH_OF(kind_names) && !document_is(saved, "kind", kind_names[kind]))
		kind++;
	*step = (Step){
		.kind = (StepKind) kind,
		.mapping_id = document_integer(saved, "mapping"),
		.before = load_table(ctx, json_object_get(saved, "before")),
		.after = load_table(ctx, json_object_get(saved, "after")),
		.types = document_own(ctx, json_deep_copy(json_object_get(saved, "types"))),
		.spares_readers = document_flag(saved, "spares_readers"),
		.column_id = (int) document_integer(saved, "column"),
		.from = document_texts(ctx, saved, "from"),
		.to = document_texts(ctx, saved, "to"),
	};
	DOCUMENT_EACH(item, saved, "bounds")
		*APPEND(ctx, step->bounds, step->nbounds) = (Bound){
			.column_id = (int) document_integer(item, "column"),
			.is_list = document_flag(item, "list"),
			.values = document_texts(ctx, item, "values"),
			.from = text_copy(ctx, document_text(item, "from")),
			.to = text_copy(ctx, document_text(item, "to")),
		};

	bool needs_after =
		kind == STEP_CREATE || kind == STEP_RENAME || kind == STEP_ALTER || kind == STEP_UPDATE;

	return kind < LENGTH_OF(kind_names) &&
		   (step->before || kind == STEP_TYPES || kind == STEP_CREATE) &&
		   (step->after || !needs_after);
}
