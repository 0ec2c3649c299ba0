/* What ties a source table to a target table, and what earlier decisions left behind. */
#ifndef MODEL_MAPPING_H
#define MODEL_MAPPING_H

#include "model/config.h"
#include "model/copy/progress.h"
#include "model/record.h"
#include "model/step/step.h"

typedef enum MappingState
{
	MAPPING_ACTIVE,
	MAPPING_IGNORED,	/* by create_table; it has no target table */
	MAPPING_WATCHED,	/* dropped at the source; a table of that name takes over */
	MAPPING_DESELECTED, /* the configuration no longer has a rule for it */

	/*
	 * The table is no longer replicated, but may still exist. This holds only its bindings, so that
	 * what was hidden stays so if it returns. It has no target table, and its OID is in former_oid.
	 */
	MAPPING_DEPARTED,

	/*
	 * The table's changes are remembered, and not applied (strategy/held.h). Its description and
	 * bindings follow the source, and the rest stays as it was. It may have no target table yet.
	 */
	MAPPING_HELD,
} MappingState;

/* One source column's part in a mapping. */
typedef struct Binding
{
	int id;				   /* of its target column, if it has one */
	const char *name;	   /* its name, but for renames that were ignored */
	const char *rule_name; /* the column rule that it has met, which follows it through renames */
	Mask mask;
	const char *mask_digest; /* tells a changed key or constant */
	TextList replacements;	 /* a digest of each that a type rule makes in it */
	bool ignored;
	bool no_default;
	TextList reveals; /* the ids of the hidden columns that the user has let it be generated from */
} Binding;

/* What becomes of the rows that a rewrite or a copy delivers. */
typedef enum Refill
{
	REFILL_SKIP,
	REFILL_INSERT, /* none of them is in the target */
	REFILL_UPDATE, /* set the stale columns, by key */
	REFILL_MERGE,  /* insert, or overwrite all but the kept columns */
	REFILL_MIRROR, /* merge, and remove the rows that the source lacks or a script drops */
} Refill;

/*
 * A table that is due a copy has its rows in the stream skipped. A copy in chunks then runs beside
 * the stream, and goes on after a crash. One from a single snapshot leaves the table due until its
 * end, and so starts again.
 */
typedef enum CopyState
{
	COPY_NONE,
	COPY_DUE,
	COPY_THROTTLED, /* due, but for keyless updates, which may never end */
	COPY_HALF_DONE, /* due, and the target has only the rows of an attempt that has not finished */
	COPY_RUNNING,	/* in chunks, while the stream's rows are merged into the target */
} CopyState;

typedef struct Mapping
{
	int64_t id;
	MappingState state;
	Description *source; /* as last seen, less the defaults and labels that masks hide */
	Binding *bindings;	 /* one for each of its columns */
	Binding *kept;		 /* those that the kept columns had, under their last names at the source */
	int nkept;
	TargetTable *table;
	const char *tenant; /* what its rows have in the column of merge_by, or NULL */
	uint32_t former_oid;
	int last_column_id;
	const char *transform_digest;
	TextList waived_masks;

	bool preserved_rows; /* the target may hold rows that the source lacks */
	bool own_columns;	 /* when last looked at, it had rows and a column that someone else added */
	bool missed_updates; /* keyless updates were ignored */
	bool lacks_past;	 /* its first copy has not ended, so a row mode has nothing to keep yet */
	bool inherited_key;	 /* the key is that of a watched predecessor */

	CopyState copy;
	bool copy_unsure;	 /* the source may have deleted rows that are still in the target */
	bool keys_moved;	 /* or have given them other keys */
	bool streams_on;	 /* its rows are merged while the copy is due, so that no version is lost */
	bool needs_analysis; /* a copy has ended since the target last gathered statistics */
	uint32_t *partitions; /* attached, and awaiting a copy of their own */
	int npartitions;
	CopyProgress *progress; /* NULL until a copy has begun */

	char *cursor;		/* that the table was last polled by, or NULL */
	char *cursor_place; /* from which rows are to be read next; NULL for all */

	json_t *held; /* what a held table has missed, as strategy/held.h stores it; else NULL */

	int npatches; /* in which the target stores its leaves; see engine/state/mappings.h */
	struct CatalogEntry *entry; /* its place in the catalog that holds it */

	/* Within one transaction; not stored. */
	Refill refill;
} Mapping;

