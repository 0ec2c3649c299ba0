#include "model/event.h"

#include <strings.h>

/* clang-format off */
static const EventInfo events[ALL_EVENTS] = {
	[EVENT_CREATE_TABLE] = {"create_table", OPTION_CREATE, OPTION_CREATE, OPTION_IGNORE, {
		{OPTION_IGNORE, "do not replicate the table"},
		{OPTION_CREATE, "create the table and replicate its rows"}}},
	[EVENT_DROP_TABLE] = {"drop_table", OPTION_DROP, OPTION_PAUSE, OPTION_WATCH, {
		{OPTION_DROP, "drop the target table"},
		{OPTION_KEEP, "keep the target table and its rows, and forget it"},
		{OPTION_WATCH, "keep the target table; a new table of that name takes it over"}}},
	[EVENT_ADD_COLUMN] = {"add_column", OPTION_ADD, OPTION_ADD, OPTION_IGNORE, {
		{OPTION_IGNORE, "never replicate the column"},
		{OPTION_ADD, "add it; existing rows get the values that the source's rows got"},
		{OPTION_ADD_WITHOUT_DEFAULT, "add it; existing rows read NULL until next written"}}},
	[EVENT_DROP_COLUMN] = {"drop_column", OPTION_DROP, OPTION_PAUSE, OPTION_KEEP, {
		{OPTION_DROP, "drop the column"},
		{OPTION_KEEP, "keep the column and its values; later writes set it to NULL"}}},
	[EVENT_CHANGE_TYPE] = {"change_type", OPTION_REMAP, OPTION_REMAP, OPTION_IGNORE, {
		{OPTION_IGNORE, "keep the type and values; a later value that does not fit pauses"},
		{OPTION_REMAP, "alter the column to the type that the type rules give"}}},
	[EVENT_RENAME_COLUMN] = {"rename_column", OPTION_RENAME, OPTION_RENAME, OPTION_IGNORE, {
		{OPTION_IGNORE, "keep the old name, and go on replicating the column"},
		{OPTION_RENAME, "rename the column"}}},
	[EVENT_TRUNCATE] = {"truncate", OPTION_TRUNCATE, OPTION_PAUSE, OPTION_IGNORE, {
		{OPTION_IGNORE, "keep the rows; a key that comes again overwrites"},
		{OPTION_TRUNCATE, "remove the rows"}}},
	[EVENT_RENAME_TABLE] = {"rename_table", OPTION_RENAME, OPTION_AS_DROP, OPTION_AS_DROP, {
		{OPTION_AS_DROP, "drop_table for the old name, then create_table and a copy for the new"},
		{OPTION_RENAME, "rename the table"}}},
	[EVENT_KEYLESS_UPDATE] = {"keyless_update", OPTION_RECOPY, OPTION_PAUSE, OPTION_IGNORE, {
		{OPTION_IGNORE, "leave out the updates and deletes"},
		{OPTION_RECOPY, "copy the table again"}}},

	[EVENT_IN_THE_WAY] = {"in_the_way", OPTION_SET_ASIDE, OPTION_PAUSE, OPTION_UNSET, {
		{OPTION_SET_ASIDE, "rename the existing table or column"},
		{OPTION_MERGE, "use the existing table; the source's values overwrite by key"},
		{OPTION_REPLACE, "drop the existing table or column"}}},
	[EVENT_PRESERVED_DATA] = {"preserved_data", OPTION_KEEP, OPTION_PAUSE, OPTION_UNSET, {
		{OPTION_KEEP, "keep every row, even those that the source has deleted or re-keyed"},
		{OPTION_DISCARD, "replace all rows by the source's"}}},
	[EVENT_MASK_LOST] = {"mask_lost", OPTION_ACCEPT, OPTION_PAUSE, OPTION_UNSET, {
		{OPTION_ACCEPT, "go on; whatever no mask covers reaches the target as it is"}}},
	[EVENT_PARTIAL_TABLE] = {"partial_table", OPTION_ACCEPT, OPTION_PAUSE, OPTION_UNSET, {
		{OPTION_ACCEPT, "go on without those rows"}}},
	[EVENT_CONFLICT] = {"conflict", OPTION_PAUSE, OPTION_PAUSE, OPTION_UNSET, {{OPTION_UNSET, NULL}}},
};
/* clang-format on */

static const char *const options[ALL_OPTIONS] = {
	[OPTION_UNSET] = "",
	[OPTION_PAUSE] = "pause",
	[OPTION_IGNORE] = "ignore",
	[OPTION_CREATE] = "create",
	[OPTION_DROP] = "drop",
	[OPTION_KEEP] = "keep",
	[OPTION_WATCH] = "watch",
	[OPTION_ADD] = "add",
	[OPTION_ADD_WITHOUT_DEFAULT] = "add_without_default",
	[OPTION_REMAP] = "remap",
	[OPTION_RENAME] = "rename",
	[OPTION_TRUNCATE] = "truncate",
	[OPTION_AS_DROP] = "as_drop",
	[OPTION_RECOPY] = "recopy",
	[OPTION_SET_ASIDE] = "set_aside",
	[OPTION_REPLACE] = "replace",
	[OPTION_MERGE] = "merge",
	[OPTION_DISCARD] = "discard",
	[OPTION_ACCEPT] = "accept",
};

const EventInfo *
event_info(Event event)
{
	return &events[event];
}

const char *
event_name(Event event)
{
	return events[event].name;
}

const char *
option_name(Option option)
{
	return options[option];
}

bool
event_has_option(Event event, Option option)
{
	for (const EventOption *each = events[event].options; each->option; each++)
		if (each->option == option)
			return true;
	return option == OPTION_PAUSE;
}

bool
event_parse(const char *name, Event *event)
{
	for (int i = 0; name && i < ALL_EVENTS; i++)
		if (strcasecmp(name, events[i].name) == 0)
		{
			*event = (Event) i;
			return true;
		}
	return false;
}

bool
option_parse(const char *name, Option *option)
{
	for (int i = OPTION_PAUSE; name && i < ALL_OPTIONS; i++)
		if (strcasecmp(name, options[i]) == 0)
		{
			*option = (Option) i;
			return true;
		}
	return false;
}
