"""With `streaming`, large transactions are sent before they commit, and add up to the same."""

import json
import os
import select
from contextlib import closing
from random import Random

import jsonschema
import psycopg2
import pytest
from psycopg2.extras import LogicalReplicationConnection

from harness.build import ROOT, server_major
from harness.stream import BALLAST, Stream, assemble, changes, parse, stream_early
from histories.journal import Journal
from histories.rich.history import Application

RETREAT = "40D01"
RENAME = "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"
FIRST_SEED = int(os.environ.get("FIRST_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("HISTORIES", "3")))
TABLES = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TABLE t (id int PRIMARY KEY, m mood DEFAULT 'sad', note text);
CREATE TABLE other (id int PRIMARY KEY);
CREATE TABLE p (id int, v int) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p VALUES (1, 1), (2, 2);
"""


def rows(first, last):
    return f"INSERT INTO t (id) SELECT generate_series({first}, {last})"


def ops(records):
    return [record["op"] for record in records]


def ids(records):
    return [record["new"]["id"] for record in records if record["op"] == "insert"]


def meaning(records):
    """Readers differ in when they get `table` records, so each row gets its description instead."""
    described, result = {}, []
    for record in records:
        if "description" in record:
            described[record["oid"]] = record["description"]
        if record["op"] != "table":
            result.append({**record, "follows": None, "as": described.get(record.get("oid"))})
    return result


def of_tables(records):
    """A statement that changes nothing has a record only once its transaction has had DDL."""
    kept = [{**record, "records": None} for record in records if "identity" not in record]
    return [
        record
        for before, record, after in zip([{}, *kept], kept, [*kept[1:], {}], strict=False)
        if (before.get("op"), record["op"]) != ("begin", "commit")
        and (record["op"], after.get("op")) != ("begin", "commit")
    ]


def streamed(stream):
    """Reads with `streaming`, and checks the result against decoding at the commit."""
    records = stream.peek(streaming=True)
    assert "streamed" in ops(records)
    assert meaning(assemble(records)) == meaning(stream.peek())
    return records


def retreats(stream):
    """Returns the reason, after a check that the next reader loses nothing."""
    whole = stream.peek()
    with pytest.raises(psycopg2.Error) as raised:
        stream.read(streaming=True)
    assert raised.value.pgcode == RETREAT
    assert stream.read(streaming=True) == whole
    return raised.value.diag.message_detail


def recovers(stream):
    """Whether and how the first reader fails depends on the server's release."""
    whole = stream.peek()
    try:
        records = stream.read(streaming=True)
    except psycopg2.Error:
        records = stream.read(streaming=True)
    assert meaning(assemble(records)) == meaning(whole)


@pytest.fixture
def stream(source):
    source.execute(TABLES)
    stream_early(source)
    return Stream(source)


def test_nothing_is_streamed_unasked(source, stream):
    source.execute(rows(1, 3000))
    assert set(ops(stream.read())) == {"begin", "table", "insert", "commit"}


def test_rows_are_sent_before_their_commit(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        source.execute("INSERT INTO other VALUES (0)")
        early = stream.peek(streaming=True)
        assert len(ids(early)) > 2000
        assert ids(assemble(early)) == [0]
        writer.execute("COMMIT")
    records = streamed(stream)
    assert ids(assemble(records)) == list(range(3001))
    assert ops(records)[-3:] == ["begin", "streamed", "commit"]
    assert records[-1]["records"] == 3000
    assert records[-3]["follows"] == next(r["end_lsn"] for r in records if r["op"] == "commit")
    assert parse(stream.receive(streaming=True)) == records


def test_a_transaction_that_has_aborted_already_leaves_nothing(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}; SAVEPOINT s; {rows(3001, 6000)}; ROLLBACK")
    source.execute(f"{rows(1, 1)}; {BALLAST}")
    assert ids(assemble(streamed(stream))) == [1]


def test_a_reader_is_told_of_an_abort(source, stream):
    schema = json.loads((ROOT / "docs/stream.schema.json").read_text())
    records = []

    def receive_up_to(op):
        while op not in ops(records):
            if message := reader.read_message():
                records.extend(parse(message.payload.decode()))
            else:
                assert select.select([reader], [], [], 60)[0], f"waited for {op}"

    link = psycopg2.connect(source.url, connection_factory=LogicalReplicationConnection)
    with closing(link), source.session() as writer:
        reader = link.cursor()
        reader.start_replication(stream.slot, options={"streaming": "on"})
        writer.execute(f"BEGIN; {rows(1, 1)}; {BALLAST}")
        source.execute("INSERT INTO other VALUES (0)")
        receive_up_to("commit")
        writer.execute("ROLLBACK")
        source.execute(f"{rows(2, 2)}; {BALLAST}")
        receive_up_to("streamed")
    assert ids(assemble(records)) == [0, 2]
    assert {"stream_start", "streamed", "stream_abort"} <= set(ops(records))
    for record in records:
        jsonschema.validate(record, schema)


def test_a_rollback_to_a_savepoint_shortens_what_is_kept(source, stream):
    source.script(f"""BEGIN; {rows(1, 1000)};
        SAVEPOINT a; SAVEPOINT b; {rows(1001, 2000)}; RELEASE b; {rows(2001, 3000)}; ROLLBACK TO a;
        {rows(5001, 6000)}; SAVEPOINT c; {rows(6001, 7000)}; ROLLBACK TO c; COMMIT;""")
    assert ids(assemble(streamed(stream))) == [*range(1, 1001), *range(5001, 6001)]


def test_a_rollback_of_changes_that_were_spilled_first(source, stream):
    """A reader that starts in the middle finds them on disk. The server reports no such abort."""
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 1)}; SAVEPOINT s; {rows(2, 9000)}")
        source.execute("INSERT INTO other VALUES (0)")
        stream.read()
        writer.execute(f"SAVEPOINT inner_one; {BALLAST}; ROLLBACK TO s; COMMIT")
    assert ids(assemble(streamed(stream))) == [1]


def test_a_rewrite_is_streamed(source, stream):
    source.execute(rows(1, 3000))
    stream.read()
    source.execute("ALTER TABLE t ALTER id TYPE bigint USING -id")
    records = assemble(streamed(stream))
    assert ops(records)[:3] == ["begin", "ddl", "rewrite"]
    assert ids(records) == list(range(-1, -3001, -1))


def test_a_rewrite_of_partitions_is_streamed(source, stream):
    source.execute("INSERT INTO p SELECT n % 2 + 1, n FROM generate_series(1, 3000) AS n")
    stream.read()
    source.execute("ALTER TABLE p ALTER v TYPE bigint")
    assert [change["values"] for change in changes(assemble(streamed(stream)))] == ["rewrite"]


def test_others_do_not_see_an_open_transactions_changes(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {RENAME}; {BALLAST}")
        source.execute(rows(1, 1))
        writer.execute(f"INSERT INTO t VALUES (2, 'blue'); {BALLAST}; COMMIT")
    source.execute(rows(3, 3))
    moods = [row["new"]["m"] for row in assemble(streamed(stream)) if row["op"] == "insert"]
    assert moods == ["sad", "blue", "blue"]


@pytest.mark.parametrize(
    "change", [RENAME, "ALTER TYPE mood RENAME TO feeling", "ALTER SCHEMA public RENAME TO b"]
)
def test_a_block_that_a_commit_sets_off_shows_that_transaction_nothing(source, stream, change):
    """The server streams a spilled transaction when it is given the snapshot of that commit."""
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 3000)}")
        source.execute("INSERT INTO other VALUES (0)")
        stream.read()
        source.execute(f"{rows(0, 0)}; {change}")
        assert meaning(assemble(stream.peek(streaming=True))) == meaning(stream.peek())


