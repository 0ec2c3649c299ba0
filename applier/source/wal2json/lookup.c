/*
 * Looks up what wal2json leaves out of its rows, in the tables as they are now.
 *
 * If a row has been updated or deleted since, that change follows in the stream and corrects the
 * target. If it has been truncated or dropped, its value is gone for good, yet a strategy may keep
 * the row. Its leaf is then noted as "unchecked", which makes such a strategy pause.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "model/leaves.h"
#include "source/wal2json/wal2json.h"

#define FLOAT4_OID 700
#define FLOAT8_OID 701
#define NUMERIC_OID 1700

#define NONFINITE "('NaN', 'Infinity', '-Infinity')"

/* After this many, in one backlog or transaction, one search of the table may well be cheaper. */
#define LOOKUPS_BEFORE_SEARCH 100

/*
 * A wait for a lock saves a copy if the lock is brief, but it holds up all other tables. So all
 * tables share one such wait in each interval.
 */
#define LOCK_WAIT_MS 2000
#define LOCK_WAIT_INTERVAL_MS 20000

/* After a timeout, a table's rows go unchecked for this long. It is to be copied anyway. */
#define LOOKUP_RETRY_MS 2000

#define LOCK_NOT_AVAILABLE "55P03"
#define QUERY_CANCELED "57014"

/*
 * Runs a query on the table. No guard watches this connection, so it may hold the table's lock only
 * briefly. Clears *answered if the table is locked, slow, changed again or forbidden to us.
 */
static bool
ask(Wal2json *wal2json, Name *name, const char *query, const TextList *values, bool *answered,
	Error *error)
{
	static const char *const limits[] = {"SELECT set_config('statement_timeout', '250', true), "
										 "set_config('lock_timeout', '10', true)",
										 NULL};
	Pq *pq = wal2json->translator.server->pq;
	int64_t started = clock_ms();
	bool may_wait = started >= wal2json->next_lock_wait;

	for (;;)
	{
		pq->preamble = limits;
		*answered =
			pq_run_with(pq, query, values->count, (const char *const *) values->items, error);
		if (*answered)
			return true;
		if (!text_equal(error->code, LOCK_NOT_AVAILABLE))
			return error->kind == ERROR_FAILED || text_equal(error->code, QUERY_CANCELED);
		if (!may_wait || clock_ms() - started >= LOCK_WAIT_MS)
			break;
	}
	if (may_wait)
		wal2json->next_lock_wait = clock_ms() + LOCK_WAIT_INTERVAL_MS;
	name->next_lookup = clock_ms() + LOOKUP_RETRY_MS;
	return true;
}

static char *
quote(const Wal2json *wal2json, const char *name)
{
	Buffer quoted = buffer_make(wal2json->scratch);

	buffer_add_quoted(&quoted, name, '"');
	return buffer_text(&quoted);
}

static char *
present_table(const Wal2json *wal2json, const Name *name)
{
	return text_format(wal2json->scratch, "%s%s.%s", name->leaf == name->known->oid ? "ONLY " : "",
					   quote(wal2json, name->present->schema),
					   quote(wal2json, name->present->name));
}

/* The name that a column of the known table has now, quoted; NULL if it has been dropped. */
static char *
present_column(const Wal2json *wal2json, const Name *name, int index)
{
	int now =
		description_find_attnum(name->present, name->known->description->columns[index].attnum);

	return now < 0 ? NULL : quote(wal2json, name->present->columns[now].name);
}

static bool
may_be_nonfinite(const Column *column)
{
	return column->type.oid == FLOAT4_OID || column->type.oid == FLOAT8_OID ||
		   column->type.oid == NUMERIC_OID;
}

static bool
is_doubtful(const Description *table, const Value *values, int index)
{
	return values[index].length == VALUE_NULL && may_be_nonfinite(&table->columns[index]);
}

static bool
has_doubtful(const Description *table, const Value *values)
{
	for (int i = 0; values && i < table->ncolumns; i++)
		if (is_doubtful(table, values, i))
			return true;
	return false;
}

