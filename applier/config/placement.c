/* A rule's "sort_key" and "partition_by", for the targets that place rows by their values. */
#include "config/parts.h"

static const struct
{
	const char *start;
	Partitioning partitioning;
} periods[] = {
	{"year(", PARTITIONING_YEAR}, {"month(", PARTITIONING_MONTH}, {"day(", PARTITIONING_DAY}};

static bool
read_sort_key(Reader *reader, const Node *node, Rule *rule)
{
	int count = node_count_items(node);

	if (count == 0 || count > TABLE_SORT_COLUMNS)
		return reader_fail(reader, node->line, "\"sort_key\" must list 1 to %d columns",
						   TABLE_SORT_COLUMNS);
	for (int i = 0; i < count; i++)
	{
		Node item = node_item(node, i);
		const char *name;

		if (!node_text(reader, &item, &name))
			return false;
		if (text_list_has(&rule->sort_key, name))
			return reader_fail(reader, item.line, "\"sort_key\" lists column \"%s\" twice",
							   reader_show(reader, item.written));
		text_list_add(reader->ctx, &rule->sort_key, name);
	}
	return true;
}

static bool
read_partition_by(Reader *reader, const Node *node, Rule *rule)
{
	const char *text;

	if (!node_text(reader, node, &text))
		return false;
	rule->partition_by = text;
	rule->partitioning = PARTITIONING_VALUE;
	if (text[strlen(text) - 1] != ')')
		return true;
	for (size_t i = 0; i < LENGTH_OF(periods); i++)
	{
		size_t skipped = strlen(periods[i].start);

		if (text_starts_with(text, periods[i].start) && strlen(text) > skipped + 1)
		{
			rule->partition_by =
				text_slice(reader->ctx, text + skipped, strlen(text) - skipped - 1);
			rule->partitioning = periods[i].partitioning;
			return true;
		}
	}
	return reader_fail(reader, node->line, "\"partition_by\" takes no SQL") ||
		   error_hint(reader->error,
					  "Write a column's name, or year(COLUMN), month(COLUMN) or day(COLUMN).");
}

bool
config_placement_read(Reader *reader, const Node *sort_key, const Node *partition_by, Rule *rule)
{
	return (!sort_key || read_sort_key(reader, sort_key, rule)) &&
		   (!partition_by || read_partition_by(reader, partition_by, rule));
}
