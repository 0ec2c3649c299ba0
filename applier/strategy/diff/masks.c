/* Sees that a revision lets no hidden value out, and that a new mask leaves no old value behind. */
#include "strategy/diff/revision.h"
#include "strategy/rules/mask.h"

bool
revision_may_reveal(const Revision *revision, int column)
{
	bool hides = false;

	for (int i = 0; i < revision->new->ncolumns; i++)
		hides |= revision->bindings[i].mask != MASK_NONE;

	/* The hidden column may have been dropped since it was read. */
	hides |= mapping_hides_columns(revision->mapping);
	return hides && !mask_is_settled(revision->selection, &revision->bindings[column]);
}

static void
ask_mask_lost(Revision *revision, const char *column, const char *what, const char *hint)
{
	const char *table = revision->new->qualified;

	planner_ask(
		revision->planner, revision->selection->scope,
		(Question){EVENT_MASK_LOST, table, column,
				   text_format(revision->ctx, "Column \"%s\" of \"%s\" %s.", column, table, what),
				   hint});
}

/* An older plugin or a saved stream does not say what a generated column reads. */
static bool
may_read(const Column *column, const Column *input)
{
	for (int i = 0; i < column->nreads; i++)
		if (column->reads[i] == input->attnum)
			return true;
	return column->nreads == 0 && column->generated && !text_equal(column->generated, "identity");
}

static void
check_generated(Revision *revision, int index)
{
	const Column *column = &revision->new->columns[index];
	Binding *binding = &revision->bindings[index];
	const TextList accepted = binding->reveals;
	TextList names = {0};

	binding->reveals = (TextList){0};
	if ((!column->generated && column->nreads == 0) || binding->ignored ||
		mask_is_settled(revision->selection, binding))
		return;
	for (int input = 0; input < revision->new->ncolumns; input++)
	{
		const Binding *hidden = &revision->bindings[input];

		if ((hidden->mask == MASK_NONE && !hidden->ignored) ||
			!may_read(column, &revision->new->columns[input]))
			continue;

		NumberText id = text_of_number(hidden->id);

		text_list_add(revision->bindings, &binding->reveals, id.text);
		if (!text_list_has(&accepted, id.text))
			text_list_add(revision->ctx, &names, revision->new->columns[input].name);
	}
	if (names.count > 0)
		ask_mask_lost(
			revision, column->name,
			text_format(revision->ctx, "%s generated from \"%s\", which is hidden",
						column->nreads > 0 ? "is" : "may be",
						text_list_join(revision->ctx, &names, "\" and \"")),
			"To keep the values hidden, give this column a mask or exclude it, and reload "
			"\"driftline run\" with SIGHUP.");
}

/* A column that a list left out may be renamed to one that it has. */
static void
check_renamed(Revision *revision, int index, int old)
{
	const char *was = revision->old->columns[old].name;
	const char *name = revision->new->columns[index].name;

	if (mask_is_unlisted(&revision->mapping->bindings[old]) &&
		revision->bindings[index].mask != MASK_EXCLUDE && !text_equal(was, name))
		ask_mask_lost(revision, name,
					  text_format(revision->ctx,
								  "is listed, but it is the column \"%s\", which was not", was),
					  "To keep the values hidden, take the name off the list, and reload "
					  "\"driftline run\" with SIGHUP.");
}

/* A table that no rule selects is left as it is, even where it shares this column. */
static void
check_siblings(Revision *revision, const TargetColumn *column)
{
	for (int i = 0; i < revision->siblings.count; i++)
	{
		const Mapping *sibling = revision->siblings.items[i];
		const TargetColumn *theirs = table_find_name(sibling->table, column->name, false);

		if (theirs && table_is_data(theirs) &&
			!config_selects(revision->planner->scope.config, sibling->tenant))
		{
			ask_mask_lost(
				revision, column->name,
				text_format(revision->ctx,
							"is newly hidden, but not in the rows of \"%s\", which no rule selects",
							sibling->tenant),
				"Delete those rows from the merged table, or clear the column in them, and then accept.");
			return;
		}
	}
}

