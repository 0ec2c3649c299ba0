/*
 * What a held table has missed. Its mapping's description and bindings follow the source, so that
 * the stream can be read and masks follow their columns. The ones that fit its target table are
 * kept here, with all that a comparison of the two could not show. No hidden value is stored.
 */
#ifndef STRATEGY_HELD_H
#define STRATEGY_HELD_H

#include "model/mapping.h"

/* The mappings in it are outlines: they have only a description and bindings. */
typedef struct Held
{
	MappingState state; /* that the mapping had */
	Mapping *before;	/* NULL for a table that has no target table yet */
	int64_t revision;	/* counts the changes that it has remembered */
	bool is_restored;	/* the source is another database now, so columns pair by name */
	bool lacks_values;	/* masks have taken defaults or labels out of the latest description */

	bool is_gone;		   /* the mapping's OID is then in former_oid, if the table may return */
	const char *departure; /* the cause of the first drop_table, even if the table has returned */
	int64_t root_id;	   /* the mapping whose partition it then became, or 0 */

	json_t *changes;	 /* by event and attnum: those that say how a column got its values */
	json_t *truncations; /* by partition's OID, or 0 for the table: the changes of the stream */

	bool skipped_rows;
	bool skipped_keyless;
	TextList outdated; /* the events that came after rows had been skipped */

	/* For a new table: whether create_table applies, and where its rows may have come from. */
	bool asks;
	Mapping *predecessor;
	Mapping *namesake;

	Mapping **donors; /* tables with hidden columns that have become its partitions */
	int ndonors;
} Held;

/* The mapping must be held. A change to the result counts once it is stored. */
Held *held_load(const void *ctx, const Mapping *mapping);
void held_store(Mapping *mapping, const Held *held);

/* These read one field, and take any mapping. */
int64_t held_revision(const Mapping *mapping);
bool held_is_gone(const Mapping *mapping);
bool held_lacks_values(const Mapping *mapping);
bool held_has_skipped(const Mapping *mapping, bool keyless);

Mapping *held_outline(const void *ctx, const Mapping *mapping);

/*
 * Exchanges a held mapping's description and bindings with those that fit its target table. The
 * catalog's index is not told, so a second call must follow. It does nothing to other mappings.
 */
void held_swap(Mapping *mapping);

/* The mapping itself or, if it is held and has a target table, a copy that fits that table. */
const Mapping *held_as_it_was(const void *ctx, const Mapping *mapping);

/* Whether the mapping's OID is unknown, so that a table of its name is taken to be its own. */
bool held_goes_by_name(const Mapping *mapping, const char *qualified);

#endif
