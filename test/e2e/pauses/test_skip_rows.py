"""One `resume --skip-rows` leaves out many rejected rows."""

import pytest

from harness.pauses import run_to_rejection, settle
from harness.pipeline import PAUSED, USAGE

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int)"
ROWS = "INSERT INTO t SELECT i, i % 2 FROM generate_series(1, {}) i"
postgres = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture
def picky(source, target, pipeline):
    """The target refuses the rows that have an odd key."""
    source.execute(TABLE)
    pipeline.sync()
    if target.url.startswith("sqlite"):
        target.query("DROP TABLE t")
        target.query("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n = 0))")
    else:
        target.query("ALTER TABLE t ADD CONSTRAINT picky CHECK (n = 0)")
    return pipeline


def skipped(pipeline):
    return [entry for entry in pipeline.status()["history"] if entry["event"] == "skip_row"]


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb"])
def test_all_are_skipped_in_one_more_pass(source, target, picky):
    source.execute(f"{ROWS.format(400)}; UPDATE t SET n = 0 WHERE id = 1")
    run_to_rejection(picky)
    picky.resume("--skip-rows", "all")
    assert picky.catch_up().stderr.count("skipping the rejected row") == 201
    assert target.rows("t") == [(i, 0) for i in range(2, 401, 2)]
    (entry,) = skipped(picky)
    assert (entry["count"], entry["rows"][:2]) == (201, ["(id)=(1)", "(id)=(3)"])

    # The leave was for that transaction only.
    source.execute("INSERT INTO t VALUES (401, 1)")
    assert run_to_rejection(picky)["row"] == "(id)=(401)"


@postgres
def test_a_count_is_a_limit(source, target, picky):
    source.execute(ROWS.format(10))
    run_to_rejection(picky)
    assert "from 1 up" in picky.resume("--skip-rows", "0", expect=USAGE).stderr
    picky.resume("--skip-rows", "3")
    assert run_to_rejection(picky)["row"] == "(id)=(7)"
    assert (target.rows("t"), skipped(picky)) == ([], [])
    settle(picky, "--skip-rows", "2")
    assert sum(entry["count"] for entry in skipped(picky)) == len(target.rows("t")) == 5


@pytest.mark.parametrize("engine", ["postgres", "redis"])
def test_a_copy_skips_values_that_do_not_fit(source, target, make_pipeline, monkeypatch):
    monkeypatch.setenv("DRIFTLINE_CHUNK_ROWS", "300")
    source.execute(f"{TABLE}; {ROWS.format(2000)}")
    script = "function transform(row) if row.n == 1 then error('odd') end return row end"
    pipeline = make_pipeline(source, target, tables=[{"match": ".*", "transform": {"lua": script}}])
    run_to_rejection(pipeline)
    settle(pipeline, "--skip-rows", "all")
    assert [entry["count"] for entry in skipped(pipeline)] == [1000]
    assert len(target.stored_rows(*target.tables(), ["id"])) == 1000


@postgres
def test_a_held_table_skips_only_what_is_rejected_again(source, target, picky):
    picky.config["targets"]["main"]["pause_scope"] = "table"
    source.execute(ROWS.format(7))
    assert run_to_rejection(picky)["row"] == "(id)=(1)"
    source.execute("UPDATE t SET n = 0 WHERE id IN (1, 7)")
    picky.resume("--skip-row")
    assert run_to_rejection(picky)["row"] == "(id)=(3)"
    picky.resume("--skip-row", "--table", "public.t")
    picky.catch_up(expect=PAUSED)
    settle(picky, "--skip-row")
    assert [row[0] for row in target.rows("t")] == [1, 2, 4, 6, 7]
    assert [entry["rows"] for entry in skipped(picky)] == [["(id)=(3)"], ["(id)=(5)"]]


@postgres
def test_a_polled_table_is_held_for_its_rows(source, target, make_pipeline):
    source.execute(f"{TABLE}; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO t VALUES (0, 0)")
    pipeline = make_pipeline(source, target, tables=[{"match": ".*", "cursor": "id"}])
    pipeline.config["source"]["read_mode"] = "poll"
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    pipeline.sync()
    target.query("ALTER TABLE t ADD CONSTRAINT picky CHECK (n = 0)")
    source.execute(f"{ROWS.format(4)}; INSERT INTO u VALUES (1)")
    assert run_to_rejection(pipeline)["table"] == "public.t"
    assert (target.rows("t"), target.rows("u")) == ([(0, 0)], [(1,)])
    settle(pipeline, "--skip-rows", "all")
    assert target.rows("t") == [(0, 0), (2, 0), (4, 0)]
