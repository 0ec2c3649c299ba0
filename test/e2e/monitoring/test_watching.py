"""Lag, copy progress and retained WAL in status and in the metrics; the health check; the log."""

import json
import math
import re
import time
from datetime import UTC, datetime

import pytest

from harness.build import ROOT
from harness.copies import chunks_of
from harness.pipeline import FAILED, PAUSED
from harness.web import Web

on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text)"
ODD_NAME = 'a "b\\n"\nc'


@on_sqlite
def test_metrics_count_what_commits_and_health_follows_a_pause(make_pipeline, source, target):
    source.execute(f"{TABLE}; INSERT INTO t SELECT generate_series(1, 10)")
    pipeline = make_pipeline(source, {ODD_NAME: target}, strategy="safe", listen=0)
    with pipeline.start() as run:
        web = Web(run)
        web.wait_for("streaming", ODD_NAME)
        assert web.request("/health").json()["healthy"]
        assert web.request("/healthz", method="HEAD").status == 200
        began = time.monotonic()
        source.script(
            """INSERT INTO t VALUES (11), (12), (13); UPDATE t SET v = 'x' WHERE id < 3;
               DELETE FROM t WHERE id = 5; ALTER TABLE t DROP v"""
        )
        web.wait_for("paused", ODD_NAME)
        assert web.request("/health").json(503)["targets"] == {ODD_NAME: {"state": "paused"}}
        assert web.request("/health/live").status == 200
        run.wait_until(lambda: web.metrics(ODD_NAME).get("lag_seconds", 0) > 0.5, "lag to show")
        metrics = web.metrics(ODD_NAME)
        assert metrics["lag_seconds"] < time.monotonic() - began + 1
        assert 0 < metrics["lag_bytes"] <= metrics["wal_retained_bytes"] + 8192
        expected = {
            "rows_total copy": 10,
            "rows_total insert": 3,
            "rows_total update": 2,
            "rows_total delete": 1,
            "schema_changes_total": 0,
            "state paused": 1,
            "state streaming": 0,
            "paused": 1,
            "healthy": 0,
            "pending_changes": 1,
            "tables": 1,
            "wal_headroom_bytes": math.inf,
        }
        assert {name: metrics[name] for name in expected} == expected

        pipeline.resume(drop_column="keep")
        run.wait_until(lambda: web.metrics(ODD_NAME)["lag_seconds"] < 0.5, "the lag to go")
        assert web.request("/health").status == 200
        assert web.metrics(ODD_NAME)["schema_changes_total"] == 1


