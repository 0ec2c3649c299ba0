#include "target/key_page.h"

KeyPage *
key_page_new(const void *ctx, const TargetTable *table, KeyScan *scan, RowVisitor visit,
			 void *argument)
{
	KeyPage *page = NEW(ctx, KeyPage);

	*page = (KeyPage){scan, table_new(page, table->schema, table->name), .table = table,
					  .visit = visit, .argument = argument};
	page->indexes = table_key_indexes(page, table);
	page->row = NEW_ARRAY(page, Value, table->ncolumns);
	for (int i = 0; i < table->nkey; i++)
		table_add(page->keys, &table->columns[page->indexes[i]]);
	return page;
}

bool
key_page_visit(void *argument, Value *key, Error *error)
{
	KeyPage *page = argument;

	for (int i = 0; i < page->table->ncolumns; i++)
		page->row[i] = (Value){NULL, VALUE_ABSENT};
	for (int i = 0; i < page->table->nkey; i++)
		page->row[page->indexes[i]] = key[i];
	page->count++;
	return page->visit(page->argument, page->row, error);
}

/* Each value is in hex, since the target's text need not be UTF-8, and is followed by a comma. */
bool
key_page_end_at(void *argument, Value *key, Error *error)
{
	KeyPage *page = argument;
	Buffer place = buffer_make(page);

	(void) error;
	TALLOC_FREE(page->end);

	/* Nothing compares with NULL, so such a page goes on to the table's end. */
	for (int i = 0; i < page->keys->ncolumns; i++)
	{
		if (key[i].length < 0)
			return true;
		buffer_add_hex(&place, key[i].data, (size_t) key[i].length);
		buffer_add_byte(&place, ',');
	}
	page->end = buffer_text(&place);
	return true;
}

TextList
key_page_values(const KeyPage *page, const char *place)
{
	TextList values = {0};

	for (int i = 0; i < page->keys->ncolumns; i++)
	{
		size_t digits = strcspn(place, ",");
		char *text = NEW_ARRAY(page, char, digits / 2 + 1);

		text_decode_hex(text, place, digits / 2);
		text_list_add(page, &values, text);
		place += digits + (place[digits] == ',');
	}
	return values;
}

bool
key_page_turn(const KeyPage *page)
{
	page->scan->place = text_copy(page->scan->ctx, page->end);
	return true;
}

/* The condition that a row is after the place, or else that it is not. */
static const char *
compare(const Sql *sql, const KeyPage *page, int ordered, const char *place, bool is_after)
{
	if (place == NULL || ordered == 0)
		return "1 = 1";

	TextList texts = key_page_values(page, place);
	TextList names = {0};
	TextList values = {0};
	const char *condition = NULL;
	const char *relation = is_after ? ">" : "<=";

	for (int i = 0; i < ordered && i < texts.count; i++)
	{
		const TargetColumn *column = &page->keys->columns[i];

		text_list_add(sql, &names, sql_name(sql, column->name));
		text_list_add(sql, &values, sql_format(sql, "%V", column, texts.items[i]));
	}
	if (sql->dialect->compares_rows)
		return sql_format(sql, "(%s) %s (%s)", text_list_join(sql, &names, ", "), relation,
						  text_list_join(sql, &values, ", "));
	for (int i = names.count - 1; i >= 0; i--)
		condition = sql_expand(
			sql, condition ? "$a $beyond= $b AND ($a $beyond $b OR $rest)" : "$a $relation $b", "a",
			names.items[i], "relation", relation, "beyond", is_after ? ">" : "<", "b",
			values.items[i], "rest", condition);
	return condition;
}

/*
 * One query finds where the page ends, and another reads what is between the two places. So no row
 * is lost if the server takes two keys for equal, or sorts long ones by a prefix.
 */
bool
key_page_read(KeyPage *page, Target *target, const Dialect *dialect, int ordered, ScanWhere scan,
			  Error *error)
{
	Sql *sql = sql_new(page, dialect);
	const char *start = page->scan->place;
	const char *after = compare(sql, page, ordered, start, true);

	if (page->scan->nbounds > 0)
		after =
			text_format(sql, "%s AND %s", after,
						sql_in_bounds(sql, page->table, page->scan->bounds, page->scan->nbounds));
	sql_add(sql, " WHERE %s", after);
	for (int i = 0; i < ordered; i++)
		sql_add(sql, "%s%N", i ? ", " : " ORDER BY ", page->keys->columns[i].name);
	sql_add(sql,
			dialect->lacks_limit ? " OFFSET %d ROWS FETCH NEXT 1 ROWS ONLY" : " LIMIT 1 OFFSET %d",
			page->scan->limit - 1);
	if (ordered > 0 && !scan(target, page->keys, sql_end(sql)->sql, key_page_end_at, page, error))
		return false;

	/* A value that does not survive being printed could otherwise end every page. */
	if (text_equal(page->end, start))
		page->end = NULL;
	return scan(target, page->keys,
				sql_format(sql, " WHERE %s AND %s", after,
						   compare(sql, page, ordered, page->end, false)),
				key_page_visit, page, error) &&
		   key_page_turn(page);
}
