"""Held tables under kills, refused steps, a lost slot, and the limit on retained WAL."""

import json
import signal

import pytest

from harness.pauses import run_to_pause, run_to_rejection
from harness.pipeline import PAUSED
from harness.web import Web

SETUP = """
    CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b');
    CREATE TABLE u (id int PRIMARY KEY, n text); INSERT INTO u VALUES (1, 'n')
"""
LIMIT = 16 * 2**20
sqlite = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture
def holding(source, target, make_pipeline):
    source.execute(SETUP)
    pipeline = make_pipeline(source, target, strategy="safe")
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    pipeline.sync()
    return pipeline


def kill_at_each_commit(pipeline):
    """Each run gets one commit further than the last. Returns the last exit status."""
    for count in range(1, 40):
        for point in ("before-commit", "after-commit"):
            run = pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": f"{point}:{count}"})
            if run.returncode != -signal.SIGKILL:
                assert count > 1
                return run.returncode
    raise AssertionError("no run ended")


@pytest.mark.parametrize("engine", ["mariadb"])
@pytest.mark.slow
def test_kills_lose_neither_a_hold_nor_its_answer(source, target, holding):
    source.execute("ALTER TABLE u ADD m int; INSERT INTO u VALUES (2); ALTER TABLE t DROP a")
    source.execute("INSERT INTO t VALUES (2); ALTER TABLE t ADD c int DEFAULT 3")
    assert kill_at_each_commit(holding) == PAUSED
    assert (target.rows("t"), len(target.rows("u"))) == ([(1, "a", "b")], 2)
    holding.resume(drop_column="drop")
    assert kill_at_each_commit(holding) == 0
    holding.assert_mirrored()


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_refused_step_waits_with_its_table(source, target, holding):
    target.query("ALTER TABLE t ADD c text")
    source.execute("ALTER TABLE t ADD c int; INSERT INTO t VALUES (2); INSERT INTO u VALUES (2)")
    assert "ADD COLUMN" in run_to_rejection(holding)["sql"][0]
    source.execute("ALTER TABLE u ADD m int; ALTER TABLE t ADD d int DEFAULT 4")
    holding.resume()
    assert "ADD COLUMN" in run_to_rejection(holding)["sql"][0]
    assert target.rows("u") == [(1, "n", None), (2, None, None)]

    target.query("ALTER TABLE t DROP c")
    holding.resume()
    holding.sync()


@sqlite
def test_a_hold_outlasts_its_slot(source, target, holding):
    source.execute("TRUNCATE t")
    assert run_to_pause(holding) == ["truncate"]
    source.execute(f"SELECT pg_drop_replication_slot('{holding.status()['slot']}')")
    source.execute("ALTER TABLE t ADD c int; INSERT INTO t VALUES (2); INSERT INTO u VALUES (2)")
    holding.command("resync", "--all", expect=PAUSED)
    assert (target.rows("t"), len(target.rows("u"))) == ([(1, "a", "b")], 2)
    holding.resume(truncate="truncate")
    holding.sync()


@sqlite
def test_a_running_applier_shows_and_releases_a_hold(source, holding):
    holding.config["listen"] = 0
    run = holding.start()
    web = Web(run)
    source.execute("ALTER TABLE t DROP a; ALTER TABLE u DROP n")
    run.wait_until(lambda: run.stderr.count("a table is held") == 2, "both holds")
    web.wait_for("paused")
    metrics = web.metrics()
    assert (metrics["paused"], metrics["healthy"], metrics["pending_changes"]) == (1, 0, 2)

    first, second = web.api("status").json()["held"]
    web.api("resume", {"serial": first["pause"]["serial"], "with": {"drop_column": "drop"}}).json()
    assert [hold["table"] for hold in web.api("status").json()["held"]] == [second["table"]]
    web.api("resume", {"table": second["table"], "with": {"drop_column": "drop"}}).json()
    holding.wait_until_mirrored(run)
    web.wait_for("streaming")


@pytest.mark.slow
@sqlite
def test_a_forgotten_pause_stays_within_the_limit(
    make_cluster, make_source, target, make_pipeline, tmp_path
):
    source = make_source(make_cluster())
    source.execute(f"{SETUP}; ALTER TABLE t ALTER b SET STORAGE EXTERNAL")
    pipeline = make_pipeline(source, target, "safe", on_pause=f"cat >> {tmp_path}/told")
    pipeline.config["source"]["max_retained_wal"] = f"{LIMIT}B"
    pipeline.sync()
    run = pipeline.start()
    source.execute("ALTER TABLE t DROP a")
    run.wait_until(lambda: "the target is paused" in run.stderr, "the pause")

    def slot(column):
        distance = f"(pg_current_wal_lsn() - {column})::int8"
        return source.value(f"SELECT {distance} FROM pg_replication_slots WHERE NOT temporary")

    start, peak, count = slot("'0/0'"), 0, 1
    while slot("'0/0'") - start < 10 * LIMIT:
        count += 1
        source.execute(f"""
            UPDATE t SET b = repeat('{count % 10}', 400000); INSERT INTO u VALUES ({count});
            SELECT pg_sleep(0.04)
        """)
        retained = slot("restart_lsn")
        peak = max(peak, retained)
        # The hold is due by now. No applier keeps a limit against a writer that outruns it.
        if retained >= LIMIT / 2:
            run.wait_until(lambda n=count: len(target.rows("u")) == n, "the stream to keep up")
    assert LIMIT / 4 <= peak <= LIMIT

    run.wait_until(lambda: len(target.rows("u")) == count, "the other table")
    status = pipeline.status()
    assert [(hold["table"], hold["reason"]) for hold in status["held"]] == [
        ("public.t", "max_retained_wal")
    ]
    assert (status["history"][-1]["event"], status["history"][-1]["by"]) == (
        "hold",
        "max_retained_wal",
    )
    told = [json.loads(line)["pause"] for line in (tmp_path / "told").read_text().splitlines()]
    assert [pause.get("reason") for pause in told] == [None, "max_retained_wal"]
    assert target.rows("t") == [(1, "a", "b")]
    pipeline.resume(drop_column="drop")
    pipeline.wait_until_mirrored(run)


@pytest.mark.slow
@sqlite
def test_a_pause_of_the_last_release_becomes_a_hold(released, make_source, target, make_pipeline):
    source = make_source(released.cluster)
    source.execute(SETUP)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.program = released.program
    pipeline.sync()
    source.execute("ALTER TABLE t DROP a; ALTER TABLE t DROP b; INSERT INTO u VALUES (2)")
    run_to_pause(pipeline)
    pipeline.resume("--column", "a", drop_column="keep")

    released.upgrade(pipeline)
    pipeline.config["source"]["max_retained_wal"] = f"{LIMIT}B"
    source.execute("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 9000000))")
    assert run_to_pause(pipeline) == ["drop_column"]
    assert len(target.rows("u")) == 2
    pipeline.resume(drop_column="drop")
    pipeline.catch_up()
    assert target.rows("t") == [(1, "a")]

    pipeline.program = released.program
    del pipeline.config["source"]["max_retained_wal"]
    assert "format version 2" in pipeline.catch_up(expect=1).stderr
