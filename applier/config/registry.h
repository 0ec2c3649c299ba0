/* The drivers and read modes that were built. */
#ifndef CONFIG_REGISTRY_H
#define CONFIG_REGISTRY_H

#include "engine/pipeline/pipeline.h"

/* Both lists end with NULL. The first read mode is the default. */
extern const Driver *const registry_drivers[];
extern const ReadMode *const registry_read_modes[];

/* What keeps a buffer; NULL in a build without Kafka. */
extern const Broker *const registry_broker;

/* The driver for the URL's scheme, in any letter case, or NULL. */
const Driver *registry_find_driver(const char *url);
const ReadMode *registry_find_read_mode(const char *name);

Pipeline registry_pipeline(const TargetConfig *target);

#endif
