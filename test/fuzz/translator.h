/* Feeds another plugin's messages to its translator, with a source that answers no query. */
#ifndef TRANSLATOR_H
#define TRANSLATOR_H

#include "records.h"
#include "source/translate/translator.h"

#define TABLE_OID 16384

static const char described[] =
	"{\"oid\":16384,\"schema\":\"public\",\"table\":\"t\",\"description\":{\"key\":[1],\"columns\":["
	"{\"attnum\":1,\"name\":\"id\",\"type\":\"integer\",\"type_oid\":23,\"typmod\":-1},"
	"{\"attnum\":2,\"name\":\"v\",\"type\":\"text\",\"type_oid\":25,\"typmod\":-1}],"
	"\"notes\":{\"snapshot\":\"1:1:\",\"leaves\":{\"16384\":{\"schema\":\"public\",\"name\":\"t\"}}}}}";

Stream *__wrap_stream_open(Source *source, const void *ctx, bool scratch, Error *error);
bool __wrap_pq_run(Pq *pq, const char *sql, Error *error);
bool __wrap_pq_run_with(Pq *pq, const char *sql, int count, const char *const *values,
						Error *error);

Stream *
__wrap_stream_open(Source *source, const void *ctx, bool scratch, Error *error)
{
	(void) source;
	(void) scratch;
	(void) error;
	return memory_context(ctx);
}

bool
__wrap_pq_run(Pq *pq, const char *sql, Error *error)
{
	(void) pq;
	(void) sql;
	return error_set(error, ERROR_TRANSIENT, "there is no source");
}

bool
__wrap_pq_run_with(Pq *pq, const char *sql, int count, const char *const *values, Error *error)
{
	(void) count;
	(void) values;
	return __wrap_pq_run(pq, sql, error);
}

/* The input is messages, each after a byte with its length. An error ends the stream. */
static void
translate_all(const ReadMode *mode, const uint8_t *data, size_t size)
{
	Server *server = NEW(NULL, Server);
	Error error;
	Rule rule = {.pattern = pattern_compile(server, ".*", &error)};
	Config config = {.rules = &rule, .nrules = 1};

	*server = (Server){.source.mode = mode, .config = &config, .slot = "s", .pq = NEW(server, Pq)};

	Translator *translator =
		(Translator *) mode->stream.open(&server->source, server, false, &error);
	bool ok = true;

	translator_remember(
		translator,
		description_load(server, document_parse(server, described, strlen(described)), &error));
	for (size_t at = 0; ok && at + 1 < size && data[at] > 0 && data[at] < size - at;
		 at += 1 + data[at])
	{
		char *message = fuzz_copy(data + at + 1, data[at]);

		translator->out.length = 0;
		ok = translator->translate(translator, &(Delivery){message, data[at], .written_at = at + 1},
								   &error);
		if (ok)
			fuzz_check_records(server, &translator->out);
		free(message);
	}
	talloc_free(server);
}

#endif
