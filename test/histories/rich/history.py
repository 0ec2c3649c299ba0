"""Draws transactions and runs them on the source. The server is the judge of what is valid."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random

import psycopg2
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.pipeline import Pipeline
from harness.stream import BALLAST, stream_early
from harness.targets import Target
from histories.applier import Applier, MakeRunner, refuse_pause
from histories.journal import Journal
from histories.rich import columns, partitions, rows, tables, types
from histories.rich.schema import ImpossibleError, Move, Schema

SETUP = [
    "CREATE SCHEMA east",
    "CREATE SCHEMA west",
    "CREATE FUNCTION answer() RETURNS integer STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 42; END'",
    "SELECT setseed(0)",
]
GROUPS = [columns.MOVES, tables.MOVES, partitions.MOVES, types.MOVES]
# Classes of SQLSTATE that say a statement was wrong. Any other error, such as a deadlock, may be
# driftline breaking the application.
REFUSALS = ("0A", "21", "22", "23", "25", "2B", "3F", "42", "54", "55")
COLUMNLESS = """
SELECT FROM pg_class c WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT EXISTS
    (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
"""


class Application:
    def __init__(
        self, cursor: Cursor, journal: Journal, random: Random, targets: list[Target]
    ) -> None:
        self._targets = targets
        self._cursor = cursor
        self._journal = journal
        self._random = random
        self._schema: Schema | None = None
        self.after_statement: Callable[[], None] = lambda: None
        # Each history leans on a few kinds of statement, so that these meet more often.
        self._weights = dict(rows.MOVES)
        for group in GROUPS:
            lean = random.choice([1, 1, 3])
            self._weights |= {m: w * lean * random.choice([0, 1, 1, 2]) for m, w in group.items()}

    def set_up(self) -> None:
        for sql in SETUP:
            self._execute(sql)
        for move in [types.create] * 3 + [tables.create, tables.create, partitions.create]:
            self._block("BEGIN", "COMMIT", "ROLLBACK", self._draw(move))

    def transact(self) -> None:
        size = self._random.choice([1, 1, 1, 2, 4, 8])
        if size == 1:
            statements = self._draw()
            if statements[0].startswith("VACUUM") or statements[0].endswith("CONCURRENTLY"):
                self._attempt(statements)
            else:
                self._block("BEGIN", "COMMIT", "ROLLBACK", statements)
            return
        self._execute("BEGIN")
        for _ in range(size):
            statements, style = self._draw(), self._random.random()
            if style < 0.25 and not self._attempt(statements):
                self._execute("ROLLBACK")
                return
            if style >= 0.25:
                undo = "ROLLBACK TO s"
                self._block("SAVEPOINT s", undo if style > 0.9 else "RELEASE s", undo, statements)
        self._execute("ROLLBACK" if self._random.random() < 0.05 else "COMMIT")

    def _draw(self, move: Move | None = None) -> list[str]:
        self._schema = self._schema or Schema(self._cursor, self._random, self._targets)
        while True:
            (drawn,) = self._random.choices(list(self._weights), list(self._weights.values()))
            with suppress(ImpossibleError):
                return (move or drawn)(self._schema)
            move = tables.create if not self._schema.relations else None

    def _block(self, begin: str, end: str, undo: str, statements: list[str]) -> None:
        self._execute(begin)
        self._execute(end if self._attempt(statements) else undo)

    def _attempt(self, statements: list[str]) -> bool:
        try:
            for sql in statements:
                self._execute(sql)
                self.after_statement()
        except psycopg2.Error as error:
            if not (error.pgcode or "").startswith(REFUSALS):
                raise
            self._journal.note(f"refused: {error.diag.message_primary}")
            return False
        if not any("DROP" in sql for sql in statements):
            return True
        # Few engines have tables without columns.
        self._cursor.execute(COLUMNLESS)
        return self._cursor.rowcount == 0

    def _execute(self, sql: str) -> None:
        if sql.startswith(("CREATE", "ALTER", "DROP", "DO", "ROLLBACK")):
            self._schema = None
        self._journal.execute(self._cursor, sql)


def run(
    pipeline: Pipeline, journal: Journal, seed: int, make_runner: MakeRunner = Applier
) -> Counter[str]:
    """Returns the faults that struck the applier."""
    random = Random(seed)
    applier = make_runner(pipeline, journal, seed, refuse_pause)
    with pipeline.source.session() as cursor:
        application = Application(cursor, journal, random, [*pipeline.targets.values()])
        if seed % 2:
            journal.note("each statement is followed by ballast, and so is streamed")
            stream_early(pipeline.source)
            application.after_statement = lambda: cursor.execute(BALLAST)
        application.set_up()
        for length in [0, *random.choice([[40], [20, 20], [10, 10, 10]])]:
            for _ in range(length):
                application.transact()
                applier.disturb()
            applier.catch_up()
            pipeline.assert_mirrored()
    return applier.faults