/* Notes what a new mask cannot simply clear. */
static void
check_superseded(Revision *revision, const Binding *old, const Binding *new)
{
	const TargetTable *table = revision->mapping->table;
	const TargetColumn *column = table_find(table, old->id);

	if (column == NULL || !mask_supersedes(old, new))
		return;
	check_siblings(revision, column);
	revision->key_newly_masked |= table_in_key(table, old->id);
	if (revision->selection->scope.target->capabilities->is_log)
		ask_mask_lost(revision, column->name,
					  "is newly hidden, but the target is a log, which keeps what it was sent",
					  "Accept to hide the values from now on. To be rid of the old ones, delete "
					  "the log's records, or replicate to a new log.");
}

/* What a kept column was bound by. Only its name is known of one that an earlier release kept. */
static Binding
find_kept(const Revision *revision, const TargetColumn *column)
{
	const Mapping *mapping = revision->mapping;
	const Rule *rules = revision->selection->scope.rule;
	Binding binding = {.id = column->id, .name = column->name};

	for (int i = 0; i < mapping->source->ncolumns; i++)
		if (mapping->bindings[i].id == column->id)
		{
			binding = mapping->bindings[i];
			binding.name = mapping->source->columns[i].name;
			return binding;
		}
	for (int i = 0; i < mapping->nkept; i++)
		if (mapping->kept[i].id == column->id)
			return mapping->kept[i];
	for (int i = 0; i < rules->ncolumns; i++)
		if (text_equal(rules->columns[i].rename, column->name))
			binding.name = rules->columns[i].name;

	/* A mask that was accepted as lost is taken to have gone with its column. */
	const ColumnRule *rule = selection_column(revision->selection, binding.name);

	if (rule && rule->mask != MASK_EXCLUDE && text_list_has(&mapping->waived_masks, rule->name))
		mask_bind(revision->planner->private->scratch, &binding, rule);
	return binding;
}

/* The binding under today's rule. It stays if that hides nothing: no copy can change the values. */
static Binding
rebind_kept(const void *ctx, const Revision *revision, const TargetColumn *column, Binding old)
{
	const ColumnRule *rule = mask_rule(revision->selection, &old, old.name);
	Binding binding = {
		.id = old.id,
		.name = text_copy(ctx, old.name),
		.rule_name = text_copy(ctx, old.rule_name),
		.mask = old.mask,
		.mask_digest = text_copy(ctx, old.mask_digest),
	};

	/* It may have been set aside, and the user knows it by that name. */
	if (rule == NULL)
		rule = selection_column(revision->selection, column->name);
	if (rule && rule->mask != MASK_NONE)
		mask_bind(ctx, &binding, rule);
	return binding;
}

static void
plan_kept(Revision *revision)
{
	TargetTable *after = revision->after;

	revision->kept = NEW_ARRAY(revision->ctx, Binding, after->ncolumns);
	for (int i = after->ncolumns - 1; i >= 0; i--)
	{
		TargetColumn *column = &after->columns[i];

		if (column->origin != ORIGIN_KEPT)
			continue;

		Binding old = find_kept(revision, column);
		Binding new = rebind_kept(revision->kept, revision, column, old);

		check_superseded(revision, &old, &new);
		column->cleared = mask_supersedes(&old, &new);
		if (new.mask == MASK_EXCLUDE)
			table_remove(after, column->id);
		else
			revision->kept[revision->nkept++] = new;
	}
}

bool
revision_changes_masks(const Revision *revision)
{
	const Mapping *mapping = revision->mapping;
	void *ctx = revision->planner->private->scratch;

	for (int i = 0; i < mapping->table->ncolumns; i++)
	{
		const TargetColumn *column = &mapping->table->columns[i];
		Binding old = find_kept(revision, column);
		Binding new = rebind_kept(ctx, revision, column, old);

		if (table_is_data(column) && column->origin != ORIGIN_COMPUTED &&
			mask_supersedes(&old, &new))
			return true;
	}
	return false;
}

void
revision_masks(Revision *revision)
{
	for (int i = 0; i < revision->new->ncolumns; i++)
	{
		int old = revision->pairs[i];

		check_generated(revision, i);
		if (old < 0)
			continue;
		check_renamed(revision, i, old);
		check_superseded(revision, &revision->mapping->bindings[old], &revision->bindings[i]);
	}
	plan_kept(revision);
	plan_masks_met(revision->planner, revision->selection->scope, revision->mapping, revision->new,
				   revision->bindings);
	mask_description(revision->new, revision->bindings);
}
