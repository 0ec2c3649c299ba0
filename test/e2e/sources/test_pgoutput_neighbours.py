"""Read mode pgoutput beside others: subscribers, forgers, more targets and its earlier self."""

import pytest

from harness.pipeline import FAILED
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY)"
PUBLISHED = "SELECT tablename::text FROM pg_publication_tables WHERE pubname = 'everything'"


def use_pgoutput(pipeline):
    pipeline.config["source"]["read_mode"] = "pgoutput"
    return pipeline


@pytest.mark.parametrize("subscribed", ["before", "after"])
def test_a_subscriber_of_all_tables(source, pipeline, target_cluster, make_database, subscribed):
    replica = make_database(target_cluster)
    source.execute(TABLE)
    replica.execute(TABLE)
    use_pgoutput(pipeline)
    if subscribed == "after":
        pipeline.sync()
    source.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    replica.execute("CREATE SUBSCRIPTION theirs CONNECTION %s PUBLICATION everything", source.url)
    try:
        pipeline.sync()
        source.script("ALTER TABLE t ALTER id SET DEFAULT 1; INSERT INTO t DEFAULT VALUES")
        pipeline.sync()
        wait_until(lambda: replica.query("TABLE t") == [(1,)], "the subscriber")
        assert source.query(PUBLISHED) == [("t",)]
    finally:
        replica.execute("DROP SUBSCRIPTION theirs")


def test_a_signal_comes_before_the_row_that_follows_it(source, pipeline):
    source.execute("""CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
                      CREATE TABLE leaf PARTITION OF t FOR VALUES FROM (0) TO (10)""")
    use_pgoutput(pipeline).sync()
    source.execute("""ALTER TABLE t DETACH PARTITION leaf; INSERT INTO leaf VALUES (15);
                      ALTER TABLE t ATTACH PARTITION leaf FOR VALUES FROM (0) TO (20)""")
    pipeline.sync()


def test_forged_and_replayed_signals_are_ignored(source_cluster, source, pipeline):
    source.execute(TABLE)
    use_pgoutput(pipeline).sync()
    source.execute("SELECT pg_create_logical_replication_slot('spy', 'pgoutput')")
    source.script("ALTER TABLE t ADD n int; ALTER TABLE t DROP n")
    messages = source.query("""
        SELECT substr(data, 15 + length('driftline.signal') + 1)
        FROM pg_logical_slot_get_binary_changes('spy', NULL, NULL, 'proto_version', '1',
            'publication_names', 'driftline_keyed', 'messages', 'true')
        WHERE position('driftline.signal' IN data) > 0""")
    genuine = bytes(messages[0][0])
    assert genuine[64:].startswith(b"{")
    oid = source.value("SELECT 't'::regclass::int")
    forged = b"0" * 64 + b'{"version": 1, "unsure": [%d]}' % oid

    stranger = source.as_role(source_cluster.create_role())
    for content in (genuine, forged, b"\xff"):
        for transactional in (True, False):
            emit = "SELECT pg_logical_emit_message(%s, 'driftline.signal', %s)"
            stranger.execute(emit, transactional, content)
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


@pytest.mark.parametrize(
    "tampering",
    [
        "SELECT nextval('driftline.key_1')",
        "ALTER TABLE driftline.signals DISABLE TRIGGER ALL",
        """ALTER PUBLICATION driftline_keyed SET (publish = 'insert');
           ALTER PUBLICATION driftline_keyed SET (publish = 'insert, update, delete, truncate')""",
    ],
)
def test_tampering_stops_a_running_applier(source, pipeline, tampering):
    source.execute(TABLE)
    run = use_pgoutput(pipeline).start()
    pipeline.wait_until_streaming(run)
    source.script(f"{tampering}; ALTER TABLE t ADD n int")
    assert "dropped or disabled" in run.wait(FAILED).stderr
    pipeline.command("resync", "--all")
    source.execute("ALTER TABLE t ADD m int")
    pipeline.sync()


def test_several_targets_install_it_at_once(source, make_target, make_pipeline, engine):
    source.execute("".join(f"CREATE TABLE t{i} (id int PRIMARY KEY);" for i in range(50)))
    pipeline = make_pipeline(source, {name: make_target(engine) for name in "abcd"})
    assert "could not" not in use_pgoutput(pipeline).catch_up().stderr
    source.execute("INSERT INTO t49 VALUES (1)")
    pipeline.sync()


@pytest.mark.slow
@pytest.mark.parametrize("upgrader", ["applier", "dba"])
def test_the_objects_of_the_release(released, make_source, make_pipeline, target, upgrader):
    source = make_source(released.cluster)
    role = released.cluster.create_role("REPLICATION")
    source.execute(f"{TABLE}; GRANT SELECT ON t TO {role}")
    pipeline = use_pgoutput(make_pipeline(source, target))
    pipeline.program = released.program
    if upgrader == "dba":
        pipeline.config["source"]["url"] = source.as_role(role).url
        source.script(pipeline.command("check", "--sql").stdout)
    pipeline.sync()
    source.script("ALTER TABLE t ADD a int DEFAULT 1; INSERT INTO t VALUES (1)")

    released.upgrade(pipeline)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    if upgrader == "dba":
        assert "--sql" in run.stderr
        source.script(pipeline.command("check", "--sql").stdout)
    source.script("ALTER TABLE t ADD b int DEFAULT 2; INSERT INTO t VALUES (2)")
    pipeline.wait_until_mirrored(run)
    run.stop()

    assert pipeline.status()["copies"] == 1
    source.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    assert source.query(PUBLISHED) == [("t",)]
    pipeline.command("drop", "--yes")
    assert source.value("SELECT to_regnamespace('driftline')") is None
