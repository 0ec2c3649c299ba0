/* The warehouse family: what users add to its tables. */
#include "drivers/obstacle.h"
#include "drivers/warehouse/warehouse.h"

/* The kinds that a dictionary's query reports. Each clause has the name between its two parts. */
static const struct
{
	const char *kind;
	const char *start; /* NULL if the name is that of a column */
	const char *end;
} kinds[] = {
	{"cascade", "foreign key", "would pass its deletes or updates on to other rows"},
	{"rule", "its rule", "would rewrite statements"},
	{"unlogged", "table", "is UNLOGGED, so a crash empties it"},
	{"ignore", "its index", "has IGNORE_DUP_KEY, which discards rows"},
	{"computed", NULL, "is computed"},
	{"default", NULL, "has DEFAULT ON NULL, which replaces NULL"},
	{"collation", NULL, "has a collation that takes distinct values for one"},
};

static bool
note_trigger(void *actual, Value *values, Error *error)
{
	(void) error;
	obstacle_note_trigger(actual, values[0].data);
	return true;
}

static bool
note_obstacle(void *argument, Value *values, Error *error)
{
	TargetTable *actual = argument;
	TargetColumn *column = table_find_name(actual, values[1].data, false);

	(void) error;
	for (size_t i = 0; i < LENGTH_OF(kinds); i++)
	{
		if (!value_is(values[0], kinds[i].kind))
			continue;
		if (kinds[i].start)
			actual->obstacle =
				text_format(actual, "%s \"%s\" %s", kinds[i].start, values[1].data, kinds[i].end);
		else if (column)
		{
			column->obstacle = kinds[i].end;
			column->generated |= value_is(values[0], "computed");
		}
	}
	return true;
}

bool
warehouse_read_obstacles(Warehouse *warehouse, TargetTable *actual, Error *error)
{
	const Dictionary *dictionary = warehouse->vendor->dictionary;

	return (!dictionary->triggers || warehouse_look_up(warehouse, dictionary->triggers, actual,
													   note_trigger, actual, error)) &&
		   (!dictionary->obstacles || warehouse_look_up(warehouse, dictionary->obstacles, actual,
														note_obstacle, actual, error));
}

bool
warehouse_check_table(Warehouse *warehouse, const TargetTable *table, Error *error)
{
	if (!warehouse->vendor->dictionary->triggers)
		return true;

	/* Only its own columns can be in the way, so the table can stand for the actual one. */
	SCOPED TargetTable *actual = table_copy(warehouse, table);

	for (int i = 0; i < actual->ncolumns; i++)
		actual->columns[i].name =
			sql_fold(actual, &warehouse->vendor->dialect, actual->columns[i].name);
	return warehouse_read_obstacles(warehouse, actual, error) &&
		   obstacle_check(table, actual, error);
}
