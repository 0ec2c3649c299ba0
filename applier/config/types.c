/* Type rules, and type names that are safe to put into SQL. */
#include <ctype.h>

#include "config/parts.h"

#define LONGEST_TYPE 128

/* Each is compared with every other, and with every column's type. */
#define MAX_TYPE_RULES 500

/*
 * A name, then only modifiers and the words of multi-word types, then array bounds. That keeps out
 * both a second statement and a constraint or default.
 */
static const char type_grammar[] =
	"(?ix)"
	"(?<name> [\\p{L}_][\\p{L}0-9_]* | \"[\\p{L}0-9_\\ -]+\" ) (\\.(?&name))?"
	"( \\ *\\(\\ * (?<modifier> -?[a-z0-9_]+ (\\ +(byte|char))? ) (\\ *,\\ *(?&modifier))* \\ *\\)"
	"| \\ +( precision | varying | with | without | local | time | zone | unsigned | zerofill"
	"      | year | month | day | hour | minute | second | to | character | char | varchar | raw"
	"      )\\b"
	")*"
	"( \\ *\\[[0-9]*\\] )*";

static bool
check_type(Reader *reader, int line, const char *type, const char *what)
{
	Pattern *grammar = memory_check(pattern_compile(reader->scratch, type_grammar, reader->error));
	bool valid = strlen(type) <= LONGEST_TYPE && pattern_matches(grammar, type) == MATCH_YES;

	talloc_free(grammar);
	return valid || reader_fail(reader, line, "%s is not a type name", what) ||
		   error_hint(reader->error,
					  "Write one type with no constraint or default, such as text or "
					  "'numeric(12,2)'. Between { and }, a comma needs the quotes.");
}

bool
config_types_read_name(Reader *reader, const Node *node, const char **type)
{
	const char *what =
		text_format(reader->scratch, "the type for \"%s\"", reader_show(reader, node->key));

	return node_text(reader, node, type) && check_type(reader, node->line, *type, what);
}

/* As SQL does, for a name without quotes. */
static char *
fold_case(const void *ctx, const char *type)
{
	char *folded = text_copy(ctx, type);
	bool quoted = false;

	for (char *at = folded; *at; at++)
		if (*at == '"')
			quoted = !quoted;
		else if (!quoted)
			*at = (char) tolower((unsigned char) *at);
	return folded;
}

/* Two spellings of one type would leave the choice to the order of the keys. */
static bool
same_key(const char *a, const char *b)
{
	Type first = type_parse(a);
	Type second = type_parse(b);

	return type_equal(&first, &second) && !strchr(a, '(') == !strchr(b, '(');
}

static bool
read_replacements(Reader *reader, const Node *node, TypeRule *rule)
{
	if (!node_value_map(reader, node, "values to what is written in their place"))
		return false;
	for (int i = 0; i < node->count; i++)
	{
		const Node *each = &node->children[i];

		if (each->kind != NODE_TEXT && each->kind != NODE_NULL)
			return reader_fail(reader, each->line, "a replacement is one value, or null");
		*APPEND(reader->ctx, rule->replacements, rule->nreplacements) =
			(Replacement){text_copy(reader->ctx, each->key), text_copy(reader->ctx, each->text)};
	}
	return true;
}

static bool
read_outcome(Reader *reader, const Node *node, TypeRule *rule)
{
	const Node *type;
	const Node *replace;
	const Field fields[] = {{"type", &type}, {"replace", &replace}, {0}};

	if (node->kind != NODE_MAP)
		return config_types_read_name(reader, node, &rule->target);
	if (!node_fields(reader, node, "a type rule", fields))
		return false;
	if (!type && !replace)
		return reader_fail(reader, node->line, "a type rule needs \"type\" or \"replace\"");
	return (!type || config_types_read_name(reader, type, &rule->target)) &&
		   (!replace || read_replacements(reader, replace, rule));
}

static bool
read_type_rule(Reader *reader, const Node *map, const Node *node, TypeRules *types)
{
	TypeRule rule = {.source = fold_case(reader->ctx, node->key)};

	if (!check_type(reader, node->line, node->key, "the key of this type rule") ||
		!read_outcome(reader, node, &rule))
		return false;
	for (const Node *earlier = map->children; earlier < node; earlier++)
		if (same_key(earlier->key, node->key))
			return node->merged ||
				   reader_fail(reader, node->line, "type \"%s\" already has a rule on line %d",
							   node->key, earlier->line);
	*APPEND(reader->ctx, types->items, types->count) = rule;
	return true;
}

bool
config_types_read(Reader *reader, const Node *node, TypeRules *types)
{
	if (node == NULL)
		return true;
	if (!node_map(reader, node, "source types to target types"))
		return false;
	if (node->count > MAX_TYPE_RULES)
		return reader_fail(reader, node->line, "there are more than the limit of %d type rules",
						   MAX_TYPE_RULES) ||
			   error_hint(reader->error,
						  "One rule for a semantic type, such as enum, covers many.");
	for (int i = 0; i < node->count; i++)
		if (!read_type_rule(reader, node, &node->children[i], types))
			return false;
	return true;
}
