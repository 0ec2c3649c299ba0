/* Running SQL on HiveServer2: over its Thrift protocol, or through a command of the user's. */
#ifndef DRIVERS_HIVE_CLIENT_CLIENT_H
#define DRIVERS_HIVE_CLIENT_CLIENT_H

#include "base/document.h"
#include "drivers/hive/address/address.h"

/* Gets a row's first column or, from a command, any line that it prints. It may change the text. */
typedef bool (*HiveVisitor)(void *argument, char *text, Error *error);

typedef struct HiveQuery
{
	TextList statements; /* run in order, up to the first that fails */
	HiveVisitor visit;	 /* or NULL */
	void *argument;
} HiveQuery;

/* session.c. Freeing the session closes it. */
typedef struct HiveSession HiveSession;

HiveSession *hive_session_open(const void *ctx, const HiveAddress *address, Error *error);
MUST_CHECK bool hive_session_run(HiveSession *session, const HiveQuery *query, Error *error);

/* Classifies what Hive said of a statement, and returns false. */
bool hive_refusal(const char *message, Error *error);

/* command.c */
MUST_CHECK bool hive_command_run(const char *command, const HiveQuery *query, Error *error);

/* link.c: carries a request, and then its reply. */
typedef struct HiveLink HiveLink;

HiveLink *hive_link_open(const void *ctx, const HiveAddress *address, Error *error);
MUST_CHECK bool hive_link_send(HiveLink *link, const Buffer *request, bool may_take_long,
							   Error *error);
MUST_CHECK bool hive_link_read(HiveLink *link, void *data, size_t length, Error *error);

/* For a reply that makes no sense. Returns false. */
bool hive_link_garbled(const HiveLink *link, Error *error);

/* thrift.c: the binary protocol. Each of these adds a field to the struct that is open. */
void thrift_add_number(Buffer *out, int field, int64_t number, int bytes);
void thrift_add_bytes(Buffer *out, int field, const char *data, size_t length);
void thrift_add_flag(Buffer *out, int field, bool flag);
void thrift_open_struct(Buffer *out, int field);
void thrift_close_struct(Buffer *out);

/* Starts a call whose one argument is a struct, which it leaves open. */
void thrift_start_call(Buffer *out, const char *method);

/* Sends it, and returns the result. A struct is an object, whose keys are its fields' numbers. */
json_t *thrift_finish_call(const void *ctx, HiveLink *link, Buffer *call, bool may_take_long,
						   Error *error);

/* Big-endian, as Thrift and its SASL frames have them. */
void thrift_add_integer(Buffer *out, int64_t number, int bytes);
int64_t thrift_integer_of(const unsigned char *data, int bytes);

#endif
