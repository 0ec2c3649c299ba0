/* Sends records, in transactions that stay well within the broker's time limit. */
#include "base/clock.h"
#include "base/failpoint.h"
#include "drivers/kafka/kafka.h"

/* A transaction's call that times out goes on in the background, and the next takes it up. */
#define SLICE_MS 1000

typedef rd_kafka_error_t *(*TransactionCall)(rd_kafka_t *producer, int timeout_ms);

static bool
fail_with(const Kafka *kafka, rd_kafka_error_t *failure, Error *error)
{
	kafka_fail(kafka, rd_kafka_error_code(failure), rd_kafka_error_string(failure), error);
	rd_kafka_error_destroy(failure);
	return false;
}

static bool
call(Kafka *kafka, TransactionCall function, const char *action, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	rd_kafka_error_t *failure;

	while ((failure = function(kafka->producer, SLICE_MS)))
	{
		rd_kafka_resp_err_t code = rd_kafka_error_code(failure);

		if (!rd_kafka_error_is_retriable(failure))
			return fail_with(kafka, failure, error) || error_wrap(error, "could not %s", action);
		rd_kafka_error_destroy(failure);
		if (!kafka_retry(kafka, code, deadline, error))
			return false;
	}
	return true;
}

bool
kafka_producer_start(Kafka *kafka, bool transactional, Error *error)
{
	kafka->is_transactional = transactional;
	kafka->producer = kafka_client_new(kafka, RD_KAFKA_PRODUCER, error);
	return kafka->producer &&
		   (!transactional ||
			call(kafka, rd_kafka_init_transactions, "start Kafka's transactional producer", error));
}

static bool
start_producing(Kafka *kafka, Error *error)
{
	rd_kafka_error_t *failure =
		kafka->is_transactional ? rd_kafka_begin_transaction(kafka->producer) : NULL;

	if (failure)
		return fail_with(kafka, failure, error) ||
			   error_wrap(error, "could not begin a Kafka transaction");
	kafka->is_producing = true;
	kafka->undelivered = RD_KAFKA_RESP_ERR_NO_ERROR;
	kafka->produced_bytes = 0;
	kafka->full_at = clock_ms() + kafka->url.transaction_timeout_ms / 6;
	return true;
}

static bool
refuse(const Kafka *kafka, rd_kafka_resp_err_t code, const char *topic, Error *error)
{
	kafka_fail(kafka, code, NULL, error);
	return error_wrap(error, "could not write to topic \"%s\"", topic);
}

static bool
check_delivered(const Kafka *kafka, Error *error)
{
	return !kafka->undelivered ||
		   refuse(kafka, kafka->undelivered, kafka->undelivered_topic, error);
}

/* The library does not always report that the brokers have gone. */
static bool
may_wait(Kafka *kafka, Error *error)
{
	kafka->is_silent = clock_ms() > kafka->heard_at + KAFKA_PATIENCE_MS;
	if (kafka->is_silent)
		return kafka_fail(kafka, RD_KAFKA_RESP_ERR__TIMED_OUT, "Kafka has stopped taking records",
						  error);
	return clock_check_stop(error) &&
		   (!kafka->is_unreachable || kafka_retry(kafka, RD_KAFKA_RESP_ERR__TRANSPORT, 0, error));
}

