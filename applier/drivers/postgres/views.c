#include "drivers/postgres/views.h"

#include "base/embed.h"
#include "base/log.h"
#include "model/made.h"

EMBED_TEXT(views_query, "drivers/postgres/views.sql");
extern const char views_query[];

typedef struct View
{
	int64_t mapping_id; /* of the table whose change took it down */
	const char *name;
	const char *kind;
	const char *creation;
	const char *trimmings; /* its grants, comments, defaults, triggers, rules and indexes */
	bool is_made;		   /* it follows one of the source's, and so will be put right later */
	bool has_rows;		   /* it is materialized, and has been refreshed */
	bool is_down;
} View;

/* In the order in which they were dropped. */
typedef struct Views
{
	View *items;
	int count;
} Views;

/* Default privileges may have given the new view grants that the old one lacked. */
static const char revoke_query[] =
	"SELECT format('REVOKE ALL ON %s FROM %s', $1::regclass, string_agg(DISTINCT "
	"CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')) FROM pg_class, "
	"aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = $1::regclass";

static bool
find_views(Postgres *postgres, const TargetTable *table, const char *column, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	bool is_mirror = postgres->target.schema == SCHEMA_FULL && postgres->has_state;

	return pq_query(
		postgres->pq, error,
		text_replace(ctx, views_query, "@is_made@",
					 is_mirror ? MADE_HAS("'pg_class'::regclass", "v.oid") : "$1::text IS NULL"),
		postgres->target.pipeline, postgres_name(ctx, table), column);
}

bool
views_take_down(Postgres *postgres, int64_t mapping_id, const TargetTable *table,
				const char *column, Error *error)
{
	Pq *pq = postgres->pq;

	if (!find_views(postgres, table, column, error))
		return false;
	if (pq_rows(pq) == 0)
		return true;

	Views *views = postgres->views ? postgres->views : (postgres->views = NEW(postgres, Views));
	int first = views->count;

	for (int i = pq_rows(pq) - 1; i >= 0; i--)
		*APPEND(views, views->items, views->count) = (View){
			.mapping_id = mapping_id,
			.name = text_copy(views, pq_text(pq, i, 0)),
			.kind = text_copy(views, pq_text(pq, i, 1)),
			.is_made = pq_flag(pq, i, 2),
			.creation = text_copy(views, pq_text(pq, i, 3)),
			.trimmings = text_copy(views, pq_text(pq, i, 4)),
			.has_rows = pq_flag(pq, i, 5),
			.is_down = true,
		};
	for (const View *view = views->items + first; view < views->items + views->count; view++)
		if (!pq_run(pq, text_format(views, "DROP %s %s", view->kind, view->name), error))
			return error_wrap(error, "view %s stands in the way, and cannot be made again",
							  view->name);
	return true;
}

static bool
create_view(Postgres *postgres, const View *view, Error *error)
{
	Pq *pq = postgres->pq;

	return pq_run(pq, view->creation, error) && pq_query(pq, error, revoke_query, view->name) &&
		   pq_run(pq, text_format(postgres->views, "%s; %s", pq_text(pq, 0, 0), view->trimmings),
				  error);
}

static bool
reject_view(Postgres *postgres, const View *view, Error *error)
{
	if (error->kind != ERROR_REJECTED)
		return false;
	postgres->target.culprit = view->mapping_id;
	error_format_outer(error, "view %s at the target would no longer be valid", view->name);
	return error_hint(error, "Change or drop that view, and resume.");
}

static bool
restore(Postgres *postgres, View *view, bool is_end, Error *error)
{
	Pq *pq = postgres->pq;

	if (!pq_run(pq, "SAVEPOINT view", error))
		return false;
	view->is_down = !create_view(postgres, view, error);
	if (view->is_down && (error->kind != ERROR_REJECTED || (is_end && !view->is_made)))
		return reject_view(postgres, view, error);
	if (!view->is_down)
		log_debug("made view %s again", view->name);
	return pq_run(pq, view->is_down ? "ROLLBACK TO view; RELEASE view" : "RELEASE view", error);
}

/* One that was taken down earlier may read one that was taken down later, and the reverse. */
bool
views_restore(Postgres *postgres, bool is_end, Error *error)
{
	Views *views = postgres->views;
	bool has_progressed = views != NULL;

	while (has_progressed)
	{
		has_progressed = false;
		for (int i = views->count - 1; i >= 0; i--)
		{
			View *view = &views->items[i];

			if (!view->is_down)
				continue;
			if (!restore(postgres, view, false, error))
				return false;
			has_progressed |= !view->is_down;
		}
	}

	/* Only now does the table have its new values. The mirror refreshes its own beside the stream.
	 */
	for (int i = is_end && views ? views->count - 1 : -1; i >= 0; i--)
	{
		View *view = &views->items[i];

		if (view->is_down && !restore(postgres, view, true, error))
			return false;
		if (view->has_rows && !view->is_made &&
			!pq_run(postgres->pq, text_format(views, "REFRESH %s %s", view->kind, view->name),
					error))
			return reject_view(postgres, view, error);
	}
	return true;
}

int
views_count(const Postgres *postgres)
{
	return postgres->views ? postgres->views->count : 0;
}

void
views_forget_since(Postgres *postgres, int count)
{
	if (postgres->views)
		postgres->views->count = count;
}

bool
postgres_list_views(Target *target, const void *ctx, const Step *step, TextList *views,
					Error *error)
{
	Postgres *postgres = (Postgres *) target;

	for (int i = 0; step->kind == STEP_ALTER && i < step->before->ncolumns; i++)
	{
		const TargetColumn *was = &step->before->columns[i];
		const TargetColumn *now = table_find(step->after, was->id);

		if (now && !postgres_changes_type(was, now) && step_same_collation(was, now))
			continue;
		if (!find_views(postgres, step->before, was->name, error))
			return false;
		for (int row = 0; row < pq_rows(postgres->pq); row++)
			if (!pq_flag(postgres->pq, row, 2) &&
				!text_list_has(views, pq_text(postgres->pq, row, 0)))
				text_list_add(ctx, views, pq_text(postgres->pq, row, 0));
	}
	return true;
}
