"""Large transactions, large values and many tables."""

import hashlib
import re
from pathlib import Path

import psycopg2
import pytest
from psycopg2.extras import LogicalReplicationConnection, StopReplication

from harness.stream import Stream, changes

pytestmark = pytest.mark.slow

MEGABYTE = 1 << 20


def follow(stream, take, **options):
    """Calls `take(payload, walsender's private bytes)` for each message, until it returns true."""
    link = psycopg2.connect(stream.database.url, connection_factory=LogicalReplicationConnection)
    status = Path(f"/proc/{link.get_backend_pid()}/status")

    def consume(message):
        private = int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]) * 1024
        if take(message.payload, private):
            raise StopReplication

    cursor = link.cursor()
    cursor.start_replication(stream.slot, options=options)
    with pytest.raises(StopReplication):
        cursor.consume_stream(consume)
    link.close()


def test_memory_does_not_grow_with_the_transaction(source, stream):
    source.execute(f"ALTER DATABASE {source.name} SET logical_decoding_work_mem = '1MB'")
    source.execute("""CREATE TABLE t AS SELECT n, n::numeric AS d, ARRAY[n] AS a
                      FROM generate_series(1, 200000) AS n;
                      ALTER TABLE t ALTER n TYPE bigint""")
    sizes, rows = [], []

    def take(payload, private):
        sizes.append(private)
        rows.append(payload.count(b'"op":"insert"'))
        return b'"op":"commit"' in payload

    follow(stream, take)
    assert sum(rows) == 400000
    assert max(sizes) - sizes[0] < 4 * MEGABYTE


@pytest.mark.parametrize("output", ["json", "compact"])
def test_a_200_megabyte_value_gets_through(source, stream, output):
    size = 200 * MEGABYTE
    source.execute("CREATE TABLE t AS SELECT repeat('0123456789abcdef', %s) AS v", size // 16)
    digests = []

    def take(payload, _):
        if len(payload) > size:
            start = payload.index(b"0123456789abcdef")
            digests.append(hashlib.sha256(payload[start : start + size]).hexdigest())
        return digests

    follow(stream, take, format=output)
    assert digests == [source.value("SELECT encode(sha256(v::bytea), 'hex') FROM t")]


def test_five_thousand_tables(source):
    source.execute("CREATE SCHEMA a")
    stream = Stream(source)
    source.execute("""DO $$ BEGIN FOR n IN 1..5000 LOOP
                        EXECUTE format('CREATE TABLE a.t%s (id int DEFAULT 1)', n);
                        IF n % 1000 = 0 THEN COMMIT; END IF;
                      END LOOP; END $$""")
    source.execute("ALTER SCHEMA a RENAME TO b")
    events = [change["event"] for change in changes(stream.read())]
    assert events == ["create_table"] * 5000 + ["rename_table"] * 5000
    assert source.value("SELECT count(*) FROM driftline_describe()") == 5000
