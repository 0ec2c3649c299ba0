"""One run of the driftline program, watched for crashes and sanitizer reports."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from harness.waiting import wait_until

SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread)Sanitizer|:\d+:\d+: runtime error:")


class Process:
    """Output goes to files, so that a chatty run never blocks, or else to a given terminal."""

    def __init__(
        self,
        command: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str] | None = None,
        terminal: int | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        self._files = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        self._label = " ".join(["driftline", *map(str, command[1:])])
        self._killed = False
        self._may_kill_itself = "DRIFTLINE_FAILPOINT" in (env or {})
        with (self._files / "out").open("wb") as out, (self._files / "err").open("wb") as err:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                cwd=folder,
                env={**os.environ, **(env or {})},
                stdin=stdin,
                stdout=out if terminal is None else terminal,
                stderr=err if terminal is None else terminal,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """A run that the block leaves going must stop cleanly."""
        if failure:
            self.kill()
        elif self._child.returncode is None:
            self.stop()

    def __str__(self) -> str:
        return f"$ {self._label}\n{self.output[-8000:]}"

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def returncode(self) -> int | None:
        return self._child.poll()

    @property
    def peak_memory(self) -> int:
        """Its most resident bytes so far, or 0 once it has ended."""
        with suppress(OSError):
            status = Path(f"/proc/{self.pid}/status").read_text()
            return sum(int(kb) * 1024 for kb in re.findall(r"VmHWM:\s*(\d+)", status))
        return 0

    @property
    def stdout(self) -> str:
        return (self._files / "out").read_text(encoding="utf-8", errors="replace")

    @property
    def stderr(self) -> str:
        return (self._files / "err").read_text(encoding="utf-8", errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def wait(self, expect: int | None = 0, timeout: float = 120) -> Self:
        """Waits for the exit status `expect`, or with None, for any that is not a crash."""
        try:
            status = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout} s:\n{self}") from None
        reached_failpoint = self._may_kill_itself and status == -signal.SIGKILL
        if status < 0 and not self._killed and not reached_failpoint:
            raise AssertionError(f"died of {signal.Signals(-status).name}:\n{self}")
        if SANITIZER_REPORT.search(self.stderr):
            raise AssertionError(f"a sanitizer reported:\n{self}")
        if expect not in (None, status):
            raise AssertionError(f"exit status {status}, not {expect}:\n{self}")
        return self

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 60) -> None:
        """Waits for something that this run should bring about; fails at once if it exits."""

        def reached() -> bool:
            status = self.returncode
            if condition():
                return True
            if status is not None:
                raise AssertionError(f"exit status {status} while waiting for {what}:\n{self}")
            return False

        wait_until(reached, what, timeout)

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def stop(self, number: signal.Signals = signal.SIGTERM, expect: int | None = 0) -> Self:
        self.send(number)
        return self.wait(expect, timeout=30)

    def kill(self) -> None:
        """kill -9, if it still runs. Fails if it had crashed before."""
        self._killed = self._killed or self.returncode is None
        self._child.kill()
        self.wait(expect=None)
