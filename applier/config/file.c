/* The top level of the configuration: the pipeline, its source and its targets. */
#include "config/file.h"

#include <strings.h>

#include "base/format/size.h"
#include "config/approvals.h"
#include "config/parts.h"
#include "config/registry.h"

/* The password-free, canonical form of each URL so far: the source's, then each target's. */
typedef TextList Places;

#define MAX_TARGETS 256
#define POLL_INTERVAL 5
#define REFRESH_INTERVAL 60
#define MAX_INTERVAL (7 * 24 * 60 * 60)

bool
config_needs_polling(Reader *reader, const Node *node, const Config *config)
{
	return node == NULL || config->read_mode->polls ||
		   reader_fail(reader, node->line, "read mode %s does not poll", config->read_mode->name) ||
		   error_hint(reader->error, "Leave this key out, or set read_mode to poll.");
}

static bool
read_read_mode(Reader *reader, const Node *node, const ReadMode **mode)
{
	TextList names = {0};
	int index = 0;

	for (const ReadMode *const *each = registry_read_modes; *each; each++)
		text_list_add(reader->scratch, &names, (*each)->capabilities.name);
	if (node && !node_word(reader, node, "read mode", &names, &index))
		return false;
	*mode = registry_read_modes[index];
	return true;
}

static bool
read_retention(Reader *reader, const Node *node, int64_t *bytes)
{
	const char *text;

	if (node == NULL)
		return true;
	if (node_text(reader, node, &text))
	{
		*bytes = -1;
		if (strcasecmp(text, "off") == 0)
			return true;

		const char *fault = size_parse(text, bytes);

		if (fault == NULL && *bytes >= LEAST_RETAINED_WAL)
			return true;
		reader_format(reader, node->line, "\"%s\" %s", node->key,
					  fault ? fault : "is under 1MB, which any short outage would exceed");
	}
	return error_hint(reader->error, "Write a size such as 64MB or 32GB, or off for no limit.");
}

static bool
read_source(Reader *reader, const Node *node, Config *config, Places *places)
{
	const Node *url;
	const Node *read_mode;
	const Node *poll;
	const Node *refresh;
	const Node *retention;
	const Field fields[] = {
		{"url", &url, true},
		{"read_mode", &read_mode, false},
		{"poll_interval", &poll, false},
		{"refresh_interval", &refresh, false},
		{"max_retained_wal", &retention, false},
		{0},
	};
	const ReadMode *mode;

	if (!node_fields(reader, node, "the source", fields) ||
		!node_text(reader, url, &config->source_url) || !read_read_mode(reader, read_mode, &mode))
		return false;
	config->read_mode = &mode->capabilities;
	config->poll_interval = POLL_INTERVAL;
	config->refresh_interval = REFRESH_INTERVAL;
	if (!config_needs_polling(reader, poll ? poll : refresh, config) ||
		!node_count(reader, poll, MAX_INTERVAL, &config->poll_interval) ||
		!node_count(reader, refresh, MAX_INTERVAL, &config->refresh_interval) ||
		!read_retention(reader, retention, &config->max_retained_wal))
		return false;

	const char *place = mode->identify(reader->scratch, config->source_url, reader->error);

	if (place == NULL)
		return reader_locate_error(reader, url->line);
	text_list_add(reader->scratch, places, place);
	return true;
}

static bool
refuse_scheme(Reader *reader, const Node *url)
{
	size_t length = strcspn(url->written, ":$");
	TextList schemes = {0};

	for (const Driver *const *driver = registry_drivers; *driver; driver++)
		for (const char *const *scheme = (*driver)->schemes; *scheme; scheme++)
			text_list_add(reader->scratch, &schemes, *scheme);
	if (text_starts_with(url->written + length, "://"))
		return reader_unknown(reader, url->line, "URL scheme",
							  text_slice(reader->scratch, url->written, length), &schemes);
	return reader_fail(reader, url->line, "the URL does not begin with a known scheme") ||
		   error_hint(reader->error, "Begin it with one of: %s://.",
					  text_list_join(reader->scratch, &schemes, "://, "));
}

static bool
check_place(Reader *reader, int line, const Config *config, const Places *places, const char *place)
{
	const char *name = config->targets[config->ntargets - 1].name;

	if (text_equal(places->items[0], place))
		return reader_fail(reader, line, "target \"%s\" is the source database itself", name);
	for (int i = 1; i < places->count; i++)
		if (text_equal(places->items[i], place))
			return reader_fail(reader, line, "targets \"%s\" and \"%s\" are the same database",
							   config->targets[i - 1].name, name);
	return true;
}

