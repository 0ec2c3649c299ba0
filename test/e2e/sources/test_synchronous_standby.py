"""The source never takes driftline for a synchronous standby, whatever names it accepts."""

import threading

import pytest

from harness.waiting import wait_until

STREAM = "SELECT sync_state, flush_lsn FROM pg_stat_replication WHERE state = 'streaming'"
WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
CONFIRMED = "SELECT confirmed_flush_lsn >= %s FROM pg_replication_slots WHERE NOT temporary"


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("read_mode", "names"),
    [("driftline", "*"), pytest.param("pgoutput", "ANY 1 (a, DriftLine)", marks=pytest.mark.slow)],
)
def test_no_commit_is_acknowledged(
    make_cluster, make_source, make_pipeline, target, read_mode, names
):
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline = make_pipeline(source, target)
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.sync()
    run = pipeline.start()
    run.wait_until(lambda: source.query(STREAM), "the stream")

    source.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
    cluster.reload()
    # Commits wait only once the checkpointer has read the setting.
    source.execute("CHECKPOINT")
    commit = threading.Thread(target=source.execute, args=["INSERT INTO t VALUES (1)"])
    commit.start()
    run.wait_until(lambda: target.rows("t") == [(1,)], "the row")
    written = source.value("SELECT pg_current_wal_flush_lsn()")
    assert source.query(STREAM) == [("async", None)]

    # The slot moves on all the same: now and then under a running applier, and when one ends.
    if read_mode == "pgoutput":
        run.wait_until(lambda: source.value(CONFIRMED, written), "the slot to move")
    run.stop()
    pipeline.catch_up()
    wait_until(lambda: source.value(CONFIRMED, written), "the slot to move")

    source.execute("SELECT pg_cancel_backend(%s)", source.value(WAITING))
    commit.join()
    source.execute("SET synchronous_commit = local; INSERT INTO t VALUES (2)")
    pipeline.sync()
