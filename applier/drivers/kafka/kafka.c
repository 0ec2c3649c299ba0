/* The Kafka driver: the connection, the claim and transactions. */
#include "drivers/kafka/kafka.h"

#include "base/clock.h"
#include "drivers/drivers.h"

static const Capabilities capabilities = {
	.name = "Kafka",
	.cannot = {[EVENT_RENAME_TABLE] = "a topic cannot be renamed"},
	.is_log = true,
	.notes_losses = true,
	.has_schemas = true,
	.source_types = true,
	.types = {[SEMANTIC_TEXT] = "text", [SEMANTIC_ENUM] = "enum", [SEMANTIC_ARRAY] = "text[]"},
	.parse_type = type_parse,
};

const char *
kafka_identify(const void *ctx, const char *text, Error *error)
{
	KafkaUrl url;

	if (!kafka_url_parse(ctx, text, &url, error))
		return NULL;
	return text_format(ctx, "kafka://%s/%s", text_list_join(ctx, &url.brokers, ","), url.prefix);
}

static int
kafka_close(Kafka *kafka)
{
	if (kafka->producer)
	{
		/* Left open, it would hold readers back until it timed out or the next applier came. */
		if (kafka->is_producing && kafka->is_transactional && !kafka->is_silent)
			rd_kafka_error_destroy(rd_kafka_abort_transaction(kafka->producer, KAFKA_CALL_MS));
		rd_kafka_destroy(kafka->producer);
	}
	if (kafka->consumer)
		rd_kafka_destroy(kafka->consumer);
	HASH_CLEAR(hh, kafka->ends);
	return 0;
}

static Target *
kafka_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	Kafka *kafka = NEW(ctx, Kafka);

	kafka->target = (Target){&kafka_driver, pipeline};
	kafka->state = state_cache_make(kafka);
	kafka->topics_met = document_object(kafka);
	kafka->key = buffer_make(kafka);
	kafka->value = buffer_make(kafka);
	talloc_set_destructor(kafka, kafka_close);
	if (kafka_url_parse(kafka, url, &kafka->url, error) &&
		(kafka->consumer = kafka_client_new(kafka, RD_KAFKA_CONSUMER, error)))
	{
		/* No dot, so that a subscription to "PREFIX\..*" gets only the tables' topics. */
		kafka->state_topic = text_format(kafka, "%s-%s", kafka->url.prefix, pipeline);
		return &kafka->target;
	}
	talloc_free(kafka);
	return NULL;
}

/* Once this record can be read, so can all that earlier appliers committed. */
bool
kafka_fence(Kafka *kafka, Error *error)
{
	return kafka_producer_start(kafka, true, error) &&
		   kafka_write_state(&kafka->target, "claim",
							 text_format(kafka, "{\"time\":%" PRId64 "}", clock_now()), error) &&
		   kafka_state_commit(kafka, error);
}

/* Kafka's own way to have one writer lets the newest win, so the lock comes first. */
static bool
kafka_claim(Target *target, bool *claimed, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	if (!target->source_lock->take(target->source_lock, claimed, error))
		return false;
	if (!*claimed)
		return true;
	return kafka_state_create(kafka, error) &&
		   (!target->is_applier || (kafka_fence(kafka, error) && kafka_audit(kafka, true, error)));
}

bool
kafka_begin(Target *target, bool read_only, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	(void) read_only;
	kafka->is_fresh = false;
	return kafka->audit_at == 0 || clock_ms() < kafka->audit_at || kafka_audit(kafka, false, error);
}

bool
kafka_commit(Target *target, Error *error)
{
	return kafka_state_commit((Kafka *) target, error);
}

static bool
kafka_rollback(Target *target, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	json_object_clear(kafka->state.changes);

	/* The aborted records may have taken a new topic past the old one's end, and hidden its loss.
	 */
	return kafka_producer_abort(kafka, error) &&
		   (!kafka_ends_release(kafka) || kafka_audit(kafka, true, error));
}

static bool
kafka_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument, Error *error)
{
	(void) target;
	(void) table;
	(void) visit;
	(void) argument;
	error_format(error, ERROR_FAILED, "a Kafka topic cannot be read back as a table");
	error_format_part(error->detail, sizeof(error->detail),
					  "It holds changes, and only those that its retention has left.");
	return error_hint(error, "Name another target with --target, or compare what your consumers "
							 "build with the source.");
}

const Driver kafka_driver = {
	.schemes = (const char *const[]){"kafka", NULL},
	.capabilities = &capabilities,
	.identify = kafka_identify,
	.open = kafka_open,
	.claim = kafka_claim,
	.activity = target_activity_at_source,
	.preflight = kafka_preflight,
	.begin = kafka_begin,
	.commit = kafka_commit,
	.rollback = kafka_rollback,
	.read_state = kafka_read_state,
	.write_state = kafka_write_state,
	.read_neighbors = kafka_read_neighbors,
	.inspect = kafka_inspect,
	.render = kafka_render,
	.run = kafka_run,
	.append = kafka_append,
	.mark_gap = kafka_mark_gap,
	.scan = kafka_scan,
};