static bool
read_target_url(Reader *reader, const Node *url, const Config *config, TargetConfig *target,
				Places *places)
{
	if (!node_text(reader, url, &target->url))
		return false;

	const Driver *driver = registry_find_driver(target->url);

	if (driver == NULL)
		return refuse_scheme(reader, url);
	target->capabilities = driver->capabilities;

	const char *place = driver->identify(reader->scratch, target->url, reader->error);

	if (place == NULL)
		return reader_locate_error(reader, url->line);
	if (!check_place(reader, url->line, config, places, place))
		return false;
	text_list_add(reader->scratch, places, place);
	return true;
}

static bool
read_pause_scope(Reader *reader, const Node *node, TargetConfig *target)
{
	TextList scopes = {0};
	int index = 0;

	text_list_add(reader->scratch, &scopes, "target");
	text_list_add(reader->scratch, &scopes, "table");
	if (node && !node_word(reader, node, "pause_scope", &scopes, &index))
		return false;
	target->holds_tables = index == 1;
	return true;
}

static bool
read_schema_level(Reader *reader, const Node *node, TargetConfig *target)
{
	const Capabilities *can = target->capabilities;
	SchemaLevel most = can->native_types  ? SCHEMA_FULL
					   : can->has_indexes ? SCHEMA_INDEXES
										  : SCHEMA_TABLES;
	TextList levels = {0};
	int index = SCHEMA_TABLES;

	text_list_add(reader->scratch, &levels, "tables");
	text_list_add(reader->scratch, &levels, "indexes");
	text_list_add(reader->scratch, &levels, "full");
	if (node == NULL)
		return true;
	if (!node_word(reader, node, "schema", &levels, &index))
		return false;
	target->schema = (SchemaLevel) index;
	return target->schema <= most ||
		   reader_fail(reader, node->line, "a %s target cannot have \"schema: %s\"", can->name,
					   levels.items[index]) ||
		   error_hint(reader->error, "%s. Write \"schema: %s\".",
					  index == SCHEMA_FULL ? "That takes PostgreSQL" : "It has no indexes",
					  levels.items[most]);
}

static bool
read_target(Reader *reader, const Node *node, Config *config, Places *places)
{
	const Node *url;
	const Node *strategy;
	const Node *types;
	const Node *parallel;
	const Node *rate;
	const Node *scope;
	const Node *schema;
	const Node *mode;
	const Node *mode_names;
	const Field fields[] = {
		{"url", &url, true},
		{"strategy", &strategy, false},
		{"types", &types, false},
		{"parallel_copies", &parallel, false},
		{"copy_rate", &rate, false},
		{"pause_scope", &scope, false},
		{"schema", &schema, false},
		{"mode", &mode, false},
		{"mode_columns", &mode_names, false},
		{0},
	};
	const char *what =
		text_format(reader->scratch, "target \"%s\"", reader_show(reader, node->key));
	TargetConfig *target = APPEND(reader->ctx, config->targets, config->ntargets);

	target->name = text_copy(reader->ctx, node->key);
	target->slot = config_identity_slot(reader->ctx, config->name, target->name);
	target->parallel_copies = 4;
	return node_fields(reader, node, what, fields) &&
		   read_target_url(reader, url, config, target, places) &&
		   node_count(reader, parallel, 64, &target->parallel_copies) &&
		   node_count(reader, rate, 1000000000, &target->copy_rate) &&
		   read_pause_scope(reader, scope, target) && read_schema_level(reader, schema, target) &&
		   config_mode_read(reader, mode, mode_names, &target->mode) &&
		   (target->mode.mode <= MODE_MIRROR || config_mode_check(reader, mode, config, target)) &&
		   config_strategy_read(reader, strategy, config, target, NULL, &target->strategy) &&
		   config_types_read(reader, types, &target->types);
}

static bool
read_targets(Reader *reader, const Node *node, Config *config, Places *places)
{
	static const char hint[] = "Give each target a name, as in "
							   "\"targets: {reports: {url: 'sqlite:///data/reports.db'}}\".";

	if (!node_map(reader, node, "names to targets"))
		return error_hint(reader->error, "%s", hint);
	if (node->count > MAX_TARGETS)
		return reader_fail(reader, node->line, "there are more than the limit of %d targets",
						   MAX_TARGETS) ||
			   error_hint(reader->error, "Split them over several pipelines.");
	if (node->count == 0)
		return reader_fail(reader, node->line, "there are no targets") ||
			   error_hint(reader->error, "%s", hint);
	for (int i = 0; i < node->count; i++)
	{
		if (node->children[i].kind == NODE_TEXT && text_equal(node->children[i].key, "url"))
			return reader_fail(reader, node->children[i].line, "the target has no name") ||
				   error_hint(reader->error, "%s", hint);
		if (!read_target(reader, &node->children[i], config, places))
			return false;
	}
	return true;
}

