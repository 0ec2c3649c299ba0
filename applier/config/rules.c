/* "tables": the rules that select tables and name them at the target. */
#include <ctype.h>

#include "config/parts.h"

#define OVERLAP 300
#define MAX_OVERLAP 1000000000
#define EVERY_TABLE ".*"

/* What a rule counts for each target, which has its own strategy and digest for it. */
#define RULE_SIZE 1024

static bool
read_pattern(Reader *reader, const Node *node, Rule *rule)
{
	if (!node_text(reader, node, &rule->match))
		return false;
	rule->pattern = pattern_compile(reader->ctx, rule->match, reader->error);
	if (rule->pattern)
		return reader_charge(reader, node->line, pattern_size(rule->pattern));
	return reader_locate_error(reader, node->line) ||
		   error_hint(reader->error, "A pattern is a regular expression for the whole of "
									 "schema.table, such as 'public\\.orders_.*'.");
}

static bool
read_template(Reader *reader, const Node *node, const Rule *rule, const char **template)
{
	int captures = pattern_count_captures(rule->pattern);

	if (node == NULL)
		return true;
	if (!node_text(reader, node, template))
		return false;
	for (const char *at = *template; at[0] && at[1]; at++)
	{
		if (at[0] == '$' && isdigit((unsigned char) at[1]) && at[1] - '0' > captures)
			return reader_fail(reader, node->line, "\"%s\" uses $%c, but the pattern has %d %s",
							   node->key, at[1], captures,
							   captures == 1 ? "capture" : "captures") ||
				   error_hint(reader->error, "Put parentheses around the part of \"match\" that it "
											 "stands for, or write $$ for a dollar sign.");
		at += at[0] == '$' && at[1] == '$';
	}
	return true;
}

static bool
read_cursor(Reader *reader, const Node *cursor, const Node *overlap, const Config *config,
			Rule *rule)
{
	rule->overlap = OVERLAP;
	if (overlap && !cursor)
		return reader_fail(reader, overlap->line, "the rule has an overlap, but no cursor") ||
			   error_hint(reader->error, "Name the column to poll by in \"cursor\".");
	return cursor == NULL || (config_needs_polling(reader, cursor, config) &&
							  node_text(reader, cursor, &rule->cursor) &&
							  node_count(reader, overlap, MAX_OVERLAP, &rule->overlap));
}

static bool
read_rule_targets(Reader *reader, const Node *node, const Config *config, Rule *rule)
{
	TextList names = {0};

	if (node == NULL)
		return true;

	int count = node_count_items(node);

	if (count == 0)
		return reader_fail(reader, node->line, "the rule lists no targets") ||
			   error_hint(reader->error, "Leave \"targets\" out for a rule that is for all.");
	for (int i = 0; i < config->ntargets; i++)
		text_list_add(reader->scratch, &names, config->targets[i].name);
	for (int i = 0; i < count; i++)
	{
		Node item = node_item(node, i);
		const char *name;

		if (!node_text(reader, &item, &name))
			return false;
		if (!text_list_has(&names, name))
			return reader_unknown(reader, item.line, "target", item.written, &names);
		text_list_add(reader->ctx, &rule->targets, name);
	}
	text_list_sort(&rule->targets);
	return true;
}

static bool
read_exclusion(Reader *reader, const Node *node, const Node *exclude, Rule *rule)
{
	if (exclude == NULL)
		return true;
	if (!node_flag(reader, exclude, &rule->excludes))
		return false;
	return !rule->excludes || node->count == 2 + (rule->targets.count > 0) ||
		   reader_fail(reader, exclude->line, "a rule that excludes tables has other settings") ||
		   error_hint(reader->error,
					  "Give it only \"match\" and \"targets\". To leave out a column, "
					  "write \"exclude: true\" under that column.");
}

static bool
check_for_targets(Reader *reader, const Node *node, const Config *config, const Rule *rule)
{
	for (int i = 0; node && i < config->ntargets; i++)
		if (rule_is_for(rule, &config->targets[i]) &&
			!config_mode_check(reader, node, config, &config->targets[i]))
			return false;
	return true;
}

static bool
read_merge_by(Reader *reader, const Node *node, const Config *config, Rule *rule)
{
	return node_text(reader, node, &rule->merge_by) &&
		   check_for_targets(reader, node, config, rule);
}

