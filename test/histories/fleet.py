"""Runs a buffer's capture and appliers apart, with standbys, and kills them and the brokers."""

import signal
import time
from collections import Counter
from contextlib import suppress
from random import Random

from harness.kafka import Broker, KafkaCluster
from harness.pipeline import OK, PAUSED, Pipeline
from harness.process import Process
from harness.waiting import wait_until
from histories.applier import FAILPOINTS, Answer, refuse_pause
from histories.journal import Journal

CAPTURE = "the capture"
CAPTURE_FAILPOINTS = {"kafka-delivered": 10, "before-confirm": 10, "buffer-partial": 2}
LASTING_SLOTS = """SELECT slot_name FROM pg_replication_slots
                   WHERE database = current_database() AND NOT temporary"""
# A dead broker's session must run out, and a client may then wait out a request to it.
PATIENCE = 180


class Fleet:
    """Each role, which is the capture or a target's name, has one process or two."""

    def __init__(
        self, cluster: KafkaCluster, pipeline: Pipeline, journal: Journal, seed: int, answer: Answer
    ) -> None:
        self.faults: Counter[str] = Counter()
        self._cluster = cluster
        self._pipeline = pipeline
        self._journal = journal
        self._answer = answer
        # Its own dice, so that timing never changes which SQL a seed gives.
        self._random = Random(f"faults {seed}")
        rows = self._random.choice([None, None, 1, 3])
        self._environment = {"DRIFTLINE_CHUNK_ROWS": str(rows)} if rows else {}
        journal.note(f"chunks of {rows or 'any number of'} rows")
        self._running: dict[str, list[Process]] = {r: [] for r in [CAPTURE, *pipeline.targets]}
        self._failpoints: dict[Process, str] = {}
        self._dead_broker: Broker | None = None
        self._steps = 0
        # No history is so short as to end before this step.
        self._broker_dies_at = self._random.randint(1, 15)

    def disturb(self) -> None:
        """Called between transactions."""
        self._steps += 1
        self._tend()
        time.sleep(self._random.uniform(0, 0.3))
        role = self._random.choice([CAPTURE, CAPTURE, *self._pipeline.targets])
        if len(self._running[role]) < 2:
            self._start(role, failpoint=self._random_failpoint(role))
        elif self._random.random() < 0.7:
            self._kill(role, self._running[role][self._random.random() < 0.2])
        if self._dead_broker is None and self._steps >= self._broker_dies_at:
            self._kill_broker()

    def catch_up(self) -> None:
        """With a broker still down, half of the time."""
        self._journal.note("catch up")
        if self._dead_broker and self._random.random() < 0.5:
            self._journal.note("the broker starts again")
            self._dead_broker.launch()
            self._dead_broker = None
            self._broker_dies_at = self._steps + self._random.randint(1, 10)
        self._tend()
        # Nothing replaces these, so it is the standbys that finish.
        for role, processes in self._running.items():
            if len(processes) == 2:
                self._kill(role, processes[0])
        if self._answer is refuse_pause:
            self._wait_until_mirrored()
        else:
            self._run_through_pauses()
        slots = self._pipeline.source.query(LASTING_SLOTS)
        assert slots == [(f"driftline_{self._pipeline.config['name']}",)], f"slots: {slots}"
        for role, processes in self._running.items():
            while len(processes) < 2:
                self._start(role)

    def _wait_until_mirrored(self) -> None:
        def is_mirrored() -> bool:
            self._tend()
            # A table may change shape between two of the comparison's queries.
            with suppress(Exception):
                return not self._pipeline.differences()
            return False

        with suppress(TimeoutError):
            wait_until(is_mirrored, "the targets to mirror the source", PATIENCE)
        self._pipeline.assert_mirrored()
        # Equal tables may still have transactions to come, which would spoil a later comparison.
        self._run_through_pauses()

    def _run_through_pauses(self) -> None:
        """The targets have one strategy, so they all pause at the same transactions."""
        names = list(self._pipeline.targets)
        for name in names:
            while self._running[name]:
                self._kill(name, self._running[name][-1])
        while self._run_appliers(names) == PAUSED:
            statuses = [self._pipeline.status(name) for name in names]
            pauses = [status["pause"] for status in statuses]
            assert len({pause.get("xid") for pause in pauses}) == 1, f"unlike pauses: {pauses}"
            decisions = self._answer(statuses[0])
            self._journal.note(f"resume with {decisions}")
            withs = [f"--with={event}={option}" for event, option in decisions.items()]
            for name in names:
                self._pipeline.resume("--target", name, *withs)

    def _run_appliers(self, names: list[str]) -> int | None:
        runs = [
            self._pipeline.start(
                "run", "--target", name, "--until-caught-up", env=self._environment
            )
            for name in names
        ]

        def have_ended() -> bool:
            self._tend_role(CAPTURE)
            return all(run.returncode is not None for run in runs)

        wait_until(have_ended, "the appliers to catch up", PATIENCE)
        statuses = {run.wait(expect=None).returncode for run in runs}
        assert statuses in ({OK}, {PAUSED}), "\n".join([f"statuses {statuses}", *map(str, runs)])
        return statuses.pop()

    def _tend(self) -> None:
        for role in self._running:
            self._tend_role(role)

    def _tend_role(self, role: str) -> None:
        """Only a failure point may end a process. A role that has none left gets another."""
        for process in [p for p in self._running[role] if p.returncode is not None]:
            process.wait(expect=-signal.SIGKILL)
            self._running[role].remove(process)
            self._count(f"{_kind(role)} killed at {self._failpoints[process].partition(':')[0]}")
        if not self._running[role]:
            self._start(role)

    def _random_failpoint(self, role: str) -> str | None:
        points = CAPTURE_FAILPOINTS if role == CAPTURE else FAILPOINTS
        name = self._random.choice(list(points))
        failpoint = f"{name}:{self._random.randint(1, points[name])}"
        return failpoint if self._random.random() < 0.5 else None

    def _start(self, role: str, failpoint: str | None = None) -> None:
        arguments = ["--capture"] if role == CAPTURE else ["--target", role]
        harm = {"DRIFTLINE_FAILPOINT": failpoint} if failpoint else {}
        process = self._pipeline.start("run", *arguments, env=self._environment | harm)
        self._running[role].append(process)
        if failpoint:
            self._failpoints[process] = failpoint
        self._journal.note(f"run {' '.join(arguments)} (failure point {failpoint})")

    def _kill(self, role: str, process: Process) -> None:
        process.kill()
        process.wait(expect=-signal.SIGKILL)
        self._running[role].remove(process)
        self._journal.note(f"killed a process of {role}")
        self.faults[f"{_kind(role)} killed"] += 1

    def _kill_broker(self) -> None:
        wait_until(self._cluster.is_whole, "the replicas to be in sync", PATIENCE)
        leader = self._cluster.leader(self._pipeline.config["buffer"].rpartition("/")[2])
        self._dead_broker = self._random.choice([leader, *self._cluster.brokers])
        self._dead_broker.crash()
        self._count("leader killed" if self._dead_broker is leader else "other broker killed")

    def _count(self, fault: str) -> None:
        self.faults[fault] += 1
        self._journal.note(fault)


def _kind(role: str) -> str:
    return "capture" if role == CAPTURE else "applier"
