"""A stand-in for each vendor: a database from a template, and a front for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from harness.cluster import Cluster
from harness.servers import Server, checked_database
from harness.targets import Target
from harness.warehouses import descendants, oracle, sqlserver, targets
from harness.warehouses.front import Front
from harness.warehouses.grammar import Grammar
from harness.warehouses.pgwire import OdbcFront, PostgresFront
from harness.warehouses.tds import TdsFront


class StandIn(Server):
    scheme: str
    grammar: Grammar
    reader: type[targets.WarehouseTarget]
    front: type[Front] = PostgresFront
    encoding = "UTF8"

    def start(self) -> None:
        cluster = Cluster(
            self.installation, wal_level="replica", allow_plugin=False, timezone="UTC"
        )
        self.cluster = self.cleanup.enter_context(cluster)
        template = cluster.create_database(f"ENCODING {self.encoding} LOCALE 'C'", "vendor")
        scripts = [Path(__file__).with_name(f"{name}.sql") for name in ("common", self.scheme)]
        template.script("".join(script.read_text() for script in scripts))

    def open_front(self, url: str) -> Front:
        return self.front(url, self.grammar)

    def url(self, front: Front) -> str:
        return front.url.replace("postgresql", self.scheme, 1)

    @contextmanager
    def target(self) -> Iterator[Target]:
        with (
            checked_database(self.cluster, template="vendor") as database,
            self.open_front(database.url) as front,
        ):
            target = self.reader(self.scheme, self.url(front))
            target.front, target.behind = front, database
            yield target
        if front.lacked:
            raise AssertionError(f"{self.scheme} would refuse a statement, as {front.lacked[0]}")

    @classmethod
    def at(cls, url: str) -> Target:
        return cls.reader(cls.scheme, url)


class GreenplumStandIn(StandIn):
    scheme, grammar, reader = "greenplum", descendants.GREENPLUM, targets.Postgres92Target


class OpengaussStandIn(StandIn):
    scheme, grammar, reader = "opengauss", descendants.OPENGAUSS, targets.Postgres92Target


class RedshiftStandIn(StandIn):
    scheme, grammar, reader = "redshift", descendants.REDSHIFT, targets.RedshiftTarget
    encoding = "SQL_ASCII"


class SqlserverStandIn(StandIn):
    scheme, grammar, reader = "sqlserver", sqlserver.SQLSERVER, targets.SqlserverTarget
    front = TdsFront

    def url(self, front: Front) -> str:
        """MSODBCSQL is the path of Microsoft's driver, to use in place of FreeTDS."""
        driver = os.environ.get("MSODBCSQL")
        return super().url(front) + (f"?driver={quote(driver)}&Encrypt=no" if driver else "")


class OracleStandIn(StandIn):
    scheme, grammar, reader = "oracle", oracle.ORACLE, targets.OracleTarget
    front = OdbcFront

    def url(self, front: Front) -> str:
        """psqlODBC is to send parameters as such, and to add no savepoints."""
        url = urlsplit(front.url)
        options = {
            "driver": "PostgreSQL Unicode",
            "Servername": url.hostname,
            "Port": url.port,
            "Database": url.path[1:],
            "Protocol": "7.4-0",
            "BatchSize": 1,
            "ByteaAsLongVarBinary": 1,
            "CommLog": 0,
        }
        return f"{super().url(front)}?{urlencode(options).replace('+', '%20')}"
