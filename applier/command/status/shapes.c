/* The columns of tables, in a detailed report. Defaults are left out: one may be a hidden value. */
#include "command/status/shapes.h"

static json_t *
describe_target_column(const TargetTable *table, const TargetColumn *column)
{
	json_t *item = json_object();

	document_set_integer(item, "id", column->id);
	document_set_text(item, "name", column->name);
	document_set_text(item, "type", column->type);
	document_set_flag(item, "key", table_in_key(table, column->id));
	document_set_flag(item, "not_null", column->not_null);
	document_set_flag(item, "diverged", column->diverged);
	if (column->origin != ORIGIN_SOURCE)
		document_set_text(item, "origin", table_origin_name(column->origin));
	return item;
}

void
status_add_columns(json_t *entry, const Mapping *mapping)
{
	const TargetTable *table = mapping->table;

	json_object_set_new(entry, "columns", json_array());
	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const Column *column = &mapping->source->columns[i];
		const TargetColumn *bound = table_find(table, mapping->bindings[i].id);
		json_t *item =
			document_append(entry, "columns",
							json_pack("{s{soso}}", "source", "name", document_string(column->name),
									  "type", document_string(column->type.sql)));

		if (bound)
			json_object_set_new(item, "target", describe_target_column(table, bound));
		document_set_text(item, "mask", mapping_mask_name(mapping->bindings[i].mask));
		document_set_flag(item, "ignored", mapping->bindings[i].ignored);
	}
	for (const TargetColumn *column = table->columns; column < table->columns + table->ncolumns;
		 column++)
		if (column->origin != ORIGIN_SOURCE)
			document_append(entry, "columns",
							json_pack("{so}", "target", describe_target_column(table, column)));
}

static json_t *
describe_shape(const TargetTable *table)
{
	if (table == NULL)
		return json_null();

	void *ctx = memory_context(NULL);
	json_t *shape = json_pack("{s[]}", "columns");

	document_set_text(shape, "name", table_label(ctx, table));
	for (int i = 0; i < table->ncolumns; i++)
		document_append(shape, "columns", describe_target_column(table, &table->columns[i]));
	talloc_free(ctx);
	return shape;
}

/* The source's name for the table, as the pause has it; NULL if the pause is not about it. */
static const char *
name_in_pause(const Pause *pause, int64_t mapping_id)
{
	for (int i = 0; i < pause->npending; i++)
		if (pause->pending[i].topic.mapping_id == mapping_id)
			return pause->pending[i].topic.table;
	return pause->rejection && pause_rejected_mapping(pause) == mapping_id ? pause->rejection->table
																		   : NULL;
}

static void
add_changed_tables(json_t *report, const State *state, const Pause *pause)
{
	for (int i = 0; pause && !state_releases(state, pause) && i < pause->nexpected; i++)
	{
		const TableChange *change = &pause->expected[i];

		document_append(report, "changed_tables",
						json_pack("{sososo}", "table",
								  document_string(name_in_pause(pause, change->mapping_id)),
								  "before", describe_shape(change->before), "after",
								  describe_shape(change->after)));
	}
}

void
status_add_changed_tables(json_t *report, const State *state)
{
	json_object_set_new(report, "changed_tables", json_array());
	add_changed_tables(report, state, state->pause);
	for (int i = 0; i < state->nholds; i++)
		add_changed_tables(report, state, state->holds[i]->pause);
}
