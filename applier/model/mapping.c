#include "model/mapping.h"

#include "model/value/fit.h"
#include "model/value/user_type.h"

static const char *const state_names[] = {
	[MAPPING_ACTIVE] = "active",	 [MAPPING_IGNORED] = "ignored",
	[MAPPING_WATCHED] = "watched",	 [MAPPING_DESELECTED] = "deselected",
	[MAPPING_DEPARTED] = "departed", [MAPPING_HELD] = "held",
};

static const char *const mask_names[] = {
	[MASK_NONE] = NULL,
	[MASK_HASH] = "hash",
	[MASK_CONSTANT] = "constant",
	[MASK_EXCLUDE] = "exclude",
};

static int
find_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(names[i], name))
			return (int) i;
	return -1;
}

static Binding *
load_bindings(Mapping *mapping, const json_t *saved, const char *key, int *count)
{
	Binding *bindings = NEW_ARRAY(mapping, Binding, json_array_size(json_object_get(saved, key)));

	*count = 0;
	DOCUMENT_EACH(item, saved, key)
	{
		int mask = find_name(mask_names, LENGTH_OF(mask_names), document_text(item, "mask"));

		if (mask < 0 || !document_text(item, "name"))
			return NULL;
		bindings[(*count)++] = (Binding){
			.id = (int) document_integer(item, "id"),
			.name = text_copy(bindings, document_text(item, "name")),
			.rule_name = text_copy(bindings, document_text(item, "rule_name")),
			.mask = (Mask) mask,
			.mask_digest = text_copy(bindings, document_text(item, "mask_digest")),
			.replacements = document_texts(bindings, item, "replacements"),
			.ignored = document_flag(item, "ignored"),
			.no_default = document_flag(item, "no_default"),
			.reveals = document_texts(bindings, item, "reveals"),
		};
	}
	return bindings;
}

static CopyState
load_copy_state(const json_t *saved)
{
	if (document_flag(saved, "copy_running") && json_object_get(saved, "progress"))
		return COPY_RUNNING;
	if (!document_flag(saved, "needs_copy"))
		return COPY_NONE;
	if (document_flag(saved, "half_loaded"))
		return COPY_HALF_DONE;
	return document_flag(saved, "copy_throttled") ? COPY_THROTTLED : COPY_DUE;
}

static bool
load_fields(Mapping *mapping, const json_t *saved, Error *error)
{
	int state = find_name(state_names, LENGTH_OF(state_names), document_text(saved, "state"));
	int nbindings;

	mapping->id = document_integer(saved, "id");
	mapping->state = (MappingState) state;
	mapping->source = description_load(mapping, json_object_get(saved, "source"), error);
	mapping->last_column_id = (int) document_integer(saved, "last_column_id");
	mapping->transform_digest = text_copy(mapping, document_text(saved, "transform_digest"));
	mapping->waived_masks = document_texts(mapping, saved, "waived_masks");
	mapping->preserved_rows = document_flag(saved, "preserved_rows");
	mapping->own_columns = document_flag(saved, "own_columns");
	mapping->former_oid = (uint32_t) document_integer(saved, "former_oid");
	mapping->missed_updates = document_flag(saved, "missed_updates");
	mapping->lacks_past = document_flag(saved, "lacks_past");
	mapping->inherited_key = document_flag(saved, "inherited_key");
	mapping->tenant = text_copy(mapping, document_text(saved, "tenant"));
	mapping->cursor = text_copy(mapping, document_text(saved, "cursor"));
	mapping->cursor_place = text_copy(mapping, document_text(saved, "cursor_place"));
	mapping->copy = load_copy_state(saved);
	mapping->copy_unsure = document_flag(saved, "copy_unsure");
	mapping->keys_moved = document_flag(saved, "keys_moved");
	mapping->streams_on = document_flag(saved, "streams_on");
	mapping->needs_analysis = document_flag(saved, "needs_analysis");
	if (json_object_get(saved, "progress"))
		mapping->progress = copy_progress_load(mapping, json_object_get(saved, "progress"));
	DOCUMENT_EACH(item, saved, "partitions")
		*APPEND(mapping, mapping->partitions, mapping->npartitions) =
			(uint32_t) json_integer_value(item);
	if (mapping->state == MAPPING_HELD)
		mapping->held = document_own(mapping, json_deep_copy(json_object_get(saved, "held")));
	if (state < 0 || mapping->source == NULL)
		return false;
	if (mapping->state == MAPPING_IGNORED)
		return true;
	mapping->table = table_load(mapping, json_object_get(saved, "table"));
	mapping->bindings = load_bindings(mapping, saved, "bindings", &nbindings);
	mapping->kept = load_bindings(mapping, saved, "kept", &mapping->nkept);
	return (mapping->state == MAPPING_HELD
				? mapping->held != NULL
				: (mapping->table != NULL) == (mapping->state != MAPPING_DEPARTED)) &&
		   mapping->bindings && mapping->kept && nbindings == mapping->source->ncolumns;
}

