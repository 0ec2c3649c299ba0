/* The contract of what keeps a buffer: one sequence of messages, of which the oldest expire. */
#ifndef TARGET_BROKER_H
#define TARGET_BROKER_H

#include "target/target.h"

/* The broker takes any value of up to this many bytes. */
#define BROKER_MESSAGE_BYTES (600 * 1024)

typedef struct BrokerMessage
{
	Value key; /* its data is NULL if there is no message */
	Value value;
	int64_t offset;
	int64_t time; /* when it was appended, in microseconds since 1970 */
} BrokerMessage;

/* The offsets of the committed messages, which may have gaps. The end is past the last. */
typedef struct Extent
{
	int64_t first;
	int64_t end;
} Extent;

typedef struct Expiry
{
	int64_t age; /* in microseconds; negative if no message is too old */
	bool limits_size;
} Expiry;

/* It is closed by freeing it, before its target. */
typedef struct BrokerReader BrokerReader;

typedef struct Broker
{
	/* For the claim, the capture's state and "check". Its transactions cover the messages too. */
	Driver driver;

	/* The URL with only the settings that may be stored. */
	const char *(*strip_secrets)(const void *ctx, const char *url);

	bool (*append)(Target *target, Value key, Value value, Error *error);

	bool (*measure)(Target *target, Extent *extent, Error *error);
	bool (*read_expiry)(Target *target, Expiry *expiry, Error *error);

	/* Reads the first message in that range into ctx, without its value. */
	bool (*peek)(Target *target, const void *ctx, Extent range, BrokerMessage *message,
				 Error *error);

	/* A reader that expiry has overtaken goes on with the oldest. A message lasts until the next.
	 */
	BrokerReader *(*open_reader)(Target *target, const void *ctx, int64_t offset, Error *error);
	bool (*read)(BrokerReader *reader, int wait_ms, BrokerMessage *message, Error *error);

	/* For the claim's holder: whether messages that were committed are gone, other than by expiry.
	 */
	bool (*find_loss)(Target *target, bool *has_lost, Error *error);
} Broker;

#endif
