"""Kafka's records, against those of embedded Debezium and through Connect's own converter."""

import json
import subprocess
from urllib.parse import urlsplit

import pytest

from harness.kafka import FOLDER, debezium_settings, java
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["kafka"])

TOASTED = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"
VALUES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768"],
    "integer": ["2147483647"],
    "bigint": ["-9223372036854775808"],
    "oid": ["4294967295"],
    "real": ["1.5", "3"],
    "double precision": ["0.30000000000000004", "1e300"],
    "numeric(30,10)": ["-99999999999999999999.9999999999", "0", "0.0000000128", "-0.0000000128"],
    "numeric(5,0)": ["255", "-129"],
    "numeric": ["0.25", "-1234567890123456789012345678.89"],
    "money": ["-1234.50"],
    "text": ["", 'a\tb\r\n"c\\\x01\x1f', "naïve 数据 🦭"],
    "varchar(3)": ["äöü"],
    "character(5)": ["ab"],
    "bytea": ["", "\\x5c0a09ff"],
    "bit(1)": ["1"],
    "bit(10)": ["1000000011"],
    "date": ["2024-02-29", "1600-01-01"],
    "time": ["23:59:59.000001", "24:00:00"],
    "time(3)": ["01:02:03.456"],
    "timetz": ["01:02:03.5+00"],
    "timestamp": ["1969-12-31 23:59:59.999999", "infinity", "-infinity"],
    "timestamp(0)": ["2040-01-01 00:00"],
    "timestamptz": ["2025-10-26 02:30:00.5+02", "2025-01-01 00:00+00", "infinity"],
    "timestamptz(3)": ["2025-01-01 00:00:00.12+00"],
    "interval": ["1 year 2 mons 3 days 04:05:06.78", "-00:01:02.5", "0"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a":  1}'],
    "jsonb": ['{"n": 1.000000000000000000001}'],
    "xml": ["<a/>"],
    "inet": ["10.0.0.1/8"],
    "int4range": ["[1,5)"],
    "mood": ["up"],
    "integer[]": ["{}", "{1,NULL}"],
    "text[]": ['{a,"b c","NULL",NULL,"\\"\\\\",""}'],
    "numeric(5,2)[]": ["{1.50}"],
    "date[]": ["{2024-02-29}"],
}
TABLES = f"""
    CREATE TYPE mood AS ENUM ('up', 'down');
    CREATE TABLE types (id int PRIMARY KEY,
        {", ".join(f"c{n} {name}" for n, name in enumerate(VALUES))});
    CREATE TABLE t (b text, a int, must text NOT NULL, n int NOT NULL, v int, PRIMARY KEY (a, b));
    CREATE TABLE big (id int PRIMARY KEY, v int, words text, bytes bytea, numbers int[]);
    CREATE TABLE whole (id int PRIMARY KEY, v text); ALTER TABLE whole REPLICA IDENTITY FULL;
    CREATE TABLE "odd name" (line text);
    INSERT INTO t VALUES ('copied', 0, 'm', 1, NULL)"""
CHANGES = [
    "INSERT INTO t VALUES (E'\"é\\n\\x1f', 1, 'm', 2, 3), ('y', 2, 'm', 2, 3)",
    "UPDATE t SET v = 4 WHERE a = 1; UPDATE t SET v = 5 WHERE a = 1",
    "UPDATE t SET a = 3 WHERE a = 2",
    "DELETE FROM t WHERE a = 1",
    "TRUNCATE t",
    "ALTER TABLE t ADD extra bigint; INSERT INTO t VALUES ('z', 9, 'm', 1, 1, 1)",
    f"""INSERT INTO big SELECT 1, 0, {TOASTED}, {TOASTED}::bytea,
            array_agg(hashint4(n)) FROM generate_series(1, 3000) n""",
    "UPDATE big SET v = 1",
    "INSERT INTO whole VALUES (1, 'a'); UPDATE whole SET v = 'b'; DELETE FROM whole",
    """INSERT INTO "odd name" VALUES ('the end')""",
]
# Both say where and when, but Debezium by the row's own place in the WAL, and each by its clock.
OWN_SOURCE_FIELDS = ["version", "lsn", "sequence"]
TIMES = ["ts_ms", "ts_us", "ts_ns"]


