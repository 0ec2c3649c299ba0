#include "cli/usage.h"

#include <limits.h>
#include <stdio.h>

#define COMMON_OPTIONS "cthV"
#define MEMBER(name) offsetof(Arguments, name)

const Flag usage_flags[] = {
	{'c', "config", "FILE", "the configuration file", MEMBER(config_path)},
	{'t', "target", "NAME", "act on this target only", MEMBER(target)},
	{'N', "name", "NAME", "the pipeline's name; by default the source database's", MEMBER(name)},
	{'r', "read-mode", "MODE", "how changes are read; --version lists the modes",
	 MEMBER(read_mode)},
	{'f', "force", NULL, "replace an existing file or an earlier answer", MEMBER(force)},
	{'u', "until-caught-up", NULL, "exit once every target is up to date or paused",
	 MEMBER(until_caught_up)},
	{'p', "capture", NULL, "only fill the buffer; --target then only applies from it",
	 MEMBER(capture)},
	{'L', "log-format", "FORMAT", "text or json; overrides the configuration", MEMBER(log_format)},
	{'j', "json", NULL, "print JSON", MEMBER(json)},
	{'v', "show-values", NULL, "show the values of a row that the target rejected",
	 MEMBER(show_values)},
	{'q', "sql", NULL, "print the SQL that the read mode installs at the source", MEMBER(sql)},
	{'o', "thorough", NULL, "also try the target's server, in a scratch table", MEMBER(thorough)},
	{'w', "with", "EVENT=OPTION", "answer the changes of that kind; may be repeated"},
	{'T', "table", "SCHEMA.TABLE", "answer only for this table", MEMBER(table)},
	{'C', "column", "NAME", "answer only for this column", MEMBER(column)},
	{'A', "approve", NULL, "record the answers beside the migration", MEMBER(approve)},
	{'1', "single-transaction", NULL, "run each file as one transaction",
	 MEMBER(single_transaction)},
	{'D', "schema", "FILE", "take the schema from this SQL, not from the source", MEMBER(schema)},
	{'S', "scratch", "URL", "a throwaway server to use, in place of starting one", MEMBER(scratch)},
	{'b', "by-hand", NULL, "you have changed the target yourself; this is checked",
	 MEMBER(by_hand)},
	{'s', "skip-row", NULL, "leave out the one row that the target rejected", MEMBER(skip_row)},
	{'k', "skip-rows", "N|all", "leave out up to N rejected rows of that table", MEMBER(skip_rows)},
	{'n', "dry-run", NULL, "show what would run, and record nothing", MEMBER(dry_run)},
	{'a', "all", NULL, "every table, with a new slot if the old one is lost", MEMBER(all)},
	{'g', "accept-gap", NULL, "go on although transactions or rows are missing",
	 MEMBER(accept_gap)},
	{'R', "reverse", "FILE", "set up a pipeline back to the source, in this file", MEMBER(reverse)},
	{'x', "abort", NULL, "undo a cut-over that is not done", MEMBER(abort)},
	{'y', "yes", NULL, "do not ask for confirmation", MEMBER(yes)},
	{'h', "help", NULL, "show this help", MEMBER(help)},
	{'V', "version", NULL, "show the version and the drivers that were built", MEMBER(version)},
	{0},
};

