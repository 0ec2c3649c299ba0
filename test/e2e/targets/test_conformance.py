"""What every driver must do. Nothing here uses SQL at the target, or more than one target."""

import itertools
import json
import re

import pytest

from harness.compare import differences
from harness.conformance import follow, table
from harness.pipeline import DIFFERENT, FAILED, PAUSED

pytestmark = pytest.mark.every_engine

# Too long and too random to be stored in its row.
TOASTED = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


def test_copy_and_stream(pipeline):
    follow(
        pipeline,
        """CREATE SCHEMA shop;
           CREATE TABLE shop.lines (a int, b text, v text, PRIMARY KEY (a, b));
           CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO shop.lines VALUES (1, 'x', 'old'), (1, 'y', NULL);
           INSERT INTO t SELECT n, n FROM generate_series(1, 3000) n""",
        """UPDATE t SET v = NULL WHERE id % 3 = 0; DELETE FROM t WHERE id % 5 = 0;
           UPDATE t SET id = -id WHERE id % 7 = 0; INSERT INTO t VALUES (5, 'again');
           UPDATE shop.lines SET b = 'z' WHERE b = 'x';
           UPDATE shop.lines SET b = 'x' WHERE b = 'y'""",
    )
    assert pipeline.status()["copies"] == 2


VALUES = {
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "numeric(30,10)": ["-99999999999999999999.9999999999", "0.1"],
    "numeric": ["0.10", "1234567890123456789012345678.89"],
    "real": ["1.5", "3.4028235e38"],
    "double precision": ["0.30000000000000004", "1.7976931348623157e308"],
    "boolean": ["true", "false"],
    "text": ["", " ", "NULL", "\\N", "007", "a\tb\r\nc\\", "'\"%", "naïve 数据 🦭", "\x01"],
    "varchar(3)": ["äöü"],
    "character(5)": ["ab"],
    "bytea": ["", "\\x00", "\\x5c0a09ff"],
    "date": ["2024-02-29", "0001-01-01", "9999-12-31"],
    "time": ["00:00:00.000001", "23:59:59"],
    "timestamp": ["1969-12-31 23:59:59.999999", "2040-01-01 00:00"],
    "timestamptz": ["2025-10-26 02:30:00.5+02"],
    "interval": ["2 days 03:00:00.5"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "jsonb": ['{"n": 1.000000000000000000001, "s": "\\u00e9\\n"}', "null"],
    "integer[]": ["{}", "{1,NULL}"],
}
EXTREMES = [
    ("numeric", "NaN"),
    ("numeric", "1e80"),
    ("numeric", "1e-40"),
    ("double precision", "NaN"),
    ("double precision", "-Infinity"),
    ("date", "0001-01-01 BC"),
    ("timestamp", "12345-06-07 00:00:00"),
    ("timestamptz", "infinity"),
]


def test_types(source, target, pipeline):
    held = {name: list(texts) for name, texts in VALUES.items()}
    for name, text in EXTREMES:
        held[name] += [text] if target.can_hold(name, text) else []
    columns = {name: re.sub(r"\W", "_", f"of_{name}") for name in held}
    declared = ", ".join(f"{column} {name}" for name, column in columns.items())
    source.execute(f"CREATE TABLE t (id serial PRIMARY KEY, {declared})")
    for _ in ("copied", "streamed"):
        with source.session() as session:
            for name, texts in held.items():
                insert = f"INSERT INTO t ({columns[name]}) VALUES (%s)"
                session.executemany(insert, [(text,) for text in texts])
        pipeline.sync()
    if target.verifiable:
        pipeline.command("verify")


def test_an_extreme_value_arrives_or_pauses(source, target, pipeline):
    for n, (name, _) in enumerate(EXTREMES):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, extreme {name})")
    pipeline.sync()
    for n, (name, text) in enumerate(EXTREMES):
        source.execute(f"INSERT INTO t{n} VALUES (4711, %s)", text)
        if not target.can_hold(name, text):
            output = pipeline.catch_up(expect=PAUSED).output
            assert all(word in output for word in (f"t{n}", "extreme", "4711"))
            pipeline.resume("--skip-row")
            pipeline.catch_up()
    pipeline.catch_up()
    skipped = [f"t{n}" for n, each in enumerate(EXTREMES) if not target.can_hold(*each)]
    assert [line.split(":")[0] for line in differences(source, target)] == skipped


