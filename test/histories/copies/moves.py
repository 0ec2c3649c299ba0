"""What the application does to a table. A move yields its statements."""

from collections.abc import Callable, Iterator

from histories.copies.table import VERSION, Table

Move = Callable[[Table], Iterator[str]]


def _some(table: Table, *, live: bool = True) -> list[int]:
    return table.take(table.random.choice([1, 1, 2, 4]), live=live)


def _update(table: Table, numbers: list[int], change: str) -> str:
    return f"UPDATE {table.name} SET version = {VERSION}, {change} {table.where(numbers)}"


def insert(table: Table) -> Iterator[str]:
    numbers = _some(table, live=False)
    yield table.insert(numbers)
    if not table.shape.is_keyed:
        yield f"INSERT INTO {table.name} SELECT * FROM {table.name} {table.where(numbers[:1])}"


def delete(table: Table) -> Iterator[str]:
    numbers = _some(table)
    table.live.difference_update(numbers)
    yield f"DELETE FROM {table.name} {table.where(numbers)}"


def reinsert(table: Table) -> Iterator[str]:
    numbers = _some(table)
    yield f"DELETE FROM {table.name} {table.where(numbers)}"
    yield table.insert(numbers)


def update_around_toast(table: Table) -> Iterator[str]:
    numbers = _some(table)
    yield _update(table, numbers, f"pad = {table.pad()}")
    if table.random.random() < 0.2:
        yield _update(table, numbers, f"n = {table.random.randrange(100)}")


def update_toast(table: Table) -> Iterator[str]:
    numbers = _some(table)
    yield _update(table, numbers, f"big = {table.big()}")
    if table.random.random() < 0.3:
        yield _update(table, numbers, f"pad = {table.pad()}")


def change_key(table: Table) -> Iterator[str]:
    """Each further row takes the key that the one before it has left."""
    for new in table.take(1, live=False):
        for old in table.take(table.random.choice([1, 1, 2, 3]), live=True):
            table.live ^= {old, new}
            yield _update(table, [old], f"({table.key}) = ROW({table.shape.values(new)})")
            new = old  # noqa: PLW2901


def _alter(table: Table, action: str) -> str:
    table.detached = dict.fromkeys(table.detached, False)
    return f"ALTER TABLE {table.name} {action}"


def _add(table: Table, default: str) -> str:
    table.extras.append(table.new_name("extra"))
    return _alter(table, f"ADD {table.extras[-1]} int DEFAULT {default}")


def add_column(table: Table) -> Iterator[str]:
    yield _add(table, table.random.choice(["NULL", "7"]))


def drop_column(table: Table) -> Iterator[str]:
    yield _alter(table, f"DROP {table.extras.pop(0)}") if table.extras else _add(table, "7")


def rename_column(table: Table) -> Iterator[str]:
    if table.extras:
        old, table.extras[-1] = table.extras[-1], table.new_name("extra")
        yield _alter(table, f"RENAME {old} TO {table.extras[-1]}")


def rename_table(table: Table) -> Iterator[str]:
    old, table.name = table.name, table.new_name(table.kind)
    yield f"ALTER TABLE {old} RENAME TO {table.name}"


def set_identity(table: Table) -> Iterator[str]:
    if table.shape.is_keyed:
        identity = table.random.choice(["FULL", "DEFAULT"])
        yield from (f"ALTER TABLE {leaf} REPLICA IDENTITY {identity}" for leaf in table.leaves)


def replace_key(table: Table) -> Iterator[str]:
    """With the version in the key, every update changes it."""
    if table.shape.is_keyed:
        table.has_wide_key ^= True
        key = f"{table.key}, version" if table.has_wide_key else table.key
        yield _alter(table, f"DROP CONSTRAINT {table.kind}_pkey")
        yield _alter(table, f"ADD CONSTRAINT {table.kind}_pkey PRIMARY KEY ({key})")


def rewrite(table: Table) -> Iterator[str]:
    style = table.random.random()
    if style < 0.3:
        yield _add(table, VERSION)
    elif style < 0.5 and table.kind in ("plain", "pairs"):
        yield _alter(table, f"ALTER id TYPE {table.random.choice(['bigint', 'int'])} USING id + 0")
    else:
        yield _alter(table, f"ALTER n TYPE {table.random.choice(['bigint', 'int'])} USING 1 + n")


def truncate(table: Table) -> Iterator[str]:
    if table.attached and table.random.random() < 0.7:
        index = table.random.choice(table.attached)
        table.live.difference_update(table.span(index))
        yield f"TRUNCATE {table.partition(index)}"
    else:
        table.live.clear()
        table.detached = dict.fromkeys(table.detached, False)
        yield f"TRUNCATE {table.name}"
    yield table.insert(
        table.take(table.size // 2 - len(table.live) % (table.size // 2), live=False)
    )


def detach(table: Table) -> Iterator[str]:
    index = table.random.choice(table.attached)
    table.detached[index] = True
    yield f"ALTER TABLE {table.name} DETACH PARTITION {table.partition(index)}"


def attach(table: Table) -> Iterator[str]:
    index, matches = table.detached.popitem()
    name, span = table.partition(index), table.span(index)
    if not matches:
        table.live.difference_update(span)
        yield f"DROP TABLE {name}"
        yield f"CREATE TABLE {name} (LIKE {table.name} INCLUDING ALL)"
        yield table.insert(table.random.sample(span, len(span) // 2), into=name)
    yield f"ALTER TABLE {table.name} ATTACH PARTITION {name} {table.bounds(index)}"


def vacuum(table: Table) -> Iterator[str]:
    """Cutting off empty pages would wait for the transactions that are open."""
    yield f"VACUUM (TRUNCATE {not table.locked}) {table.name}"


def vacuum_full(table: Table) -> Iterator[str]:
    yield f"VACUUM FULL {table.random.choice(table.leaves)}"


ROW_MOVES: dict[Move, float] = {
    insert: 2,
    delete: 2,
    reinsert: 1,
    update_around_toast: 6,
    update_toast: 2,
    change_key: 3,
}
TABLE_MOVES: dict[Move, float] = {
    add_column: 2,
    drop_column: 2,
    rename_column: 1,
    rename_table: 0.5,
    set_identity: 0.5,
    replace_key: 0.5,
    rewrite: 1,
    truncate: 0.7,
    vacuum_full: 2,
}
