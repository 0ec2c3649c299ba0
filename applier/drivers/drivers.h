/* The drivers. Those behind a macro are built only where their library is. */
#ifndef DRIVERS_DRIVERS_H
#define DRIVERS_DRIVERS_H

#include "target/broker.h"

extern const Driver postgres_driver;
extern const Driver greenplum_driver;
extern const Driver opengauss_driver;
extern const Driver redshift_driver;

#ifdef WITH_CLICKHOUSE
extern const Driver clickhouse_driver;
#endif

#ifdef WITH_HIVE
extern const Driver hive_driver;
extern const Driver inceptor_driver;
#endif

#ifdef WITH_KAFKA
extern const Driver kafka_driver;
extern const Broker kafka_broker;
#endif

#ifdef WITH_MYSQL
extern const Driver mysql_driver;
extern const Driver tidb_driver;
extern const Driver sequoiadb_driver;
#endif

#ifdef WITH_ODBC
extern const Driver oracle_driver;
extern const Driver sqlserver_driver;
#endif

#ifdef WITH_REDIS
extern const Driver redis_driver;
#endif

#ifdef WITH_SQLITE
extern const Driver sqlite_driver;
#endif

#endif
