/* Prints the problems that "check" and "cutover" find. */
#include "cli/command.h"

/* How many more problems with the same cause and detail are printed. */
#define OTHERS_SHOWN 3

static void
print_message(const char *label, const json_t *problem)
{
	command_print("  %s: %s", label, document_text(problem, "message"));
	if (document_text(problem, "detail"))
		command_print("    detail: %s", document_text(problem, "detail"));
}

static void
print_problem(const json_t *problem)
{
	int alike = 0;

	print_message(document_text(problem, "severity"), problem);
	DOCUMENT_EACH(other, problem, "others")
		if (!text_equal(document_text(other, "detail"), document_text(problem, "detail")) ||
			++alike <= OTHERS_SHOWN)
			print_message("  also", other);
	if (alike > OTHERS_SHOWN)
		command_print("    also: %d more, which --json lists", alike - OTHERS_SHOWN);
	if (document_text(problem, "hint"))
		command_print("    hint: %s", document_text(problem, "hint"));
}

void
command_print_problems(const json_t *problems)
{
	static const char *const severities[] = {"note", "error", "warning"};
	size_t index;
	json_t *problem;

	for (size_t i = 0; i < LENGTH_OF(severities); i++)
		json_array_foreach(problems, index, problem)
			if (document_is(problem, "severity", severities[i]))
				print_problem(problem);
}
