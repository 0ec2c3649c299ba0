"""What can happen to a Kafka target's topics, and values that a consumer would misread."""

import pytest
from confluent_kafka.admin import ConfigResource, NewPartitions

from harness.pipeline import FAILED, PAUSED
from harness.waiting import wait_until

pytestmark = pytest.mark.parametrize("engine", ["kafka"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 20)"


@pytest.fixture
def topic(target):
    return f"{target.prefix}.public.t"


def done(outcomes):
    (outcome,) = outcomes.values()
    return outcome.result()


def settings_of(target, topic):
    entries = done(target.topics.admin.describe_configs([ConfigResource("topic", topic)]))
    return {name: entry.value for name, entry in entries.items()}


def set_only(target, topic, settings):
    """All other settings of the topic go back to the broker's."""
    done(target.topics.admin.alter_configs([ConfigResource("topic", topic, settings)]))
    expected = {"retention.ms": "604800000", **settings}.items()
    wait_until(lambda: expected <= settings_of(target, topic).items(), "the settings")


def add_to_url(pipeline, settings):
    pipeline.config["targets"]["main"]["url"] += f"&{settings}"


def make_again(target, topic):
    target.topics.lose(topic)
    target.topics.create({topic: {}})


def test_added_partitions_move_no_key(source, target, pipeline, topic):
    add_to_url(pipeline, "partitions=2")
    source.execute(TABLE)
    pipeline.catch_up()
    done(target.topics.admin.create_partitions([NewPartitions(topic, 5)]))
    wait_until(lambda: target.topics.partitions()[topic] == 5, "the partitions")
    source.execute("UPDATE t SET v = 1")
    pipeline.catch_up()
    records = target.records("t")
    assert len(records) == 40
    assert len({(record.key, record.partition) for record in records}) == 20
    assert {record.partition for record in records} == {0, 1}


@pytest.mark.parametrize("when", ["stopped", "running"])
def test_a_topic_that_is_made_again_needs_a_copy(source, target, pipeline, topic, when):
    source.execute(f"{TABLE}; CREATE TABLE other (id int)")
    pipeline.sync()
    run = pipeline.start() if when == "running" else None
    source.execute("UPDATE t SET v = 1 WHERE id = 1")
    pipeline.wait_until_mirrored(run) if run else pipeline.sync()
    make_again(target, topic)
    source.execute("UPDATE t SET v = 2; UPDATE t SET v = 3")
    if run:
        assert "resync public.t" in run.wait(FAILED).stderr
    assert topic in pipeline.catch_up(expect=FAILED).stderr
    assert target.records("t") == []
    pipeline.command("resync", "public.t")
    pipeline.sync()


def test_lost_schema_changes_are_announced_again(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    make_again(target, target.prefix)
    assert "resync --all" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.sync()


def test_records_expire_only_on_request(source, target, pipeline, topic):
    source.execute(TABLE)
    pipeline.sync()
    assert settings_of(target, topic)["retention.ms"] == "-1"

    # This is how an earlier release left its topics.
    set_only(target, topic, {"max.message.bytes": "2000000"})
    pipeline.sync()
    wait_until(lambda: settings_of(target, topic)["retention.ms"] == "-1", "the setting")
    assert settings_of(target, topic)["max.message.bytes"] == "2000000"

    set_only(target, topic, {"retention.ms": "3600000"})
    assert "retention=topic" in pipeline.catch_up(expect=FAILED).stderr
    add_to_url(pipeline, "retention=topic")
    pipeline.sync()
    assert settings_of(target, topic)["retention.ms"] == "3600000"


def test_too_few_brokers_are_waited_for(source, pipeline):
    """To a new topic, a cluster in a rolling restart is one with too few brokers."""
    source.execute(TABLE)
    pipeline.sync()
    url = pipeline.config["targets"]["main"]["url"]
    add_to_url(pipeline, "replication_factor=2")
    source.execute("CREATE TABLE u (id int)")
    with pipeline.start() as run:
        run.wait_until(lambda: "try again" in run.stderr or "resume" in run.stderr, "the refusal")
        assert pipeline.status()["state"] != "paused"
    pipeline.config["targets"]["main"]["url"] = url
    pipeline.sync()


@pytest.mark.parametrize(
    ("kind", "rule", "first", "second"),
    [("numeric", {"replace": {"NaN": "0"}}, "0", "NaN"), ("text", "numeric(5,2)", "5", "5.0")],
)
def test_a_type_rule_gives_no_two_rows_one_key(
    source, target, make_pipeline, *, kind, rule, first, second
):
    pipeline = make_pipeline(source, target, types={kind: rule})
    source.execute(f"CREATE TABLE t (id {kind} PRIMARY KEY); INSERT INTO t VALUES ('{first}')")
    pipeline.catch_up()
    source.execute(f"INSERT INTO t VALUES ('{second}')")
    assert "key of another row" in pipeline.catch_up(expect=PAUSED).stderr
    assert len(target.records("t")) == 1


def test_a_float_that_is_no_number_pauses(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, f float8)")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (1, 'NaN'), (2, '-Infinity')")
    assert "not a finite number" in pipeline.catch_up(expect=PAUSED).stderr
    pipeline.config["types"] = {"double precision": "text"}
    pipeline.command("resync", "public.t")
    assert [r.payload["after"]["f"] for r in target.records("t")] == ["NaN", "-Infinity"]


def test_an_unchanged_value_is_never_sent_as_null(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v int, big float8[]);
           INSERT INTO t SELECT 1, 1, array_agg(random()) FROM generate_series(1, 3000)"""
    )
    pipeline.sync()
    source.execute("UPDATE t SET v = 2")
    assert "REPLICA IDENTITY FULL" in pipeline.catch_up(expect=PAUSED).stderr
    assert len(target.records("t")) == 1

    add_to_url(pipeline, "unchanged=header")
    pipeline.resume()
    pipeline.sync()
    assert target.records("t")[-1].headers["__driftline.unchanged"] == b'["big"]'

    source.execute("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET v = 3")
    pipeline.config["targets"]["main"]["url"] = target.url
    pipeline.sync()


@pytest.mark.slow
def test_a_silent_broker_is_noticed(source, pipeline, server_of):
    source.execute(TABLE)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    with server_of("kafka").frozen():
        source.execute("UPDATE t SET v = 1")
        run.wait_until(lambda: "will try again" in run.stderr, "the applier to notice", timeout=40)
    pipeline.wait_until_mirrored(run, timeout=120)