static rd_kafka_resp_err_t
enqueue(const Kafka *kafka, const KafkaRecord *record, KafkaEnd *end)
{
	bool has_key = record->key.length >= 0;
	bool has_value = record->value.length >= 0;
	const rd_kafka_vu_t parts[] = {
		{RD_KAFKA_VTYPE_TOPIC, {.cstr = record->topic}},
		{RD_KAFKA_VTYPE_PARTITION, {.i32 = record->partition}},
		{RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
		{RD_KAFKA_VTYPE_KEY,
		 {.mem = {(void *) record->key.data, has_key ? (size_t) record->key.length : 0}}},
		{RD_KAFKA_VTYPE_VALUE,
		 {.mem = {(void *) record->value.data, has_value ? (size_t) record->value.length : 0}}},
		{RD_KAFKA_VTYPE_OPAQUE, {.ptr = end}},
		{RD_KAFKA_VTYPE_HEADERS, {.headers = record->headers}},
	};
	rd_kafka_error_t *failure =
		rd_kafka_produceva(kafka->producer, parts, LENGTH_OF(parts) - (record->headers == NULL));
	rd_kafka_resp_err_t code = rd_kafka_error_code(failure);

	rd_kafka_error_destroy(failure);
	return code;
}

static bool
enqueue_when_room(Kafka *kafka, const KafkaRecord *record, Error *error)
{
	KafkaEnd *end = NULL;
	rd_kafka_resp_err_t code;

	if (!text_equal(record->topic, kafka->state_topic) &&
		(end = kafka_end_use(kafka, record->topic, error)) == NULL)
		return false;
	kafka->heard_at = clock_ms();
	while ((code = enqueue(kafka, record, end)) == RD_KAFKA_RESP_ERR__QUEUE_FULL)
	{
		if (rd_kafka_outq_len(kafka->producer) == 0)
		{
			error_format(error, ERROR_REJECTED, "a record is larger than the producer's queue");
			return error_hint(error, "Raise queue.buffering.max.kbytes in the target's URL.");
		}
		rd_kafka_poll(kafka->producer, CLOCK_TICK_MS);
		if (!check_delivered(kafka, error) || !may_wait(kafka, error))
			return false;
	}

	/* If an earlier record has spoilt the transaction, its report says why. */
	if (code == RD_KAFKA_RESP_ERR__STATE && !kafka_producer_flush(kafka, error))
		return false;
	return !code || refuse(kafka, code, record->topic, error);
}

/* Left to itself, the library looks a new topic up only at its next scan, up to a second later. */
static void
meet_topic(Kafka *kafka, const char *topic)
{
	const struct rd_kafka_metadata *metadata;

	if (json_object_get(kafka->topics_met, topic))
		return;
	json_object_set_new_nocheck(kafka->topics_met, topic, json_true());

	rd_kafka_topic_t *handle = rd_kafka_topic_new(kafka->producer, topic, NULL);

	if (handle == NULL)
		return;
	if (!rd_kafka_metadata(kafka->producer, 0, handle, &metadata, SLICE_MS))
		rd_kafka_metadata_destroy(metadata);
	rd_kafka_topic_destroy(handle);
}

bool
kafka_produce(Kafka *kafka, const KafkaRecord *record, Error *error)
{
	meet_topic(kafka, record->topic);
	if (!(kafka->is_producing || start_producing(kafka, error)) ||
		!enqueue_when_room(kafka, record, error))
	{
		if (record->headers)
			rd_kafka_headers_destroy(record->headers);
		return false;
	}
	kafka->produced_bytes += (size_t) (record->key.length > 0 ? record->key.length : 0) +
							 (size_t) (record->value.length > 0 ? record->value.length : 0);
	if (kafka->produced_bytes >= (size_t) kafka->url.transaction_bytes ||
		clock_ms() >= kafka->full_at)
		kafka->target.is_full = true;
	rd_kafka_poll(kafka->producer, 0);
	return true;
}

bool
kafka_producer_flush(Kafka *kafka, Error *error)
{
	if (!kafka->is_producing)
		return true;
	kafka->heard_at = clock_ms();

	/* The records behind one that was refused are never sent, but wait for the abort. */
	while (rd_kafka_flush(kafka->producer, CLOCK_TICK_MS) == RD_KAFKA_RESP_ERR__TIMED_OUT &&
		   !kafka->undelivered)
		if (!may_wait(kafka, error))
			return false;
	return check_delivered(kafka, error);
}

bool
kafka_producer_commit(Kafka *kafka, Error *error)
{
	if (!kafka_producer_flush(kafka, error))
		return false;
	if (kafka->is_producing && kafka->is_transactional)
	{
		failpoint("kafka-delivered");
		if (!call(kafka, rd_kafka_commit_transaction, "commit a Kafka transaction", error))
		{
			/* Only the next session, which reads the state, can tell whether it did commit. */
			error->kind = error->kind == ERROR_REJECTED ? ERROR_TRANSIENT : error->kind;
			return false;
		}
	}
	kafka->is_producing = false;
	return true;
}

bool
kafka_producer_abort(Kafka *kafka, Error *error)
{
	if (kafka->is_silent)
		return kafka_fail(kafka, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, error);
	if (kafka->is_producing && kafka->is_transactional &&
		!call(kafka, rd_kafka_abort_transaction, "abort a Kafka transaction", error))
		return false;
	kafka->is_producing = false;
	kafka->state_written = 0;
	return true;
}
