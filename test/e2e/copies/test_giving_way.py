"""A copy lets go of the source for a statement that it holds up, and for no other."""

import threading

import pytest

from harness.copies import copy_held_at
from harness.pooler import pooler
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["postgres"])

TABLES = """CREATE TABLE big AS SELECT generate_series(1, 50000) AS id;
            CREATE TABLE other (n int)"""
BUILDING = "SELECT 1 FROM pg_locks WHERE locktype = 'virtualxid' AND NOT granted"
# Each look of the guard is one statement.
LOOKS = """SELECT max(query_start) FROM pg_stat_activity
           WHERE datname = current_database() AND query LIKE 'WITH RECURSIVE waiting%'"""


def start_index_build(source):
    build = threading.Thread(target=source.execute, args=["CREATE INDEX CONCURRENTLY ON other (n)"])
    build.start()
    wait_until(lambda: source.query(BUILDING), "the index build to wait")
    return build


def await_next_look(source):
    last = source.value(LOOKS)
    wait_until(lambda: source.value(LOOKS) != last, "the guard to look again")


def test_an_index_build_waits_unless_it_holds_up_others(source, target, pipeline):
    source.execute(TABLES)
    pipeline.config["tables"] = [{"match": r"public\.big"}]
    pipeline.catch_up()
    with copy_held_at(pipeline, target, "big") as resync:
        build = start_index_build(source)
        for _ in range(3):
            await_next_look(source)
        assert build.is_alive()
        assert "letting go" not in resync.stderr

        source.execute("""SET application_name = migrator; SET lock_timeout = '30s';
                          ALTER TABLE other ADD m int""")
        build.join()
    assert "application migrator) waits for AccessExclusiveLock on public.other" in resync.stderr
    assert target.query("SELECT count(*) FROM big") == [(50000,)]


def test_through_a_session_pooler(installation, source, target, pipeline):
    source.execute(TABLES)
    with pooler(installation, source.url, "session") as url:
        pipeline.config["source"].update(url=url, read_mode="poll")
        pipeline.catch_up()
        with copy_held_at(pipeline, target, "big") as resync:
            build = start_index_build(source)
            source.execute("SET lock_timeout = '30s'; LOCK TABLE other")
            build.join()
    assert "gave way" in resync.stderr
