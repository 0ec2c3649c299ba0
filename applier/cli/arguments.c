#include "cli/arguments.h"

#include <getopt.h>

#include "base/buffer.h"
#include "base/format/suggest.h"

static bool
unknown(const char *what, const char *word, const TextList *known, Error *error)
{
	const char *nearest = suggest_nearest(word, known);

	/* A misplaced URL may hold a password. */
	error_format(error, ERROR_USAGE, "unknown %s \"%.*s\"", what, (int) strcspn(word, ":="), word);
	if (nearest)
		return error_hint(error, "Did you mean \"%s\"?", nearest);
	return error_hint(error, "Try \"driftline --help\".");
}

static bool
find_command(const void *ctx, const char *name, const Command **command, Error *error)
{
	TextList known = {0};

	for (const Command *each = usage_commands; each->name; each++)
	{
		if (text_equal(name, each->name))
			*command = each;
		text_list_add(ctx, &known, each->name);
	}
	return *command || unknown("command", name, &known, error);
}

static bool
set_flag(const void *ctx, const Flag *flag, Arguments *arguments, Error *error)
{
	void *member = (char *) arguments + flag->member;

	if (flag->value && !optarg[0])
		return error_set(error, ERROR_USAGE, "option \"--%s\" needs a value", flag->name);
	if (flag->letter == 'w')
		text_list_add(ctx, &arguments->with, optarg);
	else if (flag->value == NULL)
		*(bool *) member = true;
	else if (*(const char **) member && !text_equal(*(const char **) member, optarg))
		return error_set(error, ERROR_USAGE, "option \"--%s\" takes one value", flag->name) ||
			   error_hint(error, "Run the command once for each.");
	else
		*(const char **) member = optarg;
	return true;
}

/* Lists the letters of the options that were given. */
static bool
parse_flags(const void *ctx, int argc, char **argv, Arguments *arguments, Buffer *given,
			Error *error)
{
	struct option *options = NULL;
	int count = 0;
	TextList known = {0};
	int letter;

	for (const Flag *flag = usage_flags; flag->name; flag++)
	{
		*APPEND(ctx, options, count) = (struct option){
			flag->name, flag->value ? required_argument : no_argument, NULL, flag->letter};
		text_list_add(ctx, &known, text_format(ctx, "--%s", flag->name));
	}
	*APPEND(ctx, options, count) = (struct option){0};
	while ((letter = getopt_long(argc, argv, ":" USAGE_SHORT_OPTIONS, options, NULL)) != -1)
	{
		const char *word = argv[optind - 1];

		if (letter == ':')
			return error_set(error, ERROR_USAGE, "option \"%s\" needs a value", word);
		if (letter == '?')
			return unknown("option",
						   text_starts_with(word, "--") ? text_slice(ctx, word, strcspn(word, "="))
														: text_format(ctx, "-%c", optopt),
						   &known, error);
		for (const Flag *flag = usage_flags; flag->name; flag++)
			if (flag->letter == letter && !set_flag(ctx, flag, arguments, error))
				return false;
		buffer_add_byte(given, (char) letter);
	}
	return true;
}

static bool
check_use(const Command *command, const Arguments *arguments, const char *given, Error *error)
{
	int count = arguments->operands.count;

	for (const Flag *flag = usage_flags; flag->name; flag++)
		if (strchr(given, flag->letter) && !usage_takes(command, flag->letter))
			return error_set(error, ERROR_USAGE, "\"%s\" has no option --%s", command->name,
							 flag->name) ||
				   error_hint(error, "Try \"driftline %s --help\".", command->name);
	if (count > 0 && !command->operands)
		return error_set(error, ERROR_USAGE, "\"%s\" takes no operands", command->name) ||
			   error_hint(error, "The configuration file goes after -c.");
	if (count < command->min_operands || count > command->max_operands)
		error_format(error, ERROR_USAGE, "\"%s\" takes %s, and was given %d operand%s",
					 command->name, command->operands, count, count == 1 ? "" : "s");
	else if (arguments->config_path == NULL && !command->writes_config)
		error_format(error, ERROR_USAGE, "no configuration file was given");
	else
		return true;
	return error_hint(error, "For example: %s", command->examples[0]);
}

bool
arguments_parse(const void *ctx, int argc, char **argv, const Command **command,
				Arguments *arguments, Error *error)
{
	Buffer given = buffer_make(ctx);

	*command = NULL;
	*arguments = (Arguments){0};
	if (!parse_flags(ctx, argc, argv, arguments, &given, error))
		return false;
	if (optind < argc && text_equal(argv[optind], "help"))
	{
		arguments->help = true;
		optind++;
	}
	if (optind < argc && !find_command(ctx, argv[optind++], command, error))
		return false;
	while (optind < argc)
		text_list_add(ctx, &arguments->operands, argv[optind++]);
	if (arguments->help || arguments->version)
		return true;
	if (*command == NULL)
		return error_set(error, ERROR_USAGE, "no command was given") ||
			   error_hint(error, "Try \"driftline --help\".");
	return check_use(*command, arguments, buffer_text(&given), error);
}
