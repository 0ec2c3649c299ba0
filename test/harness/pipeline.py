"""A configuration file and the driftline commands that run on it."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import yaml

from harness.compare import differences
from harness.database import Database
from harness.process import Process
from harness.targets import Target

OK, FAILED, USAGE, PAUSED, DIFFERENT = range(5)
# For the long runs of the migration cases and the histories in another read mode.
READ_MODE = os.environ.get("READ_MODE")


class Pipeline:
    """`config` is written out before each command, so a test may change it between two.

    Keyword arguments become top-level keys of it. By default every table is selected.
    """

    def __init__(self, program: Path, folder: Path, source: Database, **config: object) -> None:
        self.program = program
        self.source = source
        self.path = folder / "driftline.yaml"
        self.config: dict[str, Any] = {
            "name": source.name,
            "source": {"url": source.url, **({"read_mode": READ_MODE} if READ_MODE else {})},
            "tables": [{"match": ".*"}],
            "targets": {},
            **config,
        }
        self.targets: dict[str, Target] = {}
        self.processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            for process in self.processes:
                stack.callback(process.kill)

    def add_target(
        self, name: str, target: Target, strategy: object = "follow", **keys: object
    ) -> None:
        """A strategy of None leaves the key out."""
        # Where `follow` would pause for a rename, this mirrors the source as well.
        preset = {"preset": strategy} if isinstance(strategy, str) else strategy
        if target.is_log and isinstance(preset, dict) and preset.get("preset") == "follow":
            strategy = {"rename_table": "as_drop", **preset}
        chosen = {} if strategy is None else {"strategy": strategy}
        self.targets[name] = target
        self.config["targets"][name] = {"url": target.url, **chosen, **keys}

    def start(
        self,
        command: str = "run",
        *arguments: str,
        env: Mapping[str, str] | None = None,
        terminal: int | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> Process:
        """Starts a command in the background."""
        self._write_config()
        words = [self.program, command, "-c", self.path.name, *arguments]
        needed = {k: v for target in self.targets.values() for k, v in target.environment.items()}
        env = needed | dict(env or {})
        process = Process([str(word) for word in words], self.path.parent, env, terminal, stdin)
        self.processes.append(process)
        return process

    def command(
        self,
        command: str,
        *arguments: str,
        expect: int | None = OK,
        env: Mapping[str, str] | None = None,
    ) -> Process:
        return self.start(command, *arguments, env=env).wait(expect)

    def catch_up(
        self, *arguments: str, expect: int | None = OK, env: Mapping[str, str] | None = None
    ) -> Process:
        return self.command("run", "--until-caught-up", *arguments, expect=expect, env=env)

    def status(self, target: str | None = None) -> dict[str, Any]:
        """One target's part of `status --json`. With only one target, no name is needed."""
        process = self.command("status", "--json", expect=None)
        if not process.stdout:
            process.wait(OK)
        states: dict[str, dict[str, Any]] = json.loads(process.stdout)["targets"]
        names = {each["state"] for each in states.values()}
        process.wait(FAILED if "failed" in names else PAUSED if "paused" in names else OK)
        if target is None:
            (target,) = self.config["targets"]
        return states[target]

    def resume(self, *arguments: str, expect: int | None = OK, **decisions: str) -> Process:
        """resume(drop_column="keep") passes --with drop_column=keep."""
        withs = [word for pair in decisions.items() for word in ("--with", "=".join(pair))]
        return self.command("resume", *withs, *arguments, expect=expect)

    def differences(self) -> list[str]:
        return [
            f"target {name}, table {line}"
            for name, target in self.targets.items()
            for line in differences(self.source, target)
        ]

    def assert_mirrored(self) -> None:
        if lines := self.differences():
            raise AssertionError("\n".join(["a target differs from the source:", *lines]))

    def wait_until_mirrored(self, run: Process, timeout: float = 60) -> None:
        """Waits for a run in the background to bring every target level with the source."""

        def mirrored() -> bool:
            # A table may change shape between two of the comparison's queries.
            with suppress(Exception):
                return not self.differences()
            return False

        with suppress(TimeoutError):
            run.wait_until(mirrored, "the targets to mirror the source", timeout)
        self.assert_mirrored()

    def wait_until_streaming(self, run: Process) -> None:
        """Waits for a run to hold its target, with every copy ended. It needs at least one table.

        An empty table is mirrored before its copy ends, and a level target before the run begins.
        """

        def streams() -> bool:
            status = self.status()
            return status["state"] == "streaming" and bool(status["tables"])

        run.wait_until(streams, "the stream")

    def sync(self) -> None:
        """Catches up, and checks that every target then mirrors the source."""
        self.catch_up()
        self.assert_mirrored()

    def _write_config(self) -> None:
        # Through JSON, so that a value used twice is not written as a YAML alias.
        plain = json.loads(json.dumps(self.config))
        draft = self.path.with_suffix(".new")
        draft.write_text(yaml.safe_dump(plain, sort_keys=False, allow_unicode=True), "utf-8")
        # A command that is just starting never sees half a file.
        draft.replace(self.path)
