"""SIGHUP makes `run` read its configuration again."""

import re
import signal
from pathlib import Path

import pytest

from harness.pipeline import FAILED
from harness.web import Web

on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture(autouse=True)
def _tables(source):
    source.execute("""
        CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a');
        CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)""")


def reload(pipeline, run, text=None):
    """Returns what was logged meanwhile."""
    if text is None:
        pipeline._write_config()
    else:
        pipeline.path.write_text(text)
    start = len(run.stderr)
    run.send(signal.SIGHUP)
    run.wait_until(lambda: re.search("reloaded the|not reload", run.stderr[start:]), "the reload")
    return run.stderr[start:]


def walsender(source, target):
    return source.value(
        "SELECT max(active_pid) FROM pg_replication_slots WHERE slot_name = %s",
        f"driftline_{source.name}_{target}",
    )


def is_holding_back_hangups(run):
    mask = re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{run.pid}/status").read_text())[1]
    return int(mask, 16) & 1


def test_targets_come_and_go_beside_one_that_is_untouched(source, make_target, make_pipeline):
    targets = {"steady": make_target("postgres"), "old": make_target("sqlite")}
    pipeline = make_pipeline(source, targets, listen=0)
    pipeline.sync()
    with pipeline.start() as run:
        web = Web(run)
        run.wait_until(lambda: web.target("steady")["state"] == "streaming", "the stream")
        source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_mirrored(run)
        stream, loaded = walsender(source, "steady"), web.api("overview").json()["loaded"]
        assert stream

        del pipeline.config["targets"]["old"], pipeline.targets["old"]
        pipeline.add_target("new", make_target("sqlite"), "safe")
        log = reload(pipeline, run)
        assert "old: removed" in log
        assert "new: added" in log
        source.execute("INSERT INTO t VALUES (3)")
        pipeline.wait_until_mirrored(run)
        assert len(targets["old"].rows("t")) == 2
        cure = f"pg_drop_replication_slot('driftline_{source.name}_old')"
        run.wait_until(lambda: cure in run.stderr, "the stray slot to be reported")

        assert list(web.request("/health").json()["targets"]) == ["steady", "new"]
        assert list(web.api("strategies").json()["targets"]) == ["steady", "new"]
        assert web.api("overview").json()["loaded"] > loaded
        assert web.api("status?target=old").status == 404
        assert web.metrics("old") == {}

        # A target that reconnects keeps its counters.
        run.wait_until(lambda: (m := web.metrics("new")).get("tables") == 2 and m, "the metrics")
        counted = web.metrics("new")["rows_total copy"]
        pipeline.config["targets"]["new"]["strategy"] = "follow"
        assert "new: its configuration has changed" in reload(pipeline, run)
        assert web.metrics("new")["rows_total copy"] >= counted > 0
        source.execute("ALTER TABLE t DROP v")
        pipeline.wait_until_mirrored(run)
        assert walsender(source, "steady") == stream
    assert cure in pipeline.catch_up().stderr


@on_sqlite
def test_rules_change_and_a_pause_tries_again(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, "pause", tables=[{"match": r"public\.t"}])
    with pipeline.start() as run:
        pipeline.wait_until_streaming(run)
        source.execute("TRUNCATE t")
        run.wait_until(lambda: "is paused" in run.stderr, "the pause")
        pipeline.config["targets"]["main"]["strategy"] = "follow"
        pipeline.config["tables"].append({"match": r"public\.u"})
        reload(pipeline, run)
        pipeline.wait_until_mirrored(run)

        del pipeline.config["tables"][0]
        reload(pipeline, run)
        run.wait_until(lambda: "no rule matches public.t any more" in run.stderr, "the warning")
        source.execute("INSERT INTO t VALUES (5); INSERT INTO u VALUES (5)")
        run.wait_until(lambda: len(target.rows("u")) == 2, "the row")
        assert target.rows("t") == []


