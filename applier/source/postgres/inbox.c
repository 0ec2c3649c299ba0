#include "source/postgres/inbox.h"

#define INBOX_MESSAGES 16384
#define INBOX_BYTES ((size_t) 8 * 1024 * 1024)

typedef struct Message
{
	char *data;
	int length;
	TextList *warnings;
} Message;

struct Inbox
{
	Pq *pq;
	const char *warner;
	PQnoticeReceiver usual_receiver;
	Message ring[INBOX_MESSAGES];
	size_t taken;
	size_t added;
	size_t bytes;
	bool has_ended;
	bool has_failed;
	Error failure;
	TextList *pending; /* warnings that the next message will carry */
	TextList *given;   /* those of the last message taken */
};

static int
inbox_free(Inbox *inbox)
{
	if (inbox->warner)
		PQsetNoticeReceiver(inbox->pq->conn, inbox->usual_receiver, NULL);
	for (; inbox->taken < inbox->added; inbox->taken++)
	{
		PQfreemem(inbox->ring[inbox->taken % INBOX_MESSAGES].data);
		talloc_free(inbox->ring[inbox->taken % INBOX_MESSAGES].warnings);
	}
	talloc_free(inbox->pending);
	talloc_free(inbox->given);
	return 0;
}

/* libpq calls this as it parses each notice, so a warning keeps its place among the messages. */
static void
take_notice(void *argument, const PGresult *notice)
{
	Inbox *inbox = argument;
	const char *text = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

	if (text == NULL || !text_equal(PQresultErrorField(notice, PG_DIAG_SOURCE_FILE), inbox->warner))
		return;
	if (inbox->pending == NULL)
		inbox->pending = NEW(NULL, TextList);
	if (!text_list_has(inbox->pending, text))
		text_list_add(inbox->pending, inbox->pending, text);
}

static TextList *
take_pending(Inbox *inbox)
{
	TextList *warnings = inbox->pending;

	inbox->pending = NULL;
	return warnings;
}

Inbox *
inbox_new(const void *ctx, Pq *pq, const char *warner)
{
	Inbox *inbox = NEW(ctx, Inbox);

	inbox->pq = pq;
	inbox->warner = warner;
	if (warner)
		inbox->usual_receiver = PQsetNoticeReceiver(pq->conn, take_notice, inbox);
	talloc_set_destructor(inbox, inbox_free);
	return inbox;
}

/* Returns whether a message had arrived. */
static bool
read_one(Inbox *inbox)
{
	Message message = {0};

	if (inbox->has_ended)
		return false;
	inbox->has_failed = !pq_copy_get(inbox->pq, 0, &message.data, &message.length, &inbox->failure);
	inbox->has_ended = inbox->has_failed || message.length < 0;
	if (message.length <= 0)
		return false;
	message.warnings = take_pending(inbox);
	inbox->ring[inbox->added++ % INBOX_MESSAGES] = message;
	inbox->bytes += (size_t) message.length;
	return true;
}

void
inbox_fill(Inbox *inbox)
{
	while (inbox->added - inbox->taken < INBOX_MESSAGES && inbox->bytes < INBOX_BYTES &&
		   read_one(inbox))
		;
}

char
inbox_peek(Inbox *inbox)
{
	if (inbox->taken == inbox->added && !read_one(inbox))
		return '\0';
	return inbox->ring[inbox->taken % INBOX_MESSAGES].data[0];
}

bool
inbox_get(Inbox *inbox, int wait_ms, char **data, int *length, Error *error)
{
	if (inbox->given)
		TALLOC_FREE(inbox->given);
	if (inbox->taken < inbox->added)
	{
		Message message = inbox->ring[inbox->taken++ % INBOX_MESSAGES];

		inbox->bytes -= (size_t) message.length;
		*data = message.data;
		*length = message.length;
		inbox->given = message.warnings;
		return true;
	}
	if (!inbox->has_ended)
	{
		bool ok = pq_copy_get(inbox->pq, wait_ms, data, length, error);

		inbox->given = *length > 0 ? take_pending(inbox) : NULL;
		return ok;
	}
	*length = -1;
	if (inbox->has_failed)
		*error = inbox->failure;
	return !inbox->has_failed;
}

const TextList *
inbox_warnings(const Inbox *inbox)
{
	return inbox->given;
}
