/* What the files of the Kafka driver share. */
#ifndef DRIVERS_KAFKA_KAFKA_H
#define DRIVERS_KAFKA_KAFKA_H

#include <librdkafka/rdkafka.h>
#include <uthash.h>

#include "base/buffer.h"
#include "target/state_cache.h"

/* How long the brokers may go without answering. With two calls more, it is under 40 seconds. */
#define KAFKA_PATIENCE_MS 20000

/* For a library call that cannot be interrupted, and is repeated if it times out. */
#define KAFKA_CALL_MS 5000

#define KAFKA_KEY_TOPIC "topic/"

typedef int32_t (*KafkaPartitioner)(const rd_kafka_topic_t *topic, const void *key, size_t length,
									int32_t partitions, void *topic_opaque, void *record_opaque);

/* How far our records reach in the longest partition of a topic. One that ends sooner has lost
 * some. */
typedef struct KafkaEnd
{
	char *topic;
	bool is_known; /* an earlier release did not store it */
	int32_t partition;
	int64_t offset;
	bool is_used;	  /* by this transaction */
	bool has_receded; /* the broker has put a record before it */
	struct KafkaEnd *next_used;
	UT_hash_handle hh;
} KafkaEnd;

typedef struct KafkaUrl
{
	TextList brokers; /* sorted, each with its port */
	const char *prefix;
	TextList names; /* of librdkafka's settings */
	TextList values;
	bool schemas;
	bool tombstones;
	bool lets_expire;	/* retention=topic */
	bool trusts_header; /* unchanged=header */
	KafkaPartitioner partitioner;
	int partitions; /* these two are -1 for the broker's default */
	int replication_factor;
	int transaction_bytes;
	int transaction_timeout_ms;
} KafkaUrl;

typedef struct Kafka
{
	Target target;
	KafkaUrl url;
	const char *state_topic; /* also the applier's transactional id */
	rd_kafka_t *consumer;
	json_t *topics_met;	  /* by the producer */
	rd_kafka_t *producer; /* NULL until there is something to write */
	bool is_transactional;
	bool is_buffer; /* whose records come compressed */

	/* From the library's callbacks. */
	Error trouble; /* the last complaint about a connection */
	bool is_unreachable;
	bool is_silent; /* a wait has run out, so another would only delay the next session */
	rd_kafka_resp_err_t undelivered; /* the first failure in this transaction */
	char undelivered_topic[256];
	int64_t heard_at;	   /* of any record */
	int64_t state_written; /* the offset after our last record there */

	/* The producer's transaction, which opens with its first record. */
	bool is_producing;
	size_t produced_bytes;
	int64_t full_at;

	StateCache state; /* the state topic's keys and values, up to state_read */
	int64_t state_read;
	bool is_fresh; /* this transaction has caught up with the topic */

	KafkaEnd *ends;
	KafkaEnd *used_ends;
	int64_t audit_at; /* 0 for a connection that is not the applier's */
	int audited;	  /* how many topics of this round */

	Buffer key;
	Buffer value;
} Kafka;

typedef struct KafkaRecord
{
	const char *topic;
	int32_t partition;
	Value key;
	Value value;
	rd_kafka_headers_t *headers; /* may be NULL; producing takes them, even if it fails */
} KafkaRecord;

/* What the state holds about a table's topic. */
typedef struct KafkaTopic
{
	const char *name;
	TargetTable *table; /* NULL unless a table uses the topic now */
	int64_t revision;	/* counts the schema changes that were announced for it */
	int partitions;		/* over which keys are spread, whatever it has now; 0 until that is known */
	bool has_rows;		/* since it was made or last truncated */
	const char *source_schema;
	const char *source_table;
} KafkaTopic;

typedef struct KafkaLayout
{
	int brokers;	/* that are up */
	int partitions; /* 0 if the topic does not exist */
	int replicas;	/* of its first partition */
} KafkaLayout;

/* kafka.c: what a target and a buffer share. */
const char *kafka_identify(const void *ctx, const char *text, Error *error);
bool kafka_begin(Target *target, bool read_only, Error *error);
bool kafka_commit(Target *target, Error *error);

/* Settles what a dead applier left open, and shuts out one that has lost the lock unawares. */
MUST_CHECK bool kafka_fence(Kafka *kafka, Error *error);

