#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "describe/standing.h"
#include "stream/tables.h"
#include "stream/virtual.h"

typedef struct Entry
{
	Oid relation;
	bool valid;
	MemoryContext context; /* holds "table" and "source"; NULL until they are needed */
	Table *table;		   /* if it is a selected table */
	Source *source;		   /* if its rows are wanted */
	Oid root;			   /* if it is a leaf */
	uint64 build;		   /* numbers each rebuild of "table"; a leaf has its root's */
	char *described;	   /* the "table" record that matches what the reader has */
	bool all_streamed;	   /* the last look found it partitioned, with no unstreamed partition */
	bool announced;		   /* has that been compared with "table"? */
} Entry;

struct Tables
{
	MemoryContext context;
	Output *output;
	HTAB *entries;
	uint64 builds;
};

Tables *
tables_create(Output *output)
{
	Tables *tables = palloc0(sizeof(Tables));
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Entry), .hcxt = CurrentMemoryContext};

	tables->context = CurrentMemoryContext;
	tables->output = output;
	tables->entries =
		hash_create("driftline tables", 128, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return tables;
}

static Entry *
enter(Tables *tables, Oid relation)
{
	bool found;
	Entry *entry = hash_search(tables->entries, &relation, HASH_ENTER, &found);

	if (!found)
		*entry = (Entry){.relation = relation};
	return entry;
}

static void
clear(Entry *entry)
{
	if (entry->context != NULL)
		MemoryContextDelete(entry->context);
	*entry = (Entry){.relation = entry->relation,
					 .described = entry->described,
					 .all_streamed = entry->all_streamed};
}

static Table *
build_table(Description *description, bool oids)
{
	Table *table = palloc0(sizeof(Table));
	Json json = json_start(NULL, oids);

	description_write_name(&json, description);
	table->json_name = pstrdup(json.out->data);
	table->description = description;
	table->column_count = list_length(description->columns);
	table->columns = palloc(table->column_count * sizeof(TableColumn));
	for (int i = 0; i < table->column_count; i++)
	{
		TableColumn *column = &table->columns[i];

		column->column = list_nth(description->columns, i);
		resetStringInfo(json.out);
		json_string(&json, NULL, column->column->name);
		appendStringInfoChar(json.out, ':');
		column->json_key = pstrdup(json.out->data);
		column->json_key_length = json.out->len;
		value_prepare(&column->writer, column->column->type.oid);
	}
	pfree(json.out->data);
	table->virtual_columns = virtual_prepare(description);
	return table;
}

static Source *
build_source(Table *table, Oid relation)
{
	Source *source = palloc0(sizeof(Source));
	Identity identity = identity_read(relation);
	bool full = identity.setting == REPLICA_IDENTITY_FULL;
	List *key = table->description->identity.key;

	source->table = table;
	source->partition = relation == table->description->oid ? InvalidOid : relation;
	source->attnums = palloc(table->column_count * sizeof(AttrNumber));
	source->in_identity = palloc(table->column_count * sizeof(bool));
	source->keyed = full || key != NIL;
	for (int i = 0; i < table->column_count; i++)
	{
		const Column *column = table->columns[i].column;

		source->attnums[i] = column->attnum;
		if (OidIsValid(source->partition))
			source->attnums[i] = get_attnum(relation, column->name);
		source->in_identity[i] = full || list_member_int(identity.logged, source->attnums[i]);
		if (!source->in_identity[i] && list_member_int(key, column->attnum))
			source->keyed = false;
	}
	return source;
}

Description *
tables_describe(Tables *tables, Oid table)
{
	Entry *entry = hash_search(tables->entries, &table, HASH_FIND, NULL);

	return entry != NULL && entry->all_streamed ? description_read_own(table)
												: description_read(table);
}

static Entry *find_entry(Tables *tables, Oid relation);

static void
build_entry(Tables *tables, Entry *entry)
{
	const Options *options = tables->output->options;
	Standing standing = standing_read(entry->relation, true);
	Table *table = NULL;
	MemoryContext caller;

	clear(entry);
	entry->context =
		AllocSetContextCreate(tables->context, "driftline table", ALLOCSET_SMALL_SIZES);
	entry->build = ++tables->builds;
	caller = MemoryContextSwitchTo(entry->context);
	if (standing.kind == STANDING_TABLE)
	{
		Description *description = tables_describe(tables, entry->relation);

		if (selection_has(options->selection, description))
			table = entry->table = build_table(description, options->oids);
	}
	else if (standing.kind == STANDING_LEAF)
	{
		Entry *root = find_entry(tables, standing.root);

		entry->root = standing.root;
		entry->build = root->build;
		table = root->table;
	}

	if (table != NULL)
		entry->source = build_source(table, entry->relation);
	MemoryContextSwitchTo(caller);
	if (table == NULL)
		MemoryContextReset(entry->context);
	entry->valid = true;
}

static Entry *
find_entry(Tables *tables, Oid relation)
{
	Entry *entry = enter(tables, relation);

	if (!entry->valid ||
		(OidIsValid(entry->root) && find_entry(tables, entry->root)->build != entry->build))
		build_entry(tables, entry);
	return entry;
}

Source *
tables_find_source(Tables *tables, Oid relation)
{
	return find_entry(tables, relation)->source;
}

static void
set_described(Tables *tables, Entry *entry, const char *record)
{
	if (entry->described != NULL)
		pfree(entry->described);
	entry->described = record != NULL ? MemoryContextStrdup(tables->context, record) : NULL;
}

void
tables_announce(Tables *tables, const Table *table)
{
	Entry *entry = enter(tables, table->description->oid);
	char *record;

	if (entry->announced)
		return;
	entry->announced = true;

	record = description_record(table->description, tables->output->options->oids);
	if (entry->described != NULL && strcmp(entry->described, record) == 0)
		return;
	set_described(tables, entry, record);
	appendStringInfoString(output_open_record(tables->output, RECORD_JSON), record);
	output_close_record(tables->output);
}

void
tables_note_described(Tables *tables, const Description *description)
{
	set_described(tables, enter(tables, description->oid),
				  description_record(description, tables->output->options->oids));
}

void
tables_invalidate(Tables *tables, Oid table, const Description *now)
{
	bool all_streamed = now != NULL && now->partitioned && now->unstreamed == NIL;
	Entry *entry =
		all_streamed ? enter(tables, table) : hash_search(tables->entries, &table, HASH_FIND, NULL);

	if (entry == NULL)
		return;
	clear(entry);
	entry->all_streamed = all_streamed;
}

void
tables_remove(Tables *tables, Oid relation)
{
	Entry *entry = hash_search(tables->entries, &relation, HASH_FIND, NULL);

	if (entry == NULL)
		return;
	clear(entry);
	set_described(tables, entry, NULL);
	hash_search(tables->entries, &relation, HASH_REMOVE, NULL);
}

void
tables_forget_all(Tables *tables)
{
	HASH_SEQ_STATUS scan;
	Entry *entry;

	hash_seq_init(&scan, tables->entries);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		clear(entry);
		set_described(tables, entry, NULL);
		entry->all_streamed = false;
	}
}

bool
tables_have_seen(Tables *tables, Oid relation)
{
	return hash_search(tables->entries, &relation, HASH_FIND, NULL) != NULL;
}
