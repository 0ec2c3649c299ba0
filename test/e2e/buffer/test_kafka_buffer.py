"""One capture, and appliers that read what it has put into a topic."""

import json
import re
import signal

import pytest

from harness.buffer import configure
from harness.build import ROOT
from harness.pipeline import FAILED, OK, PAUSED, USAGE
from harness.waiting import wait_until
from harness.web import Web

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"
LEDGER = "CREATE TABLE ledger (n int, filler text)"
NOISE = "(SELECT string_agg(md5(n::text || i), '') FROM generate_series(1, {}) i)"


def status(pipeline, expect=OK):
    return json.loads(pipeline.command("status", "--json", expect=expect).stdout)


def slot_has_passed(source, position):
    query = "SELECT confirmed_flush_lsn >= %s FROM pg_replication_slots WHERE slot_name = %s"
    return source.value(query, position, f"driftline_{source.name}")


@pytest.mark.parametrize(
    "mode", ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json)]
)
def test_one_slot_feeds_every_target(source, pipeline, make_target, slots, mode):
    pipeline.config["source"]["read_mode"] = mode
    pipeline.add_target("other", make_target("sqlite"))
    source.execute(TABLE + "; CREATE TABLE gone (id int PRIMARY KEY)")
    pipeline.sync()
    source.execute("ALTER TABLE t ADD w int DEFAULT 7; INSERT INTO t VALUES (2, 'b', 8)")
    source.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1); DROP TABLE gone")
    pipeline.sync()
    source.execute("ALTER TABLE t RENAME v TO note; INSERT INTO u VALUES (2)")
    pipeline.sync()
    pipeline.command("verify")
    assert slots() == [f"driftline_{source.name}"]

    pipeline.command("drop", "--yes")
    assert slots() == []
    assert source.value("SELECT count(*) FROM pg_publication") == 0


def test_a_paused_target_costs_the_source_nothing(source, make_pipeline, topic, target):
    pipeline = make_pipeline(source, target, "pause", buffer=topic.url)
    source.execute(TABLE)
    pipeline.sync()
    run = pipeline.start()
    source.execute("ALTER TABLE t DROP v; INSERT INTO t SELECT generate_series(2, 1000)")
    run.wait_until(lambda: "the target is paused" in run.stderr, "the pause")
    source.execute("INSERT INTO t VALUES (0)")
    position = source.value("SELECT pg_current_wal_lsn()")
    run.wait_until(lambda: slot_has_passed(source, position), "the slot to advance")

    report = status(pipeline, PAUSED)
    paused = report["targets"]["main"]
    assert report["capture"]["state"] == "streaming"
    assert report["capture"]["lag_bytes"] < paused["lag_bytes"]
    assert 0 < 7 * 86400 - paused["retention_seconds"] + 1 < 600
    assert "wal" not in paused
    assert "the buffer covers it for" in pipeline.command("status", expect=PAUSED).stdout
    pipeline.resume(drop_column="drop")
    pipeline.wait_until_mirrored(run)


