/*
 * What is found goes into a transaction of the capture's own, which ends at the snapshot's
 * position. No real one can commit there, since the WAL has the record that made the snapshot.
 */
#include "engine/capture/survey.h"

#include <stdlib.h>

#include "engine/capture/recall.h"
#include "source/translate/emit.h"

typedef struct Survey
{
	Packer *packer;
	const SnapshotReader *reader;
	Description **tables; /* that some target selects, or that the capture knows */
	int count;
	json_t *listed; /* by OID: true for a table, or the table that has it as a partition */
	json_t *met;	/* by OID, for those that are new to the capture, as recall_masks takes it */
	Buffer records;
} Survey;

static bool
collect(void *argument, const Description *table, Error *error)
{
	Survey *survey = argument;
	const CapturedTable *known = captured_find(survey->packer->tables, table->oid);

	(void) error;
	description_list(table, survey->listed);
	if (!known &&
		!config_selects(survey->packer->session->pipeline->scope.config, table->qualified))
		return true;
	*APPEND(survey, survey->tables, survey->count) = description_copy(survey, table);
	if (!known || known->is_partial)
		json_object_set_new(survey->met, text_of_number(table->oid).text, json_object());
	return true;
}

static void
add_stale(Survey *survey, const Description *table)
{
	emit_document(&survey->records,
				  json_pack("{sssI}", "op", "stale", "oid", (json_int_t) table->oid));
}

static void
add_difference(Survey *survey, const Description *old, const Description *new, const char *cause)
{
	json_t *document = survey->reader->compare(old, new, cause);

	if (document == NULL)
		return;

	bool needs_copy = old && new &&
					  (record_doubts_rows(&(TableRecord){.document = document}) ||
					   document_flag(document, "refiled"));

	document_set_flag(document, "inferred", true);
	if (needs_copy)
		add_stale(survey, new);
	emit_document(&survey->records, document);
}

/* The tables that have become partitions of the root or, for 0, that are gone. */
static void
add_departures(Survey *survey, uint32_t root)
{
	for (const CapturedTable *known = captured_first(survey->packer->tables); known;
		 known = known->hh.next)
	{
		NumberText oid = text_of_number(known->oid);

		if (known->description && !document_flag(survey->listed, oid.text) &&
			document_integer(survey->listed, oid.text) == root)
			add_difference(survey, known->description, NULL, root ? "attached" : "dropped");
	}
}

static void
add_table(Survey *survey, const Description *table, bool if_known)
{
	CapturedTable *known = captured_find(survey->packer->tables, table->oid);
	bool is_known = known && !known->is_partial;

	if (is_known != if_known)
		return;
	if (survey->reader->compare &&
		!json_object_get(json_object_get(table->notes, "leaves"), text_of_number(table->oid).text))
		add_departures(survey, table->oid);
	if (is_known && survey->reader->compare)
		add_difference(survey, known->description, table, NULL);
	if (is_known)
		return;

	json_t *record = description_save(table);

	document_set_text(record, "op", "table");
	add_stale(survey, table);
	emit_document(&survey->records, record);
}

/* Only new rules can bring a target that has yet to hear of those that are still left out. */
static void
add_left(Survey *survey, bool has_new_rules)
{
	CapturedTables *tables = survey->packer->tables;
	const char *key;
	json_t *left;
	void *next;

	json_object_foreach_safe((json_t *) captured_left(tables), next, key, left)
	{
		uint32_t oid = (uint32_t) strtoul(key, NULL, 10);
		const char *cause = document_flag(survey->listed, key)		? NULL
							: document_integer(survey->listed, key) ? "attached"
																	: "dropped";
		bool has_ended = cause || json_object_get(survey->met, key);

		if (has_ended || has_new_rules)
			captured_tell_left(tables, oid, cause, &survey->records);
		if (has_ended)
			captured_end_left(tables, oid);
	}
}

static CapturedTable *
adopt(Survey *survey, const Description *table)
{
	CapturedTables *tables = survey->packer->tables;
	CapturedTable *known = captured_put(tables, table->oid, table);
	json_t *met = json_object_get(survey->met, text_of_number(table->oid).text);

	if (known == NULL || json_object_size(met) == 0)
		return known;
	json_object_update(known->met, met);
	return captured_put(tables, table->oid, table);
}

static bool
tell(Survey *survey, Position position, Scan scan, Error *error)
{
	const State *state = survey->packer->session->state;
	Buffer *records = &survey->records;
	Record record;

	emit_begin(records, (Begin){position - 1, clock_ms() * 1000 + state->clock_offset});
	add_left(survey, scan != SCAN_NONE);
	if (survey->reader->compare)
		add_departures(survey, 0);

	/* In the order of a statement's records: those dropped, those altered, those created. */
	for (int round = 0; round < 2; round++)
		for (int i = 0; i < survey->count; i++)
			add_table(survey, survey->tables[i], round == 0);
	emit_commit(records, position);

	/* Known tables are needed first, or the packer would leave their records out. */
	for (int i = 0; i < survey->count; i++)
	{
		const Description *table = survey->tables[i];
		CapturedTable *known = json_object_get(survey->met, text_of_number(table->oid).text)
								   ? adopt(survey, table)
								   : NULL;

		if (known)
			known->is_partial = false;
	}
	for (const char *at = records->data, *end = at + records->length; at < end;)
		if (!record_next(&at, end, &record, error) || !packer_take(survey->packer, record, error))
			return false;
	return true;
}

bool
survey_run(Packer *packer, Snapshot *snapshot, Position position, Scan scan, Error *error)
{
	bool is_first = scan >= SCAN_FIRST;
	Source *source = packer->session->source;
	SCOPED Survey *survey = NEW(NULL, Survey);

	*survey = (Survey){packer, &source->mode->snapshot, .listed = document_object(survey),
					   .met = document_object(survey), .records = buffer_make(survey)};
	for (CapturedTable *table; is_first && (table = captured_first(packer->tables));)
		captured_put(packer->tables, table->oid, NULL);
	if (!survey->reader->describe(source, snapshot, collect, survey, error) ||
		(scan != SCAN_NONE &&
		 !recall_masks(packer->session, survey->tables, survey->count, survey->met, error)))
		return false;
	if (!is_first)
		return tell(survey, position, scan, error);
	for (void *left; (left = json_object_iter((json_t *) captured_left(packer->tables)));)
		captured_end_left(packer->tables, (uint32_t) strtoul(json_object_iter_key(left), NULL, 10));
	for (int i = 0; i < survey->count; i++)
		adopt(survey, survey->tables[i]);
	captured_settle(packer->tables);
	packer->heard = position;
	return true;
}
