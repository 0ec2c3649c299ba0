"""Which failures to connect are retried, and that a server which stops answering is noticed."""

import os
import signal
from contextlib import contextmanager, suppress

import pytest

from harness.pipeline import FAILED
from harness.targets import PostgresTarget

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"
SESSIONS = "SELECT pid FROM pg_stat_activity WHERE application_name = 'driftline'"


@contextmanager
def frozen(pids):
    def send(number):
        for pid in pids:
            # A copy's session may have ended since it was listed.
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_first_connection_is_judged_by_its_code(source_cluster, source, make_pipeline, target):
    role = source_cluster.create_role("SUPERUSER", password="right")
    refused = make_pipeline(source.as_role(role, "wrong"), target).catch_up(expect=FAILED)
    assert "will try again" not in refused.stderr

    source_cluster.admin.execute(f"ALTER DATABASE {source.name} ALLOW_CONNECTIONS false")
    run = make_pipeline(source, target).start("run", "--until-caught-up")
    run.wait_until(lambda: "will try again" in run.stderr, "a retry")
    source_cluster.admin.execute(f"ALTER DATABASE {source.name} ALLOW_CONNECTIONS true")
    run.wait()


@pytest.mark.parametrize("attributes", ["any", "read-write"])
def test_a_target_that_is_a_standby_for_a_while(make_cluster, source, make_pipeline, attributes):
    cluster = make_cluster()
    target = PostgresTarget(cluster.create_database())
    source.execute(TABLE)
    pipeline = make_pipeline(source, target)
    pipeline.config["targets"]["main"]["url"] += f"?target_session_attrs={attributes}"
    pipeline.sync()
    cluster.stop()
    (cluster.folder / "data/standby.signal").touch()
    cluster.start()

    source.execute("INSERT INTO t VALUES (2)")
    run = pipeline.start()
    run.wait_until(lambda: "will try again" in run.stderr, "a retry")
    assert cluster.admin.value("SELECT pg_promote()")
    pipeline.wait_until_mirrored(run)


@pytest.mark.slow
def test_silence_ends_a_wait_unless_the_server_is_at_work(
    make_cluster, make_source, make_target, make_pipeline
):
    """The three cases share one wait: a frozen server, a frozen stream, and a lock."""
    cluster, other = make_cluster(), make_cluster()
    pipelines = [
        make_pipeline(make_source(cluster), make_target("sqlite"), name="server"),
        make_pipeline(make_source(other), make_target("sqlite"), name="stream"),
        make_pipeline(make_source(), make_target("postgres"), name="lock"),
    ]
    runs = [pipeline.start() for pipeline in pipelines]
    for pipeline, run in zip(pipelines, runs, strict=True):
        pipeline.source.execute(TABLE)
        pipeline.wait_until_mirrored(run)
        pipeline.source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_mirrored(run)
    postmaster = int((cluster.folder / "data/postmaster.pid").read_text().split()[0])
    server = [postmaster, *(pid for (pid,) in cluster.admin.query(SESSIONS))]
    stream = other.admin.value("SELECT pid FROM pg_stat_replication")

    with pipelines[2].targets["main"].database.session() as holder:
        holder.execute("BEGIN; LOCK TABLE t")
        pipelines[2].source.execute("INSERT INTO t VALUES (3)")
        with frozen([*server, stream]):
            runs[0].wait_until(
                lambda: all("stopped answering" in run.stderr for run in runs[:2]),
                "both to notice",
                timeout=40,
            )
    assert "will try again" not in runs[2].stderr
    for pipeline, run in zip(pipelines, runs, strict=True):
        pipeline.source.execute("INSERT INTO t VALUES (4)")
        pipeline.wait_until_mirrored(run)
