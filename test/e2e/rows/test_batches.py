"""What makes a PostgreSQL target fast costs it nothing in exactness."""

import pytest

from harness.pipeline import PAUSED
from harness.targets import PostgresTarget

on_postgres = pytest.mark.parametrize("engine", ["postgres"])

# Up to the None, values that go in binary form. After it, those that are left to the server.
VALUES = {
    "smallint": ["-32768", "32767", "0"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["0.1", "-0", "3.4028235e38", "NaN", "-Infinity", None, "1e-45"],
    "float8": ["0.30000000000000004", "1.7976931348623157e308", "Infinity", None, "5e-324"],
    "numeric": ["0", "0.000", "-0.00001", "10000", "1234.50", "9" * 90, None, "NaN", "1e1100"],
    "numeric(6,2)": ["-9999.99", "0.1"],
    "boolean": ["t", "f"],
    "bytea": ["", "\\x00ff5c"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1f"],
    "character(4)": ["", "é "],
    "varchar(9)": ["a\tb\n\\N"],
    "json": ['{"a":  1}'],
    "jsonb": ['{"a": 1.0}'],
    "date": ["2024-02-29", "0001-01-01", "1999-12-31", None, "0001-01-01 BC", "infinity"],
    "timestamp": ["1969-12-31 23:59:59.999999", "9999-12-31 01:02:03.4", None, "10000-01-01"],
    "timestamptz": ["1900-03-01 00:00:00.05+05:30", None, "-infinity", "0044-03-15 BC"],
    "mood": ["up"],
    "positive": ["7"],
}


@on_postgres
def test_every_binary_form_in_a_copy_and_in_an_update(source, pipeline):
    source.execute("CREATE TYPE mood AS ENUM ('up'); CREATE DOMAIN positive AS int")
    for n, name in enumerate(VALUES):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, v {name})")
    pipeline.catch_up()
    for change in (
        "INSERT INTO t{} SELECT i, (%s::text[])[i / 100 + 1]::{} FROM generate_series(0, 999) i",
        "UPDATE t{} SET v = (%s::text[])[id / 50 + 1]::{} WHERE id < 150",
        "UPDATE t{} SET v = (%s::text[])[id %% 10 + 1]::{}",
    ):
        for n, (name, values) in enumerate(VALUES.items()):
            source.execute(change.format(n, name), values)
        pipeline.sync()


@on_postgres
def test_a_column_is_retyped_by_hand_under_a_running_applier(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (0, 0)")
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        target.query("ALTER TABLE t ALTER v TYPE real")
        source.execute("INSERT INTO t SELECT i, i FROM generate_series(1, 1000) i")
        run.wait_until(lambda: len(target.rows("t")) == 1001, "the rows")
    assert target.rows("t") == [(i, float(i)) for i in range(1001)]


@on_postgres
def test_a_missing_row_is_found_among_many(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int)")
    source.execute("INSERT INTO t SELECT i, 0 FROM generate_series(1, 5000) i")
    pipeline.catch_up()
    target.query("DELETE FROM t WHERE id = 3210")
    source.execute("UPDATE t SET v = 1")
    assert "(id)=(3210)" in pipeline.catch_up(expect=PAUSED).stderr
    assert target.query("SELECT sum(v) FROM t") == [(0,)]


def test_deferred_commits_that_a_crash_takes_back_come_again(source, make_cluster, make_pipeline):
    # Nothing but a commit that waits for it writes this server's WAL out.
    cluster = make_cluster(wal_writer_delay="10s", bgwriter_lru_maxpages=0, autovacuum="off")
    pipeline = make_pipeline(source, PostgresTarget(cluster.create_database()))
    source.execute("CREATE TABLE log (id int)")
    with pipeline.start() as run, source.session() as writer:
        for _ in range(3):
            pipeline.wait_until_mirrored(run)
            for number in range(50):
                writer.execute("INSERT INTO log VALUES (%s)", (number,))
            cluster.crash()
            cluster.start()
        pipeline.wait_until_mirrored(run)
