"""A new mask or exclusion leaves no old value at the target. Each contains "SECRET"."""

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle
from harness.pipeline import USAGE

HASH = {"mask": "hash", "key": "k"}
KEEPING = {"preset": "follow", "truncate": "ignore", "drop_column": "keep", "drop_table": "watch"}


@pytest.fixture
def pipeline(source, target, make_pipeline):
    """Its table has a preserved row."""
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, email text NOT NULL, pin int);
           INSERT INTO t VALUES (1, 'SECRET 1', 1111)"""
    )
    pipeline = make_pipeline(source, target, KEEPING)
    pipeline.catch_up()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2, 'SECRET 2', 2222)")
    pipeline.catch_up()
    return pipeline


def hide(pipeline, **columns):
    pipeline.config["tables"][0]["columns"] = columns


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb"])
@pytest.mark.parametrize("setting", [HASH, "exclude"], ids=["hash", "exclude"])
def test_a_kept_column(source, target, pipeline, setting):
    source.execute("ALTER TABLE t DROP email")
    pipeline.catch_up()
    hide(pipeline, email=setting)
    assert run_to_pause(pipeline) == ["mask_lost"]
    settle(pipeline, mask_lost="accept")
    assert "SECRET" not in repr(target.rows("t"))
    assert len(target.rows("t")) == 2


def test_a_kept_column_that_was_masked_keeps_its_hashes(source, target, pipeline):
    hide(pipeline, email=HASH)
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP email")
    run_to_pause(pipeline)
    settle(pipeline, mask_lost="accept")
    source.execute("ALTER TABLE t ADD n int")
    pipeline.config["targets"]["main"]["strategy"] = {**KEEPING, "add_column": "add"}
    pipeline.catch_up()
    assert len(target.rows("t")[1][1]) == 64


def test_a_watched_table(source, target, pipeline):
    source.execute("DROP TABLE t")
    pipeline.catch_up()
    hide(pipeline, email=HASH, pin="exclude")
    pipeline.catch_up()
    assert target.rows("t") == [(1, None), (2, None)]
    assert pipeline.status()["awaiting_copy"] == []


def test_a_key_cannot_be_cleared_so_its_preserved_rows_must_go(target, pipeline):
    hide(pipeline, id=HASH)
    assert run_to_pause(pipeline) == ["preserved_data"]
    pipeline.resume(preserved_data="keep", expect=USAGE)
    settle(pipeline, preserved_data="discard")
    assert [(len(key), email) for key, email, _ in target.rows("t")] == [(64, "SECRET 2")]


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_view_does_not_stand_in_the_way(target, pipeline):
    target.query("CREATE VIEW v AS SELECT email FROM t")
    hide(pipeline, email=HASH)
    pipeline.catch_up()
    assert "SECRET" not in repr(target.rows("t"))


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("flags", [["--by-hand"], []], ids=["by hand", "plain"])
def test_a_column_that_is_retyped_by_hand_is_still_cleared(target, pipeline, flags):
    target.query("CREATE POLICY mine ON t USING (pin IS NULL)")
    hide(pipeline, pin=HASH)
    assert any("TYPE text USING NULL" in sql for sql in run_to_rejection(pipeline)["needs"])
    target.query("DROP POLICY mine ON t; ALTER TABLE t ALTER pin TYPE text")
    settle(pipeline, *flags)
    assert [pin and len(pin) for _, _, pin in target.rows("t")] == [None, 64]


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_refused_step_that_is_planned_anew_still_clears(target, pipeline):
    target.query("ALTER TABLE t ADD CONSTRAINT mine CHECK (pin IS NOT NULL)")
    hide(pipeline, pin=HASH)
    run_to_rejection(pipeline)
    target.query("ALTER TABLE t DROP CONSTRAINT mine")
    pipeline.config["targets"]["main"]["strategy"] = {**KEEPING, "add_column": "add"}
    assert run_to_pause(pipeline) == ["preserved_data"]
    settle(pipeline, preserved_data="keep")
    assert [pin and len(pin) for _, _, pin in target.rows("t")] == [None, 64]
