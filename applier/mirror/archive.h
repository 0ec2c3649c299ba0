/* The table of contents of an archive in pg_dump's custom format. */
#ifndef MIRROR_ARCHIVE_H
#define MIRROR_ARCHIVE_H

#include <stdio.h>

#include "base/error.h"

/* A text that the entry lacks is empty. */
typedef struct ArchiveEntry
{
	int id;
	const char *catalog; /* these two are OIDs, and "0" for what is no object by itself */
	const char *object;
	const char *kind; /* such as "TABLE" or "COMMENT" */
	const char *schema;
	const char *tag; /* its name within the schema */
	const char *owner;
	const char *creation;
	const char *removal;
	bool follows_data; /* a restore makes it after it has loaded the rows */
	int subject;	   /* the first entry that it depends on, or 0 */
} ArchiveEntry;

/* In the order in which they can be made. */
typedef struct Archive
{
	ArchiveEntry *entries;
	int count;
} Archive;

Archive *archive_read(const void *ctx, FILE *file, Error *error);

#endif
