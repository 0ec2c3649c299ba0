#include "engine/copy/prune.h"

#include "model/value/money.h"

/* The work that reads some of the target's keys into a task. */
typedef struct Paging
{
	Task *task;
	const char *from;
	RowLines *keys;
	const int *columns;
	int ncolumns;
	const TargetColumn *tenant; /* or NULL */
	size_t last;				/* where the last of the keys begins */
	Buffer space;
} Paging;

/* The keys that the source has, in the form that the writer gives them. */
typedef struct Present
{
	Writer *writer;
	const Mapping *mapping;
	KeySet *listed; /* all of them; or if this is NULL, */
	KeyMap *found;	/* those of one task */
} Present;

/* Whether the source would take the key's values, as the target gives them, for its own. */
static bool
can_look_up(const Mapping *mapping)
{
	const Description *source = mapping->source;

	for (int i = 0; i < source->nkey; i++)
	{
		const Binding *binding = &mapping->bindings[source->key[i]];
		const TargetColumn *column = table_find(mapping->table, binding->id);
		Semantic holds = column->holds;
		bool is_plain = semantic_is_integer(holds) || holds == SEMANTIC_TEXT ||
						holds == SEMANTIC_UUID || holds == SEMANTIC_DATE ||
						holds == SEMANTIC_TIMESTAMP || holds == SEMANTIC_TIMESTAMPTZ;

		if (binding->mask != MASK_NONE || !(is_plain || column->native) ||
			(!is_plain && money_is_used(source)))
			return false;
	}
	return true;
}

bool
prune_list_keys(Job *job, Error *error)
{
	Track *track = job->attempt->track;

	/* Rows that the stream has written so far are not in the set, so the list has to see them. */
	job->attempt->knows_writers = job->attempt->is_single;
	track->present = key_set_open(track, job_mapping(job)->progress->figures.estimate, error);
	return track->present != NULL;
}

/* The places of the columns that the target's key has from the source's. */
static int *
list_key(const void *ctx, const TargetTable *table, int *count)
{
	int *places = table_key_indexes(ctx, table);

	*count = 0;
	for (int i = 0; i < table->nkey; i++)
		if (table->columns[places[i]].origin == ORIGIN_SOURCE)
			places[(*count)++] = places[i];
	return places;
}

/* A row's versions come one after another, and its key is listed once. */
static bool
add_target_key(void *argument, Value *row, Error *error)
{
	Paging *paging = argument;
	const Mapping *mapping = job_mapping(paging->task->job);
	Value line = row_line_of(&paging->space, row, paging->columns, paging->ncolumns);

	(void) error;
	if ((paging->tenant &&
		 !value_is(row[paging->tenant - mapping->table->columns], mapping->tenant)) ||
		(paging->keys->count > 0 &&
		 value_equal(line, row_lines_next(paging->keys, &(size_t){paging->last}).text)))
		return true;
	paging->last = paging->keys->data.length;
	row_lines_add(paging->keys, (RowLine){line});
	return true;
}

static bool
read_target_keys(Pass *pass, void *argument, Error *error)
{
	Paging *paging = argument;
	Task *task = paging->task;
	Target *target = pass->state->target;
	const TargetTable *table = job_mapping(task->job)->table;
	KeyScan scan = {task, text_copy(task, paging->from), task->job->chunk_rows};
	Bound *bounds = NULL;

	if (pass->planning)
		return true;
	mapping_add_bound(pass, job_mapping(task->job), &bounds, &scan.nbounds);
	scan.bounds = bounds;
	*paging->keys = (RowLines){buffer_make(task)};
	paging->columns = list_key(pass, table, &paging->ncolumns);
	paging->tenant = table_find_origin(table, ORIGIN_TENANT);
	paging->space = buffer_make(pass);

	bool ok = target->driver->scan_keys(target, table, &scan, add_target_key, paging, error);

	task->pruned = scan.place;
	return ok;
}

static Outcome
make_prune_task(Job *job, const char *from, Task **made, Error *error)
{
	Task *task = job_new_task(job, TASK_PRUNE);
	Paging paging = {task, text_copy(task, from), &task->target_keys};
	Work work = job_work(task, job, read_target_keys, &paging);
	Outcome outcome = work_do(job->shared->session, &work, error);

	task->chunk->request.keys_only = true;
	task->chunk->request.keys = job->attempt->track->present ? NEW(task, RowLines) : paging.keys;
	if (outcome == OUTCOME_DONE && job_mapping(job))
		*made = task;
	else
		talloc_free(task);
	return outcome;
}

static Task *
make_list_task(Job *job, const ReadPlace *from)
{
	Task *task = job_new_task(job, TASK_LIST);

	task->chunk->request.keys_only = task->chunk->request.table->nkey > 0;
	job_read_from(task, from);
	return task;
}

