"""`apply` stops where its input lacks something, and only there."""

import json

import psycopg2
import pytest
from psycopg2.extras import LogicalReplicationConnection

from harness.pipeline import FAILED, OK, PAUSED
from harness.stream import Stream
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

TABLES = "CREATE TABLE lamps (id int PRIMARY KEY); CREATE TABLE other (id int)"


def apply(pipeline, text, *words, expect=OK):
    (pipeline.path.parent / "in.jsonl").write_text(text, encoding="utf-8")
    return pipeline.command("apply", "in.jsonl", *words, expect=expect).stderr


def insert(stream, *ids):
    """What one run of pg_recvlogical prints, amid transactions that it is not sent."""
    for each in ids:
        stream.database.script(
            f"""INSERT INTO other VALUES (0); INSERT INTO lamps VALUES ({each}), ({-each});
                INSERT INTO other VALUES (0)"""
        )
    return stream.receive(include=r"public\.lamps")


def test_what_a_pipe_has_lost_is_missed(source, stream, pipeline, target):
    source.execute(TABLES)
    apply(pipeline, insert(stream, 1))

    # Neither what was filtered nor what someone else has peeked at is a gap.
    source.execute("INSERT INTO other VALUES (0)")
    assert stream.peek()
    assert insert(stream) == ""
    apply(pipeline, insert(stream, 2, 3))

    lost, later = insert(stream, 4), insert(stream, 5)
    assert "has a gap" in apply(pipeline, later, expect=FAILED)
    assert len(target.rows("lamps")) == 6
    apply(pipeline, lost + later)
    assert len(target.rows("lamps")) == 10

    insert(stream, 6)
    assert "has a gap" in apply(pipeline, insert(stream, 7), "--accept-gap")
    apply(pipeline, insert(stream, 8))
    assert len(target.rows("lamps")) == 14


def test_a_missing_line_is_missed(source, stream, pipeline, target):
    source.execute(TABLES)
    text = insert(stream, 1)
    cut = "".join(line for line in text.splitlines(keepends=True) if '"id":-1' not in line)
    assert "lacks 1 of its records" in apply(pipeline, cut, expect=FAILED)
    apply(pipeline, text)
    assert target.rows("lamps") == [(-1,), (1,)]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN1252"])
def test_a_character_that_json_lacks_is_missed(make_source, make_pipeline, target, encoding):
    source = make_source(options=f"ENCODING '{encoding}' LOCALE 'C'")
    stream, pipeline = Stream(source), make_pipeline(source, target)
    source.script(r"CREATE TABLE t AS SELECT 'é' AS v; INSERT INTO t VALUES (E'\x81')")
    text = stream.receive()
    assert "Unicode lacks" in apply(pipeline, text, expect=FAILED)
    assert target.rows("t") == [("é",)]
    apply(pipeline, text, "--accept-gap")
    assert len(target.rows("t")) == 2


def test_a_table_that_is_older_than_the_stream(source, make_target, make_pipeline, engine):
    source.execute(TABLES + "; INSERT INTO lamps VALUES (9)")
    text = insert(Stream(source), 1)
    wary, willing = make_target(engine), make_target(engine)
    assert "partial_table" in apply(make_pipeline(source, wary), text, expect=PAUSED)
    apply(make_pipeline(source, willing), text, "--accept-gap")
    assert (wary.tables(), willing.rows("lamps")) == ({}, [(-1,), (1,)])


def test_a_slot_that_is_younger_than_the_target(source, pipeline):
    source.execute(TABLES)
    pipeline.catch_up()
    source.execute("INSERT INTO lamps VALUES (9)")
    assert "has a gap" in apply(pipeline, insert(Stream(source), 1), expect=FAILED)


def test_the_slot_remembers_through_a_long_stream(source, stream, pipeline):
    source.execute(TABLES)
    source.execute(
        "CREATE PROCEDURE fill() LANGUAGE plpgsql AS "
        "'BEGIN FOR i IN 1..9000 LOOP INSERT INTO lamps VALUES (i); COMMIT; END LOOP; END'"
    )
    source.execute("CALL fill()")
    last = json.loads(stream.receive().splitlines()[-1])
    assert json.loads(insert(stream, 9001).splitlines()[0])["follows"] == last["end_lsn"]


