"""`driftline run` as a service: it keeps up, lets the source free WAL, and stops when asked."""

import signal

import pytest

from harness.copies import start_slow_copy

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1)"


def test_changes_arrive_while_it_runs(source, pipeline):
    source.execute(LAMPS)
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        source.execute(
            "ALTER TABLE lamps ADD lit boolean DEFAULT true; INSERT INTO lamps VALUES (2)"
        )
        pipeline.wait_until_mirrored(run)
        status = pipeline.status()
        assert (status["pending"], status["copies"]) == ([], 1)


def test_status_before_the_first_run_creates_nothing(source, pipeline, target):
    source.execute(LAMPS)
    assert pipeline.status()["copies"] == 0
    assert target.tables() == {}
    assert not source.query("SELECT 1 FROM pg_replication_slots WHERE database = %s", source.name)


@pytest.mark.parametrize("busy", ["another_database", "an_unselected_table"])
def test_the_slot_advances_with_nothing_to_apply(source, make_source, pipeline, busy):
    source.execute(LAMPS)
    pipeline.config["tables"] = [{"match": r"public\.lamps"}]
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        writer = make_source() if busy == "another_database" else source
        writer.execute("CREATE TABLE noise AS SELECT generate_series(1, 10000)")
        written = source.value("SELECT pg_current_wal_lsn()")
        passed = """SELECT bool_and(confirmed_flush_lsn >= %s) FROM pg_replication_slots
                    WHERE database = current_database()"""
        run.wait_until(lambda: source.value(passed, written), "the slot to advance")

    # The target must know of that position too, or it would now look older than its slot.
    source.execute("INSERT INTO lamps VALUES (2)")
    pipeline.catch_up()
    assert pipeline.targets["main"].rows("lamps") == [(1,), (2,)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_stops_it_cleanly(source, pipeline, number):
    source.execute(LAMPS)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    run.stop(number, expect=0)
    assert "error" not in run.output

    source.execute("INSERT INTO lamps VALUES (2)")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_a_signal_stops_it_while_it_waits_to_create_the_slot(source, pipeline):
    source.execute(LAMPS)
    slots = "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
    with source.session() as writer:
        # A slot is not ready until every transaction that was writing has ended.
        writer.execute("BEGIN; INSERT INTO lamps VALUES (2)")
        run = pipeline.start()
        run.wait_until(lambda: source.query(slots), "the slot")
        run.stop(expect=0)
        writer.execute("COMMIT")
    pipeline.sync()


def test_a_signal_stops_it_during_the_copy(source, pipeline):
    source.execute("CREATE TABLE lamps AS SELECT n, md5(n::text) FROM generate_series(1, 30000) n")
    start_slow_copy(pipeline, "public.lamps", rate=100).stop(expect=0)
    assert pipeline.status()["awaiting_copy"] == ["public.lamps"]

    del pipeline.config["targets"]["main"]["copy_rate"]
    pipeline.sync()
