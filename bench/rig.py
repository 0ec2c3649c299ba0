"""The servers of a benchmark, and the race that contenders run on them."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.loads import Load
from bench.samples import Sample, report, time_command
from harness.cluster import Cluster
from harness.database import Database
from harness.installation import Installation, private_installation
from harness.pipeline import Pipeline

SETTINGS: dict[str, Any] = {
    "fsync": "on",
    "shared_buffers": "512MB",
    "min_wal_size": "2GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    "max_locks_per_transaction": 1024,
    # A subscription that is enabled starts at once.
    "wal_retrieve_retry_interval": "10ms",
}


# So that the first contender does not pay for the first use of the buffers, or for new WAL files.
WARM_UP = """CREATE TABLE ballast AS SELECT repeat('x', 1900) FROM generate_series(1, 280000);
             DROP TABLE ballast; CHECKPOINT"""


@dataclass(frozen=True)
class Rig:
    program: Path
    installation: Installation
    origin: Cluster
    destination: Cluster
    runs: int
    scale: float
    serial: Iterator[int] = field(default_factory=itertools.count)

    def name(self) -> str:
        return f"bench{next(self.serial)}"


@dataclass(frozen=True)
class Track:
    """One load's source database, and what must be undone when its race is over."""

    rig: Rig
    load: Load
    source: Database
    cleanup: ExitStack

    def database(self) -> Database:
        database = self.rig.destination.create_database()
        self.cleanup.callback(self.rig.destination.drop_database, database)
        return database

    def folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))

    def pipeline(self, *urls: str, **config: object) -> Pipeline:
        """The targets are named t, t1, t2 and so on."""
        targets = {f"t{n or ''}": {"url": url, "strategy": "follow"} for n, url in enumerate(urls)}
        config |= {"name": self.rig.name(), "targets": targets}
        pipeline = Pipeline(self.rig.program, self.folder(), self.source, **config)
        pipeline.status("t")
        return self.cleanup.enter_context(pipeline)

    def slot(self, plugin: str) -> str:
        name = self.rig.name()
        self.source.execute("SELECT pg_create_logical_replication_slot(%s, %s)", name, plugin)
        return name


# Gets ready before the backlog is written. What it returns works that off, and checks the result.
Contender = Callable[[Track], Callable[[], Sample]]


@contextmanager
def open_rig(program: Path, runs: int, scale: float) -> Iterator[Rig]:
    with (
        private_installation() as installation,
        Cluster(installation, **SETTINGS) as origin,
        Cluster(installation, **SETTINGS, wal_level="replica") as destination,
    ):
        if origin.has_setting("output_plugin_libraries"):
            origin.restart(output_plugin_libraries="pgoutput, wal2json, test_decoding, driftline")
        for cluster in (origin, destination):
            cluster.admin.script(WARM_UP)
        yield Rig(program.resolve(), installation, origin, destination, runs, scale)


@contextmanager
def open_track(rig: Rig, load: Load) -> Iterator[Track]:
    with ExitStack() as cleanup:
        source = rig.origin.create_database()
        cleanup.callback(rig.origin.drop_database, source)
        with source.session() as cursor:
            cursor.execute("SET statement_timeout = 0")  # a large load outlasts the tests' limit
            cursor.execute(f"CREATE EXTENSION driftline; {load.schema}")
            cursor.execute("CREATE PUBLICATION everything FOR ALL TABLES")
            cursor.execute("VACUUM ANALYZE")
        yield Track(rig, load, source, cleanup)


def catch_up(pipeline: Pipeline, *arguments: str) -> Sample:
    """From the program's start to its end, by which time the target has it all for good."""
    command = [pipeline.program, "run", "-c", pipeline.path, "--until-caught-up", *arguments]
    return time_command(*map(str, command))


def run_rounds(
    rig: Rig, load: Load, contenders: Mapping[str, Contender]
) -> dict[str, list[Sample]]:
    """In each round the contenders take turns, on the same backlog."""
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    with open_track(rig, load) as track:
        turns = [
            (name, prepare(track)) for _ in range(rig.runs) for name, prepare in contenders.items()
        ]
        track.source.script(f"{load.backlog} CHECKPOINT;")
        for name, run in turns:
            rig.destination.admin.execute("CHECKPOINT")
            samples[name].append(run())
    return samples


def race(rig: Rig, title: str, load: Load, contenders: Mapping[str, Contender]) -> None:
    report(f"{title}: {load.name}", run_rounds(rig, load, contenders), load.changes)
