"""What `check` says of a principal's rights. The shared broker has Kafka's StandardAuthorizer."""

import json
import re
import time
from urllib.parse import quote

import pytest
from confluent_kafka.admin import ConfigResource

from harness.kafka import LIMITED_USER, PASSWORD
from harness.kafka_acls import kafka_acls
from harness.kafka_topics import Topics
from harness.pipeline import FAILED, OK

pytestmark = pytest.mark.parametrize("engine", ["kafka"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"
LATER = "the topics of tables that the source gets later"
FOR_EVER = {"retention.ms": "-1"}


class Principal:
    """The pipeline's, which starts with no rights."""

    def __init__(self, server, target, pipeline):
        self.server, self.target, self.pipeline = server, target, pipeline
        self.changes, self.table = target.prefix, f"{target.prefix}.public.t"
        self.state = f"{target.prefix}-{pipeline.status()['slot']}"
        self.url = (
            f"kafka://{server.secure_address}/{target.prefix}?security.protocol=sasl_ssl"
            f"&ssl.ca.location={server.certificate}&sasl.mechanism=PLAIN"
            f"&sasl.username={LIMITED_USER}&sasl.password={quote(PASSWORD)}"
        )
        pipeline.config["targets"]["main"]["url"] = self.url

    def grant(self, operations, *topics, kind="--topic"):
        words = " ".join(f"--operation {operation}" for operation in operations.split())
        for topic in topics:
            pattern = "prefixed" if topic.endswith(".") else "literal"
            kafka_acls(
                self.server.address,
                f"--add --allow-principal User:{LIMITED_USER} {words} {kind} {topic}"
                f" --resource-pattern-type {pattern}",
            )

    def grant_all(self):
        self.grant("Create Read Write DescribeConfigs", self.state, f"{self.changes}.")
        self.grant("Create Write DescribeConfigs", self.changes)
        self.grant("Write", self.state, kind="--transactional-id")

    def create(self, settings):
        self.target.topics.create(settings)

    def check(self, expect):
        report = json.loads(self.pipeline.command("check", "--json", expect=expect).stdout)
        return [p for first in report["targets"]["main"] for p in [first, *first.get("others", [])]]

    def cure(self, problems):
        for hint in {p.get("hint", "") for p in problems if p["severity"] != "note"}:
            if arguments := hint.partition("kafka-acls.sh")[2]:
                kafka_acls(self.server.address, arguments)


@pytest.fixture
def principal(server_of, source, target, pipeline, make_source, make_target, make_pipeline):
    server = server_of("kafka")
    # Until some producer has had a transaction, `check` leaves transactional ids alone.
    if "__transaction_state" not in target.topics.partitions():
        make_pipeline(make_source(), make_target("kafka")).catch_up()
    source.execute(TABLE)
    return Principal(server, target, pipeline)


def lacking(problems, severity="error"):
    pattern = re.compile(rf'User:{LIMITED_USER} lacks (.*?) on (?:topic ")?(.*?)"?')
    found = (pattern.fullmatch(p["message"]) for p in problems if p["severity"] == severity)
    return {match[2]: match[1] for match in found if match}


def untested(problems):
    return [p["message"] for p in problems if "was not tested" in p["message"]]


def everything_stored(target):
    topics = target.contents()
    described = target.topics.admin.describe_configs([ConfigResource("topic", t) for t in topics])
    settings = {r.name: {k: v.value for k, v in f.result().items()} for r, f in described.items()}
    return settings, Topics(target.settings, "read_uncommitted").read(*topics)


def test_the_hints_take_a_principal_from_no_rights_to_a_run(principal, target, pipeline):
    problems = principal.check(FAILED)
    assert lacking(problems) == {
        principal.state: "Describe, Read, Write and DescribeConfigs",
        principal.changes: "Describe, Write and DescribeConfigs",
        principal.table: "Describe, Read, Write and DescribeConfigs",
        f'transactional id "{principal.state}': "Write",
    }
    assert lacking(problems, "warning") == {
        **dict.fromkeys([principal.state, principal.changes, principal.table], "Create"),
        LATER: "Describe, Read, Write, Create and DescribeConfigs",
    }
    assert "s3cret" not in pipeline.command("check", expect=FAILED).output

    principal.cure(problems)
    problems = principal.check(OK)
    assert {p["severity"] for p in problems} == {"note"}
    assert untested(problems) == [
        f'the right Read was not tested on topic "{principal.state}" and 1 more',
        f'the right Write was not tested on topic "{principal.state}" and 2 more',
    ]
    assert target.contents() == []
    pipeline.sync()
    assert untested(principal.check(OK)) == []


def test_a_missing_topic_needs_create(principal):
    principal.grant("Read Write DescribeConfigs", principal.state, principal.changes)
    principal.grant("Read Write DescribeConfigs", principal.table)
    principal.grant("Write", principal.state, kind="--transactional-id")
    principal.create({principal.changes: FOR_EVER})
    assert lacking(principal.check(FAILED)) == {
        principal.state: "Create",
        principal.table: "Create",
    }


def test_each_right_on_topics_that_exist(principal, target, pipeline):
    # The table's topic inherits a week's retention.
    state, changes, table = principal.state, principal.changes, principal.table
    principal.create({state: {"cleanup.policy": "compact"}, changes: FOR_EVER, table: {}})
    before = everything_stored(target)
    principal.grant("Describe", state, changes, table)
    principal.grant("Describe", state, kind="--transactional-id")
    problems = principal.check(FAILED)
    assert lacking(problems) == {
        state: "Read, Write and DescribeConfigs",
        changes: "DescribeConfigs",
        table: "Read and DescribeConfigs",
        f'transactional id "{state}': "Write",
    }
    assert lacking(problems, "note") == {changes: "Read"}
    assert untested(problems) == [f'the right Write was not tested on topic "{changes}" and 1 more']

    principal.cure(p for p in problems if p["severity"] == "error")
    problems = principal.check(FAILED)
    assert lacking(problems) == {changes: "Write", table: "Write and AlterConfigs"}

    principal.cure(p for p in problems if p["severity"] == "error")
    assert untested(principal.check(OK)) == []
    assert everything_stored(target) == before
    pipeline.sync()


def test_topics_that_keep_their_own_retention_need_no_right_to_settings(principal, pipeline):
    pipeline.config["targets"]["main"]["url"] += "&retention=topic"
    principal.create({principal.table: {}})
    principal.grant("Create Read Write DescribeConfigs", principal.state)
    principal.grant("Create Read Write", principal.changes, f"{principal.changes}.")
    principal.grant("Write", principal.state, kind="--transactional-id")
    assert {p["severity"] for p in principal.check(OK)} == {"note"}
    pipeline.sync()


def test_a_running_applier_is_not_fenced(principal, source, make_source, make_pipeline, target):
    pipeline = principal.pipeline
    principal.grant_all()
    # The same pipeline, but its source cannot tell that an applier is running.
    twin = make_pipeline(make_source(), target, name=pipeline.config["name"])
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        assert untested(principal.check(OK)) == [
            f'the right Write was not tested on transactional id "{principal.state}"'
        ]
        assert "transactional id" not in twin.command("check", expect=None).stdout
        source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_mirrored(run)
    assert not re.search("fenced|retry", run.stderr, re.IGNORECASE)


def test_the_hints_also_lead_to_a_run_through_a_buffer(
    principal, source, make_target, make_pipeline
):
    pipeline = make_pipeline(source, make_target("sqlite"), buffer=principal.url)
    report = json.loads(pipeline.command("check", "--json", expect=FAILED).stdout)
    assert lacking(report["buffer"]).keys() >= {principal.changes}
    principal.cure(report["buffer"])
    pipeline.command("check")
    pipeline.sync()
    pipeline.command("check")


@pytest.mark.slow
def test_a_thousand_tables(principal, source):
    principal.grant_all()
    source.execute(";".join(f"CREATE TABLE t{n} (id int PRIMARY KEY)" for n in range(1000)))
    topics = {f"{principal.table}{n}": FOR_EVER for n in range(0, 1000, 4)}
    principal.create({principal.state: {"cleanup.policy": "compact"}, **topics})
    started = time.monotonic()
    assert untested(principal.check(OK)) == [
        f'the right Read was not tested on topic "{principal.table}" and 750 more',
        f'the right Write was not tested on topic "{principal.changes}" and 751 more',
    ]
    assert time.monotonic() - started < 20
