"""Catching up into MariaDB, against MariaDB alone."""

import functools
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench import loads
from bench.batches import batches_of, create_slot
from bench.postgres import TABLES
from bench.rig import Contender, Rig, Track, race
from bench.samples import Sample, stopwatch
from bench.stores import verified
from harness import build
from harness.database import Database
from harness.mysql import MariadbServer

# The column of each table that its load changes.
CHANGED = {
    "orders0": "amount",
    "accounts": "abalance",
    "tellers": "tbalance",
    "branches": "bbalance",
    "history": "delta",
}


class Server(MariadbServer):
    """As durable as by default, and with room for the tables."""

    def options(self) -> list[str]:
        return ["--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G"]


def _word(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return "" if value is None else str(value).removesuffix("+00")


def _statements(batch: list[dict[str, Any]]) -> Iterator[str]:
    """The net effect of a batch, in the order of the keys. A table's key is its first column."""
    groups: dict[tuple[str, str], dict[int, dict[str, Any]]] = defaultdict(dict)
    for number, change in enumerate(batch):
        key = number if change["op"] == "insert" else next(iter(change["new"].values()))
        groups[change["op"], change["table"]][key] = change["new"]
    for (op, table), by_key in groups.items():
        rows = [by_key[key] for key in sorted(by_key)]
        first, *others = names = list(rows[0])
        if op == "insert":
            yield f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})"
        else:
            yield f"UPDATE {table} SET {', '.join(f'{n} = ?' for n in others)} WHERE {first} = ?"
            names = [*others, first]
        yield from (str(len(names)), str(len(rows)))
        yield from (_word(row[name]) for name in names for row in rows)
    yield from ("COMMIT", "0", "0")


@functools.lru_cache(maxsize=1)
def _batches(source: Database) -> bytes:
    batches = batches_of(source)
    return b"".join("\0".join([*_statements(batch), ""]).encode() for batch in batches)


@functools.cache
def _feeder() -> Path:
    program = build.BUILD / "mariadb_feed"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libmariadb"], text=True)
    source = Path(__file__).with_name("mariadb_feed.c")
    subprocess.run(["cc", "-O2", "-o", program, source, *flags.split()], check=True)
    return program


def _check_totals(source: Database, url: str) -> None:
    """`verify` would wait for driftline's own position, which the feeder does not move."""
    for (table,) in source.query(TABLES):
        totals = f"SELECT count(*), sum({CHANGED[table]}) FROM {table}"
        if source.query(totals) != Server.at(url).query(totals):
            raise RuntimeError(f"MariaDB's {table} differs from the source's")


def _alone(make_url: Callable[[Track], str]) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        url = make_url(track)
        track.pipeline(url).catch_up()
        create_slot(track.source)

        def run() -> Sample:
            batches, parts = _batches(track.source), urlsplit(url)
            with stopwatch() as sample:
                command = [str(_feeder()), str(parts.port), parts.path[1:]]
                output = subprocess.check_output(command, input=batches)
            _check_totals(track.source, url)
            return Sample(float(output), sample.cpu)

        return run

    return prepare


def mariadb(rig: Rig) -> None:
    for load in loads.standard(rig.scale):
        with Server(rig.installation) as server:

            def make_url(track: Track, server: Server = server) -> str:
                return track.cleanup.enter_context(server.target()).url

            contenders = {"driftline": verified(make_url), "MariaDB alone": _alone(make_url)}
            race(rig, "catch-up into MariaDB", load, contenders)
