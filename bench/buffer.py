"""What a buffer in Kafka saves the source, and what it costs a target."""

import os
import resource
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bench import loads
from bench.latency import compare_delays, delays, start_driftline
from bench.loads import Load
from bench.postgres import await_true, check_equal
from bench.rig import Contender, Rig, Track, catch_up, run_rounds
from bench.samples import Sample, report, spread
from harness.cluster import Cluster
from harness.database import Database
from harness.kafka import KafkaServer
from harness.pipeline import Pipeline

MANY_TARGETS = 8
IS_ALONE = "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name LIKE 'driftline%'"
WAL_END = "SELECT pg_current_wal_insert_lsn() - '0/0'"


class OptimizedServer(KafkaServer):
    """With the optimizing compiler, which the tests' broker does without."""

    java_options = ("-Xmx1g",)


@dataclass(frozen=True)
class Capture:
    seconds: float
    cpu: float  # of the program alone
    wal_bytes: int
    topic_bytes: int


def _server_cpu(cluster: Cluster) -> float:
    """Of all its processes so far. The postmaster's count has those that have ended."""
    await_true(cluster.admin, IS_ALONE)
    pid = (cluster.folder / "data/postmaster.pid").read_text().split()[0]
    while True:
        children = Path(f"/proc/{pid}/task/{pid}/children")
        pids = [pid, *children.read_text().split()]
        # One that ends meanwhile would be counted twice, or not at all.
        with suppress(OSError):
            stats = [Path(f"/proc/{n}/stat").read_text().rpartition(")")[2].split() for n in pids]
            if children.read_text().split() == pids[1:]:
                ticks = sum(int(field) for stat in stats for field in stat[11:15])
                return ticks / os.sysconf("SC_CLK_TCK")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _buffer_of(rig: Rig, server: KafkaServer | None) -> dict[str, str]:
    return {"buffer": f"kafka://{server.address}/{rig.name()}"} if server else {}


def _copied(
    track: Track, server: KafkaServer | None, count: int
) -> tuple[Pipeline, list[Database]]:
    targets = [track.database() for _ in range(count)]
    pipeline = track.pipeline(*(t.url for t in targets), **_buffer_of(track.rig, server))
    pipeline.catch_up()
    for target in targets:
        target.execute("VACUUM ANALYZE")
    return pipeline, targets


def _catching_up(
    server: KafkaServer | None, count: int = 1, *, at_source: bool = False
) -> Contender:
    """With `at_source`, a sample's CPU is that of the source's server, not of the machine."""

    def prepare(track: Track) -> Callable[[], Sample]:
        pipeline, targets = _copied(track, server, count)

        def run() -> Sample:
            before = _server_cpu(track.rig.origin)
            sample = catch_up(pipeline)
            if at_source:
                sample.cpu = _server_cpu(track.rig.origin) - before
            for target in targets:
                check_equal(track.source, target)
            return sample

        return run

    return prepare


def _capturing(server: KafkaServer, captures: list[Capture]) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        pipeline, (target,) = _copied(track, server, 1)
        topic = pipeline.config["buffer"].rpartition("/")[2]
        start = int(track.source.value(WAL_END))

        def run() -> Sample:
            # Later there is more: the checks prune the source's pages, which are then logged whole.
            wal = captures[0].wal_bytes if captures else int(track.source.value(WAL_END)) - start
            cpu, stored = _children_cpu(), server.broker.stored_bytes(topic)
            sample = catch_up(pipeline, "--capture")
            cpu, stored = _children_cpu() - cpu, server.broker.stored_bytes(topic) - stored
            captures.append(Capture(sample.seconds, cpu, wal, stored))
            pipeline.catch_up()
            check_equal(track.source, target)
            return sample

        return run

    return prepare


def _source_cpu(rig: Rig, server: KafkaServer) -> None:
    load = loads.bulk(int(1e6 * rig.scale))
    print(f"the source's CPU while targets catch up: {load.name}")
    for way, through in {"direct": None, "buffer": server}.items():
        contenders = {
            f"{way}, 1 target": _catching_up(through, at_source=True),
            f"{way}, {MANY_TARGETS} targets": _catching_up(through, MANY_TARGETS, at_source=True),
        }
        # One round at a time, or the slots would run out.
        rounds = [run_rounds(replace(rig, runs=1), load, contenders) for _ in range(rig.runs)]
        one, many = ([each[name][0].cpu for each in rounds] for name in contenders)
        ratios = spread([more / less for less, more in zip(one, many, strict=True)])
        for name, cpu, ending in zip(contenders, (one, many), ("", f"ratio {ratios}"), strict=True):
            print(f"  {name:<24}{spread(cpu, ' s'):<26}{ending}".rstrip(), flush=True)


def _report_captures(load: Load, captures: list[Capture]) -> None:
    figures = {
        "thousand rows a second": [load.changes / c.seconds / 1e3 for c in captures],
        "MB of WAL a second": [c.wal_bytes / c.seconds / 2**20 for c in captures],
        "its own CPU seconds": [c.cpu for c in captures],
        "topic's bytes a row": [c.topic_bytes / load.changes for c in captures],
        "WAL's bytes a row": [c.wal_bytes / load.changes for c in captures],
    }
    print(f"the capture alone: {load.name}")
    for name, values in figures.items():
        print(f"  {name:<24}{spread(values)}", flush=True)


def _speed(rig: Rig, server: KafkaServer, load: Load) -> None:
    """The ratio is the speed through the buffer, as a part of the direct speed."""
    captures: list[Capture] = []
    contenders = {
        "capture": _capturing(server, captures),
        "buffer": _catching_up(server),
        "direct": _catching_up(None),
    }
    samples = run_rounds(rig, load, contenders)
    del samples["capture"]
    report(f"catch-up into PostgreSQL: {load.name}", samples, load.changes)
    _report_captures(load, captures)


def buffer(rig: Rig) -> None:
    with OptimizedServer(rig.installation) as server:

        def start_buffered(track: Track, target: Database) -> None:
            start_driftline(track, target, **_buffer_of(rig, server))

        # The broker's code is compiled only once it has run often, for large records and for small.
        run_rounds(replace(rig, runs=3), loads.bulk(200_000), {"": _catching_up(server)})
        delays(rig, start_buffered)

        _source_cpu(rig, server)
        for load in loads.standard(rig.scale):
            _speed(rig, server, load)
        compare_delays(rig, {"buffer": start_buffered, "direct": start_driftline})