Outcome
prune_next_task(Job *job, const Task *previous, Task **task, Error *error)
{
	const Attempt *attempt = job->attempt;
	const Mapping *mapping = job_mapping(job);
	const ReadPlace *listed = attempt->listed;
	bool follows_page = previous && previous->kind == TASK_PRUNE;

	if (!attempt->track->present && (attempt->is_single || !can_look_up(mapping)) &&
		!prune_list_keys(job, error))
		return OUTCOME_FAILED;
	if (previous && previous->kind == TASK_LIST)
		listed = &previous->chunk->next;
	if (attempt->track->present && (!listed || listed->nleaves > 0))
		*task = make_list_task(job, listed);
	else if (!follows_page || previous->pruned)
		return make_prune_task(job, follows_page ? previous->pruned : mapping->progress->pruned,
							   task, error);
	return OUTCOME_DONE;
}

static bool
add_present(void *argument, Value *row, Error *error)
{
	const Present *present = argument;
	Value key;

	if (!writer_source_key(present->writer, present->mapping, row, &key, error))
		return false;
	if (key.length >= 0 && present->listed == NULL)
		key_map_add(present->found, key);
	return key.length < 0 || !present->listed || key_set_add(present->listed, key, error);
}

static bool
add_chunk(Present *present, Chunk *chunk, Error *error)
{
	const Description *table = chunk->request.table;
	Value *row = NEW_ARRAY(chunk, Value, table->ncolumns);
	Buffer space = buffer_make(chunk);

	for (size_t offset = 0; offset < chunk->rows.data.length;)
	{
		Value line = row_lines_next(&chunk->rows, &offset).text;

		if (!(chunk->request.keys_only
				  ? row_line_spread(line, &space, table->key, table->nkey, row, table->ncolumns,
									error)
				  : row_line_parse(line, &space, row, table->ncolumns, error)) ||
			!add_present(present, row, error))
			return false;
	}
	return true;
}

static Present
present_of(const void *ctx, const Task *task)
{
	const Job *job = task->job;

	return (Present){job->shared->session->writer, job_mapping(job), job->attempt->track->present,
					 key_map_new(ctx)};
}

static bool
remove_lost(Pass *pass, Task *task, Error *error)
{
	Present present = present_of(pass, task);
	const TargetTable *table = present.mapping->table;
	const RowLines *keys = &task->target_keys;
	const TargetColumn *tenant = table_find_origin(table, ORIGIN_TENANT);
	int ncolumns;
	const int *columns = list_key(pass, table, &ncolumns);
	Value *row = NEW_ARRAY(pass, Value, table->ncolumns);
	Buffer space = buffer_make(pass);

	if (!add_chunk(&present, task->chunk, error) ||
		(task->overlay && !overlay_visit(task->overlay, add_present, &present, error)))
		return false;
	for (size_t offset = 0; offset < keys->data.length;)
	{
		Value line = row_lines_next(keys, &offset).text;
		Value key;
		bool is_listed = false;

		if (!row_line_spread(line, &space, columns, ncolumns, row, table->ncolumns, error))
			return false;
		if (tenant)
			row[tenant - table->columns] = value_of_text(present.mapping->tenant);
		if (!writer_target_key(present.writer, present.mapping, row, &key, error) ||
			(present.listed && !key_set_has(present.listed, key, &is_listed, error)))
			return false;
		if (!is_listed && !key_map_find(present.found, key) &&
			!writer_remove(present.writer, present.mapping, row, error))
			return false;
	}
	return true;
}

/* As a rule the source gives every key back just as it was asked for. */
static bool
has_all(const Task *task)
{
	const Buffer *asked = &task->target_keys.data;
	const Buffer *found = &task->chunk->rows.data;

	return asked->length == found->length &&
		   (asked->length == 0 || memcmp(asked->data, found->data, asked->length) == 0);
}

static bool
run_prune(Pass *pass, void *argument, Error *error)
{
	Task *task = argument;
	Mapping *mapping = job_mapping(task->job);
	CopyProgress *progress = mapping->progress;

	/* A strategy has preserved rows since the copy began, which look just like lost ones. */
	if (mapping->preserved_rows)
	{
		planner_want_copy(pass->planner, mapping, true);
		return true;
	}
	if (pass->planning)
		return true;
	if (!has_all(task) && !remove_lost(pass, task, error))
		return false;
	catalog_edit(pass->state->catalog, mapping);
	talloc_free(progress->pruned);
	progress->pruned = text_copy(progress, task->pruned);
	progress->keys += task->target_keys.count;
	if (task->pruned == NULL)
	{
		progress->figures.step = COPY_STEP_LOAD;
		copy_progress_move(progress, task->chunk->all);
	}
	job_measure(task->job, progress, 0);
	return true;
}

Outcome
prune_run(Task *task, Error *error)
{
	Job *job = task->job;
	Attempt *attempt = job->attempt;

	if (task->kind == TASK_LIST)
	{
		Present present = present_of(task, task);

		talloc_free(attempt->listed);
		attempt->listed = NEW(attempt, ReadPlace);
		*attempt->listed = read_place_copy(attempt->listed, task->chunk->next);
		return add_chunk(&present, task->chunk, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	}

	Work work = job_work(task, job, run_prune, task);
	Outcome outcome = work_do(job->shared->session, &work, error);

	if (task->pruned == NULL)
		TALLOC_FREE(attempt->track->present);
	return outcome;
}
