/* Runs other programs, each in a process group of its own, and none beyond our own end. */
#ifndef BASE_OS_CHILD_H
#define BASE_OS_CHILD_H

#include <pwd.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

typedef struct Child
{
	TextList words;				  /* the program, which is looked for in PATH, and its arguments */
	const char *password;		  /* for PGPASSWORD, since anyone can read arguments; or NULL */
	const struct passwd *account; /* whom it runs as; NULL for the caller */
	bool reads_input;			  /* ours; otherwise it has none */
	bool keeps_output;			  /* standard output counts as a message; otherwise it is dropped */
	FILE *input;				  /* where it would otherwise have none; or NULL */
	FILE *output;				  /* takes what would otherwise be dropped; or NULL */
} Child;

#define child_add(ctx, child, ...) child_add_words(ctx, child, (const char *[]){__VA_ARGS__, NULL})
void child_add_words(const void *ctx, Child *child, const char *const *words);

/* Returns its process id, or -1. Its messages go to the file. */
pid_t child_start(const Child *child, FILE *messages, Error *error);

/* Fails unless it succeeds in time. If it does not end, or a stop is requested, kills its group. */
MUST_CHECK bool child_wait(pid_t pid, int64_t timeout_ms, Error *error);

/* The last of what it has written, as one line. */
char *child_read_messages(const void *ctx, FILE *messages);

/* All three. Returns its messages; on a failure, NULL, and they are the error's. */
char *child_run(const void *ctx, const Child *child, Error *error);

#endif
