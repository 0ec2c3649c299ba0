/* A snapshot of the source that matches one position of the stream. */
#include "source/postgres/server.h"
#include "source/snapshot/guard.h"

static const char *
target_name(const Server *server)
{
	const Config *config = server->config;

	for (int i = 0; i < config->ntargets; i++)
		if (text_equal(config->targets[i].slot, server->slot))
			return config->targets[i].name;
	return NULL;
}

/* Rows must come in the order of the disk, which is what a place in a table stands for. */
Snapshot *
snapshot_connect(Server *server, const void *ctx, Error *error)
{
	Snapshot *snapshot = NEW(ctx, Snapshot);
	const char *settings =
		text_format(snapshot,
					"SET lock_timeout = '2s'; SET synchronize_seqscans = off;"
					"SET max_parallel_workers_per_gather = 0; SET client_encoding = %s",
					server->is_sql_ascii ? "SQL_ASCII" : "UTF8");

	snapshot->server = server;
	if (!(snapshot->pq =
			  pq_connect(snapshot, server->config->source_url, "source", false, error)) ||
		!pq_run(snapshot->pq, settings, error))
		TALLOC_FREE(snapshot);
	return snapshot;
}

bool
snapshot_guard(Snapshot *snapshot, Error *error)
{
	snapshot->guard = guard_start(snapshot, target_name(snapshot->server), snapshot->pq, error);
	return snapshot->guard != NULL;
}

Snapshot *
snapshot_begin(Server *server, const void *ctx, const char *name, Error *error)
{
	Snapshot *snapshot = snapshot_connect(server, ctx, error);

	if (snapshot &&
		(!pq_run(snapshot->pq,
				 name
					 ? text_format(snapshot, SNAPSHOT_BEGIN "; SET TRANSACTION SNAPSHOT '%s'", name)
					 : SNAPSHOT_BEGIN "; SELECT",
				 error) ||
		 !snapshot_guard(snapshot, error)))
		TALLOC_FREE(snapshot);
	return snapshot;
}

/* A temporary slot is the one thing that ties a snapshot to an exact position. */
static Snapshot *
import_from_slot(Server *server, const void *ctx, Pq *exporter, Position *position, Error *error)
{
	const char *slot = server_scratch_slot(exporter);

	exporter->slow_note = SERVER_SLOT_NOTE;
	if (!pq_run(exporter,
				text_format(exporter,
							"CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL %s EXPORT_SNAPSHOT", slot,
							server->plugin),
				error))
	{
		server_explain(error);
		return NULL;
	}
	*position = position_parse(pq_text(exporter, 0, 1));

	Snapshot *snapshot = snapshot_begin(server, ctx, pq_text(exporter, 0, 2), error);

	/* If the exporter has been cut off, that is why the import failed, and it is worth a retry. */
	if (!pq_run(exporter, text_format(exporter, "DROP_REPLICATION_SLOT %s", slot), error))
		TALLOC_FREE(snapshot);
	return snapshot;
}

Snapshot *
snapshot_open(Source *source, const void *ctx, Position *position, Error *error)
{
	Server *server = (Server *) source;
	Pq *exporter = pq_connect(ctx, server->config->source_url, "source", true, error);
	Snapshot *snapshot = exporter ? import_from_slot(server, ctx, exporter, position, error) : NULL;

	talloc_free(exporter);
	if (snapshot == NULL)
		error_format_outer(error, "could not take a snapshot of the source");
	return snapshot;
}