Mapping *mapping_load(const void *ctx, const json_t *saved, Error *error);
json_t *mapping_save(const Mapping *mapping);

/* Has only what is stored. */
Mapping *mapping_copy(const void *ctx, const Mapping *mapping);

/* The binding of a target column, kept or not; NULL if it has none. */
Binding *mapping_find_binding(const Mapping *mapping, int column_id);

/* The column's old values were not cleared after all, so its mask counts as new again. */
void mapping_forget_mask(Mapping *mapping, int column_id);

/* Whether it masks or excludes any column. */
bool mapping_hides_columns(const Mapping *mapping);

/* Whether the source has a column of that name that is excluded or ignored. */
bool mapping_leaves_out(const Mapping *mapping, const char *name);

/*
 * Whether the real table has a column that someone added to the shape that driftline gave it. One
 * that the mapping leaves out does not count: it came with a dump of the source's schema. Nor does
 * a generated one, which has no values to lose.
 */
bool mapping_finds_own_column(const Mapping *mapping, const TargetTable *shape,
							  const TargetTable *real, bool ignore_case);

/* Until its transaction ends, a table whose target name another has taken has this one. */
char *mapping_parked_name(const void *ctx, const Mapping *mapping);
bool mapping_is_parked(const Mapping *mapping);

const char *mapping_state_name(MappingState state);

/* NULL for MASK_NONE. */
const char *mapping_mask_name(Mask mask);

/* Whether a copy of the whole table is due. */
static inline bool
mapping_needs_copy(const Mapping *mapping)
{
	return mapping->copy != COPY_NONE && mapping->copy != COPY_RUNNING;
}

/* Whether it is active, and a copy of the whole table or of some partitions is due or running. */
bool mapping_awaits_copy(const Mapping *mapping);

/* No copy is awaited any more, of the table or of any partition. */
void mapping_end_copy(Mapping *mapping);

/* Whether a copy to come will bring the rows of this partition (0 for a plain table). */
bool mapping_skips_rows(const Mapping *mapping, uint32_t partition);

/* Whether rows can be written by key in any order. Only an insert finds two that a type rule has
 * given one key. */
bool mapping_can_merge(const Mapping *mapping, const Capabilities *can);

/* Whether an insert or update has a value of that length in a column that the target needs. */
bool mapping_row_lacks(const Mapping *mapping, const Row *row, int32_t length);

/* Whether a capture has withheld a value of the row that the target needs. */
bool mapping_row_is_withheld(const Mapping *mapping, const Row *row);
bool mapping_column_is_withheld(const Mapping *mapping, const Row *row, int column);

/* Whether the target table has the source's rows and no others, once any copy has ended. */
bool mapping_has_same_rows(const Mapping *mapping);

/*
 * The target column that has the values of the source's column at that index, or NULL. With NULL,
 * *why completes the phrase 'column "x" ...'.
 */
const TargetColumn *mapping_find_twin(const Mapping *mapping, int index, const char **why);

/* The same, if it also has the source's name, and the source's type or text for want of that. */
const TargetColumn *mapping_find_verbatim(const Mapping *mapping, int index, const char **why);

/* Whether it has a row mode, under which it may hold old versions and deleted rows. */
bool mapping_keeps_past(const Mapping *mapping);

/* Whether it is active or held. It may be NULL. */
bool mapping_is_replicated(const Mapping *mapping);

/* Whether it may hold rows that no copy would overwrite, for that reason or by a strategy. */
bool mapping_has_old_rows(const Mapping *mapping);

/* Adds the bound that takes in only its own rows, if it is merged. */
void mapping_add_bound(const void *ctx, const Mapping *mapping, Bound **bounds, int *count);

/* Whether replacing all rows would lose something that a strategy preserved, or a user added. */
bool mapping_preserves(const Mapping *mapping);

#endif
