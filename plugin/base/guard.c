#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "base/guard.h"

/* A lock timeout must not decide what is decoded, and must not fail the user's DDL either. */
static bool
is_about_session(int sqlstate)
{
	return (sqlstate == ERRCODE_LOCK_NOT_AVAILABLE && HistoricSnapshotActive()) ||
		   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_OPERATOR_INTERVENTION ||
		   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_INSUFFICIENT_RESOURCES ||
		   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_TRANSACTION_ROLLBACK;
}

bool
guard_run(void (*work)(void *), void *argument)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	TransactionId in_progress = CheckXidAlive;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		work(argument);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	CheckXidAlive = in_progress; /* a rollback clears it */

	if (error == NULL)
		return true;

	/* Some of the server fails only for a transaction in progress; see streaming/retreat.h. */
	if (is_about_session(error->sqlerrcode) ||
		(TransactionIdIsValid(in_progress) && error->sqlerrcode == ERRCODE_INTERNAL_ERROR))
		ReThrowError(error);
	elog(DEBUG1, "driftline passed over an error: %s", error->message);
	return false;
}
