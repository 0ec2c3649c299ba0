"""A target that cannot go on is tried again, and both status and the hook tell of it."""

import json
import time

import pytest

from harness.pipeline import FAILED

on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])

SLOTS = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"


@pytest.fixture(autouse=True)
def _table(source):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")


@pytest.fixture
def two(source, make_target, make_pipeline):
    targets = {"main": make_target("sqlite"), "other": make_target("sqlite")}
    pipeline = make_pipeline(source, targets, on_pause="cat >> told")
    pipeline.sync()
    return pipeline


def told(pipeline):
    path = pipeline.path.with_name("told")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def as_new_role(database, cluster):
    role = cluster.create_role("SUPERUSER")
    return role, database.as_role(role).url


def lock_out(cluster, role):
    cluster.admin.execute(f"ALTER ROLE {role} NOLOGIN")
    cluster.admin.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", role
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_refusal_is_retried_once_the_server_has_been_reached(
    source, target, source_cluster, target_cluster, make_pipeline, side
):
    pipeline = make_pipeline(source, target, on_pause="cat >> told")
    cluster = source_cluster if side == "source" else target_cluster
    role, url = as_new_role(source if side == "source" else target.database, cluster)
    part = pipeline.config["source"] if side == "source" else pipeline.config["targets"]["main"]
    usual, part["url"] = part["url"], url
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        lock_out(cluster, role)
        source.execute("INSERT INTO t VALUES (2)")
        run.wait_until(lambda: told(pipeline), "the hook")

        # As from another machine, which both servers let in.
        part["url"] = usual
        assert "not permitted to log in" in pipeline.status()["problem"]
        cluster.admin.execute(f"ALTER ROLE {role} LOGIN")
        pipeline.wait_until_mirrored(run)
        run.wait_until(lambda: "recovered" in run.stderr, "the recovery")
    assert pipeline.status()["state"] == "stopped"
    (report,) = told(pipeline)
    assert (report["state"], report["target"]) == ("retrying", "main")
    assert report["error"]["message"] == f"could not connect to the {side}"


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_refusal_at_the_start_ends_the_run(target, target_cluster, pipeline):
    role, pipeline.config["targets"]["main"]["url"] = as_new_role(target.database, target_cluster)
    lock_out(target_cluster, role)
    assert "will try again" not in pipeline.command("run", expect=FAILED).stderr


@pytest.mark.slow
def test_a_failure_that_the_target_cannot_store_is_told_through_the_source(
    source, make_target, make_pipeline, target_cluster
):
    late = make_target("postgres")
    role, url = as_new_role(late.database, target_cluster)
    targets = {"main": make_target("sqlite"), "late": late}
    pipeline = make_pipeline(source, targets, on_pause="cat >> told")
    pipeline.config["targets"]["late"]["url"] = url
    lock_out(target_cluster, role)
    with pipeline.start() as run:
        run.wait_until(lambda: told(pipeline), "the hook")
        pipeline.config["targets"]["late"]["url"] = late.url
        status = pipeline.status("late")
        assert status["state"] == "failed"
        assert "not permitted to log in" in status["problem"]

        target_cluster.admin.execute(f"ALTER ROLE {role} LOGIN")
        pipeline.wait_until_mirrored(run)
        run.wait_until(lambda: "recovered" in run.stderr, "the recovery")
    assert [(each["target"], each["state"]) for each in told(pipeline)] == [("late", "failed")]


@pytest.mark.every_engine
def test_the_failure_outlasts_the_run_and_is_told_once(source, source_cluster, pipeline):
    pipeline.config["on_pause"] = "cat >> told"
    pipeline.sync()
    usual = pipeline.config["source"]["url"]
    pipeline.config["source"]["url"] = source.as_role(source_cluster.create_role()).url
    for _ in range(2):
        pipeline.command("run", expect=FAILED)
    pipeline.config["source"]["url"] = usual
    (report,) = told(pipeline)
    assert (report["state"], report["since"]) == ("failed", pipeline.status()["failed_since"])
    text = pipeline.command("status", expect=FAILED).stdout
    assert "main: failed" in text
    assert report["error"]["message"] in text

    pipeline.sync()
    assert pipeline.status()["state"] == "stopped"


@pytest.mark.slow
def test_a_retry_stops_at_a_lost_slot_until_a_resync(source, two):
    source.execute("INSERT INTO t VALUES (2)")
    source.execute("SELECT pg_drop_replication_slot(%s)", two.status("other")["slot"])
    with two.start() as run:
        run.wait_until(lambda: told(two), "the hook")
        time.sleep(6)
        assert "resync" in two.status("other")["problem"]
        assert (len(told(two)), len(source.query(SLOTS))) == (1, 1)

        two.command("resync", "--all", "--target", "other")
        source.execute("INSERT INTO t VALUES (3)")
        two.wait_until_mirrored(run)
        run.wait_until(lambda: "recovered" in run.stderr, "the recovery")


@pytest.mark.slow
def test_a_retry_does_not_bring_back_a_dropped_target(source, two):
    source.execute("SELECT pg_drop_replication_slot(%s)", two.status("other")["slot"])
    run = two.start()
    run.wait_until(lambda: told(two), "the hook")
    two.command("drop", "--yes", "--target", "other")
    run.wait_until(lambda: "has been dropped" in run.stderr, "the retry")
    assert len(source.query(SLOTS)) == 1
    run.stop(expect=FAILED)


def test_the_run_ends_once_every_target_has_failed(source, two):
    source.drop_slots()
    two.command("run", expect=FAILED)
    assert {each["target"] for each in told(two)} == {"main", "other"}


@pytest.mark.slow
@on_sqlite
def test_a_second_applier_is_no_failure_of_the_target(pipeline):
    pipeline.config["on_pause"] = "cat >> told"
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        assert "another applier" in pipeline.command("run", expect=FAILED).stderr
    assert (pipeline.status()["state"], told(pipeline)) == ("stopped", [])
