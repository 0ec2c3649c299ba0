"""A target in a ClickHouse database. Our own server is chdb behind test/clickhouse/front.py."""

import base64
import http.client
import itertools
import json
import ssl
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from harness import build
from harness.catalog import Column
from harness.cluster import HOST
from harness.database import Row
from harness.servers import Server
from harness.targets import Target, exact_number

PYTHON = build.BUILD / "clickhouse-venv/bin/python"
USER, PASSWORD = "etl", "open/sesame"
MAX_PRECISION = 76

TYPES = {
    "bool": "Bool",
    "int2": "Int16",
    "int4": "Int32",
    "int8": "Int64",
    "float4": "Float32",
    "float8": "Float64",
    "date": "Date32",
    "timestamp": "DateTime64(6, 'UTC')",
    "timestamptz": "DateTime64(6, 'UTC')",
    "uuid": "UUID",
}


def _timestamp(text: str) -> str:
    text = text.removesuffix("+00")
    return text.rstrip("0").rstrip(".") if "." in text else text


# From the text of PostgreSQL or of ClickHouse, to what is compared.
FORMS: dict[str, Callable[[str], object]] = {
    "Bool": lambda text: text[0] == "t",
    "Int16": int,
    "Int32": int,
    "Int64": int,
    "Float32": lambda text: struct.unpack("f", struct.pack("f", float(text)))[0],
    "Float64": float,
    "Decimal": exact_number,
    "DateTime64": _timestamp,
}


def _form(declared: str) -> Callable[[str], object]:
    return FORMS.get(declared.partition("(")[0], str)


def _text(digits: str) -> str:
    """A String may hold any bytes."""
    return bytes.fromhex(digits).decode(errors="surrogateescape")


def name_of(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "``") + "`"


class ClickHouseError(Exception):
    pass


class ClickHouseTarget(Target):
    engine = "clickhouse"

    def __init__(self, url: str) -> None:
        self.url = url
        self.name = unquote(urlsplit(url).path[1:])

    def post(self, body: bytes, **parameters: str) -> bytes:
        parts = urlsplit(self.url)
        options = dict(parse_qsl(parts.query))
        host = parts.hostname or HOST
        if options.get("tls") == "false":
            connection = http.client.HTTPConnection(host, parts.port or 8123)
        else:
            context = ssl.create_default_context(cafile=options.get("cacert"))
            connection = http.client.HTTPSConnection(host, parts.port or 8443, context=context)
        login = f"{unquote(parts.username or 'default')}:{unquote(parts.password or '')}"
        headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        parameters = {"database": self.name, "default_format": "JSONCompactEachRow", **parameters}
        with closing(connection):
            connection.request("POST", f"/?{urlencode(parameters)}", body, headers)
            response = connection.getresponse()
            reply = response.read()
        if response.status != http.client.OK:
            raise ClickHouseError(reply.decode(errors="replace"))
        return reply

    def query(self, sql: str) -> list[Row]:
        reply = self.post(sql.encode(), output_format_json_quote_64bit_integers="0")
        return [tuple(json.loads(line)) for line in reply.splitlines()]

    def contents(self) -> list[str]:
        return [name for (name,) in self.query("SHOW TABLES")]

    def clear(self) -> None:
        for name in self.contents():
            self.query(f"DROP TABLE {name_of(name)} SYNC")

    def table_name(self, schema: str, table: str) -> str:
        return table if schema == "public" else f"{schema}__{table}"

    def tables(self) -> dict[str, dict[str, str]]:
        """A stored table whose view is missing counts as a table, and so as a difference."""
        found: dict[str, dict[str, str]] = {}
        for table, column, declared in self.query(
            """SELECT table, name, replaceRegexpOne(type, '^Nullable\\\\((.*)\\\\)$', '\\\\1')
               FROM system.columns WHERE database = currentDatabase() ORDER BY table, position"""
        ):
            columns = found.setdefault(table, {})
            if column != "driftline_no_columns":
                columns[column] = declared
        stored = {f"{name}$versions" for name in found}
        return {n: c for n, c in found.items() if not (n in stored or n.startswith("driftline_"))}

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        types = self.tables()[table]
        forms = [_form(types[column]) for column in columns]
        values = "".join(f", hex(toString({name_of(column)}))" for column in columns)
        return [
            tuple(None if v is None else f(_text(v)) for f, v in zip(forms, row, strict=True))
            for _, *row in self.query(f"SELECT 0{values} FROM {name_of(table)}")
        ]

    def rows(self, table: str) -> list[Row]:
        return self.query(f"SELECT * FROM {name_of(table)} ORDER BY 1")

    def _type(self, column: Column) -> str:
        if column.base_type == "numeric" and "(" in column.type:
            precision, scale = map(int, column.type.partition("(")[2][:-1].split(","))
            precision, scale = max(precision - min(scale, 0), scale), max(scale, 0)
            return f"Decimal({precision}, {scale})" if precision <= MAX_PRECISION else "String"
        return TYPES.get(column.base_type, "String")

    def expected_type(self, column: Column) -> str | None:
        return self._type(column) if column.builtin else None

    def stored_form(self, column: Column) -> Callable[[str], object]:
        if column.base_type == "bytea":
            return lambda text: _text(text[2:])
        return _form(self._type(column))

    def can_hold(self, type_name: str, text: str) -> bool:
        if type_name.startswith(("date", "timestamp")):
            return text[4:5] == "-" and not text.endswith("BC")
        return not (type_name.startswith("numeric(") and text == "NaN")


class ClickHouseServer(Server):
    def start(self) -> None:
        if not PYTHON.exists():
            raise RuntimeError("chdb is not installed; `make test-clickhouse` installs it")
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
        request += ["-addext", f"subjectAltName=IP:{HOST}"]
        subprocess.run(
            [*request, "-out", self.certificate, "-keyout", key], check=True, capture_output=True
        )
        front = [PYTHON, build.ROOT / "test/clickhouse/front.py", folder / "data"]
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *front, f"{USER}:{PASSWORD}", self.certificate, key],
            stdout=subprocess.PIPE,
        )
        self.cleanup.callback(process.communicate)
        self.cleanup.callback(process.kill)
        ports = process.stdout.readline().split() if process.stdout else []
        if not ports:
            raise RuntimeError("the HTTP front of chdb has not started")
        self.port, self.tls_port = map(int, ports)
        self.admin = self.at(self.url("default"))
        self._serial = itertools.count(1)

    def url(self, database: str, port: int = 0, options: str = "tls=false&interval=0") -> str:
        login = f"{USER}:{quote(PASSWORD, safe='')}"
        return f"clickhouse://{login}@{HOST}:{port or self.port}/{database}?{options}"

    @contextmanager
    def target(self) -> Iterator[ClickHouseTarget]:
        name = f"target{next(self._serial)}"
        self.admin.query(f"CREATE DATABASE {name}")
        try:
            yield self.at(self.url(name))
        finally:
            self.admin.query(f"DROP DATABASE {name} SYNC")

    @staticmethod
    def at(url: str) -> ClickHouseTarget:
        return ClickHouseTarget(url)
