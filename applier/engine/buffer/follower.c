#include "engine/buffer/follower.h"

#include <sys/param.h>

#include "base/clock.h"
#include "engine/buffer/hidden.h"

/* If the source is ahead and the buffer is silent for this long, we look for the capture. */
#define SILENCE_MS 5000

typedef struct Follower
{
	Ledger *ledger;
	Codec *codec;
	Keyring *keyring;
	int64_t epoch;
	const Position *head;
	BrokerReader *reader;

	Position from;
	Position follows; /* the next frame may follow no later transaction than the one before this */
	Position heard;
	Position told; /* the last position that has been delivered */
	int64_t heard_ms;
	bool has_begun; /* a frame of the epoch has come */
	Frame open;		/* the last piece of a transaction that has more; else its piece is 0 */

	Buffer bytes; /* what has been unpacked and not delivered: the start of one record */
	Buffer out;
} Follower;

Stream *
follower_open(const void *ctx, Ledger *ledger, Codec *codec, const Config *config, int64_t epoch,
			  const Position *head)
{
	Follower *follower = NEW(ctx, Follower);

	*follower = (Follower){ledger, codec, keyring_new(follower, config), epoch, head};
	follower->bytes = follower->out = buffer_make(follower);
	return (Stream *) follower;
}

static bool
report_gap(const Follower *follower, Error *error)
{
	error_format(error, ERROR_FAILED,
				 "the buffer lacks changes that follow position " POSITION_FORMAT,
				 POSITION_PARTS(follower->heard));
	error_format_part(error->detail, sizeof(error->detail),
					  "The topic's retention has removed them, or its brokers have lost them.");
	return error_hint(error, "Copy everything again with \"driftline resync --all\".");
}

static bool
report_new_slot(Error *error)
{
	return error_set(error, ERROR_TRANSIENT, "the capture has begun anew, with another slot");
}

bool
follower_start(Stream *stream, Position from, Error *error)
{
	Follower *follower = (Follower *) stream;
	Ledger *ledger = follower->ledger;
	int64_t offset;

	follower->from = follower->follows = follower->heard = follower->told = from;
	follower->heard_ms = clock_ms();
	if (!ledger_read(ledger, error))
		return false;
	if (ledger->head.epoch != follower->epoch)
		return report_new_slot(error);
	if (from < ledger->oldest)
		return report_gap(follower, error);

	/* The frames that told of it may have expired. */
	if (ledger->head.commit_position < from)
		follower->heard = MAX(from, ledger->head.position);
	return ledger_seek(ledger, from, &offset, error) &&
		   (follower->reader =
				ledger->pipeline.broker->open_reader(ledger->target, follower, offset, error));
}

/* Fails unless the frame is the one that has to come next. */
static bool
check_order(const Follower *follower, const Frame *frame, Error *error)
{
	const Frame *open = &follower->open;

	/* The next session's ledger says which pieces to pass over. */
	if (open->piece && frame->session != open->session)
		return error_set(error, ERROR_TRANSIENT,
						 "the capture has restarted in the middle of a large transaction");
	if (frame->follows > follower->follows ||
		(open->piece ? frame->piece != open->piece + 1 : frame->piece > 1))
		return report_gap(follower, error);
	return true;
}

/* Moves the whole records to the delivery, but for the transactions before the start. */
static bool
deliver_records(Follower *follower, bool *is_open, Error *error)
{
	Buffer *bytes = &follower->bytes;
	const char *at = bytes->data;
	const char *end = at + bytes->length;
	bool is_wanted = true;

	while (end - at >= RECORD_HEADER && record_read_32(at + 1) <= end - at - RECORD_HEADER)
	{
		const char *start = at;
		Record record;
		Begin begin;

		if (!record_next(&at, end, &record, error) ||
			(record.type == RECORD_BEGIN && !record_begin(record, &begin, error)))
			return false;
		is_wanted = record.type == RECORD_BEGIN ? begin.position >= follower->from : is_wanted;
		*is_open = record.type != RECORD_COMMIT;
		if (is_wanted && !record_is_hidden(record))
			buffer_add(&follower->out, start, (size_t) (at - start));
		else if (is_wanted && !keyring_reveal(follower->keyring, record, &follower->out, error))
			return false;
	}
	if (at == end)
		buffer_clear(bytes);
	else if (at > bytes->data)
		memmove(bytes->data, at, bytes->length = (size_t) (end - at));
	return true;
}

static bool
take_frame(Follower *follower, const Frame *frame, Value packed, Error *error)
{
	bool is_open = frame->piece > 0;

	if (!check_order(follower, frame, error))
		return false;
	if (frame->leads > follower->from && frame->leads > frame->follows)
	{
		if (!codec_unpack(follower->codec, packed, &follower->bytes))
			return error_set(error, ERROR_FAILED, "a record in the buffer cannot be decrypted") ||
				   error_hint(error,
							  "Give this file the secret with which the capture wrote it, or "
							  "copy everything again with \"driftline resync --all\".");
		if (!deliver_records(follower, &is_open, error))
			return false;
	}
	follower->open = is_open ? *frame : (Frame){0};
	if (is_open)
		return true;
	follower->follows = MAX(follower->follows, frame->leads);
	follower->heard = MAX(follower->heard, frame->until);
	return true;
}

static bool
take_message(Follower *follower, const BrokerMessage *message, Error *error)
{
	Frame frame;

	follower->heard_ms = clock_ms();
	if (!frame_parse_key(message->key, &frame))
		return true;
	if (frame.epoch != follower->epoch)
		return !follower->has_begun || report_new_slot(error);
	follower->has_begun = true;
	return frame.until <= follower->from || ledger_voids(follower->ledger, &frame) ||
		   take_frame(follower, &frame, message->value, error);
}

bool
follower_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error)
{
	Follower *follower = (Follower *) stream;
	const Broker *broker = follower->ledger->pipeline.broker;
	BrokerMessage message;

	*delivery = (Delivery){0};
	buffer_clear(&follower->out);
	while (follower->out.length == 0 && follower->heard == follower->told)
	{
		if (!broker->read(follower->reader, wait_ms, &message, error))
			return false;
		if (message.key.data == NULL)
			break;
		if (!take_message(follower, &message, error))
			return false;
	}
	if (follower->out.length > 0)
		*delivery = (Delivery){follower->out.data, follower->out.length};
	else if (follower->heard > follower->told)
		delivery->position = follower->told = follower->heard;
	else if (*follower->head > follower->heard && clock_ms() - follower->heard_ms > SILENCE_MS)
	{
		follower->heard_ms = clock_ms();
		return ledger_require_capture(follower->ledger, error);
	}
	return true;
}
