"""A held table replays what it has skipped, where the buffer still has that."""

import signal

import pytest

from harness.pauses import settle
from harness.pipeline import PAUSED

TABLES = """CREATE TABLE t (id int PRIMARY KEY, v text, w text); CREATE TABLE ledger (n int);
            INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'x')"""
STRATEGY = {"preset": "follow", "drop_column": "pause"}


@pytest.fixture
def target(make_target, request):
    return make_target(getattr(request, "param", "postgres"))


@pytest.fixture
def pipeline(make_pipeline, source, topic, target):
    pipeline = make_pipeline(source, buffer=topic.url)
    pipeline.add_target("main", target, STRATEGY, pause_scope="table")
    source.execute(TABLES)
    return pipeline


def hold(pipeline, *later):
    """The ledger has no key, so it shows if its rows are applied again."""
    pipeline.catch_up()
    for statement in "UPDATE t SET v = 'c' WHERE id = 1; ALTER TABLE t DROP w", *later:
        pipeline.source.execute(f"{statement}; INSERT INTO ledger VALUES (1)")
    pipeline.catch_up(expect=PAUSED)


@pytest.mark.parametrize("target", ["postgres", "sqlite", "mariadb"], indirect=True)
def test_it_replays_through_later_changes_and_kills(source, pipeline):
    hold(
        pipeline,
        "DELETE FROM t WHERE id = 2",
        "ALTER TABLE t ADD n int DEFAULT 5; ALTER TABLE ledger ADD note text",
        "ALTER TABLE t ALTER n TYPE bigint USING n * id + 1; INSERT INTO t VALUES (3, 'd', 0)",
    )
    pipeline.resume(drop_column="drop")
    source.execute("INSERT INTO t VALUES (4); INSERT INTO ledger VALUES (2)")
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "replay-begun"})
    assert pipeline.status()["replaying"] == "public.t"
    pipeline.sync()
    report = pipeline.status()
    assert (report["copies"], report.get("replaying")) == (2, None)
    pipeline.command("verify")


def test_history_keeps_the_versions_in_between(pipeline, target):
    pipeline.config["tables"] = [{"match": r"public\.t", "mode": "history"}, {"match": ".*"}]
    hold(pipeline, *(f"UPDATE t SET v = '{v}' WHERE id = 1" for v in "def"))
    settle(pipeline, drop_column="keep")
    versions = target.query("SELECT v FROM t WHERE id = 1 ORDER BY _lsn")
    assert versions == [(v,) for v in "acdef"]


def test_a_new_strategy_releases_it_with_no_copy(pipeline):
    hold(pipeline, "INSERT INTO t VALUES (3)")
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    pipeline.sync()
    assert pipeline.status()["copies"] == 2


def test_a_rejected_row_is_skipped_in_the_replay(source, pipeline, target):
    pipeline.sync()
    target.database.execute("ALTER TABLE t ADD CHECK (v <> 'bad')")
    for number, value in enumerate(["bad", "good"], start=3):
        source.execute("INSERT INTO t VALUES (%s, %s)", number, value)
    pipeline.catch_up(expect=PAUSED)
    settle(pipeline, "--skip-row")
    assert target.query("SELECT id FROM t ORDER BY 1") == [(1,), (2,), (4,)]
    assert pipeline.status()["copies"] == 2


@pytest.mark.parametrize("obstacle", ["renamed", "resync", "lost"])
def test_it_is_copied_where_it_cannot_replay(source, pipeline, topic, obstacle):
    hold(pipeline, "ALTER TABLE t RENAME TO u" if obstacle == "renamed" else "DELETE FROM t")
    if obstacle == "lost":
        topic.topics.lose(topic.prefix)
        pipeline.catch_up("--capture")
    if obstacle == "resync":
        pipeline.command("resync", "public.t", expect=PAUSED)
    pipeline.resume(drop_column="drop")
    pipeline.sync()
    assert pipeline.status()["copies"] == 3


def test_it_is_copied_if_its_rows_go_during_the_replay(source, pipeline, topic):
    hold(pipeline, "ALTER TABLE t ADD n int DEFAULT 5; DELETE FROM t WHERE id = 2")
    pipeline.resume(drop_column="drop")
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "replay-begun"})
    topic.topics.lose(topic.prefix)
    pipeline.catch_up("--capture")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    pipeline.sync()
    assert pipeline.status()["copies"] == 3