Mapping *
mapping_load(const void *ctx, const json_t *saved, Error *error)
{
	Mapping *mapping = NEW(ctx, Mapping);

	if (load_fields(mapping, saved, error))
		return mapping;
	talloc_free(mapping);
	error_format(error, ERROR_FAILED, "malformed mapping");
	return NULL;
}

static json_t *
save_binding(const Binding *binding)
{
	json_t *item = json_object();

	document_set_integer(item, "id", binding->id);
	document_set_text(item, "name", binding->name);
	document_set_text(item, "rule_name", binding->rule_name);
	document_set_text(item, "mask", mask_names[binding->mask]);
	document_set_text(item, "mask_digest", binding->mask_digest);
	document_set_texts(item, "replacements", &binding->replacements);
	document_set_flag(item, "ignored", binding->ignored);
	document_set_flag(item, "no_default", binding->no_default);
	document_set_texts(item, "reveals", &binding->reveals);
	return item;
}

json_t *
mapping_save(const Mapping *mapping)
{
	json_t *saved = json_object();

	document_set_integer(saved, "id", mapping->id);
	document_set_text(saved, "state", state_names[mapping->state]);
	json_object_set_new(saved, "source", description_save(mapping->source));
	if (mapping->table)
		json_object_set_new(saved, "table", table_save(mapping->table));
	for (int i = 0; mapping->bindings && i < mapping->source->ncolumns; i++)
		document_append(saved, "bindings", save_binding(&mapping->bindings[i]));
	for (int i = 0; i < mapping->nkept; i++)
		document_append(saved, "kept", save_binding(&mapping->kept[i]));
	if (mapping->former_oid)
		document_set_integer(saved, "former_oid", mapping->former_oid);
	document_set_integer(saved, "last_column_id", mapping->last_column_id);
	document_set_text(saved, "transform_digest", mapping->transform_digest);
	document_set_texts(saved, "waived_masks", &mapping->waived_masks);
	document_set_flag(saved, "preserved_rows", mapping->preserved_rows);
	document_set_flag(saved, "own_columns", mapping->own_columns);
	document_set_flag(saved, "missed_updates", mapping->missed_updates);
	document_set_flag(saved, "lacks_past", mapping->lacks_past);
	document_set_flag(saved, "inherited_key", mapping->inherited_key);
	document_set_text(saved, "tenant", mapping->tenant);
	document_set_text(saved, "cursor", mapping->cursor);
	document_set_text(saved, "cursor_place", mapping->cursor_place);
	document_set_flag(saved, "needs_copy", mapping_needs_copy(mapping));
	document_set_flag(saved, "copy_unsure", mapping->copy_unsure);
	document_set_flag(saved, "keys_moved", mapping->keys_moved);
	document_set_flag(saved, "streams_on", mapping->streams_on);
	document_set_flag(saved, "needs_analysis", mapping->needs_analysis);
	document_set_flag(saved, "half_loaded", mapping->copy == COPY_HALF_DONE);
	document_set_flag(saved, "copy_throttled", mapping->copy == COPY_THROTTLED);
	document_set_flag(saved, "copy_running", mapping->copy == COPY_RUNNING);
	if (mapping->progress)
		json_object_set_new(saved, "progress", copy_progress_save(mapping->progress));
	for (int i = 0; i < mapping->npartitions; i++)
		document_append(saved, "partitions", json_integer(mapping->partitions[i]));
	if (mapping->held)
		json_object_set(saved, "held", mapping->held);
	return saved;
}

