"""The five targets as tests read them: in the vendor's SQL, so that a real server will do too."""

import re
import struct
from abc import abstractmethod
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from sys import float_info
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

import psycopg2
import pyodbc

from harness.catalog import Column
from harness.database import Database, Row, identifier
from harness.targets import Target, exact_number
from harness.warehouses.front import Front
from harness.warehouses.grammar import READER

OWN = re.compile(r"driftline[._](?:state|scratch)", re.IGNORECASE)
PLACEHOLDER = "driftline_no_columns"


def _number(text: str) -> str:
    return exact_number({"t": "1", "f": "0"}.get(text, text))


def _single(text: str) -> str:
    return repr(struct.unpack("f", struct.pack("f", float(text)))[0])


def _double(text: str) -> str:
    return repr(float(text))


def _moment(text: str) -> str:
    return re.sub(r"\.0*$|(\.\d*?)0*$", r"\1", text.removesuffix("+00")).removesuffix(" 00:00:00")


# By the name of a type, at the source or at a target.
FORMS: dict[str, Callable[[str], str]] = {
    r"bool.*|bit|(small|big)?int\d?|integer|numeric|decimal|number": _number,
    "real|binary_float": _single,
    "float.?|double precision|binary_double": _double,
    "date.*|time.*": _moment,
}


def form_of(type_name: str) -> Callable[[str], str]:
    bare = re.sub(r"\(.*\)", "", type_name.lower())
    return (
        next((form for name, form in FORMS.items() if re.fullmatch(name, bare)), str)
        if "[" not in bare
        else str
    )


