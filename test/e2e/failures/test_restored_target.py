"""A target that goes back in time while its applier stays connected."""

from harness.pipeline import FAILED


def test_a_restore_under_a_running_applier_is_a_loud_stop(source, target, pipeline):
    state = "driftline.state" if target.engine == "postgres" else "driftline_state"
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.sync()
    ((backup,),) = target.query(f"SELECT value FROM {state} WHERE key = 'head'")

    run = pipeline.start()
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.wait_until_mirrored(run)
    ((written,),) = source.query("SELECT pg_current_wal_lsn()")
    confirmed = """SELECT 1 FROM pg_replication_slots
                   WHERE database = current_database() AND confirmed_flush_lsn >= %s"""
    run.wait_until(lambda: source.query(confirmed, written), "the slot to move on")

    target.query(f"UPDATE {state} SET value = '{backup}' WHERE key = 'head'")
    source.execute("INSERT INTO t VALUES (3)")
    assert "older than its replication slot" in run.wait(FAILED).stderr
    assert target.rows("t") == [(1,), (2,)]