def test_standbys_take_over(source, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    active = []
    for role in ["--capture"], ["--target", "main"]:
        active.append(pipeline.start("run", *role))
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.wait_until_mirrored(active[0])
    standbys = [pipeline.start("run", "--capture"), pipeline.start("run", "--target", "main")]
    for number, (first, standby) in enumerate(zip(active, standbys, strict=True), start=3):
        standby.wait_until(lambda s=standby: "waiting as its standby" in s.stderr, "a standby")
        first.kill()
        source.execute("INSERT INTO t VALUES (%s)", number)
        pipeline.wait_until_mirrored(standby)
        assert "taking over" in standby.stderr
    for standby in standbys:
        standby.stop()


def test_the_capture_and_an_applier_run_apart(source, pipeline, target):
    source.execute(TABLE)
    pipeline.catch_up("--capture")
    assert target.contents() == []
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.catch_up("--capture")
    assert len(target.rows("t")) == 1

    # It applies what the buffer has, and then says why no more comes.
    source.execute("INSERT INTO t VALUES (3)")
    run = pipeline.start("run", "--target", "main")
    run.wait_until(lambda: "no capture is running" in run.stderr, "the complaint")
    assert len(target.rows("t")) == 2


def test_large_transactions_and_rows_survive_a_kill(source, pipeline):
    source.execute(LEDGER)
    pipeline.sync()
    applier = pipeline.start("run", "--target", "main")
    source.execute("INSERT INTO ledger VALUES (-1, 'before')")
    source.execute(
        f"""INSERT INTO ledger SELECT n, {NOISE.format(100_000)} FROM generate_series(0, 0) n;
            INSERT INTO ledger SELECT n, repeat('x', 1000) FROM generate_series(1, 50000) n"""
    )
    source.execute("INSERT INTO ledger VALUES (-2, 'after')")
    killer = {"DRIFTLINE_FAILPOINT": "buffer-partial"}
    pipeline.catch_up("--capture", expect=-signal.SIGKILL, env=killer)
    capture = pipeline.start("run", "--capture")
    count = "SELECT count(*), sum(n), sum(hashtext(filler)) FROM ledger"
    target = pipeline.targets["main"].database
    capture.wait_until(lambda: target.query(count) == source.query(count), "the rows")
    applier.stop()


def test_an_applier_finds_its_place_among_many_records(source, pipeline):
    source.execute(LEDGER)
    pipeline.sync()
    capture = pipeline.start("run", "--capture")
    for stretch in 30, 3, 0:
        for n in range(stretch):
            source.execute("INSERT INTO ledger VALUES (%s)", n)
            position = source.value("SELECT pg_current_wal_lsn()")
            wait_until(lambda p=position: slot_has_passed(source, p), "the capture")
        pipeline.catch_up("--target", "main")
        pipeline.assert_mirrored()
    capture.stop()


def expire(topic):
    """Has the broker remove every record that is there now."""
    configure(topic, {"retention.ms": "1"})
    wait_until(
        lambda: not type(topic)(topic.url).topics.read(topic.prefix), "the records to expire"
    )
    configure(topic, {})


@pytest.mark.parametrize("fate", ["expired", "deleted"])
def test_only_a_target_that_needed_lost_records_stops(source, pipeline, make_target, topic, fate):
    pipeline.add_target("late", make_target("sqlite"))
    source.execute(TABLE)
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.catch_up("--capture", "--target", "main")
    if fate == "expired":
        expire(topic)
    else:
        topic.topics.lose(topic.prefix)
    source.execute("INSERT INTO t VALUES (3)")
    assert "no longer has the changes" in pipeline.catch_up(expect=FAILED).stderr
    states = status(pipeline, FAILED)["targets"]
    assert [states[name]["state"] for name in ("main", "late")] == ["stopped", "failed"]
    assert len(pipeline.targets["late"].rows("t")) == 1

    pipeline.command("resync", "--all", "--target", "late")
    pipeline.sync()
    assert pipeline.status("main")["copies"] == 1


def test_a_lost_slot_stops_the_capture_and_then_each_target(source, pipeline, make_target):
    pipeline.add_target("other", make_target("sqlite"))
    source.execute(TABLE)
    pipeline.sync()
    source.drop_slots()
    source.execute("INSERT INTO t VALUES (2)")
    assert "cannot go on capturing" in pipeline.command("run", expect=FAILED).stderr
    assert status(pipeline, FAILED)["capture"]["state"] == "failed"

    pipeline.command("resync", "--all", "--target", "main")
    assert "its capture has begun anew" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all", "--target", "other")
    pipeline.sync()


def test_an_applier_waits_for_the_capture_to_have_its_rules(source, pipeline):
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    source.execute(TABLE + "; CREATE TABLE u (id int PRIMARY KEY)")
    pipeline.catch_up()
    capture = pipeline.start("run", "--capture")
    capture.wait_until(lambda: status(pipeline)["capture"]["running"], "the capture")
    pipeline.config["tables"] = [{"match": ".*"}]
    applier = pipeline.start("run", "--target", "main")
    applier.wait_until(lambda: "does not have this target's tables" in applier.stderr, "the cause")
    capture.send(signal.SIGHUP)
    source.execute("INSERT INTO u VALUES (1)")
    pipeline.wait_until_mirrored(applier)


def test_the_console_shows_the_capture_apart(source, pipeline):
    pipeline.config["listen"] = "127.0.0.1:0"
    source.execute(TABLE)
    pipeline.sync()
    capture = Web(pipeline.start("run", "--capture"))
    applier = Web(pipeline.start("run", "--target", "main"))
    applier.run.wait_until(lambda: "retention_seconds" in applier.metrics(), "the buffer's figures")
    assert applier.metrics()["retention_seconds"] > 6 * 86400
    assert "driftline_capture_lag_seconds{" in applier.request("/metrics").text
    assert "lag_bytes" in applier.target()["capture"]

    capture.run.wait_until(lambda: "wal" in capture.api("overview").json()["capture"], "the slot")
    capture.run.wait_until(
        lambda: capture.api("overview").json()["capture"]["state"] == "streaming", "the stream"
    )
    assert capture.api("overview").json()["targets"] == {}
    assert capture.request("/health").json()["capture"] == {"state": "streaming"}
    assert capture.metrics(None)["capture_active"] == 1
    capture.run.wait_until(lambda: "capture_lag_seconds" in capture.metrics(None), "its lag")
    documented = set(re.findall(r"`driftline_(capture_\w+)`", (ROOT / "docs/http.md").read_text()))
    assert documented == {name for name in capture.metrics(None) if name.startswith("capture_")}


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("unclean.leader.election.enable", "true"),
        ("cleanup.policy", "compact"),
        ("flush.messages", "1000"),
        ("max.message.bytes", "100000"),
    ],
)
def test_a_topic_that_could_lose_records_is_refused(source, pipeline, topic, setting, value):
    source.execute(TABLE)
    pipeline.sync()
    assert "one broker" in pipeline.command("check").stdout
    configure(topic, {setting: value})
    assert f"its {setting} is {value}" in pipeline.command("check", expect=FAILED).stdout
    assert f"--add-config {setting}=" in pipeline.catch_up(expect=FAILED).stderr


