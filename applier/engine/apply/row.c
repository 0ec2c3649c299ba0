#include "engine/apply/row.h"

#include "engine/apply/work.h"
#include "engine/write/table_writer.h"

static bool
rule_on_keyless(Pass *pass, Mapping *mapping, Error *error)
{
	if (pass->keyless_mapping == mapping->id)
		return true;
	pass->keyless_mapping = mapping->id;
	plan_keyless(pass->planner, mapping);
	return work_run_steps(pass, error);
}

/* Whether the target is sure to have the row with that key, and all of its values. */
static bool
is_copied(const CopyProgress *progress, const Track *track, Value key)
{
	return track && progress->figures.step != COPY_STEP_PRUNE && progress->place.nleaves == 0 &&
		   !track_needs_sweep(track) && !key_map_find(track->rereads, key);
}

/*
 * An update does not carry the TOASTed values that it leaves alone. No chunk may bring them either,
 * since it can move the row to a page that has been read. So the row is read again by its key.
 */
static RowUse
use_incomplete(Pass *pass, Mapping *mapping, Track *track, const RowKeys *keys)
{
	if (is_copied(mapping->progress, track, keys->old))
		return ROW_APPLY;
	if (track)
		track_want_reread(track, keys->new);
	if (!mapping->progress->needs_sweep)
	{
		catalog_edit(pass->state->catalog, mapping);
		mapping->progress->needs_sweep = true;
	}
	return keys->moves || pass->state->target->driver->capabilities->is_log ? ROW_MERGE : ROW_SKIP;
}

static const RowKeys *
read_keys(Pass *pass, const Mapping *mapping, Row *row)
{
	if (pass->keys == NULL)
		pass->keys = row_keys_new(pass);
	row_keys_read(pass->keys, mapping->source, row);
	return pass->keys;
}

static bool
choose_use_in_copy(Pass *pass, Mapping *mapping, Row *row, Error *error)
{
	Track *track = tracker_find(pass->session->tracker, mapping->id);
	const RowKeys *keys = read_keys(pass, mapping, row);
	Value text;

	if (mapping_row_lacks(mapping, row, VALUE_UNKNOWN))
	{
		catalog_edit(pass->state->catalog, mapping);
		mapping->progress->is_outdated = true;
		row->use = keys->moves ? ROW_REMOVE : ROW_SKIP;
	}
	else if (mapping_row_lacks(mapping, row, VALUE_ABSENT))
		row->use = use_incomplete(pass, mapping, track, keys);
	else
		row->use = ROW_MERGE;
	return !track || !track->present || !row->new ||
		   (writer_source_key(pass->session->writer, mapping, row->new, &text, error) &&
			(text.length < 0 || key_set_add(track->present, text, error)));
}

/*
 * A copy cannot tell a preserved row from one that has gone, so there a removal cannot wait for it.
 * A copy from a single snapshot that has begun will apply the removal in its place.
 */
static RowUse
use_before_copy(Pass *pass, Mapping *mapping, Row *row)
{
	bool updates = row->new && mapping->source->nkey > 0;

	if (row->old == NULL || (updates && !read_keys(pass, mapping, row)->moves))
		return ROW_SKIP;

	/* The old row of a key change may have values in the user's own columns. */
	bool is_kept = updates && mapping->own_columns && mapping_needs_copy(mapping);

	if (mapping->preserved_rows && mapping->progress == NULL && !is_kept)
		return ROW_REMOVE;

	/* Rows may yet come to be preserved. */
	if (mapping_needs_copy(mapping))
		planner_note_missed_removal(pass->planner, mapping, updates);
	return ROW_SKIP;
}

static void
choose_use(Pass *pass, Mapping *mapping, Row *row)
{
	if (!mapping_needs_copy(mapping) && mapping_row_lacks(mapping, row, VALUE_UNKNOWN))
	{
		planner_want_copy(pass->planner, mapping, false);
		mapping->copy = COPY_THROTTLED;
	}
	if (mapping->streams_on && mapping_needs_copy(mapping) && mapping_keeps_past(mapping) &&
		!row->rewrite && !mapping_row_lacks(mapping, row, VALUE_UNKNOWN) &&
		mapping_can_merge(mapping, pass->state->target->driver->capabilities))
		row->use = ROW_MERGE;
	else if (mapping_skips_rows(mapping, row->partition))
		row->use = use_before_copy(pass, mapping, row);
}

/* Such a column is then as in the versions from before its mask was lifted. */
static bool
leave_out_withheld(const Mapping *mapping, Row *row)
{
	if (mapping->transform_digest || mapping->source->nkey == 0)
		return false;
	for (int i = 0; i < row->ncolumns; i++)
	{
		if (!mapping_column_is_withheld(mapping, row, i))
			continue;
		if (description_in_key(mapping->source, i))
			return false;
		if (row->old)
			row->old[i] = (Value){NULL, VALUE_ABSENT};
		if (row->new)
			row->new[i] = (Value){NULL, row->type == RECORD_INSERT ? VALUE_NULL : VALUE_ABSENT};
	}
	return true;
}

/*
 * Every target hid a column when the row was captured, and this one no longer does. Returns whether
 * the row is still of use, as a version that no copy would bring.
 */
static bool
make_up_for_withheld(Pass *pass, Mapping *mapping, Row *row)
{
	bool was_due = mapping_needs_copy(mapping) && mapping->copy != COPY_THROTTLED;

	planner_want_values(pass->planner, mapping, true);
	mapping->copy = was_due ? mapping->copy : COPY_THROTTLED;
	return mapping->streams_on = mapping->streams_on && leave_out_withheld(mapping, row);
}

bool
row_apply(Pass *pass, Mapping *mapping, Row *row, int64_t number, Error *error)
{
	if (row->hidden && mapping_row_is_withheld(mapping, row) &&
		!make_up_for_withheld(pass, mapping, row))
		return true;
	if (row->type != RECORD_INSERT && !table_writer_identifies(mapping, row))
		return rule_on_keyless(pass, mapping, error);
	if (pass->planning)
		return true;
	if (row->ncolumns != mapping->source->ncolumns)
		return error_set(error, ERROR_FAILED,
						 "a row of \"%s\" does not match the table's description",
						 mapping->source->qualified);
	if (mapping->copy != COPY_RUNNING || row->rewrite)
		choose_use(pass, mapping, row);
	else if (!choose_use_in_copy(pass, mapping, row, error))
		return false;

	/* A copy that begins goes over the rows since its snapshot, which were not held back here. */
	if (row->use == ROW_SKIP || (mapping->streams_on && mapping->copy == COPY_RUNNING))
		return true;
	pass->counts.inserts += row->type == RECORD_INSERT;
	pass->counts.updates += row->type == RECORD_UPDATE;
	pass->counts.deletes += row->type == RECORD_DELETE;
	return writer_change(pass->session->writer, mapping, row, number, error);
}
