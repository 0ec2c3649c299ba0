/* Makes objects of the entries of a dump. */
#ifndef MIRROR_ENTRIES_H
#define MIRROR_ENTRIES_H

#include "mirror/archive.h"
#include "mirror/schema.h"

/* Follows a sequence's address, for the node of its tie to a column. */
#define ENTRIES_OWNED "/owned"

typedef enum EntrySection
{
	ENTRIES_BEFORE_DATA,
	ENTRIES_AFTER_DATA,
	ENTRIES_REMARKS, /* comments and grants, which need the nodes of their columns */
} EntrySection;

typedef struct Entries Entries;

/* The schema must have its relations. The archive must last as long as the schema. */
Entries *entries_new(Schema *schema, const Archive *archive);
void entries_add(Entries *entries, EntrySection section);

#endif
