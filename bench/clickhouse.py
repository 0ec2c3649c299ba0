"""Catching up into ClickHouse's engine, against that engine alone."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from bench import loads
from bench.batches import batches_of, create_slot
from bench.rig import Contender, Rig, Track, race
from bench.samples import Sample, stopwatch
from bench.stores import verified
from harness.clickhouse import ClickHouseServer
from harness.database import Database

# Above any version of the first copy.
FIRST_VERSION = 2**48


def _field(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return r"\N" if value is None else str(value).removesuffix("+00")


def _inserts(batch: list[dict[str, Any]], serial: Iterator[int]) -> Iterator[tuple[str, bytes]]:
    """The net effect of a batch. A table's key is its first column, and `history` has none."""
    tables: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for change in batch:
        row = {"_version": next(serial), "_is_deleted": 0, **change["new"]}
        if change["table"] == "history":
            row["_row"] = row["_version"]
        tables[change["table"]][row.get("_row", next(iter(change["new"].values())))] = row
    for table, by_key in tables.items():
        rows = [by_key[key] for key in sorted(by_key)]
        lines = "".join("\t".join(map(_field, row.values())) + "\n" for row in rows)
        statement = f"INSERT INTO `{table}$versions` ({', '.join(rows[0])}) FORMAT TabSeparated"
        yield statement, lines.encode()


@functools.lru_cache(maxsize=1)
def _all_inserts(source: Database) -> list[tuple[str, bytes]]:
    serial = itertools.count(FIRST_VERSION)
    return [insert for batch in batches_of(source) for insert in _inserts(batch, serial)]


def _alone(server: ClickHouseServer) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        target = track.cleanup.enter_context(server.target())
        pipeline = track.pipeline(target.url)
        pipeline.catch_up()
        create_slot(track.source)

        def run() -> Sample:
            inserts = _all_inserts(track.source)
            with stopwatch() as sample:
                for statement, lines in inserts:
                    target.post(lines, query=statement, async_insert="0")
            for table in target.tables():
                count = f"SELECT count(*) FROM {table}"
                if target.query(count) != track.source.query(count):
                    raise RuntimeError(f"the batches have not filled {table}")
            return sample

        return run

    return prepare


def clickhouse(rig: Rig) -> None:
    for load in loads.standard(rig.scale):
        with ClickHouseServer(rig.installation) as server:

            def make_url(track: Track, server: ClickHouseServer = server) -> str:
                return track.cleanup.enter_context(server.target()).url

            contenders = {"driftline": verified(make_url), "ClickHouse alone": _alone(server)}
            race(rig, "catch-up into ClickHouse", load, contenders)
