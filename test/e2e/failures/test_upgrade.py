"""What the release left in a source and a target goes on under the working tree's driftline."""

import signal

import pytest

from harness import engines
from harness.copies import chunks_of
from harness.pauses import run_to_pause, run_to_rejection, settle

pytestmark = pytest.mark.slow
released_engines = pytest.mark.parametrize(
    "engine", [name for name in engines.selected() if name not in {"redshift_s3", "clickhouse"}]
)

SHOP = """
    CREATE TYPE size AS ENUM ('small');
    CREATE TABLE orders (id int PRIMARY KEY, s size, note text COLLATE "C", fax text);
    CREATE TABLE sums (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
    CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
    INSERT INTO orders VALUES (1, 'small', 'a', 'b'); INSERT INTO events VALUES (1)"""


@pytest.fixture
def source(released, make_source):
    return make_source(released.cluster)


@pytest.mark.every_engine
@released_engines
@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
def test_a_paused_pipeline_goes_on(released, source, target, make_pipeline, read_mode):
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.program = released.program
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.sync()
    source.script("ALTER TABLE orders DROP fax; INSERT INTO orders VALUES (2, 'small', 'c')")
    assert run_to_pause(pipeline) == ["drop_column"]
    before = pipeline.status()

    released.upgrade(pipeline)
    assert run_to_pause(pipeline) == ["drop_column"]
    assert pipeline.status()["pending"] == [{**before["pending"][0], "number": 1}]
    settle(pipeline, drop_column="drop")
    source.script("ALTER TABLE events ADD v text; INSERT INTO events VALUES (2, 'x')")
    pipeline.sync()
    if target.verifiable:
        pipeline.command("verify")
    assert pipeline.status()["copies"] == before["copies"]


def test_an_answer_that_the_release_stored_counts(released, source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int)")
    pipeline = make_pipeline(source, target)
    pipeline.program = released.program
    pipeline.sync()
    target.query("CREATE UNIQUE INDEX mine ON t (v)")
    source.script("INSERT INTO t VALUES (1, 1); INSERT INTO t VALUES (2, 1), (3, 3)")
    assert run_to_rejection(pipeline)["row"] == "(id)=(2)"
    pipeline.resume("--skip-row")

    released.upgrade(pipeline)
    pipeline.catch_up()
    assert target.rows("t") == [(1, 1), (3, 3)]


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_half_applied_migration_is_finished(released, source, target, make_pipeline):
    """The release leaves a journal, a bookmark and a decision. No row may be inserted twice."""
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int, fax text); CREATE TABLE log (v int)")
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "pause"})
    pipeline.program = released.program
    pipeline.sync()
    source.execute("""
        INSERT INTO log VALUES (1); INSERT INTO t VALUES (1, 1);
        ALTER TABLE t ADD w int DEFAULT 5, ADD x text, ALTER v TYPE bigint USING v + 1;
        ALTER TABLE t DROP fax; INSERT INTO log VALUES (2)""")
    assert run_to_pause(pipeline) == ["drop_column"]
    pipeline.resume(drop_column="drop")
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "step-done:2"})
    keys = {row[1].split("/")[0] for row in target.query("SELECT * FROM driftline_state")}
    assert {"journal", "bookmark", "decision"} <= keys

    released.upgrade(pipeline)
    pipeline.sync()


@pytest.mark.parametrize("engine", ["postgres"])
def test_tables_that_copy_workers_have_half_loaded_are_finished(
    released, source, target, make_pipeline
):
    source.execute(
        """CREATE TABLE log AS SELECT n id, repeat('x', 1300) v FROM generate_series(1, 30000) n;
           CREATE TABLE t AS TABLE log; ALTER TABLE t ADD PRIMARY KEY (id)"""
    )
    pipelines = [make_pipeline(source, target) for _ in range(2)]
    for pipeline, table in zip(pipelines, ("log", "t"), strict=True):
        pipeline.program = released.program
        pipeline.config["name"] += table
        pipeline.config["tables"] = [{"match": f"public[.]{table}"}]
        pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "range-loaded:1"})
        assert 0 < target.query(f"SELECT count(*) FROM {table}")[0][0] < 30000
        source.execute(f"DELETE FROM {table} WHERE id % 9 = 0; INSERT INTO {table} VALUES (0)")

    released.upgrade(*pipelines)
    pipelines[0].catch_up()
    pipelines[1].sync()


@pytest.mark.every_engine
@released_engines
def test_a_resync_that_was_killed_is_finished(released, source, target, make_pipeline):
    """Redis commits so large a copy in parts, and is left with the set of its keys."""
    width = 100_000 if target.engine == "redis" else 10
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, v text, fax text);
            INSERT INTO t SELECT n, repeat('x', {width}) FROM generate_series(1, 500) n"""
    )
    strategy = {"preset": "follow", "drop_column": "drop" if target.is_log else "keep"}
    pipeline = make_pipeline(source, target, strategy)
    pipeline.program = released.program
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP fax")
    pipeline.catch_up()
    source.drop_slots()
    source.execute("DELETE FROM t WHERE id % 50 = 0; UPDATE t SET v = 'y' WHERE id % 51 = 0")
    fuse = {"DRIFTLINE_FAILPOINT": "table-loaded"}
    pipeline.command("resync", "--all", expect=-signal.SIGKILL, env=fuse)
    assert target.engine != "redis" or "driftline_scratch" in str(target.contents())
    source.execute("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (0, 'z')")

    released.upgrade(pipeline)
    pipeline.catch_up(env=chunks_of(100))
    assert "driftline_scratch" not in str(target.contents())
    if not target.is_log:
        source.execute("ALTER TABLE t ADD fax text")
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_generated_column_stays_hidden_before_the_extension_is_upgraded(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, email text,
                           shout text GENERATED ALWAYS AS (upper(email)) STORED)"""
    )
    pipeline.config["tables"][0]["columns"] = {"email": "exclude"}
    assert run_to_pause(pipeline) == ["mask_lost"]
