/* Finds, reads and extends files of approvals. */
#include "config/approvals.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "config/parts.h"
#include "config/write.h"
#include "model/answer.h"

#define SUFFIX ".approvals.yaml"
#define FORMAT_VERSION "1"
#define DATE_LENGTH 10
#define MOST_APPROVALS 10000
#define LONGEST_VALUE 1000
#define VALID_US (INT64_C(60) * 24 * 3600 * 1000000)

static const char *const entry_keys[] = {"target", "event", "table", "column", "option", "expires"};

bool
approvals_read_places(Reader *reader, const Node *node, Config *config)
{
	bool is_list = node && node->kind == NODE_LIST;

	for (int i = 0; node && i < (is_list ? node->count : 1); i++)
	{
		const char *place;

		if (!node_path(reader, is_list ? &node->children[i] : node, &place))
			return false;
		text_list_add(config, &config->approvals, place);
	}
	return true;
}

char *
approvals_path(const void *ctx, const char *migration)
{
	const char *dot = strrchr(migration, '.');
	size_t length =
		dot && strcasecmp(dot, ".sql") == 0 ? (size_t) (dot - migration) : strlen(migration);

	return text_format(ctx, "%.*s" SUFFIX, (int) length, migration);
}

static bool
is_date(const char *text)
{
	struct tm parts = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &parts);

	return rest && !*rest && strlen(text) == DATE_LENGTH;
}

static bool
read_entry(Reader *reader, const Node *node, json_t *entry)
{
	const Node *nodes[LENGTH_OF(entry_keys)];
	Field fields[LENGTH_OF(entry_keys) + 1] = {0};
	const char *written_table = NULL;
	Answer answer;

	for (size_t i = 0; i < LENGTH_OF(entry_keys); i++)
		fields[i] = (Field){entry_keys[i], &nodes[i], strstr("event table option", entry_keys[i])};
	if (!node_fields(reader, node, "an approval", fields))
		return false;
	for (size_t i = 0; i < LENGTH_OF(entry_keys); i++)
	{
		const char *text;

		if (!node_text(reader, nodes[i], &text))
			return false;
		if (text && strlen(text) > LONGEST_VALUE)
			return reader_fail(reader, nodes[i]->line,
							   "\"%s\" is longer than the limit of %d bytes", entry_keys[i],
							   LONGEST_VALUE);
		if (text_equal(entry_keys[i], "table"))
			written_table = nodes[i]->written;
		document_set_text(entry, entry_keys[i], text);
	}
	if (!answer_parse(reader->scratch, document_text(entry, "event"),
					  document_text(entry, "option"), &answer, reader->error))
		return reader_locate_error(reader, node->line);
	document_set_text(entry, "event", event_name(answer.event));
	document_set_text(entry, "option", option_name(answer.option));
	if (!strchr(document_text(entry, "table"), '.'))
		return reader_fail(reader, node->line, "the table's name lacks its schema") ||
			   error_hint(reader->error, "Write public.%s, say.", written_table);
	return !document_text(entry, "expires") || is_date(document_text(entry, "expires")) ||
		   reader_fail(reader, node->line, "\"expires\" must be a date, such as 2030-01-31");
}

/* The id outlasts a move of the folder and edits to other entries. Equal entries are numbered. */
static void
add_entry(const void *ctx, json_t *approvals, json_t *entry, const char *path, const char *real)
{
	const char *name = strrchr(real, '/') + 1;
	const char *text = text_format(ctx, "%s %s", name, document_print(ctx, entry));
	const char *stem = text_slice(ctx, digest_of(text, strlen(text)).hex, DIGEST_LENGTH / 2);
	int earlier = 0;

	for (size_t i = 0; i < json_array_size(approvals); i++)
		earlier += text_starts_with(document_text(json_array_get(approvals, i), "id"), stem);
	document_set_text(entry, "id", text_format(ctx, "%s-%d", stem, earlier));
	document_set_text(entry, "file", path);
	document_set_text(entry, "real", real);
	json_array_append(approvals, entry);
}

static bool
read_entries(Reader *reader, Buffer *bytes, json_t *entries)
{
	const Node *version;
	const Node *list;
	const Field fields[] = {{"version", &version, true}, {"approvals", &list, true}, {0}};
	Node root;

	if (!config_yaml_parse(reader, bytes, &root) || !node_fields(reader, &root, "the file", fields))
		return false;
	if (!text_equal(version->text, FORMAT_VERSION))
		return reader_fail(reader, version->line,
						   "this driftline knows only version " FORMAT_VERSION);
	if (list->kind != NODE_LIST && list->kind != NODE_NULL)
		return reader_fail(reader, list->line, "\"approvals\" must be a list") ||
			   error_hint(reader->error, "Begin each with \"- event:\".");
	for (int i = 0; i < list->count; i++)
	{
		json_array_append_new(entries, json_object());
		if (!read_entry(reader, &list->children[i], json_array_get(entries, (size_t) i)))
			return false;
	}
	return true;
}

