"""An approval that discards data is used once, and only for a bounded time."""

from datetime import UTC, datetime, timedelta

import pytest

from harness.pipeline import PAUSED

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"


@pytest.fixture
def pipeline(source, target, make_pipeline):
    source.execute(TABLE)
    pipeline = make_pipeline(source, target, strategy="safe")
    pipeline.sync()
    return pipeline


def approve(pipeline, option, days=None):
    path = pipeline.path.with_name("1.approvals.yaml")
    ending = f"expires: {(datetime.now(UTC) + timedelta(days)).date()}" if days else ""
    entry = f"{{event: drop_column, table: public.t, column: v, option: {option}, {ending}}}"
    path.write_text(f"version: 1\napprovals:\n  - {entry}\n")
    return path


def test_one_that_discards_must_end_soon(source, target, pipeline):
    source.execute("ALTER TABLE t DROP v")
    for days in (None, 3650):
        approve(pipeline, "drop", days)
        assert "at most 90 days ahead" in pipeline.catch_up(expect=PAUSED).stderr
    assert "1.approvals.yaml is not used" in pipeline.status()["pending"][0]["hint"]
    assert target.rows("t") == [(1, "a")]

    approve(pipeline, "drop", 89)
    pipeline.sync()


def test_one_that_keeps_needs_no_end(source, target, pipeline):
    approve(pipeline, "keep")
    source.execute("ALTER TABLE t DROP v")
    pipeline.catch_up()
    assert target.rows("t") == [(1, "a")]


def test_a_new_name_for_its_file_does_not_revive_it(source, pipeline):
    path = approve(pipeline, "drop", 30)
    source.execute("ALTER TABLE t DROP v")
    source.execute("ALTER TABLE t ADD v text DEFAULT 'precious'")
    pipeline.sync()
    path.rename(path.with_name("0001.approvals.yaml"))
    source.execute("ALTER TABLE t DROP v")
    pipeline.catch_up(expect=PAUSED)


@pytest.mark.slow
def test_what_the_last_release_approved_still_holds(released, source, pipeline):
    migration = pipeline.path.with_name("1.sql")
    migration.write_text("ALTER TABLE t DROP v;")
    schema = pipeline.path.with_name("schema.sql")
    schema.write_text(TABLE)
    current, pipeline.program = pipeline.program, released.program
    words = ["--schema", schema.name, "--scratch", released.cluster.admin.url]
    pipeline.command("plan", migration.name, *words, "--with", "drop_column=drop", "--approve")
    pipeline.program = current
    source.execute(migration.read_text())
    pipeline.sync()
