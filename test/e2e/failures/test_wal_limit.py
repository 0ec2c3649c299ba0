"""Past max_retained_wal, a target that is not moving loses its slot, and later copies again."""

import json
import shutil
import threading
from contextlib import contextmanager

import pytest

from harness.pauses import run_to_pause, settle
from harness.pipeline import FAILED, PAUSED
from harness.proxy import Proxy
from harness.web import Web

on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture
def limited(source, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")

    def make(targets, strategy="follow", **config):
        pipeline = make_pipeline(source, targets, strategy, on_pause="cat >> told", **config)
        pipeline.config["source"]["max_retained_wal"] = "2MB"
        return pipeline

    yield make

    # A marker belongs to no database, so it would outlast this one.
    source.execute(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
        "WHERE slot_name ~ '^given_up_'"
    )


def pass_the_limit(source):
    source.execute("SELECT pg_logical_emit_message(true, 'other', repeat('x', 3000000))")


def retaining(source):
    """The targets for which the source keeps WAL."""
    slots = source.query(
        "SELECT slot_name FROM pg_replication_slots WHERE strpos(slot_name, %s) > 0 "
        "AND restart_lsn IS NOT NULL",
        f"_{source.name}_",
    )
    return {name.rpartition("_")[2] for (name,) in slots}


def told_of_slots(pipeline):
    path = pipeline.path.with_name("told")
    reports = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [report for report in reports if report.get("slot_given_up")]


@contextmanager
def away(pipeline):
    target = pipeline.config["targets"]["main"]
    url, target["url"] = target["url"], "sqlite:///no/such/folder/target.db"
    yield
    target["url"] = url


def give_up(pipeline):
    pass_the_limit(pipeline.source)
    with away(pipeline):
        assert "gave up replication slot" in pipeline.command("run", expect=FAILED).stderr
    assert retaining(pipeline.source) == set()


@on_sqlite
@pytest.mark.parametrize(
    "mode", ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json)]
)
def test_the_only_target_fails_and_returns(source, target, limited, mode):
    pipeline = limited(target, "safe")
    pipeline.config["source"]["read_mode"] = mode
    pipeline.sync()
    with away(pipeline):
        pipeline.command("run", expect=FAILED)
    assert retaining(source) == {"main"}

    source.execute("DELETE FROM t; INSERT INTO t VALUES (2, 'b'); ALTER TABLE t ADD w int")
    give_up(pipeline)
    (report,) = told_of_slots(pipeline)
    assert (report["target"], report["state"]) == ("main", "failed")
    with away(pipeline):
        assert "given up" in pipeline.command("status", expect=FAILED).stdout
    status = pipeline.status()
    assert (status["state"], status["slot_given_up"]) == ("stopped", True)
    assert "given up" in pipeline.command("check").output
    assert "given up" in pipeline.command("verify", expect=FAILED).stderr

    # What the target has missed goes through its strategy.
    source.execute("ALTER TABLE t DROP v")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    pipeline.sync()
    status = pipeline.status()
    assert "slot_given_up" not in status
    assert [entry["event"] for entry in status["history"]].count("slot_given_up") == 1

    # Nothing is left that would excuse the loss of the next slot.
    source.execute("SELECT pg_drop_replication_slot(%s)", status["slot"])
    assert "slot is lost" in pipeline.catch_up(expect=FAILED).stderr


@on_sqlite
def test_the_marker_needs_no_room_or_privilege_and_survives_a_crash(
    make_cluster, make_source, target, make_pipeline
):
    cluster = make_cluster(max_replication_slots=3, max_slot_wal_keep_size="8MB")
    source = make_source(cluster)
    source.execute("CREATE TABLE t (id int PRIMARY KEY); GRANT SELECT ON t TO PUBLIC")
    pipeline = make_pipeline(source, target)
    pipeline.config["source"]["url"] = source.as_role(cluster.create_role("REPLICATION")).url
    pipeline.sync()
    source.execute("SELECT pg_create_physical_replication_slot(n) FROM unnest('{a,b}'::name[]) n")
    source.execute("INSERT INTO t VALUES (1)")
    pass_the_limit(source)
    pass_the_limit(source)
    give_up(pipeline)
    source.execute("SELECT pg_drop_replication_slot('a')")
    cluster.crash()
    cluster.start()
    pipeline.sync()

    # A slot that the server has invalidated is not ours to excuse.
    source.script("INSERT INTO t SELECT max(id) + 1 FROM t; SELECT pg_switch_wal();" * 3)
    source.execute("CHECKPOINT")
    for _ in range(2):
        assert "has removed WAL" in pipeline.catch_up(expect=FAILED).stderr


@on_sqlite
def test_giving_up_hides_no_other_break(source, target, limited, tmp_path):
    pipeline = limited(target)
    pipeline.sync()
    backup = shutil.copy(target.path, tmp_path / "backup")
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.sync()
    give_up(pipeline)

    shutil.copy(backup, target.path)
    assert "the target is older" in pipeline.catch_up(expect=FAILED).stderr
    target.path.unlink()
    assert "the target has no state" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("drop", "--yes")
    assert source.query("SELECT FROM pg_replication_slots WHERE slot_name ~ '^given_up_'") == []


