"""Each change is in its topic once and in order, whatever dies."""

import signal

import pytest

from harness.copies import kill_after
from harness.kafka_topics import Topics
from harness.pipeline import FAILED, PAUSED

pytestmark = pytest.mark.parametrize("engine", ["kafka"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int)"


def events(target, table="t"):
    payloads = [record.payload for record in target.records(table) if record.payload]
    return [(p["op"], (p["after"] or p["before"] or {}).get("id")) for p in payloads]


def insert(source, first, last):
    source.execute(f"INSERT INTO t SELECT generate_series({first}, {last})")
    return [("c", n) for n in range(first, last + 1)]


def kill_at(pipeline, point):
    process = pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": point})
    assert process.returncode == -signal.SIGKILL, process


def epochs(target):
    """Each start of the transactional producer writes the key `claim`."""
    (state,) = (name for name in target.contents() if "-driftline_" in name)
    return sum(record.key == b"claim" for record in target.topics.read(state))


def test_kills_lose_and_repeat_nothing(source, target, pipeline):
    pipeline.config["targets"]["main"]["url"] += "&transaction_bytes=100000"
    source.execute(TABLE)
    pipeline.catch_up()
    expected = []
    # The first commit of a run is its claim. A round's rows take about ten transactions.
    points = ["batch-written:2", "before-commit:3", "kafka-delivered:4", "after-commit:2"]
    for n, point in enumerate([*points, "kafka-delivered:1", "before-confirm"]):
        expected += insert(source, n * 400 + 1, n * 400 + 400)
        source.execute("UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET v = 2 WHERE id = 1")
        expected += [("u", 1), ("u", 1)]
        kill_at(pipeline, point)
        seen = events(target)
        assert seen == expected[: len(seen)]
        assert 0 < len(seen) < len(expected) or point == "before-confirm"
    pipeline.sync()
    assert events(target) == expected

    # So the kills did leave records behind, and only the transactions hide them.
    careless = Topics(target.settings, "read_uncommitted")
    assert len(careless.read(f"{target.prefix}.public.t")) > len(expected)


@pytest.mark.parametrize("has_key", [True, False])
def test_half_a_copy_goes_on_or_is_truncated(source, target, pipeline, has_key):
    source.execute(TABLE if has_key else "CREATE TABLE t (id int)")
    copied = [("r", n) for _, n in insert(source, 1, 200)]
    pipeline.catch_up(expect=-signal.SIGKILL, env=kill_after(3, rows=60))
    part = events(target)
    assert 0 < len(part) < 200
    pipeline.sync()
    assert events(target) == (copied if has_key else [*part, ("t", None), *copied])


def test_aborted_records_do_not_stand_in_the_way_of_their_table(source, target, pipeline):
    pipeline.catch_up()
    source.execute(f"{TABLE}; INSERT INTO t VALUES (1)")
    kill_at(pipeline, "before-commit")
    pipeline.sync()
    assert events(target) == [("c", 1)]


def test_nothing_else_fences_a_running_applier(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, "safe")
    source.execute(f"{TABLE}; INSERT INTO t VALUES (1)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)

    # While it is paused, nobody holds the slot.
    source.execute("ALTER TABLE t DROP v; INSERT INTO t VALUES (2)")
    run.wait_until(lambda: pipeline.status()["state"] == "paused", "the pause")
    assert "another applier is running" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.resume(drop_column="drop")
    pipeline.wait_until_mirrored(run)
    pipeline.command("resync", "public.t")
    run.stop()

    assert events(target) == [("r", 1), ("c", 2), ("t", None), ("r", 1), ("r", 2)]
    assert epochs(target) == 1
    assert "try again" not in run.stderr


def test_an_applier_that_lost_its_lock_is_fenced(source, target, pipeline):
    source.execute(TABLE)
    first = pipeline.start()
    pipeline.wait_until_mirrored(first)
    first.wait_until(lambda: pipeline.status()["state"] == "streaming", "the stream")
    expected = insert(source, 1, 2)
    pipeline.wait_until_mirrored(first)

    # It stands still with a transaction on its way to it, while the source gives it up.
    first.send(signal.SIGSTOP)
    expected += insert(source, 3, 4)
    sent = f"SELECT bool_and(sent_lsn >= '{source.value('SELECT pg_current_wal_lsn()')}')"
    first.wait_until(lambda: source.value(f"{sent} FROM pg_stat_replication"), "the rows")
    source.execute(
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND application_name LIKE 'driftline%'"""
    )
    pipeline.catch_up()
    first.send(signal.SIGCONT)
    expected += insert(source, 5, 6)
    pipeline.wait_until_mirrored(first)
    assert events(target) == expected


def test_the_broker_crashes(source, target, pipeline, server_of):
    source.execute(TABLE)
    pipeline.catch_up()
    run = pipeline.start()
    expected = insert(source, 1, 10)
    pipeline.wait_until_mirrored(run)

    server_of("kafka").crash()
    expected += insert(source, 11, 20)
    try:
        run.wait_until(lambda: "will try again" in run.stderr, "the applier to notice", timeout=40)
    finally:
        server_of("kafka").launch()
    pipeline.wait_until_mirrored(run, timeout=120)
    assert events(target) == expected


def test_a_record_that_is_too_large_pauses(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    pipeline.catch_up()
    url = pipeline.config["targets"]["main"]["url"]
    source.execute("INSERT INTO t VALUES (1, 'a'), (4711, repeat('x', 2000000)), (3, 'c')")

    # First the client refuses it, then the broker.
    for settings in ("", "&message.max.bytes=9000000&compression.type=none"):
        pipeline.config["targets"]["main"]["url"] = url + settings
        output = pipeline.start("run", "--until-caught-up").wait(PAUSED, timeout=40).output
        assert "4711" in output
        assert "max.message.bytes" in output
        assert events(target) == []
        pipeline.resume(*(["--skip-row"] if settings else []))
    pipeline.catch_up()
    assert events(target) == [("c", 1), ("c", 3)]
