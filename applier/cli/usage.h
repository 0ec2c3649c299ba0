/* The commands and their options, as the parser and --help both know them. */
#ifndef CLI_USAGE_H
#define CLI_USAGE_H

#include "cli/command.h"

/* The options that also have a short form. */
#define USAGE_SHORT_OPTIONS "c:t:yhV"

typedef struct Flag
{
	char letter;
	const char *name;
	const char *value; /* its placeholder, if it takes one */
	const char *help;
	size_t member; /* offset in Arguments of a bool, or of a string if it takes a value */
} Flag;

typedef struct Command
{
	const char *name;
	ExitStatus (*run)(const void *ctx, const Arguments *arguments);
	const char *options; /* their letters */
	const char *summary;
	const char *about;
	const char *examples[4];
	const char *operands;
	int min_operands;
	int max_operands;
	bool writes_config; /* it creates the file of -c, and does not read it */
} Command;

/* Each list ends with an entry that has no name. */
extern const Flag usage_flags[];
extern const Command usage_commands[];

/* Whether the command takes the option. With a NULL command, whether every command does. */
bool usage_takes(const Command *command, char letter);

/* Prints a command's help, or the list of commands if it is NULL. */
void usage_print(const Command *command);

#endif
