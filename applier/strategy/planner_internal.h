/* What the planner's files share. */
#ifndef STRATEGY_PLANNER_INTERNAL_H
#define STRATEGY_PLANNER_INTERNAL_H

#include "strategy/held.h"
#include "strategy/planner.h"
#include "strategy/rules/selection.h"

typedef struct NameUse
{
	TargetTable *name;
	Occupant occupant;
} NameUse;

typedef struct PlannerPrivate
{
	void *scratch;	/* emptied by each call */
	NameUse *names; /* what this transaction has done to names, whether or not its steps ran */
	int nnames;
	int64_t detached_from; /* the mapping that last lost a partition */
	int64_t *attached;	   /* mappings whose tables have become partitions, of a root yet unknown */
	int nattached;
	Catalog *whole;			  /* in a preview, which plans with a copy of a part of it */
	Ruling *forced;			  /* in a preview, the answer to try */
	json_t *inspected;		  /* the ids of the mappings whose own_columns are up to date */
	TableIdentity subject;	  /* the table that is sighted; zeroed between sightings */
	const TextList *outdated; /* in a release, as in Held; otherwise NULL */
	bool may_have_parked;	  /* a table, as in mapping_is_parked */
	bool continues;			  /* a public call is part of another */
} PlannerPrivate;

typedef struct Question
{
	Event event;
	const char *table;
	const char *column;
	const char *what;
	const char *hint;
	int64_t mapping_id;
	int column_id;
	unsigned unavailable; /* a bit for each option that does not suit the case */
	Option unsound;		  /* an option that, this once, only an answer may take */
	bool keeps_rows;	  /* a row mode does, whatever the answer */
	bool is_unchecked;	  /* the rows of a partition that has left may have wrong NULLs */
	bool may_reveal;	  /* the change could carry hidden values out, so "safe" pauses */
	bool leads_to_pause;  /* the option in force raises a pause that an answer to this settles */
	bool awaits_release;  /* of another table, which is held */
} Question;

/* Starts a public call, and returns its scratch context. */
void *planner_begin(Planner *planner);

/* What the operator has answered, to a change that pauses or to one that does not. */
Option planner_answer(const Planner *planner, Scope scope, const Question *question, bool pauses);

/* Never returns "pause". */
Option planner_ask(Planner *planner, Scope scope, Question question);

/* Records a decision that the rule itself has made. */
void planner_note(Planner *planner, Question question, Option option, const char *origin);
void planner_conflict(Planner *planner, const char *table, const char *what);

/* Where there is no source: a pause before a copy, and a word on a table that starts without. */
void planner_refuse_copy(Planner *planner, const Mapping *mapping);
void planner_note_older(Planner *planner, const Mapping *mapping);

/* The step gets copies of the tables. */
Step *planner_step(Planner *planner, StepKind kind, int64_t mapping_id, const TargetTable *before,
				   const TargetTable *after);

Occupant planner_look(Planner *planner, const TargetTable *name);

/* Updates own_columns, once: later, a pass that only plans would find the table out of date. */
void planner_inspect(Planner *planner, Mapping *mapping);

/* Notes that the name is now free, or holds this table, which no mapping owns. */
void planner_note_name(Planner *planner, const TargetTable *name, const TargetTable *holder);

/* One table, as a record or a scan shows it. */
typedef struct Sighting
{
	uint32_t oid;
	const Description *table;  /* NULL if it is gone */
	const TableRecord *record; /* or NULL */
	int64_t mapping_id;		   /* its mapping, if the OID cannot tell */
	bool ask;				   /* create_table applies, if it is new */
	bool reconfiguring;
	bool attached;		 /* it is gone because it is now a partition */
	const Mapping *root; /* of this table, if that is replicated */

	/* In a release: what the table has missed, and the masks that its columns have met. */
	const Held *held;
	const Mapping *latest;
	bool only_leaves; /* plan nothing but the drop that a rename may count as */
} Sighting;