static bool
read_log_format(Reader *reader, const Node *node, Config *config)
{
	const char *name;

	return node_text(reader, node, &name) &&
		   (!name || log_parse_format(name, &config->log_format) ||
			reader_fail(reader, node->line, "\"log_format\" must be text or json"));
}

static bool
read_log_level(Reader *reader, const Node *node, Config *config)
{
	const char *name;

	return node_text(reader, node, &name) &&
		   (!name || log_parse_level(name, &config->log_level) ||
			reader_fail(reader, node->line, "\"log_level\" must be info or debug"));
}

/* Keys that begin with "x-" are the user's own: a place for anchors. */
static void
remove_extension_keys(Node *root)
{
	int kept = 0;

	for (int i = 0; root->kind == NODE_MAP && i < root->count; i++)
		if (!text_starts_with(root->children[i].key, "x-"))
			root->children[kept++] = root->children[i];
	root->count = kept;
}

static bool
read_pipeline(Reader *reader, Node *root, Config *config, TargetConfig *capture)
{
	const Node *name;
	const Node *source;
	const Node *buffer;
	const Node *former_buffer;
	const Node *on_pause;
	const Node *listen;
	const Node *log_format;
	const Node *log_level;
	const Node *approvals;
	const Node *tables;
	const Node *types;
	const Node *targets;
	const Field fields[] = {
		{"name", &name, true},
		{"source", &source, true},
		{"buffer", &buffer, false},
		{"former_buffer", &former_buffer, false},
		{"on_pause", &on_pause, false},
		{"listen", &listen, false},
		{"log_format", &log_format, false},
		{"log_level", &log_level, false},
		{"approvals", &approvals, false},
		{"tables", &tables, false},
		{"types", &types, false},
		{"targets", &targets, true},
		{0},
	};
	Places places = {0};
	const char *topic = NULL;

	if (root->kind == NODE_NULL)
		return reader_fail(reader, 1, "the file is empty") ||
			   error_hint(reader->error, "It needs \"name\", \"source\" and \"targets\".");
	remove_extension_keys(root);
	return node_fields(reader, root, "the configuration", fields) &&
		   node_text(reader, name, &config->name) && read_source(reader, source, config, &places) &&
		   config_buffer_read(reader, buffer, former_buffer, config, capture, &topic) &&
		   node_text(reader, on_pause, &config->on_pause) &&
		   config_listen_read(reader, listen, config) &&
		   read_log_format(reader, log_format, config) &&
		   read_log_level(reader, log_level, config) &&
		   config_types_read(reader, types, &config->types) &&
		   read_targets(reader, targets, config, &places) &&
		   (!buffer || !text_list_has(&places, topic) ||
			reader_fail(reader, buffer->line, "the buffer's topic is also a target's") ||
			error_hint(reader->error, "Give the buffer a topic of another name.")) &&
		   config_rules_read(reader, tables, config) &&
		   approvals_read_places(reader, approvals, config);
}

static const Config *
narrow_to_target(const Config *config, const TargetConfig *target)
{
	Config *narrow = NEW(config, Config);

	*narrow = *config;
	narrow->rules = NULL;
	narrow->nrules = 0;
	for (int i = 0; i < config->nrules; i++)
		if (rule_is_for(&config->rules[i], target))
			*APPEND(narrow, narrow->rules, narrow->nrules) = config->rules[i];
	return narrow;
}

Config *
config_file_read(const void *ctx, const char *path, Error *error)
{
	Config *config = NEW(ctx, Config);
	TargetConfig *capture = NEW(config, TargetConfig);
	void *scratch = memory_context(config);
	Reader reader = {.ctx = config, .scratch = scratch, .path = path, .error = error};
	Buffer bytes = buffer_make(scratch);
	Node root;

	config->path = text_copy(config, path);
	if (!config_text_read_bytes(path, &bytes, error) ||
		!config_yaml_parse(&reader, &bytes, &root) ||
		!read_pipeline(&reader, &root, config, capture))
	{
		talloc_free(config);
		return NULL;
	}
	for (TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
	{
		target->config = narrow_to_target(config, target);
		target->digest = config_identity_digest(target->config, target);
		target->demand = config_identity_demand(target->config);
	}
	config_buffer_finish(config, capture);
	talloc_free(scratch);
	return config;
}
