"""Domains and inheritance in a dumped schema, and collations inside types."""

import pytest

pytestmark = pytest.mark.parametrize("engine", ["postgres"])


def prepare(source, target, schema):
    source.execute(schema)
    target.database.script(source.client("pg_dump", "--schema-only"))


def test_a_column_leaves_its_domain(source, target, pipeline):
    prepare(
        source,
        target,
        """CREATE DOMAIN small AS int CHECK (VALUE < 9); CREATE DOMAIN wide AS int;
           CREATE TABLE t (id int PRIMARY KEY, v small, w small, a small[], stays small);
           INSERT INTO t VALUES (1, 1, 1, '{1}', 1)""",
    )
    pipeline.catch_up()
    source.execute("ALTER TABLE t ALTER v TYPE int, ALTER w TYPE wide, ALTER a TYPE int[]")
    source.execute("UPDATE t SET v = 10, w = 11, a = '{12}'")
    pipeline.catch_up()
    assert target.query("SELECT v, w, a, pg_typeof(stays)::text FROM t") == [
        (10, 11, [12], "small")
    ]


def test_a_mask_on_a_domain_that_refuses_null(source, target, pipeline):
    prepare(
        source,
        target,
        """CREATE DOMAIN email AS text NOT NULL CHECK (VALUE LIKE '%@%');
           CREATE TABLE t (id int PRIMARY KEY, e email); INSERT INTO t VALUES (1, 'a@b')""",
    )
    pipeline.catch_up()
    pipeline.config["tables"][0]["columns"] = {"e": {"mask": "constant", "value": "-"}}
    pipeline.catch_up()
    assert target.rows("t") == [(1, "-")]


def test_a_parent_gets_a_column_after_its_child_has_left(source, target, pipeline):
    prepare(
        source,
        target,
        """CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
           CREATE TABLE leaves (PRIMARY KEY (id)) INHERITS (p); INSERT INTO leaves VALUES (2);
           CREATE TABLE stays (PRIMARY KEY (id)) INHERITS (p); INSERT INTO stays VALUES (3)""",
    )
    pipeline.catch_up()
    source.execute("ALTER TABLE leaves NO INHERIT p")
    source.execute("ALTER TABLE p ADD z int DEFAULT 5")
    pipeline.catch_up()
    assert target.query("SELECT * FROM p ORDER BY 1") == [(1, 5), (3, 5)]
    assert target.rows("leaves") == [(2,)]


@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
def test_collations_inside_types(source, target, pipeline, read_mode):
    pipeline.config["source"]["read_mode"] = read_mode
    source.execute(
        """CREATE COLLATION mine (locale = 'C');
           CREATE TYPE pair AS (s text COLLATE "POSIX", plain text, n name);
           CREATE TYPE span AS RANGE (subtype = text, collation = mine);
           CREATE TABLE t (id int PRIMARY KEY, p pair, s span);
           INSERT INTO t VALUES (1, ('a', 'b', 'c'), '[B,a]')"""
    )
    pipeline.catch_up()
    source.execute('ALTER TYPE pair ADD ATTRIBUTE later text COLLATE "C"')
    pipeline.sync()
    collations = """
        SELECT attname::text, attcollation::regcollation::text FROM pg_attribute
        WHERE attrelid = 'pair'::regclass UNION ALL
        SELECT 'span', rngcollation::regcollation::text FROM pg_range
        WHERE rngtypid = 'span'::regtype ORDER BY 1"""
    assert target.query(collations) == source.query(collations)
