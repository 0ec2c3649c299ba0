"""A target as tests read it, and the two that most tests use. engines.py lists them all."""

import glob
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import ClassVar

from harness import catalog
from harness.catalog import Column, Table
from harness.database import Database, Row, identifier

# Every other schema, and what `public` holds.
POSTGRES_OBJECTS = """
SELECT 'schema', quote_ident(nspname) FROM pg_namespace
WHERE nspname !~ '^pg_' AND nspname NOT IN ('public', 'information_schema')
UNION ALL
SELECT type, identity FROM pg_depend, pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace('public')
"""


def exact_number(number: str | Decimal) -> str:
    digits = f"{Decimal(number):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


class Target(ABC):
    """Tables go by their names at the target: those of `table_name`, unless a rule renames them."""

    engine: str
    url: str
    verifiable = True  # `verify` can read it back
    is_log = False  # it cannot rename a table, or find the rows that a copy does not bring
    holds_empty_keys = True
    environment: ClassVar[dict[str, str]] = {}  # for the commands
    types_for_long_keys: ClassVar[dict[str, str]] = {}  # rules, where the built-in types pause

    def query(self, sql: str) -> list[Row]:
        """Runs one statement and commits. Tests marked `every_engine` do without."""
        raise NotImplementedError(f"{self.engine} has no SQL")

    @abstractmethod
    def contents(self) -> list[str]:
        """The names of all that the database holds, with driftline's state; none if it is empty."""

    @abstractmethod
    def clear(self) -> None:
        """Removes all that driftline has created."""

    @abstractmethod
    def table_name(self, schema: str, table: str) -> str:
        """The default name for a source table. In schema `public` it is the table's own."""

    @abstractmethod
    def tables(self) -> dict[str, dict[str, str]]:
        """Every table but driftline's own, as {table: {column: declared type}}."""

    @abstractmethod
    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        """Rows as they are stored, to compare with what `stored_form` gives."""

    @abstractmethod
    def stored_form(self, column: Column) -> Callable[[str], object]:
        """Turns a non-null value, as the source prints it, into what must be stored here."""

    def column_name(self, name: str) -> str:
        """The name that `tables` gives for a source column."""
        return name

    def expected_type(self, column: Column) -> str | None:
        """The declared type that a source column must have here, if the contract says."""
        return None

    def can_hold(self, type_name: str, text: str) -> bool:
        """False for a value that must pause the target, under the built-in type rules."""
        return True

    def columns(self, table: str) -> list[str]:
        return list(self.tables()[table])

    def rows(self, table: str) -> list[Row]:
        """A table's rows as Python values, in the order of its first column."""
        return self.query(f"SELECT * FROM {identifier(table)} ORDER BY 1")


class PostgresTarget(Target):
    engine = "postgres"

    def __init__(self, database: Database) -> None:
        self.database = database
        self.url = database.url

    def query(self, sql: str) -> list[Row]:
        return self.database.query(sql)

    def contents(self) -> list[str]:
        return [f"{kind} {name}" for kind, name in self.query(POSTGRES_OBJECTS)]

    def clear(self) -> None:
        for kind, name in self.query(POSTGRES_OBJECTS):
            self.query(f"DROP {kind} IF EXISTS {name} CASCADE")

    def table_name(self, schema: str, table: str) -> str:
        return table if schema == "public" else f"{schema}.{table}"

    def tables(self) -> dict[str, dict[str, str]]:
        return {
            name: {column.name: column.type for column in table.columns}
            for name, table in self._catalog().items()
        }

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        found = self._catalog()[table]
        by_name = {column.name: column for column in found.columns}
        ordered = replace(found, columns=[by_name[name] for name in columns])
        return catalog.text_rows(self.database, ordered)

    def stored_form(self, column: Column) -> Callable[[str], object]:
        return str

    def expected_type(self, column: Column) -> str | None:
        return column.type if column.builtin else None

    def _catalog(self) -> dict[str, Table]:
        return {self.table_name(t.schema, t.name): t for t in catalog.tables(self.database)}


class SqliteTarget(Target):
    engine = "sqlite"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = f"sqlite://{path}"

    def query(self, sql: str) -> list[Row]:
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection:
            return connection.execute(sql).fetchall()

    def contents(self) -> list[str]:
        names = self.query("SELECT name FROM sqlite_schema") if self.path.exists() else []
        return [name for (name,) in names]

    def clear(self) -> None:
        for (name,) in self.query("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            self.query(f"DROP TABLE {identifier(name)}")
        for lock in self.path.parent.glob(f"{glob.escape(self.path.name)}-*.lock"):
            lock.unlink()

    def table_name(self, schema: str, table: str) -> str:
        return table if schema == "public" else f"{schema}__{table}"

    def tables(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        if not self.path.exists():
            return found
        for table, column, declared in self.query(
            """SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'
                 AND t.name NOT GLOB 'driftline_*'
               ORDER BY t.name, c.cid"""
        ):
            found.setdefault(table, {})[column] = declared
        return found

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        # Qualified, because SQLite takes an unknown quoted name for a string.
        names = ", ".join(f"t.{identifier(column)}" for column in columns)
        return self.query(f"SELECT {names} FROM {identifier(table)} t")

    def stored_form(self, column: Column) -> Callable[[str], object]:
        match column.base_type:
            case "bool":
                return lambda text: int(text == "t")
            case "int2" | "int4" | "int8":
                return int
            case "float4" | "float8":
                # SQLite would turn a NaN into NULL.
                return lambda text: text if text == "NaN" else float(text)
            case "bytea":
                return lambda text: bytes.fromhex(text[2:])
            case "timestamptz":
                # SQLite's date functions need the minutes of a time zone.
                return lambda text: f"{text}:00" if text.endswith("+00") else text
            case _:
                return str
