"""What is particular to the Redis target; the conformance suite has the rest."""

import json
import random
import signal
import subprocess
import time

import pytest

from harness.pipeline import DIFFERENT, FAILED, PAUSED, USAGE
from harness.redis_server import RedisProcess, RedisTarget

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, NULL)"


@pytest.fixture
def target(make_target):
    return make_target("redis")


@pytest.fixture
def make_redis(cleanup):
    return lambda **settings: cleanup.enter_context(RedisProcess(**settings))


def hashes(target):
    keys = [key for key in target.contents() if not key.startswith("driftline_")]
    return {key: target.client.hgetall(key) for key in keys}


def test_the_layout(source, target, pipeline):
    source.execute(
        r"""CREATE SCHEMA shop;
            CREATE TABLE shop."a:b" (n int, k text, data bytea, note text, PRIMARY KEY (k, n));
            INSERT INTO shop."a:b" VALUES (17, '5%:', '\x00ff', NULL)"""
    )
    pipeline.sync()
    assert hashes(target) == {
        "shop__a%3Ab:5%25%3A:17": {b"n": b"17", b"k": b"5%:", b"data": b"\x00\xff"}
    }


def test_a_key_template(source, target, pipeline):
    source.execute(
        f'{TABLE}; CREATE TABLE "t/*" (id int PRIMARY KEY); INSERT INTO "t/*" VALUES (1)'
    )
    pipeline.config["targets"]["main"]["url"] += "?key=[eu]{table}/{key}.row"
    pipeline.catch_up()
    source.execute('ALTER TABLE t RENAME TO u; ALTER TABLE "t/*" ADD v text DEFAULT 1')
    pipeline.sync()
    assert list(hashes(target)) == ["[eu]t%2F*/1.row", "[eu]u/1.row", "[eu]u/2.row"]

    pipeline.config["targets"]["main"]["url"] = target.url
    assert "[eu]{table}/{key}.row" in pipeline.catch_up(expect=FAILED).stderr


@pytest.mark.parametrize(
    "rest", ["/0?key={table}{key}", "/0?key={table}_{key}", "/0?key={key}", "/x", "/0?cacert=a"]
)
def test_a_bad_url(source, make_pipeline, rest):
    pipeline = make_pipeline(source)
    pipeline.config["targets"]["main"] = {"url": f"redis://:hunter2@127.0.0.1{rest}"}
    assert "hunter2" not in pipeline.command("strategies", expect=USAGE).output


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({"appendonly": "no"}, "appendonly yes"), ({"maxmemory_policy": "allkeys-lru"}, "noeviction")],
)
def test_a_server_that_may_lose_keys(source, make_redis, make_pipeline, settings, cure):
    target = RedisTarget(make_redis(**settings).url())
    assert cure in make_pipeline(source, target).catch_up(expect=FAILED).stderr
    assert target.contents() == []


def test_a_restricted_user(source, make_redis, make_pipeline):
    target = RedisTarget(make_redis().url(3))
    rights = "+@read +@write +@transaction +select +info +client|setname +client|list"
    target.client.execute_command(f"ACL SETUSER etl on >p@ss ~t:* ~driftline_* {rights}")
    pipeline = make_pipeline(source, target)
    source.execute(TABLE)

    pipeline.config["targets"]["main"]["url"] = target.url.replace("//", "//etl:hunter2@")
    output = pipeline.catch_up(expect=FAILED).output
    assert "WRONGPASS" in output
    assert "hunter2" not in output

    pipeline.config["targets"]["main"]["url"] = target.url.replace("//", "//etl:p%40ss@")
    pipeline.sync()
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
    pipeline.sync()
    pipeline.command("verify")


def test_tls(source, make_redis, make_pipeline, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), names, "-out", cert, "-keyout", key], check=True)
    server = make_redis(tls=True, tls_cert_file=cert, tls_key_file=key, tls_ca_cert_file=cert)
    url = f"rediss://127.0.0.1:{server.port}?cert={cert}&certkey={key}"
    pipeline = make_pipeline(source, RedisTarget(f"{url}&cacert={cert}"))
    source.execute(f"{TABLE}; INSERT INTO t VALUES (3, repeat('long', 2000000))")
    pipeline.sync()
    pipeline.command("verify")

    for wrong in (url, f"{url}&cacert={cert}".replace("127.0.0.1", "localhost")):
        pipeline.config["targets"]["main"]["url"] = wrong
        assert "certificate" in pipeline.catch_up(expect=FAILED).stderr


def test_a_crash_and_a_full_memory_are_waited_out(source, make_redis, make_pipeline):
    server = make_redis()
    target = RedisTarget(server.url())
    pipeline = make_pipeline(source, target)
    source.execute(TABLE)
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        server.crash()
        source.execute("INSERT INTO t VALUES (3)")
        server.start()
        pipeline.wait_until_mirrored(run)

        target.client.config_set("maxmemory", 1)
        source.execute("INSERT INTO t VALUES (4)")
        run.wait_until(lambda: "OOM" in run.stderr, "the server to refuse")
        target.client.config_set("maxmemory", 0)
        pipeline.wait_until_mirrored(run)