const Command usage_commands[] = {
	{"init",
	 command_init,
	 "Nrf",
	 "write a configuration for a source and a target",
	 "It lists the options that this pair offers, and connects to nothing. Without -c it goes to\n"
	 "standard output, with a variable in place of each password.",
	 {"driftline init postgresql://app@db/shop sqlite:///data/reports.db -c shop.yaml",
	  "driftline init 'host=db dbname=shop' postgresql://etl@warehouse/shop --target mirror"},
	 "SOURCE TARGET",
	 2,
	 2,
	 .writes_config = true},
	{"check",
	 command_check,
	 "jqo",
	 "list every problem, with its cure",
	 "It looks at server settings, privileges at both ends, replica identities, types and names, and\n"
	 "exits 1 if it finds an error. Warnings do not count. Without --thorough it writes nothing.",
	 {"driftline check -c shop.yaml", "driftline check -c shop.yaml --target reports --json"}},
	{"run",
	 command_run,
	 "upL",
	 "create what is missing, copy, then stream",
	 "It goes on until SIGINT or SIGTERM, and retries when a connection is lost. SIGHUP reloads\n"
	 "the file. With \"listen\" in it, it serves a web console, metrics and a health check.",
	 {"driftline run -c shop.yaml", "driftline run -c shop.yaml --until-caught-up",
	  "driftline run -c shop.yaml --capture"}},
	{"status",
	 command_status,
	 "jv",
	 "show each target's state, and any pause",
	 "It works whether or not \"run\" is running. It exits 1 if a target has failed, and otherwise 3\n"
	 "if one is paused.",
	 {"driftline status -c shop.yaml", "driftline status -c shop.yaml --json"}},
	{"resume",
	 command_resume,
	 "wTCbsknf",
	 "settle a pause, or try again",
	 "An answer holds for the one paused transaction. A running \"run\" carries on by itself;\n"
	 "otherwise the next one does.",
	 {"driftline resume -c shop.yaml --with drop_column=keep",
	  "driftline resume -c shop.yaml --with drop_table=drop --table public.drafts --dry-run"}},
	{"plan",
	 command_plan,
	 "jwTCA1DS",
	 "show what a migration would do to each target",
	 "The files run on a scratch copy of the schema, never on the source. It exits 3 if a target\n"
	 "would pause. Answers that are approved beforehand keep it from pausing.",
	 {"driftline plan -c shop.yaml migrations/0042.sql",
	  "driftline plan -c shop.yaml migrations/0042.sql --with drop_column=keep --approve",
	  "driftline plan -c shop.yaml --schema structure.sql --json migrations/0042.sql"},
	 "MIGRATION...",
	 1,
	 INT_MAX},
	{"strategies",
	 command_strategies,
	 "j",
	 "show the options offered and in force",
	 "It connects to nothing, and says why any option is missing.",
	 {"driftline strategies -c shop.yaml"}},
	{"verify",
	 command_verify,
	 "j",
	 "compare targets with the source",
	 "It writes nothing, works while the application does, and exits 4 on a difference.",
	 {"driftline verify -c shop.yaml", "driftline verify -c shop.yaml public.orders"},
	 "[SCHEMA.TABLE...]",
	 0,
	 INT_MAX},
	{"resync",
	 command_resync,
	 "a",
	 "copy tables again",
	 "A running \"run\" does the work; if there is none, this does.",
	 {"driftline resync -c shop.yaml public.orders", "driftline resync -c shop.yaml --all"},
	 "[SCHEMA.TABLE...]",
	 0,
	 INT_MAX},
	{"apply",
	 command_apply,
	 "g",
	 "apply the JSON stream from files or standard input",
	 "The strategies hold as in \"run\". Transactions that a target already has are skipped. With no\n"
	 "STREAM, or with -, it reads standard input. A pipe can lose changes; a file cannot.",
	 {"driftline apply -c shop.yaml changes.jsonl",
	  "pg_recvlogical -d shop --slot feed --start -f - | driftline apply -c shop.yaml"},
	 "[STREAM...]",
	 0,
	 INT_MAX},
	{"cutover",
	 command_cutover,
	 "nRxy",
	 "move the application to a target",
	 "The target needs \"schema: full\". It asks first, and then stops the source's writes, applies the\n"
	 "last changes and sets the sequences. If it is killed, run it again, or with --abort.",
	 {"driftline cutover -c shop.yaml --dry-run",
	  "driftline cutover -c shop.yaml --reverse back.yaml"}},
	{"drop",
	 command_drop,
	 "y",
	 "remove the slots and driftline's state",
	 "It asks first. Your tables stay, at the source and at the targets.",
	 {"driftline drop -c shop.yaml", "driftline drop -c shop.yaml --target reports --yes"}},
	{0},
};

bool
usage_takes(const Command *command, char letter)
{
	return strchr(COMMON_OPTIONS, letter) || (command && strchr(command->options, letter));
}

static void
print_options(const Command *command)
{
	puts("\nOptions:");
	for (const Flag *flag = usage_flags; flag->name; flag++)
	{
		char lead[] = {'-', flag->letter, ',', '\0'};

		if (usage_takes(command, flag->letter))
			printf("  %3s --%s %-*s%s\n", strchr(USAGE_SHORT_OPTIONS, flag->letter) ? lead : "",
				   flag->name, 20 - (int) strlen(flag->name), flag->value ? flag->value : "",
				   flag->help);
	}
}

void
usage_print(const Command *command)
{
	if (command)
	{
		printf("Usage: driftline %s %s [OPTION...]%s%s\nTo %s.\n\n%s\n", command->name,
			   command->writes_config ? "[-c FILE]" : "-c FILE", command->operands ? " " : "",
			   command->operands ? command->operands : "", command->summary, command->about);
		print_options(command);
		puts("\nExamples:");
		for (size_t i = 0; i < LENGTH_OF(command->examples) && command->examples[i]; i++)
			printf("  %s\n", command->examples[i]);
	}
	else
	{
		puts("Usage: driftline COMMAND -c FILE [OPTION...]\n"
			 "Replicates PostgreSQL to other databases, through its schema changes.\n\nCommands:");
		for (const Command *each = usage_commands; each->name; each++)
			printf("  %-12s%s\n", each->name, each->summary);
		print_options(NULL);
		puts("\nExamples:");
		for (const Command *each = usage_commands; each->run != command_status; each++)
			printf("  %s\n", each->examples[0]);
		puts("\n\"driftline COMMAND --help\" has a command's own options, and more examples.");
	}
	puts("\nExit status: 0 done, 1 failed, 2 bad usage or configuration, 3 a target is or would be "
		 "paused,\n4 verify found a difference.");
}
