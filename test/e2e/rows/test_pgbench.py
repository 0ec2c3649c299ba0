"""A busy source is copied, migrated and followed, to several targets at once."""

import subprocess

import pytest

from harness.waiting import wait_until

MIGRATIONS = [
    "ALTER TABLE pgbench_accounts ADD opened timestamptz NOT NULL DEFAULT now()",
    "ALTER TABLE pgbench_accounts RENAME filler TO remarks",
    "ALTER TABLE pgbench_accounts ALTER abalance TYPE bigint",
    "ALTER TABLE pgbench_tellers ADD badge uuid DEFAULT gen_random_uuid()",
    "ALTER TABLE pgbench_accounts DROP remarks",
    "ALTER TABLE pgbench_history DROP filler",
]

# Each transaction adds one amount to all four, so they agree whenever whole transactions show.
TOTALS = """SELECT (SELECT sum(abalance) FROM pgbench_accounts),
                   (SELECT sum(tbalance) FROM pgbench_tellers),
                   (SELECT sum(bbalance) FROM pgbench_branches),
                   (SELECT sum(delta) FROM pgbench_history)"""


def transactions(database):
    return database.query("SELECT count(*) FROM pgbench_history")[0][0]


@pytest.fixture
def load(source, cleanup):
    source.client("pgbench", "--initialize", "--quiet")
    command = source.client_command("pgbench", "--no-vacuum", "--client=3", "--rate=300", "-T600")
    pgbench = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    cleanup.callback(pgbench.kill)
    wait_until(lambda: transactions(source) > 0, "pgbench to start")
    return pgbench


def test_targets_end_equal_and_show_only_whole_transactions(
    source, load, make_target, make_pipeline
):
    targets = {engine: make_target(engine) for engine in ("postgres", "sqlite")}
    pipeline = make_pipeline(source, targets)
    pipeline.catch_up()

    with pipeline.start() as run:
        for migration in MIGRATIONS:
            source.execute(migration)
            goal = transactions(source) + 100
            for target in targets.values():
                run.wait_until(lambda: transactions(target) >= goal, migration)  # noqa: B023
                (totals,) = target.query(TOTALS)
                assert len(set(totals)) == 1, f"part of a transaction shows in {target.engine}"
        assert load.poll() is None
        load.terminate()
        assert "abort" not in load.stderr.read()

    pipeline.sync()
    assert [pipeline.status(name)["copies"] for name in targets] == [4, 4]


@pytest.mark.slow
def test_migrations_during_the_initial_copy(source, load, pipeline):
    slots = "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
    with pipeline.start() as run:
        run.wait_until(lambda: source.query(slots), "the slot")
        for migration in MIGRATIONS:
            source.execute(migration)
        assert load.poll() is None
        load.terminate()
        assert "abort" not in load.stderr.read()
        pipeline.wait_until_mirrored(run)
