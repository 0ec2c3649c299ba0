"""What wal2json leaves out of its stream still reaches the target, or pauses it."""

import time

import pytest

from harness.pauses import run_to_pause

pytestmark = [pytest.mark.wal2json, pytest.mark.parametrize("engine", ["postgres"])]


@pytest.fixture
def pipeline(make_pipeline, source, target):
    pipeline = make_pipeline(source, target)
    pipeline.config["source"]["read_mode"] = "wal2json"
    return pipeline


def test_nan_and_infinity_need_no_copy_where_there_is_a_key(source, pipeline):
    source.execute("""CREATE DOMAIN ratio AS float8;
                      CREATE TABLE t (a text, b int, r real, d float8, n numeric, o ratio,
                                      PRIMARY KEY (a, b))""")
    pipeline.sync()
    source.script("""
        INSERT INTO t VALUES ('it''s', 1, 'NaN', '-Infinity', 'Infinity', 'NaN');
        INSERT INTO t SELECT 'null', generate_series(1, 150);
        UPDATE t SET d = 'NaN', b = 0 WHERE b = 150;
        ALTER TABLE t RENAME d TO e;""")
    pipeline.sync()
    source.script("UPDATE t SET r = NULL, e = NULL, n = NULL")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_nan_with_no_key(source, pipeline):
    source.execute("CREATE TABLE t (x float8); ALTER TABLE t REPLICA IDENTITY FULL")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (NULL)")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1
    for statement in ("INSERT INTO t VALUES ('NaN')", "DELETE FROM t WHERE x = 'NaN'"):
        source.execute(statement)
        pipeline.sync()


@pytest.mark.parametrize("statement", ["DELETE FROM {} WHERE n = 1", "UPDATE {} SET n = 3"])
def test_a_keyless_update_is_an_event(source, target, pipeline, statement):
    name = '"a"".""b"'
    pipeline.config["targets"]["main"]["strategy"] = "safe"
    source.execute(f"CREATE TABLE {name} (n int); INSERT INTO {name} VALUES (1)")
    pipeline.sync()
    source.script(f"INSERT INTO {name} VALUES (2); {statement.format(name)};")
    assert run_to_pause(pipeline) == ["keyless_update"]
    assert target.query(f"SELECT n FROM {name} ORDER BY n") == [(1,), (2,)]
    pipeline.resume(keyless_update="recopy")
    pipeline.sync()


def test_a_running_applier_finds_what_no_row_tells(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE gone (id int)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    source.execute("""ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (1);
                      ALTER TABLE t SET LOGGED; DROP TABLE gone""")
    pipeline.wait_until_mirrored(run)


def test_unlogged_writes_among_preserved_rows_pause(source, target, pipeline):
    pipeline.config["targets"]["main"]["strategy"] = {"truncate": "ignore"}
    source.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2)")
    pipeline.catch_up()
    assert target.rows("t") == [(1,), (2,)]

    source.execute("""TRUNCATE t; ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (3);
                      ALTER TABLE t SET LOGGED""")
    assert run_to_pause(pipeline) == ["preserved_data"]
    pipeline.resume(preserved_data="keep")
    pipeline.catch_up()
    assert target.rows("t") == [(1,), (2,), (3,)]


@pytest.mark.slow
def test_a_quiet_catalog_takes_no_snapshots(source_cluster, source, target, pipeline):
    source.execute("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int PRIMARY KEY, m mood)")
    pipeline.config["tables"][0]["columns"] = {"m": {"mask": "hash", "key": "k"}}
    before = source_cluster.log().count("exported logical decoding snapshot")
    run = pipeline.start()
    run.wait_until(lambda: "copied" in run.stderr, "the copy")
    time.sleep(8)
    # One finds the tables. The first chunk and the periodic look each doubt the labels once.
    assert source_cluster.log().count("exported logical decoding snapshot") - before <= 3
    assert target.rows("t") == []


def test_a_locked_table_holds_up_the_others_once(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n numeric); CREATE TABLE u (id int)")
    pipeline.sync()
    source.script("""INSERT INTO t SELECT generate_series(1, 1000); INSERT INTO t VALUES (0, 'NaN');
                     INSERT INTO u VALUES (1)""")
    with source.session() as holder:
        holder.execute("BEGIN; LOCK t")
        run = pipeline.start()
        run.wait_until(lambda: target.rows("u") == [(1,)], "the other table's row")
    pipeline.wait_until_mirrored(run)


def test_a_brief_lock_causes_no_copy(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n numeric)")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (1, NULL), (2, 'NaN')")
    looks = "SELECT FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
    with source.session() as holder:
        holder.execute("BEGIN; LOCK t")
        run = pipeline.start()
        run.wait_until(lambda: source.query(looks), "a look-up")
        time.sleep(0.3)
    pipeline.wait_until_mirrored(run)
    assert pipeline.status()["copies"] == 1


@pytest.mark.parametrize(
    ("statement", "event", "option"),
    [
        ("TRUNCATE t", "truncate", "ignore"),
        ("DROP TABLE leaf", "truncate", "ignore"),
        ("DROP TABLE t", "drop_table", "keep"),
        ("ALTER TABLE t DROP n", "drop_column", "keep"),
    ],
)
def test_a_null_that_could_not_be_checked_is_not_kept_unasked(
    source, target, pipeline, statement, event, option
):
    pipeline.config["targets"]["main"]["strategy"] = {"preset": "follow", event: option}
    source.execute("""CREATE TABLE t (id int PRIMARY KEY, n float8) PARTITION BY LIST (id);
                      CREATE TABLE leaf PARTITION OF t FOR VALUES IN (1)""")
    pipeline.sync()
    source.script(f"INSERT INTO t VALUES (1, 'Infinity'); {statement};")
    assert run_to_pause(pipeline) == [event]
    assert "NaN and Infinity" in pipeline.status()["pending"][0]["hint"]
    pipeline.resume(**{event: option})
    pipeline.catch_up()
    assert target.rows("t") == [(1, None)]


def test_checked_numbers_are_kept_unasked(source, target, pipeline):
    pipeline.config["targets"]["main"]["strategy"] = {"truncate": "ignore"}
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n float8)")
    pipeline.sync()
    source.script("INSERT INTO t VALUES (1, 'Infinity'), (2, NULL); DELETE FROM t WHERE id = 2")
    pipeline.sync()
    source.script("TRUNCATE t; INSERT INTO t VALUES (3, NULL)")
    pipeline.catch_up()
    assert target.rows("t") == [(1, float("inf")), (3, None)]


def test_partitions_that_shared_a_look_at_their_table_notice_a_later_change(source, pipeline):
    source.execute("""CREATE TABLE p (id int PRIMARY KEY, a int, b int) PARTITION BY LIST (id);
                      CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
                      CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)""")
    pipeline.sync()
    with pipeline.start() as run:
        source.execute("INSERT INTO p VALUES (1, 10, 100), (2, 20, 200)")
        pipeline.wait_until_mirrored(run)
        source.execute("""ALTER TABLE p RENAME a TO c; ALTER TABLE p RENAME b TO a;
                          ALTER TABLE p RENAME c TO b; UPDATE p SET b = 21 WHERE id = 2""")
        pipeline.wait_until_mirrored(run)
