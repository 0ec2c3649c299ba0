"""Writes and migrates a few tenants' tables, and holds the target to the model at rest."""

from collections import Counter
from random import Random

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.modes import STAMPS, instant, read
from harness.pipeline import Pipeline
from histories.applier import Applier
from histories.journal import Journal
from histories.versions import moves
from histories.versions.model import COPY, Table, Values

TRANSACTIONS = 60
SERVER_SETTINGS = {"track_commit_timestamp": "on"}


class History:
    def __init__(
        self, pipeline: Pipeline, journal: Journal, seed: int, mode: str, merges: bool
    ) -> None:
        self._random = Random(seed)
        self._pipeline = pipeline
        self._journal = journal
        self._mode = mode
        self._merges = merges
        self._tables: list[Table] = []
        self._serial = 0
        self._times: set[str] = set()
        (self._target,) = pipeline.targets.values()
        merging = {"target_table": "items", "merge_by": "tenant"} if merges else {}
        pipeline.config["tables"] = [{"match": r"public\.t\d+", "mode": mode, **merging}]
        self._applier = Applier(pipeline, journal, seed)

    def run(self, cursor: Cursor) -> Counter[str]:
        for _ in range(3 if self._merges else 1):
            table = self._create(cursor)
            for _ in range(4):
                self._execute(cursor, table, moves.insert(table, self._random))
            table.commit(COPY)
        self._settle()
        for _ in range(TRANSACTIONS):
            self._transact(cursor)
            if self._random.random() < 0.04:
                self._settle()
                self._journal.note("resync")
                self._pipeline.command("resync", "--all")
                self._settle()
            else:
                self._applier.disturb()
        self._settle()
        self._pipeline.command("verify")
        return self._applier.faults

    def _create(self, cursor: Cursor) -> Table:
        self._serial += 1
        self._tables.append(Table(f"t{self._serial}", self._mode, ["id", "n", "big"]))
        self._journal.execute(cursor, moves.CREATE.format(self._tables[-1].name))
        return self._tables[-1]

    def _execute(self, cursor: Cursor, table: Table, sql: str | None) -> None:
        if sql is None:
            return
        self._journal.execute(cursor, sql)
        columns = ", ".join(f"{name}::text" for name in table.columns)
        cursor.execute(f"SELECT ctid::text, {columns} FROM {table.name}")
        rows: dict[str, tuple[str, Values]] = {
            row[1]: (row[0], dict(zip(table.columns, row[1:], strict=True)))
            for row in cursor.fetchall()
        }
        table.observe(rows, is_rewrite=sql.startswith("ALTER"))

    def _change_tenants(self, cursor: Cursor, table: Table) -> None:
        if len(self._tables) < 3:
            self._create(cursor)
        elif self._random.random() < 0.5:
            self._tables = [other for other in self._tables if other is not table]
            self._journal.execute(cursor, f"DROP TABLE {table.name}")
        else:
            self._serial += 1
            self._journal.execute(cursor, f"ALTER TABLE {table.name} RENAME TO t{self._serial}")
            table.name = f"t{self._serial}"

    def _transact(self, cursor: Cursor) -> None:
        self._journal.execute(cursor, "BEGIN")
        for _ in range(self._random.choice([1, 1, 2, 3, 8])):
            table = self._random.choice(self._tables)
            (move,) = self._random.choices(list(moves.MOVES), list(moves.MOVES.values()))
            if self._merges and self._random.random() < 0.04:
                self._change_tenants(cursor, table)
            elif move is not moves.rewrite_keys or all(int(key) < 100 for key in table.places):
                self._execute(cursor, table, move(table, self._random))
        cursor.execute("SELECT txid_current()::text")
        ((xid,),) = cursor.fetchall()
        self._journal.execute(cursor, "COMMIT")
        cursor.execute("SELECT pg_xact_commit_timestamp(%s::xid)", [xid])
        ((time,),) = cursor.fetchall()
        self._journal.note(f"at {instant(time)}")
        self._times.add(instant(time))
        for table in self._tables:
            table.commit(instant(time))

    def _settle(self) -> None:
        self._applier.catch_up()
        name = "items" if self._merges else self._tables[0].name
        columns = sorted({column for table in self._tables for column in table.columns})
        tenant = ["tenant"] if self._merges else []
        stamps = STAMPS[self._mode]
        wanted = Counter(
            (
                *[f"public.{table.name}" for _ in tenant],
                *map(version.values.get, columns),
                *[version.began, version.ended][: len(stamps)],
            )
            for table in self._tables
            for version in table.versions
        )
        found = Counter(
            (*row[: len(tenant + columns)], *map(self._name_time, row[len(tenant + columns) :]))
            for row in read(self._target, name, *tenant, *columns, *stamps)
        )
        everything = {*tenant, *columns, *stamps, *(["_lsn"] if self._mode == "history" else [])}
        assert {
            column.lower()
            for column in self._target.columns(self._target.table_name("public", name))
        } == everything
        assert found == wanted, (
            f"{columns}\nmissing: {_show(wanted - found)}\nextra: {_show(found - wanted)}"
        )

    def _name_time(self, time: str | None) -> str | None:
        return time if time is None or time in self._times else COPY


def _show(rows: Counter[tuple[str | None, ...]]) -> list[list[str | None]]:
    return [[value and value[:26] for value in row] for row in rows.elements()]


def run(pipeline: Pipeline, journal: Journal, seed: int, mode: str, merges: bool) -> Counter[str]:
    """Returns the faults that struck the applier."""
    with pipeline.source.session() as cursor:
        return History(pipeline, journal, seed, mode, merges).run(cursor)