class WarehouseTarget(Target):
    front: Front  # of a stand-in,
    behind: Database  # and what it leads to
    catalog: str  # schema, table, column and type of every table
    outputs: ClassVar[dict[str, str]] = {}  # by the start of a type's name, {} as text
    has_real = False
    decimal_digits: tuple[int, int] | None = (28, 10)  # of a numeric with no bounds
    holds_special_floats = True
    public = "public"

    def __init__(self, engine: str, url: str) -> None:
        self.engine = engine
        self.url = url
        self._places: dict[str, tuple[str, str]] = {}  # since a table's own name may have a dot

    @abstractmethod
    def connect(self) -> Any:
        """A DB-API connection that commits each statement."""

    def query(self, sql: str) -> list[Row]:
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(READER + sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def quoted(self, table: str) -> str:
        schema, name = self._places.get(table) or table.rpartition(".")[::2]
        return f"{identifier(schema or self.public)}.{identifier(name)}"

    def column(self, name: str) -> str:
        return identifier(name)

    def table_name(self, schema: str, table: str) -> str:
        name = table if schema in ("public", self.public) else f"{schema}.{table}"
        return self.column_name(name)

    def _all_tables(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for schema, table, column, declared in self.query(self.catalog):
            name = self.table_name(schema, table)
            self._places[name] = schema, table
            columns = found.setdefault(name, {})
            if column != PLACEHOLDER:
                columns[column] = declared
        return found

    def tables(self) -> dict[str, dict[str, str]]:
        return {
            name: columns for name, columns in self._all_tables().items() if not OWN.match(name)
        }

    def contents(self) -> list[str]:
        return list(self._all_tables())

    def drop(self, table: str) -> None:
        self.query(f"DROP TABLE {self.quoted(table)}")

    def clear(self) -> None:
        tables = self.contents()
        for table in tables:
            self.drop(table)
        for schema in {self._places[table][0] for table in tables} - {"public", self.public}:
            self.query(f"DROP SCHEMA {identifier(schema)}")

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        declared = self._all_tables()[table]
        types = [declared[name].lower() for name in columns]
        outputs = [
            next((o for start, o in self.outputs.items() if re.match(start, t)), "{}")
            for t in types
        ]
        listed = ", ".join(
            ["0", *(o.format(self.column(c)) for o, c in zip(outputs, columns, strict=True))]
        )
        forms = [form_of(name) for name in types]

        def stored(value: object, form: Callable[[str], str]) -> str | None:
            if isinstance(value, bytes):
                return f"\\x{value.hex()}"
            return None if value is None else form(str(value))

        return [
            tuple(map(stored, row[1:], forms))
            for row in self.query(f"SELECT {listed} FROM {self.quoted(table)}")
        ]

    def rows(self, table: str) -> list[Row]:
        """As text, in the order of that, with the columns in the order of their names."""
        return sorted(self.stored_rows(table, sorted(self.tables()[table])), key=repr)

    def stored_form(self, column: Column) -> Callable[[str], object]:
        digits = re.fullmatch(r"numeric\((\d+),.*\)", column.type)
        if column.base_type.startswith("_") or (
            digits and int(digits[1]) > 38 and self.decimal_digits
        ):
            return str
        return (
            _single if column.base_type == "float4" and self.has_real else form_of(column.base_type)
        )

    def can_hold(self, type_name: str, text: str) -> bool:
        if type_name.startswith(("date", "timestamp")):
            return re.match(r"\d{4}-", text) is not None and not text.endswith("BC")
        if type_name in ("float4", "float8", "real", "double precision"):
            return self.holds_special_floats or Decimal(text).is_finite()
        if not type_name.startswith("numeric"):
            return True
        if not Decimal(text).is_finite():
            return False
        whole, _, fraction = exact_number(abs(Decimal(text))).partition(".")
        return type_name != "numeric" or self._holds_digits(whole, fraction)

    def _holds_digits(self, whole: str, fraction: str) -> bool:
        assert self.decimal_digits
        return len(whole) <= self.decimal_digits[0] and len(fraction) <= self.decimal_digits[1]


class LibpqTarget(WarehouseTarget):
    catalog = """SELECT nspname, relname, attname, format_type(atttypid, atttypmod)
        FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid
        JOIN pg_attribute ON attrelid = c.oid
        WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped
        AND nspname !~ '^(pg_.*|gp_.*|sys|information_schema|dbe_.*|db4ai|coverage)$'
        ORDER BY attnum"""
    digits = 2

    def connect(self) -> Any:
        url = re.sub(r"(?<=[?&])(?:s3_\w+|iam_role)=[^&]*&?", "", self.url.partition("://")[2])
        link = psycopg2.connect(f"postgresql://{url.rstrip('?&')}", client_encoding="UTF8")
        link.autocommit = True
        known = tuple(psycopg2.extensions.string_types)
        psycopg2.extensions.register_type(
            psycopg2.extensions.new_type(known, "TEXT", lambda text, _: text), link
        )
        for setting in ("timezone TO 'UTC'", f"extra_float_digits TO {self.digits}"):
            link.cursor().execute(f"{READER}SET {setting}")
        return link


class Postgres92Target(LibpqTarget):
    """Greenplum and openGauss."""

    has_real = True
    decimal_digits = None
    digits = 3

    def can_hold(self, type_name: str, text: str) -> bool:
        return not (type_name.startswith("numeric") and text.endswith("Infinity"))


class RedshiftTarget(LibpqTarget):
    def column_name(self, name: str) -> str:
        return name.encode().lower().decode()

    def can_hold(self, type_name: str, text: str) -> bool:
        return super().can_hold(type_name, text) and not text.startswith("24:00")


class OdbcTarget(WarehouseTarget):
    place: str
    port: int
    drivers: tuple[str, ...]

    def connect(self) -> Any:
        url = urlsplit(self.url)
        installed = (name for part in self.drivers for name in pyodbc.drivers() if part in name)
        options = {
            "driver": next(installed, ""),
            "UID": unquote(url.username or ""),
            "PWD": unquote(url.password or ""),
            **dict(parse_qsl(url.query)),
        }
        place = self.place
        if "tds" in options["driver"].lower():
            place = place.replace(",", ";Port=")
        place = place.format(url.hostname, url.port or self.port, unquote(url.path[1:]))
        pyodbc.pooling = False
        return pyodbc.connect(
            ";".join([*(f"{key}={value}" for key, value in options.items()), place]),
            autocommit=True,
        )


class SqlserverTarget(OdbcTarget):
    place, port, drivers = "Server={},{};Database={}", 1433, ("for SQL Server", "TDS")
    catalog = """SELECT s.name, t.name, c.name, y.name
        FROM sys.schemas s JOIN sys.tables t ON t.schema_id = s.schema_id
        JOIN sys.columns c ON c.object_id = t.object_id
        JOIN sys.types y ON y.user_type_id = c.user_type_id ORDER BY c.column_id"""
    outputs: ClassVar = {
        "datetimeoffset": "CONVERT(NVARCHAR(30), CAST({} AS DATETIME2), 121)",
        "date|time": "CONVERT(NVARCHAR(30), {}, 121)",
        "uniqueidentifier": "LOWER(CONVERT(NVARCHAR(36), {}))",
        "bit": "CAST({} AS INT)",
    }
    holds_special_floats = False
    public = "dbo"
    types_for_long_keys: ClassVar = {"text": "NVARCHAR(MAX)"}

    def can_hold(self, type_name: str, text: str) -> bool:
        if type_name in ("float8", "double precision") and 0 < abs(float(text)) < float_info.min:
            return False
        return super().can_hold(type_name, text) and not text.startswith("24:00")


class OracleTarget(OdbcTarget):
    place, port, drivers = "DBQ=//{}:{}/{}", 1521, ("Oracle",)
    catalog = """SELECT 'public', LOWER(c.table_name), LOWER(c.column_name), c.data_type
        FROM user_tables t JOIN user_tab_columns c ON c.table_name = t.table_name
        ORDER BY c.column_id"""
    outputs: ClassVar = {
        "number": "TO_CHAR({}, 'TM9')",
        "binary_": "TO_CHAR({})",
        "date": "TO_CHAR({}, 'YYYY-MM-DD HH24:MI:SS')",
        "timestamp.*zone": "TO_CHAR(SYS_EXTRACT_UTC({}), 'YYYY-MM-DD HH24:MI:SS.FF6')",
        "timestamp": "TO_CHAR({}, 'YYYY-MM-DD HH24:MI:SS.FF6')",
    }
    has_real = True
    holds_empty_keys = False
    types_for_long_keys: ClassVar = {"text": "CLOB"}

    def quoted(self, table: str) -> str:
        return identifier(table.encode().upper().decode())

    def column(self, name: str) -> str:
        return self.quoted(name)

    def column_name(self, name: str) -> str:
        return name.encode().lower().decode()

    def table_name(self, schema: str, table: str) -> str:
        return self.column_name(table if schema == "public" else f"{schema}__{table}")

    def drop(self, table: str) -> None:
        self.query(f"DROP TABLE {self.quoted(table)} PURGE")

    def can_hold(self, type_name: str, text: str) -> bool:
        return super().can_hold(type_name, text) and text != ""  # its column may join the key

    def _holds_digits(self, whole: str, fraction: str) -> bool:
        return len((whole + fraction).strip("0")) <= 38
