/*
 * Finds the principal's rights by making requests that can have no effect: a broker authorizes a
 * request before it looks at the rest. To read the access lists takes a right that few are given.
 */
#ifndef DRIVERS_KAFKA_PROBE_H
#define DRIVERS_KAFKA_PROBE_H

#include "drivers/kafka/kafka.h"

typedef enum Right
{
	RIGHT_DESCRIBE,
	RIGHT_READ,
	RIGHT_WRITE,
	RIGHT_CREATE,
	RIGHT_DESCRIBE_CONFIGS,
	RIGHT_ALTER_CONFIGS,
	RIGHTS,
} Right;

typedef enum Answer
{
	ANSWER_NONE,
	ANSWER_GRANTED,
	ANSWER_REFUSED,
} Answer;

typedef enum Presence
{
	PRESENCE_UNKNOWN,
	PRESENCE_MISSING,
	PRESENCE_EXISTS,
} Presence;

typedef struct TopicProbe
{
	const char *name;
	bool must_keep_records; /* so that "run" would override the limits that it inherits */

	Presence presence;
	Answer answers[RIGHTS];
	json_t *own_settings; /* only if "run" would change them */
	UT_hash_handle hh;
} TopicProbe;

/*
 * Answers what it can for a hash table of topics, of which the first is the state topic. Read and
 * Write can be tested only on a topic that exists; Create and AlterConfigs are, only where needed.
 */
MUST_CHECK bool probe_topics(Kafka *kafka, TopicProbe *topics, Error *error);

/*
 * Tests Write on the transactional id. A broker that sets no limit on a transaction's time grants
 * the request, and so fences the id's producer: call this only while there is none.
 */
MUST_CHECK bool probe_transactional_id(Kafka *kafka, Answer *answer, Error *error);

#endif
