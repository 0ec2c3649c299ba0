/* The keys "buffer" and "former_buffer", and the capture's own configuration. */
#include "config/parts.h"
#include "config/registry.h"

#define CAPTURE_NAME "(capture)"

static bool
read_url(Reader *reader, const Node *node, TargetConfig *capture, const char **place)
{
	if (!node_text(reader, node, &capture->url))
		return false;
	if (registry_broker == NULL)
		return reader_fail(reader, node->line, "this driftline was built without Kafka") ||
			   error_hint(reader->error,
						  "Install librdkafka's development files, and build again.");
	if (registry_find_driver(capture->url) == NULL ||
		!text_equal(registry_find_driver(capture->url)->schemes[0],
					registry_broker->driver.schemes[0]))
		return reader_fail(reader, node->line, "a buffer must be a Kafka topic") ||
			   error_hint(reader->error, "Write it as kafka://broker:9092/topic.");
	*place = registry_broker->driver.identify(reader->scratch, capture->url, reader->error);
	return *place || reader_locate_error(reader, node->line);
}

bool
config_buffer_read(Reader *reader, const Node *buffer, const Node *former, Config *config,
				   TargetConfig *capture, const char **place)
{
	const Node *url = buffer ? buffer : former;
	const Node *secret = NULL;
	const Field fields[] = {{"url", &url, true}, {"secret", &secret, false}, {0}};

	*capture = (TargetConfig){
		.name = CAPTURE_NAME,
		.slot = config_identity_slot(reader->ctx, config->name, NULL),
		.capabilities = registry_broker ? registry_broker->driver.capabilities : NULL,
	};
	config->capture = capture;
	config->has_buffer = buffer != NULL;
	if (url == NULL)
		return true;
	if (buffer && former)
		return reader_fail(reader, former->line, "there is both a buffer and a former one") ||
			   error_hint(reader->error, "To change buffers, first run without any until every "
										 "target has a slot of its own again.");
	if (buffer && config->read_mode->polls)
		return reader_fail(reader, buffer->line, "read mode %s has no stream to put into a buffer",
						   config->read_mode->name) ||
			   error_hint(reader->error, "Leave this key out, or choose another read mode.");
	return (url->kind != NODE_MAP || node_fields(reader, url, "the buffer", fields)) &&
		   node_text(reader, secret, &config->buffer_secret) &&
		   read_url(reader, url, capture, place);
}

void
config_buffer_finish(const Config *config, TargetConfig *capture)
{
	Config *own = NEW(config, Config);

	*own = *config;
	own->rules = NULL;
	own->nrules = 0;

	/* These go to the source. What only some targets exclude, the capture leaves out itself. */
	for (const Rule *rule = config->rules; rule < config->rules + config->nrules; rule++)
		if (!rule->excludes || rule->targets.count == 0)
			*APPEND(own, own->rules, own->nrules) = *rule;
	capture->config = own;
	for (const TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
	{
		SCOPED char *both = text_format(NULL, "%s %s", target->slot, target->demand.hex);

		capture->digest = digest_keyed(capture->digest.hex, both, strlen(both));
	}
}
