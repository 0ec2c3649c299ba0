"""Several connections write the slices of a large chunk, and a copy is as exact for it."""

import pytest

from harness.copies import chunks_of, hasten_copy, progress
from harness.pipeline import PAUSED, USAGE

pytestmark = pytest.mark.parametrize("engine", ["postgres"])

ROWS = 30000  # of 1.3 kB, and so several chunks
CHUNKS = 6
DIGEST = "SELECT count(*), sum(id), sum(length(body)) FROM {}"
WORKERS = """SELECT count(*) FROM pg_locks
           WHERE locktype = 'advisory' AND mode = 'ShareLock' AND granted"""


def fill(source, table):
    source.execute(
        f"INSERT INTO {table} SELECT i, repeat('x', 1300) FROM generate_series(1, {ROWS}) i"
    )


def assert_equal(source, target, *tables):
    for table in tables:
        assert target.query(DIGEST.format(table)) == source.query(DIGEST.format(table))


def transactions(target, table):
    return target.query(f"SELECT count(DISTINCT xmin::text) FROM {table}")[0][0]


@pytest.fixture
def log(source):
    """A table with no key, in which a slice that came twice would not be refused."""
    source.execute("CREATE TABLE log (id int, body text)")
    fill(source, "log")


def hold_inserts(target, session):
    """An empty table to adopt, whose copy workers' inserts wait for the session."""
    target.query("""CREATE TABLE log (id int, body text);
                    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
                        AS $$ BEGIN PERFORM pg_advisory_xact_lock(1) FROM pg_locks
                              WHERE pid = pg_backend_pid() AND mode = 'ShareLock';
                              RETURN NULL; END $$;
                    CREATE TRIGGER hold BEFORE INSERT ON log EXECUTE FUNCTION hold();
                    ALTER TABLE log ENABLE ALWAYS TRIGGER hold""")
    session.execute("SELECT pg_advisory_lock(1)")


@pytest.mark.usefixtures("log")
def test_tables_and_partitions_go_in_slices(source, target, pipeline):
    source.execute("""CREATE TABLE days (id int PRIMARY KEY, body text) PARTITION BY RANGE (id);
                      CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (900);
                      CREATE TABLE late PARTITION OF days DEFAULT""")
    fill(source, "days")
    pipeline.catch_up()
    assert_equal(source, target, "log", "days")
    assert min(transactions(target, "log"), transactions(target, "days")) > 2 * CHUNKS
    assert pipeline.status()["copies"] == 2

    # Rows that are there stay readable until the new ones replace them all at once.
    target.query("UPDATE log SET id = -1")
    pipeline.command("resync", "public.log")
    assert transactions(target, "log") == 1
    assert_equal(source, target, "log")


def test_workers_follow_a_change_to_one_of_the_tables_that_take_turns(source, target, pipeline):
    for table in ("a", "b"):
        source.execute(f"""CREATE TABLE {table} (id int PRIMARY KEY, body text);
                           INSERT INTO {table} SELECT generate_series(1, 300000), 'x'""")
    pipeline.config["targets"]["main"]["copy_rate"] = 12000  # chunks just large enough for them
    with pipeline.start() as run:
        run.wait_until(
            lambda: all(progress(pipeline, f"public.{t}").get("rows", 0) > 5000 for t in "ab"),
            "the copy workers to know both tables",
        )
        source.execute("ALTER TABLE a ADD n int DEFAULT 7")
        run.wait_until(
            lambda: target.query("SELECT FROM a WHERE to_jsonb(a) ? 'n' LIMIT 1"), "the column"
        )
        source.execute("UPDATE a SET n = id WHERE id > 299000")
        seen = progress(pipeline, "public.a")["rows"]
        run.wait_until(
            lambda: progress(pipeline, "public.a")["rows"] > seen + 5000, "chunks with the column"
        )
        hasten_copy(pipeline, run)
    pipeline.catch_up()
    pipeline.command("verify")
    assert pipeline.status()["copies"] == 2


def test_a_kill_between_the_slices_of_a_chunk(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, body text)")
    fill(source, "t")
    pipeline.catch_up(expect=-9, env={"DRIFTLINE_FAILPOINT": "slice-written:2"})
    assert target.query("SELECT count(*) FROM t")[0][0] > pipeline.status()["copy"]["rows"]

    # With no copy workers, a row that was inserted twice would pause the target.
    pipeline.config["targets"]["main"]["parallel_copies"] = 1
    pipeline.catch_up()
    assert_equal(source, target, "t")


@pytest.mark.usefixtures("log")
def test_a_kill_leaves_no_row_twice(source, target, pipeline):
    for failpoint in ("slice-written:1", "chunk-written:2", "table-loaded:1"):
        pipeline.catch_up(expect=-9, env={"DRIFTLINE_FAILPOINT": failpoint})
        assert pipeline.status()["awaiting_copy"] == ["public.log"]
        source.execute("INSERT INTO log VALUES (-1, 'later')")
    pipeline.catch_up()
    assert_equal(source, target, "log")


def test_the_last_chunk_is_written_once_although_its_work_runs_again(source, target, pipeline):
    source.execute("CREATE TABLE log AS SELECT generate_series(1, 15000) AS id")
    target.query("""CREATE TABLE log (id int); CREATE SEQUENCE tries;
                    CREATE FUNCTION passes() RETURNS bool RETURN nextval('tries') > 1;
                    ALTER TABLE log ADD CHECK (CASE id WHEN 0 THEN passes()
                        WHEN 5000 THEN pg_advisory_xact_lock(1) IS NOT NULL END)""")
    waiting = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with target.database.session() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        run = pipeline.start(env=chunks_of(2500))
        run.wait_until(lambda: target.query(waiting), "the second chunk")
        source.execute("INSERT INTO log VALUES (0)")
    with run:
        run.wait_until(lambda: "copied public.log" in run.stderr, "the copy")
    assert target.query("SELECT last_value > 1 FROM tries") == [(True,)]
    pipeline.catch_up()
    assert target.query("SELECT count(*), count(DISTINCT id) FROM log") == [(15001, 15001)]


def test_a_rejected_row_is_named_and_can_be_skipped(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, body text)")
    fill(source, "t")
    target.query("CREATE TABLE t (id int PRIMARY KEY CHECK (id <> 20000), body text)")
    assert "(id)=(20000)" in pipeline.catch_up(expect=PAUSED).stderr
    pipeline.resume("--skip-row")
    pipeline.catch_up()
    assert target.query("SELECT count(*) FROM t") == [(ROWS - 1,)]


@pytest.mark.usefixtures("log")
def test_a_rewrite_in_mid_copy_is_not_held_up(source, target, pipeline):
    with target.database.session() as holder:
        hold_inserts(target, holder)
        run = pipeline.start("run", "--until-caught-up")
        run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the copy")
        assert target.query(WORKERS) == [(4,)]
        source.execute("SET lock_timeout = '30s'; ALTER TABLE log ALTER id TYPE bigint USING -id")
    run.wait(timeout=30)
    assert_equal(source, target, "log")


@pytest.mark.usefixtures("log")
def test_the_number_of_connections(source, target, pipeline):
    pipeline.config["targets"]["main"]["parallel_copies"] = "many"
    assert "a whole number from 1 to 64" in pipeline.catch_up(expect=USAGE).stderr
    pipeline.config["targets"]["main"]["parallel_copies"] = 1
    pipeline.catch_up()
    assert_equal(source, target, "log")
    assert transactions(target, "log") <= CHUNKS + 1
