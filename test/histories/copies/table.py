"""The tables of a history, and what it remembers of them in order to draw valid statements."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from random import Random

VERSION = "nextval('versions')"
PARTITIONS = 3
# The numbers of the narrow rows that make a table large. No statement draws them.
FILLERS = 1000


def _word(number: int) -> str:
    """Some words need escapes in COPY's format and in an array, or differ only by case."""
    return ["'k{}'", "'K{}'", "E'a\\t\\\\{}'", "'\"é'', {}'"][number % 4].format(number // 4)


@dataclass(frozen=True)
class Shape:
    columns: dict[str, str]  # those that name a row, and their types
    values: Callable[[int], str]  # theirs in the row of that number
    is_keyed: bool = True


SHAPES = {
    "plain": Shape({"id": "int"}, str),
    "pairs": Shape({"part": "varchar(20)", "id": "int"}, lambda n: f"{_word(n % 8)}, {n // 8}"),
    "words": Shape({"id": "varchar(20)"}, _word),
    # Only PostgreSQL gives such a key back in a form that the source can look up.
    "bytes": Shape({"id": "bytea"}, lambda n: f"'{n}'::bytea"),
    "ranges": Shape({"id": "int"}, str),
    "whole": Shape({"id": "int"}, str, is_keyed=False),
    "bare": Shape({"id": "int"}, str, is_keyed=False),
}


@dataclass
class Table:
    """Rows go by numbers, from which their keys are made. Every write gives a row a new version."""

    kind: str
    random: Random
    size: int  # of the range of numbers, about half of which have a row
    toast_share: float
    name: str = ""
    live: set[int] = field(default_factory=set)
    locked: set[int] = field(default_factory=set)  # by transactions that have not ended
    extras: list[str] = field(default_factory=list)  # columns that were added
    # Each partition that is detached, and whether its columns still match.
    detached: dict[int, bool] = field(default_factory=dict)
    has_wide_key: bool = False
    serial: int = 0

    @property
    def shape(self) -> Shape:
        return SHAPES[self.kind]

    @property
    def key(self) -> str:
        return ", ".join(self.shape.columns)

    @property
    def leaves(self) -> list[str]:
        return [self.partition(i) for i in self.attached] or [self.name]

    @property
    def attached(self) -> list[int]:
        return [i for i in range(PARTITIONS) if self.kind == "ranges" and i not in self.detached]

    def partition(self, index: int) -> str:
        return f"{self.kind}{index}"

    def span(self, index: int) -> range:
        return range(self.size * index // PARTITIONS, self.size * (index + 1) // PARTITIONS)

    def bounds(self, index: int) -> str:
        end = "MAXVALUE" if index == PARTITIONS - 1 else self.span(index).stop
        return f"FOR VALUES FROM ({self.span(index).start}) TO ({end})"

    def new_name(self, stem: str) -> str:
        self.serial += 1
        return f"{stem}_{self.serial}"

    def take(self, count: int, *, live: bool) -> list[int]:
        """Draws and locks up to that many numbers, which either have a row or have none."""
        gone = {number for index in self.detached for number in self.span(index)}
        numbers = self.live if live else set(range(self.size)) - self.live
        free = sorted(numbers - self.locked - gone)
        taken = self.random.sample(free, min(count, len(free)))
        self.locked.update(taken)
        return taken

    def where(self, numbers: Iterable[int]) -> str:
        keys = ", ".join(f"({self.shape.values(number)})" for number in numbers)
        return f"WHERE ({self.key}) IN ({keys})" if keys else "WHERE false"

    def pad(self) -> str:
        """It stays in the row, so that a longer one sends the row to another page."""
        return f"repeat('p', {self.random.choice([50, 400, 900, 1600])})"

    def big(self) -> str:
        if self.random.random() < self.toast_share:
            return f"repeat('{self.random.getrandbits(32):08x}', 300)"
        return self.random.choice(["NULL", "'small'"])

    def insert(self, numbers: Iterable[int], into: str | None = None) -> str:
        self.live.update(numbers)
        rows = [f"({self.shape.values(n)}, {VERSION}, {self.pad()}, {self.big()})" for n in numbers]
        values = (
            f"VALUES {', '.join(rows)}"
            if rows
            else f"SELECT {self.key}, 0, '', '' FROM {self.name} LIMIT 0"
        )
        return f"INSERT INTO {into or self.name} ({self.key}, version, pad, big) {values}"

    def create(self, fillers: int) -> list[str]:
        """Leaves free space in all its pages, for rows to move into."""
        self.name = self.kind
        columns = "".join(f"{name} {type_}, " for name, type_ in self.shape.columns.items())
        key = f", PRIMARY KEY ({self.key})" if self.shape.is_keyed else ""
        statements = [
            f"CREATE TABLE {self.name} ({columns}version bigint, n int, pad text, big text{key})"
            + (" PARTITION BY RANGE (id)" if self.attached else ""),
            f"ALTER TABLE {self.name} ALTER pad SET STORAGE PLAIN, ALTER big SET STORAGE EXTERNAL",
        ]
        for i in self.attached:
            statements += [
                f"CREATE TABLE {self.partition(i)} PARTITION OF {self.name} {self.bounds(i)}"
            ]
        if self.kind == "whole":
            statements += [f"ALTER TABLE {self.name} REPLICA IDENTITY FULL"]
        for third in range(3):
            statements += [self.insert(self.take(self.size // 4, live=False))]
            if fillers:
                statements += [
                    f"INSERT INTO {self.name} (id, version) SELECT {FILLERS + third} + 3 * i, "
                    f"{VERSION} FROM generate_series(1, {fillers // 3}) AS i"
                ]
        self.locked.clear()
        holes = self.take(self.size // 4, live=True)
        self.live.difference_update(holes)
        self.locked.clear()
        return [*statements, f"DELETE FROM {self.name} {self.where(holes)}", f"VACUUM {self.name}"]
