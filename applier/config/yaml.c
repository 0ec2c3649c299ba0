/* YAML text to nodes. No message quotes the text, which may hold passwords. */
#include <strings.h>
#include <yaml.h>

#include "config/parts.h"

#define DEEPEST_NESTING 32
#define MOST_ENTRIES 20000

/* About what a value takes in memory, apart from its text. */
#define NODE_SIZE 128

#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct Parser
{
	Reader *reader;
	const Buffer *bytes; /* libyaml decodes them */
	yaml_parser_t yaml;
	yaml_event_t event; /* the current one */
	Node *anchors;		/* only finished nodes, so no alias can make a cycle */
	int nanchors;
	json_t *anchor_places; /* the index of the latest of each name */
} Parser;

static bool parse_node(Parser *parser, int depth, Node *node);

/* Hints look only for ASCII, which in UTF-16 differs by its zero bytes. */
static const char *
line_text(const Parser *parser, size_t index)
{
	const Buffer *bytes = parser->bytes;
	Buffer text = buffer_make(parser->reader->scratch);

	for (size_t i = 0, line = 0; i < bytes->length && line <= index; i++)
		if (bytes->data[i] == '\n')
			line++;
		else if (line == index && bytes->data[i])
			buffer_add_byte(&text, bytes->data[i]);
	return buffer_text(&text);
}

static const char *
syntax_hint(const char *problem, const char *line)
{
	if (line[strspn(line, " ")] == '\t')
		return "Indent with spaces: YAML does not allow tabs there.";
	if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
		return "Put text that has a backslash in single quotes.";
	if (strstr(line, "${"))
		return "Between { and }, put a value that has a ${VARIABLE} in single quotes.";
	return "Check the indentation, put a space after each key's colon, and put text with special "
		   "characters in single quotes.";
}

/* Bad characters are found ahead of the scanner, and have only an offset. */
static bool
encoding_error(const Parser *parser)
{
	const yaml_parser_t *yaml = &parser->yaml;
	int line = 1;

	for (size_t i = 0; i < yaml->problem_offset && i < parser->bytes->length; i++)
		line += parser->bytes->data[i] == '\n';
	return reader_fail(parser->reader, line, "the file is not UTF-8 text: %s", yaml->problem) ||
		   error_hint(parser->reader->error,
					  "Save it as UTF-8, with no control characters. Latin-1 cannot be read, "
					  "nor can UTF-16 with no byte order mark.");
}

static bool
syntax_error(const Parser *parser)
{
	const yaml_parser_t *yaml = &parser->yaml;
	const char *problem = yaml->problem ? yaml->problem : "out of memory";
	size_t index = yaml->problem_mark.line;
	Error *error = parser->reader->error;

	if (yaml->error == YAML_READER_ERROR)
		return encoding_error(parser);
	reader_format(parser->reader, (int) index + 1, "invalid YAML: %s", problem);
	if (yaml->context && yaml->context_mark.line != index)
		error_format_part(error->detail, sizeof(error->detail), "Found %s that begins on line %zu.",
						  yaml->context, yaml->context_mark.line + 1);
	return error_hint(error, "%s", syntax_hint(problem, line_text(parser, index)));
}

static bool
advance(Parser *parser)
{
	yaml_event_delete(&parser->event);
	return yaml_parser_parse(&parser->yaml, &parser->event) || syntax_error(parser);
}

static int
current_line(const Parser *parser)
{
	return (int) parser->event.start_mark.line + 1;
}

static bool
check_tag(const Parser *parser, const yaml_char_t *tag, const char *expected)
{
	return tag == NULL || text_equal((const char *) tag, expected) ||
		   reader_fail(parser->reader, current_line(parser), "YAML tags are not supported") ||
		   error_hint(parser->reader->error, "Put text that begins with ! in single quotes.");
}

