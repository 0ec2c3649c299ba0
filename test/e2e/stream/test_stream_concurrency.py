"""Changes that do not wait for a writer, and so are sent before rows that were written earlier."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from harness.stream import Stream, changes, parse
from harness.waiting import wait_until

MOODS = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (n int, m mood);
CREATE TYPE span AS RANGE (subtype = mood);
CREATE SCHEMA a;
CREATE TABLE a.t (m mood DEFAULT 'sad', list mood[], p pair, s span);
"""
SAD = "INSERT INTO a.t VALUES ('sad', '{sad,ok}', '(1,sad)', '[sad,ok]')"
RENAME = "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"


def row_of(label):
    return {"m": label, "list": f"{{{label},ok}}", "p": f"(1,{label})", "s": f"[{label},ok]"}


def overtake(source, write, change, *, then=None):
    """Runs `change` while the transaction that did `write` is open."""
    with source.session() as writer:
        writer.execute(f"BEGIN; {write}")
        source.execute(change)
        writer.execute(f"{then}; COMMIT" if then else "COMMIT")


def inserts(records):
    return [record for record in records if record["op"] == "insert"]


def labels(record):
    return [label["label"] for label in record["description"]["types"][0]["labels"]]


def described(records):
    return [record for record in records if record.get("description")]


def wait_for_lock(source):
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock'"
    wait_until(lambda: source.query(waiting, source.name), "a statement to wait for a lock")


@pytest.fixture
def moods(source):
    source.execute(MOODS)
    return Stream(source)


def test_rows_have_the_labels_of_their_commit(source, moods):
    source.execute(SAD)
    overtake(source, SAD, RENAME)
    records = moods.peek()
    assert [row["new"] for row in inserts(records)] == [row_of("sad"), row_of("blue")]
    assert [labels(record) for record in described(records)] == [["sad", "ok"], ["blue", "ok"]]
    assert parse(moods.receive()) == records


def test_a_reader_that_starts_after_the_rename_sees_the_same(source, moods):
    with source.session() as writer:
        writer.execute(f"BEGIN; {SAD}")
        source.execute(RENAME)
        moods.read()
        writer.execute("COMMIT")
    _, table, row, _ = moods.read()
    assert labels(table) == ["blue", "ok"]
    assert table["description"]["columns"][0]["default"]["value"] == "blue"
    assert row["new"] == row_of("blue")


def test_a_rename_that_commits_later_does_not_show_early(source, moods):
    overtake(source, RENAME, SAD)
    records = moods.read()
    assert [row["new"] for row in inserts(records)] == [row_of("sad")]
    assert [labels(record) for record in described(records)] == [["sad", "ok"], ["blue", "ok"]]


def test_ddl_that_was_overtaken_does_not_undo_a_rename(source, moods):
    write = f"ALTER TABLE a.t ADD n mood DEFAULT 'sad'; {SAD}"
    overtake(source, write, f"{RENAME}; ALTER SCHEMA a RENAME TO b", then="ALTER TABLE b.t DROP s")
    *_, added, dropped = described(records := moods.read())
    assert [(c["event"], c.get("missing")) for c in changes([added, dropped])] == [
        ("add_column", "blue"),
        ("drop_column", None),
    ]
    assert (added["schema"], labels(added)) == ("b", ["blue", "ok"])
    assert [(row["schema"], row["new"]["n"]) for row in inserts(records)] == [("b", "blue")]


def test_a_table_created_meanwhile_learns_of_the_rename(source, moods):
    overtake(source, RENAME, "CREATE TABLE late AS SELECT 'sad'::mood AS m")
    records = [record for record in moods.read() if record.get("table") == "late"]
    assert [labels(record) for record in described(records)] == [["sad", "ok"], ["blue", "ok"]]


def test_a_table_whose_creation_was_overtaken_has_the_new_names(source, moods):
    write = "CREATE TABLE a.early AS SELECT 'sad'::mood AS m"
    overtake(source, write, f"{RENAME}; ALTER TYPE mood RENAME TO feeling")
    created, row = (record for record in moods.read() if record.get("table") == "early")
    assert created["description"]["columns"][0]["type"] == "public.feeling"
    assert row["new"] == {"m": "blue"}


