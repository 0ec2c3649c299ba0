"""One large transaction into PostgreSQL, against a subscription."""

from bench import loads
from bench.latency import Start, start_driftline, start_subscription
from bench.postgres import await_true, check_equal, driftline, subscription
from bench.rig import Rig, open_track, race
from bench.samples import Sample, report, stopwatch


def _after_commit(rig: Rig, rows: int, start: Start) -> Sample:
    """The contender is running while the transaction is, and is timed from its commit."""
    with open_track(rig, loads.bulk(rows, rows)) as track:
        target = track.database()
        start(track, target)
        with track.source.session() as writer:
            writer.execute("SET statement_timeout = 0; BEGIN")
            writer.execute(loads.mixed_rows("orders0", "1", str(rows)))
            with stopwatch() as sample:
                writer.execute("COMMIT")
                await_true(target, "SELECT count(*) > 0 FROM orders0 WHERE id = 1")
        check_equal(track.source, target)
    return sample


def large(rig: Rig) -> None:
    rows = int(2e6 * rig.scale)
    contenders = {"driftline": driftline(), "subscription": subscription("binary = false")}
    race(rig, "catch-up with one transaction", loads.bulk(rows, rows), contenders)

    starts: dict[str, Start] = {"driftline": start_driftline, "subscription": start_subscription}
    samples: dict[str, list[Sample]] = {name: [] for name in starts}
    for _ in range(rig.runs):
        for name, start in starts.items():
            samples[name].append(_after_commit(rig, rows, start))
    report("from the commit of one transaction until it is visible", samples, rows)
