#include "transform/row_map.h"

#include "model/value/fit.h"
#include "model/value/money.h"
#include "model/value/user_type.h"
#include "strategy/rules/mask.h"
#include "transform/lua/script.h"

#define LABEL_COLUMNS 4
#define LABEL_VALUE_BYTES 80

/* No error has room for more of a value than this. */
#define LISTED_VALUE_BYTES 2048

typedef struct MappedColumn
{
	const TargetColumn *column;
	int input; /* index into the source's columns, then the computed ones; -1 if there is none */
	Value constant; /* with no input */
	const ColumnRule *mask;
	const TypeRule *replacing;
	const Type *type; /* NULL if every value fits */
	bool is_key;
} MappedColumn;

typedef struct Output
{
	Value *values;
	Digest *digests;
} Output;

struct RowMap
{
	const Mapping *mapping;
	const TargetTable *table;
	MappedColumn *columns;
	MoneyMap *money; /* NULL if no amount is respelled */
	Script *script;
	ScriptChange change;
	Value *fields; /* what the script works on */
	int nfields;
	bool check_text;
	Output row;
	Output key;
	Buffer forms[2]; /* of two values that are being compared */
};

static int
find_input(const Mapping *mapping, const Transform *transform, const TargetColumn *column)
{
	int count = mapping->source->ncolumns;

	for (int i = 0; column->origin == ORIGIN_SOURCE && i < count; i++)
		if (mapping->bindings[i].id == column->id)
			return i;
	for (int i = 0; column->origin == ORIGIN_COMPUTED && transform && i < transform->ncolumns; i++)
		if (text_equal(transform->columns[i].name, column->name))
			return count + i;
	return -1;
}

static bool
open_script(RowMap *map, const Transform *transform, Error *error)
{
	const Description *source = map->mapping->source;
	ScriptField *fields = NEW_ARRAY(map, ScriptField, source->ncolumns + transform->ncolumns);

	for (int i = 0; i < source->ncolumns; i++)
		fields[map->nfields++] = (ScriptField){
			.name = map->mapping->bindings[i].name,
			.semantic = user_type_semantic(source->types, source->columns[i].type),
			.is_key = table_in_key(map->table, map->mapping->bindings[i].id),
		};
	for (int i = 0; i < transform->ncolumns; i++)
	{
		Type type = type_parse(transform->columns[i].type);

		fields[map->nfields++] =
			(ScriptField){transform->columns[i].name, type_semantic(&type), false};
	}
	map->fields = NEW_ARRAY(map, Value, map->nfields);
	map->script = script_open(map, transform, fields, map->nfields, error);
	return map->script != NULL;
}

static void
map_column(RowMap *map, const Selection *selection, int index)
{
	const Transform *transform = selection->scope.rule->transform;
	const TargetColumn *column = &map->table->columns[index];
	MappedColumn *mapped = &map->columns[index];

	mapped->column = column;
	mapped->input = find_input(map->mapping, transform, column);
	mapped->constant = value_of_text(column->origin == ORIGIN_TENANT ? map->mapping->tenant : NULL);
	if (column->origin != ORIGIN_KEPT && column->origin != ORIGIN_TENANT &&
		column->origin != ORIGIN_SIBLING)
		mapped->constant.length = VALUE_ABSENT;
	mapped->is_key = table_in_key(map->table, column->id);
	if (column->origin == ORIGIN_SOURCE && mapped->input >= 0 &&
		map->mapping->bindings[mapped->input].mask != MASK_NONE)
	{
		mapped->mask = selection_column(selection, map->mapping->bindings[mapped->input].rule_name);
		if (map->row.digests == NULL)
		{
			map->row.digests = NEW_ARRAY(map, Digest, map->table->ncolumns);
			map->key.digests = NEW_ARRAY(map, Digest, map->table->ncolumns);
		}
	}
	else if (column->origin == ORIGIN_SOURCE && mapped->input >= 0)
		mapped->replacing =
			mask_type(map, selection->scope, NULL, map->mapping->source, mapped->input).replacing;
	if (!column->native || transform || mapped->replacing)
	{
		Type *type = NEW(map, Type);

		*type = selection->scope.target->capabilities->parse_type(column->type);
		mapped->type = type;
	}
}