def test_selection_goes_by_the_name_at_commit(source, moods):
    overtake(source, SAD, "ALTER SCHEMA a RENAME TO b")
    assert inserts(moods.peek(include=r"a\.t")) == []
    assert [row["schema"] for row in inserts(moods.peek(include=r"b\.t"))] == ["b"]


def test_a_composite_value_has_the_attributes_of_its_commit(source, moods):
    source.execute("INSERT INTO a.t (p) VALUES ('(1,ok)')")
    write = "INSERT INTO a.t (p) SELECT p FROM a.t"
    overtake(source, write, "ALTER TYPE pair DROP ATTRIBUTE n, ADD ATTRIBUTE note text")
    assert [row["new"]["p"] for row in inserts(moods.read())] == ["(1,ok)", "(ok,)"]


def test_ddl_that_waited_for_a_lock_reports_only_its_own_change(source):
    source.execute("CREATE TABLE t (id int); CREATE TABLE log (id int)")
    stream = Stream(source)
    with source.session() as first, source.session() as second, ThreadPoolExecutor() as pool:
        second.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO log VALUES (1)")
        first.execute("BEGIN; ALTER TABLE t ADD a int")
        waiting = pool.submit(second.execute, "ALTER TABLE t ADD b int; COMMIT")
        wait_for_lock(source)
        first.execute("COMMIT")
        waiting.result()
    assert [change["column"] for change in changes(stream.read())] == ["a", "b"]


def test_an_interrupted_detach_counts_as_done(source):
    source.execute("""CREATE TABLE t (id int) PARTITION BY LIST (id);
                      CREATE TABLE branch PARTITION OF t FOR VALUES IN (1) PARTITION BY LIST (id);
                      CREATE TABLE leaf PARTITION OF branch DEFAULT""")
    stream = Stream(source)
    source.execute("INSERT INTO t VALUES (1)")
    with source.session() as writer, source.session() as detacher:
        writer.execute("BEGIN; INSERT INTO t VALUES (1)")
        detacher.execute("SET lock_timeout = '100ms'")
        with pytest.raises(psycopg2.errors.LockNotAvailable):
            detacher.execute("ALTER TABLE t DETACH PARTITION branch CONCURRENTLY")
        writer.execute("COMMIT")

    records = stream.read()
    assert [(c["event"], c["cause"]) for c in changes(records)] == [
        ("truncate", "detached"),
        ("create_table", "detached"),
    ]
    assert [row["table"] for row in inserts(records)] == ["t", "branch"]
    assert len(source.query("SELECT driftline_describe()")) == 2

    source.execute("ALTER TABLE t DETACH PARTITION branch FINALIZE")
    assert stream.read() == []


def test_neither_decoding_nor_describing_waits_for_a_table(source, moods):
    source.execute(f"ALTER TABLE a.t ADD id serial; {SAD}")
    source.execute(f"ALTER DATABASE {source.name} SET lock_timeout = '5s'")
    with source.session() as locker:
        locker.execute("BEGIN; ALTER TABLE a.t DROP id")
        assert len(inserts(moods.read())) == 1
        assert "nextval" in source.value("SELECT driftline_describe()")


def test_describe_reads_the_callers_snapshot(source, moods):
    source.execute("""CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';
                      ALTER TABLE a.t ADD n int DEFAULT f(), ALTER p SET DEFAULT '(1,sad)'""")
    before = source.query("SELECT driftline_describe()")
    with source.session() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        source.execute(f"""{RENAME}; ALTER TYPE pair ADD ATTRIBUTE note text;
                           DROP FUNCTION f CASCADE; ALTER SCHEMA a RENAME TO b""")
        reader.execute("SELECT driftline_describe()")
        assert reader.fetchall() == before

        reader.execute("SELECT driftline_describe(latest => true)")
        assert json.loads(reader.fetchone()[0])["schema"] == "b"

        # The session's own caches are not left in the past.
        reader.execute("SELECT driftline_describe(); SELECT '(1,blue,x)'::pair::text")
        assert reader.fetchall() == [("(1,blue,x)",)]
