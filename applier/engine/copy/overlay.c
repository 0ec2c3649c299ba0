#include "engine/copy/overlay.h"

#include "engine/write/table_writer.h"
#include "model/copy/lines.h"

/* The data of a key whose row exists. */
typedef struct Patch
{
	bool is_based; /* its absent values are those of the row that the snapshot has at this key */
	bool is_open;  /* its last change was incomplete, so that the target lacks the row as it is */
	bool is_written;
	Value values[];
} Patch;

struct Overlay
{
	const Mapping *mapping;
	KeyMap *patches;
};

/* Absent values are taken from the earlier patch, if there is one. */
static Patch *
make_patch(KeyEntry *entry, const Row *row, const Patch *earlier)
{
	size_t size = sizeof(Patch) + (size_t) row->ncolumns * sizeof(Value);

	for (int i = 0; i < row->ncolumns; i++)
		if (earlier && row->new[i].length == VALUE_ABSENT)
			row->new[i] = earlier->values[i];
	for (int i = 0; i < row->ncolumns; i++)
		size += row->new[i].length > 0 ? (size_t) row->new[i].length : 0;

	Patch *patch = memory_check(talloc_zero_size(entry, size));
	char *data = (char *) &patch->values[row->ncolumns];

	for (int i = 0; i < row->ncolumns; i++)
	{
		patch->values[i] = (Value){data, row->new[i].length};
		if (row->new[i].length > 0)
			data = mempcpy(data, row->new[i].data, (size_t) row->new[i].length);
	}
	return patch;
}

/* A change that cannot be applied is left out. Another copy follows for it. */
static void
add_change(Overlay *overlay, RowKeys *keys, Row *row)
{
	const Mapping *mapping = overlay->mapping;

	if (row->type != RECORD_INSERT && !table_writer_identifies(mapping, row))
		return;
	row_keys_read(keys, mapping->source, row);
	if (row->type == RECORD_DELETE || keys->moves)
	{
		KeyEntry *gone = key_map_add(overlay->patches, keys->old);

		TALLOC_FREE(gone->data);
	}
	if (row->new == NULL || mapping_row_lacks(mapping, row, VALUE_UNKNOWN))
		return;

	bool is_first = key_map_find(overlay->patches, keys->new) == NULL;
	bool is_open = mapping_row_lacks(mapping, row, VALUE_ABSENT);
	bool stays = row->type == RECORD_UPDATE && !keys->moves;
	KeyEntry *entry = key_map_add(overlay->patches, keys->new);
	Patch *earlier = entry->data;
	Patch *patch = entry->data = make_patch(entry, row, stays ? earlier : NULL);

	patch->is_based = stays && (is_first || (earlier && earlier->is_based));
	patch->is_open = is_open;
	talloc_free(earlier);
}

Overlay *
overlay_build(const void *ctx, const Mapping *mapping, const Track *track, Error *error)
{
	Overlay *overlay = NEW(ctx, Overlay);
	RowKeys *keys = row_keys_new(overlay);
	Value space[2 * RECORD_MAX_COLUMNS];

	*overlay = (Overlay){mapping_copy(overlay, mapping), key_map_new(overlay)};
	for (uint64_t offset = 0; offset < spool_size(track->log);)
	{
		Record record;
		Row row;

		if (!spool_read(track->log, &offset, &record, error) ||
			(record_is_row(record) && !record_row(record, &row, space, error)))
			return NULL;
		if (record_is_row(record) && row.ncolumns == mapping->source->ncolumns)
			add_change(overlay, keys, &row);
	}
	return overlay;
}

Overlaid
overlay_apply(const Overlay *overlay, Value *row, Buffer *space)
{
	const Description *table = overlay->mapping->source;

	if (overlay->patches->first == NULL)
		return OVERLAID_NOT;

	const KeyEntry *entry =
		key_map_find(overlay->patches, row_line_of(space, row, table->key, table->nkey));
	Patch *patch = entry ? entry->data : NULL;

	if (entry == NULL)
		return OVERLAID_NOT;
	if (patch == NULL || !patch->is_open)
		return OVERLAID_DROPPED;
	for (int i = 0; i < table->ncolumns; i++)
		if (patch->values[i].length != VALUE_ABSENT || !patch->is_based)
			row[i] = patch->values[i];
	if (mapping_row_lacks(overlay->mapping, &(Row){.new = row, .ncolumns = table->ncolumns},
						  VALUE_ABSENT))
		return OVERLAID_DROPPED;
	patch->is_written = true;
	return OVERLAID_PATCHED;
}

bool
overlay_leaves_open(const Overlay *overlay, Value key)
{
	const KeyEntry *entry = key_map_find(overlay->patches, key);
	const Patch *patch = entry ? entry->data : NULL;

	return patch && patch->is_open && !patch->is_written;
}

bool
overlay_visit(const Overlay *overlay, OverlayVisitor visit, void *argument, Error *error)
{
	for (const KeyEntry *entry = overlay->patches->first; entry; entry = entry->hh.next)
		if (entry->data && !visit(argument, ((Patch *) entry->data)->values, error))
			return false;
	return true;
}
