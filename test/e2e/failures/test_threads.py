"""Every kind of thread at work at once. `make test-threads` runs this under ThreadSanitizer."""

import contextlib
import threading

import pytest

from harness import engines
from harness.web import Web

ROWS = 15000  # of 1.3 kB, so that PostgreSQL's copy has several workers
SCRIPT = "function transform(row) row.v = row.v:gsub('^%s+', '') return row end"


@contextlib.contextmanager
def polled(web):
    """Asks for every report, again and again, while the block runs."""
    done = threading.Event()
    statuses = set()

    def poll():
        while not done.wait(0.02):
            statuses.update(web.api(route).status for route in ("overview", "strategies"))
            statuses.add(web.request("/metrics").status)
            web.request("/health")

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert statuses == {200}


@pytest.mark.slow
def test_targets_copy_stream_and_pause_while_they_are_watched(source, make_target, make_pipeline):
    source.execute(f"""CREATE TABLE wide (id int PRIMARY KEY, v text);
                       INSERT INTO wide SELECT i, repeat('x', 1300)
                           FROM generate_series(1, {ROWS}) i;
                       CREATE TABLE t (id int PRIMARY KEY, v text, spare int);
                       INSERT INTO t VALUES (0, 'copied')""")
    targets = {engine: make_target(engine) for engine in engines.selected()}
    rules = [{"match": "public.t", "transform": {"lua": SCRIPT}}, {"match": ".*"}]
    pipeline = make_pipeline(source, targets, strategy="safe", tables=rules, listen=0)

    def wait_for(state):
        for name in targets:
            web.wait_for(state, name)

    with pipeline.start() as run, polled(web := Web(run)):
        wait_for("streaming")
        # What follows the pause is a backlog, which each target then reads ahead.
        source.execute("ALTER TABLE t DROP spare; DROP TABLE wide")
        source.script("".join(f"INSERT INTO t VALUES ({i}, 'streamed');" for i in range(1, 500)))
        source.execute(
            "INSERT INTO t SELECT i, repeat('y', 1000) FROM generate_series(500, 9999) i"
        )
        wait_for("paused")
        for name in targets:
            pipeline.resume("--target", name, drop_column="drop", drop_table="drop")
        pipeline.wait_until_mirrored(run)
