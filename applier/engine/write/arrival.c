#include "engine/write/arrival.h"

#include "base/buffer.h"
#include "base/log.h"

/* A transaction's rows keep their numbers, but a copy is read anew, so its rows go by content. */
static char *
token_of(const void *ctx, const Arrival *arrival)
{
	const TableWriter *table = arrival->table;
	Buffer content = buffer_make(ctx);

	if (arrival->number > 0)
		return text_format(ctx, "%" PRIu32 ":%" PRId64, table->mapping->source->oid,
						   arrival->number);
	buffer_add_text(&content, row_map_label(ctx, table->map, arrival->values));
	for (int i = 0; i < table->mapping->source->ncolumns; i++)
		if (table->mapping->bindings[i].mask == MASK_NONE)
		{
			Value value = arrival->values[i];

			buffer_format(&content, "%" PRId32 ":", value.length);
			buffer_add(&content, value.data, value.length > 0 ? (size_t) value.length : 0);
		}
	return text_copy(ctx, digest_of(content.data, content.length).hex);
}

static const char *
label_of(const void *ctx, const Arrival *arrival)
{
	const TableWriter *table = arrival->table;

	return table->table->nkey > 0 ? row_map_label(ctx, table->map, arrival->values) : "(no key)";
}

static Allowance *
find_allowance(const Arrival *arrival, const Decision *decision, const char *label)
{
	const Mapping *mapping = arrival->table->mapping;

	return decision_find_allowance(decision, mapping->source->oid, mapping->id, label);
}

bool
arrival_is_skipped(const Arrival *arrival, const Decision *decision)
{
	if (decision == NULL || decision->skips.count == 0)
		return false;

	SCOPED void *ctx = memory_context(NULL);

	return text_list_has(&decision->skips, token_of(ctx, arrival));
}

bool
arrival_is_hopeless(const Arrival *arrival, const json_t *refused)
{
	Value *row;
	Error misfit;

	if (arrival->whole && !row_map_row(arrival->table->map, arrival->whole, &row, &misfit))
		return true;
	if (json_object_size(refused) == 0)
		return false;

	SCOPED void *ctx = memory_context(NULL);

	return json_object_get(refused, token_of(ctx, arrival)) != NULL;
}

bool
arrival_use_allowance(const Arrival *arrival, const Decision *decision)
{
	SCOPED void *ctx = memory_context(NULL);
	const char *label = label_of(ctx, arrival);
	Allowance *allowance = find_allowance(arrival, decision, label);

	if (allowance == NULL)
		return false;
	decision_note_skipped(decision, allowance, label);
	log_info("skipping the rejected row %s of %s", label,
			 arrival->table->mapping->source->qualified);
	return true;
}

void
arrival_blame(const void *ctx, const Arrival *arrival, const Decision *decision, Fault *fault)
{
	const TableWriter *table = arrival->table;

	fault->label = label_of(ctx, arrival);
	fault->may_be_skipped = find_allowance(arrival, decision, fault->label) != NULL;
	fault->token = token_of(ctx, arrival);
	fault->contents = row_map_print(ctx, table->map, arrival->new ? arrival->new : arrival->values);
	row_map_list_values(ctx, table->map, arrival->values, &fault->values);
	if (arrival->new && arrival->new != arrival->values)
		row_map_list_values(ctx, table->map, arrival->new, &fault->values);
}
