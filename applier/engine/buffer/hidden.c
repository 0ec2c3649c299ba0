#include "engine/buffer/hidden.h"

#include "base/format/seal.h"
#include "source/translate/emit.h"
#include "strategy/rules/mask.h"

typedef struct Key
{
	const char *text;
	Seal *seal;
} Key;

struct Keyring
{
	const Config *config;
	Key *keys;
	int nkeys;
	Value values[2 * RECORD_MAX_COLUMNS];
	uint8_t hidden[RECORD_MAX_COLUMNS];
	Buffer texts; /* of the values that have been replaced; it must not move while they are made */
};

struct Hiding
{
	Keyring *keyring;
	int ncolumns;
	uint8_t *hidden; /* as RECORD_FLAG_HIDDEN has them */
	Seal ***seals;	 /* that many for each column */
};

static Seal *
find_seal(Keyring *keyring, const char *text)
{
	for (int i = 0; i < keyring->nkeys; i++)
		if (text_equal(keyring->keys[i].text, text))
			return keyring->keys[i].seal;

	/* Not the keyed hash of anything, which a target might come to show. */
	Seal *seal = seal_new(keyring, text_format(keyring, "driftline seal %s", text));

	*APPEND(keyring, keyring->keys, keyring->nkeys) = (Key){text, seal};
	return seal;
}

Keyring *
keyring_new(const void *ctx, const Config *config)
{
	Keyring *keyring = NEW(ctx, Keyring);

	keyring->config = config;
	keyring->texts = buffer_make(keyring);
	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		for (int i = 0; i < rule->ncolumns; i++)
			if (rule->columns[i].mask == MASK_HASH)
				find_seal(keyring, rule->columns[i].argument);
	return keyring;
}

static void
add_seal(Hiding *hiding, int column, Seal *seal)
{
	int count = hiding->hidden[column];

	for (int i = 0; i < count; i++)
		if (hiding->seals[column][i] == seal)
			return;
	if (count < RECORD_WITHHELD - 1)
		*APPEND(hiding, hiding->seals[column], hiding->hidden[column]) = seal;
}

static char *
met_key(const TargetConfig *target, const Column *column)
{
	return text_format(NULL, "%s %d", target->slot, column->attnum);
}

void
hiding_note(json_t *met, const TargetConfig *target, const Column *column, const char *name)
{
	SCOPED char *key = met_key(target, column);

	document_set_text(met, key, name);
}

/* Returns whether it is hidden. What a script may read is left to the frame's own seal. */
static bool
plan_column(Hiding *hiding, int index, const Column *column, const Selection *selections, int count,
			json_t *met)
{
	bool is_needed = false;

	for (const Selection *selection = selections; selection < selections + count; selection++)
	{
		SCOPED char *key = met_key(selection->scope.target, column);
		const ColumnRule *rule =
			mask_rule(selection, &(Binding){.rule_name = document_text(met, key)}, column->name);
		Mask mask = rule ? rule->mask : MASK_NONE;

		if (mask != MASK_NONE && !text_equal(rule->name, UNLISTED_COLUMNS))
			document_set_text(met, key, rule->name);
		if (mask == MASK_HASH)
			add_seal(hiding, index, find_seal(hiding->keyring, rule->argument));
		else
			is_needed |= mask == MASK_NONE || selection->scope.rule->transform;
	}
	if (is_needed || hiding->hidden[index] == 0)
		hiding->hidden[index] = is_needed ? 0 : RECORD_WITHHELD;
	return !is_needed;
}

