/* A rule's "transform": its script, and the columns that the script computes. */
#include "config/parts.h"
#include "transform/lua/script.h"

static bool
read_script_file(Reader *reader, const Node *node, Transform *transform)
{
	if (!node_path(reader, node, &transform->origin))
		return false;
	if (strstr(node->text, "function transform"))
		return reader_fail(reader, node->line, "\"script\" takes the name of a file") ||
			   error_hint(reader->error, "Put code under the key \"lua\".");
	transform->code = config_text_read(reader->ctx, transform->origin, reader->error);
	return transform->code ? reader_charge(reader, node->line, strlen(transform->code))
						   : reader_locate_error(reader, node->line);
}

static bool
read_inline_code(Reader *reader, const Node *node, Transform *transform)
{
	transform->origin = text_copy(reader->ctx, reader->path);
	transform->lines_before = node->text_line - 1;
	return node_text(reader, node, &transform->code);
}

static bool
read_computed_columns(Reader *reader, const Node *node, Transform *transform)
{
	if (!node_map(reader, node, "computed columns to their types"))
		return false;
	for (int i = 0; i < node->count; i++)
	{
		ComputedColumn *column = APPEND(reader->ctx, transform->columns, transform->ncolumns);

		column->name = text_copy(reader->ctx, node->children[i].key);
		if (!config_types_read_name(reader, &node->children[i], &column->type))
			return false;
	}
	return true;
}

/* Lua's message may quote a variable's value. The file and line before it are left as they are. */
static bool
check_script(Reader *reader, const Transform *transform)
{
	Error *error = reader->error;
	Script *script = script_open(reader->scratch, transform, NULL, 0, error);

	if (script)
	{
		talloc_free(script);
		return true;
	}

	const char *message = text_copy(reader->scratch, error->message);
	size_t place = strnlen(message, strlen(transform->origin));

	place += strspn(message + place, ":0123456789");
	error_format_part(error->message, sizeof(error->message), "%s", message + place);
	reader_adopt_error(reader);
	error_format_part(error->message, sizeof(error->message), "%.*s%s", (int) place, message,
					  text_copy(reader->scratch, error->message));
	return false;
}

bool
config_transform_read(Reader *reader, const Node *node, Rule *rule)
{
	const Node *script;
	const Node *lua;
	const Node *columns;
	const Field fields[] = {
		{"script", &script, false},
		{"lua", &lua, false},
		{"columns", &columns, false},
		{0},
	};

	if (node == NULL)
		return true;
	if (!node_fields(reader, node, "the transform", fields))
		return false;
	if ((script == NULL) == (lua == NULL))
		return reader_fail(reader, node->line,
						   "the transform needs either \"script\" (a file) or \"lua\" (code)");

	Transform *transform = NEW(reader->ctx, Transform);

	rule->transform = transform;
	return (script ? read_script_file(reader, script, transform)
				   : read_inline_code(reader, lua, transform)) &&
		   (columns == NULL || read_computed_columns(reader, columns, transform)) &&
		   check_script(reader, transform);
}
