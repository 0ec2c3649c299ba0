"""Runs the moves at the source, and leaves some of their transactions unfinished for a while."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.database import Database
from harness.waiting import wait_until
from histories.copies import moves
from histories.copies.moves import ROW_MOVES, TABLE_MOVES, Move
from histories.copies.table import Table
from histories.journal import Journal

# A session that sets synchronous_commit to "on" then writes its commit to the WAL, and waits.
# The stream has that transaction, and no snapshot sees it until the wait is cancelled.
SERVER_SETTINGS = {"synchronous_standby_names": "absent", "synchronous_commit": "local"}
WAITS = "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = 'SyncRep'"
MAX_UNFINISHED = 2


@dataclass
class Unfinished:
    cursor: Cursor
    table: Table
    numbers: set[int]
    locks_table: bool
    steps_left: int
    commit: threading.Thread | None = None  # if it waits for the standby


class Application:
    """`note` gets the name of each thing that is done to a table."""

    def __init__(
        self,
        source: Database,
        journal: Journal,
        random: Random,
        cleanup: ExitStack,
        note: Callable[[Table, str], None],
    ) -> None:
        self._source = source
        self._journal = journal
        self._random = random
        self._cleanup = cleanup
        self._note = note
        self._idle: list[Cursor] = []
        self._unfinished: list[Unfinished] = []
        # DDL often starts a copy again, which would hide what had gone wrong before it.
        self._ddl_share = random.choice([0, 0.04, 0.08, 0.2])
        self._unfinished_share = random.choice([0, 0.15, 0.3, 0.3])

    @property
    def has_unfinished(self) -> bool:
        return bool(self._unfinished)

    def execute(self, *statements: str) -> None:
        """Each statement is a transaction."""
        cursor = self._connect()
        for sql in statements:
            self._journal.execute(cursor, sql)
        self._idle.append(cursor)

    def step(self, table: Table) -> None:
        for each in list(self._unfinished):
            each.steps_left -= 1
            if each.steps_left <= 0:
                self._finish(each)
        if self._random.random() < 0.08:
            self.transact(table, [moves.vacuum])
            return
        drawn = [self._draw(ROW_MOVES) for _ in range(self._random.choice([1, 1, 2, 3]))]
        if self._random.random() < self._ddl_share:
            drawn[self._random.randrange(len(drawn))] = self._draw(TABLE_MOVES)
        elif table.attached and self._random.random() < 0.1:
            drawn[-1] = moves.attach if table.detached else moves.detach
        self.transact(table, [moves.vacuum_full] if moves.vacuum_full in drawn else drawn)

    def transact(self, table: Table, drawn: list[Move]) -> None:
        locks_table = any(move not in (*ROW_MOVES, moves.vacuum) for move in drawn)
        for each in list(self._unfinished):
            if each.table is table and (locks_table or each.locks_table):
                self._finish(each)
        others = set(table.locked)
        statements = []
        for move in drawn:
            if own := list(move(table)):
                self._note(table, move.__name__.replace("_", " "))
                is_nested = len(drawn) > 1 and self._random.random() < 0.3
                statements += ["SAVEPOINT s", *own, "RELEASE s"] if is_nested else own
        if drawn[0] in (moves.vacuum, moves.vacuum_full):
            self.execute(*statements)
            return
        script = "; ".join(["BEGIN", *statements])
        if (
            len(self._unfinished) == MAX_UNFINISHED
            or self._random.random() >= self._unfinished_share
        ):
            self.execute(f"{script}; COMMIT")
            table.locked = others
            return
        steps = self._random.randint(1, 3 if locks_table else 10)
        self._begin(
            Unfinished(self._connect(), table, table.locked - others, locks_table, steps), script
        )

    def finish_all(self) -> None:
        while self._unfinished:
            self._finish(self._unfinished[0])

    def _draw(self, weights: dict[Move, float]) -> Move:
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _connect(self) -> Cursor:
        if self._idle:
            return self._idle.pop()
        cursor = self._cleanup.enter_context(self._source.session())
        # A connection cannot be closed while its commit waits.
        self._cleanup.callback(self.finish_all)
        # No statement waits for another of ours, so this fails only if the applier is in the way.
        cursor.execute("SET lock_timeout = '30s'")
        return cursor

    def _begin(self, transaction: Unfinished, script: str) -> None:
        cursor = transaction.cursor
        pid = cursor.connection.get_backend_pid()
        self._unfinished.append(transaction)
        self._journal.note(f"in session {pid}:")
        self._journal.execute(cursor, script)
        if self._random.random() < 0.3:
            self._note(transaction.table, "open transaction")
            return
        self._note(transaction.table, "delayed commit")
        self._journal.note("COMMIT, which waits for the standby")
        commit = transaction.commit = threading.Thread(
            target=cursor.execute, args=["SET LOCAL synchronous_commit = on; COMMIT"]
        )
        commit.start()
        # One that has written nothing does not wait.
        wait_until(lambda: self._source.query(WAITS, pid) or not commit.is_alive(), "a commit")

    def _finish(self, transaction: Unfinished) -> None:
        pid = transaction.cursor.connection.get_backend_pid()
        self._unfinished.remove(transaction)
        self._journal.note(f"session {pid} finishes")
        if transaction.commit is None:
            self._journal.execute(transaction.cursor, "COMMIT")
        else:
            self._source.query(f"SELECT pg_cancel_backend(pid) {WAITS.removeprefix('SELECT')}", pid)
            transaction.commit.join()
        transaction.table.locked -= transaction.numbers
        self._idle.append(transaction.cursor)
