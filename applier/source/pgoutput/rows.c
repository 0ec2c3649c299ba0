/* Version 1 of pgoutput's protocol. It sends a leaf's rows by that leaf's own columns. */
#include "model/leaves.h"
#include "source/pgoutput/pgoutput.h"

typedef struct Field
{
	const char *name;
	uint32_t type;
	int32_t typmod;
	bool in_identity;
} Field;

/* A relation as pgoutput last described it. */
typedef struct Published
{
	uint32_t oid;
	bool is_signals; /* it is driftline.signals, whose rows version 1 published */
	bool is_full;	 /* its replica identity is FULL */
	Field *fields;
	int nfields;

	/* How it maps to its table. This is valid for one generation of the translator. */
	int64_t generation;
	TranslatedTable *table;
	int *places; /* for each of the table's columns, its field; -1 if it is generated and omitted */
	bool fits;
	bool is_keyed;
	bool omits_identity;
	Position respelled;
	UT_hash_handle hh;
} Published;

/* Reading past the end yields zeroes, and is remembered. */
typedef struct Input
{
	const char *at;
	const char *end;
	bool overran;
} Input;

static const char *
take(Input *input, size_t length)
{
	input->overran |= length > (size_t) (input->end - input->at);
	if (input->overran)
		return NULL;
	input->at += length;
	return input->at - length;
}

static uint64_t
take_number(Input *input, size_t bytes)
{
	const char *at = take(input, bytes);
	uint64_t number = 0;

	for (size_t i = 0; at && i < bytes; i++)
		number = number << 8 | (unsigned char) at[i];
	return number;
}

static const char *
take_text(Input *input)
{
	const char *text = take(input, strnlen(input->at, (size_t) (input->end - input->at)) + 1);

	return text ? text : "";
}

static bool
malformed(Error *error)
{
	return error_set(error, ERROR_FAILED, "malformed message from pgoutput");
}

static Published *
find_relation(const Pgoutput *pgoutput, uint32_t oid)
{
	Published *relation;

	HASH_FIND(hh, pgoutput->relations, &oid, sizeof(oid), relation);
	return relation;
}

static void
read_relation(Pgoutput *pgoutput, Input *input)
{
	uint32_t oid = (uint32_t) take_number(input, 4);
	Published *relation = find_relation(pgoutput, oid);

	if (relation == NULL)
	{
		relation = NEW(pgoutput, Published);
		relation->oid = oid;
		HASH_ADD(hh, pgoutput->relations, oid, sizeof(oid), relation);
	}
	talloc_free_children(relation);
	relation->places = NULL;
	relation->generation = 0;
	relation->is_signals = text_equal(take_text(input), "driftline");
	relation->is_signals &= text_equal(take_text(input), "signals");
	relation->is_full = take_number(input, 1) == 'f';
	relation->nfields = (int) take_number(input, 2);
	relation->fields = NEW_ARRAY(relation, Field, relation->nfields);
	input->overran |= relation->nfields > RECORD_MAX_COLUMNS;
	for (Field *field = relation->fields; field < relation->fields + relation->nfields; field++)
	{
		field->in_identity = take_number(input, 1) & 1;
		field->name = text_copy(relation, take_text(input));
		field->type = (uint32_t) take_number(input, 4);
		field->typmod = (int32_t) take_number(input, 4);
	}
}

static int
find_field(const Published *relation, const Column *column, int guess)
{
	for (int i = 0; i < relation->nfields; i++)
	{
		int place = (guess + i) % relation->nfields;
		const Field *field = &relation->fields[place];

		if (text_equal(field->name, column->name))
			return field->type == column->type.oid && field->typmod == column->type.typmod ? place
																						   : -1;
	}
	return -1;
}

