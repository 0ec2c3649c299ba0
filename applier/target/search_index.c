#include "target/search_index.h"

#include "base/clock.h"
#include "base/log.h"

static TargetTable *
choose_columns(const void *ctx, Target *target, const IndexStatements *statements,
			   const TargetTable *table)
{
	TargetTable *keyed = table_copy(ctx, table);

	for (int i = 0; i < table->ncolumns && keyed->nkey < SEARCH_INDEX_COLUMNS; i++)
	{
		if (!index_may_search(&table->columns[i]))
			continue;
		*APPEND(keyed, keyed->key, keyed->nkey) = table->columns[i].id;
		keyed->nkey -= statements->holds_all && !statements->holds_all(target, keyed);
	}
	return keyed;
}

/* A column can be kept, or diverge, with no step. An index on it is then of no use. */
static bool
exists(Target *target, const IndexStatements *statements, const TargetTable *table, bool *does,
	   Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;
	bool ignores_case = target->driver->capabilities->names_ignore_case;

	*does = false;
	if (!statements->list(target, table, found, error))
		return false;
	json_object_foreach(found, name, columns)
	{
		bool serves = index_is_for_search(name);

		DOCUMENT_EACH(listed, found, name)
		{
			const TargetColumn *column =
				table_find_name(table, json_string_value(listed), ignores_case);

			/* A server may list a hidden column of its own in the place of ours. */
			serves &= !column || index_may_search(column);
		}
		*does |= serves;
	}
	return true;
}

/* It changes with the columns that can be searched. */
static const char *
label_of(const void *ctx, const TargetTable *table)
{
	int count = 0;

	for (int i = 0; i < table->ncolumns; i++)
		count += index_may_search(&table->columns[i]);
	return text_format(ctx, "%s %d", table_label(ctx, table), count);
}

static void
warn_of_scans(const TargetTable *table, const char *reason)
{
	log_warning("table \"%s\" has no key and gets no index, so each change reads all of it: %s",
				table->name, reason);
}

/* Returns false if the error is no refusal. */
static bool
note_refusal(Target *target, const TargetTable *table, const Error *error)
{
	SCOPED void *ctx = memory_context(target);

	if (error->kind != ERROR_REJECTED)
		return false;
	warn_of_scans(table, error->message);
	document_set_flag(target->searches.refused, label_of(ctx, table), true);
	return true;
}

/* It replaces one that is of no use. */
static bool
create(Target *target, const IndexStatements *statements, TargetTable *keyed, Error *error)
{
	Index index = {.keyed = keyed, .descends = NEW_ARRAY(keyed, bool, keyed->nkey)};
	json_t *found = document_object(keyed);
	const char *name;
	json_t *columns;

	if (!statements->list(target, keyed, found, error))
		return false;
	json_object_foreach(found, name, columns)
		if (index_is_for_search(name) && !statements->drop(target, keyed, name, error))
			return false;
	return statements->create(target, &index,
							  text_format(keyed, SEARCH_INDEX "%" PRId64, clock_now()), error);
}

/* Fails the work, so that search_index_supply is called after its rollback. */
static bool
interrupt(Target *target, TargetTable *keyed, Error *error)
{
	talloc_free(target->searches.wanted);
	target->searches.wanted = talloc_steal(target, keyed);
	error_format(error, ERROR_TRANSIENT, "table \"%s\" needs an index", keyed->name);
	error_format_part(error->code, sizeof(error->code), SQLSTATE_NOT_READY);
	return false;
}

/* The transaction may have created the table or its columns, so the index must be made in it. */
static bool
is_transactional(const Target *target)
{
	return target->driver->capabilities->rollback == ROLLBACK_ALL;
}

bool
search_index_require(Target *target, const IndexStatements *statements, const TargetTable *table,
					 Error *error)
{
	SCOPED void *ctx = memory_context(target);
	Searches *searches = &target->searches;
	const char *label = label_of(ctx, table);
	bool is_large = false;
	bool has_index;

	if (searches->settled == NULL)
		*searches = (Searches){document_object(target), document_object(target)};
	if (!document_flag(searches->settled, label) && !document_flag(searches->refused, label) &&
		!statements->exceeds(target, table, SEARCH_INDEX_ROWS, &is_large, error))
		return false;
	if (!is_large)
		return true;
	if (!exists(target, statements, table, &has_index, error))
		return false;
	if (has_index)
	{
		/* A rollback could take it away again. */
		document_set_flag(searches->settled, label, !is_transactional(target));
		return true;
	}

	TargetTable *keyed = choose_columns(ctx, target, statements, table);

	if (keyed->nkey == 0)
	{
		warn_of_scans(table, "an index there can hold none of its columns");
		document_set_flag(searches->settled, label, true);
		return true;
	}
	if (!is_transactional(target))
		return interrupt(target, keyed, error);

	/* A refusal may have ended the transaction. */
	return create(target, statements, keyed, error) ||
		   (note_refusal(target, keyed, error) && interrupt(target, keyed, error));
}

bool
search_index_supply(Target *target, const IndexStatements *statements, const Error *cause,
					bool *is_clear, Error *error)
{
	SCOPED TargetTable *keyed = target->searches.wanted;

	target->searches.wanted = NULL;
	*is_clear = keyed && text_equal(cause->code, SQLSTATE_NOT_READY);
	return !*is_clear || is_transactional(target) ||
		   (target->driver->begin(target, false, error) &&
			indexes_conclude(target, create(target, statements, keyed, error), error)) ||
		   note_refusal(target, keyed, error);
}
