#include "model/poll/cursor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/value/user_type.h"

/* The text is the place, and after any census ";INSTANCE;HORIZON;ROWS;SURPLUS;SKETCH". */
void
cursor_load(Cursor *cursor, const char *saved)
{
	char *copy = text_copy(NULL, saved ? saved : "");
	char *rest = copy;
	const char *fields[6];

	for (size_t i = 0; i < LENGTH_OF(fields); i++)
		fields[i] = rest ? strsep(&rest, ";") : "";
	cursor->census = (Census){
		.horizon = strtoll(fields[2], NULL, 10),
		.rows = fields[3][0] ? strtoll(fields[3], NULL, 10) : -1,
		.surplus = strtoll(fields[4], NULL, 10),
		.knows_surplus = fields[4][0] != '\0',
	};
	cursor->census.has_sketch = sketch_parse(&cursor->census.sketch, fields[5]);
	snprintf(cursor->place, sizeof(cursor->place), "%s", fields[0]);
	snprintf(cursor->census.instance, sizeof(cursor->census.instance), "%s", fields[1]);
	talloc_free(copy);
}

char *
cursor_save(const void *ctx, const Cursor *cursor)
{
	const Census *census = &cursor->census;
	char *sketch = census->has_sketch ? sketch_print(ctx, &census->sketch) : NULL;
	char *saved = text_format(ctx, "%s;%s;%" PRId64 ";%" PRId64 ";%s;%s", cursor->place,
							  census->instance, census->horizon, census->rows,
							  census->knows_surplus ? text_of_number(census->surplus).text : "",
							  sketch ? sketch : "");

	talloc_free(sketch);
	return saved;
}

Semantic
cursor_semantic(const Description *table, int column)
{
	return user_type_semantic(table->types, table->columns[column].type);
}

const char *
cursor_obstacle(const Rule *rule, const Mapping *mapping)
{
	int column = description_find_name(mapping->source, rule->cursor);

	if (column < 0)
		return "it has no such column";

	Semantic semantic = cursor_semantic(mapping->source, column);

	if (!semantic_is_integer(semantic) && semantic != SEMANTIC_DECIMAL &&
		semantic != SEMANTIC_DATE && semantic != SEMANTIC_TIMESTAMP &&
		semantic != SEMANTIC_TIMESTAMPTZ)
		return "the column is not an integer, a numeric, a date or a timestamp";
	if (mapping->bindings[column].mask != MASK_NONE)
		return "the target would have to store a value of that column, which is masked";
	if (mapping->table->nkey == 0)
		return "it has no key to merge rows by";
	return rule->transform ? "its script could come to drop a row that it once kept" : NULL;
}