Hiding *
hiding_new(const void *ctx, Keyring *keyring, const Description *table, json_t *met)
{
	const Config *config = keyring->config;
	SCOPED Selection *selections = NEW_ARRAY(NULL, Selection, config->ntargets);
	Hiding *hiding = NEW(ctx, Hiding);
	bool hides = false;
	int count = 0;

	for (const TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
	{
		selections[count] = selection_of(selections, (Scope){target->config, target}, table);
		count += selections[count].scope.rule != NULL;
	}
	*hiding = (Hiding){keyring, table->ncolumns, NEW_ARRAY(hiding, uint8_t, table->ncolumns),
					   NEW_ARRAY(hiding, Seal **, table->ncolumns)};
	for (int i = 0; i < table->ncolumns; i++)
		hides |= plan_column(hiding, i, &table->columns[i], selections, count, met);
	if (!hides)
		TALLOC_FREE(hiding);
	return hiding;
}

static size_t
sealed_size(const Hiding *hiding, const Value *tuple)
{
	size_t size = 0;

	for (int i = 0; tuple && i < hiding->ncolumns; i++)
		if (hiding->hidden[i] != RECORD_WITHHELD && tuple[i].length >= 0)
			size += hiding->hidden[i] * ((size_t) tuple[i].length + SEAL_OVERHEAD);
	return size;
}

static void
seal_value(const Hiding *hiding, int column, Value *tuple)
{
	Buffer *texts = &hiding->keyring->texts;
	size_t start = texts->length;
	Value *value = tuple ? &tuple[column] : NULL;

	if (value == NULL || value->length < 0)
		return;
	for (int i = 0; i < hiding->hidden[column]; i++)
		seal_close(hiding->seals[column][i], value->data, (size_t) value->length, texts);
	*value = (Value){texts->data + start, (int32_t) (texts->length - start)};
}

/* The placeholders show only whether an update has changed the value, as it may a key. */
static void
withhold(Row *row, int column)
{
	Value *old = row->old ? &row->old[column] : NULL;
	Value *new = row->new ? &row->new[column] : NULL;

	if (new &&new->length >= VALUE_NULL)
		*new = value_of_text(old && !value_equal(*old, *new) ? "1" : "0");
	if (old && old->length >= VALUE_NULL)
		*old = value_of_text("0");
}

bool
hiding_hide(const Hiding *hiding, Record record, Buffer *out, Error *error)
{
	Keyring *keyring = hiding->keyring;
	Row row;

	if (!record_row(record, &row, keyring->values, error))
		return false;
	if ((row.old || row.new) && row.ncolumns != hiding->ncolumns)
		return error_set(error, ERROR_FAILED, "a row does not match its table's description");

	size_t size = sealed_size(hiding, row.old) + sealed_size(hiding, row.new);

	if (size + record.length > INT32_MAX)
		return error_set(error, ERROR_FAILED, "a row is too large to be sealed for the buffer") ||
			   error_hint(error, "Exclude its largest column, or hash that with only one key.");
	buffer_clear(&keyring->texts);
	buffer_reserve(&keyring->texts, size);
	for (int i = 0; i < row.ncolumns; i++)
	{
		if (hiding->hidden[i] == RECORD_WITHHELD)
			withhold(&row, i);
		else if (hiding->hidden[i])
		{
			seal_value(hiding, i, row.old);
			seal_value(hiding, i, row.new);
		}
	}
	row.hidden = hiding->hidden;
	emit_row(out, &row);
	return true;
}

/* The value is that many copies, of equal length. */
static bool
open_value(Keyring *keyring, int copies, Value *value)
{
	Buffer *texts = &keyring->texts;
	size_t start = texts->length;

	if (value->length < 0)
		return true;

	size_t length = (size_t) (value->length / copies);

	for (int copy = 0; copy < copies; copy++)
		for (int i = 0; i < keyring->nkeys; i++)
			if (seal_open(keyring->keys[i].seal, value->data + copy * length, length, texts))
			{
				*value = (Value){texts->data + start, (int32_t) (texts->length - start)};
				return true;
			}
	return false;
}

bool
keyring_reveal(Keyring *keyring, Record record, Buffer *out, Error *error)
{
	Row row;

	if (!record_row(record, &row, keyring->values, error))
		return false;
	buffer_clear(&keyring->texts);
	buffer_reserve(&keyring->texts, record.length);
	for (int i = 0; row.hidden && i < row.ncolumns; i++)
	{
		int copies = row.hidden[i];
		bool is_open = copies == 0 || (copies != RECORD_WITHHELD &&
									   (!row.old || open_value(keyring, copies, &row.old[i])) &&
									   (!row.new || open_value(keyring, copies, &row.new[i])));

		if (!is_open && copies != RECORD_WITHHELD)
			withhold(&row, i);
		keyring->hidden[i] = is_open ? 0 : RECORD_WITHHELD;
	}
	row.hidden = row.hidden ? keyring->hidden : NULL;
	emit_row(out, &row);
	return true;
}
