"""Whatever dies, and whenever, nothing is lost and nothing is repeated."""

import re
import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from harness.build import ROOT
from harness.pipeline import FAILED, OK, PAUSED
from harness.proxy import Proxy
from harness.targets import PostgresTarget

# These two engines roll back everything, and so never use the journal. Only large tables use copy
# workers, and the conformance suite has those of held tables. Indexes and the trial have tests
# of their own.
FAILPOINTS = sorted(
    {
        name
        for path in ROOT.glob("applier/engine/**/*.c")
        for name in re.findall(r'failpoint\("([\w-]+)"\)', path.read_text())
    }
    - {"journalled", "slice-written", "hold", "release", "index-built", "trial-part-done"}
    - {"buffer-partial", "move-joined", "move-slot-copied", "replay-begun"}
)

# The ledger has no key, so a repeated row would show.
BANK = """CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text);
          CREATE TABLE ledger (amount int);
          INSERT INTO accounts SELECT n, 0, 'old' FROM generate_series(1, 100) n;
          INSERT INTO ledger VALUES (0)"""
DEPOSIT = "UPDATE accounts SET balance = balance + 1 WHERE id = 7; INSERT INTO ledger VALUES (1)"
BULK = "INSERT INTO ledger SELECT 0 FROM generate_series(1, 40000)"
IMBALANCE = "SELECT (SELECT sum(balance) FROM accounts) - (SELECT sum(amount) FROM ledger)"


def kill_until_through(pipeline, point, expect, check=lambda: None):
    """Kills runs ever later at the point, until one gets through. Returns how many died."""
    for kills in range(20):
        fuse = {"DRIFTLINE_FAILPOINT": f"{point}:{2**kills}"}
        run = pipeline.catch_up(expect=None, env=fuse)
        if run.returncode != -signal.SIGKILL:
            run.wait(expect)
            return kills
        check()
    raise AssertionError("no run got through")


@pytest.mark.parametrize("point", FAILPOINTS)
def test_kill_at_a_failure_point(source, target, make_pipeline, point):
    def only_whole_transactions():
        assert target.query(IMBALANCE) == [(0,)]

    source.execute(BANK)
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "pause"})
    kills = kill_until_through(pipeline, point, OK)
    source.script(f"""
        BEGIN; {DEPOSIT}; COMMIT;
        BEGIN; {DEPOSIT}; ALTER TABLE accounts ADD tag float8 DEFAULT random(); {DEPOSIT}; COMMIT;
        BEGIN; ALTER TABLE ledger ADD day int DEFAULT 1; CREATE TABLE fees AS SELECT 1 n; COMMIT;
        UPDATE fees SET n = 2;
        BEGIN; {DEPOSIT}; ALTER TABLE accounts DROP note; COMMIT;
        BEGIN; {DEPOSIT}; COMMIT;""")

    kills += kill_until_through(pipeline, point, PAUSED, only_whole_transactions)
    assert target.query("SELECT sum(amount) FROM ledger") == [(3,)]
    pipeline.resume(drop_column="drop")
    kills += kill_until_through(pipeline, point, OK, only_whole_transactions)

    assert kills > 0, "the scenario never reaches this point"
    pipeline.assert_mirrored()
    assert pipeline.status()["copies"] == 3
    slots = "SELECT count(*) FROM pg_replication_slots WHERE database = %s AND NOT temporary"
    assert source.value(slots, source.name) == 1


def test_immediate_stops_of_source_and_target(
    make_cluster, make_source, make_target, make_pipeline
):
    upstream, downstream = make_cluster(), make_cluster()
    source = make_source(upstream)
    source.execute(f"{BANK}; {BULK}")
    mirror = downstream.create_database()
    # Left at that, commits that the source has been told of would be lost.
    mirror.execute(f"ALTER DATABASE {mirror.name} SET synchronous_commit = off")
    targets = {"postgres": PostgresTarget(mirror), "sqlite": make_target("sqlite")}
    pipeline = make_pipeline(source, targets)

    with pipeline.start() as run:
        run.wait_until(targets["postgres"].tables, "the copy to begin")
        for number, cluster in enumerate([upstream, downstream] * 2):
            source.execute(f"{DEPOSIT}; ALTER TABLE accounts ADD c{number} int DEFAULT {number}")
            if number >= 2:
                pipeline.wait_until_mirrored(run)
            cluster.crash()
            cluster.start()
        source.execute(DEPOSIT)
        pipeline.wait_until_mirrored(run)
    assert [pipeline.status(name)["copies"] for name in targets] == [2, 2]