def test_keys_that_look_alike(target, pipeline):
    transactions = (
        """CREATE TABLE t (k text PRIMARY KEY, v int);
           CREATE TABLE pairs (a text, b text, v int, PRIMARY KEY (a, b));
           INSERT INTO t SELECT unnest(ARRAY['a', 'A', 'á', 'a ', '', ' ', '*', '%', '%25']), 0;
           INSERT INTO pairs VALUES ('a:b', 'c'), ('a', 'b:c'), ('', 'ab'), ('ab', '')""",
        """INSERT INTO t VALUES ('a  ', 1), ('Á', 1), ('ss', 1), ('ß', 1);
           UPDATE t SET v = 2 WHERE k = 'a '; DELETE FROM t WHERE k IN ('A', '');
           UPDATE pairs SET v = 1 WHERE a = 'a'; DELETE FROM pairs WHERE a = ''""",
    )
    empty = "''" if target.holds_empty_keys else "'  '"
    follow(pipeline, *(sql.replace("''", empty) for sql in transactions))


def test_long_keys(target, pipeline):
    pipeline.config["types"] = target.types_for_long_keys
    follow(
        pipeline,
        """CREATE TABLE t (k text PRIMARY KEY, v int);
           INSERT INTO t SELECT repeat('é', 1200) || n, n FROM generate_series(1, 3) n""",
        """INSERT INTO t VALUES (repeat('é', 1200), 4);
           UPDATE t SET v = 0 WHERE v = 1; DELETE FROM t WHERE v = 2""",
    )


def test_an_unchanged_toast_value_survives(pipeline):
    follow(
        pipeline,
        f"""CREATE TABLE t (id int PRIMARY KEY, big text, v int);
            INSERT INTO t SELECT n, n || {TOASTED}, 0 FROM generate_series(1, 3) n""",
        "UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2",
        """UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 3;
           UPDATE t SET id = 3, v = NULL WHERE id = 0""",
        f"INSERT INTO t VALUES (4, {TOASTED}, 0); UPDATE t SET id = 5 WHERE id = 4",
    )
    assert pipeline.status()["copies"] == 1


