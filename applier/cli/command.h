/* The commands. Each returns an exit status, having logged its own errors. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/document.h"
#include "engine/pipeline/pipeline.h"

typedef enum ExitStatus
{
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_PAUSED = 3,
	EXIT_DIFFERENT = 4,
} ExitStatus;

typedef struct Arguments
{
	const char *config_path;
	const char *target;
	const Config *config;		 /* NULL for a command that reads none */
	const TargetConfig *targets; /* all of them, or the one that --target names */
	int ntargets;
	TextList operands;
	TextList with;
	const char *table;
	const char *column;
	const char *name;
	const char *read_mode;
	const char *schema;
	const char *scratch;
	const char *log_format;
	const char *reverse;
	bool until_caught_up;
	bool capture;
	bool json;
	bool show_values;
	bool sql;
	bool thorough;
	bool dry_run;
	bool by_hand;
	bool skip_row;
	const char *skip_rows;
	bool all;
	bool help;
	bool version;
	bool force;
	bool yes;
	bool accept_gap;
	bool approve;
	bool abort;
	bool single_transaction;
} Arguments;

/* Each takes the arguments' configuration. The first sets their targets from it and --target. */
MUST_CHECK bool command_choose_targets(const void *ctx, Arguments *arguments, Error *error);
void command_set_up_log(const Arguments *arguments);

/* Returns a pipeline for each of the targets in the arguments. */
Pipeline *command_pipelines(const void *ctx, const Arguments *arguments);

/* Logs the error, and returns its status. */
ExitStatus command_fail(const Error *error);

/* Returns the status to exit with when two targets end differently. */
ExitStatus command_worse(ExitStatus a, ExitStatus b);

/* Prints a line on standard output, with control characters in it escaped. */
void command_print(const char *format, ...) PRINTF_LIKE(1);
void command_print_json(const json_t *document);

/* Prints a list of model/problem.h. */
void command_print_problems(const json_t *problems);

/* Asks whether to go on. The outcome, as "nothing was dropped", is the error for any answer but
 * yes. */
MUST_CHECK bool command_confirm(const char *outcome, Error *error);

/* Prints the SQL of an option or a change, and what it discards. */
void command_print_effects(const char *indent, const json_t *option);

ExitStatus command_init(const void *ctx, const Arguments *arguments);
ExitStatus command_check(const void *ctx, const Arguments *arguments);
ExitStatus command_run(const void *ctx, const Arguments *arguments);
ExitStatus command_status(const void *ctx, const Arguments *arguments);
ExitStatus command_resume(const void *ctx, const Arguments *arguments);
ExitStatus command_strategies(const void *ctx, const Arguments *arguments);
ExitStatus command_resync(const void *ctx, const Arguments *arguments);
ExitStatus command_verify(const void *ctx, const Arguments *arguments);
ExitStatus command_plan(const void *ctx, const Arguments *arguments);
ExitStatus command_apply(const void *ctx, const Arguments *arguments);
ExitStatus command_cutover(const void *ctx, const Arguments *arguments);
ExitStatus command_drop(const void *ctx, const Arguments *arguments);

#endif
