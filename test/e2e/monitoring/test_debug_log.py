"""The debug level of the log."""

import pytest

from harness.pipeline import PAUSED, USAGE

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])


def test_it_shows_the_work_and_no_values(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    pipeline = make_pipeline(source, target)
    assert "debug:" not in pipeline.catch_up().stderr

    pipeline.config["log_level"] = "debug"
    target.query("CREATE UNIQUE INDEX mine ON t (v)")
    source.script("ALTER TABLE t ADD w int; INSERT INTO t VALUES (1, 'secret'), (2, 'secret')")
    log = pipeline.catch_up(expect=PAUSED).stderr
    for message in (
        "started a session",
        "opening the stream",
        'about to alter table "t"',
        "committed 1 source transactions",
        "rolling back after a rejection",
    ):
        assert f"driftline: debug: main: {message}" in log
    assert "secret" not in log

    pipeline.config["log_level"] = "loud"
    assert "must be info or debug" in pipeline.catch_up(expect=USAGE).stderr
