/* The Hive driver: adding to a table's files, and reading them back with what has yet to commit. */
#include <inttypes.h>

#include "base/clock.h"
#include "drivers/hive/hive.h"

#define UNWRITTEN_BYTES ((size_t) 64 * 1024 * 1024)
#define READ_BYTES ((int64_t) 8 * 1024 * 1024)

char *
hive_files_pending(const void *ctx, const Hive *hive, const HiveTable *table, const char *name)
{
	return text_format(ctx, "%s/%s-%s", hive->pending, table->log, name);
}

/* The name is the first line's serial, which puts the files in order, and the source's position. */
static bool
flush_table(Hive *hive, HiveTable *table, Error *error)
{
	HiveGeneration *now = &table->now;
	const char *name = text_format(table, "%.*s-%016" PRIX64 ".tsv", HIVE_SERIAL_DIGITS,
								   now->unwritten.data, hive->target.cause.position);

	if (!hive->store->write(hive->store, hive_files_pending(table, hive, table, name),
							&now->unwritten, error))
		return false;
	*APPEND(table, now->pending, now->npending) = (HiveFile){name, (int64_t) now->unwritten.length};
	buffer_clear(&now->unwritten);
	return true;
}

bool
hive_files_flush(Hive *hive, Error *error)
{
	for (HiveTable *table = hive->transaction->tables; table; table = table->next)
		if (table->now.unwritten.length > 0 && !flush_table(hive, table, error))
			return false;
	hive->transaction->unwritten = 0;
	return true;
}

bool
hive_files_add(Hive *hive, HiveTable *table, HiveLine line, Error *error)
{
	HiveTransaction *transaction = hive->transaction;
	Buffer *out = &table->now.unwritten;
	size_t before = out->length;
	NumberText fresh = text_of_number(table->serial);

	line.serial = table->serial++;
	line.row = line.row.data ? line.row : value_of_text(fresh.text);
	hive_line_print(out, &line);
	table->now.lines++;
	table->is_changed = true;
	transaction->unwritten += out->length - before;
	return transaction->unwritten < UNWRITTEN_BYTES || hive_files_flush(hive, error);
}

void
hive_files_start_over(Hive *hive, HiveTable *table)
{
	hive->transaction->has_litter |= table->now.npending > 0;
	buffer_clear(&table->now.unwritten);
	table->now = (HiveGeneration){table->first_generation + 1, .unwritten = table->now.unwritten};
	table->is_changed = true;
}

static bool
refuse_files(const HiveTable *table, Error *error)
{
	error_format(error, ERROR_REJECTED,
				 "something other than driftline has changed the files in folder \"%s\"",
				 table->log);
	return error_hint(error, "Put them back, or copy the table again with \"driftline resync\".");
}

/* Those that Hive reads. */
static json_t *
list_files(Hive *hive, const void *ctx, const HiveTable *table, TextList *names, Error *error)
{
	json_t *sizes = document_object(ctx);
	const char *name;
	json_t *size;

	if (!hive->store->list(hive->store, hive_table_folder(ctx, table, table->now.number), sizes,
						   error))
		return NULL;
	json_object_foreach(sizes, name, size)
		if (name[0] != '.' && name[0] != '_')
			text_list_add(ctx, names, name);
	text_list_sort(names);
	return sizes;
}

static bool
count_files(Hive *hive, const HiveTable *table, int64_t *files, int64_t *bytes, Error *error)
{
	SCOPED void *ctx = memory_context(hive);
	TextList names = {0};
	const json_t *sizes = list_files(hive, ctx, table, &names, error);

	*files = names.count;
	*bytes = 0;
	for (int i = 0; i < names.count; i++)
		*bytes += document_integer(sizes, names.items[i]);
	return sizes != NULL;
}

bool
hive_files_check(Hive *hive, const HiveTable *table, Error *error)
{
	int64_t files;
	int64_t bytes;

	if (json_object_get(hive->counted, table->log))
		return true;

	bool ok =
		count_files(hive, table, &files, &bytes, error) &&
		((files == table->now.files && bytes == table->now.bytes) || refuse_files(table, error));

	document_set_flag(hive->counted, table->log, ok);
	return ok;
}

