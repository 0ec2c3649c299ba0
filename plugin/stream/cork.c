#include "postgres.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "stream/cork.h"

/* A transaction is in a backlog if it is this old, and this much WAL follows it. */
#define BACKLOG_MS 1000
#define BACKLOG_BYTES (256 * 1024)

static bool is_corked = false;

/* A failure costs only speed. A Unix socket has no such option. */
static void
set_cork(bool wanted)
{
#ifdef TCP_CORK
	int value = wanted;

	if (wanted != is_corked)
		(void) setsockopt(MyProcPort->sock, IPPROTO_TCP, TCP_CORK, &value, sizeof(value));
#endif
	is_corked = wanted;
}

void
cork_adjust(ReorderBufferTXN *txn)
{
	set_cork(
		TimestampDifferenceExceeds(compat_commit_time(txn), GetCurrentTimestamp(), BACKLOG_MS) &&
		compat_wal_end() > txn->end_lsn + BACKLOG_BYTES);
}

void
cork_remove(void)
{
	set_cork(false);
}
