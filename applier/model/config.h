/* A pipeline's configuration, validated. It does not change, so workers share it. */
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include "base/format/digest.h"
#include "base/format/pattern.h"
#include "base/log.h"
#include "base/text.h"
#include "model/capabilities.h"
#include "model/mode.h"
#include "model/table.h"

typedef enum Preset
{
	PRESET_UNSET,
	PRESET_SAFE,
	PRESET_FOLLOW,
	PRESET_PAUSE,
} Preset;

/* A strategy as the file gives it. What it leaves unset comes from the level above. */
typedef struct Strategy
{
	Preset preset;
	Option options[STRATEGY_EVENTS];
} Strategy;

/* Each hides more than the one before. Those after the hash give different rows one value. */
typedef enum Mask
{
	MASK_NONE,
	MASK_HASH,
	MASK_CONSTANT,
	MASK_EXCLUDE,
} Mask;

/* A list of columns ends with an exclusion under this name, which covers all unlisted columns. */
#define UNLISTED_COLUMNS ""

typedef struct ColumnRule
{
	const char *name;
	const char *rename; /* NULL keeps the name */
	Mask mask;
	const char *argument; /* the hash's key, or the constant (NULL for SQL's NULL) */
} ColumnRule;

typedef struct ComputedColumn
{
	const char *name;
	const char *type; /* a source type, which goes through the type rules */
} ComputedColumn;

typedef struct Transform
{
	const char *origin; /* the script's file, for messages */
	int lines_before;	/* in that file, for code that is part of the configuration */
	const char *code;
	ComputedColumn *columns;
	int ncolumns;
} Transform;

typedef struct Rule
{
	const char *match;
	const Pattern *pattern;
	int line;
	Strategy strategy;
	const char *target_schema; /* templates for pattern_expand; NULL for the default */
	const char *target_table;
	ColumnRule *columns;
	int ncolumns;
	const Transform *transform; /* NULL if there is none */
	const char *cursor;			/* the column to poll by, or NULL */
	int overlap;
	TextList sort_key;
	const char *partition_by; /* a column, or NULL */
	Partitioning partitioning;
	TextList targets; /* the names of those that it is for; with none, all */
	bool excludes;
	ModeSettings mode;
	const char *merge_by; /* the column for the source table's name, or NULL */
} Rule;

typedef struct Replacement
{
	const char *value; /* in the source's text form */
	const char *by;	   /* NULL for SQL's NULL */
} Replacement;

typedef struct TypeRule
{
	const char *source; /* a source type, with or without modifiers, or a semantic type */
	const char *target; /* NULL if the rule only replaces values */
	Replacement *replacements;
	int nreplacements;
} TypeRule;

typedef struct TypeRules
{
	TypeRule *items;
	int count;
} TypeRules;

/* How much of the source's schema a target keeps in step. Each level includes the one before. */
typedef enum SchemaLevel
{
	SCHEMA_TABLES,
	SCHEMA_INDEXES,
	SCHEMA_FULL,
} SchemaLevel;

typedef struct TargetConfig
{
	const char *name;
	const char *url;
	const char *slot; /* also names this target's state */
	const Capabilities *capabilities;
	Strategy strategy;
	TypeRules types;

	/* A digest of the settings that affect this target's contents and pauses. It omits the URL. */
	Digest digest;
	Digest demand; /* of those that say what it needs from a capture: its tables and masks */
	int parallel_copies;
	int copy_rate;	   /* rows a second; 0 for no limit */
	bool holds_tables; /* pause_scope is "table" */
	SchemaLevel schema;
	ModeSettings mode;
	const struct Config *config; /* the pipeline's, with only the rules that are for this target */
} TargetConfig;

typedef struct Listen
{
	const char *host;  /* a name, or an address without brackets */
	int port;		   /* 0 for any that is free */
	const char *token; /* NULL to have one made up */

	/* Paths of PEM files. Without them the console is served on loopback only, or if plain_http. */
	const char *certificate;
	const char *key;
	bool plain_http;
} Listen;

#define LEAST_RETAINED_WAL (INT64_C(1) << 20)

typedef struct Config
{
	const char *path; /* as the user gave it */
	const char *name;
	const char *source_url;
	const ReadCapabilities *read_mode;
	int poll_interval; /* in seconds, as is the next */
	int refresh_interval;

	/* In bytes; 0 for the default, and negative for "off". See engine/pipeline/retention.h. */
	int64_t max_retained_wal;
	const char *on_pause; /* a shell command, or NULL */
	const Listen *listen; /* or NULL */
	LogFormat log_format;
	LogLevel log_level;
	TextList approvals; /* files and folders; with none, the folder of this file */
	Rule *rules;
	int nrules;
	TypeRules types;
	TargetConfig *targets;
	int ntargets;

	/*
	 * The capture is run as a target, which is the buffer. Its URL is that of "buffer", or of
	 * "former_buffer", or NULL. Its own configuration selects what any target does.
	 */
	const TargetConfig *capture;
	bool has_buffer;
	const char *buffer_secret; /* or NULL */
} Config;

static inline bool
config_is_capture(const Config *config)
{
	return config->capture && config->capture->config == config;
}

/* Whether a rule selects "schema.table", or may do so, and none excludes it. */
bool config_selects(const Config *config, const char *table);

static inline bool
rule_is_for(const Rule *rule, const TargetConfig *target)
{
	return rule->targets.count == 0 || text_list_has(&rule->targets, target->name);
}

/* Where a choice applies. */
typedef struct Scope
{
	const Config *config;
	const TargetConfig *target;
	const Rule *rule; /* NULL for the target as a whole */
} Scope;

#endif
