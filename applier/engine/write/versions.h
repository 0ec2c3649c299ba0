/*
 * Takes a batch's place for a table with a row mode. It gathers changes to the source's rows, and
 * turns them into writes of their versions.
 */
#ifndef ENGINE_WRITE_VERSIONS_H
#define ENGINE_WRITE_VERSIONS_H

#include "engine/write/batch.h"
#include "engine/write/row_forms.h"
#include "transform/row_map.h"

/* What the tables of one writer share. */
typedef struct VersionsShared
{
	Target *target;
	Arena *arena;	 /* as batch_new takes it */
	Stamp stamp;	 /* of the changes that come */
	bool is_careful; /* see writer_take_care */
	size_t remembered;
} VersionsShared;

typedef struct Versions Versions;

Versions *versions_new(const void *ctx, VersionsShared *shared, const Mapping *mapping,
					   const TargetTable *table, RowForms *forms, const RowMap *map);

/* A row of a copy or a rewrite is a change only if it differs. This may flush. */
MUST_CHECK bool versions_add(Versions *versions, Change change, const Value *row, bool may_be_same,
							 Error *error);

/* These are as those of a batch. */
MUST_CHECK bool versions_flush(Versions *versions, Error *error);
MUST_CHECK bool versions_write_now(Versions *versions, const Value *old, const Value *row,
								   bool *found, Error *error);

#endif
