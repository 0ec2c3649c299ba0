#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "schema/compare.h"
#include "schema/suspects.h"

static int
compare_to_delta(const void *relation, const void *cell)
{
	Oid left = *(const Oid *) relation;
	Oid right = ((Delta *) lfirst((const ListCell *) cell))->oid;

	return (left > right) - (left < right);
}

static int
compare_deltas(const ListCell *a, const ListCell *b)
{
	return compare_to_delta(&((Delta *) lfirst(a))->oid, b);
}

void
compare_sort(List *deltas)
{
	list_sort(deltas, compare_deltas);
}

Delta *
compare_find(List *deltas, Oid relation)
{
	ListCell *cell = NULL;

	if (deltas != NIL)
		cell = bsearch(&relation, list_head(deltas), list_length(deltas), sizeof(ListCell),
					   compare_to_delta);
	return cell != NULL ? lfirst(cell) : NULL;
}

static Image
read_image(const History *history, Oid relation, bool logged)
{
	Image image = {.standing = standing_read(relation, logged)};

	CHECK_FOR_INTERRUPTS();
	if (image.standing.kind == STANDING_UNLOGGED)
	{
		Rewrite *rewrite = history_find_rewrite(history, relation, image.standing.filenode);

		if (rewrite != NULL && rewrite->sets_logged)
			image.standing = standing_read(relation, true);
	}

	if (image.standing.kind == STANDING_TABLE)
		image.description = tables_describe(history->tables, relation);
	else if (image.standing.kind == STANDING_LEAF)
		image.partition = partition_read(relation, image.standing.root);
	return image;
}

/* Adds a delta with its before-image for each relation that has none. */
static List *
add_deltas(const History *history, List *deltas, List *relations)
{
	List *added = NIL;
	ListCell *cell;

	list_sort(relations, list_oid_cmp);
	list_deduplicate_oid(relations);
	foreach(cell, relations)
	{
		Delta *delta;

		if (compare_find(deltas, lfirst_oid(cell)) != NULL)
			continue;
		delta = palloc0(sizeof(Delta));
		delta->oid = lfirst_oid(cell);
		delta->before = read_image(history, delta->oid, false);
		added = lappend(added, delta);
	}
	deltas = list_concat(deltas, added);
	compare_sort(deltas);
	return deltas;
}

static List *
read_past(History *history, List *suspects)
{
	List *deltas;
	List *roots = NIL;
	ListCell *cell;

	if (suspects == NIL)
		return NIL;

	view_travel(history->view, history->looked, suspects);
	deltas = add_deltas(history, NIL, suspects);

	/* The suspects include the roots that leaves have now, but not those that they had. */
	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);

		if (delta->before.partition != NULL)
			roots = lappend_oid(roots, delta->before.standing.root);
	}
	deltas = add_deltas(history, deltas, roots);
	view_travel(history->view, history->view->present, suspects);
	return deltas;
}

static List *
release_held(History *history, List *deltas, bool all)
{
	List *released = NIL;
	ListCell *cell;

	foreach(cell, history->held)
	{
		Delta *held = lfirst(cell);
		Oid table = held->before.partition != NULL ? held->before.standing.root : held->oid;
		Delta *again = compare_find(deltas, held->oid);

		if (!all && compare_find(deltas, table) == NULL)
			continue;
		if (again != NULL)
			again->before = held->before;
		else
			released = lappend(released, held);
		history->held = foreach_delete_current(history->held, cell);
	}
	deltas = list_concat(deltas, released);
	compare_sort(deltas);
	return deltas;
}

static void
link_to_root(List *deltas, Delta *leaf, const Image *image)
{
	Delta *root = image->partition != NULL ? compare_find(deltas, image->standing.root) : NULL;

	if (root != NULL && (root->leaves == NIL || llast(root->leaves) != leaf))
		root->leaves = lappend(root->leaves, leaf);
}

/* Is it now an unstreamed partition, or has it joined a table with partitions of its own? */
static bool
may_add_unstreamed(const Delta *delta)
{
	char kind = get_rel_relkind(delta->oid);

	if (!get_rel_relispartition(delta->oid))
		return false;
	if (kind == RELKIND_PARTITIONED_TABLE)
		return delta->before.standing.root != standing_root(delta->oid);
	return kind == RELKIND_FOREIGN_TABLE ||
		   get_rel_persistence(delta->oid) == RELPERSISTENCE_UNLOGGED;
}

List *
compare_catalog(History *history, bool release_all, Oid being_logged)
{
	List *deltas = release_held(history, read_past(history, suspects_take()), release_all);
	ListCell *cell;

	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);

		if (may_add_unstreamed(delta))
			tables_invalidate(history->tables, standing_root(delta->oid), NULL);
	}
	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);

		delta->after = read_image(history, delta->oid, delta->oid == being_logged);
		delta->rewrite_hinted = history_find_hint(history, delta->oid) != NULL;
		delta->leaves = NIL;
	}
	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);

		link_to_root(deltas, delta, &delta->before);
		link_to_root(deltas, delta, &delta->after);
	}

	/* view_travel() has invalidated the suspects again, which is no sign of a change. */
	suspects_clear();
	history->looked = history->view->present;
	return deltas;
}
