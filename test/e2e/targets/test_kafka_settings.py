"""The URL of a Kafka target, its topics, and what rules do to its records."""

import json
from urllib.parse import quote

import pytest
from confluent_kafka import Producer

from harness.kafka import PASSWORD, USER
from harness.pipeline import FAILED, PAUSED, USAGE

pytestmark = pytest.mark.parametrize("engine", ["kafka"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"


def use_url(pipeline, url):
    pipeline.config["targets"]["main"]["url"] = url


def changes(target, table="t"):
    payloads = (record.payload for record in target.records(table))
    return [
        payload and (payload["op"], payload["before"], payload["after"]) for payload in payloads
    ]


def test_sasl_over_tls(source, target, pipeline, server_of):
    server = server_of("kafka")
    source.execute(TABLE)
    url = f"kafka://{server.secure_address}/{target.prefix}?security.protocol=sasl_ssl"
    url += f"&sasl.mechanism=PLAIN&sasl.username={USER}"
    trust = f"&ssl.ca.location={server.certificate}"

    use_url(pipeline, f"{url}{trust}&sasl.password=wr0ng")
    assert "Authentication failed" in pipeline.catch_up(expect=FAILED).stderr
    use_url(pipeline, f"{url}&sasl.password={quote(PASSWORD)}")
    assert "certificate verify failed" in pipeline.catch_up(expect=FAILED).stderr
    assert target.contents() == []

    use_url(pipeline, f"{url}{trust}&sasl.password={quote(PASSWORD)}&debug=all")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1
    printed = "".join(process.output for process in pipeline.processes)
    stored = repr(target.topics.read(*target.contents()))
    assert not [secret for secret in ("s3cret", "wr0ng") if secret in printed + stored]


def test_bad_urls(pipeline, server_of):
    address = server_of("kafka").address
    for url, complaint in {
        f"{address}": "needs a prefix",
        f"{address}/a b": "needs a prefix",
        "/p": "needs brokers",
        f"etl:s3cret@{address}/p": "sasl.username",
        f"{address}/p?sasl.password=x&s3cret=y": "unknown name for its setting number 2",
        f"{address}/p?security.protocol=s3cret": 'value of setting "security.protocol"',
        f"{address}/p?transactional.id=mine": "is driftline's to make",
        f"{address}/p?schemas=no": "true or false",
        f"{address}/p?partitions=0": "positive integer",
    }.items():
        use_url(pipeline, f"kafka://{url}")
        output = pipeline.catch_up(expect=USAGE).output
        assert complaint in output
        assert "s3cret" not in output


def test_bare_payloads_in_several_partitions(source, target, pipeline):
    use_url(pipeline, f"{target.url}&partitions=3&schemas=false&tombstones=false")
    source.execute("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE log (n int)")
    pipeline.catch_up()
    source.execute(
        """INSERT INTO t SELECT generate_series(1, 30); DELETE FROM t; TRUNCATE t;
           INSERT INTO log SELECT generate_series(1, 30)"""
    )
    pipeline.catch_up()

    records = target.records("t")
    for partition in range(3):
        *rows, last = (record for record in records if record.partition == partition)
        keys = [record.key for record in rows if record.document["op"] == "c"]
        assert keys
        assert [record.key for record in rows] == keys + keys
        assert (last.key, last.document["op"]) == (None, "t")
    assert b'{"id":7}' in [record.key for record in records]
    assert [r.document["after"]["n"] for r in target.records("log")] == list(range(1, 31))
    assert "tableChanges" in target.topics.read(target.prefix)[0].document


def test_masks_scripts_and_type_rules(source, target, make_pipeline):
    script = "function transform(r) if r.v ~= 'draft' then r.v = r.v:upper() return r end end"
    rule = {
        "match": r"public\.t",
        "target_table": "u",
        "columns": {"secret": {"mask": "constant", "value": "hidden"}},
        "transform": {"lua": script},
    }
    types = {"numeric": "text", "interval": "microduration"}
    pipeline = make_pipeline(source, target, tables=[rule], types=types)
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text, secret text, n numeric, i interval);
           ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (1, 'draft', 'pin', 'NaN', '1 day 1 second')"""
    )
    pipeline.catch_up()
    source.execute("UPDATE t SET v = 'a'; UPDATE t SET v = 'b'; UPDATE t SET v = 'draft'")
    pipeline.catch_up()

    a, b = ({"id": 1, "v": v, "secret": "hidden", "n": "NaN", "i": 86401000000} for v in "AB")
    assert changes(target, "u") == [("c", None, a), ("u", a, b), ("d", b, None), None]
    assert target.records("u")[0].payload["source"]["table"] == "t"


def test_schema_changes_and_source_facts(source, target, pipeline):
    source.execute(TABLE)
    pipeline.catch_up()
    before = source.value("SELECT pg_current_wal_insert_lsn() - '0/0'")
    xid = source.value(
        """ALTER TABLE t RENAME v TO w; ALTER TABLE t ADD n numeric(5,2) NOT NULL DEFAULT 7;
           INSERT INTO t VALUES (2); SELECT txid_current()"""
    )
    after = source.value("SELECT pg_current_wal_insert_lsn() - '0/0'")
    source.execute("DROP TABLE t")
    pipeline.catch_up()

    announced = target.topics.read(target.prefix)
    kinds = [(r.revision, r.payload["tableChanges"][0]["type"]) for r in announced]
    assert kinds == [(1, "CREATE"), (2, "ALTER"), (3, "ALTER"), (4, "DROP")]
    assert announced[1].payload["tableChanges"][0]["table"]["columns"][1]["previousName"] == "v"
    added = announced[2].payload["tableChanges"][0]["table"]["columns"][2]
    assert (added["typeExpression"], added["existingRowsValue"]) == ("numeric(5,2)", "7.00")

    records = target.records("t")
    assert [(r.revision, r.payload["op"]) for r in records] == [(1, "r"), (3, "c"), (3, "t")]
    for facts in (records[1].payload["source"], announced[2].payload["source"]):
        assert (facts["db"], facts["txId"]) == (source.name, xid)
        assert before < facts["lsn"] < after


def test_values_that_connect_cannot_hold_pause(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, a int[], ts timestamp)")
    pipeline.catch_up()
    for row, why in {
        "1, '{{1},{2}}', NULL": "more than one dimension",
        "2, '[0:1]={1,2}', NULL": "first index is not 1",
        "3, NULL, '294276-01-01'": "out of the field's range",
    }.items():
        source.execute(f"INSERT INTO t VALUES ({row})")
        assert why in pipeline.catch_up(expect=PAUSED).output
        pipeline.resume("--skip-row")
    pipeline.catch_up()
    assert changes(target) == []


def test_a_topic_with_other_records_is_in_the_way(source, target, pipeline):
    topic = f"{target.prefix}.public.t"
    target.topics.create({topic: {}})
    producer = Producer(target.settings)
    producer.produce(topic, json.dumps({"op": "theirs", "before": None, "after": None}))
    assert producer.flush(60) == 0
    source.execute(TABLE)
    pipeline.catch_up(expect=PAUSED)
    assert [pending["event"] for pending in pipeline.status()["pending"]] == ["in_the_way"]

    pipeline.resume(in_the_way="replace")
    pipeline.catch_up()
    assert [op for op, *_ in changes(target)] == ["theirs", "t", "r"]


def test_two_tables_never_share_a_topic(source, pipeline):
    source.execute('CREATE TABLE "a b" (id int)')
    pipeline.sync()
    source.execute("CREATE TABLE a_b (id int)")
    assert 'already that of table "public.a b"' in pipeline.catch_up(expect=PAUSED).output


def test_a_state_topic_must_be_compacted(target, pipeline):
    topic = f"{target.prefix}-{pipeline.status()['slot']}"
    target.topics.create({topic: {}})
    assert "cleanup.policy" in pipeline.catch_up(expect=FAILED).stderr


def test_what_a_topic_cannot_do(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    assert "cannot be read back as a table" in pipeline.command("verify", expect=FAILED).stderr
    assert "a topic cannot be renamed" in pipeline.command("strategies").stdout