@on_sqlite
def test_what_cannot_be_reloaded_changes_nothing(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, listen=0)
    pipeline.sync()
    with pipeline.start("run", "--target", "main") as run:
        web = Web(run)
        source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_mirrored(run)
        stream, good = walsender(source, "main"), pipeline.path.read_text()
        pipeline.config["source"]["read_mode"] = "pgoutput"
        pipeline._write_config()
        in_other_mode = pipeline.path.read_text()
        del pipeline.config["source"]["read_mode"]
        for text, cause in [
            ("", "driftline.yaml:1: the file is empty"),
            (good + "tabels: []", 'unknown key "tabels"'),
            (good.replace("name: ", "name: new"), "cannot change the pipeline's name"),
            (in_other_mode, "cannot change the read mode"),
            (good.replace("main:", "other:"), 'has no target "main"'),
        ]:
            assert cause in reload(pipeline, run, text)
            assert cause in web.api("overview").json()["reload_error"]["message"]
        pipeline.config["listen"] = 1
        assert 'cannot change "listen"' in reload(pipeline, run)
        assert "reload_error" not in web.api("overview").json()
        source.execute("INSERT INTO t VALUES (3)")
        pipeline.wait_until_mirrored(run)
        assert walsender(source, "main") == stream


@on_sqlite
def test_a_mistyped_password_can_be_mended(source, source_cluster, pipeline):
    role = source_cluster.create_role("SUPERUSER", password="first-secret")
    pipeline.config["source"]["url"] = source.as_role(role, "first-secret").url
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        source.execute(f"ALTER ROLE {role} PASSWORD 'second-secret'")
        pipeline.config["source"]["url"] = source.as_role(role, "secnod-secret").url
        reload(pipeline, run)
        run.wait_until(lambda: "authentication failed" in run.stderr, "the failure")
        source.execute("INSERT INTO t VALUES (2)")
        run.wait_until(lambda: pipeline.status()["state"] == "failed", "the failure to be stored")
        pipeline.config["source"]["url"] = source.as_role(role, "second-secret").url
        reload(pipeline, run)
        pipeline.wait_until_mirrored(run)
    assert "-secret" not in run.output


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_storm_of_reloads_from_the_start_and_through_a_copy(source, target, pipeline):
    source.execute("INSERT INTO t SELECT n, md5(n::text) FROM generate_series(2, 5000) n")
    settings = pipeline.config["targets"]["main"]
    settings["copy_rate"] = 200
    with pipeline.start(env={"DRIFTLINE_CHUNK_ROWS": "100"}) as run:
        run.wait_until(lambda: is_holding_back_hangups(run), "the program to start")
        for turn in range(6):
            for _ in range(20):
                run.send(signal.SIGHUP)
            source.execute("UPDATE t SET v = %s WHERE id %% 1000 = %s", str(turn), turn)
            settings["copy_rate"] += turn % 2
            reload(pipeline, run)
        run.wait_until(lambda: "t" in target.tables() and target.rows("t"), "a chunk")
        assert "public.t" in pipeline.status()["awaiting_copy"]
        del settings["copy_rate"]
        reload(pipeline, run)
        pipeline.wait_until_mirrored(run)

        # A worker that is waiting for a lock makes way too.
        with target.database.session() as locker:
            locker.execute("BEGIN; LOCK t")
            source.execute("INSERT INTO t VALUES (0)")
            run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the wait")
            settings["parallel_copies"] = 3
            assert "has changed" in reload(pipeline, run)
        pipeline.wait_until_mirrored(run)
    assert "error" not in run.stderr


@pytest.mark.parametrize("engine", ["postgres"])
def test_another_command_stops_cleanly(target, pipeline):
    pipeline.sync()
    with target.database.session() as locker:
        locker.execute("BEGIN; LOCK t")
        verify = pipeline.start("verify")
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 't'::regclass"
        verify.wait_until(lambda: target.query(waiting), "the wait")
        assert "stopped by a signal" in verify.stop(signal.SIGHUP, expect=FAILED).stderr
