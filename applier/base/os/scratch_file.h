/* Files in TMPDIR that have no name, and so vanish however the program ends. */
#ifndef BASE_OS_SCRATCH_FILE_H
#define BASE_OS_SCRATCH_FILE_H

#include <stdio.h>

#include "base/error.h"

FILE *scratch_file_open(Error *error);

/* Fills the error from errno. Returns false. */
bool scratch_file_fail(Error *error);

#endif
