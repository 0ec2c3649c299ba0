"""A copy is exact whatever happens to its table meanwhile, and never holds up the application."""

import pytest

from harness.copies import copy_held_at
from harness.waiting import wait_until

# Only a PostgreSQL target can be made to wait at a chosen table.
pytestmark = pytest.mark.parametrize("engine", ["postgres"])

TABLES = """CREATE TABLE first (id int PRIMARY KEY);
            CREATE SCHEMA shop; CREATE TYPE size AS ENUM ('small', 'large');
            CREATE TABLE shop.cups (id int PRIMARY KEY, a int, b int, s size);
            INSERT INTO shop.cups VALUES (1, 10, 20, 'small'), (2, 30, 40, 'large');
            CREATE TABLE days (id int PRIMARY KEY) PARTITION BY RANGE (id);
            CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (10);
            CREATE TABLE late PARTITION OF days FOR VALUES FROM (10) TO (20);
            INSERT INTO days VALUES (1), (11)"""

CHANGES = {
    "rewritten": "ALTER TABLE shop.cups ALTER a TYPE bigint USING -a; CLUSTER late USING late_pkey",
    "truncated": "TRUNCATE shop.cups, late; INSERT INTO shop.cups VALUES (3)",
    "renamed": "ALTER TABLE shop.cups RENAME TO mugs; ALTER TABLE late RENAME TO later",
    "dropped": "DROP TABLE shop.cups, late",
    "replaced": """ALTER SCHEMA shop RENAME TO attic; CREATE SCHEMA shop;
                   CREATE TABLE shop.cups (LIKE attic.cups); INSERT INTO shop.cups VALUES (9)""",
    "columns_swapped": """ALTER TABLE shop.cups RENAME a TO c; ALTER TABLE shop.cups RENAME b TO a;
                          ALTER TABLE shop.cups RENAME c TO b""",
    "relabelled": "ALTER TYPE size RENAME VALUE 'small' TO 'short'",
    "repartitioned": """ALTER TABLE days DETACH PARTITION late;
                        CREATE TABLE other (LIKE days); INSERT INTO other VALUES (12);
                        ALTER TABLE days ATTACH PARTITION other FOR VALUES FROM (10) TO (20)""",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_table_changes_between_a_read_and_its_write(source, target, pipeline, change):
    source.execute(f"{TABLES}; INSERT INTO first VALUES (1)")
    pipeline.sync()
    with copy_held_at(pipeline, target, "first"):
        source.execute(f"UPDATE shop.cups SET a = a + 1; {CHANGES[change]}")
    pipeline.sync()


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"], ids=["keyless", "keyed"])
def test_a_stuck_copy_does_not_hold_up_the_application(source, target, pipeline, key):
    source.execute(
        f"CREATE TABLE big (id int {key}); INSERT INTO big SELECT generate_series(1, 50000)"
    )
    pipeline.catch_up()
    with copy_held_at(pipeline, target, "big"):
        source.execute("SET lock_timeout = '30s'; ALTER TABLE big ADD n int DEFAULT 1")
        assert target.query("SELECT count(*) FROM big") == [(50000,)]
    pipeline.catch_up()
    assert target.query("SELECT count(*), sum(n) FROM big") == [(50000, 50000)]


def test_schemas_are_swapped_between_two_partitions(source, target, pipeline):
    source.execute("""CREATE SCHEMA blue; CREATE SCHEMA green;
                      CREATE TABLE days (id int PRIMARY KEY) PARTITION BY RANGE (id);
                      CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (25000);
                      CREATE TABLE blue.late PARTITION OF days DEFAULT;
                      CREATE UNLOGGED TABLE green.late AS SELECT -1 AS id;
                      INSERT INTO days SELECT generate_series(1, 25001)""")
    pipeline.config["tables"] = [{"match": r"public\.days"}]
    pipeline.catch_up()
    with copy_held_at(pipeline, target, "days"):
        source.execute("ALTER SCHEMA blue RENAME TO red; ALTER SCHEMA green RENAME TO blue")
    assert target.query("SELECT count(*), min(id) FROM days") == [(25001, 1)]


def test_an_open_transaction_is_waited_for_and_named(source, pipeline):
    source.execute("CREATE TABLE cups (id int)")
    with source.session() as writer:
        writer.execute("BEGIN; INSERT INTO cups VALUES (1)")
        run = pipeline.start("run", "--until-caught-up")
        wait_until(lambda: "waiting for the source's open" in run.stderr, "the message")
        writer.execute("COMMIT")
    run.wait()
    pipeline.assert_mirrored()
