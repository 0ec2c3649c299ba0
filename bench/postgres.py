"""Catching up and copying into PostgreSQL, against built-in replication."""

import time
from collections.abc import Callable, Sequence

from bench import loads
from bench.distance import Distance
from bench.rig import Contender, Rig, Track, catch_up, race, run_rounds
from bench.samples import Sample, report, stopwatch
from harness.database import Database

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
ROUND_TRIP_SECONDS = 0.020


def check_equal(source: Database, target: Database, tables: Sequence[str] = ()) -> None:
    """By default, in every table."""
    digests = "SET statement_timeout = 0; " + " UNION ALL ".join(
        f"SELECT '{name}', count(*), sum(hash_record_extended(t, 0)) FROM {name} AS t"
        for name in tables or [name for (name,) in source.query(TABLES)]
    )
    if sorted(source.query(digests)) != sorted(target.query(digests)):
        raise RuntimeError("the target differs from the source")


def await_true(database: Database, query: str) -> None:
    deadline = time.monotonic() + 600
    with database.session() as cursor:
        while time.monotonic() < deadline:
            cursor.execute(query)
            if cursor.fetchone() == (True,):
                return
            time.sleep(0.02)
    raise TimeoutError(f"this never became true: {query}")


def subscribe(track: Track, target: Database, options: str = "binary = false") -> str:
    """Returns the name of a new subscription, which is still disabled."""
    name = track.rig.name()
    target.script(track.source.client("pg_dump", "--schema-only", "--table=public.*"))
    target.execute(
        f"""CREATE SUBSCRIPTION {name} CONNECTION '{track.source.url}' PUBLICATION everything
            WITH (enabled = false, {options})"""
    )
    track.cleanup.callback(target.execute, f"DROP SUBSCRIPTION {name}")
    return name


def subscription(options: str) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        target = track.database()
        name = subscribe(track, target, options)
        target.execute(f"ALTER SUBSCRIPTION {name} ENABLE")
        await_true(target, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
        target.execute(f"ALTER SUBSCRIPTION {name} DISABLE")
        await_true(target, "SELECT count(pid) = 0 FROM pg_stat_subscription")
        target.execute("VACUUM ANALYZE")

        def run() -> Sample:
            # The worker applies each message before it reads the next.
            end = track.source.value("SELECT pg_current_wal_lsn()")
            with stopwatch() as sample:
                target.execute(f"ALTER SUBSCRIPTION {name} ENABLE")
                await_true(target, f"SELECT max(received_lsn) >= '{end}' FROM pg_stat_subscription")
            target.execute(f"ALTER SUBSCRIPTION {name} DISABLE")
            check_equal(track.source, target)
            return sample

        return run

    return prepare


def driftline(*, distant: bool = False) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        target = track.database()
        url = target.url
        if distant:
            url = track.cleanup.enter_context(Distance(url, ROUND_TRIP_SECONDS)).url
        pipeline = track.pipeline(url)
        pipeline.catch_up()
        target.execute("VACUUM ANALYZE")

        def run() -> Sample:
            sample = catch_up(pipeline)
            check_equal(track.source, target)
            return sample

        return run

    return prepare


def postgres(rig: Rig) -> None:
    contenders = {
        "driftline": driftline(),
        "subscription": subscription("binary = false"),
        "subscription, binary": subscription("binary = true"),
        "driftline, 20 ms away": driftline(distant=True),
    }
    for load in loads.standard(rig.scale):
        race(rig, "catch-up into PostgreSQL", load, contenders)


def growth(rig: Rig) -> None:
    rows = int(2e5 * rig.scale)
    pairs = {
        "rows": (loads.bulk(rows), loads.bulk(10 * rows)),
        "transaction size": (loads.bulk(rows, rows), loads.bulk(10 * rows, 10 * rows)),
        "tables and rows": (loads.bulk(rows, 100, 200), loads.bulk(10 * rows, 100, 2000)),
    }
    for what, (small, large) in pairs.items():
        for_small, for_large = (run_rounds(rig, load, {"": driftline()}) for load in (small, large))
        report(f"ten times the {what}", {"small": for_small[""], "large": for_large[""]}, None)
