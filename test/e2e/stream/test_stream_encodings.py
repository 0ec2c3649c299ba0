"""Text is the same text in the stream, whatever the database's encoding."""

import json

import psycopg2
import pytest
from psycopg2.extras import LogicalReplicationConnection

from harness.stream import Stream, parse


def in_encoding(make_source, encoding):
    return make_source(options=f"ENCODING '{encoding}' LOCALE 'C'")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("UTF8", "é结😀"),
        ("LATIN1", "éÿ"),
        ("WIN1251", "я€"),
        ("EUC_JP", "日本"),
        ("SQL_ASCII", "é😀"),
    ],
)
def test_names_and_values_arrive_as_the_same_text(make_source, encoding, text):
    source = in_encoding(make_source, encoding)
    stream = Stream(source)
    source.execute(f"""CREATE TABLE "{text}" ("{text}" text DEFAULT '{text}');
                       INSERT INTO "{text}" VALUES (repeat('a\\"{text}', 5000));
                       CREATE TABLE other ()""")
    value = f'a\\"{text}' * 5000
    pattern = rf"public\.{text[0]}.{{{len(text) - 1}}}"

    _, ddl, row, _ = records = stream.peek(include=pattern)
    assert ddl["description"]["columns"][0]["default"]["value"] == text
    assert (row["table"], row["new"]) == (text, {text: value})
    (table,) = source.query("SELECT driftline_describe(%s)", ddl["oid"])[0]
    assert json.loads(table)["description"] == ddl["description"]
    assert parse(stream.receive(include=pattern)) == records

    source.execute(f'INSERT INTO "{text}" SELECT * FROM "{text}"')
    assert value.encode() in b"".join(stream.read_compact())


@pytest.mark.parametrize(
    ("encoding", "in_json", "in_compact"),
    [("SQL_ASCII", "a\x81b", b"a\x81b"), ("WIN1252", "a\ufffdb", b"a\xffb")],
)
def test_a_byte_that_is_no_character_does_not_stop_the_stream(
    make_source, encoding, in_json, in_compact
):
    source = in_encoding(make_source, encoding)
    stream = Stream(source)
    source.execute(r"CREATE TABLE t AS SELECT E'a\x81b' AS v")
    assert stream.peek()[2]["new"] == {"v": in_json}
    assert in_compact in b"".join(stream.read_compact())


@pytest.mark.parametrize("snapshot", ["USE_SNAPSHOT", "EXPORT_SNAPSHOT"])
def test_a_new_slot_gives_its_snapshot(make_source, snapshot):
    source = in_encoding(make_source, "LATIN1")
    link = psycopg2.connect(source.url, connection_factory=LogicalReplicationConnection)
    cursor = link.cursor()
    if snapshot == "USE_SNAPSHOT":
        cursor.execute("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ")
    cursor.execute(f"CREATE_REPLICATION_SLOT {source.name} LOGICAL driftline {snapshot}")
    assert cursor.fetchone()[0] == source.name
    link.close()
