/* Runs other programs. Each gets its own process group, and is signalled if we die. */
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
	bool reads_input;			  /* it inherits our standard input */
	bool keeps_output;			  /* standard output counts as a message; otherwise it is dropped */
	FILE *input;				  /* its standard input; NULL for /dev/null */
	FILE *output;				  /* its standard output, unless kept; or NULL */
} Child;

#define child_add(ctx, child, ...) child_add_words(ctx, child, (const char *[]){__VA_ARGS__, NULL})
void child_add_words(const void *ctx, Child *child, const char *const *words);

/* Returns its process id, or -1. Its messages go to the file. */
pid_t child_start(const Child *child, FILE *messages, Error *error);

/* Waits for the child to succeed. On a timeout or a request to stop, kills its group. */
MUST_CHECK bool child_wait(pid_t pid, int64_t timeout_ms, Error *error);

/* Returns the end of the child's messages, as one line. */
char *child_read_messages(const void *ctx, FILE *messages);

/* Runs the child and returns its messages. On failure, returns NULL and puts them in the error. */
char *child_run(const void *ctx, const Child *child, Error *error);

#endif
