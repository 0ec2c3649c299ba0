"""Runs the applier beside a history, and does it harm."""

import signal
import time
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any, Protocol

from harness.pipeline import OK, PAUSED, Pipeline
from harness.process import Process
from harness.targets import PostgresTarget
from histories.journal import Journal

# Each named failure point, and the latest visit to it at which the applier may be killed.
FAILPOINTS = {
    "slot-created": 1,
    "snapshot-taken": 1,
    "chunk-read": 6,
    "chunk-written": 6,
    "table-loaded": 3,
    "step-done": 8,
    "batch-written": 5,
    "before-commit": 5,
    "after-commit": 5,
    "before-confirm": 2,
    "pause": 1,
    "resume": 1,
}
TERMINATE = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE datname = current_database() AND application_name LIKE 'driftline%'"""

Status = dict[str, Any]
Answer = Callable[[Status], dict[str, str]]


class Runner(Protocol):
    """What runs driftline beside a history."""

    faults: Counter[str]

    def disturb(self) -> None: ...

    def catch_up(self) -> None: ...


MakeRunner = Callable[[Pipeline, Journal, int, Answer], Runner]


def refuse_pause(status: Status) -> dict[str, str]:
    raise AssertionError(f"the target paused: {status['pause']}\n{status['pending']}")


class Applier:
    """`answer` gets the status of each pause, and returns the decisions for `resume`."""

    def __init__(
        self,
        pipeline: Pipeline,
        journal: Journal,
        seed: int,
        answer: Answer = refuse_pause,
    ) -> None:
        self.faults: Counter[str] = Counter()
        self._pipeline = pipeline
        self._journal = journal
        self._answer = answer
        # Its own dice, so that timing never changes which SQL a seed gives.
        self._random = Random(f"faults {seed}")
        self._runs_alongside = self._random.random() < 0.5
        rows = self._random.choice([None, None, 1, 3])
        self._environment = {"DRIFTLINE_CHUNK_ROWS": str(rows)} if rows else {}
        journal.note(f"chunks of {rows or 'any number of'} rows")
        self._run: Process | None = None
        self._failpoint: str | None = None
        self._has_copied = False

    def disturb(self) -> None:
        """Called between transactions. In half of all histories the applier stays behind."""
        if not self._runs_alongside:
            return
        if self._run is None:
            if self._random.random() < 0.3:
                self._start(failpoint=self._random_failpoint())
        elif self._run.returncode is not None:
            self._reap(self._run, allowed=())
        elif self._random.random() < 0.25:
            self._strike(self._run)
        else:
            time.sleep(self._random.uniform(0, 0.01))

    def catch_up(self) -> None:
        """Brings the target level with the source, through more faults and every pause."""
        self._journal.note("catch up")
        if self._run:
            self._kill(self._run)
        if self._has_copied and not self.faults:
            # Most failure points are on paths that a run may not take. No history goes unharmed.
            point = self._random.choice(["before-commit", "after-commit"])
            self._reap(self._start("--until-caught-up", failpoint=point), allowed=(OK, PAUSED))
        self._has_copied = True
        harm = self._random.choice([0, 0, 1, 1, 2])
        while True:
            at_random = harm > 0 and self._random.random() < 0.4
            failpoint = self._random_failpoint() if harm > 0 and not at_random else None
            run = self._start("--until-caught-up", failpoint=failpoint)
            harm -= 1
            if at_random:
                self._strike(run)
            status = self._reap(run, allowed=(OK, PAUSED)) if self._run else None
            if status == OK:
                return
            if status == PAUSED:
                self._resume()
                harm = self._random.choice([0, 0, 0, 1])

    def _resume(self) -> None:
        decisions = self._answer(self._pipeline.status())
        self._journal.note(f"resume with {decisions}")
        self._pipeline.resume(*(f"--with={event}={option}" for event, option in decisions.items()))

    def _random_failpoint(self) -> str:
        name = self._random.choice(list(FAILPOINTS))
        return f"{name}:{self._random.randint(1, FAILPOINTS[name])}"

    def _start(self, *arguments: str, failpoint: str | None) -> Process:
        self._failpoint = failpoint
        environment = {"DRIFTLINE_FAILPOINT": failpoint} if failpoint else {}
        self._run = self._pipeline.start("run", *arguments, env=self._environment | environment)
        if failpoint or not arguments:
            self._journal.note(" ".join(["run", *arguments, f"(failure point {failpoint})"]))
        return self._run

    def _strike(self, run: Process) -> None:
        time.sleep(self._random.uniform(0, 0.1))
        if self._random.random() < 0.6:
            self._kill(run)
            return
        (target,) = self._pipeline.targets.values()
        servers = {"source": self._pipeline.source}
        if isinstance(target, PostgresTarget):
            servers["target"] = target.database
        side = self._random.choice(list(servers))
        if servers[side].query(TERMINATE):
            self._count(f"{side} connections terminated")

    def _kill(self, run: Process) -> None:
        if run.returncode is None:
            self._failpoint = "random"
            run.kill()
        self._reap(run, allowed=(OK, PAUSED) if "until-caught-up" in str(run) else ())

    def _reap(self, run: Process, allowed: tuple[int, ...]) -> int | None:
        """Waits for the exit status, which is None after a kill that we asked for."""
        deadline = time.monotonic() + 120
        while run.returncode is None and time.monotonic() < deadline:
            time.sleep(0.005)
        self._run = None
        if run.returncode == -signal.SIGKILL and self._failpoint:
            run.wait(expect=None)
            self._count(f"killed at {self._failpoint.partition(':')[0]}")
            return None
        run.wait(expect=None, timeout=1)
        assert run.returncode in allowed, f"exit status {run.returncode}:\n{run}"
        return run.returncode

    def _count(self, fault: str) -> None:
        self.faults[fault] += 1
        self._journal.note(fault)
