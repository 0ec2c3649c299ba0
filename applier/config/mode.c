/* "mode" and "mode_columns", of a target or of a rule; and what they and "merge_by" need. */
#include "config/parts.h"

bool
config_mode_check(Reader *reader, const Node *node, const Config *config,
				  const TargetConfig *target)
{
	const char *why = NULL;

	if (!target->capabilities->updates_rows)
		why = text_format(reader->scratch, "a %s target cannot look rows up and update them",
						  target->capabilities->name);
	else if (config->read_mode->polls)
		why = "polling sees no commits";
	else if (target->schema == SCHEMA_FULL)
		why = "\"schema: full\" keeps each table exactly as the source has it";
	return why == NULL ||
		   reader_fail(reader, node->line, "\"%s\" is not offered for target \"%s\": %s", node->key,
					   target->name, why) ||
		   error_hint(reader->error, "Put it in a rule that lists only other targets under "
									 "\"targets\".");
}

static bool
read_names(Reader *reader, const Node *node, ModeSettings *settings)
{
	const Node *names[MODE_COLUMNS];
	Field fields[MODE_COLUMNS + 1] = {0};

	for (int i = 0; i < MODE_COLUMNS; i++)
		fields[i] = (Field){mode_columns[i].name, &names[i], false};
	if (!node_fields(reader, node, "\"mode_columns\"", fields))
		return false;
	for (int i = 0; i < MODE_COLUMNS; i++)
		if (!node_text(reader, names[i], &settings->names[i]))
			return false;
	return true;
}

bool
config_mode_read(Reader *reader, const Node *mode, const Node *names, ModeSettings *settings)
{
	TextList modes = {0};
	int index;

	for (RowMode each = MODE_MIRROR; each <= MODE_HISTORY; each++)
		text_list_add(reader->scratch, &modes, mode_name(each));
	if (mode && !node_word(reader, mode, "mode", &modes, &index))
		return false;
	settings->mode = mode ? (RowMode) (MODE_MIRROR + index) : MODE_UNSET;
	return names == NULL || read_names(reader, names, settings);
}
