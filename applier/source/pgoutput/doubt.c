/*
 * A trigger reads the catalog under a snapshot, which can be older than that of the last signal.
 * That happens under REPEATABLE READ, or when two statements take no lock in common. Believing such
 * a signal would undo a change. So we call the table doubted, ask the source to describe it again,
 * and then copy it.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "model/leaves.h"
#include "source/pgoutput/pgoutput.h"
#include "source/postgres/capture.h"

static bool
sees_all_of(const char *snapshot, const char *earlier)
{
	char *at = strchr(snapshot, ':');
	const char *their_end = strchr(earlier, ':');

	if (!at || !their_end || strtoll(at + 1, &at, 10) < strtoll(their_end + 1, NULL, 10))
		return false;
	while (at[0] && at[1])
		if (outline_sees(earlier, strtoll(at + 1, &at, 10)))
			return false;
	return true;
}

bool
pgoutput_follows(const json_t *signal, int64_t xid)
{
	return xid == 0 || xid == document_integer(signal, "xid") ||
		   outline_sees(document_text(signal, "snapshot"), xid);
}

bool
pgoutput_is_fresh(const json_t *signal, const Description *known)
{
	const char *earlier = document_text(known->notes, "snapshot");
	int64_t xid = document_integer(known->notes, "xid");

	return earlier == NULL || xid == document_integer(signal, "xid") ||
		   (pgoutput_follows(signal, xid) &&
			sees_all_of(document_text(signal, "snapshot"), earlier));
}

void
pgoutput_want_look(Pgoutput *pgoutput, uint32_t oid)
{
	document_set_flag(pgoutput->doubted, text_of_number(oid).text, true);
}

void
pgoutput_doubt(Pgoutput *pgoutput, uint32_t oid)
{
	TranslatedTable *table = translator_find(&pgoutput->translator, oid);

	if (table || (table = translator_find_leaf(&pgoutput->translator, oid)))
	{
		translator_stale(&pgoutput->translator, table);
		pgoutput_want_look(pgoutput, table->oid);
	}
	pgoutput_want_look(pgoutput, oid);
}

void
pgoutput_doubt_unsure(Pgoutput *pgoutput)
{
	Translator *translator = &pgoutput->translator;

	if (!translator->recalls_unsure)
		return;
	for (const TranslatedTable *known = translator->tables; known; known = known->hh.next)
		if (leaves_are_unsure(known->description))
			pgoutput_doubt(pgoutput, known->oid);
	translator->recalls_unsure = false;
}

bool
pgoutput_await_commit(const Translator *translator, Error *error)
{
	Pq *pq = translator->server->pq;

	while (pq_query(pq, error, "SELECT FROM pg_locks WHERE transactionid = $1 AND granted",
					text_of_number(translator->begin.xid).text))
	{
		if (pq_rows(pq) == 0)
			return true;
		if (!clock_sleep(10, error))
			break;
	}
	return false;
}

bool
pgoutput_ask(Pgoutput *pgoutput, Error *error)
{
	const Translator *translator = &pgoutput->translator;
	bool ok = true;
	const char *key;
	json_t *flag;

	if (pgoutput->doubts_all && !translator->is_scratch)
		ok = pgoutput_await_commit(translator, error) &&
			 capture_look(translator->server, NULL, error);
	json_object_foreach(pgoutput->doubted, key, flag)
	{
		char list[sizeof(NumberText) + 2];

		/* In a backlog, the answer to an earlier question may be still to come. */
		if (!ok || translator->is_scratch ||
			(Position) document_integer(pgoutput->asked_at, key) > translator->begin.position)
			continue;
		snprintf(list, sizeof(list), "{%s}", key);
		ok = pgoutput_await_commit(translator, error) &&
			 pq_run(translator->server->pq, "SELECT pg_current_wal_insert_lsn() - '0/0'", error);
		document_set_integer(pgoutput->asked_at, key, pq_integer(translator->server->pq, 0, 0));
		ok = ok && capture_look(translator->server, list, error);
	}
	pgoutput->doubts_all = false;
	json_object_clear(pgoutput->doubted);
	json_object_clear(pgoutput->rewrites);
	return ok;
}
