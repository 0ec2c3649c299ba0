"""What a second connection could gain on a target that is far away, or has many indexes.

Two targets that each take half of the tables stand in for parallel apply. They need not keep the
order of commits, so no real design would do better.
"""

from collections.abc import Callable

from bench import loads
from bench.distance import Distance
from bench.postgres import ROUND_TRIP_SECONDS, check_equal
from bench.rig import Contender, Rig, Track, catch_up, race
from bench.samples import Sample

TABLES = [f"orders{n}" for n in range(8)]
INDEXED = ["account", "amount", "created", "token", "note"]


def _shared_out(shares: list[list[str]], *, distant: bool) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        targets = [track.database() for _ in shares]
        urls = [
            track.cleanup.enter_context(Distance(target.url, ROUND_TRIP_SECONDS)).url
            if distant
            else target.url
            for target in targets
        ]
        rules = [
            {"match": rf"public\.{table}", "targets": [f"t{n or ''}"]}
            for n, share in enumerate(shares)
            for table in share
        ]
        pipeline = track.pipeline(*urls, tables=rules)
        pipeline.catch_up()
        for target, share in zip(targets, shares, strict=True):
            for table in () if distant else share:
                target.execute("".join(f"CREATE INDEX ON {table} ({name});" for name in INDEXED))

        def run() -> Sample:
            sample = catch_up(pipeline)
            for target, share in zip(targets, shares, strict=True):
                check_equal(track.source, target, share)
            return sample

        return run

    return prepare


def parallel(rig: Rig) -> None:
    for what, distant in (("20 ms away", True), ("with five more indexes", False)):
        contenders = {
            "one connection": _shared_out([TABLES], distant=distant),
            "two connections": _shared_out([TABLES[:4], TABLES[4:]], distant=distant),
        }
        load = loads.bulk(int(1e6 * rig.scale), tables=len(TABLES))
        race(rig, f"catch-up into PostgreSQL {what}", load, contenders)
