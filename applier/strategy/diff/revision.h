/* The one diff: a mapping against a new description of its table. */
#ifndef STRATEGY_DIFF_REVISION_H
#define STRATEGY_DIFF_REVISION_H

#include "strategy/merge/siblings.h"
#include "strategy/rules/type_rules.h"

typedef struct Revision
{
	Planner *planner;
	Mapping *mapping;
	const Selection *selection;
	const Sighting *sighting;
	const Mapping *predecessor; /* whose masks a new mapping inherits, or NULL */
	const Mapping *namesake; /* of another table with hidden columns, which had the name; or NULL */
	bool creating;
	bool by_name; /* columns pair by name, since the table is another */

	void *ctx;
	const Description *old;
	Description *new;
	int *pairs; /* for each new column, the index of the old one, or -1 */
	Binding *bindings;
	Binding *kept; /* as Mapping has them */
	int nkept;
	TargetTable *after;
	Steps relabels;
	Siblings siblings;

	/* Findings that decide what happens to the rows. */
	bool rewrite_needed;   /* the rewrite that follows has values for the target */
	bool rewrite_replaces; /* it takes the place of a copy */
	bool copy_needed;
	bool copy_unless_empty;
	bool key_changed_values;
	bool key_newly_masked;
	bool script_input_changed;
	bool discards_past;
} Revision;

/* The caller fills the first group of fields. */
void revision_plan(Revision *revision);

/* Whether the rule hides more, or otherwise, than the mapping does. It needs only that group. */
bool revision_changes_masks(const Revision *revision);

Option revision_ask(Revision *revision, Event event, const char *column, int column_id,
					const char *what);
bool revision_rewrites(const Revision *revision);
void revision_set_type(TargetColumn *column, TypeChoice choice);

/* The record's change of this kind to a column of the new description, or NULL. */
const json_t *revision_change(const Revision *revision, const char *event, int column);

/* Whether the source could have derived the column from one that is hidden. */
bool revision_may_reveal(const Revision *revision, int column);

/* The stages, in order. */
void revision_join(Revision *revision);
void revision_bind(Revision *revision);
void revision_masks(Revision *revision);
void revision_columns(Revision *revision);
void revision_replacements(Revision *revision);
void revision_transform(Revision *revision);
void revision_mode(Revision *revision);
void revision_tenant(Revision *revision);
void revision_names(Revision *revision);
void revision_key(Revision *revision);
void revision_placement(Revision *revision);
void revision_rows(Revision *revision);
void revision_loosen(Revision *revision);
void revision_unite(Revision *revision);

#endif
