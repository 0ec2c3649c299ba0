/* Configuration files in a scratch folder, for the tests test_config*.c. */
#ifndef CONFIG_FIXTURE_H
#define CONFIG_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/text.h"
#include "config/file.h"

/* Lines 1 to 3 of a file, and lines 1 to 6. */
#define SOURCE "name: shop\nsource:\n  url: postgresql://app@db/shop\n"
#define MINIMAL SOURCE "targets:\n  reports:\n    url: postgresql://etl@db/reports\n"

/* With these, the text that follows is on line 9 or 10. */
#define RULE MINIMAL "tables:\n  - match: 'public\\.(.*)'\n    "
#define COLUMN RULE "columns:\n      "

static void *ctx;
static char *folder;
static TextList files;
static Error error;

static inline void
write_file(const char *name, const char *data, size_t length)
{
	FILE *file = memory_check(fopen(name, "wb"));

	assert_int_equal(fwrite(data, 1, length, file), length);
	fclose(file);
	text_list_add(ctx, &files, name);
}

static inline Config *
try_bytes(const char *data, size_t length)
{
	write_file("shop.yaml", data, length);
	return config_file_read(ctx, "shop.yaml", &error);
}

static inline Config *
read_config(const char *text)
{
	Config *config = try_bytes(text, strlen(text));

	if (config == NULL)
		fail_msg("%s, in:\n%s", error.message, text);
	return memory_check(config);
}

static inline int
enter_folder(void **state)
{
	const char *parent = getenv("TMPDIR");

	(void) state;
	ctx = memory_context(NULL);
	folder = text_format(ctx, "%s/driftline-config-XXXXXX", parent ? parent : "/tmp");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int
remove_folder(void **state)
{
	(void) state;
	for (int i = 0; i < files.count; i++)
		unlink(files.items[i]);

	int status = rmdir(folder);

	talloc_free(ctx);
	return status;
}

#endif