/* The cause that the sighting's record gives for the event, or NULL. */
const char *plan_cause(const Sighting *sighting, const char *event);

/* Whether the table has gone for good, and so cannot bring hidden values back. */
bool plan_is_dropped(const Sighting *sighting);

/* Notes a sighting of a held table. */
void plan_remember(Planner *planner, Mapping *mapping, const Sighting *sighting);

void plan_sighting(Planner *planner, const Sighting *sighting);

/* The mapping that the sighting is about, or NULL. */
Mapping *plan_find_mapping(const Planner *planner, const Sighting *sighting);

/* The same, and gives the changes that it leaves pending their previews. */
void preview_sighting(Planner *planner, const Sighting *sighting);

/* Rows that leave a table by TRUNCATE, or with a partition; and partitions that join it. */
void plan_truncate(Planner *planner, Mapping *mapping, const json_t *partition, const char *cause);
void plan_attach(Planner *planner, Mapping *mapping, const json_t *change);

/* Rows that were masked must not come out in the clear under a new name, or in a root's mapping. */
void plan_masks_follow(Planner *planner, const Mapping *from, const Description *table,
					   const Mapping *root);

/* The same for a table that has become a partition. A held root is checked at its release. */
void plan_masks_join(Planner *planner, const Mapping *partition, const Mapping *root);

/* A mask that meets no column may be a typo, or its data may now be under another name. */
void plan_masks_met(Planner *planner, Scope scope, Mapping *mapping, const Description *table,
					const Binding *bindings);

/* Leaves a departed mapping for the table, if the mapping or else the rule hides any column. */
void plan_masks_remember(Planner *planner, const Mapping *mapping, const Description *table);

/* A table with hidden columns that had this name, and has just been dropped or has departed. */
const Mapping *plan_masks_find_namesake(const Planner *planner, const Description *table);

/* The departed mapping of the table that is sighted, or NULL. */
Mapping *plan_masks_recall(const Planner *planner, const Sighting *sighting);

/* Empties the target table, after which it preserves no rows. */
void planner_empty(Planner *planner, Mapping *mapping);

/*
 * Removes the table's rows, or those in the bounds, as the source has lost them. Under a row mode
 * they are marked, and stay.
 */
void planner_remove_rows(Planner *planner, Mapping *mapping, const Bound *bounds, int nbounds);

/* A step that deletes or updates rows, and is bounded to the mapping's own. */
Step *planner_row_step(Planner *planner, StepKind kind, const Mapping *mapping,
					   const TargetTable *table);

/* Asks whether to keep every row, where a merge is unsound for this reason. */
bool planner_keeps_rows(Planner *planner, Scope scope, const Mapping *mapping, const char *why);

/*
 * Under a row mode, ends all rows so that they can be inserted again. Given a reason, it asks
 * first, and returns false if they are to be discarded instead.
 */
bool planner_supersedes_rows(Planner *planner, Scope scope, Mapping *mapping, const char *why);

/* Asks for leave to discard them, where keeping them is not possible. */
void planner_discards_rows(Planner *planner, Scope scope, const Mapping *mapping, const char *why);

/* The mapping whose target table has that name, or NULL. */
Mapping *plan_find_holder(const Planner *planner, const TargetTable *name);

/*
 * Clears the way for the mapping's table to have this name. Returns the table that has it and is to
 * be adopted, if there is one and the wanted shape is given.
 */
const TargetTable *plan_name(Planner *planner, Scope scope, Mapping *mapping,
							 const TargetTable *name, const TargetTable *wanted);

/* The adopted table's shape in terms of the wanted one, whose types it pins where they differ. */
TargetTable *plan_adoption(Planner *planner, const TargetTable *found, TargetTable *wanted);

/* The nth name to try for something that is set aside. */
char *plan_aside_name(Planner *planner, const char *name, int attempt);

#endif