/* Also refuses what a web page or a word processor leaves, and YAML would take as plain text. */
static bool
scalar_text(const Parser *parser, const char **text)
{
	const yaml_event_t *event = &parser->event;
	const char *value = (const char *) event->data.scalar.value;
	bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	Reader *reader = parser->reader;
	int line = current_line(parser);

	if (strlen(value) != event->data.scalar.length)
		return reader_fail(reader, line, "text cannot contain a NUL character");
	if (plain && (text_starts_with(value, "\u2018") || text_starts_with(value, "\u201C")))
		return reader_fail(reader, line, "text begins with a typographic quotation mark") ||
			   error_hint(reader->error, "Use the straight ' instead.");
	if (plain && strstr(value, NO_BREAK_SPACE))
		return reader_fail(reader, line, "unquoted text has a no-break space") ||
			   error_hint(reader->error, "Use ordinary spaces, or put the text in single quotes.");
	*text = text_copy(reader->scratch, value);
	return reader_charge(reader, line, strlen(value)) &&
		   check_tag(parser, event->data.scalar.tag, YAML_STR_TAG);
}

static bool
parse_scalar(Parser *parser, Node *node)
{
	const yaml_event_t *event = &parser->event;
	yaml_scalar_style_t style = event->data.scalar.style;
	bool is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;

	if (!scalar_text(parser, &node->written))
		return false;
	if (style == YAML_PLAIN_SCALAR_STYLE && event->data.scalar.tag == NULL &&
		(node->written[0] == '\0' || text_equal(node->written, "~") ||
		 strcasecmp(node->written, "null") == 0))
		return true;
	node->kind = NODE_TEXT;
	node->text_line = node->line + is_block;
	return config_variables_expand(parser->reader, node);
}

/* The nodes are shared, but whoever reads the alias makes a copy of them. */
static bool
parse_alias(const Parser *parser, Node *node)
{
	const json_t *place =
		json_object_get(parser->anchor_places, (const char *) parser->event.data.alias.anchor);
	int line = node->line;

	if (place == NULL)
		return reader_fail(parser->reader, line, "the alias refers to no anchor before it") ||
			   error_hint(parser->reader->error, "Put text that begins with * in single quotes.");
	*node = parser->anchors[json_integer_value(place)];
	node->line = line;
	return reader_charge(parser->reader, line, node->size);
}

static bool
add_child(const Parser *parser, Node *parent, Node child)
{
	if (parent->count == MOST_ENTRIES)
		return reader_fail(parser->reader, parent->line,
						   "this has more than the limit of %d entries", MOST_ENTRIES) ||
			   error_hint(parser->reader->error, "Split it over several files or pipelines.");
	*APPEND(parser->reader->scratch, parent->children, parent->count) = child;
	return true;
}

/* The lines are those of the map's keys. */
static bool
add_entry(const Parser *parser, Node *map, json_t *lines, Node entry)
{
	json_object_set_new_nocheck(lines, entry.key, json_integer(entry.line));
	return add_child(parser, map, entry);
}

/* A map's own keys win, then those of the earliest map that it merges. */
static bool
merge_into(const Parser *parser, Node *map, json_t *lines, const Node *merge)
{
	const Node *sources = merge->kind == NODE_LIST ? merge->children : merge;
	int count = merge->kind == NODE_LIST ? merge->count : 1;

	for (int i = 0; i < count; i++)
	{
		if (sources[i].kind != NODE_MAP)
			return reader_fail(parser->reader, merge->line, "\"<<\" can merge only maps");
		for (int j = 0; j < sources[i].count; j++)
		{
			Node child = sources[i].children[j];

			child.merged = true;
			if (!json_object_get(lines, child.key) && !add_entry(parser, map, lines, child))
				return false;
		}
	}
	return true;
}

static bool
parse_entry(Parser *parser, int depth, Node *entry)
{
	int line = current_line(parser);
	const char *key;

	if (parser->event.type != YAML_SCALAR_EVENT)
		return reader_fail(parser->reader, line, "a key must be text");
	if (!scalar_text(parser, &key) || !advance(parser) || !parse_node(parser, depth, entry))
		return false;
	entry->key = key;
	entry->line = line;
	return true;
}

