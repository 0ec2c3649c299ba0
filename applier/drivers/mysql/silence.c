/*
 * The MySQL family's driver: noticing a frozen server, or a proxy that has stopped forwarding. TCP
 * does not, and a statement may rightly wait for hours. So after a long silence we ask, over a new
 * connection, what the session is doing.
 */
#include <errmsg.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "drivers/mysql/mysql.h"

/* This, and the limits on connecting and on the question, come to less than 40 seconds. */
#define SUSPICIOUS_MS 15000
#define QUESTION_MS 10000

/* An answer may have been on its way while we asked. */
#define GRACE_MS 1000

/* Finds a row if the session has ended, or waits for us as we wait for it. */
static const char abandoned_query[] =
	"SELECT 1 FROM DUAL WHERE " MYDB_INSTANCE " = %V AND NOT EXISTS "
	"(SELECT 1 FROM information_schema.processlist WHERE id = %s AND command <> 'Sleep' "
	"AND COALESCE(state, '') NOT IN "
	"('Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client'))";

static bool
is_still_sending(const Mydb *mydb)
{
	int bytes = 0;

	return ioctl(mysql_get_socket(mydb->link), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

/* A server that refuses the connection or the question is alive, and may well be working for us. */
static bool
is_abandoned(const Mydb *mydb)
{
	SCOPED Mydb *other = NEW(NULL, Mydb);
	Error error;

	other->patience_ms = QUESTION_MS;
	if (!mydb_connect(other, mydb->url, &error))
		return other->last_error == CR_SERVER_LOST;
	if (!mydb_query(other, &error, abandoned_query, NULL, mydb->instance, mydb->session_id))
		return other->is_cut;
	return mydb_next(other) && !is_still_sending(mydb);
}

bool
mydb_bears_silence(Mydb *mydb, int *silent_ms, Error *error)
{
	struct pollfd socket = {.fd = mysql_get_socket(mydb->link), .events = POLLIN};

	if (*silent_ms < (mydb->patience_ms ? mydb->patience_ms : SUSPICIOUS_MS))
		return true;
	*silent_ms = 0;

	/* Until the session is set up, it runs nothing that could take long. */
	if (mydb->session_id && (!is_abandoned(mydb) || poll(&socket, 1, GRACE_MS) != 0))
		return true;
	error_format(error, ERROR_TRANSIENT, "it has stopped answering");
	return error_wrap(error, "lost the connection to the target");
}
