/*
 * Each load has a folder of its own within the pipeline's, and removes its files at once. The
 * next claim removes what a crash has left.
 */
#include "drivers/s3/loader.h"

#include <zlib.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/format/digest.h"
#include "drivers/s3/bucket.h"

/* With less than this, and fewer than bulk_rows, an INSERT is done before a COPY has started. */
#define FEWEST_BYTES ((size_t) 1024 * 1024)

/* Each file goes to one slice of the cluster, and should have a megabyte once it is compressed. */
#define FILE_BYTES ((size_t) 4 * 1024 * 1024)

/* COPY takes rows of 4 MB, in which a quotation mark counts twice. */
#define WIDEST_ROW ((size_t) 1900 * 1024)

#define GZIP_WINDOW (MAX_WBITS + 16)

static const char *const parameters[] = {BUCKET_PARAMETERS, "iam_role", NULL};

struct Depot
{
	Bucket *bucket;
	const char *role; /* NULL for the cluster's default */
};

static bool
is_ours(const char *parameter)
{
	return text_starts_with(parameter, "s3_") || text_starts_with(parameter, "iam_role=") ||
		   text_starts_with(parameter, "cacert=");
}

/* The server's part stays as it is written, since libpq has its own rules. */
static bool
open_depot(const void *ctx, const char **url, Depot **depot, Error *error)
{
	char *rest = text_copy(ctx, *url);
	const char *server = strsep(&rest, "?");
	TextList lists[2] = {0};

	*depot = NULL;
	for (const char *parameter; (parameter = strsep(&rest, "&"));)
		text_list_add(ctx, &lists[is_ours(parameter)], parameter);
	if (lists[true].count == 0)
		return true;
	*url = text_format(ctx, "%s%s%s", server, lists[false].count > 0 ? "?" : "",
					   text_list_join(ctx, &lists[false], "&"));

	const Url *ours =
		url_parse(ctx, text_format(ctx, "s3://?%s", text_list_join(ctx, &lists[true], "&")), error);

	if (ours == NULL || !url_check_parameters(ours, parameters, error))
		return false;
	*depot = NEW(ctx, Depot);
	(*depot)->role = url_parameter(ours, "iam_role");
	if (text_equal((*depot)->role, "default"))
		(*depot)->role = NULL;
	return ((*depot)->bucket = bucket_new(*depot, ours, error)) != NULL;
}

/* Pipelines of one name may share a bucket, if they lead to different databases. */
static const char *
folder_of(const void *ctx, const Warehouse *warehouse)
{
	return text_format(ctx, "%s%s-%.12s/", warehouse->depot->bucket->prefix,
					   warehouse->target.pipeline,
					   digest_of(warehouse->identity, strlen(warehouse->identity)).hex);
}

static bool
remove_all(Bucket *bucket, const TextList *keys, Error *error)
{
	for (int i = 0; i < keys->count; i++)
		if (!bucket_remove(bucket, keys->items[i], error))
			return false;
	return true;
}

static bool
look(Warehouse *warehouse, bool clears, Error *error)
{
	Bucket *bucket = warehouse->depot->bucket;

	for (;;)
	{
		SCOPED void *ctx = memory_context(warehouse);
		TextList keys;

		if (!bucket_list(bucket, ctx, folder_of(ctx, warehouse), &keys, error))
			return false;
		if (keys.count == 0 || !clears)
			return true;
		if (!remove_all(bucket, &keys, error))
			return false;
	}
}

static bool
suits(const Warehouse *warehouse, const Write *write)
{
	size_t total = 0;

	for (size_t i = 0; i < write->nrows; i++)
	{
		size_t bytes = write_row_bytes(write, i);

		if (bytes > WIDEST_ROW)
			return false;
		total += bytes;
	}
	return write->nrows >= warehouse->vendor->can->bulk_rows ||
		   (write->nrows > 1 && total >= FEWEST_BYTES);
}

static bool
has_value(const Write *write, const char *text)
{
	Value wanted = value_of_text(text);

	for (size_t row = 0; row < write->nrows; row++)
		for (int i = 0; i < write->ncolumns; i++)
			if (value_equal(write->rows[row][write->columns[i]], wanted))
				return true;
	return false;
}

/* COPY may take that text for NULL even in quotes, so it must be one that no value has. */
static const char *
choose_null(const void *ctx, const Write *write)
{
	const char *text = "driftline_null";

	while (has_value(write, text))
		text = text_format(ctx, "driftline_null_%" PRId64, clock_now());
	return text;
}

