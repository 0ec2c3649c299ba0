/* The MySQL family's driver: the claim, which is a named lock where that lasts, or else a token. */
#include <mysqld_error.h>

#include "drivers/mysql/mysql.h"
#include "target/claim_token.h"
#include "target/state_table.h"

static bool
is_locked(Mydb *mydb, bool *locked, Error *error)
{
	bool ok = mydb_query(mydb, error, "SELECT 1 FROM DUAL WHERE IS_USED_LOCK(%V) IS NOT NULL", NULL,
						 mydb->claim_name);

	*locked = ok && mydb_next(mydb);
	return ok;
}

/* Leaves as the result a row for the lock's holder, if that is in the middle of a statement. */
static bool
find_busy_holder(Mydb *mydb, const char *condition, Error *error)
{
	return mydb_query(mydb, error,
					  "SELECT state FROM information_schema.processlist "
					  "WHERE id = IS_USED_LOCK(%V) AND command = 'Query' AND (%s)",
					  NULL, mydb->claim_name, condition);
}

/* The server finishes a long statement even for an applier that has been killed. */
static bool
await_statement(Error *error)
{
	return error_set(error, ERROR_TRANSIENT,
					 "the target is still running another applier's statement");
}

static bool
take_named_lock(Mydb *mydb, bool *claimed, Error *error)
{
	if (!mydb_query(mydb, error, "SELECT 1 FROM DUAL WHERE GET_LOCK(%V, 0)", NULL,
					mydb->claim_name))
		return false;
	*claimed = mydb_next(mydb) != NULL;
	return *claimed || (find_busy_holder(mydb, "time > 3", error) &&
						(!mydb_next(mydb) || await_statement(error)));
}

/* No token can hold DDL back, so mydb_run_ddl takes the named lock for each statement. */
static bool
take_source_lock(Mydb *mydb, bool *claimed, Error *error)
{
	SourceLock *lock = mydb->target.source_lock;
	bool is_altering = false;

	return lock->take(lock, claimed, error) &&
		   (!*claimed || is_locked(mydb, &is_altering, error)) &&
		   (!is_altering || await_statement(error));
}

static bool
make_state(Mydb *mydb, Error *error)
{
	if (mydb_run(mydb, "SELECT 1 FROM driftline_state LIMIT 0", error))
		return mydb_check_table(mydb, table_own(mydb, false, TABLE_STATE), error) &&
			   mydb_run(mydb, "COMMIT", error);
	return (mydb->last_error == ER_NO_SUCH_TABLE &&
			mydb_query(mydb, error, "%s CHARSET=utf8mb4 COLLATE=utf8mb4_bin%s",
					   state_table_creation(mydb, mydb->target.driver->state_table),
					   mydb->flavor->table_options)) ||
		   error_wrap(error, "could not create driftline's state at the target");
}

/* Removes the token, rolls back, and looks for it. */
static bool
check_rollback(Target *target, Error *error)
{
	const Driver *driver = target->driver;
	const char *token = target->claim_token;
	bool is_back;

	if (!driver->begin(target, false, error) ||
		!driver->write_state(target, CLAIM_TOKEN_KEY, NULL, error) ||
		!driver->rollback(target, error) || !driver->begin(target, false, error) ||
		!driver->replace_state(target, CLAIM_TOKEN_KEY, token, token, &is_back, error))
		return false;
	if (is_back)
		return driver->commit(target, error);
	error_format(error, ERROR_FAILED,
				 "the target does not roll back, so rows could not commit with their position");
	return error_hint(error, "Turn transactions on in its cluster, with transactionon=true.");
}

bool
mydb_claim(Target *target, bool *claimed, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	bool has_token = mydb->flavor->lacks_lasting_locks;

	if (!mydb_check_primary(mydb, "", error) || !mydb_check_sees_triggers(mydb, error) ||
		!(has_token ? take_source_lock : take_named_lock)(mydb, claimed, error))
		return false;
	if (!*claimed)
		return true;
	return make_state(mydb, error) &&
		   (!has_token ||
			(target->driver->begin(target, false, error) && claim_token_store(target, error) &&
			 target->driver->commit(target, error))) &&
		   (!mydb->flavor->may_lack_rollback || check_rollback(target, error));
}

bool
mydb_activity(Target *target, const void *ctx, Activity *activity, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	if (mydb->flavor->lacks_lasting_locks)
		return target_activity_at_source(target, ctx, activity, error);
	*activity = (Activity){0};

	/* A wait for a row's lock looks like any slow statement. */
	if (!is_locked(mydb, &activity->claimed, error) ||
		!find_busy_holder(mydb, "state LIKE 'Waiting for%lock' OR time > 1", error))
		return false;

	MYSQL_ROW row = mydb_next(mydb);

	if (row)
		activity->waiting =
			text_format(ctx, "a lock or a long statement (%s)", row[0] ? row[0] : "");
	return true;
}

bool
mydb_leave(Target *target, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	if ((mydb->flavor->lacks_lasting_locks &&
		 !(claim_token_remove(target, error) && mydb_run(mydb, "COMMIT", error))) ||
		!mydb_run(mydb, "SELECT 1 FROM driftline_state LIMIT 1", error))
		return mydb->last_error == ER_NO_SUCH_TABLE;
	return mydb_next(mydb) || mydb_run(mydb, "DROP TABLE driftline_state", error) ||
		   mydb->last_error == ER_TABLEACCESS_DENIED_ERROR;
}
