/* A reply of HiveServer2: it yields a result or an error, and nothing is read past its end. */
#include "drivers/hive/client/client.h"
#include "fuzz.h"

bool __wrap_hive_link_send(HiveLink *link, const Buffer *request, bool may_take_long, Error *error);
bool __wrap_hive_link_read(HiveLink *link, void *data, size_t length, Error *error);
bool __wrap_hive_link_garbled(const HiveLink *link, Error *error);

struct HiveLink
{
	const uint8_t *at;
	size_t left;
};

bool
__wrap_hive_link_send(HiveLink *link, const Buffer *request, bool may_take_long, Error *error)
{
	(void) link;
	(void) may_take_long;
	(void) error;
	return request->length > 0;
}

bool
__wrap_hive_link_garbled(const HiveLink *link, Error *error)
{
	(void) link;
	return error_set(error, ERROR_TRANSIENT, "the reply makes no sense");
}

bool
__wrap_hive_link_read(HiveLink *link, void *data, size_t length, Error *error)
{
	if (length > link->left)
		return error_set(error, ERROR_TRANSIENT, "the reply ends too soon");
	memcpy(data, link->at, length);
	link->at += length;
	link->left -= length;
	return true;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *ctx = memory_context(NULL);
	Buffer call = buffer_make(ctx);
	Error error = {0};

	thrift_start_call(&call, "FetchResults");
	REQUIRE(thrift_finish_call(ctx, &(HiveLink){data, size}, &call, false, &error) ||
			error.message[0]);
	talloc_free(ctx);
	return 0;
}
