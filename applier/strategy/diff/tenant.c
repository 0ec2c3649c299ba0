/* What merge_by adds to a table's own revision: the column that names it, and room for others. */
#include "strategy/diff/revision.h"

/* Two names of PostgreSQL's, and a dot. */
#define TENANT_TYPE "character varying(127)"

/* The table starts with the shape that the others have given it, and none of its own columns. */
static void
take_shape(Mapping *mapping, const TargetTable *shared)
{
	TargetTable *table = mapping->table = table_new(mapping, shared->schema, shared->name);

	for (int i = 0; i < shared->ncolumns; i++)
	{
		TargetColumn column = table_as_sibling(&shared->columns[i], ++mapping->last_column_id);

		table_add(table, &column);
	}
	for (int i = 0; i < shared->nkey; i++)
		*APPEND(table, table->key, table->nkey) =
			table->columns[table_index(shared, shared->key[i])].id;
}

static void
check_same_mode(Revision *revision)
{
	RowMode mode = revision->selection->scope.rule->mode.mode;

	for (int i = 0; i < revision->siblings.count; i++)
	{
		const Mapping *sibling = revision->siblings.items[i];
		const Rule *rule =
			selection_of(revision->ctx, revision->planner->scope, sibling->source).scope.rule;

		if (rule && rule->mode.mode != mode)
		{
			planner_conflict(revision->planner, revision->new->qualified,
							 text_format(revision->ctx,
										 "It is merged with \"%s\", which has another mode.",
										 sibling->source->qualified));
			return;
		}
	}
}

void
revision_join(Revision *revision)
{
	Mapping *mapping = revision->mapping;
	const char *name = revision->new->qualified;
	const Rule *rule = revision->selection->scope.rule;

	if (rule->merge_by || mapping->tenant)
		revision->siblings =
			siblings_of(revision->planner, mapping,
						revision->creating ? revision->selection->name : mapping->table);
	if (revision->creating && revision->siblings.count > 0)
		take_shape(mapping, revision->siblings.items[0]->table);
	if (mode_of(mapping->table) != rule->mode.mode)
		check_same_mode(revision);
	if (mapping->tenant && !text_equal(mapping->tenant, name))
	{
		Step *step = planner_row_step(revision->planner, STEP_UPDATE, mapping, mapping->table);

		table_add(step->after, table_find_origin(mapping->table, ORIGIN_TENANT))->fill = name;
		mapping->tenant = text_copy(mapping, name);
	}
}

void
revision_tenant(Revision *revision)
{
	Scope scope = revision->selection->scope;
	TargetTable *after = revision->after;
	TargetColumn *tenant = table_find_origin(after, ORIGIN_TENANT);

	if (revision->mapping->state == MAPPING_WATCHED)
		return;
	if (tenant && !scope.rule->merge_by)
		table_remove(after, tenant->id);
	else if (tenant)
		tenant->name = scope.rule->merge_by;
	else if (scope.rule->merge_by)
	{
		TypeChoice choice =
			type_rules_choose(revision->ctx, scope, NULL, (TypeReference){.sql = TENANT_TYPE});
		TargetColumn column = {
			.id = ++revision->mapping->last_column_id,
			.name = scope.rule->merge_by,
			.origin = ORIGIN_TENANT,
			.holds = choice.holds,
			.not_null = true,
			.fill = revision->creating ? NULL : revision->new->qualified,
		};

		revision_set_type(&column, type_rules_for_key(scope.target->capabilities, choice));
		table_add(after, &column);
	}
}

void
revision_loosen(Revision *revision)
{
	TargetTable *after = revision->after;

	for (int i = 0; i < after->ncolumns && table_has_origin(after, ORIGIN_TENANT); i++)
	{
		TargetColumn *column = &after->columns[i];

		if (!table_is_data(column))
			continue;
		column->not_null = table_in_key(after, column->id);
		column->default_sql = column->default_value = NULL;
		column->collation = NULL;
		column->generated = column->left_domain = false;
	}
}
