#include "engine/write/row_forms.h"

#include "model/value/fit.h"

struct RowForms
{
	const TargetTable *table;
	Type *types;
	int *key; /* indexes */
	Buffer texts[2];
};

RowForms *
row_forms_new(const void *ctx, const TargetTable *table, Type (*parse_type)(const char *))
{
	RowForms *forms = NEW(ctx, RowForms);

	*forms = (RowForms){table,
						NEW_ARRAY(forms, Type, table->ncolumns),
						table_key_indexes(forms, table),
						{buffer_make(forms), buffer_make(forms)}};
	for (int i = 0; i < table->ncolumns; i++)
		forms->types[i] = parse_type(table->columns[i].type);
	return forms;
}

static void
add_value(const RowForms *forms, Buffer *text, int column, Value value, bool is_scripted,
		  AddForm add)
{
	if (value.length >= 0 && forms->table->columns[column].native && !is_scripted)
		buffer_add(text, value.data, (size_t) value.length);
	else if (value.length >= 0)
		add(text, value, &forms->types[column]);
}

static Value
value_of(const Buffer *text)
{
	return (Value){text->data, (int32_t) text->length};
}

Value
row_forms_key(RowForms *forms, const Value *row)
{
	Buffer *text = &forms->texts[0];

	buffer_clear(text);
	for (const int *column = forms->key; column < forms->key + forms->table->nkey; column++)
	{
		if (forms->table->columns[*column].origin != ORIGIN_LSN)
			add_value(forms, text, *column, row[*column], false, fit_canonical);
		buffer_add_byte(text, '\0');
	}
	return value_of(text);
}

Value
row_forms_whole(RowForms *forms, const Value *row, bool is_scripted)
{
	Buffer *text = &forms->texts[0];

	buffer_clear(text);
	buffer_add_byte(text, '\0');
	for (int i = 0; i < forms->table->ncolumns; i++)
		if (table_is_data(&forms->table->columns[i]))
		{
			buffer_add_byte(text, row[i].length < 0 ? 'n' : 'v');
			add_value(forms, text, i, row[i], is_scripted, fit_stored);
			buffer_add_byte(text, '\0');
		}
	return value_of(text);
}

bool
row_forms_same(RowForms *forms, int column, Value a, Value b, bool is_scripted)
{
	if (value_equal(a, b) || a.length < 0 || b.length < 0)
		return value_equal(a, b);
	buffer_clear(&forms->texts[0]);
	buffer_clear(&forms->texts[1]);
	add_value(forms, &forms->texts[0], column, a, is_scripted, fit_stored);
	add_value(forms, &forms->texts[1], column, b, is_scripted, fit_stored);
	return value_equal(value_of(&forms->texts[0]), value_of(&forms->texts[1]));
}

const char *
row_forms_fit(const RowForms *forms, int column, Value *value)
{
	return fit_value(value, forms->table->columns[column].holds, &forms->types[column]);
}
