"""Where these two differ from MySQL, imitated on MariaDB behind a front."""

import re
import signal

import pytest

from harness.copies import chunks_of
from harness.mysql import MariadbServer, MysqlTarget
from harness.mysql_front import MysqlFront
from harness.pipeline import FAILED, OK

on_both = pytest.mark.parametrize("scheme", ["tidb", "sequoiadb"])


class LoggingServer(MariadbServer):
    """With a binary log, whose cache limits the size of a transaction."""

    def options(self):
        return [*super().options(), "--log-bin", "--binlog-format=ROW"]


@pytest.fixture(scope="module")
def server(installation):
    with LoggingServer(installation) as started:
        yield started


@pytest.fixture
def scheme():
    return "tidb"


@pytest.fixture
def target(server, cleanup, scheme):
    behind = cleanup.enter_context(server.target())
    front = cleanup.enter_context(MysqlFront(behind.url, scheme))
    target = MysqlTarget(scheme, front.url)
    target.front = front
    return target


@pytest.fixture
def limit_transactions(server, cleanup):
    cleanup.callback(server.admin.query, "SET GLOBAL max_binlog_cache_size = DEFAULT")
    return lambda: server.admin.query("SET GLOBAL max_binlog_cache_size = 512 * 1024")


def wide_table(key):
    return f"""
        CREATE TYPE mood AS ENUM ('up', 'down');
        CREATE TABLE t (id int, at date, m mood, pad text {key}) PARTITION BY RANGE (at);
        CREATE TABLE t1 PARTITION OF t FOR VALUES FROM ('2024-01-01') TO ('2024-01-03');
        CREATE TABLE t2 PARTITION OF t FOR VALUES FROM ('2024-01-03') TO ('2024-01-05');
        INSERT INTO t SELECT n, date '2024-01-01' + n % 4, (enum_range(NULL::mood))[1 + n % 3 % 2],
                             repeat('x', 1000) FROM generate_series(1, 2000) n"""


SWEEPS = [
    "ALTER TABLE t ADD note text NOT NULL DEFAULT ' '",
    """ALTER TYPE mood RENAME VALUE 'up' TO 'x'; ALTER TYPE mood RENAME VALUE 'down' TO 'up';
       ALTER TYPE mood RENAME VALUE 'x' TO 'down'""",
    "DROP TABLE t1",
]


@pytest.mark.parametrize("key", [", PRIMARY KEY (id, at)", ""], ids=["keyed", "keyless"])
def test_no_step_outgrows_a_transaction(source, pipeline, limit_transactions, key):
    source.execute(wide_table(key))
    pipeline.sync()
    limit_transactions()
    for sql in SWEEPS:
        source.execute(sql)
        for n in (1, 2):
            env = {"DRIFTLINE_FAILPOINT": f"part-committed:{n}"}
            pipeline.catch_up(expect=-signal.SIGKILL, env=env)
        pipeline.sync()
    assert pipeline.status()["copies"] == 1
    pipeline.command("resync", "public.t", env=chunks_of(100))
    pipeline.assert_mirrored()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (1, '2024-01-04')")
    pipeline.sync()


def test_a_part_starts_where_the_last_has_ended(source, target, pipeline, limit_transactions):
    source.execute(wide_table(", PRIMARY KEY (id, at)"))
    pipeline.sync()
    limit_transactions()
    target.front.statements.clear()
    source.execute("DROP TABLE t1")
    pipeline.sync()
    starts = re.findall(r"DELETE .* `id` >= (\d+)", "\n".join(target.front.statements))
    assert len(set(starts)) > 2
    assert starts == sorted(starts, key=int)


def test_a_recopy_needs_no_temporary_table(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "keep"})
    source.execute("CREATE TABLE t (id int PRIMARY KEY, old int); INSERT INTO t VALUES (1, 5)")
    pipeline.sync()
    source.execute("ALTER TABLE t DROP old")
    pipeline.catch_up()
    target.query("INSERT INTO t VALUES (2, 6)")
    pipeline.command("resync", "public.t")
    assert target.rows("t") == [(1, 5)]
    assert not [sql for sql in target.front.statements if "TEMPORARY" in sql]


