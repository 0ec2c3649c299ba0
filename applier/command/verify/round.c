#include "command/verify/round.h"

#include "base/clock.h"
#include "engine/pipeline/hint.h"
#include "engine/state/bookmark.h"
#include "strategy/rules/selection.h"

static bool
is_wanted(const Round *round, const char *name)
{
	const json_t *earlier = json_object_get(round->results, name);

	return (round->wanted->count == 0 || text_list_has(round->wanted, name)) &&
		   (earlier == NULL || document_is(earlier, "result", "not_compared"));
}

static VerifiedTable *
find_table(const Round *round, uint32_t oid)
{
	int64_t number = document_integer(round->numbers, text_of_number(oid).text);

	return number > 0 ? &round->tables[number - 1] : NULL;
}

static bool
list_tables(Round *round, RowDiff *row_diff, Error *error)
{
	bool is_partial = round->state->bookmark || round->state->journal;
	TextList known = {0};

	CATALOG_EACH(mapping, round->state->catalog)
	{
		if (!mapping_is_replicated(mapping))
			continue;
		text_list_add(round, &known, mapping->source->qualified);
		if (!is_wanted(round, mapping->source->qualified))
			continue;
		if (mapping->state == MAPPING_HELD)
		{
			json_object_set_new(round->results, mapping->source->qualified,
								json_pack("{sssssb}", "result", "not_compared", "reason",
										  "it is held", "held", true));
			continue;
		}

		VerifiedTable *table = APPEND(round, round->tables, round->ntables);

		*table = (VerifiedTable){round->ntables - 1, mapping, row_diff, document_object(round)};
		table->obstacle = is_partial ? "a transaction is partly applied"
						  : round->state->head.replay.until
							  ? "a table that was held is being replayed"
						  : mapping_awaits_copy(mapping) ? "it awaits a copy"
														 : NULL;
		document_set_integer(round->numbers, text_of_number(mapping->source->oid).text,
							 round->ntables);
	}
	for (int i = 0; i < round->wanted->count; i++)
		if (!text_list_has(&known, round->wanted->items[i]))
			return hint_unknown_table(round->wanted->items[i], &known, error);
	return true;
}

static bool
note_record(Round *round, Record record, Error *error)
{
	if (record.type == RECORD_TABLE)
	{
		TableRecord change = {0};
		bool ok = record_table_head(record, &change, error);
		VerifiedTable *table = find_table(round, change.oid);

		document_set_flag(round->changing, text_of_number(change.oid).text,
						  change.op > TABLE_DESCRIBED);
		if (table && change.op > TABLE_DESCRIBED)
			table->obstacle = "it has a schema change or TRUNCATE that has not been applied";
		return ok;
	}
	if (!record_is_row(record))
		return true;

	Row row;

	if (!record_row(record, &row, round->space, error))
		return false;

	VerifiedTable *table = find_table(round, row.oid);

	if (table)
		table->has_changes = true;
	if (table && mapping_row_is_withheld(table->mapping, &row))
		table->obstacle = "it awaits a copy";

	/* There is no telling whether the scan saw the table before this change or after it. */
	if (table && round->is_overtaken && table->mapping->table->nkey == 0)
		table->obstacle = "it has no key, and was changed while it was read";
	return !table || table->obstacle || table->mapping->missed_updates ||
		   (verify_table_open(table, round, round->pipeline->scope, error) &&
			verify_table_change(table, &row, error));
}

static bool
read_between(Round *round, Stream *stream, Position from, Position until, Error *error)
{
	const ReadMode *mode = round->source->mode;
	Delivery delivery = {0};
	bool in_transaction = false;

	bookmark_recall(round->state->bookmark, round->state->catalog, mode, stream);
	if (!mode->stream.start(stream, from, error))
		return false;
	while (in_transaction || delivery.position < until)
	{
		if (!clock_check_stop(error) ||
			!mode->stream.read(stream, CLOCK_TICK_MS, &delivery, error) ||
			((delivery.reply_wanted || (!delivery.data && !delivery.position)) &&
			 !mode->stream.confirm(stream, from, true, error)))
			return false;
		for (const char *at = delivery.data; at && at < delivery.data + delivery.length;)
		{
			Record record;
			Begin begin = {0};

			if (!record_next(&at, delivery.data + delivery.length, &record, error) ||
				(record.type == RECORD_BEGIN && !record_begin(record, &begin, error)))
				return false;
			if (begin.position >= until)
				return true;
			in_transaction = record.type != RECORD_COMMIT;
			if (!note_record(round, record, error))
				return false;
		}
	}
	return true;
}

static bool
same_columns(const Description *a, const Description *b)
{
	for (int i = 0; i < a->ncolumns && a->ncolumns == b->ncolumns; i++)
		if (a->columns[i].attnum != b->columns[i].attnum ||
			a->columns[i].type.oid != b->columns[i].type.oid ||
			a->columns[i].type.typmod != b->columns[i].type.typmod ||
			!text_equal(a->columns[i].name, b->columns[i].name))
			return false;
	return a->ncolumns == b->ncolumns && text_equal(a->qualified, b->qualified);
}

/* The scan of the source leaves these partitions out too, so the rows would seem to agree. */
static void
check_partitions(const void *ctx, const VerifiedTable *table, const Description *description)
{
	const char *all = description_newly_unstreamed(ctx, NULL, description);
	const char *unaccepted = description_newly_unstreamed(ctx, table->mapping->source, description);

	document_set_text(table->result, "left_out", all);
	if (unaccepted)
		document_append(table->result, "columns",
						document_string(text_format(ctx, "the target lacks rows: %s", unaccepted)));
}

