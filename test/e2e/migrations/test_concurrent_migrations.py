"""Migrations that overlap another session's transaction."""

from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from harness.waiting import wait_until


def wait_for_lock_waiter(source):
    waiting = """SELECT 1 FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    wait_until(lambda: source.query(waiting), "a session to wait for a lock")


@pytest.mark.parametrize("catch_up_between", [False, True])
@pytest.mark.parametrize(
    "rename",
    [
        "ALTER TYPE shop.size RENAME VALUE 'small' TO 'short'",
        "ALTER TYPE shop.size RENAME TO volume",
        "ALTER SCHEMA shop RENAME TO cafe",
    ],
    ids=["label", "type", "schema"],
)
def test_a_rename_that_overtakes_a_writer_is_not_undone(source, pipeline, rename, catch_up_between):
    source.execute(
        """CREATE SCHEMA shop;
           CREATE TYPE shop.size AS ENUM ('small', 'large');
           CREATE TABLE shop.cups (id int PRIMARY KEY, size shop.size);
           INSERT INTO shop.cups VALUES (1, 'small')"""
    )
    pipeline.sync()
    with source.session() as writer:
        writer.execute("BEGIN; INSERT INTO shop.cups VALUES (2, 'small')")
        source.execute(rename)
        if catch_up_between:
            pipeline.sync()
        writer.execute("COMMIT")
    pipeline.sync()


def test_a_migration_sees_the_one_that_it_waited_for(source, pipeline):
    source.execute("CREATE TABLE cups (id int PRIMARY KEY); INSERT INTO cups VALUES (1)")
    pipeline.sync()
    with source.session() as first, source.session() as second, ThreadPoolExecutor() as pool:
        second.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        first.execute("BEGIN; ALTER TABLE cups ADD handle boolean DEFAULT true")
        blocked = pool.submit(second.execute, "ALTER TABLE cups ADD lid text DEFAULT 'none'")
        wait_for_lock_waiter(source)
        first.execute("COMMIT")
        blocked.result()
        second.execute("INSERT INTO cups VALUES (2, false, 'cork'); COMMIT")
    pipeline.sync()


def test_a_long_transaction_writes_to_a_table_that_changed_since_it_began(source, pipeline):
    source.execute("CREATE TABLE cups (id int PRIMARY KEY); CREATE TABLE lids (id int PRIMARY KEY)")
    pipeline.sync()
    with source.session() as writer:
        writer.execute("BEGIN; INSERT INTO lids VALUES (1)")
        source.execute("ALTER TABLE cups ADD colour text; INSERT INTO cups VALUES (1, 'red')")
        pipeline.sync()
        writer.execute("INSERT INTO cups VALUES (2, 'blue'); COMMIT")
    pipeline.sync()


def test_an_interrupted_concurrent_detach(source, pipeline):
    source.execute(
        """CREATE TABLE trips (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE trips_a PARTITION OF trips FOR VALUES FROM (0) TO (10);
           CREATE TABLE trips_b PARTITION OF trips FOR VALUES FROM (10) TO (20);
           INSERT INTO trips VALUES (1), (11)"""
    )
    pipeline.sync()
    with source.session() as reader, source.session() as migrator:
        reader.execute("BEGIN; SELECT * FROM trips")
        migrator.execute("SET lock_timeout = '100ms'")
        with pytest.raises(psycopg2.errors.LockNotAvailable):
            migrator.execute("ALTER TABLE trips DETACH PARTITION trips_a CONCURRENTLY")
    source.execute("INSERT INTO trips_a VALUES (2); INSERT INTO trips VALUES (12)")
    pipeline.catch_up()

    source.execute("ALTER TABLE trips DETACH PARTITION trips_a FINALIZE")
    pipeline.sync()


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE cups ALTER price TYPE bigint USING price * 100",
        "TRUNCATE cups; INSERT INTO cups VALUES (9, 9)",
        "ALTER TABLE cups RENAME TO mugs; CREATE TABLE cups (name text)",
        "DROP TABLE cups",
    ],
    ids=["rewrite", "truncate", "swap", "drop"],
)
def test_a_migration_commits_while_a_copy_waits_for_the_table(source, pipeline, migration):
    source.execute(
        """CREATE TABLE cups (id int PRIMARY KEY, price int);
           INSERT INTO cups VALUES (1, 3), (2, 4)"""
    )
    pipeline.config["tables"] = [{"match": r"public\.(cups|mugs)"}]
    pipeline.sync()
    # A keyless update needs a copy, whose snapshot then predates the migration.
    source.execute("ALTER TABLE cups REPLICA IDENTITY NOTHING; UPDATE cups SET id = id + 10")
    with source.session() as migrator:
        migrator.execute("BEGIN")
        migrator.execute(migration)
        run = pipeline.start("run", "--until-caught-up")
        wait_for_lock_waiter(source)
        migrator.execute("COMMIT")
    run.wait()
    pipeline.sync()
