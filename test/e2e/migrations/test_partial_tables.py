"""A partition whose rows are in no WAL does not leave its table looking whole."""

import pytest

from harness.pauses import run_to_pause, settle
from harness.pipeline import DIFFERENT, FAILED

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

MODES = ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json), "poll"]
DAYS = """CREATE TABLE days (day int) PARTITION BY LIST (day);
          CREATE TABLE first PARTITION OF days FOR VALUES IN (1); INSERT INTO days VALUES (1)"""
UNLOGGED = "CREATE UNLOGGED TABLE second PARTITION OF days FOR VALUES IN (2)"


@pytest.mark.parametrize("read_mode", MODES)
def test_an_unlogged_or_foreign_partition_pauses(source, pipeline, target, read_mode):
    source.execute(DAYS)
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.sync()
    source.execute(f"{UNLOGGED}; INSERT INTO days VALUES (2)")
    assert pipeline.command("verify", expect=None).returncode in (FAILED, DIFFERENT)
    assert run_to_pause(pipeline) == ["partial_table"]
    settle(pipeline, partial_table="accept")
    assert target.rows("days") == [(1,)]
    assert 'not compared: partition "public.second"' in pipeline.command("verify").stdout

    source.execute("ALTER TABLE second SET LOGGED")
    pipeline.sync()
    source.execute(
        """CREATE FOREIGN DATA WRAPPER none; CREATE SERVER nowhere FOREIGN DATA WRAPPER none;
           CREATE FOREIGN TABLE third PARTITION OF days FOR VALUES IN (3) SERVER nowhere"""
    )
    assert run_to_pause(pipeline) == ["partial_table"]
    assert "is a foreign table" in pipeline.status()["pending"][0]["what"]


def test_the_first_run_pauses_too(source, pipeline):
    source.execute(f"{DAYS}; {UNLOGGED}")
    assert "is UNLOGGED" in pipeline.command("check", expect=None).stdout
    assert run_to_pause(pipeline) == ["partial_table"]


def test_a_partition_that_is_logged_by_the_commit_lacks_nothing(source, pipeline):
    source.execute(DAYS)
    pipeline.sync()
    source.execute(f"{UNLOGGED}; INSERT INTO days VALUES (2); ALTER TABLE second SET LOGGED")
    pipeline.sync()
