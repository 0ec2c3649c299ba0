"""Under `safe` a renamed table pauses as a drop, and `rename_table=rename` answers that."""

import json

import pytest

from harness.pauses import run_to_pause, settle
from harness.pipeline import PAUSED, USAGE

TABLES = """CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);
            CREATE TABLE gone (id int PRIMARY KEY)"""


@pytest.fixture
def pipeline(source, target, make_pipeline):
    source.execute(TABLES)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.sync()
    return pipeline


def test_the_answer_renames_the_table_with_no_copy(source, target, pipeline):
    source.execute("ALTER TABLE a RENAME TO b; INSERT INTO b VALUES (2); DROP TABLE gone")
    report = pipeline.catch_up(expect=PAUSED).stderr
    assert "--with rename_table=rename" in report
    assert 'RENAME TO "b"' in report
    pipeline.resume(rename_table="rename")
    assert [change["table"] for change in pipeline.status()["pending"]] == ["public.gone"]
    settle(pipeline, drop_table="drop")
    pipeline.assert_mirrored()
    assert pipeline.status()["copies"] == 2


@pytest.mark.parametrize("engine", ["sqlite"])
def test_it_is_no_answer_to_a_real_drop(source, pipeline):
    source.execute("DROP TABLE gone")
    assert run_to_pause(pipeline) == ["drop_table"]
    pipeline.resume(rename_table="rename", expect=USAGE)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_it_can_be_approved(installation, source, pipeline):
    migration = "ALTER TABLE a RENAME TO b"
    (pipeline.path.parent / "1.sql").write_text(migration)
    env = {"PG_CONFIG": str(installation.bin / "pg_config")}
    done = pipeline.command("plan", "1.sql", "--json", expect=PAUSED, env=env)
    (change,) = json.loads(done.stdout)["targets"]["main"]["pending"]
    assert (change["event"], change["instead"]["option"]) == ("drop_table", "rename")
    pipeline.command("plan", "1.sql", "--with", "rename_table=rename", "--approve", env=env)
    source.execute(migration)
    pipeline.sync()