def test_tables_with_no_key(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL;
           CREATE TABLE log (line text);
           INSERT INTO t VALUES (1, 'x'), (1, 'x'), (1, 'X'), (2, NULL), (NULL, NULL), (NULL, NULL);
           INSERT INTO log VALUES ('same'), ('same')""",
        """DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE b = 'x');
           DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE a IS NULL);
           UPDATE t SET b = 'y' WHERE a = 2; INSERT INTO t VALUES (2, 'y');
           INSERT INTO log VALUES ('same'), (NULL)""",
        "ALTER TABLE t ADD c int DEFAULT 7; UPDATE t SET a = 3 WHERE b IN ('y', 'X')",
    )


def test_a_migration(pipeline):
    follow(
        pipeline,
        """CREATE TYPE mood AS ENUM ('up', 'down');
           CREATE TABLE t (id int PRIMARY KEY, a text, b text, n text, gone int, m mood);
           INSERT INTO t VALUES (1, 'a1', 'b1', '10', 0, 'up'), (2, 'a2', NULL, '20', 0, 'down');
           CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
           CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (-5) TO (10);
           CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (100);
           INSERT INTO p VALUES (-5, 'a'), (9, 'b'), (10, 'c'), (99, 'd')""",
        """ALTER TABLE t ADD c int NOT NULL DEFAULT 5, DROP gone;
           INSERT INTO t VALUES (3, NULL, 'b3', '30', NULL, 6)""",
        """ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b;
           UPDATE t SET a = 'new' WHERE id = 2""",
        "ALTER TABLE t ALTER n TYPE int USING n::int + 1, ADD r float8 DEFAULT random()",
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n); DELETE FROM t WHERE id = 3",
        """ALTER TYPE mood RENAME VALUE 'up' TO 'x'; ALTER TYPE mood RENAME VALUE 'down' TO 'up';
           ALTER TYPE mood RENAME VALUE 'x' TO 'down'""",
        """CREATE TABLE fresh (id int PRIMARY KEY, w text); INSERT INTO fresh VALUES (1, 'w');
           ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t;
           ALTER TABLE old RENAME TO fresh; INSERT INTO t VALUES (2, 'after')""",
        "ALTER TABLE p DETACH PARTITION p1",
        """CREATE TABLE p3 (LIKE p); INSERT INTO p3 VALUES (100, 'e');
           ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (100) TO (200); TRUNCATE p2""",
        "TRUNCATE t; INSERT INTO t VALUES (2, 'last'); DROP TABLE fresh",
    )


# For each type of key: the bounds of three partitions, and values at and around them.
RETAINED = {
    "date": (
        ["MINVALUE", "'2024-01-01'", "'2024-02-01'", "MAXVALUE"],
        "0001-01-01,2023-12-31,2024-01-01,2024-01-31,2024-02-01,2024-01-15 BC,20240-01-15,infinity",
    ),
    "timestamp": (
        ["'-infinity'", "'2024-01-01 10:00'", "'2024-01-01 10:00:00.5'", "'2025-01-01'"],
        "-infinity,2024-01-01 09:59:59.999999,2024-01-01 10:00,2024-01-01 10:00:00.49,"
        "2024-01-01 10:00:00.5,2024-01-01 10:00:00.500001",
    ),
    "timestamptz": (
        ["'2023-01-01+00'", "'2024-01-01 00:00+09'", "'2024-02-01 00:00-03:30'", "MAXVALUE"],
        "2023-12-31 14:59:59.999999+00,2023-12-31 15:00+00,2023-12-31 15:00:00.000001+00,"
        "2024-02-01 03:29:59.5+00,2024-02-01 03:30+00,9999-12-31+00",
    ),
}


@pytest.mark.parametrize("name", RETAINED)
def test_old_partitions_go_without_a_copy(source, target, pipeline, name):
    bounds, values = RETAINED[name]
    source.execute(
        f"CREATE TABLE t (id serial, at {name}, PRIMARY KEY (id, at)) PARTITION BY RANGE (at)"
    )
    for n, (start, end) in enumerate(itertools.pairwise(bounds)):
        source.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES FROM ({start}) TO ({end})")
    held = [text for text in values.split(",") if target.can_hold(name, text)]
    source.execute(f"INSERT INTO t (at) SELECT unnest(%s::{name}[])", held)
    pipeline.sync()
    follow(pipeline, "DROP TABLE t1", "TRUNCATE t2", "DROP TABLE t0")
    assert target.is_log or pipeline.status()["copies"] == 1


def test_verify_and_resync(source, target, pipeline):
    follow(pipeline, table(), "ALTER TABLE t ADD c int DEFAULT 7; INSERT INTO t VALUES (3, 'c')")
    # Changes the two older rows, and leaves nothing in the WAL to say so.
    source.execute(
        """UPDATE pg_attribute SET attmissingval = array_in('{8}', 'int'::regtype, -1)
           WHERE attrelid = 't'::regclass AND attname = 'c'"""
    )
    pipeline.catch_up()
    assert pipeline.differences()
    if target.verifiable:
        report = json.loads(pipeline.command("verify", "--json", expect=DIFFERENT).stdout)
        assert report["targets"]["main"]["tables"]["public.t"]["different"]["count"] == 2

    pipeline.command("resync", "public.t")
    pipeline.assert_mirrored()
    if target.verifiable:
        pipeline.command("verify")


def test_a_thorough_check_passes_and_leaves_nothing(source, target, pipeline):
    source.execute(table())
    before = target.contents()
    report = json.loads(pipeline.command("check", "--thorough", "--json").stdout)
    findings = report["trials"]["main"]["findings"]
    assert [each for each in findings if each["result"] != "ok"] == []
    assert len(findings) == (0 if target.is_log else 45)
    assert target.contents() == before


def test_a_second_applier_is_kept_out(source, pipeline):
    follow(pipeline, table())
    first = pipeline.start()
    first.wait_until(lambda: pipeline.status()["running"], "the claim")
    assert pipeline.catch_up(expect=FAILED).stderr
    source.execute("INSERT INTO t VALUES (3, 'c')")
    pipeline.wait_until_mirrored(first)
    first.kill()
    follow(pipeline, "DELETE FROM t WHERE id = 1")
