"""Within a transaction, two tables may have one target name."""

import signal

import pytest

from harness import engines
from harness.compare import differences
from harness.pipeline import OK

# A topic cannot be renamed.
pytestmark = [
    pytest.mark.every_engine,
    pytest.mark.parametrize("engine", [e for e in engines.selected() if e != "kafka"]),
]

MOVE = """CREATE TABLE t_v{next} (id int PRIMARY KEY);
          WITH moved AS (DELETE FROM t_v{n} RETURNING id) INSERT INTO t_v{next} TABLE moved;
          DROP TABLE t_v{n}"""
GIVE_UP = "CREATE TABLE t_v2 (id int PRIMARY KEY); INSERT INTO t_v2 VALUES (5); DROP TABLE t_v2"


@pytest.fixture
def pipeline(source, target, make_pipeline):
    source.execute("CREATE TABLE t_v1 (id int PRIMARY KEY); INSERT INTO t_v1 VALUES (1), (2)")
    pipeline = make_pipeline(source, target, tables=[{"match": r".*_v\d+", "target_table": "t"}])
    pipeline.catch_up()
    return pipeline


@pytest.fixture
def expected(make_source):
    database = make_source()
    database.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    return database


def test_the_name_goes_back_if_the_successor_is_dropped(source, target, pipeline, expected):
    source.execute(GIVE_UP)
    pipeline.catch_up()
    assert differences(expected, target) == []


def test_rows_move_to_a_successor_through_kills(source, target, pipeline, expected):
    for n in range(1, 40):
        source.execute(MOVE.format(n=n, next=n + 1))
        process = pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": f"step-done:{n}"})
        assert process.returncode in (OK, -signal.SIGKILL), process
        pipeline.catch_up()
        assert differences(expected, target) == []
        if process.returncode == OK:
            return
    pytest.fail("the failure point keeps coming")
