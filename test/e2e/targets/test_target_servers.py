"""A target's server may have any settings, and may change under a running applier."""

import shutil
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness.cluster import HOST
from harness.engines import selected
from harness.pipeline import FAILED
from harness.proxy import Proxy
from harness.redis_server import RedisProcess, RedisTarget

MYSQL = [engine for engine in selected() if engine in ("mariadb", "mysql")]
TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'Zoë 東京')"


def on_mysql(test):
    return pytest.mark.mysql_family(pytest.mark.parametrize("engine", MYSQL)(test))


@pytest.fixture
def set_global(target, cleanup):
    def set_for_test(name, value):
        cleanup.callback(target.query, f"SET GLOBAL {name} = DEFAULT")
        target.query(f"SET GLOBAL {name} = {value}")

    return set_for_test


@pytest.fixture
def redis(cleanup):
    """A server for this test alone."""
    return RedisTarget(cleanup.enter_context(RedisProcess()).url())


def running(pipeline):
    pipeline.source.execute(TABLE)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    return run


@on_mysql
def test_mysql_settings_are_pinned(source, target, make_pipeline, set_global, server_of, engine):
    server, name = server_of(engine), target.url.rsplit("/", 1)[1]
    users = f"etl_{name}@'%', etl_{name}@localhost"
    server.admin.query(f"CREATE USER {users}")
    server.admin.query(f"GRANT ALL ON {name}.* TO {users}")
    pipeline = make_pipeline(source, target)
    pipeline.config["targets"]["main"]["url"] = server.url(name, f"etl_{name}")
    source.execute(f"{TABLE}; INSERT INTO t VALUES (2), (3); CREATE TABLE u (id int)")

    settings = "NAMES latin1, completion_type = 2, max_join_size = 1, sql_auto_is_null = 1"
    set_global("init_connect", f"'SET {settings}'")
    set_global("sql_select_limit", 1)
    pipeline.catch_up()
    source.execute("UPDATE t SET v = v || 'é'")
    assert "try again" not in pipeline.catch_up().stderr
    pipeline.command("verify")
    target.query("SET GLOBAL sql_select_limit = DEFAULT")
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_mysql_lock_outlasts_the_statement_limit(source, target, pipeline, set_global):
    source.execute(TABLE)
    pipeline.sync()
    with target.connect() as reader:
        reader.begin()
        reader.query("SELECT * FROM t FOR UPDATE")
        set_global("max_statement_time", 0.5)
        source.execute("UPDATE t SET v = 'b'")
        run = pipeline.start()
        run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the wait")
    pipeline.wait_until_mirrored(run)
    assert "try again" not in run.stderr


@on_mysql
def test_a_demoted_mysql_is_not_written_to(source, target, pipeline, set_global):
    run = running(pipeline)
    set_global("read_only", 1)
    source.execute("INSERT INTO t VALUES (2)")
    run.wait_until(lambda: "read_only" in run.stderr, "the refusal")
    assert "read_only" in pipeline.command("check", expect=FAILED).output
    assert len(target.rows("t")) == 1
    target.query("SET GLOBAL read_only = 0")
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("restore", "removed"),
    [(shutil.move, []), (shutil.move, ["-wal", "-shm"]), (shutil.copy, ["-wal", "-shm"])],
)
def test_a_replaced_sqlite_file_is_noticed(source, target, pipeline, restore, removed):
    path = target.url.removeprefix("sqlite://")
    source.execute(TABLE)
    pipeline.sync()
    shutil.copy(path, f"{path}.backup")
    run = pipeline.start()
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.wait_until_mirrored(run)
    position = source.value("SELECT pg_current_wal_lsn()")
    confirmed = f"""SELECT confirmed_flush_lsn >= '{position}' FROM pg_replication_slots
                    WHERE database = current_database()"""
    run.wait_until(lambda: source.value(confirmed), "the row to be confirmed")

    restore(f"{path}.backup", path)
    for suffix in removed:
        Path(path + suffix).unlink(missing_ok=True)
    source.execute("INSERT INTO t VALUES (3)")
    assert "resync" in run.wait(FAILED).stderr
    assert len(target.rows("t")) == 1
    pipeline.command("resync", "--all")
    pipeline.assert_mirrored()


def test_a_part_of_a_redis_transaction_is_remembered(source, redis, make_pipeline, cleanup):
    proxy = cleanup.enter_context(Proxy(redis.url.replace("//", "//nobody@")))
    pipeline = make_pipeline(source, redis)
    pipeline.config["targets"]["main"]["url"] = proxy.url.replace("nobody@", "")
    source.execute(TABLE)
    pipeline.sync()

    # The value passes only after its key has been found free.
    proxy.before(b"the second row", lambda: redis.client.set("t:2", "cached"))
    source.execute("INSERT INTO t VALUES (2, 'the second row')")
    assert "only a part" in pipeline.catch_up(expect=FAILED).stderr
    redis.client.delete("t:2")
    assert "resync --all" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.sync()


def test_redis_is_checked_while_it_runs(source, redis, make_pipeline):
    pipeline = make_pipeline(source, redis)
    run = running(pipeline)

    with socket.create_server((HOST, 0)) as primary:
        redis.client.config_set("replica-read-only", "no")
        redis.client.execute_command("REPLICAOF", *primary.getsockname())
        source.execute("INSERT INTO t VALUES (2)")
        run.wait_until(lambda: "is a replica" in run.stderr, "the refusal")
        assert not redis.client.exists("t:2")
        redis.client.execute_command("REPLICAOF NO ONE")
    pipeline.wait_until_mirrored(run)

    redis.client.config_set("maxmemory-policy", "volatile-lru")
    source.execute("INSERT INTO t VALUES (3)")
    assert "noeviction" in run.wait(FAILED).stderr


def test_evictions_outlast_their_policy(source, redis, make_pipeline):
    pipeline = make_pipeline(source, redis)
    source.execute(TABLE)
    pipeline.sync()
    redis.client.expire("t:1", 3600)
    for policy, memory in (("volatile-lru", 1), ("noeviction", 0)):
        redis.client.config_set("maxmemory-policy", policy)
        redis.client.config_set("maxmemory", memory)
        assert not redis.client.exists("t:1")
    for _ in range(2):
        assert "evicted" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.sync()


@pytest.mark.parametrize(
    ("url", "start"),
    [
        ("redis://{}:{}/0", b"+"),
        ("hive://{}:{}/d?transport=nosasl&path=", b"\x80\x01\x00\x02\x7f\xff\xff\xff"),
        (
            "hive://{}:{}/d?transport=http&path=",
            b"HTTP/1.1 200 OK\r\nContent-Length: 9000000000\r\n\r\n",
        ),
    ],
    ids=["redis", "thrift", "http"],
)
def test_an_endless_reply_is_refused(source, make_pipeline, cleanup, tmp_path, url, start):
    listener = cleanup.enter_context(socket.create_server((HOST, 0)))

    def babble():
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            with suppress(OSError), client:
                client.recv(65536)
                client.sendall(start)
                while True:
                    client.sendall(b"x" * 65536)

    cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
    threading.Thread(target=babble, daemon=True).start()
    source.execute(TABLE)
    pipeline = make_pipeline(source)
    url = url.format(*listener.getsockname()) + (str(tmp_path) if url.endswith("=") else "")
    pipeline.config["targets"]["main"] = {"url": url}
    assert "is longer than" in pipeline.catch_up(expect=FAILED).stderr