@pytest.mark.slow
def test_streams_and_slots_of_the_release_go_on(released, make_source, make_pipeline, target):
    source = make_source(released.cluster)
    stream, pipeline = Stream(source), make_pipeline(source, target)
    source.execute(TABLES)
    saved = insert(stream, 1, 2)
    released.upgrade(pipeline)
    apply(pipeline, saved)
    apply(pipeline, insert(stream, 3))
    insert(stream, 4)
    assert "has a gap" in apply(pipeline, insert(stream, 5), expect=FAILED)
    assert len(target.rows("lamps")) == 6


@pytest.mark.slow
def test_a_line_without_end_is_refused(source, pipeline):
    errors = pipeline.command("apply", "/dev/zero", expect=FAILED).stderr
    assert 'line 1 of "/dev/zero" is longer than 1 GB' in errors


@pytest.mark.parametrize("thief", ["advance", "no_lsns", "compact"])
def test_what_another_reader_took_is_missed(source, stream, pipeline, target, thief):
    source.execute(TABLES)
    apply(pipeline, insert(stream, 1))
    source.execute("INSERT INTO lamps VALUES (2)")
    if thief == "advance":
        source.execute("SELECT pg_replication_slot_advance(%s, pg_current_wal_lsn())", stream.slot)
    elif thief == "no_lsns":
        stream.read(include_lsns=False)
    else:
        stream.read_compact()
    assert "has a gap" in apply(pipeline, insert(stream, 3), expect=FAILED)
    assert target.rows("lamps") == [(-1,), (1,)]


def test_a_copied_slot_remembers_what_was_sent(source, stream, pipeline):
    def go_on_with_a_copy():
        original, stream.slot = stream.slot, stream.slot + "c"
        source.execute("SELECT pg_copy_logical_replication_slot(%s, %s)", original, stream.slot)
        source.execute("SELECT pg_drop_replication_slot(%s)", original)

    source.execute(TABLES)
    apply(pipeline, insert(stream, 1))
    go_on_with_a_copy()
    apply(pipeline, insert(stream, 2))
    insert(stream, 3)
    go_on_with_a_copy()
    assert "has a gap" in apply(pipeline, insert(stream, 4), expect=FAILED)


def test_a_crash_neither_invents_nor_hides_a_gap(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster()
    source = make_source(cluster)
    stream, pipeline = Stream(source), make_pipeline(source, target)
    source.execute(TABLES)
    apply(pipeline, insert(stream, 1))
    cluster.crash()
    cluster.start()
    apply(pipeline, insert(stream, 2))

    # A power loss takes what was written after the last sync, and leaves zeros in its place.
    trail = cluster.folder / "data/pg_replslot" / stream.slot / "driftline"
    synced = trail.read_bytes()
    insert(stream, 3)
    trail.write_bytes(synced + bytes(8))
    assert "has a gap" in apply(pipeline, insert(stream, 4), expect=FAILED)


def test_a_reader_that_is_cut_off_leaves_a_true_trail(source, stream, pipeline):
    source.execute(TABLES)
    apply(pipeline, insert(stream, 1))
    reader = psycopg2.connect(source.url, connection_factory=LogicalReplicationConnection)
    reader.cursor().start_replication(stream.slot, options={"include": r"public\.lamps"})
    reader.close()
    active = "SELECT active FROM pg_replication_slots WHERE slot_name = %s"
    wait_until(lambda: not source.value(active, stream.slot), "the slot to be free")

    source.execute("INSERT INTO lamps VALUES (2)")
    source.execute("SELECT pg_replication_slot_advance(%s, pg_current_wal_lsn())", stream.slot)
    assert "has a gap" in apply(pipeline, insert(stream, 3), expect=FAILED)
