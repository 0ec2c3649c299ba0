/*
 * The Redis driver: the URL, and the names of keys.
 *
 * No two rows share a key, since the mark that ends a table's name is escaped within it, as are the
 * marks between a key's values. driftline's own keys have no such mark, or else contain "%%".
 */
#include <ctype.h>
#include <stdlib.h>

#include "base/format/digest.h"
#include "drivers/redis/redis.h"

#define DEFAULT_PORT 6379
#define DEFAULT_TEMPLATE "{table}:{key}"
#define ROW_DIGEST_LENGTH 32

static bool
parse_template(RedisAddress *address, Error *error)
{
	const char *text = address->template;
	const char *table = strstr(text, "{table}");
	const char *middle = table ? table + strlen("{table}") : "";
	const char *key = strstr(middle, "{key}");

	if (key)
	{
		address->start = text_slice(address, text, (size_t) (table - text));
		address->middle = text_slice(address, middle, (size_t) (key - middle));
		address->end = key + strlen("{key}");
	}
	if (key && key > middle && ispunct((unsigned char) *middle) && *middle != '_' &&
		!strchr(text, '%') && !strstr(middle, "{table}") && strstr(text, "{key}") == key &&
		!strstr(address->end, "{key}"))
		return true;
	error_format(error, ERROR_USAGE, "the key template of a Redis URL is ambiguous or incomplete");
	return error_hint(error, "It needs {table}, a punctuation mark other than \"_\", then {key}, "
							 "and no \"%%\": for example, ?key=shop:{table}:{key}.");
}

static bool
check_url(const Url *url, Error *error)
{
	static const char *const plain[] = {"key", NULL};
	static const char *const secure[] = {"key", "cacert", "cert", "certkey", NULL};
	const char *path = url->path ? url->path : "";

	if (!url->host || !url->host[0] || strchr(url->hosts, ',') || strlen(path) > 9 ||
		path[strspn(path, "0123456789")])
	{
		error_format(error, ERROR_USAGE, "a Redis URL needs one host, and a database's number");
		return error_hint(error, "Write redis://user:password@host:6379/0.");
	}
	if (url->user && url->user[0] && !url->password)
	{
		error_format(error, ERROR_USAGE, "a Redis URL with a user needs a password");
		return error_hint(error, "For a password alone, write redis://:password@host.");
	}
	return url_check_parameters(url, text_equal(url->scheme, "rediss") ? secure : plain, error);
}

RedisAddress *
redis_address_parse(const void *ctx, const char *text, Error *error)
{
	RedisAddress *address = NEW(ctx, RedisAddress);
	Url *url = address->url = url_parse(address, text, error);

	if (url == NULL || !check_url(url, error))
		return NULL;
	url->port = url->port ? url->port : DEFAULT_PORT;
	address->database = text_format(address, "%ld", url->path ? strtol(url->path, NULL, 10) : 0);
	address->template = url_parameter(url, "key") ? url_parameter(url, "key") : DEFAULT_TEMPLATE;
	return parse_template(address, error) ? address : NULL;
}

static void
add_escaped(Buffer *out, Value text, char mark)
{
	for (int32_t i = 0; i < text.length; i++)
		if (text.data[i] == '%' || text.data[i] == ':' || text.data[i] == mark || !text.data[i])
			buffer_format(out, "%%%02X", (unsigned char) text.data[i]);
		else
			buffer_add_byte(out, text.data[i]);
}

RedisKeys
redis_keys_of(const void *ctx, const Redis *redis, const TargetTable *table)
{
	const RedisAddress *address = redis->address;
	Buffer start = buffer_make(ctx);

	buffer_add_text(&start, address->start);
	add_escaped(&start, value_of_text(table->name), address->middle[0]);
	buffer_add_text(&start, address->middle);
	return (RedisKeys){buffer_text(&start), address->end};
}

bool
redis_keys_include(RedisKeys keys, const char *key)
{
	return text_starts_with(key, keys.start);
}

static void
add_literal_pattern(Buffer *pattern, const char *text)
{
	for (; *text; text++)
	{
		if (strchr("*?[]\\", *text))
			buffer_add_byte(pattern, '\\');
		buffer_add_byte(pattern, *text);
	}
}

char *
redis_keys_pattern(const void *ctx, RedisKeys keys)
{
	Buffer pattern = buffer_make(ctx);

	add_literal_pattern(&pattern, keys.start);
	buffer_add_byte(&pattern, '*');
	add_literal_pattern(&pattern, keys.end);
	return buffer_text(&pattern);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp((*(const TargetColumn *const *) a)->name,
				  (*(const TargetColumn *const *) b)->name);
}

char *
redis_row_digest(const void *ctx, const TargetTable *table, const Value *row)
{
	SCOPED const TargetColumn **sorted = NEW_ARRAY(ctx, const TargetColumn *, table->ncolumns);
	Buffer content = buffer_make(sorted);
	size_t count = 0;

	for (int i = 0; i < table->ncolumns; i++)
		if (row[i].length >= 0)
			sorted[count++] = &table->columns[i];
	qsort(sorted, count, sizeof(const TargetColumn *), compare_names);
	for (size_t i = 0; i < count; i++)
	{
		Value value = row[sorted[i] - table->columns];

		buffer_format(&content, "%zu:%s%d:", strlen(sorted[i]->name), sorted[i]->name,
					  (int) value.length);
		buffer_add(&content, value.data, (size_t) value.length);
	}

	Digest digest = digest_of(buffer_text(&content), content.length);

	return text_slice(ctx, digest.hex, ROW_DIGEST_LENGTH);
}

char *
redis_row_key(const void *ctx, RedisKeys keys, const TargetTable *table, const Value *row,
			  Error *error)
{
	if (table->nkey == 0)
		return text_format(ctx, "%s%s%s", keys.start, redis_row_digest(ctx, table, row), keys.end);

	Buffer key = buffer_make(ctx);

	buffer_add_text(&key, keys.start);
	for (int i = 0; i < table->nkey; i++)
	{
		int index = table_index(table, table->key[i]);

		if (row[index].length < 0)
		{
			error_format(error, ERROR_REJECTED, "a row has no value in key column \"%s\"",
						 table->columns[index].name);
			return NULL;
		}
		if (i > 0)
			buffer_add_byte(&key, ':');
		add_escaped(&key, row[index], ':');
	}
	buffer_add_text(&key, keys.end);

	/* A buffer is far larger than most keys. */
	char *exact = text_copy(ctx, buffer_text(&key));

	talloc_free(key.data);
	return exact;
}
