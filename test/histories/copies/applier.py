"""Keeps an applier running through its kills, and follows its copies by reading its log."""

import json
import re
import signal
import time
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

from harness.pipeline import OK, PAUSED, Pipeline
from harness.process import Process
from histories.applier import TERMINATE
from histories.journal import Journal

# Each failure point, and the latest visit to it at which the applier may be killed.
FAILPOINTS = {
    "chunk-read": 12,
    "chunk-written": 12,
    "table-loaded": 1,
    "before-commit": 25,
    "after-commit": 25,
    "step-done": 2,
}
JOINED = re.compile(r"joining a chunk of public\.([a-z0-9]+)\S* \((\w+)\) with (\d+) bytes")
COPIED = re.compile(r"copied public\.([a-z0-9]+)")


class Applier:
    """Tables go by their first names, which a rename only adds to."""

    def __init__(self, pipeline: Pipeline, journal: Journal, seed: int, chunk_rows: int) -> None:
        self.counts: Counter[str] = Counter()
        self.failpoints = dict(FAILPOINTS)
        self.due: set[str] = set()  # the tables whose copies have been asked for, or have begun
        self.copying: set[str] = set()
        self.chunks = 0
        self.expected_pause: set[str] | None = None  # its pending events
        self.is_paused = False
        self._pipeline = pipeline
        self._journal = journal
        # Its own dice, so that timing never changes which SQL a seed gives.
        self._random = Random(f"faults {seed}")
        self._environment = {"DRIFTLINE_CHUNK_ROWS": str(chunk_rows)}
        self._run: Process | None = None
        self._lines_read = 0
        self._failpoint: str | None = None
        self._kills_left = 0
        pipeline.config |= {"log_level": "debug", "log_format": "json"}

    def start(self) -> None:
        self._kills_left = self._random.choice([0, 0, 1, 1, 2])
        self._restart()

    def request_resync(self) -> None:
        """Leaves the request at the target. `resync` would go on to poll, or to do the work."""
        self._journal.note("resync")
        if self._run is None:
            self._launch("resync", failpoint="chunk-read:1")
            self._wait_for_exit(OK)
            return
        resync = self._pipeline.start("resync", env={"DRIFTLINE_FAILPOINT": "chunk-read:1"})
        self.wait(lambda: bool(resync.stderr) or resync.returncode is not None, timeout=60)
        resync.kill()
        assert resync.returncode in (OK, PAUSED, -signal.SIGKILL), resync

    def wait(self, condition: Callable[[], bool], timeout: float) -> bool:
        """Starts the applier again whenever it has been killed. Says if the condition came true."""
        deadline = time.monotonic() + timeout
        while True:
            self._read_log()
            if self._run and self._run.returncode is not None:
                self._wait_for_exit()
                self._restart()
            if condition() or time.monotonic() > deadline:
                return condition()
            time.sleep(0.005)

    def disturb(self) -> None:
        if self._failpoint or not self._kills_left or not self.copying:
            return
        if self._random.random() > 0.1:
            return
        self._kills_left -= 1
        if self._random.random() < 0.2:
            self._pipeline.source.query(TERMINATE)
            self._count("source connections terminated")
            return
        self._count("killed at random")
        self._kill()
        self._restart()

    def resume(self) -> None:
        self._journal.note("resume")
        self.is_paused = False
        # The applier may still report a pause that has been answered.
        if self._pipeline.resume(drop_column="drop", expect=None).returncode == OK:
            self.counts["resume"] += 1

    def catch_up(self) -> None:
        self._kill()
        for _ in range(10):
            self._launch("run", "--until-caught-up")
            if self._wait_for_exit(OK, PAUSED) == OK:
                self.due.clear()
                self.copying.clear()
                self.is_paused = False
                return
            self.resume()
        raise AssertionError(f"the target stays paused: {self._pipeline.status()}")

    def _restart(self) -> None:
        failpoint = None
        if self._kills_left and self._random.random() < 0.7:
            self._kills_left -= 1
            name = self._random.choice(list(self.failpoints))
            failpoint = f"{name}:{self._random.randint(1, self.failpoints[name])}"
        self._launch("run", failpoint=failpoint)

    def _launch(self, *command: str, failpoint: str | None = None) -> None:
        self._journal.note(f"{' '.join(command)} (failure point {failpoint})")
        harm = {"DRIFTLINE_FAILPOINT": failpoint} if failpoint else {}
        self._run = self._pipeline.start(*command, env=self._environment | harm)
        self._failpoint = failpoint
        self._lines_read = 0

    def _kill(self) -> None:
        if self._run:
            self._failpoint = None
            self._run.kill()
            self._wait_for_exit(-signal.SIGKILL)

    def _wait_for_exit(self, *allowed: int) -> int | None:
        assert self._run
        run = self._run.wait(expect=None, timeout=90)
        self._read_log()
        self._run = None
        if self._failpoint and run.returncode == -signal.SIGKILL:
            if allowed != (OK,):
                self._count(f"killed at {self._failpoint.partition(':')[0]}")
        else:
            assert run.returncode in allowed, f"exit status {run.returncode}:\n{run}"
        return run.returncode

    def _read_log(self) -> None:
        lines = self._run.stderr.split("\n")[self._lines_read : -1] if self._run else []
        self._lines_read += len(lines)
        for line in lines:
            # A sanitizer's report is no JSON, and fails the history when the run ends.
            if line.startswith("{"):
                self._note_entry(json.loads(line))

    def _note_entry(self, entry: dict[str, Any]) -> None:
        message = entry["message"]
        self._journal.note(f"    {message}")
        if joined := JOINED.match(message):
            table, kind, unseen = joined.groups()
            self.chunks += 1
            self.due.add(table)
            self.copying.add(table)
            self.counts[f"chunk: {kind}"] += 1
            self.counts["chunk joined with changes that it does not see"] += unseen != "0"
        elif copied := COPIED.match(message):
            self.forget(copied[1])
            self.counts["table copied"] += 1
        elif "pause" in entry.get("report", ()):
            events = {change["event"] for change in entry["report"]["pending"]}
            assert events == self.expected_pause, f"an unexpected pause: {entry}"
            self.counts[message] += not self.is_paused
            self.is_paused = True

    def forget(self, table: str) -> None:
        self.due.discard(table)
        self.copying.discard(table)

    def _count(self, fault: str) -> None:
        self.counts[fault] += bool(self.copying)
        self._journal.note(fault)
