"""A large table is copied, and copied again, while the application writes to it and to others."""

import re
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.loads import MIXED, Load, mixed_rows
from bench.postgres import check_equal
from bench.rig import Rig, Track, open_track
from bench.samples import Sample, stopwatch
from harness.database import Database
from harness.pipeline import Pipeline
from harness.process import Process

ROWS = 20_000_000
RATE = 200  # transactions a second
LOOK_SECONDS = 0.02
KILLS = 5

# Each transaction updates a row anywhere in the large table, and notes its time in another table.
WRITES = """\\set id random(1, {rows})
            BEGIN; UPDATE orders SET amount = amount + 1 WHERE id = :id;
            INSERT INTO beats (at) VALUES (clock_timestamp()); COMMIT;"""
SCHEMA = f"""CREATE TABLE orders {MIXED};
             CREATE TABLE beats (id bigserial PRIMARY KEY, at timestamptz)"""
NEW_BEATS = "SELECT id, extract(epoch FROM clock_timestamp() - at)::float8 FROM beats WHERE id > %s"

# What a re-copy has to mend.
DAMAGE = """INSERT INTO orders (id, account) SELECT -n, 0 FROM generate_series(1, 1000) n;
            UPDATE orders SET note = 'wrong' WHERE id BETWEEN 1 AND 1000"""

# A first copy reads each row once. A re-copy looks up each key too.
ROWS_READ = """SELECT seq_tup_read + idx_tup_read FROM pg_stat_user_tables t
               JOIN pg_stat_user_indexes USING (relid) WHERE t.relname = 'orders'"""
HAS_REACHED = """SELECT FROM driftline.state WHERE starts_with(key, 'table/')
                 AND (value::jsonb #> '{progress,done}')::float8 >= 1e6 * %s"""
KILL_AT_ONCE = {"DRIFTLINE_FAILPOINT": "chunk-read"}


@dataclass
class Lag:
    """How long each beat took from the source to the target, to within one look."""

    seconds: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        p50, p99 = (statistics.quantiles(self.seconds, n=100)[at] for at in (49, 98))
        return f"lag p50 {p50:.2f} s, p99 {p99:.2f} s, most {max(self.seconds):.2f} s"


@contextmanager
def _writes(track: Track, rows: int) -> Iterator[None]:
    script = track.folder() / "writes.sql"
    script.write_text(WRITES.format(rows=rows), "utf-8")
    options = ["--no-vacuum", f"--rate={RATE}", "--time=86400", f"--file={script}"]
    with subprocess.Popen(
        track.source.client_command("pgbench", *options), stdout=subprocess.DEVNULL
    ) as pgbench:
        try:
            yield
        finally:
            pgbench.terminate()


@contextmanager
def _watch_lag(source: Database, target: Database) -> Iterator[Lag]:
    lag, done = Lag(), threading.Event()
    first = source.value("SELECT coalesce(max(id), 0) FROM beats")

    def watch() -> None:
        last = first
        with target.held():
            while not done.wait(LOOK_SECONDS):
                beats = target.query(NEW_BEATS, last)
                last = max([last, *(number for number, _ in beats)])
                lag.seconds += [seconds for _, seconds in beats]

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield lag
    finally:
        done.set()
        thread.join()


def _peak_megabytes(run: Process) -> float:
    status = Path(f"/proc/{run.pid}/status").read_text("utf-8")
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def _await_copy(run: Process) -> None:
    run.wait_until(lambda: "copied public.orders" in run.stderr, "the copy", 3600)


def _prepare(track: Track) -> tuple[Database, Pipeline]:
    """The small table is replicated already, and a new rule is about to select the large one."""
    target = track.database()
    pipeline = track.pipeline(target.url)
    pipeline.config["tables"] = [{"match": r"public\.beats"}]
    pipeline.catch_up()
    pipeline.config["tables"] = [{"match": ".*"}]
    track.rig.destination.admin.execute("CHECKPOINT")
    return target, pipeline


def _print(name: str, sample: Sample, rows: int, lag: Lag) -> None:
    print(
        f"  {name:<12}{sample.seconds:>6.1f} s {rows / sample.seconds:>9,.0f} rows/s "
        f"{sample.cpu:>6.1f} CPU s {sample.megabytes:>4.0f} MB  {lag}",
        flush=True,
    )


def _time_copies(track: Track, rows: int) -> None:
    target, pipeline = _prepare(track)
    with _writes(track, rows):
        with _watch_lag(track.source, target) as lag:
            with stopwatch() as sample:
                run = pipeline.start()
                _await_copy(run)
            time.sleep(1)
        sample.megabytes = _peak_megabytes(run)
        _print("first copy", sample, rows, lag)

        target.execute(DAMAGE)
        track.rig.destination.admin.execute("CHECKPOINT")
        with _watch_lag(track.source, target) as lag:
            with stopwatch() as sample:
                pipeline.start("resync", "public.orders").wait(timeout=3600)
            time.sleep(1)
        sample.megabytes = _peak_megabytes(run)
        _print("re-copy", sample, rows, lag)
    run.stop()
    pipeline.catch_up()
    check_equal(track.source, target)


def _copy_with_kills(pipeline: Pipeline, target: Database) -> None:
    for kill in range(1, KILLS + 1):
        run = pipeline.start()
        share = kill / (KILLS + 1)
        run.wait_until(lambda: target.query(HAS_REACHED, share), "progress", 3600)  # noqa: B023
        run.kill()
    with pipeline.start() as run:
        _await_copy(run)


def _count_repeats(track: Track, rows: int) -> None:
    target, pipeline = _prepare(track)
    for name, reads in (("first copy", rows), ("re-copy", 2 * rows)):
        before = track.source.value(ROWS_READ)
        with _writes(track, rows), target.held():
            _copy_with_kills(pipeline, target)
        track.source.execute("SELECT pg_sleep(1)")
        extra = (track.source.value(ROWS_READ) - before) / reads - 1
        print(f"  {name:<12}with {KILLS} kills reads {extra:.1%} more than it needs", flush=True)
        if name == "first copy":
            target.execute(DAMAGE)
            pipeline.command("resync", "public.orders", expect=-9, env=KILL_AT_ONCE)
    pipeline.catch_up()
    check_equal(track.source, target)


def _run(rig: Rig, measure: Callable[[Track, int], None]) -> None:
    rows = int(ROWS * rig.scale)
    load = Load("chunks", f"{SCHEMA}; {mixed_rows('orders', '1', str(rows))}", "", rows)
    print(f"copying {rows:,} rows under {RATE} transactions a second", flush=True)
    with open_track(rig, load) as track:
        measure(track, rows)


def chunks(rig: Rig) -> None:
    _run(rig, _time_copies)


def kills(rig: Rig) -> None:
    _run(rig, _count_repeats)