@pytest.mark.parametrize(
    "use",
    [
        "ALTER TABLE t ADD p pair; INSERT INTO t (id, p) VALUES (1, (1, 2))",
        "ALTER TABLE t ADD p pair DEFAULT '(1,2)'",
        "ALTER TABLE t ADD n int DEFAULT ('(1,2)'::pair).a",
    ],
    ids=["value", "default", "expression"],
)
def test_a_block_does_not_wait_for_its_own_transaction(source, stream, use):
    with source.session() as writer:
        writer.execute(f"BEGIN; CREATE TYPE pair AS (a int, b int); {use}; {BALLAST}")
        source.execute("INSERT INTO other VALUES (0)")
        with pytest.raises(psycopg2.errors.LockNotAvailable):
            stream.read(streaming=True)
        assert ids(stream.peek(streaming=True)) == [0]
        writer.execute("COMMIT")
    recovers(stream)


def test_a_block_leaves_the_session_its_lock_timeout(source, stream):
    source.execute(rows(1, 3000))
    with source.session() as reader:
        reader.execute("BEGIN; SET lock_timeout = '7s'")
        peek = (
            "SELECT count(*) FROM pg_logical_slot_peek_changes(%s, NULL, NULL, 'streaming', 'on')"
        )
        reader.execute(f"{peek}; SHOW lock_timeout", [stream.slot])
        assert reader.fetchall() == [("7s",)]


