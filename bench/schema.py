"""A cut-over and its way back under pgbench, and rows that swap the values of a unique index."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.loads import Load
from bench.postgres import check_equal
from bench.rig import Rig, Track, catch_up, open_track
from bench.samples import spread
from harness.database import Database
from harness.process import Process
from harness.schemas import assert_same_schema

SCALE = 10  # pgbench's, of 100,000 accounts each
CLIENTS = 4
RATE = 500  # transactions a second
MIGRATION = """ALTER TABLE pgbench_history ADD n{0} int DEFAULT 1 CHECK (n{0} > 0);
               CREATE INDEX ON pgbench_tellers (bid); CREATE VIEW v{0} AS TABLE pgbench_branches"""
HISTORY = "SELECT count(*) FROM pgbench_history"

SWAPS = 2000
PLACES = f"""CREATE TABLE places (id int PRIMARY KEY, place int UNIQUE);
             INSERT INTO places SELECT n, n FROM generate_series(1, {2 * SWAPS}) AS n"""
SWAP = f"""SELECT format('BEGIN; UPDATE places SET place = 0 WHERE id = %1$s;
             UPDATE places SET place = %1$s WHERE id = %2$s;
             UPDATE places SET place = %2$s WHERE id = %1$s; COMMIT', n, n + {SWAPS})
           FROM generate_series(1, {SWAPS}) AS n \\gexec"""


@contextmanager
def _pgbench(database: Database) -> Iterator[list[int]]:
    """It runs until its writes are refused. The list then gets how many were acknowledged."""
    options = ["--no-vacuum", f"--client={CLIENTS}", f"--rate={RATE}", "--time=3600"]
    acknowledged: list[int] = []
    with subprocess.Popen(
        database.client_command("pgbench", *options),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as pgbench:
        try:
            yield acknowledged
            report, _ = pgbench.communicate(timeout=30)
        finally:
            pgbench.kill()
    acknowledged += map(int, re.findall(r"actually processed: (\d+)", report))


def _move(program: Path, path: Path, old: Database, new: Database, *options: str) -> float:
    """Returns the seconds for which writes were stopped."""
    before = old.value(HISTORY)
    with _pgbench(old) as acknowledged, Process([program, "run", "-c", path], path.parent) as run:
        time.sleep(2)
        cutover = Process([program, "cutover", "-c", path, "--yes", *options], path.parent)
        time.sleep(0.5)
        old.script(MIGRATION.format(before))
        cutover.wait(timeout=600)
        run.wait()
    if (gained := new.value(HISTORY) - before) != acknowledged[0]:
        raise RuntimeError(f"{acknowledged[0]} writes were acknowledged, and {gained} arrived")
    check_equal(old, new)
    assert_same_schema(old, new)
    return float(re.findall(r"stopped for ([\d.]+)", cutover.stdout)[0])


def _there_and_back(track: Track) -> tuple[float, float]:
    rig, old = track.rig, track.source
    new = rig.origin.create_database()
    track.cleanup.callback(rig.origin.drop_database, new)
    old.execute("DROP PUBLICATION everything")
    old.client("pgbench", "--initialize", "--foreign-keys", f"--scale={int(SCALE * rig.scale)}")
    pipeline = track.pipeline(new.url)
    pipeline.config["targets"]["t"]["schema"] = "full"
    pipeline.catch_up()
    back = pipeline.path.with_name("back.yaml")
    there = _move(rig.program, pipeline.path, old, new, "--reverse", str(back))
    return there, _move(rig.program, back, new, old)


def cutover(rig: Rig) -> None:
    stops = []
    for _ in range(rig.runs):
        with open_track(rig, Load("cutover", "SELECT", "", 0)) as track:
            stops.append(_there_and_back(track))
    print(f"writes stopped by a cut-over, under {RATE} transactions a second; none was lost")
    for name, seconds in zip(("there", "back"), zip(*stops, strict=True), strict=True):
        print(f"  {name:<8}{spread(seconds, ' s')}", flush=True)


def swaps(rig: Rig) -> None:
    seconds = []
    for _ in range(rig.runs):
        with open_track(rig, Load("swaps", PLACES, "", 0)) as track:
            target = track.database()
            pipeline = track.pipeline(target.url)
            pipeline.catch_up()
            target.execute("CREATE UNIQUE INDEX ON places (place)")
            track.source.script(SWAP)
            seconds.append(catch_up(pipeline).seconds)
            check_equal(track.source, target)
    print(f"{SWAPS:,} swaps under a unique index: {spread(seconds, ' s')}", flush=True)