static void
add_line(Buffer *csv, const Vendor *vendor, const Write *write, const Form *forms, size_t row,
		 const char *null)
{
	for (int i = 0; i < write->ncolumns; i++)
	{
		int column = write->columns[i];
		Value value = warehouse_spell(vendor, &forms[column], write->rows[row][column]);

		buffer_add_text(csv, value.length < 0 ? null : "\"");
		for (int32_t at = 0; at < value.length; at++)
			buffer_add(csv, value.data[at] == '"' ? "\"\"" : &value.data[at],
					   value.data[at] == '"' ? 2 : 1);
		buffer_add_text(csv, value.length < 0 ? "" : "\"");
		buffer_add_byte(csv, i + 1 < write->ncolumns ? ',' : '\n');
	}
}

static void
gzip(Buffer *out, const Buffer *in)
{
	z_stream stream = {.next_in = (Bytef *) in->data, .avail_in = (uInt) in->length};

	/* With these arguments, and room for the worst case, only memory can be lacking. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL - 1,
					 Z_DEFAULT_STRATEGY) != Z_OK)
		memory_check(NULL);
	buffer_clear(out);
	stream.avail_out = (uInt) deflateBound(&stream, in->length);
	stream.next_out = (Bytef *) buffer_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	out->length = stream.total_out;
	deflateEnd(&stream);
}

/* Lists each key before its file is sent, since a request that fails may yet have been served. */
static bool
upload(Warehouse *warehouse, const void *ctx, const Write *write, const char *folder,
	   const char *null, TextList *keys, Error *error)
{
	const Form *forms = warehouse_forms(ctx, warehouse->vendor, write->table);
	Buffer csv = buffer_make(ctx);
	Buffer file = buffer_make(ctx);

	for (size_t row = 0; row < write->nrows; row++)
	{
		add_line(&csv, warehouse->vendor, write, forms, row, null);
		if (row + 1 < write->nrows && csv.length < FILE_BYTES)
			continue;
		gzip(&file, &csv);
		buffer_clear(&csv);
		text_list_add(ctx, keys, text_format(ctx, "%s%d.csv.gz", folder, keys->count));
		if (!bucket_put(warehouse->depot->bucket, keys->items[keys->count - 1], &file, error))
			return false;
	}
	failpoint("files-uploaded");
	return true;
}

/* All of COPY's own errors have one code. Those about the bucket must not be blamed on a row. */
static bool
diagnose(const Bucket *bucket, Error *error)
{
	SCOPED char *text = text_format(bucket, "%s %s", error->message, error->detail);

	if (error->kind != ERROR_REJECTED || !text_equal(error->code, "XX000") ||
		strstr(text, "load_error") || strstr(text, "nonexistent table") ||
		strstr(text, "NULL value"))
		return false;
	error->kind = strstr(text, "Status 5") || strstr(text, "S3CurlException") ? ERROR_TRANSIENT
																			  : ERROR_FAILED;
	error_format_outer(error, "Redshift could not load from bucket \"%s\"", bucket->name);
	return error_hint(error,
					  "Associate a role with the cluster that allows s3:ListBucket and "
					  "s3:GetObject there. Make it the default, or name it with iam_role=ARN.");
}

static bool
copy(Warehouse *warehouse, const Sql *sql, const Write *write, const char *folder, const char *null,
	 Error *error)
{
	const Depot *depot = warehouse->depot;
	bool is_whole;

	if (!warehouse_run(warehouse, error,
					   "COPY %T (%C) FROM %V IAM_ROLE %s REGION %V FORMAT CSV GZIP NULL AS %V "
					   "TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF",
					   write->table, write, NULL,
					   text_format(sql, "s3://%s/%s", depot->bucket->name, folder),
					   depot->role ? sql_format(sql, "%V", NULL, depot->role) : "default", NULL,
					   depot->bucket->region, NULL, null))
		return diagnose(depot->bucket, error);

	/* COPY takes whichever files it finds. */
	return warehouse_finds(
			   warehouse,
			   text_format(sql, "SELECT 1 WHERE pg_last_copy_count() = %zu", write->nrows),
			   &is_whole, error) &&
		   (is_whole ||
			error_set(error, ERROR_TRANSIENT,
					  "Redshift has not loaded the rows that were put into bucket \"%s\"",
					  depot->bucket->name));
}

static bool
load(Warehouse *warehouse, const Write *write, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	const char *folder = text_format(sql, "%s%" PRId64 "/", folder_of(sql, warehouse), clock_now());
	const char *null = choose_null(sql, write);
	TextList keys = {0};
	Error later;
	bool ok = upload(warehouse, sql, write, folder, null, &keys, error) &&
			  copy(warehouse, sql, write, folder, null, error);

	return remove_all(warehouse->depot->bucket, &keys, ok ? error : &later) && ok;
}

const Loader s3_loader = {open_depot, look, suits, load};