def test_changes_to_other_tables_do_not_end_streaming(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 1000)}")
        source.execute("ALTER TABLE other ADD v int; CREATE TABLE more (id int); ANALYZE t")
        writer.execute(f"INSERT INTO other VALUES (0, 0); {rows(1001, 2000)}; COMMIT")
    assert len(ids(assemble(streamed(stream)))) == 2001


@pytest.mark.parametrize(
    ("write", "change"),
    [
        (rows(1, 1), "ALTER SCHEMA public RENAME TO b"),
        (rows(1, 1), RENAME),
        ("CREATE TABLE unseen AS SELECT 'sad'::mood", RENAME),
    ],
    ids=["schema", "label", "label of a new table"],
)
def test_a_rename_after_a_block_makes_it_retreat(source, stream, write, change):
    with source.session() as writer:
        writer.execute(f"BEGIN; {write}; {BALLAST}")
        source.execute(change)
        writer.execute("COMMIT")
    assert "Another transaction has changed the schema" in retreats(stream)


def test_a_rollback_of_a_schema_change_makes_it_retreat(source, stream):
    source.script(f"""BEGIN; SAVEPOINT s; ALTER TABLE t DROP note; {rows(1, 1000)}; ROLLBACK TO s;
                      {rows(1, 1)}; COMMIT;""")
    assert "rolled back to a savepoint" in retreats(stream)


def test_a_reader_that_starts_after_a_retreat_streams(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 1000)}")
        source.execute("ALTER TYPE mood RENAME TO feeling")
        writer.execute("COMMIT")
    retreats(stream)
    source.execute(rows(1001, 2000))
    streamed(stream)


@pytest.mark.parametrize(
    "change",
    [
        "GRANT USAGE ON SCHEMA public TO pg_monitor",
        "ALTER TABLE t ADD a int",
        "ALTER TABLE t DROP CONSTRAINT t_pkey",
        RENAME,
    ],
)
def test_a_change_that_is_rolled_back_and_made_again(source, stream, change):
    source.script(f"""BEGIN; SAVEPOINT s; {change}; ROLLBACK TO s; CREATE TEMP TABLE x (id int);
                      {rows(1, 3000)}; {change}; COMMIT; {rows(0, 0)};""")
    recovers(stream)


def test_a_block_that_is_cut_short_hides_no_other_transaction(source, stream):
    with source.session() as writer:
        writer.execute(f"BEGIN; {rows(1, 1)}; SAVEPOINT s; INSERT INTO p VALUES (1, 0)")
        source.execute("TRUNCATE other")
        writer.execute(f"{rows(2, 3000)}; ROLLBACK TO s; INSERT INTO other VALUES (1); COMMIT")
    recovers(stream)


def test_an_aborted_migration_whose_catalog_rows_are_vacuumed(source, stream):
    source.script("""BEGIN; CREATE TYPE pair AS (a int, b text); ALTER TABLE t ADD p pair;
                      INSERT INTO t (id, p) SELECT n, (n, 'b')::pair FROM generate_series(1, 999) n;
                      ROLLBACK; VACUUM;""")
    source.execute(rows(1, 1000))
    assert len(ids(assemble(streamed(stream)))) == 1000


@pytest.mark.parametrize("seed", SEEDS)
def test_random_transactions_that_overlap(source, seed):
    """Each is read by itself, so that one retreat does not hide the others."""
    stream_early(source)
    if seed % 2 and server_major() >= 16:
        each_change = "debug_logical_replication_streaming = immediate"
        source.execute(f"ALTER DATABASE {source.name} SET {each_change}")
    stream, random, journal = Stream(source), Random(seed), Journal()
    with source.session() as first, source.session() as second:
        outer, inner = (Application(cursor, journal, random, []) for cursor in (first, second))
        second.execute("SET lock_timeout = '10ms'")
        outer.set_up()

        def interrupt():
            first.execute(BALLAST)
            if random.random() < 0.2:
                journal.note("in a second session:")
                inner.transact()
                journal.note("in the first:")

        inner.after_statement = lambda: second.execute(BALLAST)
        outer.after_statement = interrupt
        for _ in range(25):
            outer.transact()

    whole, records = stream.peek(), []
    for end in [record["end_lsn"] for record in whole if record["op"] == "commit"]:
        try:
            records += stream.read(end, streaming=True)
        except psycopg2.Error as error:
            journal.note(f"read again after: {error}")
            records += stream.read(end, streaming=True)
    assert "streamed" in ops(records)
    assert meaning(of_tables(assemble(records))) == meaning(of_tables(whole)), str(journal)
