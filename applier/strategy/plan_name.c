/* Target names, and what to do when something already has one. */
#include "strategy/planner_internal.h"

/* As many of a table's obstacles as one message lists. */
#define MAX_OBSTACLES 5

char *
plan_aside_name(Planner *planner, const char *name, int attempt)
{
	void *ctx = planner->private->scratch;
	size_t limit = planner->scope.target->capabilities->name_bytes;
	const char *suffix = attempt == 1 ? "_old" : text_format(ctx, "_old%d", attempt);
	size_t length = strlen(name);

	if (limit && length + strlen(suffix) > limit)
		length = text_valid_length(name, limit - strlen(suffix));
	return text_format(ctx, "%.*s%s", (int) length, name, suffix);
}

Mapping *
plan_find_holder(const Planner *planner, const TargetTable *name)
{
	bool ignore_case = planner->scope.target->capabilities->names_ignore_case;

	return catalog_next_named(planner->catalog, NULL, name, ignore_case);
}

/*
 * Tables may trade names within a transaction, so this is a conflict only if it lasts to the end.
 */
static void
displace(Planner *planner, Mapping *holder)
{
	catalog_edit(planner->catalog, holder);

	TargetTable *parked = table_copy(holder, holder->table);

	parked->name = mapping_parked_name(parked, holder);
	planner_step(planner, STEP_RENAME, holder->id, holder->table, parked);
	talloc_free(holder->table);
	holder->table = parked;
	planner->private->may_have_parked = true;
}

static void
set_aside(Planner *planner, const TargetTable *table)
{
	TargetTable *aside = table_copy(planner->private->scratch, table);
	int attempt = 1;

	do
		aside->name = plan_aside_name(planner, table->name, attempt++);
	while (plan_find_holder(planner, aside) || planner_look(planner, aside).table);
	planner_step(planner, STEP_RENAME, 0, table, aside);
	planner_note_name(planner, aside, aside);
}

/* Whether the type holds each value as it is, or else has it refused by the checks of
 * model/value/fit.h. */
static bool
types_compatible(const Capabilities *can, const char *found, const char *wanted)
{
	Type a = can->parse_type(found);
	Type b = can->parse_type(wanted);
	Semantic have = a.is_array && b.is_array ? a.semantic : type_semantic(&a);
	Semantic want = a.is_array && b.is_array ? b.semantic : type_semantic(&b);

	if (type_equal(&a, &b) || have == SEMANTIC_TEXT)
		return true;
	if (semantic_is_number(want))
		return semantic_is_number(have);

	/* The type jsonb respells a document, and drops all but the last of keys that repeat. */
	if (can->native_types && text_equal(a.name, "jsonb") && !text_equal(b.name, "jsonb"))
		return false;
	if (have == SEMANTIC_OTHER && text_equal(a.name, b.name))
		return a.is_array == b.is_array && a.precision == TYPE_UNLIMITED && !a.modifiers[0];
	return a.coerces_numbers || (have == want && have != SEMANTIC_OTHER) ||
		   (want == SEMANTIC_BOOLEAN && !a.is_array && semantic_is_integer(have));
}

/* What keeps their column from standing for ours, to follow its name; or NULL. */
static const char *
column_obstacle(const void *ctx, const Capabilities *can, const TargetTable *found,
				const TargetTable *wanted, const TargetColumn *ours)
{
	const TargetColumn *theirs = table_find_name(found, ours->name, can->names_ignore_case);
	bool in_key = table_in_key(wanted, ours->id);

	if (theirs == NULL)
		return "is missing";
	if (theirs->obstacle)
		return theirs->obstacle;
	if (!types_compatible(can, theirs->type, ours->type))
		return text_format(ctx, "has type %s, where %s is needed%s", theirs->type, ours->type,
						   text_starts_with(theirs->type, "money") && !ours->native
							   ? " (money needs the source's lc_monetary, and no type rule)"
							   : "");
	if (theirs->generated && !ours->generated)
		return "is generated, and so cannot be given the source's values";
	if (found->nkey > 0 && table_in_key(found, theirs->id) != in_key)
		return in_key ? "is not in its primary key, but is in the source's key"
					  : "is in its primary key, but not in the source's key";
	if (in_key && theirs->key_obstacle)
		return text_format(ctx, "%s, so two keys of the source could become one",
						   theirs->key_obstacle);
	return NULL;
}

/* Why the table cannot be adopted, as a clause; or NULL. */
static const char *
find_obstacle(const void *ctx, const Capabilities *can, const TargetTable *found,
			  const TargetTable *wanted)
{
	TextList clauses = {0};

	if (found->obstacle)
		text_list_add(ctx, &clauses, found->obstacle);
	for (int i = 0; i < wanted->ncolumns; i++)
	{
		const char *why = column_obstacle(ctx, can, found, wanted, &wanted->columns[i]);

		if (why)
			text_list_add(ctx, &clauses,
						  text_format(ctx, "column \"%s\" %s", wanted->columns[i].name, why));
	}
	for (int i = 0; i < found->ncolumns; i++)
	{
		const TargetColumn *theirs = &found->columns[i];
		const char *why = table_in_key(found, theirs->id)			 ? "is in its primary key"
						  : theirs->not_null && !theirs->default_sql ? "is NOT NULL with no default"
																	 : NULL;

		if (why && !table_find_name(wanted, theirs->name, can->names_ignore_case))
			text_list_add(
				ctx, &clauses,
				text_format(ctx, "column \"%s\" %s, but is not replicated", theirs->name, why));
	}
	if (clauses.count > MAX_OBSTACLES)
	{
		clauses.items[MAX_OBSTACLES] =
			text_format(ctx, "and %d more", clauses.count - MAX_OBSTACLES);
		clauses.count = MAX_OBSTACLES + 1;
	}
	return clauses.count > 0 ? text_list_join(ctx, &clauses, "; ") : NULL;
}