def test_a_flush_under_a_running_applier_is_noticed(source, target, pipeline):
    source.execute(TABLE)
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    target.client.flushdb()
    source.execute("INSERT INTO t VALUES (3)")
    assert "resync" in run.wait(FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.assert_mirrored()


def test_keys_of_others_are_left_alone(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.client.set("t:3", "mine")
    source.execute("INSERT INTO t VALUES (4), (3)")
    assert "WRONGTYPE" in pipeline.catch_up(expect=PAUSED).output
    assert not target.client.exists("t:4")

    target.client.rename("t:3", "u:3")
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    pipeline.resume()
    pipeline.catch_up(expect=PAUSED)
    assert [each["event"] for each in pipeline.status()["pending"]] == ["in_the_way"]
    assert target.client.get("u:3") == b"mine"


def test_a_running_applier_learns_of_a_later_pipeline(source, make_source, target, make_pipeline):
    first = make_pipeline(source, target)
    source.execute(TABLE)
    run = first.start()
    first.wait_until_mirrored(run)
    other = make_source()
    other.execute("CREATE TABLE u (id int PRIMARY KEY)")
    make_pipeline(other, target).catch_up()
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    run.wait_until(lambda: "belongs to pipeline" in run.output, "the pause")


def test_a_new_key_with_duplicates_pauses_and_spoils_nothing(source, target, pipeline):
    source.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2)")
    pipeline.sync()
    key = next(iter(hashes(target)))
    target.client.hset(key, "driftline_count", 2)
    before = target.contents()
    source.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
    assert "same key" in pipeline.catch_up(expect=PAUSED).output
    assert target.contents() == before

    target.client.hset(key, mapping={"driftline_count": 1})
    pipeline.resume()
    pipeline.sync()


def test_no_key_and_a_kept_column(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "keep"})
    source.execute(
        """CREATE TABLE t (a int, old int); ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES (1, 1), (1, 2), (2, 3)"""
    )
    pipeline.sync()
    source.execute(
        "ALTER TABLE t DROP old; INSERT INTO t VALUES (1); UPDATE t SET a = 5 WHERE a = 1"
    )
    pipeline.catch_up()
    assert sorted(target.stored_rows("t", ["a", "old"])) == [(b"2", b"3"), *[(b"5", None)] * 3]


# Where the swapped labels are decides whether rows change in place or move.
@pytest.mark.parametrize(
    ("key", "share"), [(", PRIMARY KEY (id)", 1), (", PRIMARY KEY (id, m)", 2), ("", 2)]
)
def test_a_swap_of_labels_cut_short_again_and_again(source, pipeline, key, share):
    source.execute(
        f"""CREATE TYPE mood AS ENUM ('up', 'down'); CREATE TABLE t (id int, m mood, v int {key});
            INSERT INTO t SELECT n / {share}, (enum_range(NULL::mood))[n % 2 + 1], n
            FROM generate_series(1, 1200) n"""
    )
    pipeline.sync()
    source.execute(
        """DO $$ BEGIN
           UPDATE pg_enum SET enumlabel = 'x' WHERE enumlabel = 'up';
           UPDATE pg_enum SET enumlabel = 'up' WHERE enumlabel = 'down';
           ALTER TYPE mood RENAME VALUE 'x' TO 'down'; END $$"""
    )
    kills = 0
    while pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": "keys-changed:2"}).returncode:
        assert pipeline.processes[-1].returncode == -signal.SIGKILL
        kills += 1
    assert kills >= 3
    pipeline.assert_mirrored()
    assert pipeline.status()["copies"] == 1


def test_a_large_transaction_and_copy_go_in_parts(source, target, pipeline):
    fill = "INSERT INTO log SELECT repeat('x', 100000) || n FROM generate_series(1, 500) n"
    source.execute(f"CREATE TABLE log (line text); {fill}")
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "table-loaded"})
    assert 0 < len(hashes(target)) < 500
    pipeline.sync()

    source.execute(fill.replace("'x'", "'y'"))
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "batch-written:6"})
    assert 500 < len(hashes(target)) < 1000
    pipeline.sync()


def test_verify_finds_a_changed_field(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.client.hset("t:2", "v", "")
    report = json.loads(pipeline.command("verify", "--json", expect=DIFFERENT).stdout)
    assert report["targets"]["main"]["tables"]["public.t"]["different"]["count"] == 1


def test_verify_while_rows_change(source, pipeline):
    """Redis has no snapshots, so the scan sees rows that are newer than the source's."""
    source.execute(f"{TABLE}; INSERT INTO t SELECT generate_series(3, 20000)")
    pipeline.sync()
    with pipeline.start(), source.session() as session:
        verify = pipeline.start("verify")
        while verify.returncode is None:
            session.execute("UPDATE t SET v = random() WHERE id = %s", [random.randint(1, 20000)])
            time.sleep(0.005)
        verify.wait()
