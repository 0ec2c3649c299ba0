"""Nothing looks healthy while a server is silent, and what is not known is not shown as zero."""

import re

import pytest

from harness.web import Web

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"


@pytest.mark.slow
def test_a_frozen_server_is_unhealthy_within_seconds(make_cluster, make_source, make_pipeline):
    clusters = {"source": make_cluster(), "target": make_cluster()}
    source = make_source(clusters["source"])
    source.execute(TABLE)
    pipeline = make_pipeline(source, listen=0)
    pipeline.config["targets"]["main"] = {"url": clusters["target"].create_database().url}
    with pipeline.start() as run:
        web = Web(run)
        web.wait_for("streaming")
        for side, cluster in clusters.items():
            with cluster.frozen():
                run.wait_until(lambda: web.request("/health").status == 503, "bad health", 15)
                assert web.target()["error"]["message"] == f"the {side} does not answer"
                metrics = web.metrics()
                assert (metrics["state unreachable"], metrics["healthy"]) == (1, 0)
                assert metrics["source_up"] == ("lag_seconds" in metrics) == (side == "target")
            web.wait_for("streaming")


@pytest.mark.parametrize("engine", ["sqlite"])
def test_what_only_the_source_knows_is_unknown_without_it(
    make_cluster, make_source, make_pipeline, target
):
    source = make_source(cluster := make_cluster())
    source.execute(TABLE)
    pipeline = make_pipeline(source, target, listen=0)
    pipeline.sync()
    cluster.crash()
    assert re.search(r"lag +unknown\n +WAL retained +unknown", pipeline.command("status").stdout)
    with pipeline.start() as run:
        web = Web(run)
        web.wait_for("retrying")
        unknown = {"tables", "tables_awaiting_copy", "pending_changes", "paused", "lag_seconds"}
        assert not web.metrics().keys() & {*unknown, "lag_bytes", "wal_retained_bytes"}
        run.wait_until(lambda: pipeline.status()["state"] == "failed", "status to tell")
        assert "could not connect to the source" in pipeline.status()["problem"]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite"])
def test_under_poll_a_missing_row_counts_as_lag(source, make_pipeline, target):
    source.execute(TABLE)
    pipeline = make_pipeline(source, target, listen=0)
    pipeline.config["source"] |= {"read_mode": "poll", "poll_interval": 1}
    with pipeline.start() as run:
        web = Web(run)
        pipeline.wait_until_mirrored(run)
        source.execute("INSERT INTO t VALUES (2)")

        def has_shown():
            lags = [web.metrics().get("lag_seconds", 0), pipeline.status().get("lag_seconds", 0)]
            return min(lags) > 3 or target.rows("t") == [(1,), (2,)]

        run.wait_until(has_shown, "the row, or its lag", 15)
