#include "postgres.h"

#include "nodes/parsenodes.h"
#include "utils/builtins.h"

#include "stream/options.h"

static char *
require_value(DefElem *option)
{
	if (option->arg == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" requires a value", option->defname));
	return strVal(option->arg);
}

static void
reject_value(DefElem *option, const char *valid)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"%s\": \"%s\"", option->defname, strVal(option->arg)),
			errhint("Use %s.", valid));
}

static bool
parse_switch(DefElem *option)
{
	bool value = true;

	if (option->arg != NULL && !parse_bool(strVal(option->arg), &value))
		reject_value(option, "\"on\" or \"off\"");
	return value;
}

static bool
parse_is_compact(DefElem *option)
{
	bool compact = pg_strcasecmp(require_value(option), "compact") == 0;

	if (!compact && pg_strcasecmp(require_value(option), "json") != 0)
		reject_value(option, "\"json\" or \"compact\"");
	return compact;
}

static void
check_version(DefElem *option)
{
	if (strcmp(require_value(option), CppAsString2(STREAM_VERSION)) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("stream version \"%s\" is not supported", require_value(option)),
				errdetail("This release of the plugin writes version %d.", STREAM_VERSION),
				errhint("Install the same release of driftline for the server and the reader."));
}

static void
parse_option(Options *options, DefElem *option)
{
	const char *name = option->defname;

	if (pg_strcasecmp(name, "include") == 0)
		selection_include(options->selection, require_value(option));
	else if (pg_strcasecmp(name, "exclude") == 0)
		selection_exclude(options->selection, require_value(option));
	else if (pg_strcasecmp(name, "format") == 0)
		options->compact = parse_is_compact(option);
	else if (pg_strcasecmp(name, "version") == 0)
		check_version(option);
	else if (pg_strcasecmp(name, "include-lsns") == 0)
		options->lsns = parse_switch(option);
	else if (pg_strcasecmp(name, "include-xids") == 0)
		options->xids = parse_switch(option);
	else if (pg_strcasecmp(name, "include-oids") == 0)
		options->oids = parse_switch(option);
	else if (pg_strcasecmp(name, "include-timestamps") == 0)
		options->timestamps = parse_switch(option);
	else if (pg_strcasecmp(name, "assume-rows") == 0)
		options->assume_rows = parse_switch(option);
	else if (pg_strcasecmp(name, "streaming") == 0)
		options->streaming = parse_switch(option);
	else
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized driftline option \"%s\"", name),
			errhint("The options are include, exclude, format, version, include-lsns, "
					"include-xids, include-oids, include-timestamps, assume-rows and streaming."));
}

Options
options_parse(List *elements)
{
	Options options = {.selection = selection_create(),
					   .lsns = true,
					   .xids = true,
					   .oids = true,
					   .timestamps = true};
	ListCell *cell;

	foreach(cell, elements)
		parse_option(&options, lfirst_node(DefElem, cell));

	/* A compact row names its table by OID alone. */
	options.oids |= options.compact;
	return options;
}