/* durability.c. The first creates a buffer's topics, and fails on what the second would list. */
MUST_CHECK bool kafka_durability_prepare(Kafka *kafka, Error *error);
MUST_CHECK bool kafka_durability_check(Kafka *kafka, json_t *problems, Error *error);

/* url.c. No error quotes a value from the URL's query. */
MUST_CHECK bool kafka_url_parse(const void *ctx, const char *text, KafkaUrl *url, Error *error);

/* client.c */
rd_kafka_t *kafka_client_new(Kafka *kafka, rd_kafka_type_t type, Error *error);

/* A consumer that follows one partition for long. */
rd_kafka_t *kafka_client_new_follower(Kafka *kafka, Error *error);
bool kafka_fail(const Kafka *kafka, rd_kafka_resp_err_t code, const char *reason, Error *error);

/* After a failed call: waits a moment and returns true, if it is worth making again. */
MUST_CHECK bool kafka_retry(Kafka *kafka, rd_kafka_resp_err_t code, int64_t deadline, Error *error);

/* producer.c. Only the applier's producer has transactions, and starting it fences others. */
MUST_CHECK bool kafka_producer_start(Kafka *kafka, bool transactional, Error *error);
MUST_CHECK bool kafka_produce(Kafka *kafka, const KafkaRecord *record, Error *error);
MUST_CHECK bool kafka_producer_flush(Kafka *kafka, Error *error);
MUST_CHECK bool kafka_producer_commit(Kafka *kafka, Error *error);
MUST_CHECK bool kafka_producer_abort(Kafka *kafka, Error *error);

/* admin.c. A topic that does not exist has no partitions. */
MUST_CHECK bool kafka_count_partitions(Kafka *kafka, const char *topic, int *count, Error *error);
MUST_CHECK bool kafka_read_layout(Kafka *kafka, const char *topic, KafkaLayout *layout,
								  Error *error);

/* Creates the topic unless it exists. Settings are names and values in turn, and end with NULL. */
MUST_CHECK bool kafka_ensure_topic(Kafka *kafka, const char *topic, int partitions,
								   const char *const *settings, Error *error);

/* Adds all of the topic's settings to one object, and to the other those that it does not inherit.
 */
MUST_CHECK bool kafka_read_settings(Kafka *kafka, const char *topic, json_t *all, json_t *own,
									Error *error);
int64_t kafka_setting_number(const json_t *settings, const char *name);

/* Replaces those that it does not inherit. */
MUST_CHECK bool kafka_write_settings(Kafka *kafka, const char *topic, json_t *own, Error *error);
MUST_CHECK bool kafka_list_topics(Kafka *kafka, const void *ctx, const char *start, TextList *names,
								  Error *error);

/* Waits for the reply to an administrative request, and destroys its queue. */
rd_kafka_event_t *kafka_await_reply(Kafka *kafka, rd_kafka_queue_t *queue, Error *error);
void kafka_add_settings(const rd_kafka_ConfigResource_t *topic, json_t *all, json_t *own);

/*
 * access.c. Adds a problem for each right that the principal lacks to create, describe, read and
 * write these topics and the state topic, or to use the transactional id. It changes nothing. The
 * id is tested only if the target has a source_lock, and nobody holds that.
 */
MUST_CHECK bool kafka_check_access(Kafka *kafka, const TextList *topics, json_t *problems,
								   Error *error);
bool kafka_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);

/* audit.c. Creates a topic for events if need be, and sees to it that they do not expire. */
MUST_CHECK bool kafka_prepare_topic(Kafka *kafka, const char *topic, int partitions, Error *error);

/* Whether that would change a topic with these settings. */
bool kafka_would_override(const Kafka *kafka, const char *topic, const json_t *all,
						  const json_t *own);

/* Looks at the next few topics, or at all, and commits a note for each that has lost records. */
MUST_CHECK bool kafka_audit(Kafka *kafka, bool all, Error *error);

/* ends.c */
KafkaEnd *kafka_end_find(Kafka *kafka, const char *topic, Error *error);
void kafka_end_reset(Kafka *kafka, KafkaEnd *end, int32_t partition, int64_t offset);

/* Sets *reaches if the topic goes as far. An end that is not known is learnt, and is then not 0. */
MUST_CHECK bool kafka_end_check(Kafka *kafka, KafkaEnd *end, bool *reaches, Error *error);

