"""An answer from an outdated view of a pause never overrides someone else's."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.pipeline import PAUSED, USAGE
from harness.web import Web


@pytest.fixture
def paused(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2)")
    pipeline = make_pipeline(source, target, strategy="safe", listen=0)
    pipeline.sync()
    source.execute("ALTER TABLE t DROP a, DROP b")
    pipeline.catch_up(expect=PAUSED)
    return pipeline


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_recorded_keep_gives_way_only_to_force(paused, target):
    paused.resume(drop_column="keep")
    for narrowing in ([], ["--column", "b"]):
        refusal = paused.resume(*narrowing, drop_column="drop", expect=USAGE).stderr
        assert "already has the answer drop_column=keep" in refusal
    paused.resume("--column", "b", "--force", drop_column="drop")
    paused.catch_up()
    assert target.columns("t") == ["id", "a"]


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_request_that_counts_other_changes_is_refused(paused):
    seen = {"serial": paused.status()["pause"]["serial"], "pending": 2}
    paused.resume("--column", "a", drop_column="keep")
    with paused.start() as run:
        reply = Web(run).api("resume", {**seen, "with": {"drop_column": "drop"}})
        assert "someone else has answered" in reply.json(409)["error"]["message"]
    assert [change["column"] for change in paused.status()["pending"]] == ["b"]


def test_of_simultaneous_answers_none_is_lost(paused, target):
    answers = [
        ("resume", "--with", "drop_column=keep", "--column", column) for column in ("a", "b")
    ]
    for process in [paused.start(*answer) for answer in answers]:
        process.wait()
    paused.catch_up()
    assert target.columns("t") == ["id", "a", "b"]


@pytest.mark.parametrize("engine", ["postgres"])
def test_of_simultaneous_confirmations_one_wins(paused):
    seen = {"serial": paused.status()["pause"]["serial"], "pending": 2, "column": "a"}
    bodies = [{**seen, "with": {"drop_column": option}} for option in ("keep", "drop") * 3]
    with paused.start() as run, ThreadPoolExecutor(len(bodies)) as pool:
        web = Web(run)
        statuses = pool.map(lambda body: web.api("resume", body).status, bodies)
        assert sorted(statuses) == [200, *[409] * 5]