@on_both
def test_the_claim_outlasts_any_lock_at_the_target(source, target, pipeline):
    # As if each lock expired at once, or were held on another server of the cluster.
    target.front.faults += [(r"(GET|RELEASE)_LOCK\(.*?\)", "1"), (r"IS_USED_LOCK\(.*?\)", "NULL")]
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    assert pipeline.status()["running"]
    assert "another applier is running" in pipeline.catch_up(expect=FAILED).stderr

    target.query("UPDATE driftline_state SET value = 'another' WHERE `key` = '~claim'")
    source.execute("INSERT INTO t VALUES (1)")
    run.wait_until(lambda: "another applier has claimed" in run.stderr, "the refusal")
    pipeline.wait_until_mirrored(run)
    run.stop()
    pipeline.command("drop", "--yes")
    assert target.contents() == ["t"]


def test_a_killed_appliers_alter_is_awaited(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    target.front.faults.append(("^ALTER TABLE `t` ADD", r"DO GET_LOCK('gate', 120); \g<0>"))
    source.execute("ALTER TABLE t ADD v int")
    waiting = "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'"
    with target.connect() as holder:
        holder.query("DO GET_LOCK('gate', 0)")
        run = pipeline.start()
        run.wait_until(lambda: target.query(waiting), "the ALTER")
        run.kill()
        run = pipeline.start("run", "--until-caught-up")
        run.wait_until(lambda: "still running another applier's statement" in run.stderr, "a retry")
    run.wait()
    pipeline.assert_mirrored()


def test_grants_are_read_without_their_quotes(source, target, pipeline):
    database = re.search(r"/(\w+)\?", target.url)[1]
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    for name, status in (database, OK), ("other", FAILED):
        target.front.faults[:] = [
            ("SHOW GRANTS", f"SELECT 'GRANT ALL PRIVILEGES ON {name}.* TO u'")
        ]
        assert ("lacks the" in pipeline.command("check", expect=status).stdout) == bool(status)


@pytest.mark.parametrize("number", [8028, 8176, 8229, 9006, 9008, 40104])
def test_a_passing_fault_is_waited_out(source, target, pipeline, number):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    # An empty table is mirrored before its copy ends, and a copy does not send this INSERT.
    pipeline.sync()
    run = pipeline.start()
    fault = f"SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {number}, MESSAGE_TEXT = 'busy'"
    target.front.faults.append(("^INSERT INTO `t`.*", fault))
    source.execute("INSERT INTO t VALUES (1)")
    run.wait_until(lambda: "busy; will try again" in run.stderr, "a retry")
    target.front.faults.clear()
    pipeline.wait_until_mirrored(run)
    assert "paused" not in run.stderr


@pytest.mark.parametrize("scheme", ["sequoiadb"])
def test_the_session_turns_transactions_on(source, target, pipeline):
    variables = "SELECT 'sequoiadb_use_transaction', 'OFF' UNION SELECT {}, '10000000'"
    threshold = "sequoiadb_alter_table_overhead_threshold"
    target.front.faults += [
        ("SHOW SESSION VARIABLES.*", variables.format(f"'{threshold}'")),
        (r", (sequoiadb_\w+) = (\w+)", r", @\1 = '\2'"),
    ]
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    assert {sql for sql in target.front.statements if sql.startswith("SET autocommit")} == {
        f"SET autocommit = 0, sequoiadb_use_transaction = ON, {threshold} = {2**63 - 1}"
    }


@pytest.mark.parametrize("scheme", ["sequoiadb"])
def test_a_cluster_without_transactions_is_refused(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    target.front.faults.append(("^ROLLBACK$", "COMMIT"))
    source.execute("INSERT INTO t VALUES (1)")
    assert "transactionon=true" in pipeline.catch_up(expect=FAILED).stderr
    assert target.rows("t") == []