static void
bind_relation(const Translator *translator, Published *relation)
{
	relation->generation = translator->generation;
	if (!(relation->table = translator_find_leaf(translator, relation->oid)))
		return;

	const Description *table = relation->table->description;
	int nfound = 0;

	talloc_free(relation->places);
	relation->places = NEW_ARRAY(relation, int, table->ncolumns);
	relation->respelled = position_parse(document_text(table->notes, "respelled"));
	relation->fits = true;
	relation->is_keyed = relation->is_full || table->nkey > 0;
	relation->omits_identity = false;
	for (int i = 0; i < table->ncolumns; i++)
	{
		int place = relation->places[i] = find_field(relation, &table->columns[i], i);
		bool identifies = table->nkey > 0 ? description_in_key(table, i) : relation->is_full;

		nfound += place >= 0;
		relation->fits &= place >= 0 || outline_note(table, "generated", table->columns[i].attnum);
		relation->omits_identity |= identifies && place < 0;
		relation->is_keyed &= !identifies || place < 0 || relation->fields[place].in_identity;
	}
	relation->fits &= nfound == relation->nfields;
}

static void
read_tuple(Input *input, const Published *relation, Value *fields)
{
	input->overran |= (int) take_number(input, 2) != relation->nfields;
	for (int i = 0; i < relation->nfields; i++)
	{
		char kind = (char) take_number(input, 1);

		fields[i] = (Value){NULL, kind == 'n' ? VALUE_NULL : VALUE_ABSENT};
		input->overran |= kind != 'n' && kind != 'u' && kind != 't';
		if (kind == 't')
		{
			fields[i].length = (int32_t) take_number(input, 4);
			fields[i].data = take(input, (uint32_t) fields[i].length);
		}
	}
}

/* The WAL has nulls outside the replica identity, and whole values inside it. */
static void
arrange(const Published *relation, const Value *old, const Value *new, Row *row)
{
	for (int i = 0; i < row->ncolumns; i++)
	{
		int place = relation->places[i];

		if (row->old)
			row->old[i] = place >= 0 && relation->fields[place].in_identity
							  ? old[place]
							  : (Value){NULL, VALUE_ABSENT};
		if (row->new)
			row->new[i] = place < 0 ? (Value){NULL, VALUE_UNKNOWN} : new[place];
		if (row->old && row->new && row->new[i].length == VALUE_ABSENT)
			row->new[i] = row->old[i];
	}
}

static bool
read_row(Pgoutput *pgoutput, Input *input, char type, Error *error)
{
	Translator *translator = &pgoutput->translator;
	Published *relation = find_relation(pgoutput, (uint32_t) take_number(input, 4));
	Value *old = pgoutput->space;
	Value *new = old + RECORD_MAX_COLUMNS;
	Row row = {.type = type};

	if (relation == NULL)
		return malformed(error);
	if (take_number(input, 1) != 'N')
	{
		read_tuple(input, relation, old);
		row.old = new + RECORD_MAX_COLUMNS;
		take(input, type == RECORD_UPDATE);
	}
	if (type != RECORD_DELETE)
	{
		read_tuple(input, relation, new);
		row.new = new + (size_t) 2 * RECORD_MAX_COLUMNS;
	}
	if (input->overran)
		return malformed(error);
	if (relation->is_signals)
		return type != RECORD_INSERT || pgoutput_signal(pgoutput, new[0], error);
	if (relation->generation != translator->generation)
		bind_relation(translator, relation);
	if (relation->table == NULL)
		return true;

	/* A label is renamed without waiting for writers, whose rows then decode with the old one. */
	bool is_overtaken = pgoutput->first_write < relation->respelled &&
						translator->begin.position != relation->respelled;

	if (!relation->fits)
		pgoutput_doubt(pgoutput, relation->table->oid);
	else if (is_overtaken || relation->omits_identity)
		translator_stale(translator, relation->table);
	else
	{
		row.oid = relation->table->oid;
		row.partition = relation->oid;
		row.ncolumns = relation->table->description->ncolumns;
		row.keyless = type != RECORD_INSERT && !relation->is_keyed;
		arrange(relation, old, new, &row);
		translator_row(translator, &row);
	}
	return true;
}