@on_sqlite
def test_a_half_copied_table_starts_over_and_a_held_one_stays_held(source, target, limited):
    pipeline = limited(target, "safe")
    settings = pipeline.config["targets"]["main"]
    settings["pause_scope"] = "table"
    pipeline.sync()
    source.execute("ALTER TABLE t DROP v")
    source.execute("CREATE TABLE big (id int PRIMARY KEY)")
    source.execute("INSERT INTO big SELECT generate_series(1, 2000)")
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    pipeline.catch_up(expect=PAUSED)
    pipeline.config["tables"] = [{"match": ".*"}]
    settings["copy_rate"] = 100
    with pipeline.start(env={"DRIFTLINE_CHUNK_ROWS": "100"}) as run:
        run.wait_until(lambda: "big" in target.tables() and target.rows("big"), "a chunk")
    del settings["copy_rate"]

    source.execute("DELETE FROM big WHERE id < 10; INSERT INTO t VALUES (2)")
    give_up(pipeline)
    pipeline.catch_up(expect=PAUSED)
    assert (len(target.rows("big")), target.rows("t")) == (1991, [(1, "a")])
    pipeline.resume(drop_column="drop")
    pipeline.sync()


@on_sqlite
@pytest.mark.parametrize("truncate", ["pause", "ignore"])
def test_giving_up_does_not_answer_a_truncate(source, target, limited, truncate):
    pipeline = limited(target, {"preset": "safe", "truncate": truncate})
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2, 'b')")
    if truncate == "pause":
        assert "of the 2.0 MB that max_retained_wal" in pipeline.catch_up(expect=PAUSED).stderr
    give_up(pipeline)
    assert run_to_pause(pipeline) == ["preserved_data"]
    settle(pipeline, preserved_data="keep")
    assert target.rows("t") == [(1, "a"), (2, "b")]


@on_sqlite
def test_a_table_released_before_the_scan_has_missed_the_gap(source, target, limited):
    pipeline = limited(target, "safe")
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2, 'b')")
    pipeline.catch_up(expect=PAUSED)
    settle(pipeline, truncate="ignore")
    source.execute("ALTER TABLE t DROP v")
    pipeline.catch_up(expect=PAUSED)
    source.execute("DELETE FROM t")
    give_up(pipeline)
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    assert run_to_pause(pipeline) == ["preserved_data"]


def test_a_slot_is_kept_if_it_may_be_another_s(source, make_target, limited):
    pipeline = limited(make_target("sqlite"), "pause")
    pipeline.sync()
    pass_the_limit(source)

    namesake = limited(make_target("sqlite"))
    assert "another pipeline has this name" in namesake.command("run", expect=FAILED).stderr
    pipeline.config["source"]["max_retained_wal"] = "off"
    with away(pipeline):
        pipeline.command("run", expect=FAILED)
    assert retaining(source) == {"main"}

    # The slot of a paused applier is not active.
    source.execute("TRUNCATE t")
    with pipeline.start() as run:
        run.wait_until(lambda: "is paused" in run.stderr, "the pause")
        pass_the_limit(source)
        with away(namesake):
            namesake.command("run", expect=FAILED)
        assert retaining(source) == {"main"}


class Gate(Proxy):
    """While it is shut, it accepts connections and says nothing on them."""

    def __init__(self, url):
        self.open = threading.Event()
        self.open.set()
        super().__init__(url)

    def _due(self, _data):
        return self.open.wait


@pytest.mark.slow
def test_stuck_targets_are_told_from_a_busy_one(
    source, make_target, target_cluster, limited, cleanup
):
    targets = {name: make_target("postgres") for name in ("absent", "frozen", "locked", "busy")}
    pipeline = limited(targets, listen=0)
    gate = cleanup.enter_context(Gate(targets["frozen"].url))
    cleanup.callback(gate.open.set)
    pipeline.config["targets"]["frozen"]["url"] = gate.url
    pipeline.sync()
    busy = targets["busy"].database
    busy.execute("""
        CREATE TABLE hurry ();
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM public.hurry) LOOP PERFORM pg_sleep(0.1); END LOOP;
            RETURN NEW;
        END $$;
        CREATE TRIGGER dawdle BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION dawdle();
        ALTER TABLE t ENABLE ALWAYS TRIGGER dawdle""")
    admit = f"ALTER DATABASE {targets['absent'].database.name} ALLOW_CONNECTIONS %s"
    target_cluster.admin.execute(admit, False)
    cleanup.callback(target_cluster.admin.execute, admit, True)

    with pipeline.start() as run:
        web = Web(run)
        for name in ("frozen", "locked", "busy"):
            web.wait_for("streaming", name)
        with targets["locked"].database.session() as locker:
            locker.execute("BEGIN; LOCK t")
            gate.open.clear()
            source.execute("INSERT INTO t VALUES (2, 'b')")
            pass_the_limit(source)
            run.wait_until(lambda: len(told_of_slots(pipeline)) == 3, "three slots to be given up")
            assert retaining(source) == {"busy"}
            run.wait_until(lambda: web.target("locked").get("slot_given_up"), "the console")
            assert web.target("busy")["max_retained_bytes"] == 2 * 2**20
            source.execute("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD w int DEFAULT 7")
        gate.open.set()
        busy.execute("INSERT INTO hurry DEFAULT VALUES")
        target_cluster.admin.execute(admit, True)
        run.wait_until(lambda: len(retaining(source)) == 4, "new slots")
        busy.execute("DROP TABLE hurry; DROP FUNCTION dawdle CASCADE")
        pipeline.wait_until_mirrored(run)
    assert pipeline.status("busy")["copies"] == 1
