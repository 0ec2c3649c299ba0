"""Has the tables copied, writes to them meanwhile, and then compares them."""

from collections import Counter
from contextlib import ExitStack
from random import Random

from harness.pipeline import Pipeline
from harness.targets import PostgresTarget
from histories.copies import moves
from histories.copies.application import Application
from histories.copies.applier import Applier
from histories.copies.table import Table
from histories.copies.target import assert_versions_rise, damage
from histories.journal import Journal

KINDS = {"plain": 3, "pairs": 2, "words": 2, "bytes": 1.5, "ranges": 4, "whole": 2, "bare": 0.5}
STEPS = 30
# Copy workers write only chunks of this many rows.
LARGE_CHUNK = 2000


class History:
    def __init__(self, pipeline: Pipeline, journal: Journal, seed: int, cleanup: ExitStack) -> None:
        random = self._random = Random(seed)
        self._pipeline = pipeline
        self._journal = journal
        ((name, self._target),) = pipeline.targets.items()
        self._settings = pipeline.config["targets"][name]
        self._is_large = random.random() < 0.05 and isinstance(self._target, PostgresTarget)
        self._chunk_rows = random.choice([1, 2, 3, 4, 5, 6, 8, 8, 12, 20])
        count = random.choice([1, 1, 2]) if self._chunk_rows > 3 else 1
        kinds = random.choices(list(KINDS), list(KINDS.values()), k=count)
        if self._is_large:
            self._chunk_rows, kinds = LARGE_CHUNK, [random.choice(["plain", "ranges", "whole"])]
        size = 24 + 6 * min(self._chunk_rows, 20)
        self._tables = [
            Table(kind, random, size, random.choice([0.1, 0.6, 1])) for kind in dict.fromkeys(kinds)
        ]
        self._applier = Applier(pipeline, journal, seed, self._chunk_rows)
        self._application = Application(pipeline.source, journal, random, cleanup, self._note)
        self._configure()

    def run(self) -> Counter[str]:
        self._application.execute("CREATE SEQUENCE versions")
        for table in self._tables:
            self._application.execute(*table.create(5 * LARGE_CHUNK if self._is_large else 0))
            if table.attached and self._random.random() < 0.5:
                self._application.transact(table, [moves.detach])
        self._application.finish_all()
        causes = [None, None, None, self._resync_stopped, self._resync_running]
        causes += causes[3:] if self._settings.get("pause_scope") != "table" else [self._hold] * 3
        if cause := self._random.choice(causes):
            self._copy_undisturbed()
            cause()
        else:
            self._applier.start()
        # A first copy passes over the rows once. Another prunes them before that.
        self._write_during_copies(passes=2 if cause else 1)
        self._applier.catch_up()
        self._pipeline.assert_mirrored()
        if self._target.engine == "kafka":
            assert_versions_rise(self._target)
        return +self._applier.counts

    def _configure(self) -> None:
        if self._is_large:
            self._applier.failpoints = {"slice-written": 6, "chunk-read": 4, "chunk-written": 4}
        # A few large chunks would be over before much had been written.
        if self._chunk_rows > 5 or self._random.random() < 0.15:
            self._settings["copy_rate"] = self._chunk_rows * self._random.choice([15, 30])
        scope = self._random.choice([None, None, "target", "table", "table"])
        if scope:
            strategy = self._settings["strategy"]
            strategy = {"preset": strategy} if isinstance(strategy, str) else strategy
            self._settings |= {
                "strategy": strategy | {"drop_column": "pause"},
                "pause_scope": scope,
            }
            self._applier.expected_pause = {"drop_column"}
        self._journal.note(f"chunks of {self._chunk_rows} rows, into {self._settings}")

    def _copy_undisturbed(self) -> None:
        rate = {key: self._settings.pop(key) for key in self._settings.keys() & {"copy_rate"}}
        self._pipeline.catch_up()
        self._settings |= rate

    def _damage(self, *, is_streaming: bool) -> None:
        for table in self._tables:
            if damage(self._target, table, self._journal, is_streaming=is_streaming):
                self._applier.counts["table damaged"] += 1

    def _write(self, steps: int) -> None:
        for _ in range(steps):
            self._application.step(self._random.choice(self._tables))

    def _resync_stopped(self) -> None:
        self._damage(is_streaming=False)
        self._applier.request_resync()
        self._write(3)
        self._applier.start()

    def _resync_running(self) -> None:
        self._damage(is_streaming=True)
        self._applier.start()
        self._write(4)
        self._applier.request_resync()

    def _hold(self) -> None:
        self._applier.start()
        for table in self._tables:
            self._application.transact(table, [moves.add_column, moves.update_toast])
            self._application.transact(table, [moves.drop_column])
        self._application.finish_all()
        self._applier.wait(lambda: self._applier.is_paused, timeout=10)
        self._write(6)
        self._applier.resume()

    def _write_during_copies(self, passes: int) -> None:
        """Spreads the steps over the chunks that the copies are likely to take."""
        applier = self._applier
        applier.due |= {table.kind for table in self._tables}
        rows = 5 * LARGE_CHUNK if self._is_large else sum(t.size // 2 for t in self._tables)
        chunks = float(applier.chunks) + 1
        for _ in range(STEPS):
            self._wait_for_chunks(int(chunks))
            chunks = (
                min(chunks, applier.chunks + 1) + (passes + 0.3) * rows / self._chunk_rows / STEPS
            )
            self._write(1)
            applier.disturb()
            if applier.is_paused:
                applier.resume()
        self._application.finish_all()
        # The next applier would sweep, and so make up for what this one has failed to read again.
        applier.wait(lambda: not applier.due or applier.is_paused, timeout=10)

    def _wait_for_chunks(self, count: int) -> None:
        applier = self._applier

        def has_come() -> bool:
            return applier.chunks >= count or not applier.due or applier.is_paused

        # A copy may be waiting for one of our transactions, which only further steps will end.
        if self._application.has_unfinished:
            applier.wait(has_come, timeout=0.2)
        elif not applier.wait(has_come, timeout=5):
            applier.due.clear()

    def _note(self, table: Table, what: str) -> None:
        if table.kind in self._applier.copying:
            self._applier.counts[what] += 1
        # These may end a copy, of which the log then says nothing.
        if what in ("truncate", "rewrite"):
            self._applier.forget(table.kind)


def run(pipeline: Pipeline, journal: Journal, seed: int) -> Counter[str]:
    """Returns the chunks that were copied, and what happened to tables during their copies."""
    with ExitStack() as cleanup:
        return History(pipeline, journal, seed, cleanup).run()
