"""From a commit at the source to the row's being there, at 500 commits a second."""

import select
import statistics
import time
from collections.abc import Callable, Mapping

from psycopg2.extensions import connection, cursor

from bench.loads import Load
from bench.postgres import await_true, check_equal, subscribe
from bench.rig import Rig, Track, open_track
from bench.samples import spread
from harness.database import Database

RATE = 500
SECONDS = 10
LOAD = Load("latency", "CREATE TABLE beats (id int PRIMARY KEY, note text)", "", 0)

# A notification is delivered once the row is visible, but driftline has to check the trigger.
# Polling needs none, but takes one of the cores.
NOTIFY = """CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN PERFORM pg_notify('beats', NEW.id::text); RETURN NULL; END $$;
            CREATE TRIGGER tell AFTER INSERT ON beats FOR EACH ROW EXECUTE FUNCTION tell();
            ALTER TABLE beats ENABLE ALWAYS TRIGGER tell; LISTEN beats"""
LOOK = "PREPARE look (int) AS SELECT FROM beats WHERE id = $1"

Start = Callable[[Track, Database], None]


def start_driftline(track: Track, target: Database, **config: object) -> None:
    pipeline = track.pipeline(target.url, **config)
    pipeline.catch_up()
    track.cleanup.enter_context(pipeline.start())


def start_subscription(track: Track, target: Database) -> None:
    target.execute(f"ALTER SUBSCRIPTION {subscribe(track, target)} ENABLE")
    await_true(target, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")


def _listen(listener: connection, seen: dict[int, float], until: float) -> None:
    while select.select([listener], [], [], max(0, until - time.perf_counter()))[0]:
        now = time.perf_counter()
        listener.poll()
        seen.update((int(note.payload), now) for note in listener.notifies)
        listener.notifies.clear()


def _poll(reader: cursor, number: int) -> float:
    deadline = time.perf_counter() + 60
    while time.perf_counter() < deadline:
        reader.execute(f"EXECUTE look ({number})")
        if reader.rowcount:
            return time.perf_counter()
    raise TimeoutError(f"row {number} never arrived")


def delays(rig: Rig, start: Start, *, notifies: bool = True) -> list[float]:
    """In milliseconds, less those of the first second."""
    committed: list[float] = []
    seen: dict[int, float] = {}
    with open_track(rig, LOAD) as track:
        target = track.database()
        start(track, target)
        with track.source.session() as writer, target.session() as reader:
            reader.execute(NOTIFY if notifies else LOOK)
            begun = time.perf_counter()
            for number in range(RATE * (SECONDS + 1)):
                writer.execute("INSERT INTO beats VALUES (%s, 'beat')", (number,))
                committed.append(time.perf_counter())
                if not notifies:
                    seen[number] = _poll(reader, number)
                _listen(reader.connection, seen, begun + (number + 1) / RATE)
            _listen(reader.connection, seen, time.perf_counter() + 1)
        check_equal(track.source, target)
    return [1000 * (seen[number] - moment) for number, moment in enumerate(committed)][RATE:]


def compare_delays(rig: Rig, contenders: Mapping[str, Start], *, notifies: bool = True) -> None:
    rounds = [
        {
            name: statistics.quantiles(delays(rig, start, notifies=notifies), n=100)
            for name, start in contenders.items()
        }
        for _ in range(rig.runs)
    ]
    seen_by = "a trigger" if notifies else "polling"
    print(f"commit to visible, as seen by {seen_by}, at {RATE} commits a second")
    for name in contenders:
        p50, p99 = (spread([each[name][at] for each in rounds], " ms") for at in (49, 98))
        print(f"  {name:<24}p50 {p50}   p99 {p99}", flush=True)


def latency(rig: Rig) -> None:
    contenders: dict[str, Start] = {
        "driftline": start_driftline,
        "subscription": start_subscription,
    }
    compare_delays(rig, contenders)
    compare_delays(rig, contenders, notifies=False)
