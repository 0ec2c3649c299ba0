"""What can be done to a source behind the applier's back is noticed."""

import shutil
import signal
import subprocess

import pytest

from harness.pipeline import FAILED
from harness.proxy import Proxy
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, at int); INSERT INTO t VALUES (1, 1), (2, 1000)"
PADDING = "SELECT pg_logical_emit_message(true, 'padding', repeat('x', 500000))"
DISABLE = "ALTER EVENT TRIGGER driftline_rewrite DISABLE"
ENABLE = "ALTER EVENT TRIGGER driftline_rewrite ENABLE ALWAYS;"


@pytest.mark.parametrize(
    ("read_mode", "lost", "new"),
    [
        ("driftline", "UPDATE t SET at = 5 WHERE id = 1", "SELECT"),
        ("pgoutput", "SELECT pg_switch_wal()", "INSERT INTO t VALUES (3, 3)"),
        pytest.param(
            "wal2json", "DELETE FROM t", "UPDATE t SET at = 3", marks=pytest.mark.wal2json
        ),
        ("poll", "UPDATE t SET at = 5 WHERE id = 1", "INSERT INTO t VALUES (3, 3)"),
    ],
)
def test_files_put_back(make_cluster, make_source, make_pipeline, target, read_mode, lost, new):
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute(TABLE)
    pipeline = make_pipeline(source, target)
    pipeline.config["source"]["read_mode"] = read_mode
    if read_mode == "poll":
        pipeline.config["tables"][0]["cursor"] = "at"
    pipeline.sync()
    data, saved = cluster.folder / "data", cluster.folder / "saved"

    # A crash also takes the slot back, and so does this applier, but neither is a break.
    source.execute("UPDATE t SET at = at + 1")
    if read_mode != "poll":
        pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "before-confirm"})
    pipeline.sync()
    cluster.crash()
    subprocess.run(["cp", "-a", data, saved], check=True)
    cluster.start()
    pipeline.sync()

    source.execute(lost)
    pipeline.sync()
    cluster.crash()
    shutil.rmtree(data)
    saved.rename(data)
    cluster.start()
    source.script(f"{new}; SELECT pg_switch_wal(); {PADDING};")

    if read_mode != "poll":
        assert "disk snapshot" in pipeline.catch_up(expect=FAILED).stderr
        assert "disk snapshot" in pipeline.command("verify", expect=FAILED).stderr
        pipeline.command("resync", "--all")
    pipeline.sync()


def test_files_put_back_after_a_change_of_rules(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute(f"{TABLE}; CREATE TABLE u (id int)")
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    data, saved = cluster.folder / "data", cluster.folder / "saved"
    cluster.crash()
    subprocess.run(["cp", "-a", data, saved], check=True)
    cluster.start()

    # The new rules leave out the last transaction, which the slot still has. That is no break.
    source.script("DELETE FROM t; INSERT INTO u VALUES (1)")
    pipeline.catch_up()
    cluster.crash()
    cluster.start()
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    pipeline.catch_up()

    cluster.crash()
    shutil.rmtree(data)
    saved.rename(data)
    cluster.start()
    source.execute(PADDING)
    assert "disk snapshot" in pipeline.catch_up(expect=FAILED).stderr


def test_a_slot_that_moves_just_before_the_replay_is_no_break(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    source.execute("UPDATE t SET at = 0")
    slot = source.value(
        "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
    )
    copy, drop = (
        "SELECT pg_copy_logical_replication_slot(%s, %s)",
        "SELECT pg_drop_replication_slot(%s)",
    )
    source.execute(copy, slot, f"{slot}_old")
    pipeline.sync()
    active = "SELECT active FROM pg_replication_slots WHERE slot_name = %s"
    wait_until(lambda: not source.value(active, slot), "the slot to be free")
    source.execute(drop, slot)
    source.execute(copy, f"{slot}_old", slot)

    advance = "SELECT pg_replication_slot_advance(%s, %s)"
    position = pipeline.status()["position"]
    with Proxy(source.url) as proxy:
        pipeline.config["source"]["url"] = proxy.url
        proxy.before(b"START_REPLICATION", lambda: source.execute(advance, slot, position))
        pipeline.sync()


def test_a_publisher_with_a_fast_clock_is_no_break(
    make_cluster, make_source, make_pipeline, target
):
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute(f"{TABLE}; CREATE TABLE u (id int)")
    pipeline = make_pipeline(source, target)
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    pipeline.catch_up()
    source.script("""SELECT pg_replication_origin_create('publisher');
                     SELECT pg_replication_origin_session_setup('publisher');
                     BEGIN; SELECT pg_replication_origin_xact_setup('1/1', now() + '1 hour');
                     INSERT INTO u VALUES (1); COMMIT""")
    pipeline.catch_up()
    cluster.crash()
    cluster.start()
    pipeline.config["tables"] = [{"match": ".*"}]
    pipeline.sync()


def test_a_truncate_before_the_triggers_were_disabled_needs_no_resync(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    source.execute("TRUNCATE t")
    pipeline.sync()
    source.script(f"{DISABLE}; {ENABLE}")
    pipeline.sync()


def test_disabled_triggers_stop_the_applier_until_they_are_enabled(source, pipeline):
    source.execute(TABLE)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    source.execute(DISABLE)
    assert ENABLE in run.wait(FAILED).stderr
    assert ENABLE in pipeline.command("check", expect=FAILED).stdout
    source.script(f"ALTER TABLE t ADD n int; {ENABLE}")
    pipeline.sync()

    source.script("""ALTER EXTENSION driftline DROP EVENT TRIGGER driftline_drop;
                     DROP EVENT TRIGGER driftline_drop""")
    assert "has been dropped" in pipeline.catch_up(expect=FAILED).stderr
    source.script("DROP EXTENSION driftline; CREATE EXTENSION driftline")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_a_rewrite_while_they_were_disabled_needs_a_resync(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    source.execute(f"""{DISABLE}; ALTER TABLE t SET UNLOGGED; DELETE FROM t;
                       ALTER TABLE t SET LOGGED; {ENABLE}""")
    assert "dropped or disabled" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.sync()


@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
def test_triggers_switched_off_by_a_setting(installation, source, pipeline, read_mode):
    pipeline.config["source"]["read_mode"] = read_mode
    source.execute(TABLE)
    pipeline.sync()
    if installation.major >= 17:
        source.execute(f"ALTER DATABASE {source.name} SET event_triggers = off")
        source.execute("ALTER TABLE t ALTER at TYPE int USING -at")
        assert "dropped or disabled" in pipeline.catch_up(expect=FAILED).stderr
        assert "event_triggers is off" in pipeline.command("check", expect=FAILED).stdout
        source.execute(f"ALTER DATABASE {source.name} RESET event_triggers")
        assert "dropped or disabled" in pipeline.catch_up(expect=FAILED).stderr
        pipeline.command("resync", "--all")
    pipeline.sync()