static bool
read_rule(Reader *reader, const Node *node, const Config *config, Rule *rule)
{
	const Node *match;
	const Node *strategy;
	const Node *schema;
	const Node *table;
	const Node *columns;
	const Node *transform;
	const Node *cursor;
	const Node *overlap;
	const Node *sort_key;
	const Node *partition_by;
	const Node *targets;
	const Node *exclude;
	const Node *mode;
	const Node *mode_names;
	const Node *merge_by;
	const Field fields[] = {
		{"match", &match, true},
		{"strategy", &strategy, false},
		{"target_schema", &schema, false},
		{"target_table", &table, false},
		{"columns", &columns, false},
		{"transform", &transform, false},
		{"cursor", &cursor, false},
		{"overlap", &overlap, false},
		{"sort_key", &sort_key, false},
		{"partition_by", &partition_by, false},
		{"targets", &targets, false},
		{"exclude", &exclude, false},
		{"mode", &mode, false},
		{"mode_columns", &mode_names, false},
		{"merge_by", &merge_by, false},
		{0},
	};

	rule->line = node->line;
	return node_fields(reader, node, "the rule", fields) && read_pattern(reader, match, rule) &&
		   read_rule_targets(reader, targets, config, rule) &&
		   read_exclusion(reader, node, exclude, rule) &&
		   config_mode_read(reader, mode, mode_names, &rule->mode) &&
		   (rule->mode.mode <= MODE_MIRROR || check_for_targets(reader, mode, config, rule)) &&
		   read_merge_by(reader, merge_by, config, rule) &&
		   read_template(reader, schema, rule, &rule->target_schema) &&
		   read_template(reader, table, rule, &rule->target_table) &&
		   read_cursor(reader, cursor, overlap, config, rule) &&
		   config_placement_read(reader, sort_key, partition_by, rule) &&
		   config_transform_read(reader, transform, rule) &&
		   config_columns_read(reader, columns, rule) &&
		   config_strategy_read(reader, strategy, config, NULL, rule, &rule->strategy);
}

static bool
has_same_reach(const Rule *a, const Rule *b)
{
	if (!text_equal(a->match, b->match) || a->excludes != b->excludes ||
		a->targets.count != b->targets.count)
		return false;
	for (int i = 0; i < a->targets.count; i++)
		if (!text_equal(a->targets.items[i], b->targets.items[i]))
			return false;
	return true;
}

static bool
check_against_earlier(Reader *reader, const Config *config, const Rule *rule)
{
	const Rule *earlier = config->rules;

	/* The first with this pattern stands for all the others, which are known to agree with it. */
	while (!has_same_reach(earlier, rule))
		earlier++;

	const char *difference = earlier == rule ? NULL : config_identity_difference(earlier, rule);

	return difference == NULL ||
		   reader_fail(reader, rule->line,
					   "the rule on line %d has the same pattern, but differs in \"%s\"",
					   earlier->line, difference) ||
		   error_hint(reader->error, "Make them one rule: a table has one mapping.");
}

/* Exclusions alone do not stand for "every other table", since a rule may be commented out. */
static bool
check_selects(Reader *reader, const Node *node, const Config *config, const TargetConfig *target)
{
	for (int i = 0; i < config->nrules; i++)
		if (!config->rules[i].excludes && rule_is_for(&config->rules[i], target))
			return true;
	return reader_fail(reader, node->line, "no rule selects tables for target \"%s\"",
					   target->name) ||
		   error_hint(reader->error, "To give it every table that is not excluded, add the rule "
									 "\"- match: '" EVERY_TABLE "'\".");
}

bool
config_rules_read(Reader *reader, const Node *node, Config *config)
{
	if (node == NULL)
	{
		Rule *rule = APPEND(reader->ctx, config->rules, config->nrules);

		rule->match = EVERY_TABLE;
		rule->pattern = pattern_compile(reader->ctx, rule->match, reader->error);
		return rule->pattern != NULL;
	}
	/* Rules that are all commented out must not turn into "every table". */
	if (node->kind != NODE_LIST || node->count == 0)
		return reader_fail(reader, node->line, "\"tables\" must be a list of at least one rule") ||
			   error_hint(reader->error, "Begin each rule with \"- match:\", or leave \"tables\" "
										 "out to replicate every table.");
	for (int i = 0; i < node->count; i++)
	{
		Rule *rule = APPEND(reader->ctx, config->rules, config->nrules);

		if (!reader_charge(reader, node->children[i].line, RULE_SIZE * (size_t) config->ntargets) ||
			!read_rule(reader, &node->children[i], config, rule) ||
			!check_against_earlier(reader, config, rule))
			return false;
	}
	for (int i = 0; i < config->ntargets; i++)
		if (!check_selects(reader, node, config, &config->targets[i]))
			return false;
	return true;
}