/* Before a transaction's first record for the topic, this fails if the topic has lost records. */
KafkaEnd *kafka_end_use(Kafka *kafka, const char *topic, Error *error);
void kafka_end_advance(KafkaEnd *end, int32_t partition, int64_t offset);

/* Once the records have been delivered, puts the ends into the transaction's state. */
MUST_CHECK bool kafka_ends_save(Kafka *kafka, Error *error);

/* After an abort. Returns whether any has receded. */
bool kafka_ends_release(Kafka *kafka);

/* consumer.c. One try at the end of a partition, as that client's isolation level has it. */
rd_kafka_resp_err_t kafka_ask_end(rd_kafka_t *client, const char *topic, int partition,
								  int64_t *end);

/* The end is where the first open transaction starts, if there is one. */
MUST_CHECK bool kafka_stable_end(Kafka *kafka, const char *topic, int partition, int64_t *end,
								 Error *error);
MUST_CHECK bool kafka_first_offset(Kafka *kafka, const char *topic, int partition, int64_t *first,
								   Error *error);

/* Visits committed records from *offset, which it advances, to end or until visit returns false. */
typedef bool (*KafkaVisitor)(void *argument, const rd_kafka_message_t *message);
MUST_CHECK bool kafka_consume(Kafka *kafka, const char *topic, int partition, int64_t *offset,
							  int64_t end, KafkaVisitor visit, void *argument, Error *error);

/* state.c */
MUST_CHECK bool kafka_state_create(Kafka *kafka, Error *error);
MUST_CHECK bool kafka_state_check(Kafka *kafka, Error *error);
MUST_CHECK bool kafka_state_commit(Kafka *kafka, Error *error);
bool kafka_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
					  Error *error);
bool kafka_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
						  Error *error);

/* Sets *document to NULL if there is no such key. */
MUST_CHECK bool kafka_state_load(Kafka *kafka, const void *ctx, const char *key, json_t **document,
								 Error *error);
bool kafka_write_state(Target *target, const char *key, const char *value, Error *error);
char *kafka_topic_name(const void *ctx, const Kafka *kafka, const TargetTable *table);
MUST_CHECK bool kafka_topic_load(Kafka *kafka, const void *ctx, const TargetTable *name,
								 KafkaTopic *topic, Error *error);
MUST_CHECK bool kafka_topic_load_named(Kafka *kafka, const void *ctx, const char *name,
									   KafkaTopic *topic, Error *error);
MUST_CHECK bool kafka_topic_save(Kafka *kafka, const KafkaTopic *topic, Error *error);

/* steps.c */
bool kafka_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				   bool *has_rows, Error *error);
TextList kafka_render(const void *ctx, const Step *step);
bool kafka_run(Target *target, const Step *step, Error *error);

/* Makes a table's topic ready for events, and fixes its count of partitions. */
MUST_CHECK bool kafka_topic_open(Kafka *kafka, KafkaTopic *topic, Error *error);

/* events.c */
bool kafka_append(Target *target, const LogEntry *entry, Error *error);
MUST_CHECK bool kafka_send_truncate(Kafka *kafka, const KafkaTopic *topic, Error *error);

/* schema_changes.c. Either table may be NULL. */
MUST_CHECK bool kafka_announce(Kafka *kafka, const KafkaTopic *topic, const TargetTable *before,
							   const TargetTable *after, Error *error);
bool kafka_mark_gap(Target *target, const TargetTable *table, Position from, const char *reason,
					Error *error);

/* envelope.c: what the records of both kinds have in common. */
extern const char kafka_source_schema[];

/* The start of a "source" block: all that a table's records share. */
char *kafka_source_start(const void *ctx, const Kafka *kafka, const char *schema,
						 const char *table);
void kafka_add_source(Buffer *out, const Kafka *kafka, const char *start, bool is_copy);

/* The fields ts_ms, ts_us and ts_ns, each after a comma. */
void kafka_add_times(Buffer *out, int64_t time);

/* These two go around a payload. The schema is NULL if the records are to have none. */
void kafka_open_payload(Buffer *out, const char *schema);
Value kafka_close_payload(Buffer *out, const char *schema);

/* With the revision, which places a record among the schema changes of its table. */
rd_kafka_headers_t *kafka_headers_new(const KafkaTopic *topic);

#endif
