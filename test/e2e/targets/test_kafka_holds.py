"""A topic that has missed versions says so."""

import pytest

from harness.pauses import run_to_pause


def gaps(target):
    payloads = [record.payload for record in target.topics.read(target.prefix)]
    return [payload["gap"] for payload in payloads if payload.get("gap")]


@pytest.mark.parametrize("engine", ["kafka"])
def test_a_hold_leaves_a_marked_gap(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1)")
    pipeline = make_pipeline(source, target, "safe")
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    pipeline.sync()
    source.execute("ALTER TABLE t DROP a")
    source.execute("UPDATE t SET b = 1")
    source.execute("UPDATE t SET b = 2")
    assert run_to_pause(pipeline) == ["drop_column"]
    assert gaps(target) == []

    pipeline.resume(drop_column="drop")
    pipeline.sync()
    (gap,) = gaps(target)
    assert (gap["topic"], gap["reason"]) == (f"{target.prefix}.public.t", "pause_scope")
    assert 0 < gap["from"] < gap["to"]
