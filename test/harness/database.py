"""One PostgreSQL database, as a test uses it."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

import psycopg2
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.waiting import wait_until

Row = tuple[Any, ...]

# Values read the same whatever a test has set as the database's defaults.
SESSION = (
    "-c timezone=UTC -c datestyle=ISO,MDY -c intervalstyle=postgres -c extra_float_digits=1 "
    "-c bytea_output=hex -c statement_timeout=120s"
)


_held: dict[tuple[int, str], Cursor] = {}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Database:
    """Each call uses a connection of its own, so none minds a restart of the server."""

    url: str
    bin: Path

    @property
    def name(self) -> str:
        return urlsplit(self.url).path[1:]

    def as_role(self, role: str, password: str | None = None) -> Self:
        login = role if password is None else f"{role}:{quote(password, safe='')}"
        parts = urlsplit(self.url)
        url = parts._replace(netloc=f"{login}@{parts.hostname}:{parts.port}").geturl()
        return replace(self, url=url)

    @contextmanager
    def session(self) -> Iterator[Cursor]:
        """A connection that stays open, for concurrent work. It commits unless told BEGIN."""
        with closing(psycopg2.connect(self.url, options=SESSION, client_encoding="UTF8")) as link:
            link.autocommit = True
            yield link.cursor()

    @contextmanager
    def held(self) -> Iterator[None]:
        """This thread's queries share one connection for the block, which is far cheaper."""
        key = (threading.get_ident(), self.url)
        if key in _held:
            yield
            return
        with self.session() as _held[key]:
            try:
                yield
            finally:
                del _held[key]

    def query(self, sql: str, *parameters: object) -> list[Row]:
        held = _held.get((threading.get_ident(), self.url))
        with nullcontext(held) if held else self.session() as cursor:
            cursor.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description is not None else []

    def drop_slots(self) -> None:
        ours = "FROM pg_replication_slots WHERE database = current_database()"
        wait_until(lambda: not self.query(f"SELECT 1 {ours} AND active"), "the slots to be free")
        self.query(f"SELECT pg_drop_replication_slot(slot_name) {ours}")

    def value(self, sql: str, *parameters: object) -> Any:
        ((value,),) = self.query(sql, *parameters)
        return value

    def execute(self, sql: str, *parameters: object) -> None:
        """Runs all the statements as one transaction."""
        self.query(sql, *parameters)

    def script(self, sql: str) -> None:
        """Runs the statements through psql: each is a transaction, unless the script says BEGIN."""
        self.client("psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", stdin=sql)

    def client(self, program: str, *arguments: str, stdin: str = "") -> str:
        """Runs one of the server's client programs on this database, and returns its output."""
        done = subprocess.run(
            self.client_command(program, *arguments),
            input=stdin,
            env={**os.environ, "PGCLIENTENCODING": "UTF8"},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} exited {done.returncode}:\n{done.stderr}")
        return done.stdout

    def client_command(self, program: str, *arguments: str) -> list[str]:
        database = self.url if program == "pgbench" else f"--dbname={self.url}"
        return [str(self.bin / program), *arguments, database]
