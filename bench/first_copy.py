"""The first copy into PostgreSQL, against table sync and against pgcopydb."""

from collections.abc import Callable
from dataclasses import replace

from bench import loads
from bench.postgres import TABLES, await_true, check_equal, subscribe
from bench.rig import Contender, Rig, Track, catch_up, race
from bench.samples import Sample, stopwatch, time_command
from harness.database import Database

IS_SYNCED = "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel"
INDEXES = """SELECT count(*) FROM pg_index JOIN pg_class c ON c.oid = indrelid
             WHERE indisvalid AND relnamespace = 'public'::regnamespace"""


def _copying(make: Callable[[Track, Database], Sample]) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        def run() -> Sample:
            target = track.database()
            sample = make(track, target)
            check_equal(track.source, target)
            if target.value(INDEXES) != track.source.value(INDEXES):
                raise RuntimeError("the target lacks an index")
            return sample

        return run

    return prepare


def _driftline(track: Track, target: Database) -> Sample:
    return catch_up(track.pipeline(target.url))


def _driftline_with_indexes(track: Track, target: Database) -> Sample:
    pipeline = track.pipeline(target.url)
    pipeline.config["targets"]["t"]["schema"] = "indexes"
    pipeline.status("t")
    return catch_up(pipeline)


def _table_sync(track: Track, target: Database) -> Sample:
    name = subscribe(track, target)
    with stopwatch() as sample:
        target.execute(f"ALTER SUBSCRIPTION {name} ENABLE")
        await_true(target, IS_SYNCED)
    # Its worker would leave the later rounds fewer for their tables.
    target.execute(f"ALTER SUBSCRIPTION {name} DISABLE")
    return sample


def _table_sync_and_analyze(track: Track, target: Database) -> Sample:
    """driftline analyzes each table that it has copied, and a subscription does not."""
    sync = _table_sync(track, target)
    with stopwatch() as analysis:
        target.execute("ANALYZE " + ", ".join(name for (name,) in target.query(TABLES)))
    return Sample(sync.seconds + analysis.seconds, sync.cpu + analysis.cpu)


def _pgcopydb(track: Track, target: Database) -> Sample:
    ends = f"--source={track.source.url}", f"--target={target.url}"
    return time_command("pgcopydb", "clone", *ends, f"--dir={track.folder() / 'work'}")


def copy(rig: Rig) -> None:
    for tables in (1, 8):
        load = loads.bulk(int(2e6 * rig.scale), tables=tables)
        load = replace(load, name=f"{tables} tables", backlog=f"{load.backlog} VACUUM ANALYZE;")
        contenders = {
            "driftline": _copying(_driftline),
            "table sync": _copying(_table_sync),
            "table sync, analyzed": _copying(_table_sync_and_analyze),
        }
        race(rig, "initial copy", load, contenders)

        indexes = "".join(
            f"CREATE INDEX ON orders{n} (account); CREATE INDEX ON orders{n} (token);"
            for n in range(tables)
        )
        contenders = {
            "driftline": _copying(_driftline_with_indexes),
            "pgcopydb": _copying(_pgcopydb),
        }
        load = replace(load, backlog=load.backlog + indexes)
        race(rig, "initial copy with two more indexes", load, contenders)
