"""What the user adds to a row outlasts changes that could have been a delete and an insert."""

import sqlite3

import pytest

from harness.engines import WAREHOUSES


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb", *WAREHOUSES])
def test_an_update_changes_one_of_several_equal_rows(source, target, pipeline, engine):
    source.execute(
        """CREATE TABLE t (id int, n int, v text); ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (1, 1, NULL), (1, 1, NULL), (1, 1, NULL), (2, 2, 'a')"""
    )
    pipeline.catch_up()
    run = target.behind.execute if engine in WAREHOUSES else target.query
    read = target.behind.query if engine in WAREHOUSES else target.query
    table = {"oracle": '"T"', "sqlserver": "dbo.t"}.get(engine, "t")
    run(f"ALTER TABLE {table} ADD mine varchar(9)")
    run(f"UPDATE {table} SET mine = 'gold'")

    source.execute(
        "UPDATE t SET n = 5 WHERE ctid = '(0,1)'; UPDATE t SET n = 7, v = NULL WHERE id = 2"
    )
    pipeline.catch_up()
    assert sorted(read(f"SELECT * FROM {table}")) == [
        (1, 1, None, "gold"),
        (1, 1, None, "gold"),
        (1, 5, None, "gold"),
        (2, 7, None, "gold"),
    ]


@pytest.mark.parametrize("engine", ["mariadb"])
def test_an_invisible_column_outlasts_a_rewrite(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.catch_up()
    target.query("ALTER TABLE t ADD mine text INVISIBLE")
    target.query("UPDATE t SET mine = 'gold'")
    source.execute("ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid()")
    pipeline.catch_up()
    assert list(target.query("SELECT mine FROM t")) == [("gold",)]


@pytest.mark.parametrize("engine", ["redis"])
def test_fields_added_to_hashes(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);
           CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL;
           INSERT INTO bag VALUES (1), (2)"""
    )
    pipeline.catch_up()
    for key in [b"t:1", *target.client.keys("bag:*")]:
        target.client.hset(key, "mine", "gold")

    source.execute("UPDATE t SET id = 2; UPDATE bag SET n = n + 2; UPDATE bag SET n = 9")
    pipeline.catch_up()
    (bag,) = target.client.keys("bag:*")
    assert target.client.hmget(bag, "n", "driftline_count", "mine") == [b"9", b"2", b"gold"]
    assert target.client.hget("t:2", "mine") == b"gold"

    target.client.expire("t:2", 3600)
    source.execute("ALTER TABLE t RENAME n TO m")
    pipeline.catch_up()
    assert target.client.ttl("t:2") > 0

    source.execute("ALTER TABLE t ALTER m TYPE int USING m + 1")
    pipeline.catch_up()
    pipeline.command("resync", "public.t")
    assert target.client.hgetall("t:2") == {b"id": b"2", b"m": b"2", b"mine": b"gold"}


@pytest.mark.parametrize("engine", ["sqlite"])
def test_constraints_outlast_a_rebuild(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, a text, b int NOT NULL, c int, gone int)")
    target.query(
        """CREATE TABLE t (id INTEGER, a TEXT COLLATE NOCASE UNIQUE /* , */,
               b INTEGER CHECK (b > (0)) NOT NULL,
               c INTEGER REFERENCES t (id) ON DELETE SET NULL NOT DEFERRABLE DEFAULT 1,
               gone INTEGER UNIQUE, CONSTRAINT k PRIMARY KEY (id),
               CONSTRAINT ordered CHECK (b < c), CHECK (gone > b))"""
    )
    pipeline.catch_up()
    source.execute("ALTER TABLE t ALTER b DROP NOT NULL, DROP gone; ALTER TABLE t RENAME c TO d")
    source.execute("INSERT INTO t VALUES (1, 'a', NULL, 5)")
    pipeline.sync()
    for row, refusal in [("'A', 1, 2", "UNIQUE"), ("'b', 0, 2", "b > "), ("'b', 3, 2", "ordered")]:
        with pytest.raises(sqlite3.IntegrityError, match=refusal):
            target.query(f"INSERT INTO t VALUES (2, {row})")
    assert target.query("""SELECT "from", on_delete FROM pragma_foreign_key_list('t')""") == [
        ("d", "SET NULL")
    ]
