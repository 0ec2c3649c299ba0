/* "driftline init". It connects to nothing, since the URLs decide which options are offered. */
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/log.h"
#include "cli/command.h"
#include "config/registry.h"
#include "config/write.h"

typedef struct Pair
{
	const ReadMode *mode;
	const Driver *driver;
	Config config;
	TargetConfig target;
} Pair;

static bool
choose_mode(const void *ctx, const char *name, Pair *pair, Error *error)
{
	TextList known = {0};

	pair->mode = name ? registry_find_read_mode(name) : registry_read_modes[0];
	for (const ReadMode *const *mode = registry_read_modes; *mode; mode++)
		text_list_add(ctx, &known, (*mode)->capabilities.name);
	return pair->mode || error_set(error, ERROR_USAGE, "unknown read mode \"%s\"", name) ||
		   error_hint(error, "Choose from: %s.", text_list_join(ctx, &known, ", "));
}

static bool
choose_driver(const void *ctx, const char *url, Pair *pair, Error *error)
{
	TextList known = {0};

	pair->driver = registry_find_driver(url);
	for (const Driver *const *driver = registry_drivers; *driver; driver++)
		for (const char *const *scheme = (*driver)->schemes; *scheme; scheme++)
			text_list_add(ctx, &known, *scheme);
	return pair->driver ||
		   error_set(error, ERROR_USAGE, "the target's URL does not begin with a known scheme") ||
		   error_hint(error, "Begin it with one of: %s://.", text_list_join(ctx, &known, "://, "));
}

/* Derives a name from a URL's database or file, keeping what a slot's name allows. */
static const char *
name_from(const void *ctx, const char *place, const char *fallback)
{
	char *name = text_slice(ctx, place, strcspn(place, "?"));
	char *start = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
	char *out = name;

	for (const char *at = start; *at && *at != '.'; at++)
		if (isalnum((unsigned char) *at) || *at == '_')
			*out++ = (char) tolower((unsigned char) *at);
	*out = '\0';
	return isalpha((unsigned char) name[0]) ? name : fallback;
}

/* A URL with variables can be checked only where they are set. */
static const char *
identify(const void *ctx, const char *(*function)(const void *, const char *, Error *),
		 const char *url, const char *side, Error *error)
{
	const char *place = function(ctx, url, error);

	if (text_valid_length(url, strlen(url)) != strlen(url) || !url[0])
		error_format(error, ERROR_USAGE, "the %s's URL is empty, or is not UTF-8 text", side);
	else if (place || strstr(url, "${"))
		return place ? place : side;
	else
		error_format_outer(error, "the %s's URL is not valid", side);
	return NULL;
}

static bool
read_pair(const void *ctx, const Arguments *arguments, Pair *pair, Error *error)
{
	const char *source_url = arguments->operands.items[0];
	const char *target_url = arguments->operands.items[1];

	if (!choose_mode(ctx, arguments->read_mode, pair, error) ||
		!choose_driver(ctx, target_url, pair, error))
		return false;
	if (strstr(source_url, "://") && !text_starts_with(source_url, "postgres"))
		return error_set(error, ERROR_USAGE, "the source must be PostgreSQL") ||
			   error_hint(error, "The source's URL comes first, and begins with postgresql://.");

	const char *source = identify(ctx, pair->mode->identify, source_url, "source", error);
	const char *target =
		source ? identify(ctx, pair->driver->identify, target_url, "target", error) : NULL;

	if (target == NULL)
		return false;
	if (text_equal(source, target))
		return error_set(error, ERROR_USAGE, "the target is the source database itself");
	pair->config =
		(Config){.name = arguments->name ? arguments->name : name_from(ctx, source, "main"),
				 .source_url = source_url,
				 .read_mode = &pair->mode->capabilities};
	pair->target =
		(TargetConfig){.name = arguments->target ? arguments->target
												 : name_from(ctx, target, pair->driver->schemes[0]),
					   .url = target_url,
					   .capabilities = pair->driver->capabilities};
	return true;
}

/* Finds a password: before the @ of a URL, or in a parameter whose name ends in "password". */
static const char *
find_password(const char *url, const char *from, size_t *length)
{
	const char *authority = strstr(url, "://");
	const char *parameter = strcasestr(from, "password");

	if (authority && from == url)
	{
		const char *start = authority + strlen("://");
		const char *at = memrchr(start, '@', strcspn(start, "/?"));
		const char *colon = at ? memchr(start, ':', (size_t) (at - start)) : NULL;

		if (colon)
		{
			*length = (size_t) (at - colon - 1);
			return colon + 1;
		}
	}
	for (; parameter; parameter = strcasestr(parameter + 1, "password"))
	{
		const char *value = parameter + strlen("password");

		value += strspn(value, " ");
		if (*value++ != '=')
			continue;
		value += strspn(value, " ");

		const char *ends = authority ? "&" : *value == '\'' ? "'" : " ";

		value += *ends == '\'';
		for (*length = 0; value[*length] && !strchr(ends, value[*length]); ++*length)
			*length += !authority && value[*length] == '\\' && value[*length + 1];
		return value;
	}
	return NULL;
}

