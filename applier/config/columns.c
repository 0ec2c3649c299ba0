/* A rule's "columns": exclusions, new names and masks, or a list of the only ones to replicate. */
#include <strings.h>

#include "base/document.h"
#include "config/parts.h"

typedef struct ColumnKeys
{
	const Node *exclude;
	const Node *rename;
	const Node *mask;
	const Node *key;
	const Node *value;
} ColumnKeys;

/* An unknown word is not shown: it may be a key in the wrong place. */
static bool
read_mask_kind(Reader *reader, const Node *node, Mask *mask)
{
	const char *word;

	if (!node_text(reader, node, &word))
		return false;
	if (strcasecmp(word, "hash") == 0)
		*mask = MASK_HASH;
	else if (strcasecmp(word, "constant") == 0)
		*mask = MASK_CONSTANT;
	else
		return reader_fail(reader, node->line, "\"mask\" must be \"hash\" or \"constant\"");
	return true;
}

/* Each mask needs its own argument, and takes no other. */
static bool
check_argument(Reader *reader, int line, const Node *argument, bool needed, const char *mask,
			   const char *name)
{
	if (argument && !needed)
		return reader_fail(reader, argument->line, "\"%s\" needs \"mask: %s\"", name, mask);
	if (needed && !argument)
		return reader_fail(reader, line, "\"mask: %s\" needs a \"%s\"", mask, name);
	return true;
}

static bool
read_mask(Reader *reader, const ColumnKeys *keys, ColumnRule *column)
{
	const Node *value = keys->value;
	int line = keys->mask ? keys->mask->line : 0;

	if ((keys->mask && !read_mask_kind(reader, keys->mask, &column->mask)) ||
		!check_argument(reader, line, keys->key, column->mask == MASK_HASH, "hash", "key") ||
		!check_argument(reader, line, value, column->mask == MASK_CONSTANT, "constant", "value"))
		return false;
	/* Unlike other values, a constant may be empty, or NULL. */
	if (value && (value->kind == NODE_TEXT || value->kind == NODE_NULL))
	{
		column->argument = text_copy(reader->ctx, value->text);
		return true;
	}
	return node_text(reader, value ? value : keys->key, &column->argument);
}

static bool
read_column_map(Reader *reader, const Node *node, const char *what, ColumnRule *column)
{
	ColumnKeys keys;
	const Field fields[] = {
		{"exclude", &keys.exclude, false}, {"rename", &keys.rename, false},
		{"mask", &keys.mask, false},	   {"key", &keys.key, false},
		{"value", &keys.value, false},	   {0},
	};
	bool exclude;

	if (!node_fields(reader, node, what, fields) || !node_flag(reader, keys.exclude, &exclude) ||
		!node_text(reader, keys.rename, &column->rename) || !read_mask(reader, &keys, column))
		return false;
	if (exclude && (keys.rename || keys.mask))
		return reader_fail(reader, node->line, "%s is excluded, so it cannot be renamed or masked",
						   what);
	if (exclude)
		column->mask = MASK_EXCLUDE;
	return true;
}

static bool
read_column(Reader *reader, const Node *node, ColumnRule *column)
{
	const char *what =
		text_format(reader->scratch, "column \"%s\"", reader_show(reader, node->key));

	*column = (ColumnRule){.name = text_copy(reader->ctx, node->key)};
	if (node->kind == NODE_MAP && node->count > 0)
		return read_column_map(reader, node, what, column);
	if (node->kind == NODE_TEXT && strcasecmp(node->text, "exclude") == 0)
	{
		column->mask = MASK_EXCLUDE;
		return true;
	}
	return reader_fail(reader, node->line, "%s does not say what to do with it", what) ||
		   error_hint(reader->error, "Write exclude, {rename: NAME}, {mask: hash, key: KEY} or "
									 "{mask: constant, value: VALUE}.");
}

static const char *
target_name(const ColumnRule *column)
{
	if (column->mask == MASK_EXCLUDE)
		return NULL;
	return column->rename ? column->rename : column->name;
}

/* The names that a rule has used so far. */
typedef struct Names
{
	json_t *computed;
	json_t *at_source;
	json_t *at_target; /* each with the name of its source or computed column */
} Names;

static Names
start_names(const void *ctx, const Transform *transform)
{
	Names names = {document_object(ctx), document_object(ctx), document_object(ctx)};

	for (int i = 0; transform && i < transform->ncolumns; i++)
	{
		document_set_flag(names.computed, transform->columns[i].name, true);
		document_set_text(names.at_target, transform->columns[i].name, transform->columns[i].name);
	}
	return names;
}

static bool
add_column(Reader *reader, int line, ColumnRule column, Rule *rule, Names names)
{
	const char *name = target_name(&column);
	const char *namesake = name ? document_text(names.at_target, name) : NULL;

	if (document_flag(names.computed, column.name))
		return reader_fail(reader, line, "column \"%s\" is computed by the script", column.name) ||
			   error_hint(reader->error, "A rule's \"columns\" are the source's. Give a computed "
										 "column a name of its own.");
	if (document_flag(names.at_source, column.name))
		return reader_fail(reader, line, "column \"%s\" is listed twice",
						   reader_show(reader, column.name));
	if (namesake)
		return reader_fail(reader, line,
						   "columns \"%s\" and \"%s\" would have one name at the target", namesake,
						   column.name);
	document_set_flag(names.at_source, column.name, true);
	if (name)
		document_set_text(names.at_target, name, column.name);
	*APPEND(reader->ctx, rule->columns, rule->ncolumns) = column;
	return true;
}

static bool
read_map(Reader *reader, const Node *node, Rule *rule, Names names)
{
	ColumnRule column;

	if (!node_map(reader, node, "column names to what happens to each"))
		return false;
	for (int i = 0; i < node->count; i++)
		if (!read_column(reader, &node->children[i], &column) ||
			!add_column(reader, node->children[i].line, column, rule, names))
			return false;
	return true;
}

static bool
read_listed(Reader *reader, const Node *item, Rule *rule, Names names)
{
	if (item->kind == NODE_MAP)
		return read_map(reader, item, rule, names);
	if (item->kind != NODE_TEXT || item->text[0] == '\0')
		return reader_fail(reader, item->line, "an item of \"columns\" names no column") ||
			   error_hint(reader->error, "Write a name, or NAME: {mask: hash, key: KEY}.");
	return add_column(reader, item->line, (ColumnRule){.name = text_copy(reader->ctx, item->text)},
					  rule, names);
}

static bool
read_list(Reader *reader, const Node *node, Rule *rule, Names names)
{
	for (int i = 0; i < node->count; i++)
		if (!read_listed(reader, &node->children[i], rule, names))
			return false;
	if (rule->ncolumns == 0)
		return reader_fail(reader, node->line, "\"columns\" lists no column") ||
			   error_hint(reader->error, "List those to replicate, or leave the key out for all.");
	*APPEND(reader->ctx, rule->columns, rule->ncolumns) =
		(ColumnRule){.name = UNLISTED_COLUMNS, .mask = MASK_EXCLUDE};
	return true;
}

bool
config_columns_read(Reader *reader, const Node *node, Rule *rule)
{
	if (node == NULL)
		return true;

	void *ctx = memory_context(reader->scratch);
	Names names = start_names(ctx, rule->transform);
	bool ok = node->kind == NODE_LIST ? read_list(reader, node, rule, names)
									  : read_map(reader, node, rule, names);

	talloc_free(ctx);
	return ok;
}