/* The message lists leaves. Where it has all of a table's, the table was truncated. */
static void
read_truncate(Translator *translator, Input *input)
{
	size_t count = take_number(input, 4);
	const char *oids = take(input, 1) ? take(input, 4 * count) : NULL;
	json_t *listed = json_object();

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; oids && i < count; i++)
		{
			uint32_t leaf = record_read_32(oids + 4 * i);
			const TranslatedTable *table = translator_find_leaf(translator, leaf);

			if (table == NULL)
				continue;

			NumberText key = text_of_number(table->oid);
			size_t seen = (size_t) document_integer(listed, key.text);

			if (pass == 0)
				document_set_integer(listed, key.text, (int64_t) seen + 1);
			else if (seen == json_object_size(leaves_of(table->description)))
			{
				translator_truncate(translator, table, 0);
				json_object_del(listed, key.text);
			}
			else if (seen > 0)
				translator_truncate(translator, table, leaf);
		}
	json_decref(listed);
}

static bool
read_message(Pgoutput *pgoutput, Input *input, Error *error)
{
	bool is_transactional = take_number(input, 1) & 1;
	const char *prefix = take(input, sizeof(Position)) ? take_text(input) : "";
	int32_t length = (int32_t) take_number(input, 4);
	Value content = {take(input, (uint32_t) length), length};

	if (input->overran)
		return malformed(error);
	return !is_transactional || !text_equal(prefix, "driftline.signal") ||
		   pgoutput_message(pgoutput, content, error);
}

bool
pgoutput_read_begin(const Delivery *message, Begin *begin, Error *error)
{
	Input input = {message->data, message->data + message->length};

	if (take_number(&input, 1) != 'B')
		return true;
	begin->position = take_number(&input, 8);
	begin->time = (int64_t) take_number(&input, 8) + SERVER_EPOCH;
	begin->xid = (uint32_t) take_number(&input, 4);
	return !input.overran || malformed(error);
}

static bool
translate(Translator *translator, const Delivery *message, Error *error)
{
	Pgoutput *pgoutput = (Pgoutput *) translator;
	Input input = {message->data, message->data + message->length};
	char type = (char) take_number(&input, 1);

	if (type == 'B' || pgoutput->first_write == 0)
		pgoutput->first_write = message->written_at;
	switch (type)
	{
		case 'B':
			if (!pgoutput_read_begin(message, &translator->begin, error))
				return false;
			pgoutput_doubt_unsure(pgoutput);
			return true;
		case 'C':
			if (!pgoutput_ask(pgoutput, error))
				return false;
			take(&input, 1 + 8);
			translator_commit(translator, take_number(&input, 8));
			break;
		case 'M':
			return read_message(pgoutput, &input, error);
		case 'R':
			read_relation(pgoutput, &input);
			break;
		case 'T':
			read_truncate(translator, &input);
			break;
		case RECORD_INSERT:
		case RECORD_UPDATE:
		case RECORD_DELETE:
			return read_row(pgoutput, &input, type, error);
		default: /* the name of a type or an origin */
			break;
	}
	return !input.overran || malformed(error);
}

static int
pgoutput_close(Pgoutput *pgoutput)
{
	HASH_CLEAR(hh, pgoutput->relations);
	translator_close(&pgoutput->translator);
	return 0;
}

Stream *
pgoutput_open_stream(Source *source, const void *ctx, bool scratch, Error *error)
{
	Pgoutput *pgoutput = NEW(ctx, Pgoutput);

	pgoutput->space = NEW_ARRAY(pgoutput, Value, 4 * RECORD_MAX_COLUMNS);
	pgoutput->rewrites = document_object(pgoutput);
	pgoutput->doubted = document_object(pgoutput);
	pgoutput->asked_at = document_object(pgoutput);
	talloc_set_destructor(pgoutput, pgoutput_close);
	return translator_open(&pgoutput->translator, source, scratch, translate, error);
}
