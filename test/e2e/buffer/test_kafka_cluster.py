"""Three targets behind one slot and three brokers. HISTORIES seeds run, from FIRST_SEED on."""

import os
import random
from contextlib import ExitStack
from functools import partial

import pytest

from harness.kafka import KafkaCluster
from harness.waiting import wait_until
from histories.applier import refuse_pause
from histories.choices import history as choices
from histories.fleet import LASTING_SLOTS, Fleet
from histories.journal import Journal
from histories.rich import history as rich

pytestmark = pytest.mark.thorough

FIRST_SEED = int(os.environ.get("FIRST_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("HISTORIES", "3")))
ENGINES = ["postgres", "sqlite", "mariadb"]
MB = 1024 * 1024
MEMORY_LIMIT = 256 * MB

# 8,192 characters of base64 each, from some place in the noise, so that they barely compress.
ROWS = 1024 * MB // 8192
NOISE_BYTES = 64 * MB
LARGE_TRANSACTION = f"""
SET statement_timeout = 0;
CREATE TEMP TABLE noise (bytes bytea);
ALTER TABLE noise ALTER bytes SET STORAGE EXTERNAL;
INSERT INTO noise VALUES (%s);
INSERT INTO scrolls
SELECT i, left(encode(substr(bytes, 1 + (i * 6151::bigint %% {NOISE_BYTES - 8192})::int, 6144),
                      'base64'), 8192)
FROM noise, generate_series(1, {ROWS}) i
"""


@pytest.fixture(scope="module")
def shared_cluster():
    with ExitStack() as stack:
        yield KafkaCluster(stack)


@pytest.fixture
def cluster(shared_cluster, cleanup):
    cleanup.callback(shared_cluster.delete_topics)
    cleanup.callback(shared_cluster.mend)
    return shared_cluster


@pytest.fixture
def pipeline(cluster, source, make_target, make_pipeline):
    """Its topic has the source's name."""
    targets = {engine: make_target(engine) for engine in ENGINES}
    return make_pipeline(source, targets, buffer=f"kafka://{cluster.address}/{source.name}")


def start_appliers(pipeline):
    return {name: pipeline.start("run", "--target", name) for name in pipeline.targets}


def large_transactions(pipeline, journal, seed, make_runner):
    """The other flavours' transactions each fit one Kafka record, and these take up to hundreds."""
    dice = random.Random(seed)
    runner = make_runner(pipeline, journal, seed, refuse_pause)
    with pipeline.source.session() as cursor:
        # With no key, a row that came twice would stay twice.
        journal.execute(cursor, "CREATE TABLE log (n int, body text)")
        journal.execute(cursor, "CREATE TABLE last (id int PRIMARY KEY, n int, body text)")
        runner.catch_up()
        for n in range(20):
            rows = f"generate_series(1, {dice.choice([1, 1, 100, 1000, 5000])}) i"
            journal.execute(
                cursor,
                f"""INSERT INTO log SELECT {n}, md5(i::text) FROM {rows};
                    INSERT INTO last SELECT i, {n}, repeat(md5((i + {n})::text), 256) FROM {rows}
                    ON CONFLICT (id) DO UPDATE SET n = excluded.n, body = excluded.body""",
            )
            runner.disturb()
            if n % 10 == 9:
                runner.catch_up()
                pipeline.assert_mirrored()
    return runner.faults


FLAVOURS = {"rich": rich.run, "choices": choices.run, "large": large_transactions}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_history(pipeline, cluster, flavour, seed):
    journal = Journal()
    try:
        faults = FLAVOURS[flavour](pipeline, journal, seed, partial(Fleet, cluster))
    except Exception as error:
        print(f"-- The history of seed {seed}\n{journal}\n-- End of the history")
        error.add_note(f"Again: FIRST_SEED={seed} HISTORIES=1, with -k {flavour}")
        raise
    print(f"survived: {dict(sorted(faults.items()))}")


def test_a_gigabyte_in_one_transaction_through_a_kill_of_the_capture(source, pipeline, cluster):
    source.execute("CREATE TABLE scrolls (id int PRIMARY KEY, body text)")
    pipeline.sync()
    first = pipeline.start("run", "--capture")
    active = "SELECT bool_or(active) FROM pg_replication_slots WHERE database = current_database()"
    first.wait_until(lambda: source.value(active), "the capture to start")
    runs = {"standby": pipeline.start("run", "--capture"), **start_appliers(pipeline)}
    source.execute(LARGE_TRANSACTION, random.Random(1).randbytes(NOISE_BYTES))

    stored = partial(cluster.leader(source.name).stored_bytes, source.name)
    first.wait_until(lambda: stored() > 300 * MB, "part of the transaction", timeout=600)
    peaks = {"capture": first.peak_memory}
    first.kill()
    assert stored() < 600 * MB

    def has_arrived(name):
        assert [str(run) for run in runs.values() if run.returncode is not None] == []
        ((count,),) = pipeline.targets[name].query("SELECT count(*) FROM scrolls")
        assert count in (0, ROWS)
        return count

    for name in pipeline.targets:
        wait_until(partial(has_arrived, name), f"the rows to reach {name}", timeout=900)
    peaks |= {name: run.peak_memory for name, run in runs.items()}
    print(f"{stored() // MB} MB in the topic; peaks in MB:", {k: v // MB for k, v in peaks.items()})
    assert all(0 < peak < MEMORY_LIMIT for peak in peaks.values())

    for start in range(0, ROWS, 8192):
        part = f"SELECT * FROM scrolls WHERE id > {start} AND id <= {start + 8192} ORDER BY id"
        wanted = source.query(part)
        assert [name for name, t in pipeline.targets.items() if t.query(part) != wanted] == []
    assert [pipeline.status(name)["copies"] for name in ENGINES] == [1, 1, 1]
    assert len(source.query(LASTING_SLOTS)) == 1


def test_a_row_far_larger_than_a_kafka_record(source, pipeline, cluster, cleanup):
    mariadb = pipeline.targets["mariadb"]
    mariadb.query(f"SET GLOBAL max_allowed_packet = {256 * MB}")
    cleanup.callback(mariadb.query, "SET GLOBAL max_allowed_packet = DEFAULT")
    noise = random.Random(2).randbytes
    source.execute("CREATE TABLE films (id int PRIMARY KEY, n int, body bytea)")
    pipeline.sync()
    runs = [pipeline.start("run", "--capture"), *start_appliers(pipeline).values()]
    source.execute(
        "INSERT INTO films VALUES (1, 0, 'before'), (2, 0, %s), (3, 0, 'after')", noise(20 * MB)
    )
    pipeline.wait_until_mirrored(runs[0], timeout=180)
    assert cluster.leader(source.name).stored_bytes(source.name) > 20 * MB

    # The old row comes too, and its pieces meet a change of leader.
    source.execute("ALTER TABLE films REPLICA IDENTITY FULL")
    source.execute("UPDATE films SET n = 1, body = %s WHERE id = 2", noise(20 * MB))
    leader = cluster.leader(source.name)
    before = leader.stored_bytes(source.name)
    source.execute("UPDATE films SET n = 2")
    runs[0].wait_until(lambda: leader.stored_bytes(source.name) > before + MB, "a first piece")
    leader.crash()
    pipeline.wait_until_mirrored(runs[0], timeout=180)
    assert [pipeline.status(name)["copies"] for name in ENGINES] == [1, 1, 1]
    for run in runs:
        run.stop()
