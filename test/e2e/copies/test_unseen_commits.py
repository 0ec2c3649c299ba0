"""A commit that waits for a synchronous standby is in the stream, but no snapshot sees it yet."""

import signal
import threading
from contextlib import contextmanager

import pytest

from harness.copies import chunks_of, kill_after
from harness.proxy import Proxy
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
READ = b"COPY (SELECT"
CHANGES = """UPDATE docs SET n = 1 WHERE id = 38; UPDATE docs SET body = 'short' WHERE id = 37;
             UPDATE docs SET id = 99 WHERE id = 39; DELETE FROM docs WHERE id = 40"""


@contextmanager
def unseen(source, sql):
    """The transaction has committed, and becomes visible when the block ends."""
    sql = f"SET synchronous_commit = on; {sql}"
    commit = threading.Thread(target=source.execute, args=[sql])
    commit.start()
    wait_until(lambda: source.query(WAITING), "the commit to wait")
    try:
        yield
    finally:
        source.execute(f"SELECT pg_cancel_backend(pid) FROM ({WAITING}) AS waiting")
        commit.join()


@pytest.fixture
def docs(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster(synchronous_standby_names="absent", synchronous_commit="local")
    source = make_source(cluster)
    source.execute("""CREATE TABLE docs (id int PRIMARY KEY, n int, body text);
                      ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
                      INSERT INTO docs SELECT i, 0, repeat(md5(i::text), 100)
                      FROM generate_series(1, 40) i""")
    return make_pipeline(source, target)


def test_a_chunk_does_not_undo_it(docs, target, cleanup):
    proxy = cleanup.enter_context(Proxy(docs.source.url))
    docs.config["source"]["url"] = proxy.url
    is_held, goes_on = threading.Event(), threading.Event()
    cleanup.callback(goes_on.set)

    def hold_once_begun():
        if "docs" not in target.tables() or not target.rows("docs"):
            proxy.before(READ, hold_once_begun)
            return
        is_held.set()
        goes_on.wait()

    proxy.before(READ, hold_once_begun)
    with docs.start(env=chunks_of(4)) as run:
        run.wait_until(is_held.is_set, "the copy to begin")
        with unseen(docs.source, CHANGES):
            goes_on.set()
            last_read = "SELECT 1 FROM docs WHERE id = 36"
            run.wait_until(lambda: target.query(last_read), "the last chunks")
            run.wait_until(lambda: target.query("SELECT n FROM docs WHERE id = 38"), "the row")
            changed = target.query("SELECT id, n, length(body) FROM docs WHERE id > 36 ORDER BY 1")
            assert changed == [(37, 0, 5), (38, 1, 3200)]
            assert "copied" not in run.stderr
        run.wait_until(lambda: "copied public.docs" in run.stderr, "the copy")
        docs.assert_mirrored()


def test_a_copy_that_goes_on_after_a_kill_waits_for_it(docs):
    docs.catch_up(expect=-signal.SIGKILL, env=kill_after(1, rows=4))
    with unseen(docs.source, CHANGES):
        docs.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "before-confirm:20"})
        run = docs.start("run", "--until-caught-up", env=chunks_of(4))
        run.wait_until(lambda: "waits for an open transaction" in run.stderr, "the message")
    run.wait()
    docs.assert_mirrored()
