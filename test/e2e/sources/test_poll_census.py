"""What a cursor cannot see still reaches the target under read mode poll."""

import pytest

from harness.pipeline import PAUSED

TABLE = """CREATE TABLE t (id int PRIMARY KEY, at int, v text);
           INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 1000, 'c')"""


@pytest.fixture
def pipeline(make_pipeline, source, target):
    pipeline = make_pipeline(source, target)
    pipeline.config["source"].update(read_mode="poll", poll_interval=1)
    pipeline.config["tables"] = [{"match": r"public\.t", "cursor": "at", "overlap": 1}]
    return pipeline


@pytest.mark.every_engine
def test_deletes_and_changed_keys(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    source.execute("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4, 1001, 'd')")
    pipeline.sync()
    source.execute("UPDATE t SET id = 5 WHERE id = 2")
    pipeline.sync()
    source.execute("INSERT INTO t SELECT generate_series(10, 600), 1")
    pipeline.sync()
    source.execute("""UPDATE t SET v = 'e' WHERE id % 5 = 0;
                      INSERT INTO t SELECT generate_series(601, 900), 1""")
    pipeline.sync()
    assert pipeline.status()["copies"] == 3


@pytest.mark.parametrize("engine", ["sqlite"])
def test_overtaken_writes_need_no_copy(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    with source.session() as slow:
        slow.execute("BEGIN; INSERT INTO t VALUES (4, 3); SAVEPOINT s; UPDATE t SET v = 'late'")
        source.execute("INSERT INTO t VALUES (5, 2000)")
        pipeline.sync()
        slow.execute("COMMIT")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_running_applier_follows_partitions(source, pipeline):
    source.execute("""
        CREATE TABLE t (id int PRIMARY KEY, at int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF t DEFAULT;
        INSERT INTO t VALUES (1, 1), (11, 1000)""")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    source.execute("DROP TABLE low; INSERT INTO t VALUES (12, 2)")
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_delete_among_preserved_rows_pauses(source, target, pipeline):
    pipeline.config["targets"]["main"]["strategy"] = {"truncate": "ignore"}
    source.execute(TABLE)
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (4, 1), (5, 1)")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (1, 1); UPDATE t SET v = 'x'")
    pipeline.catch_up()
    assert len(target.rows("t")) == 5

    source.execute("DELETE FROM t WHERE id = 4")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(preserved_data="discard")
    pipeline.sync()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite"])
def test_what_the_release_missed_is_mended(released, source, target, pipeline):
    program, pipeline.program = pipeline.program, released.program
    source.execute(TABLE)
    pipeline.sync()
    source.execute("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'x' WHERE id = 2")
    pipeline.catch_up()
    assert target.rows("t") == [(1, 1, "a"), (2, 2, "b"), (3, 1000, "c")]
    pipeline.program = program
    pipeline.sync()


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("statement", "answer", "left"), [("TRUNCATE t", "keep", 1), ("DROP TABLE low", "discard", 0)]
)
def test_safe_asks_before_truncated_rows_go(source, target, pipeline, statement, answer, left):
    pipeline.config["targets"]["main"]["strategy"] = "safe"
    source.execute("""
        CREATE TABLE t (id int PRIMARY KEY, at int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        INSERT INTO t VALUES (1, 1), (2, 2)""")
    pipeline.sync()
    for harmless in ("DELETE FROM t WHERE id = 2", "VACUUM FULL t"):
        source.script(harmless)
        pipeline.sync()

    source.execute(statement)
    pipeline.catch_up(expect=PAUSED)
    assert target.rows("t") == [(1, 1)]
    pipeline.resume(preserved_data=answer)
    for _ in range(2):
        pipeline.catch_up()
        assert len(target.rows("t")) == left
