/*
 * Changes of columns, from the shape of rows. A row has each column's attnum, which tells a rename
 * from a drop and an add. The catalog, as it is now, supplies what a row does not say.
 */
#include "model/value/user_type.h"
#include "source/wal2json/wal2json.h"

/* Types with an OID from here on are not built in, and can be renamed. */

typedef struct Inference
{
	Wal2json *wal2json;
	const Description *known;
	const Description *present; /* NULL if the table is gone */
	Description *table;			/* as the row shows it */
	json_t *ambiguous;			/* by attnum */
	bool fits;
} Inference;

static bool
same_type(const Column *column, const Cell *cell)
{
	/* wal2json drops the quotes of the type "char", so its name cannot be compared. */
	return column->type.oid == cell->type_oid &&
		   (!cell->type || cell->type_oid >= FIRST_USER_OID || column->type.sql[0] == '"' ||
			text_equal(column->type.sql, cell->type));
}

static bool
is_alike(const Column *column, const Cell *cell)
{
	return text_equal(column->name, cell->name) && same_type(column, cell) &&
		   !(column->not_null && cell->is_optional);
}

static const Column *
find_column(const Description *table, int attnum)
{
	int index = table ? description_find_attnum(table, attnum) : -1;

	return index < 0 ? NULL : &table->columns[index];
}

static bool
has_cell(Cells row, int attnum)
{
	for (int i = 0; i < row.count; i++)
		if (row.items[i].attnum == attnum)
			return true;
	return false;
}

/* Whether the row shows nothing new. A partition has attnums of its own. */
static bool
is_as_known(const Name *name, Cells row, bool is_insert)
{
	const Description *known = name->known->description;
	bool by_name = name->leaf != known->oid;

	for (int next = 0; next < row.count; next++)
	{
		const Cell *cell = &row.items[next];
		int index = next < known->ncolumns && text_equal(known->columns[next].name, cell->name)
						? next
						: description_find_name(known, cell->name);

		if (index < 0 || !is_alike(&known->columns[index], cell) ||
			(!by_name && known->columns[index].attnum != cell->attnum))
			return false;
	}

	/*
	 * A partition's columns are matched by name, so a dropped column could be taken for a new one
	 * of the same name.
	 */
	for (int i = 0;
		 name->present && i < known->ncolumns && (by_name || row.count < known->ncolumns); i++)
		if (!find_column(name->present, known->columns[i].attnum))
			return false;
	return !is_insert || row.count == known->ncolumns;
}

static void
take_note(const Inference *inference, const char *note, int attnum)
{
	json_t *notes = inference->table->notes;
	json_t *value = outline_note(inference->present, note, (uint32_t) attnum);

	if (value && !json_object_get(notes, note))
		json_object_set_new(notes, note, json_object());
	if (value)
		json_object_set(json_object_get(notes, note), text_of_number(attnum).text, value);
}

static void
infer_cell(Inference *inference, const Cell *cell)
{
	Description *table = inference->table;
	const Column *column = find_column(inference->known, cell->attnum);
	const Column *now = find_column(inference->present, cell->attnum);

	/* A column that has come and gone again is of no interest. */
	if (column == NULL && now == NULL && inference->present)
		return;
	if (column == NULL || !same_type(column, cell))
	{
		if (!(inference->fits &= now && same_type(now, cell)))
			return;
		column = now;
		user_type_collect(inference->present->types, cell->type_oid, table->types);
		take_note(inference, "versions", cell->attnum);
		take_note(inference, "generated", cell->attnum);
		take_note(inference, "missing", cell->attnum);
	}

	Column *added = APPEND(table, table->columns, table->ncolumns);

	*added = *column;
	added->name = cell->name;
	added->not_null &= !cell->is_optional;
}

/* An update lacks both the columns that were dropped and the TOASTed values that it left alone. */
static bool
infer_lack(Inference *inference, const Column *column, Error *error)
{
	const Translator *translator = &inference->wal2json->translator;
	Pq *pq = translator->server->pq;
	NumberText attnum = text_of_number(column->attnum);

	if (inference->present && !find_column(inference->present, column->attnum))
	{
		if (!pq_query(pq, error,
					  "SELECT a.attlen = -1 AND c.reltoastrelid <> 0, a.xmin FROM pg_attribute a "
					  "JOIN pg_class c ON c.oid = a.attrelid WHERE c.oid = $1 AND a.attnum = $2",
					  text_of_number(inference->known->oid).text, attnum.text))
			return false;

		uint32_t dropper = (uint32_t) pq_integer(pq, 0, 1);

		document_set_flag(inference->ambiguous, attnum.text,
						  pq_flag(pq, 0, 0) && dropper == translator->begin.xid);
		if (!pq_flag(pq, 0, 0) || !xid_precedes(translator->begin.xid, dropper))
			return true;
	}
	*APPEND(inference->table, inference->table->columns, inference->table->ncolumns) = *column;
	return true;
}

static bool
infer_columns(Inference *inference, Cells row, bool is_insert, Error *error)
{
	const Description *known = inference->known;
	Description *table = inference->table;
	int next = 0;

	for (int i = 0; i <= known->ncolumns; i++)
	{
		const Column *column = i < known->ncolumns ? &known->columns[i] : NULL;

		while (next < row.count && (!column || row.items[next].attnum <= column->attnum))
			infer_cell(inference, &row.items[next++]);
		if (column && !is_insert && !has_cell(row, column->attnum) &&
			!infer_lack(inference, column, error))
			return false;
	}

	/* A column that the row lacks may have given up its name to one that it has. */
	for (int i = 0; i < table->ncolumns; i++)
		inference->fits &= description_find_name(table, table->columns[i].name) == i;
	return true;
}

/* Returns false if a column of the key has gone. */
static bool
keep_key(const Description *known, Description *table)
{
	for (int i = 0; i < known->nkey; i++)
		if ((table->key[i] = description_find_attnum(table, known->columns[known->key[i]].attnum)) <
			0)
			return false;
	return true;
}

bool
wal2json_infer(Wal2json *wal2json, Name *name, Cells row, bool is_insert, bool *fits, Error *error)
{
	const Description *known = name->known->description;

	if (is_as_known(name, row, is_insert) || !(*fits = name->leaf == known->oid))
		return true;

	Description *table = description_copy(wal2json->scratch, known);
	Inference inference = {wal2json, known, name->present, table, document_object(table), true};

	table->columns = NULL;
	table->ncolumns = 0;
	table->types = table->types ? table->types : document_array(table);
	if (!infer_columns(&inference, row, is_insert, error))
		return false;
	if (!(*fits = inference.fits && keep_key(known, table)))
		return true;

	json_t *record = outline_change(
		known, table, (ChangeHints){name->present && outline_refiled(known, name->present)});

	if (json_array_size(json_object_get(record, "changes")) == 0)
	{
		json_decref(record);
		return true;
	}
	DOCUMENT_EACH(change, record, "changes")
		document_set_flag(change, "ambiguous",
						  document_flag(inference.ambiguous,
										text_of_number(document_integer(change, "attnum")).text));
	translator_record(&wal2json->translator, record);
	translator_remember(&wal2json->translator, table);
	return true;
}
