"""What a history does at the target behind driftline's back, and what it asks of a log."""

import json
from collections.abc import Iterator
from typing import Any

from harness.targets import Target
from histories.copies.table import Table
from histories.journal import Journal

SQL_ENGINES = ("postgres", "sqlite", "mariadb", "mysql")


def damage(target: Target, table: Table, journal: Journal, *, is_streaming: bool) -> bool:
    """A table that streams loses no rows and gains no key of the source's, or it would pause."""
    if is_streaming and not table.shape.is_keyed:
        return False
    if target.engine == "redis":
        _damage_redis(target, table, is_streaming)
    elif target.engine in SQL_ENGINES:
        for sql in _statements(target, table, is_streaming):
            journal.note(f"at the target: {sql}")
            target.query(sql)
    return target.engine in ("redis", *SQL_ENGINES)


def _statements(target: Target, table: Table, is_streaming: bool) -> Iterator[str]:
    yield f"UPDATE {table.name} SET big = 'damaged' WHERE version % 4 = 0"
    if not is_streaming:
        yield f"DELETE FROM {table.name} WHERE version % 4 = 1"
    first = table.size if is_streaming else 0
    # The keys of the other numbers have escapes, which differ between engines.
    free = [n for n in range(first, first + table.size) if n not in table.live and n % 4 < 2]
    for number in free[::3]:
        values = table.shape.values(number).removesuffix("::bytea")
        if table.kind == "bytes" and target.engine == "sqlite":
            values = f"CAST({values} AS BLOB)"
        yield f"INSERT INTO {table.name} ({table.key}, version) VALUES ({values}, 0)"


def _damage_redis(target: Any, table: Table, is_streaming: bool) -> None:
    for index, key in enumerate(sorted(set(target.client.scan_iter(f"{table.name}:*", 1000)))):
        if index % 4 == 0:
            target.client.hset(key, "big", "damaged")
        elif index % 4 == 1 and not is_streaming:
            target.client.delete(key)
    if table.kind == "plain" and not table.has_wide_key:
        target.client.hset(f"{table.name}:{table.size}", mapping={"id": table.size, "version": 0})


def assert_versions_rise(target: Any) -> None:
    """A version may be sent again, but not after a newer one or after its row's delete."""
    topics = [name for name in target.contents() if name.startswith(f"{target.prefix}.")]
    lowest: dict[tuple[str, str], float] = {}
    for record in target.topics.read(*topics):
        if record.key is None or record.value is None:
            continue
        key = (record.topic, str(sorted(json.loads(record.key)["payload"].items())))
        if record.payload["op"] == "d":
            lowest[key] = int(lowest.get(key, 0)) + 0.5
            continue
        version = record.payload["after"]["version"]
        assert version >= lowest.get(key, 0), f"{key} went back from {lowest[key]} to {version}"
        lowest[key] = version