RowMap *
row_map_open(const void *ctx, Scope scope, const Mapping *mapping, const TargetTable *table,
			 bool check_text, Error *error)
{
	RowMap *map = NEW(ctx, RowMap);
	Selection selection = selection_of(map, scope, mapping->source);

	if (selection.scope.rule == NULL)
	{
		error_format(error, ERROR_FAILED, "no rule matches table \"%s\"",
					 mapping->source->qualified);
		talloc_free(map);
		return NULL;
	}
	map->mapping = mapping;
	map->table = table;
	map->check_text = check_text;
	map->change.operation = "copy";
	map->money = money_map_open(map, scope.target->capabilities, mapping);
	map->forms[0] = map->forms[1] = buffer_make(map);
	map->columns = NEW_ARRAY(map, MappedColumn, table->ncolumns);
	map->row.values = NEW_ARRAY(map, Value, table->ncolumns);
	map->key.values = NEW_ARRAY(map, Value, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
		map_column(map, &selection, i);
	if (selection.scope.rule->transform &&
		!open_script(map, selection.scope.rule->transform, error))
		TALLOC_FREE(map);
	return map;
}

static bool
map_values(const RowMap *map, const Value *input, bool key_only, const Output *out, Error *error)
{
	for (int i = 0; i < map->table->ncolumns; i++)
	{
		const MappedColumn *mapped = &map->columns[i];
		Value value = mapped->constant;
		const char *why = NULL;

		if (key_only && !mapped->is_key)
			value.length = VALUE_ABSENT;
		else if (mapped->input >= 0)
		{
			value = input[mapped->input];
			if (mapped->mask)
				value = mask_apply(mapped->mask, value, &out->digests[i]);
			if (mapped->replacing)
				value = type_rules_replace(mapped->replacing, value);
			if (mapped->type)
				why = fit_value(&value, mapped->column->holds, mapped->type);
			if (map->check_text && value.length > 0 &&
				text_valid_length(value.data, (size_t) value.length) != (size_t) value.length)
				why = "it is not valid UTF-8";
		}
		if (why)
			return fit_reject(mapped->column, why, error);
		out->values[i] = value;
	}
	return true;
}

/* A script can put any value into its error, and errors are stored in the target. */
static void
hide_masked(const RowMap *map, const Value *source, Error *error)
{
	for (int i = 0; i < map->mapping->source->ncolumns; i++)
		if (map->mapping->bindings[i].mask != MASK_NONE && source[i].length >= 0)
		{
			/* "file:line:" is safe, and is what the operator needs most. */
			char *colon = strstr(error->message, ": ");

			if (colon)
				*colon = '\0';
			error_format_part(error->detail, sizeof(error->detail),
							  "The script's own message is withheld: the row has masked values.");
			return;
		}
}

void
row_map_tell(RowMap *map, const Row *row, Stamp stamp)
{
	map->change.operation = !row || row->rewrite		 ? "copy"
							: row->type == RECORD_INSERT ? "insert"
							: row->type == RECORD_UPDATE ? "update"
														 : "delete";
	map->change.stamp = stamp;
}

bool
row_map_repeats(const RowMap *map, const TargetColumn *column)
{
	return column->origin != ORIGIN_COMPUTED || !map->script || !script_takes_change(map->script);
}

bool
row_map_row(RowMap *map, const Value *source, Value **row, Error *error)
{
	const Value *input = map->money ? money_map_row(map->money, 0, source) : source;
	bool keep = true;

	if (map->script)
	{
		for (int i = 0; i < map->nfields; i++)
			map->fields[i] = i < map->mapping->source->ncolumns ? input[i] : value_of_text(NULL);
		map->change.table = map->mapping->source->qualified;
		if (!script_run(map->script, &map->change, map->fields, &keep, error))
		{
			if (script_may_have_told(map->script))
				hide_masked(map, source, error);

			/* The message will start a sentence, which must not change the file's name. */
			const Error failure = *error;

			error_format_part(error->message, sizeof(error->message), "script %s", failure.message);
			return false;
		}
		input = map->fields;
	}
	*row = keep ? map->row.values : NULL;
	return !keep || map_values(map, input, false, &map->row, error);
}

bool
row_map_key(RowMap *map, const Value *source, Value **row, Error *error)
{
	*row = map->key.values;
	return map_values(map, map->money ? money_map_row(map->money, 1, source) : source, true,
					  &map->key, error);
}

static bool
is_same_value(RowMap *map, const Type *type, Value a, Value b)
{
	Buffer *forms = map->forms;

	if (type == NULL || a.length < 0 || b.length < 0)
		return value_equal(a, b);
	buffer_clear(&forms[0]);
	buffer_clear(&forms[1]);
	fit_canonical(&forms[0], a, type);
	fit_canonical(&forms[1], b, type);
	return value_equal((Value){forms[0].data, (int32_t) forms[0].length},
					   (Value){forms[1].data, (int32_t) forms[1].length});
}

bool
row_map_may_share_key(RowMap *map, const Value *row)
{
	for (int i = 0; i < map->table->ncolumns; i++)
	{
		const MappedColumn *mapped = &map->columns[i];
		const TypeRule *rule = mapped->replacing;

		if (!mapped->is_key || mapped->type == NULL)
			continue;
		if (fit_merges_spellings(mapped->column->holds, mapped->type))
			return true;
		for (int j = 0; rule && j < rule->nreplacements; j++)
			if (is_same_value(map, mapped->type, row[i], value_of_text(rule->replacements[j].by)))
				return true;
	}
	return false;
}

bool
row_map_same_key(RowMap *map, const Value *a, const Value *b)
{
	for (int i = 0; i < map->table->ncolumns; i++)
		if (map->columns[i].is_key && !is_same_value(map, map->columns[i].type, a[i], b[i]))
			return false;
	return true;
}

static char *
print_columns(const void *ctx, const RowMap *map, const Value *source, bool all)
{
	TextList names = {0};
	TextList values = {0};

	for (int i = 0; i < map->table->ncolumns; i++)
	{
		const MappedColumn *mapped = &map->columns[i];
		Digest space;

		if (!all && (map->table->nkey > 0 ? !mapped->is_key : names.count == LABEL_COLUMNS))
			continue;
		if (mapped->column->origin != ORIGIN_SOURCE || mapped->input < 0 ||
			(all && source[mapped->input].length < VALUE_NULL))
			continue;

		Value value = mask_apply(mapped->mask, source[mapped->input], &space);
		int shown = value.length < LABEL_VALUE_BYTES ? value.length : LABEL_VALUE_BYTES;

		text_list_add(ctx, &names, mapped->column->name);
		text_list_add(ctx, &values,
					  value.length < 0 ? "null"
									   : text_format(ctx, "%.*s%s", shown, value.data,
													 shown < value.length ? "..." : ""));
	}
	return text_format(ctx, "(%s)=(%s)", text_list_join(ctx, &names, ", "),
					   text_list_join(ctx, &values, ", "));
}

char *
row_map_label(const void *ctx, RowMap *map, const Value *source)
{
	return print_columns(ctx, map, source, false);
}

char *
row_map_print(const void *ctx, RowMap *map, const Value *source)
{
	return map->script ? NULL : print_columns(ctx, map, source, true);
}

static void
list_value(const void *ctx, Value value, TextList *values)
{
	size_t length = value.length < LISTED_VALUE_BYTES ? (size_t) value.length : LISTED_VALUE_BYTES;

	if (value.length > 0)
		*APPEND(ctx, values->items, values->count) = text_slice(ctx, value.data, length);
}

void
row_map_list_values(const void *ctx, RowMap *map, const Value *source, TextList *values)
{
	Value *row = NULL;
	Error again; /* the one that is being reported */

	for (int i = 0; i < map->mapping->source->ncolumns; i++)
		if (!table_in_key(map->table, map->mapping->bindings[i].id))
			list_value(ctx, source[i], values);
	if (!row_map_row(map, source, &row, &again))
		return;
	for (int i = 0; row && i < map->table->ncolumns; i++)
		if (!map->columns[i].is_key)
			list_value(ctx, row[i], values);
}
