#include "target/search_index.h"

#include <strings.h>

#include "base/clock.h"
#include "base/log.h"

typedef struct Searches
{
	json_t *settled;	 /* labels of the tables that need no further index, until a step */
	TargetTable *wanted; /* the last one that did, with the index's columns as its key */
} Searches;

/* Some servers store names in capitals. */
static bool
is_search_index(const char *name)
{
	return strncasecmp(name, SEARCH_INDEX, strlen(SEARCH_INDEX)) == 0;
}

/* A row is found by the columns that are sure to have the source's values. */
static TargetTable *
choose_columns(const void *ctx, Target *target, const IndexStatements *statements,
			   const TargetTable *table)
{
	TargetTable *keyed = table_copy(ctx, table);

	for (int i = 0; i < table->ncolumns && keyed->nkey < SEARCH_INDEX_COLUMNS; i++)
	{
		if (table->columns[i].origin != ORIGIN_SOURCE || table->columns[i].diverged)
			continue;
		*APPEND(keyed, keyed->key, keyed->nkey) = table->columns[i].id;
		keyed->nkey -= statements->holds_all && !statements->holds_all(target, keyed);
	}
	return keyed;
}

/* Sets *is_settled if the table has the index, or can have none. Otherwise it may be too small. */
static bool
look(Target *target, const IndexStatements *statements, const TargetTable *keyed, bool *is_settled,
	 bool *is_due, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	*is_due = false;
	*is_settled = keyed->nkey == 0;
	if (!*is_settled && !statements->list(target, keyed, found, error))
		return false;
	json_object_foreach(found, name, columns)
		*is_settled |= is_search_index(name);
	return *is_settled || statements->exceeds(target, keyed, SEARCH_INDEX_ROWS, is_due, error);
}

static bool
create(Target *target, const IndexStatements *statements, TargetTable *keyed, Error *error)
{
	Index index = {.keyed = keyed, .descends = NEW_ARRAY(keyed, bool, keyed->nkey)};

	return statements->create(target, &index,
							  text_format(keyed, SEARCH_INDEX "%" PRId64, clock_now()), error);
}

bool
search_index_add(Target *target, const IndexStatements *statements, const TargetTable *table,
				 Error *error)
{
	SCOPED TargetTable *keyed = choose_columns(target, target, statements, table);
	bool is_settled;
	bool is_due;

	return look(target, statements, keyed, &is_settled, &is_due, error) &&
		   (!is_due || create(target, statements, keyed, error));
}

bool
search_index_require(Target *target, const IndexStatements *statements, const TargetTable *table,
					 Error *error)
{
	SCOPED void *ctx = memory_context(target);
	const char *label = table_label(ctx, table);
	bool is_settled;
	bool is_due;

	if (target->searches == NULL)
	{
		target->searches = NEW(target, Searches);
		target->searches->settled = document_object(target->searches);
	}

	Searches *searches = target->searches;

	if (document_flag(searches->settled, label))
		return true;

	TargetTable *keyed = choose_columns(ctx, target, statements, table);

	if (!look(target, statements, keyed, &is_settled, &is_due, error))
		return false;
	document_set_flag(searches->settled, label, is_settled);
	if (!is_due)
		return true;
	talloc_free(searches->wanted);
	searches->wanted = talloc_steal(searches, keyed);
	error_format(error, ERROR_TRANSIENT, "table \"%s\" needs an index", table->name);
	error_format_part(error->code, sizeof(error->code), SQLSTATE_NOT_READY);
	return false;
}

bool
search_index_supply(Target *target, const IndexStatements *statements, const Error *cause,
					bool *is_clear, Error *error)
{
	Searches *searches = target->searches;

	*is_clear = searches && searches->wanted && text_equal(cause->code, SQLSTATE_NOT_READY);
	if (!*is_clear)
		return true;

	TargetTable *keyed = searches->wanted;

	document_set_flag(searches->settled, table_label(keyed, keyed), true);
	if (target->driver->begin(target, false, error) &&
		indexes_conclude(target, create(target, statements, keyed, error), error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;
	log_warning("table \"%s\" has no key and gets no index, so each change reads all of it: %s",
				keyed->name, error->message);
	return true;
}

bool
search_index_make_way(Target *target, const IndexStatements *statements, const Step *step,
					  Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	TALLOC_FREE(target->searches);
	if (step->kind != STEP_ALTER || step->before->nkey > 0 ||
		(step->after->nkey == 0 && !indexes_may_be_in_the_way(step)))
		return true;
	if (!statements->list(target, step->before, found, error))
		return false;
	json_object_foreach(found, name, columns)
		if (is_search_index(name) &&
			(step->after->nkey > 0 || index_is_in_the_way(step, found, name)) &&
			!statements->drop(target, step->before, name, error))
			return false;
	return true;
}