bool
hive_files_accept(Hive *hive, HiveTable *table, Error *error)
{
	table->is_changed = true;
	return count_files(hive, table, &table->now.files, &table->now.bytes, error);
}

typedef struct Reading
{
	Hive *hive;
	const HiveTable *table;
	const json_t *rows;
	HiveFold *fold;
	Value *fields;
	Value *fills;
	Buffer text;
} Reading;

/* Sets *taken to the length of the lines that are whole. */
static bool
take_lines(Reading *reading, const Buffer *text, size_t *taken, Error *error)
{
	int width = reading->table->nfields;
	const char *end;

	for (*taken = 0;
		 *taken < text->length && (end = memchr(text->data + *taken, '\n', text->length - *taken));
		 *taken = (size_t) (end + 1 - text->data))
	{
		HiveLine line = {.fields = reading->fields, .nfields = width};

		if (!hive_line_parse(text->data + *taken, (size_t) (end + 1 - text->data) - *taken, &line))
			return refuse_files(reading->table, error);
		if (reading->rows &&
			!json_object_getn(reading->rows, line.row.data, (size_t) line.row.length))
			continue;
		for (; line.nfields < width; line.nfields++)
			line.fields[line.nfields] = reading->fills[line.nfields];
		if (!hive_fold_add(reading->fold, &line, error))
			return false;
	}
	return true;
}

static bool
read_file(Reading *reading, const char *path, int64_t bytes, Error *error)
{
	HiveStore *store = reading->hive->store;
	Buffer *text = &reading->text;

	for (int64_t offset = 0, part; offset < bytes; offset += part)
	{
		size_t kept = text->length;
		size_t taken;

		part = bytes - offset < READ_BYTES ? bytes - offset : READ_BYTES;
		if (!clock_check_stop(error) ||
			!store->read(store, path, offset, (size_t) part, text, error))
			return false;
		if (text->length != kept + (size_t) part)
			return error_set(error, ERROR_TRANSIENT, "could not read all of \"%s\"", path);
		if (!take_lines(reading, text, &taken, error))
			return false;
		memmove(text->data, text->data + taken, text->length -= taken);

		/* Neither driftline nor Hive can have a longer line. */
		if (text->length > INT32_MAX)
			break;
	}
	return text->length == 0 || refuse_files(reading->table, error);
}

static bool
read_files(Reading *reading, Error *error)
{
	const HiveTable *table = reading->table;
	const char *folder = hive_table_folder(reading, table, table->now.number);
	TextList names = {0};
	const json_t *sizes = list_files(reading->hive, reading, table, &names, error);
	bool ok = sizes != NULL;
	size_t taken;

	for (int i = 0; ok && table->now.files > 0 && i < names.count; i++)
		ok = read_file(reading, text_format(reading, "%s/%s", folder, names.items[i]),
					   document_integer(sizes, names.items[i]), error);
	for (int i = 0; ok && i < table->now.npending; i++)
		ok = read_file(
			reading, hive_files_pending(reading, reading->hive, table, table->now.pending[i].name),
			table->now.pending[i].bytes, error);
	return ok && take_lines(reading, &table->now.unwritten, &taken, error);
}

HiveFold *
hive_files_read(Hive *hive, const void *ctx, const HiveTable *table, const json_t *rows,
				Error *error)
{
	SCOPED Reading *reading = NEW(ctx, Reading);
	HiveFold *fold = hive_fold_new(ctx, table->nfields, HIVE_FOLD_BYTES, false);

	*reading = (Reading){hive, table, rows, fold, .text = buffer_make(reading)};
	reading->fields = NEW_ARRAY(reading, Value, table->nfields);
	reading->fills = NEW_ARRAY(reading, Value, table->nfields);
	for (int i = 0; i < table->nfields; i++)
	{
		const char *fill = document_text(table->fills, text_of_number(i + 1).text);

		reading->fills[i] = value_of_text(fill ? fill : HIVE_NULL);
	}
	if (!read_files(reading, error))
		TALLOC_FREE(fold);
	return fold;
}
