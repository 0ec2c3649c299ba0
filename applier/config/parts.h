/* The steps of config_file_read, each in the file of its name. */
#ifndef CONFIG_PARTS_H
#define CONFIG_PARTS_H

#include "base/buffer.h"
#include "config/node.h"
#include "model/config.h"

MUST_CHECK bool config_text_read_bytes(const char *path, Buffer *bytes, Error *error);

/* A UTF-8 file, with plain line ends and no byte order mark. */
char *config_text_read(const void *ctx, const char *path, Error *error);

/* The one YAML document in a file's bytes, with aliases, merges and variables resolved. */
MUST_CHECK bool config_yaml_parse(Reader *reader, Buffer *bytes, Node *root);

/* Sets the node's text from what was written. */
MUST_CHECK bool config_variables_expand(Reader *reader, Node *node);

/* In those that follow, the node is NULL if the file leaves the key out. */

/* Of a target, or of a rule, whose options every target must offer. The other one is NULL. */
MUST_CHECK bool config_strategy_read(Reader *reader, const Node *node, const Config *config,
									 const TargetConfig *target, const Rule *rule,
									 Strategy *strategy);

MUST_CHECK bool config_mode_read(Reader *reader, const Node *mode, const Node *names,
								 ModeSettings *settings);

/* Refuses the node, which asks for a row mode or a merged table, if the target can have neither. */
MUST_CHECK bool config_mode_check(Reader *reader, const Node *node, const Config *config,
								  const TargetConfig *target);

MUST_CHECK bool config_placement_read(Reader *reader, const Node *sort_key,
									  const Node *partition_by, Rule *rule);

/* Needs the targets. */
MUST_CHECK bool config_rules_read(Reader *reader, const Node *node, Config *config);
MUST_CHECK bool config_transform_read(Reader *reader, const Node *node, Rule *rule);

/* Needs the rule's transform. */
MUST_CHECK bool config_columns_read(Reader *reader, const Node *node, Rule *rule);

MUST_CHECK bool config_listen_read(Reader *reader, const Node *node, Config *config);

/* Either node may be NULL. Sets *place, if there is a buffer, to its URL with no password. */
MUST_CHECK bool config_buffer_read(Reader *reader, const Node *buffer, const Node *former,
								   Config *config, TargetConfig *capture, const char **place);

/* Needs each target's own configuration and digests. */
void config_buffer_finish(const Config *config, TargetConfig *capture);

MUST_CHECK bool config_types_read(Reader *reader, const Node *node, TypeRules *types);
MUST_CHECK bool config_types_read_name(Reader *reader, const Node *node, const char **type);

/* Users' slots and stored state bear this name, so it must never change. NULL is the capture. */
char *config_identity_slot(const void *ctx, const char *pipeline, const char *target);
Digest config_identity_digest(const Config *config, const TargetConfig *target);
Digest config_identity_demand(const Config *config);

/* The key, other than "strategy", in which two rules differ; NULL if there is none. */
const char *config_identity_difference(const Rule *a, const Rule *b);

/* Refuses a key that is only for polling, if it is there and the read mode has a stream. */
MUST_CHECK bool config_needs_polling(Reader *reader, const Node *node, const Config *config);

#endif