static Binding *
copy_bindings(Mapping *mapping, const Binding *bindings, int count)
{
	Binding *copies = NEW_ARRAY(mapping, Binding, count);

	for (int i = 0; i < count; i++)
	{
		Binding *copy = &copies[i];

		*copy = bindings[i];
		copy->name = text_copy(copies, copy->name);
		copy->rule_name = text_copy(copies, copy->rule_name);
		copy->mask_digest = text_copy(copies, copy->mask_digest);
		copy->replacements = text_list_copy(copies, &copy->replacements);
		copy->reveals = text_list_copy(copies, &copy->reveals);
	}
	return copies;
}

Mapping *
mapping_copy(const void *ctx, const Mapping *mapping)
{
	Mapping *copy = NEW(ctx, Mapping);

	*copy = *mapping;
	copy->source = description_copy(copy, copy->source);
	if (copy->state == MAPPING_IGNORED)
	{
		copy->bindings = copy->kept = NULL;
		copy->nkept = 0;
		copy->table = NULL;
	}
	else
	{
		copy->bindings = copy_bindings(copy, copy->bindings, copy->source->ncolumns);
		copy->kept = copy_bindings(copy, copy->kept, copy->nkept);
		copy->table = copy->table ? table_copy_stored(copy, copy->table) : NULL;
	}
	copy->tenant = text_copy(copy, copy->tenant);
	copy->transform_digest = text_copy(copy, copy->transform_digest);
	copy->waived_masks = text_list_copy(copy, &copy->waived_masks);
	copy->partitions = COPY_ARRAY(copy, copy->partitions, copy->npartitions);
	copy->progress = copy->progress ? copy_progress_copy(copy, copy->progress) : NULL;
	copy->cursor = text_copy(copy, copy->cursor);
	copy->cursor_place = text_copy(copy, copy->cursor_place);
	copy->held = copy->state == MAPPING_HELD ? document_copy(copy, copy->held) : NULL;
	copy->entry = NULL;
	copy->refill = REFILL_SKIP;
	return copy;
}

Binding *
mapping_find_binding(const Mapping *mapping, int column_id)
{
	for (int i = 0; i < mapping->source->ncolumns; i++)
		if (mapping->bindings[i].id == column_id)
			return &mapping->bindings[i];
	for (int i = 0; i < mapping->nkept; i++)
		if (mapping->kept[i].id == column_id)
			return &mapping->kept[i];
	return NULL;
}

void
mapping_forget_mask(Mapping *mapping, int column_id)
{
	Binding *binding = mapping_find_binding(mapping, column_id);

	if (binding && binding->mask != MASK_NONE)
		binding->mask_digest = "";
}

bool
mapping_hides_columns(const Mapping *mapping)
{
	for (int i = 0; mapping->bindings && i < mapping->source->ncolumns; i++)
		if (mapping->bindings[i].mask != MASK_NONE)
			return true;
	return false;
}

char *
mapping_parked_name(const void *ctx, const Mapping *mapping)
{
	return text_format(ctx, "driftline_parked_%" PRId64, mapping->id);
}

bool
mapping_is_parked(const Mapping *mapping)
{
	SCOPED char *name = mapping_parked_name(NULL, mapping);

	return mapping->table && text_equal(mapping->table->name, name);
}

bool
mapping_leaves_out(const Mapping *mapping, const char *name)
{
	int index = description_find_name(mapping->source, name);

	return index >= 0 && !table_find(mapping->table, mapping->bindings[index].id);
}

bool
mapping_finds_own_column(const Mapping *mapping, const TargetTable *shape, const TargetTable *real,
						 bool ignore_case)
{
	for (int i = 0; real && i < real->ncolumns; i++)
		if (!real->columns[i].generated && !table_find_namesake(shape, real, i, ignore_case) &&
			!mapping_leaves_out(mapping, real->columns[i].name))
			return true;
	return false;
}

const char *
mapping_state_name(MappingState state)
{
	return state_names[state];
}

const char *
mapping_mask_name(Mask mask)
{
	return mask_names[mask];
}

bool
mapping_awaits_copy(const Mapping *mapping)
{
	return mapping->state == MAPPING_ACTIVE &&
		   (mapping->copy != COPY_NONE || mapping->npartitions > 0);
}

