"""For a while, the capture has had a file without a table that the target still follows."""

import pytest

from harness.pipeline import FAILED, PAUSED

TABLES = """CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY);
            INSERT INTO u VALUES (1)"""
RULES = [{"match": r"public\.[tu].*"}]


def leave_out(pipeline, statement, mode="driftline"):
    pipeline.config["source"]["read_mode"] = mode
    pipeline.config["tables"] = RULES
    pipeline.source.execute(TABLES)
    pipeline.catch_up()
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    pipeline.catch_up("--capture")
    pipeline.source.execute(statement)
    pipeline.catch_up("--capture")
    pipeline.config["tables"] = RULES


@pytest.mark.parametrize(
    ("statement", "mode"),
    [
        ("ALTER TABLE u ADD v int DEFAULT 1; INSERT INTO u VALUES (2)", "driftline"),
        ("ALTER TABLE u ADD v int DEFAULT 1; INSERT INTO u VALUES (2)", "pgoutput"),
        ("DROP TABLE u; CREATE TABLE u AS SELECT 'new' AS v", "driftline"),
        ("DROP TABLE u; CREATE TABLE u2 AS SELECT 2 AS id", "pgoutput"),
    ],
)
def test_the_target_makes_up_for_it(pipeline, target, statement, mode):
    leave_out(pipeline, statement, mode)
    pipeline.sync()
    assert (target.query("SELECT to_regclass('u')") == [(None,)]) == ("u2" in statement)


def test_a_rename_out_of_the_rules_is_noticed(pipeline):
    leave_out(pipeline, "ALTER TABLE u RENAME TO x")
    pipeline.catch_up()
    tables = pipeline.status()["tables"]
    assert [each["table"] for each in tables if each["state"] == "streaming"] == ["public.t"]


@pytest.mark.parametrize("option", ["pause", "ignore"])
def test_a_truncate_does_not_bypass_the_strategy(pipeline, target, option):
    pipeline.config["targets"]["main"]["strategy"] = {"preset": "follow", "truncate": option}
    leave_out(pipeline, "TRUNCATE u")
    pipeline.catch_up(expect=PAUSED)
    assert target.query("SELECT id FROM u") == [(1,)]


def test_a_move_back_waits_for_a_capture_with_the_table(pipeline, topic):
    leave_out(pipeline, "INSERT INTO u VALUES (2)")
    del pipeline.config["buffer"]
    assert 'Put "buffer" back' in pipeline.catch_up(expect=FAILED).stderr
    pipeline.config["buffer"] = topic.url
    pipeline.sync()
    del pipeline.config["buffer"]
    pipeline.sync()


def test_a_move_back_finds_a_table_that_the_capture_never_had(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    pipeline.config["tables"], rules = [{"match": r"public\.t"}], pipeline.config["tables"]
    source.execute("CREATE TABLE u AS SELECT 1 AS id")
    pipeline.catch_up("--capture")
    pipeline.config["tables"] = rules
    del pipeline.config["buffer"]
    pipeline.sync()


def test_verify_does_not_give_the_capture_other_rules(source, pipeline):
    source.execute(TABLES)
    pipeline.sync()
    pipeline.config["tables"], rules = [{"match": r"public\.t"}], pipeline.config["tables"]
    pipeline.command("verify", expect=FAILED)
    pipeline.config["tables"] = rules
    pipeline.sync()
    assert pipeline.status()["copies"] == 2