/* An expression: whether the row's leaf has been truncated, rewritten, dropped or detached. */
static char *
has_lost_rows(const Wal2json *wal2json, const Name *name)
{
	const json_t *leaf = outline_note(name->known->description, "leaves", name->leaf);

	return text_format(wal2json->scratch,
					   "(pg_relation_filenode(%" PRIu32 "::oid), "
					   "coalesce(pg_partition_root(%" PRIu32 "::oid)::oid, %" PRIu32 "::oid)) "
					   "IS DISTINCT FROM (%" PRId64 "::oid, %" PRIu32 "::oid)",
					   name->leaf, name->leaf, name->leaf, document_integer(leaf, "file"),
					   name->known->oid);
}

static bool
search_table(Wal2json *wal2json, Name *name, Error *error)
{
	const Pq *pq = wal2json->translator.server->pq;
	const Description *table = name->known->description;
	Buffer query = buffer_make(wal2json->scratch);
	bool answered;

	buffer_format(&query, "SELECT pg_current_snapshot(), %s, EXISTS (SELECT FROM %s WHERE false",
				  has_lost_rows(wal2json, name), present_table(wal2json, name));
	for (int i = 0; i < table->ncolumns; i++)
		if (may_be_nonfinite(&table->columns[i]) && present_column(wal2json, name, i))
			buffer_format(&query, " OR %s::text IN " NONFINITE, present_column(wal2json, name, i));
	buffer_add_byte(&query, ')');
	TALLOC_FREE(name->searched_at);
	if (!ask(wal2json, name, buffer_text(&query), &(TextList){0}, &answered, error))
		return false;
	name->is_too_large = !answered && text_equal(error->code, QUERY_CANCELED);
	name->searched_at = answered ? text_copy(name, pq_text(pq, 0, 0)) : NULL;
	name->has_lost_rows = pq_flag(pq, 0, 1);
	name->has_nonfinite = pq_flag(pq, 0, 2);
	return true;
}

/*
 * Unless it clears *answered, this leaves a result with a field for each of the table's columns,
 * and a last one that says whether the row is missing from a leaf that has lost its rows.
 */
static bool
look_up_row(Wal2json *wal2json, Name *name, const Value *values, bool *answered, Error *error)
{
	const Description *table = name->known->description;
	void *ctx = wal2json->scratch;
	Buffer query = buffer_make(ctx);
	TextList key = {0};

	buffer_add_text(&query, "SELECT ");
	for (int i = 0; i < table->ncolumns; i++)
	{
		const char *column =
			is_doubtful(table, values, i) ? present_column(wal2json, name, i) : NULL;

		if (column)
			buffer_format(&query, "CASE WHEN %s::text IN " NONFINITE " THEN %s END, ", column,
						  column);
		else
			buffer_add_text(&query, "NULL, ");
	}
	buffer_format(&query, "t.ctid IS NULL AND %s FROM (SELECT) AS one LEFT JOIN %s AS t",
				  has_lost_rows(wal2json, name), present_table(wal2json, name));
	for (int i = 0; i < table->nkey; i++)
	{
		const char *column = present_column(wal2json, name, table->key[i]);
		Value value = values[table->key[i]];

		if (!(*answered = column && value.length >= 0))
			return true;
		buffer_format(&query, " %s %s = $%d", i ? "AND" : "ON", column, i + 1);
		text_list_add(ctx, &key, text_slice(ctx, value.data, (size_t) value.length));
	}
	if (!ask(wal2json, name, buffer_text(&query), &key, answered, error))
		return false;
	if (!*answered && text_equal(error->code, QUERY_CANCELED))
		name->next_lookup = clock_ms() + LOOKUP_RETRY_MS;
	return true;
}