static bool
parse_entries(Parser *parser, int depth, Node *map, json_t *lines)
{
	Node merge = {0};

	while (advance(parser))
	{
		Node entry;

		if (parser->event.type == YAML_MAPPING_END_EVENT)
			return merge.key == NULL || merge_into(parser, map, lines, &merge);
		if (!parse_entry(parser, depth + 1, &entry))
			return false;

		bool is_merge = text_equal(entry.key, "<<");
		int earlier = is_merge ? merge.line : (int) document_integer(lines, entry.key);

		if (earlier)
			return reader_fail(parser->reader, entry.line, "key \"%s\" is already set on line %d",
							   reader_show(parser->reader, entry.key), earlier);
		if (is_merge)
			merge = entry;
		else if (!add_entry(parser, map, lines, entry))
			return false;
	}
	return false;
}

static bool
parse_map(Parser *parser, int depth, Node *map)
{
	json_t *lines = memory_check(json_object());

	map->kind = NODE_MAP;

	bool parsed = parse_entries(parser, depth, map, lines);

	json_decref(lines);
	return parsed;
}

static bool
parse_list(Parser *parser, int depth, Node *list)
{
	list->kind = NODE_LIST;
	while (advance(parser))
	{
		Node item;

		if (parser->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		if (!parse_node(parser, depth + 1, &item) || !add_child(parser, list, item))
			return false;
	}
	return false;
}

/* Starts at the node's first event, and ends at its last. */
static bool
parse_node(Parser *parser, int depth, Node *node)
{
	const yaml_event_t *event = &parser->event;
	const void *scratch = parser->reader->scratch;
	size_t size_before = parser->reader->size;
	const char *anchor;
	bool parsed;

	*node = (Node){.line = current_line(parser)};
	if (depth > DEEPEST_NESTING)
		return reader_fail(parser->reader, node->line,
						   "the file is nested too deeply: the limit is %d levels",
						   DEEPEST_NESTING);
	if (!reader_charge(parser->reader, node->line, NODE_SIZE))
		return false;
	switch (event->type)
	{
		case YAML_SCALAR_EVENT:
			anchor = text_copy(scratch, (const char *) event->data.scalar.anchor);
			parsed = parse_scalar(parser, node);
			break;
		case YAML_SEQUENCE_START_EVENT:
			anchor = text_copy(scratch, (const char *) event->data.sequence_start.anchor);
			parsed = check_tag(parser, event->data.sequence_start.tag, YAML_SEQ_TAG) &&
					 parse_list(parser, depth, node);
			break;
		case YAML_MAPPING_START_EVENT:
			anchor = text_copy(scratch, (const char *) event->data.mapping_start.anchor);
			parsed = check_tag(parser, event->data.mapping_start.tag, YAML_MAP_TAG) &&
					 parse_map(parser, depth, node);
			break;
		default:
			return parse_alias(parser, node);
	}
	node->size = parser->reader->size - size_before;
	if (anchor)
	{
		document_set_integer(parser->anchor_places, anchor, parser->nanchors);
		*APPEND(scratch, parser->anchors, parser->nanchors) = *node;
	}
	return parsed;
}

/* A stray "---" makes an empty document, which does no harm. */
static bool
parse_stream(Parser *parser, Node *root)
{
	while (advance(parser))
	{
		int line = current_line(parser);
		Node document;

		if (parser->event.type == YAML_STREAM_END_EVENT)
			return true;
		if (parser->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (!advance(parser) || !parse_node(parser, 0, &document))
			return false;
		if (root->kind == NODE_NULL)
			*root = document;
		else if (document.kind != NODE_NULL)
			return reader_fail(parser->reader, line, "a second YAML document begins here") ||
				   error_hint(parser->reader->error, "Give each pipeline a file of its own.");
	}
	return false;
}

bool
config_yaml_parse(Reader *reader, Buffer *bytes, Node *root)
{
	Parser parser = {
		.reader = reader, .bytes = bytes, .anchor_places = document_object(reader->scratch)};

	*root = (Node){.kind = NODE_NULL};
	memory_check(yaml_parser_initialize(&parser.yaml) ? &parser : NULL);
	yaml_parser_set_input_string(&parser.yaml, (const unsigned char *) buffer_text(bytes),
								 bytes->length);

	bool parsed = parse_stream(&parser, root);

	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	return parsed;
}
