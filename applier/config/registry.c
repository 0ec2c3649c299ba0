#include "config/registry.h"

#include <strings.h>

#include "config/approvals.h"
#include "drivers/drivers.h"
#include "source/modes.h"

const Driver *const registry_drivers[] = {
	&postgres_driver,
	&greenplum_driver,
	&opengauss_driver,
	&redshift_driver,
#ifdef WITH_CLICKHOUSE
	&clickhouse_driver,
#endif
#ifdef WITH_HIVE
	&hive_driver,
	&inceptor_driver,
#endif
#ifdef WITH_KAFKA
	&kafka_driver,
#endif
#ifdef WITH_MYSQL
	&mysql_driver,
	&tidb_driver,
	&sequoiadb_driver,
#endif
#ifdef WITH_ODBC
	&oracle_driver,
	&sqlserver_driver,
#endif
#ifdef WITH_REDIS
	&redis_driver,
#endif
#ifdef WITH_SQLITE
	&sqlite_driver,
#endif
	NULL,
};

#ifdef WITH_KAFKA
const Broker *const registry_broker = &kafka_broker;
#else
const Broker *const registry_broker = NULL;
#endif

const ReadMode *const registry_read_modes[] = {&driftline_read_mode, &pgoutput_read_mode,
											   &wal2json_read_mode, &poll_read_mode, NULL};

const Driver *
registry_find_driver(const char *url)
{
	for (const Driver *const *driver = registry_drivers; *driver; driver++)
		for (const char *const *scheme = (*driver)->schemes; *scheme; scheme++)
			if (strncasecmp(url, *scheme, strlen(*scheme)) == 0 &&
				text_starts_with(url + strlen(*scheme), "://"))
				return *driver;
	return NULL;
}

const ReadMode *
registry_find_read_mode(const char *name)
{
	for (const ReadMode *const *mode = registry_read_modes; *mode; mode++)
		if (strcasecmp(name, (*mode)->capabilities.name) == 0)
			return *mode;
	return NULL;
}

Pipeline
registry_pipeline(const TargetConfig *target)
{
	return (Pipeline){
		.scope = {target->config, target, NULL},
		.mode = registry_find_read_mode(target->config->read_mode->name),
		.driver = config_is_capture(target->config) ? &registry_broker->driver
													: registry_find_driver(target->url),
		.broker = registry_broker,
		.of_target = registry_pipeline,
		.read_approvals = approvals_read,
	};
}
