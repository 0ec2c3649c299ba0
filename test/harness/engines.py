"""The engines that tests replicate into. A new one is a module and a line of ENGINES."""

import os
import pkgutil
from dataclasses import dataclass

from harness.installation import Installation
from harness.servers import BorrowedServer, Server
from harness.targets import Target


@dataclass(frozen=True)
class Engine:
    server: str  # a subclass of Server, as MODULE:CLASS; it is imported only when used
    schemes: tuple[str, ...] = ()  # the URLs of users' servers that it reads
    by_default: bool = True  # Debian's packages are all that it needs

    def load(self) -> type[Server]:
        server: type[Server] = pkgutil.resolve_name(self.server)
        return server


WAREHOUSES = ["greenplum", "opengauss", "redshift", "sqlserver", "oracle"]

ENGINES = {
    "clickhouse": Engine("harness.clickhouse:ClickHouseServer", ("clickhouse",), by_default=False),
    "hive": Engine("harness.hive:HiveServer", ("hive", "inceptor"), by_default=False),
    "inceptor": Engine("harness.hive:InceptorStandIn", by_default=False),
    "kafka": Engine("harness.kafka:KafkaServer", ("kafka",), by_default=False),
    "postgres": Engine("harness.servers:PostgresServer", ("postgresql", "postgres")),
    "redis": Engine("harness.redis_server:RedisServer", ("redis", "rediss")),
    "sqlite": Engine("harness.servers:SqliteServer", ("sqlite",)),
    "mariadb": Engine("harness.mysql:MariadbServer", ("mysql", "mariadb", "tidb", "sequoiadb")),
    "mysql": Engine("harness.mysql:MysqlServer", by_default=False),
    "tidb": Engine("harness.mysql:TidbStandIn", by_default=False),
    "sequoiadb": Engine("harness.mysql:SequoiadbStandIn", by_default=False),
    **{
        name: Engine(f"harness.warehouses.servers:{name.title()}StandIn", (name,), by_default=False)
        for name in WAREHOUSES
    },
    "redshift_s3": Engine("harness.warehouses.redshift_s3:RedshiftWithBucket", by_default=False),
}

# For the tests that are not marked `every_engine`.
USUAL = ["postgres", "sqlite"]

# Stands for the database that DRIFTLINE_TARGET_URL names.
BORROWED = "yours"


def selected() -> list[str]:
    """The engines for the tests that are marked `every_engine`."""
    if os.environ.get("DRIFTLINE_TARGET_URL"):
        return [BORROWED]
    names = os.environ.get("DRIFTLINE_ENGINES", "").replace(",", " ").split()
    if unknown := set(names) - set(ENGINES):
        raise ValueError(f"DRIFTLINE_ENGINES names {min(unknown)}; choose from {list(ENGINES)}")
    return names or [name for name, engine in ENGINES.items() if engine.by_default]


def for_migrations() -> list[str]:
    """The migration cases are many, so only ClickHouse, which rebuilds its tables, adds to them."""
    return USUAL + [name for name in selected() if name == "clickhouse"]


def scheme_of(name: str) -> str:
    """Each engine is named after a scheme of its driver's URLs, and perhaps a variant."""
    if name == BORROWED:
        return os.environ["DRIFTLINE_TARGET_URL"].partition("://")[0].lower()
    return name.partition("_")[0]


def server(name: str, installation: Installation) -> Server:
    if name == BORROWED:
        return BorrowedServer(installation, target_at(os.environ["DRIFTLINE_TARGET_URL"]))
    return ENGINES[name].load()(installation)


def target_at(url: str) -> Target:
    for engine in ENGINES.values():
        if url.partition("://")[0].lower() in engine.schemes:
            return engine.load().at(url)
    schemes = sorted(scheme for engine in ENGINES.values() for scheme in engine.schemes)
    raise ValueError(f"the URL must start with one of {', '.join(schemes)}")
