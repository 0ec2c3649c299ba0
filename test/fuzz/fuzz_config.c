/* A configuration file: it is either read, or refused as bad usage with a message. */
#include <errno.h>

#include "config/file.h"
#include "fuzz.h"

#define PATH "fuzz.yaml"

/* The linker's --wrap sends every fopen here, so that an input can name no real file. */
FILE *open_input(const char *path, const char *mode) __asm__("__wrap_fopen");
FILE *open_file(const char *path, const char *mode) __asm__("__real_fopen");

static char *input;
static size_t input_size;

FILE *
open_input(const char *path, const char *mode)
{
	if (input == NULL)
		return open_file(path, mode);
	errno = ENOENT;
	return strcmp(path, PATH) == 0 ? fmemopen(input, input_size, "r") : NULL;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *ctx = memory_context(NULL);
	Error error = {0};

	input = fuzz_copy(data, size);
	input_size = size;

	const Config *config = config_file_read(ctx, PATH, &error);

	if (config)
		REQUIRE(config->name && config->ntargets > 0);
	else
		REQUIRE(error.kind == ERROR_USAGE && error.message[0]);
	free(input);
	input = NULL;
	talloc_free(ctx);
	return 0;
}
