"""A topic's readers are told of the changes that were lost with a slot."""

import pytest

from harness.pipeline import FAILED

pytestmark = pytest.mark.parametrize("engine", ["kafka"])


def test_a_slot_that_was_given_up_leaves_one_gap(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.config["source"]["max_retained_wal"] = "1MB"
    pipeline.sync()
    source.execute("DELETE FROM t; INSERT INTO t VALUES (2)")
    missed = source.value("SELECT pg_logical_emit_message(true, '', repeat('x', 2000000)) - '0/0'")
    pipeline.config["targets"]["main"]["url"] = "sqlite:///no/such/folder/target.db"
    assert "gave up" in pipeline.command("run", expect=FAILED).stderr

    pipeline.config["targets"]["main"]["url"] = target.url
    pipeline.catch_up(env={"DRIFTLINE_FAILPOINT": "slot-created:1"}, expect=-9)
    pipeline.sync()
    (gap,) = filter(None, (r.payload.get("gap") for r in target.topics.read(target.prefix)))
    assert (gap["topic"], gap["reason"]) == (f"{target.prefix}.public.t", "max_retained_wal")
    assert 0 < gap["from"] < missed <= gap["to"]