bool
approvals_read_file(const char *path, json_t *approvals, Error *error)
{
	char real[PATH_MAX];

	if (realpath(path, real) == NULL)
		return error_set(error, ERROR_USAGE, "could not read \"%s\": %m", path);
	for (size_t i = 0; i < json_array_size(approvals); i++)
		if (document_is(json_array_get(approvals, i), "real", real))
			return true;

	void *ctx = memory_context(NULL);
	Buffer bytes = buffer_make(ctx);
	json_t *entries = document_array(ctx);
	bool ok = config_text_read_bytes(path, &bytes, error) &&
			  read_entries(&(Reader){ctx, ctx, path, .error = error}, &bytes, entries);

	if (ok && json_array_size(approvals) + json_array_size(entries) > MOST_APPROVALS)
		ok = error_set(error, ERROR_USAGE,
					   "with \"%s\" there are more than the limit of %d approvals", path,
					   MOST_APPROVALS) ||
			 error_hint(error, "Delete the files of migrations that every target has had.");
	for (size_t i = 0; ok && i < json_array_size(entries); i++)
		add_entry(ctx, approvals, json_array_get(entries, i), path, real);
	talloc_free(ctx);
	return ok;
}

static int
compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool
has_suffix(const char *name)
{
	return strlen(name) >= strlen(SUFFIX) &&
		   text_equal(strchr(name, '\0') - strlen(SUFFIX), SUFFIX);
}

/* The configuration's own folder may be anything, so only named ones are searched in depth. */
static bool
list_files(const void *ctx, const Config *config, TextList *files, Error *error)
{
	int count = config->approvals.count;
	char **places = NEW_ARRAY(ctx, char *, count + 2);
	bool ok = true;

	places[0] = dirname(text_copy(ctx, config->path));
	for (int i = 0; i < count; i++)
		places[i] = config->approvals.items[i];

	FTS *walk = memory_check(fts_open(places, FTS_LOGICAL | FTS_NOCHDIR, compare_names));

	for (FTSENT *found; (found = fts_read(walk));)
	{
		bool is_named = found->fts_level == FTS_ROOTLEVEL;
		const char *path = found->fts_path;

		if (!is_named && found->fts_info == FTS_D && (count == 0 || found->fts_name[0] == '.'))
			fts_set(walk, found, FTS_SKIP);
		else if (found->fts_info == FTS_F && (is_named || has_suffix(found->fts_name)))
			text_list_add(ctx, files, path + (text_starts_with(path, "./") ? strlen("./") : 0));
		else if (count > 0 && (found->fts_info == FTS_DNR || found->fts_info == FTS_NS))
			ok = error_set(error, ERROR_USAGE, "could not look for approvals in \"%s\": %s", path,
						   strerror(found->fts_errno));
	}
	fts_close(walk);
	return ok;
}

bool
approvals_read(const Config *config, json_t *approvals, Error *error)
{
	void *ctx = memory_context(NULL);
	TextList files = {0};
	bool ok = list_files(ctx, config, &files, error);
	Error later;

	for (int i = 0; i < files.count; i++)
		ok &= approvals_read_file(files.items[i], approvals, ok ? error : &later);
	talloc_free(ctx);
	return ok;
}

bool
approvals_are_found(const Config *config, const char *path)
{
	void *ctx = memory_context(NULL);
	TextList files = {0};
	char wanted[PATH_MAX];
	char real[PATH_MAX];
	bool found = false;
	Error ignored;

	list_files(ctx, config, &files, &ignored);
	for (int i = 0; i < files.count && !found && realpath(path, wanted); i++)
		found = realpath(files.items[i], real) && text_equal(real, wanted);
	talloc_free(ctx);
	return found;
}

static void
print_entry(Buffer *out, json_t *entry, int indent)
{
	const char *lead = "- ";

	document_set_text(
		entry, "expires",
		text_slice(out->ctx, clock_format(out->ctx, clock_now() + VALID_US), DATE_LENGTH));
	for (size_t i = 0; i < LENGTH_OF(entry_keys); i++)
		if (document_text(entry, entry_keys[i]))
		{
			buffer_format(out, "%*s%s%s: %s\n", indent, "", lead, entry_keys[i],
						  config_write_literal(out->ctx, document_text(entry, entry_keys[i])));
			lead = "  ";
		}
}

/* That of the first item of a list. */
static int
find_indent(const char *text)
{
	for (const char *line = text; line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL)
		if (text_starts_with(line + strspn(line, " "), "- "))
			return (int) strspn(line, " ");
	return 2;
}

/* The text is added to, so that the file keeps its comments. */
static bool
extend(const void *ctx, const char *path, const json_t *entries, Error *error)
{
	const char *old =
		access(path, F_OK) == 0
			? config_text_read(ctx, path, error)
			: "# Answers to what this migration would pause. A target uses each one once.\n"
			  "version: " FORMAT_VERSION "\napprovals:\n";
	Buffer out = buffer_make(ctx);

	if (old == NULL)
		return false;
	buffer_format(&out, "%s%s", old, old[0] && strchr(old, '\0')[-1] == '\n' ? "" : "\n");
	for (size_t i = 0; i < json_array_size(entries); i++)
		print_entry(&out, json_array_get(entries, i), find_indent(old));
	if (!read_entries(&(Reader){ctx, ctx, path, .error = error}, &out, document_array(ctx)))
		return error_set(error, ERROR_USAGE, "could not add to \"%s\"", path) ||
			   error_hint(error,
						  "Have it end with its \"approvals\", each of which begins with \"- \".");
	return config_write_file(path, buffer_text(&out), CONFIG_SHARED_MODE, error);
}

bool
approvals_add(const char *path, const json_t *entries, Error *error)
{
	void *ctx = memory_context(NULL);
	bool ok = extend(ctx, path, entries, error);

	talloc_free(ctx);
	return ok;
}