/* The URL with a variable in place of each password. Adds their names to the list. */
static const char *
hide_passwords(const void *ctx, const char *url, const char *side, TextList *variables)
{
	Buffer out = buffer_make(ctx);
	const char *from = url;
	size_t length;
	int count = 0;

	for (const char *found; (found = find_password(url, from, &length)); from = found + length)
	{
		bool is_hidden = length == 0 || text_starts_with(found, "${");
		const char *name = count ? text_format(ctx, "%s_PASSWORD%d", side, count + 1)
								 : text_format(ctx, "%s_PASSWORD", side);

		buffer_add(&out, from, (size_t) (found - from) + (is_hidden ? length : 0));
		if (is_hidden)
			continue;
		buffer_format(&out, "${%s}", name);
		text_list_add(ctx, variables, name);
		count++;
	}
	buffer_add_text(&out, from);
	return buffer_text(&out);
}

static void
add_event(Buffer *out, Scope scope, Event event)
{
	const char *chosen = option_name(offer_in_force(out->ctx, scope, event).option);
	TextList offered = {0};

	if (!offer_refusal(scope, event, OPTION_PAUSE))
		text_list_add(out->ctx, &offered, option_name(OPTION_PAUSE));
	for (const EventOption *each = event_info(event)->options; each->option; each++)
		if (!offer_refusal(scope, event, each->option))
			text_list_add(out->ctx, &offered, option_name(each->option));
	buffer_format(out, "      # %-24s# %s\n",
				  text_format(out->ctx, "%s: %s", event_name(event), chosen),
				  text_list_join(out->ctx, &offered, ", "));
}

static const char *
schema_line(const Capabilities *can)
{
	if (can->native_types)
		return "    schema: indexes    # full keeps the whole schema, and allows \"driftline cutover\"; "
			   "tables keeps no index but the key\n";
	return can->has_indexes ? "    schema: indexes    # tables keeps no index but the key\n" : "";
}

static const char *
compose(const void *ctx, const Pair *pair)
{
	Buffer out = buffer_make(ctx);

	buffer_format(
		&out,
		"# Replicates PostgreSQL to %s. ${NAME} in a value is an environment variable.\n"
		"name: %s    # with the target's name, it names the replication slot\n"
		"# listen: 8432    # a web console, metrics and a health check, on loopback\n"
		"source:\n"
		"  url: %s\n"
		"  read_mode: %s\n"
		"tables:\n"
		"  - match: '.*'    # a pattern for the whole of schema.table, as in 'public\\.orders_.*'\n"
		"targets:\n"
		"  %s:\n"
		"    url: %s\n"
		"%s"
		"    strategy:\n"
		"      preset: safe    # safe asks before it discards data; follow mirrors; pause always asks\n"
		"      # An event can have an option of its own. These are the preset's, and all that are offered:\n",
		pair->target.capabilities->name, config_write_literal(ctx, pair->config.name),
		config_write_quote(ctx, pair->config.source_url), pair->config.read_mode->name,
		config_write_quote(ctx, pair->target.name), config_write_quote(ctx, pair->target.url),
		schema_line(pair->target.capabilities));
	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		add_event(&out, (Scope){&pair->config, &pair->target}, event);
	return buffer_text(&out);
}

static bool
write_file(const void *ctx, const Arguments *arguments, const Pair *pair, bool has_passwords,
		   Error *error)
{
	const char *path = arguments->config_path;
	struct stat found;

	if (lstat(path, &found) == 0 &&
		!(S_ISREG(found.st_mode) && (arguments->force || !found.st_size)))
		return error_set(error, ERROR_USAGE, "\"%s\" already exists", path) ||
			   error_hint(error, "Name another file%s.",
						  S_ISREG(found.st_mode) ? ", or replace this one with --force" : "");
	if (!config_write_file(path, compose(ctx, pair),
						   has_passwords ? CONFIG_PRIVATE_MODE : CONFIG_SHARED_MODE, error))
		return false;
	log_info("wrote %s%s", path,
			 has_passwords ? ", which only you can read, since it holds a password" : "");
	log_info("next: driftline check -c %s", text_shell_word(ctx, path));
	return true;
}

ExitStatus
command_init(const void *ctx, const Arguments *arguments)
{
	TextList variables = {0};
	Pair pair;
	Error error;

	if (!read_pair(ctx, arguments, &pair, &error))
		return command_fail(&error);

	const char *source_url = hide_passwords(ctx, pair.config.source_url, "SOURCE", &variables);
	const char *target_url = hide_passwords(ctx, pair.target.url, "TARGET", &variables);

	if (arguments->config_path && !text_equal(arguments->config_path, "-"))
		return write_file(ctx, arguments, &pair, variables.count > 0, &error)
				   ? EXIT_DONE
				   : command_fail(&error);
	pair.config.source_url = source_url;
	pair.target.url = target_url;
	fputs(compose(ctx, &pair), stdout);
	if (variables.count > 0)
		log_warning("passwords are not printed; export %s, or have the file written with -c FILE",
					text_list_join(ctx, &variables, " and "));
	return EXIT_DONE;
}
