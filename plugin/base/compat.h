/*
 * The differences between the supported server versions.
 */
#ifndef DRIFTLINE_COMPAT_H
#define DRIFTLINE_COMPAT_H

#include "catalog/pg_attribute.h"
#include "catalog/pg_constraint.h"
#include "nodes/parsenodes.h"
#include "replication/logical.h"
#include "replication/message.h"
#include "replication/snapbuild.h"

#if PG_VERSION_NUM < 140000
#error "driftline needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
extern PGDLLEXPORT void _PG_output_plugin_init(OutputPluginCallbacks *callbacks);
#endif

#if PG_VERSION_NUM < 180000
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

/* Can a NOT NULL constraint be NOT VALID? */
#if PG_VERSION_NUM >= 180000
#define SERVER_HAS_INVALID_NOT_NULL true
#define compat_not_null_column(constraint) extractNotNullColumn(constraint)
#else
#define SERVER_HAS_INVALID_NOT_NULL false
#ifndef CONSTRAINT_NOTNULL
#define CONSTRAINT_NOTNULL 'n'
#endif
#define compat_not_null_column(constraint) InvalidAttrNumber
#endif

/* From 16 on, the server itself keeps a connection alive through a long transaction. */
#define SERVER_REPORTS_PROGRESS (PG_VERSION_NUM >= 160000)

#if PG_VERSION_NUM >= 170000
#define compat_change_tuple(tuple) (tuple)
#else
#define compat_change_tuple(buffer) ((buffer) ? &(buffer)->tuple : NULL)
#endif

/* The file of the catalog to which an entry of "tuplecids" refers. */
#if PG_VERSION_NUM >= 160000
#define compat_written_file(change) ((change)->data.tuplecid.locator.relNumber)
#else
#define compat_written_file(change) ((change)->data.tuplecid.node.relNode)
#endif

#if PG_VERSION_NUM >= 150000
#define compat_commit_time(txn) ((txn)->xact_time.commit_time)
#else
#define compat_commit_time(txn) ((txn)->commit_time)
#endif

static inline bool
compat_sets_expression(const AlterTableCmd *command)
{
#if PG_VERSION_NUM >= 170000
	return command->subtype == AT_SetExpression;
#else
	return false;
#endif
}

static inline void
compat_update_progress(LogicalDecodingContext *ctx, bool skipped)
{
#if PG_VERSION_NUM >= 150000
	OutputPluginUpdateProgress(ctx, skipped);
#else
	OutputPluginUpdateProgress(ctx);
#endif
}

/* How far a walsender can read just now. */
static inline XLogRecPtr
compat_wal_end(void)
{
#if PG_VERSION_NUM >= 150000
	return RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetFlushRecPtr(NULL);
#else
	return GetFlushRecPtr();
#endif
}

static inline Snapshot
compat_builder_snapshot(SnapBuild *builder)
{
#if PG_VERSION_NUM >= 160000
	return SnapBuildGetOrBuildSnapshot(builder);
#else
	return SnapBuildGetOrBuildSnapshot(builder, InvalidTransactionId);
#endif
}

static inline void
compat_log_transactional_message(const char *prefix, const char *message, size_t size)
{
#if PG_VERSION_NUM >= 170000
	LogLogicalMessage(prefix, message, size, true, false);
#else
	LogLogicalMessage(prefix, message, size, true);
#endif
}

/* Where pg_collation has the locale of a provider other than libc. */
#if PG_VERSION_NUM >= 170000
#define SERVER_LOCALE_COLUMN "colllocale"
#elif PG_VERSION_NUM >= 150000
#define SERVER_LOCALE_COLUMN "colliculocale"
#else
#define SERVER_LOCALE_COLUMN "collcollate"
#endif

#endif
