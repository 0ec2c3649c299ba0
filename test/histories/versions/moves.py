"""Statements for one table. Each move tells the model what it does to the table's shape."""

from collections.abc import Callable
from random import Random

from histories.versions.model import Table

# All are integers. Tenants draw from few names, so that they come to share them.
NAMES = ["a", "b", "c", "d"]
KEYS = range(1, 13)

CREATE = """CREATE TABLE {0} (id int PRIMARY KEY, n int, big text);
            ALTER TABLE {0} ALTER big SET STORAGE EXTERNAL"""


def _free_key(table: Table, random: Random) -> int | None:
    free = [key for key in KEYS if str(key) not in table.places]
    return random.choice(free) if free else None


def _some(random: Random) -> str:
    return random.choice([f"id = {random.choice(KEYS)}"] * 2 + [f"id % 3 = {random.randrange(3)}"])


def _large(random: Random) -> str:
    return random.choice(["NULL", "'small'", f"repeat('{random.randrange(1000):03}', 900)"])


def _optional(table: Table, random: Random, *, there: bool) -> str | None:
    names = [name for name in NAMES if (name in table.columns) == there]
    return random.choice(names) if names else None


def insert(table: Table, random: Random) -> str | None:
    key = _free_key(table, random)
    values = f"{key}, {random.choice(['NULL', '1', '2'])}, {_large(random)}"
    return f"INSERT INTO {table.name} (id, n, big) VALUES ({values})" if key else None


def update(table: Table, random: Random) -> str:
    column = random.choice([name for name in table.columns if name != "id"])
    value = _large(random) if column == "big" else random.randrange(3)
    return f"UPDATE {table.name} SET {column} = {value} WHERE {_some(random)}"


def change_key(table: Table, random: Random) -> str | None:
    key = _free_key(table, random)
    return f"UPDATE {table.name} SET id = {key} WHERE id = {random.choice(KEYS)}" if key else None


def delete(table: Table, random: Random) -> str:
    return f"DELETE FROM {table.name} WHERE {_some(random)}"


def truncate(table: Table, _: Random) -> str:
    return f"TRUNCATE {table.name}"


def roll_back(table: Table, _: Random) -> str:
    return f"SAVEPOINT s; DELETE FROM {table.name}; ROLLBACK TO s"


def add_column(table: Table, random: Random) -> str | None:
    if not (name := _optional(table, random, there=False)):
        return None
    default, value = random.choice([("NULL", None), ("7", "7"), ("8 + 0 * random()", None)])
    table.add_column(name, value)
    return (
        f"ALTER TABLE {table.name} ADD {name} {random.choice(['int', 'bigint'])} DEFAULT {default}"
    )


def drop_column(table: Table, random: Random) -> str | None:
    if not (name := _optional(table, random, there=True)):
        return None
    table.drop_column(name)
    return f"ALTER TABLE {table.name} DROP {name}"


def rename_column(table: Table, random: Random) -> str | None:
    old, new = _optional(table, random, there=True), _optional(table, random, there=False)
    if not old or not new:
        return None
    table.rename_column(old, new)
    return f"ALTER TABLE {table.name} RENAME {old} TO {new}"


def retype(table: Table, random: Random) -> str:
    change = random.choice(["n TYPE bigint", "id TYPE bigint", "n TYPE int USING n + 1"])
    return f"ALTER TABLE {table.name} ALTER {change}"


def rewrite_keys(table: Table, _: Random) -> str:
    return f"ALTER TABLE {table.name} ALTER id TYPE bigint USING id + 100"


MOVES: dict[Callable[[Table, Random], str | None], float] = {
    insert: 12,
    update: 12,
    change_key: 4,
    delete: 4,
    truncate: 0.5,
    roll_back: 0.5,
    add_column: 2,
    drop_column: 1,
    rename_column: 1.5,
    retype: 1.5,
    rewrite_keys: 0.3,
}
