#include "target/search_index.h"

#include "base/clock.h"
#include "base/log.h"

typedef struct Searches
{
	json_t *settled;	 /* labels of the tables that need no further index, until a step */
	TargetTable *wanted; /* the last one that did, with the index's columns as its key */
} Searches;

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

static bool
exists(Target *target, const IndexStatements *statements, const TargetTable *table, bool *does,
	   Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	*does = false;
	if (!statements->list(target, table, found, error))
		return false;
	json_object_foreach(found, name, columns)
		*does |= index_is_for_search(name);
	return true;
}

static void
warn_of_scans(const TargetTable *table, const char *reason)
{
	log_warning("table \"%s\" has no key and gets no index, so each change reads all of it: %s",
				table->name, reason);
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
	bool has_index;
	bool is_large = false;

	if (!exists(target, statements, table, &has_index, error) ||
		(!has_index && !statements->exceeds(target, table, SEARCH_INDEX_ROWS, &is_large, error)))
		return false;
	if (!is_large)
		return true;

	SCOPED TargetTable *keyed = choose_columns(target, target, statements, table);

	return keyed->nkey == 0 || create(target, statements, keyed, error);
}

bool
search_index_require(Target *target, const IndexStatements *statements, const TargetTable *table,
					 Error *error)
{
	SCOPED void *ctx = memory_context(target);
	const char *label = table_label(ctx, table);
	bool is_large = false;
	bool has_index;

	if (target->searches == NULL)
	{
		target->searches = NEW(target, Searches);
		target->searches->settled = document_object(target->searches);
	}

	Searches *searches = target->searches;

	if (!document_flag(searches->settled, label) &&
		!statements->exceeds(target, table, SEARCH_INDEX_ROWS, &is_large, error))
		return false;
	if (!is_large)
		return true;
	if (!exists(target, statements, table, &has_index, error))
		return false;

	TargetTable *keyed = choose_columns(ctx, target, statements, table);

	if (!has_index && keyed->nkey == 0)
		warn_of_scans(table, "an index there can hold none of its columns");
	if (has_index || keyed->nkey == 0)
	{
		document_set_flag(searches->settled, label, true);
		return true;
	}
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
	warn_of_scans(keyed, error->message);
	return true;
}
