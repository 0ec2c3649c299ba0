/* The Hive driver: its two dialects, the claim, transactions and state. */
#include "drivers/hive/hive.h"

#include "drivers/drivers.h"

#define HOMES "_driftline"

/* REAL stands for FLOAT, which to PostgreSQL, and so to the planner, is a name of DOUBLE. */
#define CAPABILITIES                                                               \
	.rollback = ROLLBACK_ROWS, .lacks_snapshots = true, .names_ignore_case = true, \
	.folds_names = true, .name_bytes = 128, .map_type = hive_map_type,             \
	.parse_type = hive_parse_type,                                                 \
	.types = {[SEMANTIC_BOOLEAN] = "BOOLEAN",                                      \
			  [SEMANTIC_SMALLINT] = "SMALLINT",                                    \
			  [SEMANTIC_INTEGER] = "INT",                                          \
			  [SEMANTIC_BIGINT] = "BIGINT",                                        \
			  [SEMANTIC_REAL] = "REAL",                                            \
			  [SEMANTIC_DOUBLE] = "DOUBLE",                                        \
			  [SEMANTIC_TEXT] = "STRING",                                          \
			  [SEMANTIC_BINARY] = "BINARY",                                        \
			  [SEMANTIC_DATE] = "DATE",                                            \
			  [SEMANTIC_TIMESTAMP] = "TIMESTAMP",                                  \
			  [SEMANTIC_TIMESTAMPTZ] = "TIMESTAMP"}

static const Capabilities hive_capabilities = {
	CAPABILITIES,
	.name = "Hive",
	.evidence = "run on Apache Hive 4.0 with Tez on one machine; never run on a cluster",
};

static const Capabilities inceptor_capabilities = {
	CAPABILITIES,
	.name = "Inceptor",
	.evidence = "run on Apache Hive 4.0 as a stand-in; never run on Inceptor",
	.is_unproven = true,
};

static const char *
hive_identify(const void *ctx, const char *url, Error *error)
{
	const HiveAddress *address = hive_address_parse(ctx, url, error);

	return address ? text_format(ctx, "hive://%s/%s", address->server, address->database) : NULL;
}

static void
reset_transaction(Hive *hive)
{
	talloc_free(hive->transaction);
	hive->transaction = NEW(hive, HiveTransaction);
	hive_state_rollback(hive->state);
}

static Target *
hive_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	HiveAddress *address = hive_address_parse(ctx, url, error);

	if (address == NULL)
		return NULL;

	Hive *hive = NEW(ctx, Hive);
	bool is_inceptor = text_equal(address->url->scheme, "inceptor");

	hive->target = (Target){is_inceptor ? &inceptor_driver : &hive_driver, pipeline};
	hive->target.commit_interval = address->interval;

	/* The session's destructor needs it, and the last child is the first to be freed. */
	hive->address = talloc_steal(hive, address);
	hive->store = (address->webhdfs ? hive_webhdfs_open : hive_local_open)(hive, address);
	hive->home = text_format(hive, HOMES "/%s", pipeline);
	hive->state = hive_state_new(hive, hive->store, text_format(hive, "%s/state", hive->home));
	hive->names = document_object(hive);
	hive->counted = document_object(hive);
	reset_transaction(hive);
	return &hive->target;
}

static bool
empty_pending(Hive *hive, const char *folder, Error *error)
{
	return hive->store->remove(hive->store, folder, error) &&
		   hive->store->make_folder(hive->store, hive->pending, error);
}

/* The source's lock keeps others out. Should it be lost, the state refuses the earlier holder. */
static bool
hive_claim(Target *target, bool *claimed, Error *error)
{
	Hive *hive = (Hive *) target;
	const char *all_pending = text_format(hive->transaction, "%s/pending", hive->home);
	const char *writer;

	if (!target->source_lock->take(target->source_lock, claimed, error))
		return false;
	if (!*claimed)
		return true;
	if (!hive_origin_check(hive, error) || !(writer = hive_state_claim(hive->state, error)))
		return false;
	hive->pending = text_format(hive, "%s/%s", all_pending, writer);
	hive_origin_start(hive, writer);
	return hive_state_commit(hive->state, error) && hive_publish(hive, error) &&
		   empty_pending(hive, all_pending, error);
}