def make_changes(source):
    with source.session() as session:
        rows = [(n, text) for n, texts in enumerate(VALUES.values()) for text in texts]
        for number, (column, text) in enumerate(rows):
            session.execute(f"INSERT INTO types (id, c{column}) VALUES (%s, %s)", (number, text))
    for sql in CHANGES:
        source.execute(sql)


def start_debezium(source, target, prefix, folder, cleanup):
    settings = debezium_settings(source, urlsplit(target.url).netloc, prefix) | {
        "slot.name": f"peer_{source.name}",
        # The two ways in which driftline is not as Debezium's defaults.
        "skipped.operations": "none",
        "interval.handling.mode": "string",
    }
    source.execute("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
    output, log = folder / "debezium.out", folder / "debezium.log"
    with output.open("wb") as out, log.open("wb") as err:
        command = java(FOLDER / "Peer.java", *(f"{k}={v}" for k, v in settings.items()))
        process = subprocess.Popen(command, stdout=out, stderr=err)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)

    def records_up_to(text):
        def arrived():
            assert process.poll() is None, log.read_text()[-4000:]
            return text in (lines := output.read_text("utf-8")) and lines.endswith("\n")

        wait_until(arrived, f"Debezium to send {text}", timeout=180)
        return [json.loads(line) for line in output.read_text("utf-8").split("\n")[:-1]]

    return records_up_to


def plain_schema(schema):
    """Without the labels of enums and the notes for people, which driftline leaves out."""
    if isinstance(schema, list):
        return [plain_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    is_enum = schema.get("name") == "io.debezium.data.Enum" and schema["field"] != "snapshot"
    left_out = ["doc", "parameters"] if is_enum else ["doc"]
    return {name: plain_schema(part) for name, part in schema.items() if name not in left_out}


def comparable(key, value, headers):
    moved = {name: json.loads(text) for name, text in headers.items() if name.endswith("key")}
    if value is None:
        return {"key": key, "headers": moved}
    document = json.loads(value)
    payload, source = document["payload"], document["payload"]["source"]
    for name in TIMES:
        payload[name] = type(payload[name])
    for name in OWN_SOURCE_FIELDS:
        source[name] = type(source[name])
    if payload["op"] == "r":
        source.update(dict.fromkeys([*TIMES, "txId"]), snapshot=source["snapshot"] != "false")
    return {"key": key, "headers": moved, "schema": plain_schema(document["schema"]), **payload}


def test_records_equal_those_of_debezium(source, target, pipeline, tmp_path, cleanup):
    source.execute(TABLES)
    records_up_to = start_debezium(source, target, target.prefix, tmp_path, cleanup)
    pipeline.catch_up()
    records_up_to("copied")
    make_changes(source)
    pipeline.sync()

    theirs = records_up_to("the end")
    topics = sorted({record["topic"] for record in theirs})
    assert topics == [name for name in target.contents() if "." in name]
    for topic in topics:
        expected = [
            comparable(record["key"], record["value"], record["headers"])
            for record in theirs
            if record["topic"] == topic
        ]
        # Keys are compared as text, since their bytes choose the partition.
        found = [
            comparable(record.key and record.key.decode(), record.value, record.headers)
            for record in target.topics.read(topic)
        ]
        assert found == expected, topic


def test_connects_converter_reads_every_record(source, target, pipeline):
    source.execute(TABLES)
    pipeline.catch_up()
    make_changes(source)
    source.execute("ALTER TABLE t ADD d int DEFAULT 7; DROP TABLE whole")
    pipeline.sync()

    records = target.topics.read(target.prefix, *(t for t in target.contents() if "." in t))
    sent = [part for record in records for part in (record.key, record.value) if part]
    done = subprocess.run(
        java(FOLDER / "Convert.java"), input=b"\n".join(sent), capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    assert len(sent) > 100
    assert list(map(json.loads, done.stdout.splitlines())) == list(map(json.loads, sent))
