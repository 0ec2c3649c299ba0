"""What the extension costs the source's own statements."""

import statistics
import time

from bench import loads
from bench.rig import Rig
from bench.samples import spread
from harness.database import Database

DDL = ["CREATE TABLE scratch (id int PRIMARY KEY, v text)", "ALTER TABLE scratch ADD n int"]
DDL += ["DROP TABLE scratch"]
DML = ["UPDATE accounts SET abalance = abalance + 1 WHERE aid = 1"]
DML += ["INSERT INTO history VALUES (1, 1, 1, 1, now())"]
TEMPORARY = ["CREATE TEMP TABLE scratch (id int PRIMARY KEY, v text)"]
TEMPORARY += ["INSERT INTO scratch VALUES (1, 'v')", "DROP TABLE scratch"]
REPEATS = 1000


def _microseconds(databases: list[Database], statements: list[str]) -> list[float]:
    """The median for a statement in each database. They take turns, so as to share any noise."""
    times: list[list[float]] = [[], []]
    with databases[0].session() as first, databases[1].session() as second:
        for cursor in (first, second):
            cursor.execute("SET synchronous_commit = off")
        for _ in range(REPEATS):
            for cursor, taken in zip((first, second), times, strict=True):
                start = time.perf_counter()
                for statement in statements:
                    cursor.execute(statement)
                taken.append(1e6 * (time.perf_counter() - start) / len(statements))
    return [statistics.median(taken) for taken in times]


def overhead(rig: Rig) -> None:
    databases = [rig.origin.create_database() for _ in range(2)]
    for database in databases:
        database.execute(loads.oltp(1000).schema)
    databases[1].execute("CREATE EXTENSION driftline")
    print("what the extension adds to a statement")
    for name, statements in {"DML": DML, "DDL": DDL, "temporary tables": TEMPORARY}.items():
        rounds = [_microseconds(databases, statements) for _ in range(rig.runs)]
        added = spread([with_it - without for without, with_it in rounds], " µs")
        print(f"  {name:<24}{added} to {statistics.median(r[0] for r in rounds):.0f} µs")
    for database in databases:
        rig.origin.drop_database(database)