static bool
hive_leave(Target *target, Error *error)
{
	Hive *hive = (Hive *) target;
	HiveStore *store = hive->store;
	json_t *others = document_object(hive);

	return hive_remove_retired(hive, error) && store->remove(store, hive->home, error) &&
		   store->list(store, HOMES, others, error) &&
		   (json_object_size(others) > 0 || store->remove(store, HOMES, error));
}

static bool
hive_rollback(Target *target, Error *error)
{
	Hive *hive = (Hive *) target;
	bool has_litter = hive->transaction->has_litter;

	for (const HiveTable *table = hive->transaction->tables; table; table = table->next)
		has_litter |= table->now.npending > 0;
	reset_transaction(hive);
	return !has_litter || empty_pending(hive, hive->pending, error);
}

static bool
hive_begin(Target *target, bool read_only, Error *error)
{
	(void) read_only;
	reset_transaction((Hive *) target);
	return hive_state_refresh(((Hive *) target)->state, error);
}

static bool
hive_commit(Target *target, Error *error)
{
	Hive *hive = (Hive *) target;
	bool ok = hive->pending && hive_state_is_changing(hive->state)
				  ? hive_commit_tables(hive, error)
				  : hive_state_commit(hive->state, error);

	if (ok && hive->transaction->has_litter)
		ok = empty_pending(hive, hive->pending, error);

	/* After a failure too: the files may have committed, so no rollback may remove them. */
	reset_transaction(hive);
	return ok;
}

static bool
hive_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
				Error *error)
{
	return state_cache_visit(&((Hive *) target)->state->cache, prefix, NULL, visit, argument,
							 error);
}

/* There is no lock to take, but Hive refuses the second view of one name. */
static bool
hive_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
					Error *error)
{
	Hive *hive = (Hive *) target;
	SCOPED void *ctx = memory_context(hive);
	json_t *homes = document_object(ctx);
	bool ok = hive->store->list(hive->store, HOMES, homes, error);
	const char *pipeline;
	json_t *size;

	json_object_foreach(homes, pipeline, size)
	{
		if (!ok || text_equal(pipeline, target->pipeline) || !hive_is_plain(pipeline, "_"))
			continue;

		HiveState *state =
			hive_state_new(ctx, hive->store, text_format(ctx, HOMES "/%s/state", pipeline));

		ok = hive_state_refresh(state, error) &&
			 (!hive_origin_is_shared(ctx, hive, state) ||
			  state_cache_visit(&state->cache, prefix, pipeline, visit, argument, error));
	}
	return ok;
}

static bool
hive_write_state(Target *target, const char *key, const char *value, Error *error)
{
	(void) error;
	state_cache_set(&((Hive *) target)->state->cache, key, value);
	return true;
}

#define DRIVER(scheme, can)                                                                       \
	{                                                                                             \
		.schemes = (const char *const[]){scheme, NULL}, .capabilities = (can),                    \
		.identify = hive_identify, .open = hive_open, .claim = hive_claim,                        \
		.activity = target_activity_at_source, .preflight = hive_preflight, .leave = hive_leave,  \
		.begin = hive_begin, .commit = hive_commit, .rollback = hive_rollback,                    \
		.read_state = hive_read_state, .write_state = hive_write_state, .inspect = hive_inspect,  \
		.render = hive_render, .run = hive_run, .lacks_key = hive_lacks_key, .write = hive_write, \
		.scan = hive_scan, .scan_keys = hive_scan_keys, .read_neighbors = hive_read_neighbors,    \
	}

const Driver hive_driver = DRIVER("hive", &hive_capabilities);
const Driver inceptor_driver = DRIVER("inceptor", &inceptor_capabilities);