/* No answer lets a pipeline touch what is another's, or no table. Returns whether this is such. */
static bool
refuse_occupant(Planner *planner, const Mapping *mapping, const TargetTable *occupant)
{
	void *ctx = planner->private->scratch;
	const char *label = table_label(ctx, occupant);
	Question question = {EVENT_CONFLICT, mapping->source->qualified, .mapping_id = mapping->id};

	if (occupant->owner)
	{
		question.what = text_format(ctx, "Table \"%s\" at the target belongs to pipeline \"%s\".",
									label, occupant->owner);
		question.hint = "Give this table another name with target_table. Or take it out of that "
						"pipeline's rules, or drop that pipeline, and resume.";
	}
	else if (occupant->is_no_table)
	{
		question.what = text_format(ctx, "The target already has something named \"%s\": %s.",
									label, occupant->obstacle);
		question.hint = "Give this table another name with target_table. Or rename what is there, "
						"and resume.";
	}
	if (question.what)
		planner_ask(planner, planner->scope, question);
	return question.what != NULL;
}

static void
await_release(Planner *planner, const Mapping *mapping, const Mapping *holder)
{
	void *ctx = planner->private->scratch;
	Question question = {
		.event = EVENT_CONFLICT,
		.table = mapping->source->qualified,
		.what = text_format(
			ctx, "The target's table \"%s\" still belongs to another table, which is held.",
			table_label(ctx, holder->table)),
		.hint = "Resume that one. This one then follows by itself.",
		.mapping_id = mapping->id,
		.awaits_release = true,
	};

	planner_ask(planner, planner->scope, question);
}

const TargetTable *
plan_name(Planner *planner, Scope scope, Mapping *mapping, const TargetTable *name,
		  const TargetTable *wanted)
{
	void *ctx = planner->private->scratch;
	Mapping *holder = plan_find_holder(planner, name);

	if (holder == mapping)
		return NULL;
	if (holder && holder->tenant)
	{
		planner_conflict(
			planner, mapping->source->qualified,
			text_format(
				ctx, "Its target name is that of \"%s\", which is merged, and it has no merge_by.",
				holder->source->qualified));
		return NULL;
	}
	if (holder && holder->state == MAPPING_ACTIVE)
	{
		displace(planner, holder);
		return NULL;
	}

	if (holder && holder->state == MAPPING_HELD)
	{
		await_release(planner, mapping, holder);
		return NULL;
	}

	Occupant occupant = holder ? (Occupant){holder->table, true} : planner_look(planner, name);

	if (occupant.table == NULL || refuse_occupant(planner, mapping, occupant.table))
		return NULL;

	const char *obstacle =
		wanted ? find_obstacle(ctx, scope.target->capabilities, occupant.table, wanted) : NULL;

	if (wanted && !obstacle && occupant.has_rows && table_has_origin(wanted, ORIGIN_TENANT))
		obstacle = "tables are merged only into an empty one";

	bool adoptable = wanted && !obstacle;
	Question question = {
		.event = EVENT_IN_THE_WAY,
		.table = mapping->source->qualified,
		.what =
			text_format(ctx, "The target already has a table \"%s\", which %s%s.",
						table_label(ctx, name), occupant.has_rows ? "holds rows" : "is empty",
						obstacle ? text_format(ctx, ", and cannot be adopted: %s", obstacle) : ""),
		.hint = obstacle ? "Or change or move that table yourself, and resume."
						 : "Or move that table yourself, and resume.",
		.mapping_id = mapping->id,
		.unavailable = adoptable ? 0 : 1U << OPTION_MERGE,
	};

	if (adoptable && !occupant.has_rows)
		return occupant.table;

	Option option = planner_ask(planner, scope, question);

	if (holder)
		catalog_remove(planner->catalog, holder);
	if (option == OPTION_MERGE)
	{
		mapping->preserved_rows = true;
		return occupant.table;
	}
	if (option == OPTION_REPLACE)
		planner_step(planner, STEP_DROP, 0, occupant.table, NULL);
	else
		set_aside(planner, occupant.table);
	return NULL;
}

TargetTable *
plan_adoption(Planner *planner, const TargetTable *found, TargetTable *wanted)
{
	const Capabilities *can = planner->scope.target->capabilities;
	TargetTable *actual = table_copy(planner->private->scratch, wanted);

	for (int i = 0; i < wanted->ncolumns; i++)
	{
		TargetColumn *ours = &wanted->columns[i];
		const TargetColumn *theirs = table_find_name(found, ours->name, can->names_ignore_case);
		Type have = can->parse_type(theirs->type);
		Type want = can->parse_type(ours->type);

		if (!type_equal(&have, &want))
		{
			ours->type = text_copy(wanted, theirs->type);
			ours->pinned = true;
			ours->native = false;
			ours->default_sql = ours->default_value = NULL;
			if (have.semantic != want.semantic)
				ours->collation = NULL;
		}
		ours->not_null = (ours->not_null && theirs->not_null) || table_in_key(wanted, ours->id);
		actual->columns[i] = *ours;
		actual->columns[i].not_null |= theirs->not_null;
		actual->columns[i].collation = NULL; /* the driver leaves it alone if it is right */
	}
	actual->nkey = found->nkey > 0 ? wanted->nkey : 0;
	return actual;
}
