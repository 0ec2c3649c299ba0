"""Reads the output plugin's stream from a slot."""

import json
from collections.abc import Iterable
from typing import Any

from harness.database import Database

Record = dict[str, Any]

# In a database that streams early, this makes the server send a block of the transaction.
BALLAST = "SELECT pg_logical_emit_message(true, 'ballast', repeat('x', 70000))"


class Stream:
    """Creates a slot. Keyword arguments are plugin options: include_xids=False, include=[a, b]."""

    def __init__(self, database: Database, slot: str = "stream") -> None:
        self.database = database
        self.slot = f"{database.name}_{slot}"
        database.execute("SELECT pg_create_logical_replication_slot(%s, 'driftline')", self.slot)

    def read(self, upto: str | None = None, **options: object) -> list[Record]:
        """Takes the records that are waiting, through SQL."""
        return parse("\n".join(self._changes("get_changes", options, upto)))

    def peek(self, **options: object) -> list[Record]:
        """As `read`, but leaves them in the slot."""
        return parse("\n".join(self._changes("peek_changes", options)))

    def read_compact(self, **options: object) -> list[bytes]:
        messages = self._changes("get_binary_changes", {"format": "compact", **options})
        return [bytes(message) for message in messages]

    def receive(self, **options: object) -> str:
        """Takes what is waiting through pg_recvlogical, and returns the text that it prints."""
        # A commit that the plugin passes over, so that the end is flushed and is no record's own.
        self.database.execute("SELECT pg_logical_emit_message(true, 'harness', '')")
        end = self.database.value("SELECT pg_current_wal_flush_lsn()")
        return self.database.client(
            "pg_recvlogical",
            f"--slot={self.slot}",
            "--start",
            "--no-loop",
            "--file=-",
            f"--endpos={end}",
            *(f"--option={name}={value}" for name, value in _pairs(options)),
        )

    def _changes(
        self, function: str, options: dict[str, object], upto: str | None = None
    ) -> list[Any]:
        words = [word for pair in _pairs(options) for word in pair]
        sql = f"SELECT data FROM pg_logical_slot_{function}(%s, %s, NULL, VARIADIC %s::text[])"
        return [data for (data,) in self.database.query(sql, self.slot, upto, words)]


def stream_early(database: Database) -> None:
    """Makes a transaction count as large from 64 kB on, for the readers that connect later."""
    database.execute(f"ALTER DATABASE {database.name} SET logical_decoding_work_mem = '64kB'")


def assemble(records: Iterable[Record]) -> list[Record]:
    """Puts the blocks of streamed transactions in their place, as docs/stream.md says."""
    whole: list[Record] = []
    blocks: dict[int, list[Record]] = {}
    current = whole
    for record in records:
        if record["op"] in ("stream_start", "streamed"):
            sent = blocks.pop(record["xid"], [])
            assert record["kept"] <= len(sent)
            if record["op"] == "streamed":
                whole += sent[: record["kept"]]
            else:
                current = blocks[record["xid"]] = sent[: record["kept"]]
        elif record["op"] == "stream_abort":
            blocks.pop(record["xid"], None)
        else:
            current = whole if record["op"] == "begin" else current
            current.append(record)
    return whole


def parse(text: str) -> list[Record]:
    """Strict JSON Lines: a blank line, or a bare NaN, is an error."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [json.loads(line, parse_constant=_reject) for line in lines]


def changes(records: Iterable[Record]) -> list[Record]:
    """The changes of all the `ddl` records, in order."""
    return [change for record in records if record["op"] == "ddl" for change in record["changes"]]


def _reject(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _pairs(options: dict[str, object]) -> list[tuple[str, str]]:
    return [
        (name.replace("_", "-"), _word(value))
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)
