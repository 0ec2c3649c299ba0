"""A session pooler works at either end. Any other is refused, and left as it was."""

import psycopg2
import pytest

from harness.pipeline import FAILED
from harness.pooler import pooler

pytestmark = pytest.mark.parametrize("engine", ["postgres"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"
OURS = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
# PgBouncer itself sets these two for each client.
LEFT_BEHIND = """
    SELECT name FROM pg_settings
    WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT locktype FROM pg_locks
    WHERE pid = pg_backend_pid() AND locktype = 'advisory'"""


@pytest.fixture
def pool(installation, cleanup):
    return lambda url, mode, **keys: cleanup.enter_context(pooler(installation, url, mode, **keys))


def test_session_pools_at_both_ends(source, target, pipeline, pool):
    source.execute(TABLE)
    pipeline.config["source"].update(url=pool(source.url, "session"), read_mode="poll")
    # One session is enough for a target, though a second client then has to wait.
    pipeline.config["targets"]["main"]["url"] = pool(target.url, "session", default_pool_size=1)
    pipeline.sync()


@pytest.mark.parametrize(
    ("side", "mode", "rotates"),
    [("source", "transaction", 0), ("target", "transaction", 1), ("target", "statement", 0)],
)
def test_other_pools_are_refused_untouched(source, target, pipeline, pool, side, mode, rotates):
    source.execute(TABLE)
    keys = pipeline.config["source"] if side == "source" else pipeline.config["targets"]["main"]
    keys["url"] = pool(keys["url"], mode, server_round_robin=rotates)
    clients = [psycopg2.connect(keys["url"]) for _ in range(2)]
    for client in clients * rotates:
        client.cursor().execute("SELECT")  # each open transaction makes the pool open a session
    for client in clients:
        client.rollback()
        client.autocommit = True

    assert "session mode" in pipeline.command("check", expect=FAILED).stdout
    assert f"{side} is behind a pooler" in pipeline.catch_up(expect=FAILED).stderr
    for client in clients:
        cursor = client.cursor()
        cursor.execute(LEFT_BEHIND)
        assert cursor.fetchall() == []
        client.close()
    assert source.value(OURS) == 0
    assert target.query("SELECT to_regnamespace('driftline')") == [(None,)]


@pytest.mark.parametrize("ignored", ["", "replication"])
def test_a_pool_that_passes_no_replication_gets_no_slot(source, pipeline, pool, ignored):
    pooled = pool(source.url, "session", ignore_startup_parameters=ignored)
    pipeline.config["source"]["url"] = pooled
    assert "PgBouncer 1.23" in pipeline.catch_up(expect=FAILED).stderr
    assert source.value(OURS) == 0


@pytest.mark.slow
def test_a_pool_that_is_too_small_is_named(source, pipeline, pool):
    source.execute(TABLE)
    pooled = pool(source.url, "session", default_pool_size=2)
    pipeline.config["source"].update(url=pooled, read_mode="poll")
    assert "Enlarge the pool" in pipeline.command("check", expect=FAILED).stdout
    assert "Enlarge the pool" in pipeline.catch_up(expect=FAILED).stderr
