"""A target in a database of Hive's, which is read with SQL through Hive's own JDBC driver."""

import functools
import itertools
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.catalog import Column
from harness.cluster import HOST
from harness.database import Row
from harness.hive_servers import FOLDER, HiveServer2, java
from harness.servers import Server
from harness.targets import Target, exact_number

TYPES = {
    "bool": "boolean",
    "int2": "smallint",
    "int4": "int",
    "int8": "bigint",
    "float4": "float",
    "float8": "double",
    "bytea": "binary",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "timestamp",
}


def _single(text: str) -> float:
    return float(struct.unpack("f", struct.pack("f", float(text)))[0])


def _timestamp(text: str) -> str:
    return text.removesuffix("+00").removesuffix(".0")


# From the text of PostgreSQL or of JDBC, to what is compared.
FORMS: dict[str, Callable[[str], object]] = {
    "boolean": lambda text: text[0] == "t",
    "smallint": int,
    "int": int,
    "bigint": int,
    "float": _single,
    "double": float,
    "decimal": exact_number,
    "binary": lambda text: bytes.fromhex(text.removeprefix("\\x")),
    "timestamp": _timestamp,
}


def _form(declared: str) -> Callable[[str], object]:
    return FORMS.get(declared.partition("(")[0], str)


class HiveError(Exception):
    pass


class Client:
    """One JDBC connection, in a process of its own."""

    def __init__(self, jdbc_url: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="driftline-hive-client-")
        command = java(Path(self._folder.name), FOLDER / "Sql.java", jdbc_url)
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.communicate()
        self._folder.cleanup()

    def query(self, sql: str) -> list[Row]:
        """Values come as text, and binary ones in hex."""
        print(sql, file=self._child.stdin, flush=True)
        rows: list[Row] = []
        for line in self._child.stdout or []:
            kind, *cells = line.rstrip("\n").split("\t")
            if kind == "done":
                return rows
            if kind == "error":
                raise HiveError(f"{sql}: {cells}")
            rows.append(tuple(None if c == "null" else bytes.fromhex(c).decode() for c in cells))
        raise HiveError("the JDBC client has ended")


class HiveTarget(Target):
    # The conformance suite has a test for the trial.
    environment: ClassVar[dict[str, str]] = {"DRIFTLINE_TEST_WITHOUT_TRIAL": "1"}

    def __init__(self, url: str, client: Client) -> None:
        parts = urlsplit(url)
        self.url, self.engine, self.client = url, parts.scheme, client
        self.name = parts.path[1:]
        self.folder = Path(dict(parse_qsl(parts.query))["path"])

    def query(self, sql: str) -> list[Row]:
        self.client.query(f"USE `{self.name}`")
        return self.client.query(sql)

    def rows(self, table: str) -> list[Row]:
        return sorted(self.stored_rows(table, self.columns(table)), key=lambda row: row[0])

    def contents(self) -> list[str]:
        return self._names("TABLES") + sorted(path.name for path in self.folder.glob("*"))

    def clear(self) -> None:
        views = self._names("VIEWS")
        for name in self._names("TABLES"):
            self.query(f"DROP {'VIEW' if name in views else 'TABLE'} `{name}`")
        for path in self.folder.glob("*"):
            shutil.rmtree(path)

    def table_name(self, schema: str, table: str) -> str:
        name = (table if schema == "public" else f"{schema}__{table}").encode().lower()
        return re.sub(rb"\W", lambda found: b"_x%02x" % ord(found[0]), name).decode()

    def column_name(self, name: str) -> str:
        return name.lower()

    def tables(self) -> dict[str, dict[str, str]]:
        """A log that no view reads counts as a table, so that leftovers are noticed."""
        names = self._names("TABLES")
        logs = [name for name in names if "_log_" in name]
        found = {name: self._declared(name) for name in names if name not in logs}
        return found | {name: {} for name in logs if len(logs) > len(found)}

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        declared = self._declared(table)
        forms = [_form(declared[name.lower()]) for name in columns]
        names = ", ".join(f"`{name}`" for name in columns) or "1"
        return [
            tuple(None if v is None else form(v) for form, v in zip(forms, row, strict=False))
            for row in self.client.query(f"SELECT {names} FROM `{self.name}`.`{table}`")
        ]

    def stored_form(self, column: Column) -> Callable[[str], object]:
        return _form(self._type(column.base_type, column.type))

    def expected_type(self, column: Column) -> str | None:
        return self._type(column.base_type, column.type) if column.builtin else None

    def can_hold(self, type_name: str, text: str) -> bool:
        if type_name.startswith(("date", "timestamp")):
            is_skipped = "1582-10-05" <= text[:10] <= "1582-10-14"
            return text[4:5] == "-" and not text.endswith("BC") and not is_skipped
        return not (type_name.startswith("numeric(") and text == "NaN")

    @staticmethod
    def _type(base_type: str, declared: str) -> str:
        sized = base_type == "numeric" and declared.startswith("numeric(")
        if sized and int(declared[8:].partition(",")[0]) <= 38:
            return declared.replace("numeric", "decimal")
        return TYPES.get(base_type, "string")

    def _names(self, kind: str) -> list[str]:
        return [name for (name,) in self.client.query(f"SHOW {kind} IN `{self.name}`")]

    def _declared(self, table: str) -> dict[str, str]:
        described = self.client.query(f"DESCRIBE `{self.name}`.`{table}`")
        return {name: declared for name, declared, _ in described if name != "driftline_row"}


class HiveServer(Server):
    scheme = "hive"

    def start(self) -> None:
        self.server = self.cleanup.enter_context(HiveServer2())
        self.jdbc_url = f"jdbc:hive2://{HOST}:{self.server.port}/"
        self.client = self.cleanup.enter_context(Client(self.jdbc_url))
        self._serial = itertools.count(1)

    @contextmanager
    def target(self) -> Iterator[HiveTarget]:
        database = f"d{next(self._serial)}"
        self.client.query(f"CREATE DATABASE {database}")
        with tempfile.TemporaryDirectory(dir=self.server.folder) as folder:
            address = f"{self.scheme}://{HOST}:{self.server.port}/{database}"
            yield HiveTarget(f"{address}?interval=0&path={folder}", self.client)

    @staticmethod
    @functools.cache
    def at(url: str) -> Target:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        if not options.get("path", "").startswith("/") or "command" in options:
            raise ValueError("the tests need a local or mounted path, and no command")
        settings = {
            "user": parts.username,
            "password": parts.password and unquote(parts.password),
            "ssl": options.get("tls"),
            "auth": "noSasl" if options.get("transport") == "nosasl" else None,
        }
        if options.get("transport") == "http":
            settings |= {
                "transportMode": "http",
                "httpPath": options.get("http_path", "cliservice"),
            }
        port = parts.port or (10001 if "httpPath" in settings else 10000)
        tail = "".join(f";{name}={value}" for name, value in settings.items() if value)
        return HiveTarget(url, Client(f"jdbc:hive2://{parts.hostname}:{port}/{tail}"))


class InceptorStandIn(HiveServer):
    scheme = "inceptor"