/* Sets *checked if the row's NULLs are now known to be right, or a later change will mend them. */
static bool
check_nulls(Wal2json *wal2json, Name *name, Value *values, bool *checked, Error *error)
{
	const Translator *translator = &wal2json->translator;
	const Pq *pq = translator->server->pq;
	const Description *table = name->known->description;
	bool answered = false;

	if (!wal2json_sees(name->searched_at, translator->begin.xid) && !name->is_too_large &&
		clock_ms() >= name->next_lookup &&
		(table->nkey == 0 || ++name->lookups > LOOKUPS_BEFORE_SEARCH) &&
		!search_table(wal2json, name, error))
		return false;
	if (wal2json_sees(name->searched_at, translator->begin.xid) && !name->has_nonfinite)
	{
		*checked = !name->has_lost_rows;
		return true;
	}
	if (table->nkey > 0 && clock_ms() >= name->next_lookup &&
		!look_up_row(wal2json, name, values, &answered, error))
		return false;
	*checked = answered && !pq_flag(pq, 0, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
		if (is_doubtful(table, values, i))
			values[i] = answered ? value_of_text(text_copy(wal2json->scratch, pq_text(pq, 0, i)))
								 : (Value){NULL, VALUE_UNKNOWN};
	return true;
}

/* Sets or clears the note "unchecked" of one leaf or, for 0, of all. The target stores it. */
static void
note_unchecked(Wal2json *wal2json, TranslatedTable *known, uint32_t leaf, bool is_unchecked)
{
	Description *table = NULL;
	json_t *leaves = NULL;
	const char *key;
	json_t *facts;

	json_object_foreach(leaves_of(known->description), key, facts)
		if (document_flag(facts, "unchecked") != is_unchecked &&
			(leaf == 0 || strtoul(key, NULL, 10) == leaf))
		{
			table = table ? table : description_copy(wal2json->scratch, known->description);
			leaves = leaves ? leaves : description_edit_leaves(table);
			document_set_flag(json_object_get(leaves, key), "unchecked", is_unchecked);
		}
	if (table == NULL)
		return;
	translator_record(&wal2json->translator,
					  outline_change(known->description, table, (ChangeHints){0}));
	translator_remember(&wal2json->translator, table);
}

void
wal2json_forget_unchecked(Wal2json *wal2json, TranslatedTable *known, uint32_t leaf)
{
	note_unchecked(wal2json, known, leaf, false);
}

bool
wal2json_restore_numbers(Wal2json *wal2json, Name *name, Row *row, bool *fits, Error *error)
{
	const Description *table = name->known->description;
	bool has_null = has_doubtful(table, row->new);
	bool lacks_column = false;
	bool checked = false;

	/* A table with no key finds a row by all its old values, which cannot be looked up any more. */
	if (table->nkey == 0 && has_doubtful(table, row->old))
		*fits = false;
	else if (!has_null)
		return true;
	if (*fits && name->present)
	{
		for (int i = 0; i < table->ncolumns; i++)
			lacks_column |= is_doubtful(table, row->new, i) && !present_column(wal2json, name, i);
		if (!check_nulls(wal2json, name, row->new, &checked, error))
			return false;
	}
	if ((!checked || lacks_column) &&
		!document_flag(outline_note(table, "leaves", name->leaf), "unchecked"))
		note_unchecked(wal2json, name->known, name->leaf, true);
	return true;
}

/* Making a table LOGGED writes all its rows anew, and wal2json sends none of them. */
static bool
explain_file(Wal2json *wal2json, Name *name, Error *error)
{
	Translator *translator = &wal2json->translator;
	TranslatedTable *known = translator_find_leaf(translator, name->holder);
	bool answered;

	if (known == NULL || name->written_by != translator->begin.xid)
		return true;
	if (!ask(wal2json, name,
			 text_format(wal2json->scratch,
						 "SELECT count(*) FROM ONLY %s.%s WHERE xmin = '%" PRIu32 "'",
						 quote(wal2json, name->schema), quote(wal2json, name->table),
						 translator->begin.xid),
			 &(TextList){0}, &answered, error))
		return false;
	if (!answered || pq_integer(translator->server->pq, 0, 0) > name->inserts)
		return true;

	Description *table = description_copy(wal2json->scratch, known->description);
	json_t *leaf =
		json_object_get(description_edit_leaves(table), text_of_number(name->holder).text);

	document_set_integer(leaf, "file", name->file);
	translator_record(translator, outline_change(known->description, table, (ChangeHints){0}));
	translator_remember(translator, table);
	return true;
}

bool
wal2json_explain_files(Wal2json *wal2json, Error *error)
{
	if (!wal2json->has_truncates)
		return true;
	wal2json->has_truncates = false;
	for (Name *name = wal2json->names; name; name = name->hh.next)
		if (name->truncated_in == wal2json->translator.begin.position &&
			!explain_file(wal2json, name, error))
			return false;
	return true;
}
