#include "base/os/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

static const char *
folder(void)
{
	const char *chosen = getenv("TMPDIR");

	/* /tmp is often in memory. */
	return chosen && chosen[0] ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

bool
scratch_file_fail(Error *error)
{
	error_format(error, errno == ENOSPC ? ERROR_TRANSIENT : ERROR_FAILED,
				 "could not use a temporary file in \"%s\": %s", folder(), strerror(errno));
	return error_hint(error, "Set TMPDIR to a writable folder with enough room.");
}

FILE *
scratch_file_open(Error *error)
{
	char *path = text_format(NULL, "%s/driftline-XXXXXX", folder());
	int descriptor = mkostemp(path, O_CLOEXEC);
	FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;

	if (file == NULL)
		scratch_file_fail(error);
	if (file == NULL && descriptor >= 0)
		close(descriptor);
	talloc_free(path);
	return file;
}
