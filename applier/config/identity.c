/* What identifies a target and its settings, apart from how the file happens to be written. */
#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/document.h"
#include "config/parts.h"
#include "strategy/rules/offer.h"

#define SLOT_BYTES 63

/* With the prefix and two underscores, these fill SLOT_BYTES. */
#define PIPELINE_BYTES 20
#define TARGET_BYTES 19
#define SLOT_DIGEST_BYTES 12

static bool
is_plain(const char *name)
{
	return name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789")] == '\0';
}

static char *
sanitise(const void *ctx, const char *name, size_t longest)
{
	char *part = text_slice(ctx, name, strnlen(name, longest));

	for (char *at = part; *at; at++)
		*at = (char) (isascii(*at) && isalnum(*at) ? tolower(*at) : '_');
	return part;
}

/* A capture's plain form has one underscore, a target's two, and the other form more. */
char *
config_identity_slot(const void *ctx, const char *pipeline, const char *target)
{
	const char *name = target ? target : "";
	char *plain = text_format(ctx, "driftline_%s%s%s", pipeline, target ? "_" : "", name);

	if (is_plain(pipeline) && is_plain(name) && strlen(plain) <= SLOT_BYTES)
		return plain;

	Buffer both = buffer_make(plain);

	buffer_add(&both, pipeline, strlen(pipeline) + (target != NULL));
	buffer_add_text(&both, name);

	Digest digest = digest_of(both.data, both.length);
	char *slot = text_format(ctx, "driftline_%s_%s_%.*s", sanitise(plain, pipeline, PIPELINE_BYTES),
							 sanitise(plain, name, TARGET_BYTES), SLOT_DIGEST_BYTES, digest.hex);

	talloc_free(plain);
	return slot;
}

/* The describe functions return new references. */

static json_t *
describe_strategy(const Strategy *strategy)
{
	json_t *description = json_object();

	document_set_text(description, "preset", offer_preset_name(strategy->preset));
	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		if (strategy->options[event])
			document_set_text(description, event_name(event),
							  option_name(strategy->options[event]));
	return description;
}

static json_t *
describe_types(const TypeRules *types)
{
	json_t *description = json_object();

	for (int i = 0; i < types->count; i++)
	{
		const TypeRule *rule = &types->items[i];
		json_t *outcome = json_object();

		document_set_text(outcome, "type", rule->target);
		json_object_set_new(outcome, "replace", json_object());
		for (int r = 0; r < rule->nreplacements; r++)
			json_object_set_new(json_object_get(outcome, "replace"), rule->replacements[r].value,
								document_string(rule->replacements[r].by));
		json_object_set_new(description, rule->source, outcome);
	}
	return description;
}

static json_t *
describe_columns(const Rule *rule)
{
	json_t *description = json_object();

	for (int i = 0; i < rule->ncolumns; i++)
	{
		const ColumnRule *column = &rule->columns[i];

		json_object_set_new(
			description, column->name,
			json_pack("[s?is?]", column->rename, (int) column->mask, column->argument));
	}
	return description;
}

static json_t *
describe_transform(const Transform *transform)
{
	if (transform == NULL)
		return json_null();

	json_t *columns = json_object();

	for (int i = 0; i < transform->ncolumns; i++)
		document_set_text(columns, transform->columns[i].name, transform->columns[i].type);
	return json_pack("[so]", transform->code, columns);
}

/* What is unset stays out, so that a digest does not change when the file gains a key. */
static void
add_mode(json_t *description, const ModeSettings *settings)
{
	document_set_text(description, "mode", mode_name(settings->mode));
	for (int i = 0; i < MODE_COLUMNS; i++)
		if (settings->names[i])
			document_append(description, "mode_columns",
							json_pack("[ss]", mode_columns[i].name, settings->names[i]));
}

static json_t *
add_placement(json_t *description, const Rule *rule)
{
	document_set_texts(description, "sort_key", &rule->sort_key);
	if (rule->partition_by)
		json_object_set_new(description, "partition_by",
							json_pack("[si]", rule->partition_by, rule->partitioning));
	return description;
}

static json_t *
describe_mapping(const Rule *rule)
{
	json_t *description = memory_check(
		json_pack("{ss ss? ss? so so}", "match", rule->match, "target_schema", rule->target_schema,
				  "target_table", rule->target_table, "columns", describe_columns(rule),
				  "transform", describe_transform(rule->transform)));

	document_set_flag(description, "exclude", rule->excludes);
	document_set_text(description, "merge_by", rule->merge_by);
	add_mode(description, &rule->mode);
	return description;
}

const char *
config_identity_difference(const Rule *a, const Rule *b)
{
	static const char *const keys[] = {"target_schema", "target_table", "columns",
									   "transform",		"mode",			"mode_columns",
									   "merge_by",		"sort_key",		"partition_by"};
	json_t *first = add_placement(describe_mapping(a), a);
	json_t *second = add_placement(describe_mapping(b), b);
	const char *difference = NULL;

	for (size_t i = 0; i < LENGTH_OF(keys) && difference == NULL; i++)
	{
		const json_t *ours = json_object_get(first, keys[i]);
		const json_t *theirs = json_object_get(second, keys[i]);

		if ((ours || theirs) && !json_equal(ours, theirs))
			difference = keys[i];
	}
	json_decref(first);
	json_decref(second);
	return difference;
}

/* Takes the reference. */
static Digest
digest_description(json_t *description)
{
	char *text = memory_check(json_dumps(description, JSON_COMPACT | JSON_SORT_KEYS));
	Digest digest = digest_of(text, strlen(text));

	free(text);
	json_decref(description);
	return digest;
}

Digest
config_identity_digest(const Config *config, const TargetConfig *target)
{
	json_t *description = json_object();

	document_set_text(description, "read_mode", config->read_mode->name);
	json_object_set_new(description, "strategy", describe_strategy(&target->strategy));
	json_object_set_new(description, "types", describe_types(&config->types));
	json_object_set_new(description, "target_types", describe_types(&target->types));
	add_mode(description, &target->mode);
	for (int i = 0; i < config->nrules; i++)
	{
		json_t *rule = document_append(description, "rules", describe_mapping(&config->rules[i]));

		json_object_set_new(rule, "strategy", describe_strategy(&config->rules[i].strategy));
		if (target->capabilities->places_rows)
			add_placement(rule, &config->rules[i]);
	}
	return digest_description(description);
}

Digest
config_identity_demand(const Config *config)
{
	json_t *description = json_array();

	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		json_array_append_new(description,
							  json_pack("[sbob]", rule->match, rule->excludes,
										describe_columns(rule), rule->transform != NULL));
	return digest_description(description);
}
