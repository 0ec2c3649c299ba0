"""The source's present schema, from which the next statement is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.targets import Target

T = TypeVar("T")

# Names are few, so that they are often used again.
SCHEMAS = ["public", "public", "public", "east", "west"]
TABLES = [*(f"t{n}" for n in range(10)), '"order"', '"Odd ""name"""', '"tëst.x"']
COLUMNS = [*"abcdefg", '"select"', '"Two Words"', '"ñ"']
TYPES = [f"k{n}" for n in range(6)]

RELATIONS = """
SELECT c.oid::regclass::text, relkind = 'p', relispartition, pg_get_partkeydef(c.oid),
       (SELECT min(inhparent::regclass::text) FROM pg_inherits WHERE inhrelid = c.oid),
       (SELECT quote_ident(conname) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
       quote_ident(attname), format_type(atttypid, atttypmod), attnotnull,
       attgenerated <> '' OR attidentity = 'a'
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND relnamespace::regnamespace::text <> 'driftline'
ORDER BY c.oid, attnum
"""
USER_TYPES = """
SELECT t.oid::regtype::text, typtype, format_type(typbasetype, typtypmod),
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
FROM pg_type t WHERE t.oid >= 16384 AND typname ~ '^k[0-9]$' ORDER BY t.oid
"""


class ImpossibleError(Exception):
    """The schema has nothing that this kind of statement could act on."""


@dataclass
class Column:
    name: str
    type: str
    not_null: bool = False
    generated: bool = False


@dataclass
class Relation:
    name: str
    partitioned: bool
    is_partition: bool
    partition_key: str | None
    parent: str | None
    primary_key: str | None
    columns: list[Column] = field(default_factory=list)


@dataclass
class UserType:
    name: str
    kind: str  # pg_type.typtype
    base: str
    labels: list[str]


class Schema:
    """Names are quoted and qualified, ready for SQL."""

    def __init__(self, cursor: Cursor, random: Random, targets: list[Target]) -> None:
        self.random = random
        self._targets = targets
        cursor.execute(RELATIONS)
        found: dict[str, Relation] = {}
        for row in cursor.fetchall():
            found.setdefault(row[0], Relation(*row[:6])).columns.append(Column(*row[6:]))
        self.relations = list(found.values())
        cursor.execute(USER_TYPES)
        self.types = {row[0]: UserType(*row) for row in cursor.fetchall()}

    def can_hold(self, type_name: str, text: str) -> bool:
        return all(target.can_hold(type_name, text) for target in self._targets)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, among: Sequence[T]) -> T:
        if not among:
            raise ImpossibleError
        return self.random.choice(among)

    def relation(self, wanted: Callable[[Relation], object] = lambda _: True) -> Relation:
        return self.pick([relation for relation in self.relations if wanted(relation)])

    def table(self) -> Relation:
        return self.relation(lambda relation: not relation.is_partition)

    def user_type(self, kinds: str) -> UserType:
        return self.pick([each for each in self.types.values() if each.kind in kinds])

    def free_table_name(self) -> str:
        taken = {relation.name for relation in self.relations}
        prefix = f"{self.pick(SCHEMAS)}.".removeprefix("public.")
        return self.pick([prefix + name for name in TABLES if prefix + name not in taken])

    def free_column_name(self, relation: Relation) -> str:
        taken = {column.name for column in relation.columns}
        return self.pick([name for name in COLUMNS if name not in taken])


# Draws statements that belong together. The server may well refuse them.
Move = Callable[[Schema], list[str]]
