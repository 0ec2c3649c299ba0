/* What a planner is given, and what it has found so far. */
#ifndef STRATEGY_PLANNER_H
#define STRATEGY_PLANNER_H

#include "model/catalog.h"
#include "model/decision.h"
#include "model/record.h"
#include "model/step/step.h"
#include "strategy/rules/offer.h"

/* Pending changes past this many are listed without their steps. */
#define PLAN_MAX_PREVIEWS 500

/* What has a name at the target. */
typedef struct Occupant
{
	const TargetTable *table; /* NULL if the name is free */
	bool has_rows;
} Occupant;

typedef struct Steps
{
	Step *items;
	int count;
} Steps;

typedef struct Choice
{
	Option option;
	Steps steps;
	const char *discards; /* what the target would lose, or NULL */
} Choice;

/* A source table, by its mapping or else its OID. Either may be 0. */
typedef struct TableIdentity
{
	int64_t mapping_id;
	uint32_t oid;
} TableIdentity;

/* The origin of a conflict that ends when another table is released. */
#define PLAN_HELD_TABLE "a held table"

/* A change, and what was decided about it. */
typedef struct Ruling
{
	Event event;
	Option option;
	const char *table;	/* the source's name for it */
	const char *column; /* or NULL */
	const char *what;
	const char *origin;	  /* of the option */
	const char *hint;	  /* or NULL */
	const char *discards; /* what the option that was decided loses, or NULL */
	int64_t mapping_id;
	int column_id;
	TableIdentity subject; /* the table to hold, so that the change does not arise */
	Choice *choices;	   /* if it is pending */
	int nchoices;

	/* For a drop_table that stands for a rename: rename_table=rename answers it too. Or NULL. */
	Choice *renaming;
} Ruling;

typedef struct Rulings
{
	Ruling *items;
	int count;
} Rulings;

typedef struct Planner
{
	Scope scope;
	Catalog *catalog;
	const Decision *decision; /* or NULL */
	Occupant (*look)(void *argument, const TargetTable *name);
	void *look_argument;
	bool scan_pending;		  /* tables that were there before are left to plan_found */
	bool lacks_source;		  /* there is only a stream, so nothing can be copied */
	bool accepts_older;		  /* then tables that are older than the stream need no decision */
	bool previews;			  /* give pending choices their steps */
	Stamp stamp;			  /* of the changes, for tables with a row mode */
	Currency source_currency; /* these two, where the servers are at hand */
	Currency target_currency;

	Steps steps; /* of the last call, and valid until the next */
	Rulings pending;
	Rulings decided;

	struct PlannerPrivate *private;
} Planner;

/* A planner lasts for one transaction at the target. */
Planner *planner_new(const void *ctx, Scope scope, Catalog *catalog);

/* Asks for a copy. If unsure, the source may have deleted rows without the stream's saying so. */
void planner_want_copy(Planner *planner, Mapping *mapping, bool unsure);

/* The same, where only values are out of date. Under a row mode the stream then goes on meanwhile.
 */
void planner_want_values(Planner *planner, Mapping *mapping, bool unsure);

/* The target has lost rows or columns of the table, and so of those that are merged with it too. */
void planner_want_siblings_copied(Planner *planner, const Mapping *mapping);

/*
 * A skipped change has taken a key from the table. A copy that merges with preserved rows cannot
 * find that out, so it asks first.
 */
void planner_note_missed_removal(Planner *planner, Mapping *mapping, bool moves_key);

/* Whether the operator gave up the preserved rows, after the target had refused a change. */
bool planner_gives_up_rows(Planner *planner, Scope scope, const Mapping *mapping);

/* The target table has been emptied, and so preserves no rows. */
void planner_note_empty(Planner *planner, Mapping *mapping);

/* The mapping's OID no longer stands for its table, so from now on it goes by its name. */
void planner_forget_oid(Planner *planner, Mapping *mapping);

#endif