void
mapping_end_copy(Mapping *mapping)
{
	mapping->copy = COPY_NONE;
	mapping->copy_unsure = mapping->keys_moved = mapping->lacks_past = mapping->streams_on = false;
	for (int i = 0; mapping->table && i < mapping->table->ncolumns; i++)
		mapping->table->columns[i].unfilled = false;
	mapping->npartitions = 0;
	TALLOC_FREE(mapping->progress);
}

bool
mapping_skips_rows(const Mapping *mapping, uint32_t partition)
{
	for (int i = 0; i < mapping->npartitions; i++)
		if (mapping->partitions[i] == partition)
			return true;
	return mapping_needs_copy(mapping);
}

bool
mapping_can_merge(const Mapping *mapping, const Capabilities *can)
{
	const Description *source = mapping->source;

	if (source->nkey == 0 || mapping->table->nkey == 0)
		return false;
	for (int i = 0; i < source->nkey; i++)
	{
		const Binding *binding = &mapping->bindings[source->key[i]];
		const TargetColumn *column = table_find(mapping->table, binding->id);
		Type type = can->parse_type(column->type);

		if (binding->replacements.count > 0 ||
			(!column->native && fit_merges_spellings(column->holds, &type)))
			return false;
	}
	return true;
}

bool
mapping_row_lacks(const Mapping *mapping, const Row *row, int32_t length)
{
	for (int i = 0; row->new &&i < row->ncolumns; i++)
		if (row->new[i].length == length &&
			(mapping->transform_digest || table_find(mapping->table, mapping->bindings[i].id)))
			return true;
	return false;
}

bool
mapping_is_replicated(const Mapping *mapping)
{
	return mapping && (mapping->state == MAPPING_ACTIVE || mapping->state == MAPPING_HELD);
}

bool
mapping_keeps_past(const Mapping *mapping)
{
	return mapping->table && mode_of(mapping->table) != MODE_MIRROR && !mapping->lacks_past;
}

bool
mapping_has_old_rows(const Mapping *mapping)
{
	return mapping->preserved_rows || mapping_keeps_past(mapping);
}

void
mapping_add_bound(const void *ctx, const Mapping *mapping, Bound **bounds, int *count)
{
	const TargetColumn *tenant = table_find_origin(mapping->table, ORIGIN_TENANT);

	if (tenant)
		*APPEND(ctx, *bounds, *count) = step_bound_of(ctx, tenant, mapping->tenant);
}

bool
mapping_preserves(const Mapping *mapping)
{
	return mapping_has_old_rows(mapping) || mapping->own_columns ||
		   table_has_origin(mapping->table, ORIGIN_KEPT);
}

bool
mapping_has_same_rows(const Mapping *mapping)
{
	return !mapping->preserved_rows && !mapping->missed_updates && !mapping->transform_digest &&
		   mode_of(mapping->table) == MODE_MIRROR && !mapping->tenant;
}

const TargetColumn *
mapping_find_twin(const Mapping *mapping, int index, const char **why)
{
	const Binding *binding = &mapping->bindings[index];
	const TargetColumn *column = table_find(mapping->table, binding->id);

	*why = binding->mask == MASK_EXCLUDE ? "is excluded"
		   : binding->mask != MASK_NONE	 ? "is masked"
		   : column == NULL				 ? "is ignored"
										 : NULL;
	return *why ? NULL : column;
}

const TargetColumn *
mapping_find_verbatim(const Mapping *mapping, int index, const char **why)
{
	const TargetColumn *column = mapping_find_twin(mapping, index, why);
	const Column *source = &mapping->source->columns[index];
	SCOPED void *ctx = memory_context(NULL);

	if (column && !text_equal(column->name, source->name))
		*why = "has another name at the target";
	else if (column && !column->native &&
			 user_type_portable(ctx, mapping->source->types, source->type))
		*why = "has another type at the target";
	return *why ? NULL : column;
}

bool
mapping_column_is_withheld(const Mapping *mapping, const Row *row, int column)
{
	const Binding *binding = column < mapping->source->ncolumns ? &mapping->bindings[column] : NULL;

	return binding && row->hidden[column] &&
		   (mapping->transform_digest || (binding->mask < MASK_CONSTANT && !binding->ignored));
}

bool
mapping_row_is_withheld(const Mapping *mapping, const Row *row)
{
	for (int i = 0; row->hidden && i < row->ncolumns; i++)
		if (mapping_column_is_withheld(mapping, row, i))
			return true;
	return false;
}
