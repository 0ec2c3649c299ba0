/*
 * Giving up a slot whose target is away. The target cannot be told, and the applier stores nothing,
 * so the record is a marker at the source: a physical slot that reserves no WAL. It is durable, it
 * takes the place that the slot has freed, and it needs no further privilege, even on a standby.
 */
#include "model/problem.h"
#include "source/postgres/server.h"

/*
 * A slot is inactive while its target is paused, so each applier that has claimed its target also
 * holds a shared advisory lock with this key.
 */
#define KEY_OF(slot) "hashtextextended('user of ' || " slot ", 0)"

/* What follows FROM, for the holders of that lock. */
#define USERS_OF(slot)                                                                         \
	"pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND database = (SELECT oid FROM "   \
	"pg_database WHERE datname = current_database()) AND (classid::int8 << 32 | objid::int8) " \
	"= " KEY_OF(slot)

/* What follows FROM, for the markers whose names start with $1. */
#define MARKERS "pg_replication_slots WHERE starts_with(slot_name, $1) AND restart_lsn IS NULL"

#define HANG_UP_MS "2000"

/* With sixteen digits of a position, it fills the 63 bytes of a name. */
static char *
marker_prefix(const Server *server)
{
	char *whole =
		text_format(server, "%s %" PRId64, server->slot, server->source.identity.database);
	char *prefix = text_format(server, "given_up_%.28s_%.8s_", server->slot,
							   digest_of(whole, strlen(whole)).hex);

	talloc_free(whole);
	return prefix;
}

bool
give_up_use_slot(Source *source, int64_t *user, Error *error)
{
	Server *server = (Server *) source;

	*user = server->pq->backend;
	return pq_query(server->pq, error, "SELECT pg_advisory_lock_shared(" KEY_OF("$1") ")",
					server->slot);
}

/* A stream hangs up by itself once the session beside it has ended, even if its worker is stuck. */
static bool
end_own_session(const Server *server, int64_t user, Error *error)
{
	return pq_query(server->pq, error,
					"SELECT pg_terminate_backend(min(pid), " HANG_UP_MS ") "
					"FROM " USERS_OF("$1") " HAVING bool_and(pid = $2)",
					server->slot, text_of_number(user).text);
}

/* It is one statement, so that the server finishes it even if we are killed. */
bool
give_up_slot(Source *source, int64_t user, bool *done, Error *error)
{
	Server *server = (Server *) source;
	char *prefix = marker_prefix(server);
	const char *command = text_format(
		prefix,
		"SELECT pg_drop_replication_slot(slot_name), pg_create_physical_replication_slot("
		"'%s' || lpad(to_hex((confirmed_flush_lsn - '0/0')::int8), 16, '0')) "
		"FROM pg_replication_slots WHERE slot_name = '%s' AND plugin = '%s' "
		"AND database = current_database() AND wal_status <> 'lost' "
		"AND pg_try_advisory_xact_lock(" KEY_OF("'%s'") ")",
		prefix, server->slot, server->plugin, server->slot);
	bool ok = (user == 0 || end_own_session(server, user, error)) &&
			  server_take_slot(server->pq, command, error);

	*done = ok && pq_rows(server->pq) > 0;
	talloc_free(prefix);
	return ok || text_equal(error->code, "55006") ||
		   error_wrap(error, "could not give up replication slot \"%s\"", server->slot);
}

bool
give_up_find_marker(Source *source, SlotState *state, Error *error)
{
	Pq *pq = ((Server *) source)->pq;
	char *prefix = marker_prefix((Server *) source);
	bool ok =
		pq_query(pq, error,
				 "SELECT max(('x' || right(slot_name, 16))::bit(64)::int8) FROM " MARKERS, prefix);

	state->given_up = ok && pq_text(pq, 0, 0);
	state->confirmed = (Position) pq_integer(pq, 0, 0);
	talloc_free(prefix);
	return ok;
}

bool
give_up_drop_marker(Source *source, Error *error)
{
	char *prefix = marker_prefix((Server *) source);
	bool ok = pq_query(((Server *) source)->pq, error,
					   "SELECT pg_drop_replication_slot(slot_name) FROM " MARKERS, prefix);

	talloc_free(prefix);
	return ok;
}

bool
give_up_list_strays(Source *source, json_t *problems, Error *error)
{
	const Config *config = ((Server *) source)->config;
	Pq *pq = ((Server *) source)->pq;
	TextList ours = {0};

	if (!pq_run(pq,
				"SELECT slot_name FROM pg_replication_slots s WHERE slot_name ~ '^driftline_' "
				"AND NOT active AND database = current_database() "
				"AND NOT EXISTS (SELECT FROM " USERS_OF("s.slot_name") ") ORDER BY 1",
				error))
		return false;
	for (int i = 0; i < config->ntargets; i++)
		text_list_add(pq, &ours, config->targets[i].slot);
	if (config->has_buffer)
		text_list_add(pq, &ours, config->capture->slot);
	for (int i = 0; i < pq_rows(pq); i++)
		if (!text_list_has(&ours, pq_text(pq, i, 0)))
			problem_hint(
				problem_add(problems, SEVERITY_WARNING,
							"replication slot \"%s\" retains WAL, is idle, and belongs to no "
							"target in this file",
							pq_text(pq, i, 0)),
				"A target that was renamed or removed leaves its slot behind. Unless another "
				"pipeline needs it, run at the source: SELECT pg_drop_replication_slot('%s');",
				pq_text(pq, i, 0));
	talloc_free(ours.items);
	return true;
}
