"""The applier reads a large transaction while it is in progress, and applies it at its commit."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from harness.stream import stream_early
from harness.waiting import wait_until

TABLES = """CREATE TYPE mood AS ENUM ('sad', 'ok');
            CREATE TABLE t (id int PRIMARY KEY, m mood DEFAULT 'sad');
            CREATE TABLE other (id int PRIMARY KEY)"""
COUNT = """SELECT sum({}) FROM pg_stat_replication_slots JOIN pg_replication_slots USING (slot_name)
           WHERE database = current_database()"""


def rows(first, last):
    return f"INSERT INTO t (id) SELECT generate_series({first}, {last})"


def pass_by(source, target, number):
    """Waits for a small transaction, and so for all the WAL before it."""
    source.execute("INSERT INTO other VALUES (%s)", number)
    wait_until(lambda: (number,) in target.rows("other"), "a small transaction")


@pytest.fixture
def run(source, pipeline):
    source.execute(TABLES)
    stream_early(source)
    pipeline.sync()
    with pipeline.start() as run:
        yield run


@pytest.fixture
def crashable(make_cluster, make_source, make_pipeline, target):
    """A source on a server of its own, and a pipeline that has caught up with it."""
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute(TABLES)
    stream_early(source)
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    return cluster, source, pipeline


def test_only_what_commits_is_applied(source, target, pipeline, run):
    with source.session() as kept, source.session() as aborted:
        kept.execute(f"BEGIN; {rows(1, 3000)}; SAVEPOINT s; {rows(3001, 6000)}")
        aborted.execute(f"BEGIN; {rows(10001, 13000)}")
        pass_by(source, target, 1)
        assert target.rows("t") == []
        aborted.execute("ROLLBACK")
        kept.execute(f"ROLLBACK TO s; {rows(7001, 8000)}; COMMIT")
    pipeline.wait_until_mirrored(run)
    run.stop(expect=0)
    wait_until(lambda: source.value(COUNT.format("stream_txns")) >= 2, "the slot's statistics")
    assert source.value(COUNT.format("spill_bytes")) == 0


def test_a_restart_in_the_middle_loses_nothing(source, target, pipeline, run):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        pass_by(source, target, 1)
        run.kill()
        writer.execute(f"{rows(3001, 6000)}; COMMIT")
    pipeline.sync()


def test_a_transaction_with_nothing_left_is_not_missed_after_a_restart(crashable, target):
    cluster, source, pipeline = crashable
    with pipeline.start() as run, source.session() as writer:
        writer.execute(f"BEGIN; SAVEPOINT s; {rows(1, 3000)}")
        pass_by(source, target, 1)
        writer.execute("ROLLBACK TO s; COMMIT")
        end = source.value("SELECT pg_current_wal_insert_lsn()")
        confirmed = "SELECT bool_and(confirmed_flush_lsn >= %s) FROM pg_replication_slots"
        run.wait_until(lambda: source.value(confirmed, end), "the commit to be passed")
        run.stop(expect=0)
    cluster.crash()
    cluster.start()
    pipeline.sync()


def test_a_rewrite_needs_no_copy(source, pipeline, run):
    source.execute(rows(1, 3000))
    pipeline.wait_until_mirrored(run)
    copies = pipeline.status()["copies"]
    source.execute("ALTER TABLE t ALTER id TYPE bigint USING id * 2")
    pipeline.wait_until_mirrored(run)
    assert pipeline.status()["copies"] == copies


def test_a_rollback_in_the_middle_of_a_rewrite_loses_no_value(source, target, pipeline, run):
    source.execute(f"""{rows(1, 3000)};
        CREATE FUNCTION f(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
            IF n = 1500 THEN BEGIN
                INSERT INTO other SELECT generate_series(1001, 3000);
                PERFORM pg_advisory_xact_lock(1);
                RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN END; END IF;
            RETURN n * 100;
        END $$; ALTER TABLE t ADD v int; UPDATE t SET v = id""")
    waits = (
        "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted"
    )
    with ThreadPoolExecutor() as pool, source.session() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        rewrite = pool.submit(source.execute, "ALTER TABLE t ALTER v TYPE bigint USING f(v)")
        wait_until(lambda: source.value(waits), "the rewrite to reach its subtransaction")
        pass_by(source, target, 1)
        gate.execute("SELECT pg_advisory_unlock(1)")
        rewrite.result()
    pass_by(source, target, 2)
    pipeline.assert_mirrored()
    assert "reading the stream again" not in run.stop(expect=0).output


def test_a_transaction_that_a_rename_has_outdated_is_read_again(source, target, pipeline, run):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        source.execute("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
        pass_by(source, target, 1)
        writer.execute("COMMIT")
    pass_by(source, target, 2)
    pipeline.wait_until_mirrored(run)
    output = run.stop(expect=0).output
    assert "must be decoded again without streaming" in output
    assert output.count("decoded again") == 1


def test_the_locks_of_an_open_migration_hold_up_no_other_table(source, target, pipeline, run):
    with source.session() as writer:
        writer.execute("BEGIN; CREATE TYPE pair AS (a int, b int); ALTER TABLE t ADD p pair")
        for number in range(1, 4):
            writer.execute(f"""INSERT INTO t (id, p) SELECT {number} * 3000 + n, (n, n)::pair
                               FROM generate_series(1, 3000) n""")
            pass_by(source, target, number)
        writer.execute("COMMIT")
    pipeline.wait_until_mirrored(run)
    assert "reading the stream again: an open transaction has a lock" in run.stop(expect=0).output


def test_an_open_transaction_that_the_server_fails_to_stream(source, target, pipeline, run):
    """Its nested scan for a CHECK that is TOASTed fails only while the writer is running."""
    codes = ", ".join(f"'{Random(n).getrandbits(64):x}'" for n in range(400))
    source.execute(f"ALTER TABLE t ADD CONSTRAINT a_code CHECK (m::text NOT IN ({codes}))")
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        pass_by(source, target, 1)
        writer.execute("COMMIT")
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_streaming_resumes_after_a_retreat(source, target, pipeline, run):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        source.execute("ALTER TYPE mood RENAME TO feeling")
        writer.execute("COMMIT")
    run.wait_until(lambda: "decoded again" in run.output, "the retreat")
    pass_by(source, target, 0)
    before = source.value(COUNT.format("stream_txns"))
    numbers = itertools.count(4000, 1000)

    def streams():
        first = next(numbers)
        source.execute(rows(first, first + 999))
        pass_by(source, target, first)
        time.sleep(0.2)  # not to fill the disk
        return source.value(COUNT.format("stream_txns")) > before + 1

    run.wait_until(streams, "streaming")
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_a_prepared_transaction_waits_for_its_end(source, target, pipeline, run, end):
    migration = f"{rows(1, 3000)}; ALTER TABLE t ADD note text; {rows(3001, 6000)}"
    source.script(f"BEGIN; {migration}; PREPARE TRANSACTION '{source.name}'")
    try:
        pass_by(source, target, 1)
        run.kill()
        pipeline.catch_up()
        assert target.rows("t") == []
        run = pipeline.start()
        pass_by(source, target, 2)
    finally:
        source.execute(f"{end} PREPARED '{source.name}'")
    pass_by(source, target, 3)
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_crash_of_the_source_ends_what_was_open(crashable, target):
    """The WAL has no record of such a transaction's end."""
    cluster, source, pipeline = crashable
    with pipeline.start() as run:
        with source.session() as writer:
            writer.execute(
                f"BEGIN; {rows(1, 3000)}; ALTER TABLE t ADD lost int; {rows(3001, 6000)}"
            )
            pass_by(source, target, 1)
            cluster.crash()
        cluster.start()
        source.execute(f"CHECKPOINT; {rows(2001, 5000)}")
        pass_by(source, target, 2)
        pipeline.wait_until_mirrored(run)


def test_a_table_is_copied_while_its_writer_is_being_streamed(source, target, pipeline, run):
    source.execute(rows(1, 1000))
    pipeline.wait_until_mirrored(run)
    copies = pipeline.status()["copies"]
    with source.session() as writer:
        writer.execute(f"BEGIN; UPDATE t SET m = 'ok'; {rows(1001, 4000)}")
        pass_by(source, target, 1)
        resync = pipeline.start("resync", "public.t")
        pass_by(source, target, 2)
        writer.execute("DELETE FROM t WHERE id % 7 = 0; COMMIT")
    resync.wait()
    run.wait_until(lambda: pipeline.status()["copies"] > copies, "the copy")
    pipeline.wait_until_mirrored(run)