/* The mappings themselves are checked against the source's catalog. */
static bool
check_mapping(void *argument, const Description *description, Error *error)
{
	Round *round = argument;
	const Mapping *mapping = catalog_find(round->state->catalog, description->oid);
	bool is_changing = document_flag(round->changing, text_of_number(description->oid).text);
	void *ctx = memory_context(round);

	(void) error;
	if (description->unstreamed && find_table(round, description->oid))
		check_partitions(ctx, find_table(round, description->oid), description);
	if (mapping ? mapping->state == MAPPING_ACTIVE && !is_changing &&
					  !same_columns(mapping->source, description)
				: selection_of(ctx, round->pipeline->scope, description).scope.rule != NULL)
	{
		VerifiedTable *table = find_table(round, description->oid);

		if (table)
			document_append(table->result, "columns",
							json_string("the mapping does not match the source's columns"));
		else if (!mapping && is_wanted(round, description->qualified))
			json_object_set_new(
				round->results, description->qualified,
				is_changing || round->state->head.scan != SCAN_NONE
					? json_pack("{ssss}", "result", "not_compared", "reason", "it is new")
					: json_pack("{sss[s]}", "result", "different", "columns",
								"the table has no mapping"));
	}
	talloc_free(ctx);
	return true;
}

static void
note_finding(void *round, int table, Finding finding, const char *label, int64_t rows)
{
	verify_table_note(&((Round *) round)->tables[table], finding, label, rows);
}

static bool
read_tables(Round *round, Snapshot *snapshot, Error *error)
{
	bool gave_way = false;

	for (int i = 0; i < round->ntables; i++)
	{
		VerifiedTable *table = &round->tables[i];
		bool moved = gave_way;

		if (!table->obstacle && !gave_way &&
			!(verify_table_open(table, round, round->pipeline->scope, error) &&
			  verify_table_read(table, round->pipeline, snapshot, round->target, &moved, error)) &&
			!(gave_way = moved))
			return false;
		if (moved && !table->obstacle)
			table->obstacle = "it is locked or being altered at the source";
		round->was_disturbed |= moved;
		verify_table_close(table);
	}
	return true;
}

/*
 * Discards the differences of tables that the applier altered while we read them. A target gives
 * the current names of columns and labels, even under an older snapshot.
 */
static bool
discount_altered(Round *round, Error *error)
{
	const State *now = NULL;

	for (int i = 0; i < round->ntables; i++)
	{
		VerifiedTable *table = &round->tables[i];

		if (!verify_table_differs(table) || table->obstacle)
			continue;
		if (now == NULL && !(now = state_fetch(round, round->target, true, error)))
			return false;

		const Mapping *mapping = catalog_get(now->catalog, table->mapping->id);
		json_t *before = mapping_save(table->mapping);
		json_t *after = mapping ? mapping_save(mapping) : NULL;

		if (!json_equal(before, after))
		{
			table->obstacle = "it is being altered at the target";
			round->was_disturbed = true;
		}
		json_decref(before);
		json_decref(after);
	}
	return true;
}

/* On a target without snapshots, changes applied during the scans also count as in flight. */
static bool
discount_later(Round *round, Stream *stream, Position from, Error *error)
{
	const State *now = state_fetch(round, round->target, false, error);

	if (now == NULL)
		return false;

	bool is_unsettled =
		now->head.copies != round->state->head.copies || now->bookmark || now->journal;

	for (int i = 0; i < round->ntables; i++)
	{
		VerifiedTable *table = &round->tables[i];
		bool is_exposed = table->mapping->table->nkey == 0 && table->has_changes &&
						  now->head.position != round->state->head.position;

		if (!table->obstacle && (is_unsettled || is_exposed))
			table->obstacle = "it was changed at the target while it was read";
	}
	round->is_overtaken = now->head.position > from;
	return !round->is_overtaken || read_between(round, stream, from, now->head.position, error);
}

bool
verify_round_compare(Round *round, Stream *stream, Error *error)
{
	const Pipeline *pipeline = round->pipeline;
	RowDiff *row_diff = row_diff_new(round);
	Snapshot *snapshot = NULL;
	Stream *later = NULL;
	Position position;

	/* The first stream cannot stay unread during the scans, so later changes need a second. */
	if (stream && pipeline->driver->capabilities->lacks_snapshots &&
		!(later = round->source->mode->stream.open(round->source, round, true, error)))
		return false;
	if (!list_tables(round, row_diff, error) ||
		!(snapshot = pipeline->mode->snapshot.open(round->source, round, &position, error)) ||
		(stream && !read_between(round, stream, round->state->head.position, position, error)))
		return false;
	talloc_free(stream);
	if (!pipeline->mode->snapshot.describe(round->source, snapshot, check_mapping, round, error) ||
		!read_tables(round, snapshot, error))
		return false;
	talloc_free(snapshot);
	if (!pipeline->driver->commit(round->target, error) ||
		(later && !discount_later(round, later, position, error)) ||
		!row_diff_finish(row_diff, note_finding, round, error) || !discount_altered(round, error))
		return false;
	for (int i = 0; i < round->ntables; i++)
	{
		verify_table_conclude(&round->tables[i]);
		json_object_set(round->results, round->tables[i].mapping->source->qualified,
						round->tables[i].result);
	}
	return true;
}
