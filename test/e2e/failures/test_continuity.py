"""When source, slot and target no longer belong together, the run stops and names the way out."""

import shutil
import signal
import subprocess

import pytest

from harness.pipeline import FAILED, PAUSED
from harness.targets import PostgresTarget

SHOP = """CREATE TYPE size AS ENUM ('small', 'large');
          CREATE TABLE cups (gone int, id int PRIMARY KEY, s size);
          ALTER TABLE cups DROP gone;
          CREATE TABLE sales (amount int);
          INSERT INTO cups VALUES (1, 'small'), (2, 'large'); INSERT INTO sales VALUES (5)"""
SELL = "INSERT INTO sales VALUES (7)"


def assert_stops(pipeline, why):
    errors = pipeline.catch_up(expect=FAILED).stderr
    assert why in errors
    assert "driftline resync -c driftline.yaml --target main --all" in errors
    assert why in pipeline.status()["problem"]


def assert_recovers(pipeline):
    pipeline.command("resync", "--all")
    pipeline.assert_mirrored()
    pipeline.source.execute(f"{SELL}; UPDATE cups SET s = 'large'; ALTER TABLE cups ADD last int")
    pipeline.sync()
    pipeline.command("verify")


def test_a_dropped_slot(source, pipeline):
    source.execute(f"{SHOP}; CREATE TABLE old (id int); CREATE TABLE named (id int)")
    pipeline.sync()
    source.drop_slots()
    source.execute("""DELETE FROM cups WHERE id = 2; ALTER TABLE cups ADD price int DEFAULT 3;
                      ALTER TYPE size RENAME VALUE 'small' TO 'short'; DROP TABLE old;
                      ALTER TABLE named RENAME TO renamed; CREATE TABLE new AS SELECT 1 AS id""")
    assert_stops(pipeline, "slot is lost")
    for command in ("verify", "resync"):
        assert "--all" in pipeline.command(command, expect=FAILED).stderr
    assert_recovers(pipeline)


def test_changes_missed_with_the_slot_go_through_the_strategies(source, target, make_pipeline):
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.sync()
    source.drop_slots()
    source.execute("ALTER TABLE cups DROP s; DELETE FROM cups WHERE id = 2")

    pipeline.command("resync", "--all", expect=PAUSED)
    pipeline.resume(drop_column="keep")
    pipeline.catch_up()
    assert target.rows("cups") == [(1, "small")]


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_slot_invalidated_during_a_pause(make_cluster, make_source, make_pipeline, target):
    source = make_source(make_cluster(max_slot_wal_keep_size="1MB"))
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, {"preset": "follow", "truncate": "pause"})
    pipeline.sync()
    source.execute("TRUNCATE sales")
    pipeline.catch_up(expect=PAUSED)
    source.script(f"{SELL}; SELECT pg_switch_wal();" * 3 + "CHECKPOINT")

    assert_stops(pipeline, "removed WAL")
    assert_recovers(pipeline)


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize("point", ["slot-created", "snapshot-taken", "table-loaded"])
def test_a_killed_recovery_is_finished_by_the_next_run(source, pipeline, point):
    source.execute(SHOP)
    pipeline.sync()
    source.drop_slots()
    source.execute(SELL)
    pipeline.command("resync", "--all", expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": point})
    source.execute(SELL)
    pipeline.sync()


def back_up(target, make_target):
    backup = make_target(target.engine)
    if isinstance(target, PostgresTarget):
        backup.database.script(target.database.client("pg_dump"))
    else:
        target.query(f"VACUUM INTO '{backup.path}'")
    return backup


def test_a_target_restored_from_an_older_backup(source, target, make_target, pipeline):
    source.execute(SHOP)
    pipeline.sync()
    backup = back_up(target, make_target)
    source.execute(f"{SELL}; ALTER TABLE cups ADD price int DEFAULT 3")
    pipeline.sync()

    pipeline.add_target("main", backup)
    assert_stops(pipeline, "target is older")
    assert_recovers(pipeline)


def test_an_emptied_target(source, make_target, engine, pipeline):
    source.execute(SHOP)
    pipeline.sync()
    pipeline.add_target("main", make_target(engine))
    assert_stops(pipeline, "has no state")
    assert_recovers(pipeline)


def point_at(pipeline, source):
    pipeline.source = source
    pipeline.config["source"]["url"] = source.url


def test_a_source_dumped_and_restored_beside_the_old_one(
    source, source_cluster, make_database, pipeline
):
    source.execute(SHOP)
    pipeline.sync()
    restored = make_database(source_cluster)
    restored.script(source.client("pg_dump"))
    restored.execute("DELETE FROM cups WHERE id = 1")

    point_at(pipeline, restored)
    assert_stops(pipeline, "different database")
    assert_recovers(pipeline)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_the_slot_of_another_pipeline_is_left_alone(
    source, make_source, make_pipeline, make_target, pipeline
):
    source.execute(SHOP)
    pipeline.sync()
    namesake = make_pipeline(make_source(), make_target("sqlite"), name=pipeline.config["name"])
    assert "belongs to a different" in namesake.command("resync", "--all", expect=FAILED).stderr
    source.execute(SELL)
    pipeline.sync()


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_source_that_goes_back_in_time(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster()
    source = make_source(cluster)
    source.execute(SHOP)
    pipeline = make_pipeline(source, target)
    data, saved = cluster.folder / "data", cluster.folder / "saved"

    def promote():
        (data / "standby.signal").touch()
        cluster.start()
        assert source.value("SELECT pg_promote()")

    def lose_a_transaction():
        cluster.stop()
        subprocess.run(["cp", "-a", data, saved], check=True)
        cluster.start()
        source.execute("INSERT INTO sales SELECT generate_series(1, 5000)")
        pipeline.sync()
        cluster.crash()
        shutil.rmtree(data)
        saved.rename(data)

    def write_past_the_target():
        source.execute("INSERT INTO sales SELECT -generate_series(1, 20000)")

    # A failover that loses nothing is no break.
    pipeline.sync()
    cluster.stop()
    promote()
    source.execute(SELL)
    pipeline.sync()

    lose_a_transaction()
    promote()
    write_past_the_target()
    assert_stops(pipeline, "source is older")
    pipeline.command("resync", "--all")

    # Files that are put back keep their timeline.
    lose_a_transaction()
    cluster.start()
    assert_stops(pipeline, "source is older")
    write_past_the_target()
    assert_stops(pipeline, "source is older")
    assert_recovers(pipeline)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_slots_fail_over_where_the_server_can(installation, source, pipeline):
    pipeline.catch_up()
    flag = """SELECT to_jsonb(s) -> 'failover' FROM pg_replication_slots s
              WHERE database = current_database()"""
    assert source.value(flag) is (True if installation.major >= 17 else None)
