/* Runs a command of the user's. */
#ifndef BASE_OS_SHELL_H
#define BASE_OS_SHELL_H

#include "base/error.h"

/* Gives the input to "sh -c command", and fails unless that succeeds in time. */
MUST_CHECK bool shell_run(const char *command, const char *input, int64_t timeout_ms, Error *error);

#endif