@on_sqlite
def test_status_shows_lag_and_headroom(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster(max_slot_wal_keep_size="1GB")
    source = make_source(cluster)
    source.execute(f"{TABLE}; INSERT INTO t VALUES (1)")
    pipeline = make_pipeline(source, target, strategy="safe")
    pipeline.catch_up()
    time.sleep(1)

    # A quiet time before the change is no lag.
    before = time.monotonic()
    source.execute("ALTER TABLE t DROP v; INSERT INTO t SELECT generate_series(2, 20000)")
    after = time.monotonic()
    pipeline.catch_up(expect=PAUSED)
    least = time.monotonic() - after
    status = pipeline.status()
    assert least - 0.01 <= status["lag_seconds"] <= time.monotonic() - before
    assert 1e6 < status["lag_bytes"] <= status["wal"]["retained_bytes"]
    assert 0.9 * 2**30 < status["wal"]["headroom_bytes"] < 1.1 * 2**30
    text = pipeline.command("status", expect=PAUSED).stdout
    assert re.search(r"lag +\d+\.\d seconds, [\d.]+ MB of WAL", text)
    assert re.search(
        r"WAL retained +[\d.]+ MB\n +WAL limit +921.6 MB.*\n +headroom +[\d.]+ [MG]B", text
    )

    pipeline.resume(drop_column="drop")
    pipeline.config["listen"] = 0
    with pipeline.start() as run:
        web = Web(run)
        run.wait_until(lambda: pipeline.status()["lag_seconds"] < least, "the lag to go")
        run.wait_until(lambda: web.metrics().get("wal_headroom_bytes", 0) > 2**29, "the headroom")

        cluster.crash()
        web.wait_for("retrying")
        assert web.request("/health").status == 503
        assert web.metrics()["retries_total"] > 0
        assert "source" in web.target()["error"]["message"]


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_copy_shows_its_progress_and_what_holds_it_up(make_pipeline, source, target):
    source.execute(f"{TABLE}; INSERT INTO t SELECT generate_series(1, 5000); ANALYZE t")
    waits = "CASE WHEN id = 2500 THEN pg_advisory_lock(7) IS NOT NULL END"
    target.database.execute(f"{TABLE}; ALTER TABLE t ADD CHECK ({waits})")
    pipeline = make_pipeline(source, target, listen=0)
    with target.database.session() as holder:
        holder.execute("SELECT pg_advisory_lock(7)")
        run = pipeline.start(env=chunks_of(1000))
        web = Web(run)
        web.wait_for("waiting")
        assert web.request("/health").status == 503
        assert "a lock" in web.target()["waiting_for"]
        metrics = web.metrics()
        assert (metrics["copy_estimated_rows"], metrics["tables_awaiting_copy"]) == (5000, 1)

        documented = set(re.findall(r"`driftline_(\w+)`", (ROOT / "docs/http.md").read_text()))
        of_buffer = {name for name in documented if name.startswith(("capture_", "retention_"))}
        assert {name.split()[0] for name in metrics} == documented - of_buffer - {"build_info"}

        copy = pipeline.status()["copy"]
        assert (copy["table"], copy["number"], copy["of"]) == ("public.t", 1, 1)
        assert (copy["rows"], copy["estimated_rows"]) == (2000, 5000)
        assert copy["percent"] == 100 * 8 // 23, "of its 23 pages, 8 are wholly loaded"
        assert "public.t (table 1 of 1)" in pipeline.command("status").stdout
    web.wait_for("streaming")
    assert "copy" not in pipeline.status()
    assert web.metrics()["rows_total copy"] == 5000
    run.stop()


@on_sqlite
def test_a_failed_target_is_unhealthy_while_the_others_go_on(
    make_pipeline, make_target, source, target
):
    pipeline = make_pipeline(source, {"main": target, "lost": make_target("sqlite")}, listen=0)
    pipeline.catch_up()
    source.execute("SELECT pg_drop_replication_slot(%s)", pipeline.status("lost")["slot"])
    web = Web(pipeline.start())
    web.wait_for("failed", "lost")
    web.wait_for("streaming")
    assert "resync" in web.target("lost")["error"]["hint"]
    assert not web.request("/health").json(503)["healthy"]
    assert (web.metrics("main")["healthy"], web.metrics("lost")["healthy"]) == (1, 0)
    web.run.stop(expect=FAILED)


@on_sqlite
def test_a_json_log_is_one_object_a_line(make_pipeline, source, target):
    source.execute('CREATE TABLE "new\nline" (id int PRIMARY KEY, v text)')
    pipeline = make_pipeline(source, target, strategy="safe", log_format="json")
    log = pipeline.catch_up().stderr
    source.execute('ALTER TABLE "new\nline" DROP v')
    log += pipeline.catch_up(expect=PAUSED).stderr
    source.execute("SELECT pg_drop_replication_slot(%s)", pipeline.status()["slot"])
    log += pipeline.catch_up(expect=FAILED).stderr

    lines = [json.loads(line) for line in log.splitlines()]
    for line in lines:
        assert abs((datetime.now(UTC) - datetime.fromisoformat(line["time"])).total_seconds()) < 300
        assert line["target"] == "main"
    assert ("info", "copied public.new\nline: 0 rows") in [
        (x["level"], x["message"]) for x in lines
    ]
    (pause,) = [line for line in lines if "report" in line]
    assert (pause["level"], pause["report"]["pending"][0]["column"]) == ("warning", "v")
    assert lines[-1]["level"] == "error"
    assert "resync" in lines[-1]["hint"]
