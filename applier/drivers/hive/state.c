#include "drivers/hive/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/format/digest.h"

#define FORMAT_VERSION 1

/* The first commit of each run has every key, and the others only their changes. */
#define RUN_LENGTH 32

HiveState *
hive_state_new(const void *ctx, HiveStore *store, const char *folder)
{
	HiveState *state = NEW(ctx, HiveState);
	const char *unique = text_format(state, "%" PRId64 " %d %p", clock_now(), getpid(), state);

	state->store = store;
	state->folder = text_copy(state, folder);
	state->writer = text_format(state, "%.12s", digest_of(unique, strlen(unique)).hex);
	state->cache = state_cache_make(state);
	state->cache.hidden = HIVE_KEYS;
	return state;
}

static int64_t
start_of_run(int64_t number)
{
	return number - (number - 1) % RUN_LENGTH;
}

static char *
name_of(const void *ctx, int64_t number)
{
	return text_format(ctx, "%012" PRId64 ".json", number);
}

static char *
path_of(const void *ctx, const HiveState *state, const char *name)
{
	return text_format(ctx, "%s/%s", state->folder, name);
}

static void
absorb(HiveState *state, const json_t *commit, int64_t number)
{
	const char *key;
	json_t *value;

	if (number == start_of_run(number))
		json_object_clear(state->cache.stored);
	json_object_foreach(json_object_get(commit, "keys"), key, value)
		if (json_is_null(value))
			json_object_del(state->cache.stored, key);
		else
			json_object_set_nocheck(state->cache.stored, key, value);
	talloc_free((char *) state->claim);
	state->claim = text_copy(state, document_text(commit, "claim"));
	state->number = number;
}

static bool
lost_commits(const HiveState *state, Error *error)
{
	return error_set(error, ERROR_TRANSIENT, "files have gone from folder \"%s\" of the target",
					 state->folder);
}

static bool
read_commit(HiveState *state, const void *ctx, const json_t *sizes, int64_t number, Error *error)
{
	const char *name = name_of(ctx, number);
	const char *path = path_of(ctx, state, name);
	Buffer text = buffer_make(ctx);

	if ((size_t) document_integer(sizes, name) > HTTP_REPLY_BYTES)
		return http_too_long(path, error);
	if (!state->store->read(state->store, path, 0, (size_t) document_integer(sizes, name) + 1,
							&text, error))
		return false;
	if (text.length == 0)
		return lost_commits(state, error);

	const json_t *commit = document_parse(ctx, text.data, text.length);

	if (document_integer(commit, "version") > FORMAT_VERSION)
		return error_set(error, ERROR_FAILED, "a later release of driftline wrote \"%s\"", path);
	if (!json_is_object(json_object_get(commit, "keys")))
		return error_set(error, ERROR_FAILED, "file \"%s\" of the target is damaged", path);
	absorb(state, commit, number);
	return true;
}

bool
hive_state_refresh(HiveState *state, Error *error)
{
	SCOPED void *ctx = memory_context(state);
	json_t *sizes = document_object(ctx);
	bool ok = state->store->list(state->store, state->folder, sizes, error);
	int64_t newest = 0;
	const char *name;
	json_t *size;

	json_object_foreach(sizes, name, size)
	{
		int64_t number = strtoll(name, NULL, 10);

		if (number > newest && text_equal(name, name_of(ctx, number)))
			newest = number;
	}
	ok = ok && (newest >= state->number || lost_commits(state, error));
	for (int64_t number = start_of_run(newest); ok && number <= newest; number++)
		ok = number <= state->number || read_commit(state, ctx, sizes, number, error);
	return ok;
}

void
hive_state_save(HiveState *state, const char *key, const json_t *document)
{
	SCOPED char *text = document ? document_print(state, document) : NULL;

	if (!text_equal(text, state_cache_get(&state->cache, key)))
		state_cache_set(&state->cache, key, text);
}

/* One run more than is needed stays, for a reader that has just listed it. Oldest first. */
static bool
remove_old_runs(HiveState *state, const void *ctx, json_t *sizes, Error *error)
{
	TextList names = {0};
	const char *name;
	json_t *size;

	json_object_foreach(sizes, name, size)
		if (strtoll(name, NULL, 10) < start_of_run(state->number) - RUN_LENGTH)
			text_list_add(ctx, &names, name);
	text_list_sort(&names);
	for (int i = 0; i < names.count; i++)
		if (!state->store->remove(state->store, path_of(ctx, state, names.items[i]), error))
			return false;
	return true;
}

/* Leaves *is_done false if another writer has taken the number. */
static bool
try_commit(HiveState *state, const void *ctx, bool claims, bool *is_done, Error *error)
{
	HiveStore *store = state->store;
	int64_t number = state->number + 1;
	const char *path = path_of(ctx, state, name_of(ctx, number));
	const char *draft = text_format(ctx, "%s.%s", path, state->writer);
	json_t *keys =
		json_copy(number == start_of_run(number) ? state->cache.stored : state->cache.changes);
	json_t *commit =
		document_own(ctx, json_pack("{siso}", "version", FORMAT_VERSION, "keys", keys));
	json_t *sizes = document_object(ctx);
	Buffer text = buffer_make(ctx);

	if (state->has_claim && !text_equal(state->claim, state->writer))
		return error_set(error, ERROR_TRANSIENT, "another applier has claimed the target");
	json_object_update(keys, state->cache.changes);
	document_set_text(commit, "claim", claims ? state->writer : state->claim);
	buffer_add_text(&text, document_print(ctx, commit));
	if ((number == 1 && !store->make_folder(store, state->folder, error)) ||
		!store->write(store, draft, &text, error) ||
		!store->move(store, draft, path, is_done, error))
		return false;
	if (!*is_done)
		return store->remove(store, draft, error) && clock_check_stop(error) &&
			   hive_state_refresh(state, error);
	if (!store->list(store, state->folder, sizes, error))
		return false;

	/* The number may have been free only because we stalled until its run was removed. */
	if (number > 1 && !json_object_get(sizes, name_of(ctx, state->number)))
		return store->remove(store, path, error) && lost_commits(state, error);
	absorb(state, commit, number);
	return remove_old_runs(state, ctx, sizes, error);
}

static bool
commit_changes(HiveState *state, bool claims, Error *error)
{
	SCOPED void *ctx = memory_context(state);
	bool ok = true;

	for (bool is_done = false; ok && !is_done;)
		ok = try_commit(state, ctx, claims, &is_done, error);
	hive_state_rollback(state);
	return ok;
}

bool
hive_state_is_changing(const HiveState *state)
{
	return json_object_size(state->cache.changes) > 0;
}

bool
hive_state_commit(HiveState *state, Error *error)
{
	return !hive_state_is_changing(state) || commit_changes(state, false, error);
}

void
hive_state_rollback(HiveState *state)
{
	json_object_clear(state->cache.changes);
}

const char *
hive_state_claim(HiveState *state, Error *error)
{
	state->has_claim = commit_changes(state, true, error);
	return state->has_claim ? state->writer : NULL;
}
