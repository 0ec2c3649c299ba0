/*
 * What is found goes into a transaction of the capture's own, which ends at the snapshot's
 * position. No real one can commit there, since the WAL has the record that made the snapshot.
 */
#include "engine/capture/survey.h"

#include "source/translate/emit.h"

typedef struct Survey
{
	Packer *packer;
	const SnapshotReader *reader;
	Description **tables; /* that some target selects, or that the capture knows */
	int count;
	json_t *listed; /* by OID: true for a table, or the table that has it as a partition */
	Buffer records;
} Survey;

static bool
collect(void *argument, const Description *table, Error *error)
{
	Survey *survey = argument;

	(void) error;
	description_list(table, survey->listed);
	if (captured_find(survey->packer->tables, table->oid) ||
		config_selects(survey->packer->session->pipeline->scope.config, table->qualified))
		*APPEND(survey, survey->tables, survey->count) = description_copy(survey, table);
	return true;
}

/* Takes the reference. */
static void
add_record(Survey *survey, json_t *record)
{
	SCOPED char *text = document_print(NULL, record);

	emit_table(&survey->records, text, strlen(text));
	json_decref(record);
}

static void
add_stale(Survey *survey, const Description *table)
{
	add_record(survey, json_pack("{sssI}", "op", "stale", "oid", (json_int_t) table->oid));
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
	add_record(survey, document);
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
	add_record(survey, record);
}

static bool
tell(Survey *survey, Position position, Error *error)
{
	const State *state = survey->packer->session->state;
	Buffer *records = &survey->records;
	Record record;

	emit_begin(records, (Begin){position - 1, clock_ms() * 1000 + state->clock_offset});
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
		CapturedTable *known = captured_find(survey->packer->tables, table->oid);

		if ((known = known ? known : captured_put(survey->packer->tables, table->oid, table)))
			known->is_partial = false;
	}
	for (const char *at = records->data, *end = at + records->length; at < end;)
		if (!record_next(&at, end, &record, error) || !packer_take(survey->packer, record, error))
			return false;
	return true;
}

bool
survey_run(Packer *packer, Snapshot *snapshot, Position position, bool is_first, Error *error)
{
	Source *source = packer->session->source;
	SCOPED Survey *survey = NEW(NULL, Survey);

	*survey = (Survey){packer, &source->mode->snapshot, .listed = document_object(survey),
					   .records = buffer_make(survey)};
	for (CapturedTable *table; is_first && (table = captured_first(packer->tables));)
		captured_put(packer->tables, table->oid, NULL);
	if (!survey->reader->describe(source, snapshot, collect, survey, error))
		return false;
	if (!is_first)
		return tell(survey, position, error);
	for (int i = 0; i < survey->count; i++)
		captured_put(packer->tables, survey->tables[i]->oid, survey->tables[i]);
	captured_settle(packer->tables);
	packer->heard = position;
	return true;
}
