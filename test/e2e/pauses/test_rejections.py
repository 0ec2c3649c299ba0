"""Rows and DDL that the target refuses, and the ways on from there."""

import pytest

from harness.pauses import run_to_rejection, settle
from harness.pipeline import FAILED

SETUP = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)"
postgres = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture
def started(source, pipeline):
    source.execute(SETUP)
    pipeline.sync()
    return pipeline


@pytest.fixture
def without_alter(source, target, pipeline, target_cluster):
    """The role may write rows, but someone else owns the table."""
    source.execute(SETUP)
    role = target_cluster.create_role()
    target.query(f'ALTER DATABASE "{target.database.name}" OWNER TO {role}')
    target.query("GRANT ALL ON SCHEMA public TO public")
    pipeline.config["targets"]["main"]["url"] = target.database.as_role(role).url
    pipeline.sync()
    target.query("ALTER SCHEMA public OWNER TO postgres; ALTER TABLE t OWNER TO postgres")
    target.query(f"GRANT ALL ON t TO {role}")
    return pipeline


@postgres
def test_the_hint_about_a_missing_privilege_cures_it(source, target, without_alter):
    source.execute("ALTER TABLE t ADD v text")
    rejection = run_to_rejection(without_alter)
    assert "lacks the ALTER privilege" in rejection["detail"]
    target.query(rejection["hint"].split(": ")[-1])
    without_alter.resume()
    without_alter.sync()


@postgres
@pytest.mark.parametrize(
    ("change", "privilege"),
    [
        ("ALTER TABLE t ADD v text DEFAULT 'x', ALTER n TYPE bigint", "ALTER"),
        ("ALTER TABLE t RENAME TO u; ALTER TABLE u DROP n", "ALTER"),
        ("DROP TABLE t", "DROP"),
    ],
    ids=["columns", "rename", "drop"],
)
def test_an_owner_runs_the_sql_shown(source, target, without_alter, change, privilege):
    source.execute(f"INSERT INTO t VALUES (2, 2); {change}")
    rejection = run_to_rejection(without_alter)
    assert f"lacks the {privilege} privilege" in rejection["detail"]
    assert target.rows("t") == [(1, 1)]
    target.query(";".join(rejection["needs"]))
    without_alter.resume()
    without_alter.sync()


@postgres
def test_a_retry_never_takes_a_swap_of_names_for_done(source, without_alter):
    source.execute("ALTER TABLE t RENAME n TO x; ALTER TABLE t ADD n int; ALTER TABLE t DROP x")
    run_to_rejection(without_alter)
    without_alter.resume()
    assert "ALTER privilege" in run_to_rejection(without_alter)["detail"]


@postgres
def test_a_refused_change_can_be_ignored_for_that_table_alone(source, target, without_alter):
    source.execute("CREATE TABLE u (id int)")
    source.execute("ALTER TABLE t ADD v text; ALTER TABLE u ADD v text")
    run_to_rejection(without_alter)
    assert "--with add_column=ignore" in without_alter.command("status", expect=None).stdout
    settle(without_alter, add_column="ignore")
    assert (target.columns("t"), target.columns("u")) == (["id", "n"], ["id", "v"])


@postgres
@pytest.mark.parametrize("words", [[], ["--by-hand"]], ids=["retry", "by_hand"])
def test_a_refused_remap_fixed_by_hand(source, target, started, words):
    policy = "CREATE POLICY mine ON t USING (n > 0)"
    target.query(policy)
    source.execute("ALTER TABLE t ALTER n TYPE bigint USING n * 10; INSERT INTO t VALUES (2, 5e9)")
    rejection = run_to_rejection(started)
    assert "policy" in rejection["detail"]
    assert "is integer, not bigint" in started.resume("--by-hand", expect=FAILED).stderr
    target.query(f"DROP POLICY mine ON t; ALTER TABLE t ALTER n TYPE bigint; {policy}")
    settle(started, *words)
    assert target.rows("t") == [(1, 10), (2, 5000000000)]
    source.execute("ALTER TABLE t ADD v text DEFAULT 'x'")
    started.sync()


def test_a_rejected_row_is_retried(source, target, started):
    target.query("CREATE UNIQUE INDEX mine ON t (n)")
    source.script("INSERT INTO t VALUES (2, 2); INSERT INTO t VALUES (3, 3), (4, 1)")
    assert run_to_rejection(started)["row"] == "(id)=(4)"
    assert target.rows("t") == [(1, 1), (2, 2)]
    target.query("DROP INDEX mine")
    started.resume()
    started.sync()


@pytest.mark.parametrize("path", ["stream", "copy"])
def test_a_skip_is_for_one_row_and_is_recorded(source, target, started, path):
    target.query("CREATE UNIQUE INDEX mine ON t (n)")
    source.execute("INSERT INTO t VALUES (2, 1), (3, 3), (4, 1), (5, 5)")
    if path == "copy":
        started.command("resync", "public.t", expect=None)
    for key in 2, 4:
        assert run_to_rejection(started)["row"] == f"(id)=({key})"
        started.resume("--skip-row")
    started.catch_up()
    assert target.rows("t") == [(1, 1), (3, 3), (5, 5)]
    skips = [entry["what"] for entry in started.status()["history"] if entry["event"] == "skip_row"]
    assert [what.split()[1] for what in skips] == ["(id)=(2)", "(id)=(4)"]


def test_a_skip_never_lands_on_another_row(source, target, started):
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    started.sync()
    target.query("CREATE UNIQUE INDEX mine ON t (n)")
    source.execute("INSERT INTO u VALUES (1); INSERT INTO t VALUES (2, 1), (3, 3)")
    run_to_rejection(started)
    started.resume("--skip-row")
    started.config["tables"] = [{"match": r"public\.t"}]
    if started.catch_up(expect=None).returncode:
        settle(started, "--skip-row")
    assert target.rows("t") == [(1, 1), (3, 3)]


@postgres
def test_a_retry_leaves_enums_following_the_source(source, target, pipeline):
    source.execute("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int, m mood, a mood[])")
    pipeline.sync()
    target.query("ALTER TABLE t ADD CONSTRAINT mine CHECK (id > 1)")
    source.execute("INSERT INTO t VALUES (1, 'ok', '{ok}')")
    run_to_rejection(pipeline)
    target.query("ALTER TABLE t DROP CONSTRAINT mine")
    pipeline.resume()
    source.script("ALTER TYPE mood ADD VALUE 'sad'; INSERT INTO t VALUES (2, 'sad', '{sad}')")
    pipeline.sync()
