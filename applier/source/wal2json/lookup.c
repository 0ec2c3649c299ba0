/*
 * What wal2json leaves out of its rows, looked up in the tables as they are now. A row that has
 * changed since is further on in the stream, which will put it right.
 */
#include "source/wal2json/wal2json.h"

#define FLOAT4_OID 700
#define FLOAT8_OID 701
#define NUMERIC_OID 1700

#define NONFINITE "('NaN', 'Infinity', '-Infinity')"

/* After this many, in one backlog or transaction, one search of the table may well be cheaper. */
#define LOOKUPS_BEFORE_SEARCH 100

/*
 * No guard watches this connection, so it may hold a table's lock only briefly. Clears *answered if
 * that was not enough, or the table has changed again, or may not be read.
 */
static bool
ask(const Translator *translator, const char *query, const TextList *values, bool *answered,
	Error *error)
{
	static const char *const briefly[] = {"SELECT set_config('statement_timeout', '250', true)",
										  NULL};
	Pq *pq = translator->server->pq;

	pq->preamble = briefly;
	*answered = pq_run_with(pq, query, values->count, (const char *const *) values->items, error);
	return *answered || error->kind == ERROR_FAILED || text_equal(error->code, "57014");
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

static bool
search_table(const Wal2json *wal2json, Name *name, Error *error)
{
	const Translator *translator = &wal2json->translator;
	const Description *table = name->known->description;
	Buffer query = buffer_make(wal2json->scratch);
	bool answered;

	buffer_format(&query, "SELECT pg_current_snapshot(), EXISTS (SELECT FROM %s WHERE false",
				  present_table(wal2json, name));
	for (int i = 0; i < table->ncolumns; i++)
		if (may_be_nonfinite(&table->columns[i]) && present_column(wal2json, name, i))
			buffer_format(&query, " OR %s::text IN " NONFINITE, present_column(wal2json, name, i));
	buffer_add_byte(&query, ')');
	TALLOC_FREE(name->searched_at);
	if (!ask(translator, buffer_text(&query), &(TextList){0}, &answered, error))
		return false;
	name->is_too_large = !answered && text_equal(error->code, "57014");
	name->searched_at = answered ? text_copy(name, pq_text(translator->server->pq, 0, 0)) : NULL;
	name->has_nonfinite = pq_flag(translator->server->pq, 0, 1);
	return true;
}

/* Leaves the result with a field for each of the table's columns, unless it clears *answered. */
static bool
look_up_row(const Wal2json *wal2json, const Name *name, const Value *values, bool *answered,
			Error *error)
{
	const Description *table = name->known->description;
	void *ctx = wal2json->scratch;
	Buffer query = buffer_make(ctx);
	TextList key = {0};

	for (int i = 0; i < table->ncolumns; i++)
	{
		const char *column =
			is_doubtful(table, values, i) ? present_column(wal2json, name, i) : NULL;

		buffer_add_text(&query, i ? ", " : "SELECT ");
		if (column)
			buffer_format(&query, "CASE WHEN %s::text IN " NONFINITE " THEN %s END", column,
						  column);
		else
			buffer_add_text(&query, "NULL");
	}
	buffer_format(&query, " FROM %s", present_table(wal2json, name));
	for (int i = 0; i < table->nkey; i++)
	{
		const char *column = present_column(wal2json, name, table->key[i]);
		Value value = values[table->key[i]];

		if (!(*answered = column && value.length >= 0))
			return true;
		buffer_format(&query, " %s %s = $%d", i ? "AND" : "WHERE", column, i + 1);
		text_list_add(ctx, &key, text_slice(ctx, value.data, (size_t) value.length));
	}
	return ask(&wal2json->translator, buffer_text(&query), &key, answered, error);
}

bool
wal2json_restore_numbers(Wal2json *wal2json, Name *name, Row *row, bool *fits, Error *error)
{
	const Translator *translator = &wal2json->translator;
	const Description *table = name->known->description;
	bool answered = false;

	/* With no key a row is found by all its old values, which are not to be had any more. */
	if (table->nkey == 0 && has_doubtful(table, row->old))
		*fits = false;
	if (!*fits || name->present == NULL || !has_doubtful(table, row->new))
		return true;
	if (!wal2json_sees(name->searched_at, translator->begin.xid) && !name->is_too_large &&
		(table->nkey == 0 || ++name->lookups > LOOKUPS_BEFORE_SEARCH) &&
		!search_table(wal2json, name, error))
		return false;
	if (wal2json_sees(name->searched_at, translator->begin.xid) && !name->has_nonfinite)
		return true;
	if (table->nkey > 0 && !look_up_row(wal2json, name, row->new, &answered, error))
		return false;
	for (int i = 0; i < table->ncolumns; i++)
		if (is_doubtful(table, row->new, i))
			row->new[i] = answered ? value_of_text(text_copy(wal2json->scratch,
															 pq_text(translator->server->pq, 0, i)))
								   : (Value){NULL, VALUE_UNKNOWN};
	return true;
}

/* Making a table LOGGED writes all its rows anew, and wal2json sends none of them. */
static bool
explain_file(Wal2json *wal2json, const Name *name, Error *error)
{
	Translator *translator = &wal2json->translator;
	TranslatedTable *known = translator_find_leaf(translator, name->holder);
	bool answered;

	if (known == NULL || name->written_by != translator->begin.xid)
		return true;
	if (!ask(translator,
			 text_format(wal2json->scratch,
						 "SELECT count(*) FROM ONLY %s.%s WHERE xmin = '%" PRIu32 "'",
						 quote(wal2json, name->schema), quote(wal2json, name->table),
						 translator->begin.xid),
			 &(TextList){0}, &answered, error))
		return false;
	if (!answered || pq_integer(translator->server->pq, 0, 0) > name->inserts)
		return true;

	Description *table = description_copy(wal2json->scratch, known->description);

	document_set_integer(outline_note(table, "leaves", name->holder), "file", name->file);
	translator_record(translator, outline_change(known->description, table, (Hearsay){0}));
	translator_remember(translator, table);
	return true;
}

bool
wal2json_explain_files(Wal2json *wal2json, Error *error)
{
	if (!wal2json->has_truncates)
		return true;
	wal2json->has_truncates = false;
	for (const Name *name = wal2json->names; name; name = name->hh.next)
		if (name->truncated_in == wal2json->translator.begin.position &&
			!explain_file(wal2json, name, error))
			return false;
	return true;
}