@pytest.mark.parametrize(
    ("engine", "side"), [("postgres", "source"), ("sqlite", "source"), ("postgres", "target")]
)
def test_a_connection_cut_in_mid_copy_and_mid_transaction(source, target, pipeline, cleanup, side):
    source.execute(f"{BANK}; {BULK}")
    end = pipeline.config["source"] if side == "source" else pipeline.config["targets"]["main"]
    proxy = cleanup.enter_context(Proxy(end["url"]))
    end["url"] = proxy.url

    proxy.cut_after(70_000)
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        proxy.cut_after(50_000)
        source.execute(f"{DEPOSIT}; {BULK}")
        pipeline.wait_until_mirrored(run)
        assert proxy.cuts == 2
    pipeline.sync()


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_commit_whose_reply_is_lost_is_not_repeated(source, target, pipeline, cleanup):
    source.execute(BANK)
    proxy = cleanup.enter_context(Proxy(target.url))
    pipeline.config["targets"]["main"]["url"] = proxy.url
    # The lock must hold up the deposit, and nothing that follows a copy.
    pipeline.sync()
    with pipeline.start() as run:
        pipeline.wait_until_streaming(run)
        with target.database.session() as holder:
            holder.execute("BEGIN; LOCK ledger")
            source.execute(DEPOSIT)
            run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the write")
            proxy.before(b"C\0\0\0\x0bCOMMIT", proxy.cut)
        run.wait_until(lambda: "lost the connection" in run.stderr, "the cut")
    assert target.rows("ledger") == [(0,), (1,)]
    pipeline.sync()


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_database_that_takes_no_connections_is_waited_for(
    source, target, target_cluster, pipeline
):
    source.execute(BANK)
    allow = f"ALTER DATABASE {target.database.name} ALLOW_CONNECTIONS "
    target_cluster.admin.execute(allow + "false")
    with pipeline.start() as run:
        run.wait_until(lambda: "will try again" in run.stderr, "a retry")
        target_cluster.admin.execute(allow + "true")
        pipeline.wait_until_mirrored(run)


def fill_disk(target, run):
    """Returns what makes room again. Mounting a small file system would need privileges."""
    if target.engine == "sqlite":
        before = resource.prlimit(run.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (200_000, before[1]))
        return lambda: resource.prlimit(run.pid, resource.RLIMIT_FSIZE, before)
    target.query("""CREATE FUNCTION is_full() RETURNS trigger LANGUAGE plpgsql
                        AS 'BEGIN RAISE disk_full; END';
                    CREATE TRIGGER is_full AFTER INSERT ON ledger EXECUTE FUNCTION is_full();
                    ALTER TABLE ledger ENABLE ALWAYS TRIGGER is_full""")
    return lambda: target.query("DROP TRIGGER is_full ON ledger")


def test_a_full_target_disk_is_waited_out(source, target, pipeline):
    source.execute(BANK)
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        make_room = fill_disk(target, run)
        source.execute(f"{DEPOSIT}; {BULK}")
        run.wait_until(lambda: "will try again" in run.stderr, "a retry")
        assert target.query("SELECT sum(balance) FROM accounts") == [(0,)]
        make_room()
        pipeline.wait_until_mirrored(run)


def test_a_second_applier_is_refused(source, make_target, make_pipeline):
    source.execute(BANK)
    pipeline = make_pipeline(source, {name: make_target(name) for name in ("postgres", "sqlite")})
    with pipeline.start() as first:
        pipeline.wait_until_mirrored(first)
        assert pipeline.catch_up(expect=FAILED).stderr.count("another applier is running") == 2
        source.execute(DEPOSIT)
        pipeline.wait_until_mirrored(first)
        assert "try again" not in first.stderr


def test_a_long_lock_at_the_target_troubles_neither_stream_nor_source(
    make_cluster, make_source, make_target, make_pipeline
):
    cluster = make_cluster(wal_sender_timeout="3s")
    source = make_source(cluster)
    source.execute(BANK)
    targets = {name: make_target(name) for name in ("postgres", "sqlite")}
    pipeline = make_pipeline(source, targets)
    answering = """SELECT count(*) FROM pg_stat_replication
                   WHERE backend_start < %s AND reply_time > %s::timestamptz + '4s'"""

    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        with (
            targets["postgres"].database.session() as holder,
            closing(sqlite3.connect(targets["sqlite"].path, timeout=60)) as writer,
        ):
            holder.execute("BEGIN; LOCK ledger")
            writer.execute("BEGIN IMMEDIATE")
            source.execute(DEPOSIT)
            for name in targets:
                run.wait_until(lambda: pipeline.status(name)["state"] == "waiting", name)  # noqa: B023
            assert "ledger" in pipeline.status("postgres")["waiting_for"]
            since = source.value("SELECT now()")
            run.wait_until(lambda: source.value(answering, since, since) == 2, "the timeout")

            # With no timeout, only the applier can end the source's wait for a confirmation.
            source.execute("ALTER SYSTEM SET wal_sender_timeout = 0")
            cluster.reload()
            source.execute(DEPOSIT)
            cluster.restart()
        pipeline.wait_until_mirrored(run)
        cluster.restart()
        source.execute(DEPOSIT)
        pipeline.wait_until_mirrored(run)
    assert "replication timeout" not in cluster.log()


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_snapshot_is_lost_before_it_is_imported(source, pipeline):
    source.execute(BANK)
    cut = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
             WHERE datname = current_database() AND backend_type = 'walsender'"""
    with Proxy(source.url) as proxy:
        pipeline.config["source"]["url"] = proxy.url
        proxy.before(b"SET TRANSACTION SNAPSHOT", lambda: source.execute(cut))
        assert "will try again" in pipeline.catch_up().stderr
    pipeline.assert_mirrored()