def test_a_topic_has_one_pipeline(source, pipeline, make_source, make_pipeline, make_target, topic):
    pipeline.sync()
    second = make_pipeline(make_source(), make_target("sqlite"), buffer=topic.url)
    assert "belongs to pipeline" in second.command("check", expect=FAILED).stdout
    assert "belongs to pipeline" in second.catch_up(expect=FAILED).stderr


def test_commands_that_only_look_start_nothing(source, pipeline, topic, slots):
    for command, expected in ("check", OK), ("status", OK), ("verify", FAILED):
        pipeline.command(command, expect=expected)
    assert (topic.contents(), slots()) == ([], [])


def test_the_buffer_is_not_also_a_target(pipeline, topic):
    pipeline.add_target("events", topic)
    assert "also a target's" in pipeline.command("check", expect=USAGE).stderr


def test_the_slot_goes_with_the_last_target_and_no_sooner(source, pipeline, make_target, slots):
    pipeline.add_target("other", make_target("sqlite"))
    source.execute(TABLE)
    pipeline.sync()
    # With no capture, the applier would let go of its target between attempts.
    capture = pipeline.start("run", "--capture")
    applier = pipeline.start("run", "--target", "main")
    source.execute("INSERT INTO t VALUES (2)")
    applier.wait_until(lambda: len(pipeline.targets["main"].rows("t")) == 2, "the applier")
    assert "another applier" in pipeline.command("drop", "--yes", expect=FAILED).stderr
    applier.stop()
    capture.stop()
    assert slots() == [f"driftline_{source.name}"]
    pipeline.command("drop", "--yes", "--target", "main")
    assert slots() == []


@pytest.mark.thorough
def test_a_standby_ends_well_after_a_cutover(source, make_pipeline, target, topic, slots):
    pipeline = make_pipeline(source, buffer=topic.url)
    pipeline.add_target("main", target, schema="full")
    source.execute(TABLE)
    pipeline.sync()
    runs = [pipeline.start("run", "--target", "main") for _ in range(2)]
    wait_until(lambda: any("standby" in run.stderr for run in runs), "a standby")
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.command("cutover", "--yes")
    pipeline.assert_mirrored()
    wait_until(lambda: None not in [run.returncode for run in runs], "the appliers to end")
    assert [run.returncode for run in runs] == [OK, OK]
    assert slots() == []


def test_a_slot_given_up_while_the_buffer_fails_is_made_up_for(source, pipeline, topic, slots):
    pipeline.config["source"]["max_retained_wal"] = "2MB"
    source.execute(TABLE)
    pipeline.sync()
    source.execute("UPDATE t SET v = 'b'; ALTER TABLE t ADD w int")
    source.execute("SELECT pg_logical_emit_message(true, 'other', repeat('x', 3000000))")
    configure(topic, {"cleanup.policy": "compact"})
    assert "gave up replication slot" in pipeline.command("run", "--capture", expect=FAILED).stderr
    assert slots() == []
    configure(topic, {})
    pipeline.sync()
    assert "slot_given_up" in [entry["event"] for entry in pipeline.status()["history"]]
