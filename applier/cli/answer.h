/* The answers that "resume" and "plan" are given. */
#ifndef CLI_ANSWER_H
#define CLI_ANSWER_H

#include "cli/command.h"
#include "command/resume/resume.h"

/* Takes --with, and the options that go with it. */
MUST_CHECK bool answer_read_arguments(const void *ctx, const Arguments *arguments,
									  Resumption *resumption, Error *error);

#endif
