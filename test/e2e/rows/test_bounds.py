"""Memory stays bounded, whatever the size of a transaction, a table or a schema.

With FULL_SIZE=1 these run at the sizes that docs/guarantees.md states; `-s` shows peaks and times.
"""

import hashlib
import os
import time
from pathlib import Path

import pytest

from harness.waiting import wait_until

MB = 1024 * 1024
FULL_SIZE = os.environ.get("FULL_SIZE") == "1"
BYTES = (5120 if FULL_SIZE else 160) * MB
TABLES = 5000 if FULL_SIZE else 150
# Less than the data at either size.
LIMIT = (256 if FULL_SIZE else 128) * MB

# Wide rows, which the server compresses, cost it little. The applier gets them at full length.
ROW_BYTES = 8192
ROWS = BYTES // ROW_BYTES + 1

pytestmark = pytest.mark.slow


def within_limit(pipeline, what, *command):
    """Runs a command, which must succeed, and checks its peak resident memory."""
    # ASan would otherwise hold on to 256 MB of freed memory.
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=4"
    process = pipeline.start(*command, env={"ASAN_OPTIONS": sanitizer})
    started = time.monotonic()
    peaks = []

    def has_ended():
        peaks.append(process.peak_memory)
        return process.returncode is not None

    wait_until(has_ended, what, timeout=3600)
    process.wait()
    print(f"peak for {what}: {max(peaks) / MB:.0f} MB, in {time.monotonic() - started:.0f} s")
    assert max(peaks) < LIMIT


def catch_up_within_limit(pipeline, what):
    within_limit(pipeline, what, "run", "--until-caught-up")


def unhurried(database, sql):
    with database.session() as session:
        session.execute("SET statement_timeout = 0")
        session.execute(sql)


def test_a_large_transaction_and_a_rewrite(source, target, pipeline):
    source.execute("CREATE TABLE scrolls (id int PRIMARY KEY, n int, body text)")
    pipeline.catch_up()
    totals = "SELECT count(*), sum(n) FROM scrolls"

    unhurried(
        source,
        f"""INSERT INTO scrolls
            SELECT i, 1, repeat(md5(i::text), {ROW_BYTES // 32})
            FROM generate_series(1, {ROWS}) i""",
    )
    catch_up_within_limit(pipeline, "the transaction")
    assert target.query(totals) == [(ROWS, ROWS)]

    unhurried(source, "ALTER TABLE scrolls ALTER n TYPE bigint USING n * 2")
    catch_up_within_limit(pipeline, "the rewrite")
    assert target.query(totals) == [(ROWS, 2 * ROWS)]
    assert pipeline.status()["copies"] == 1
    within_limit(pipeline, "verify", "verify")


@pytest.mark.parametrize("engine", ["sqlite"])
def test_sqlite_gives_back_the_log_of_a_large_transaction(source, target, pipeline):
    source.execute("CREATE TABLE t (body text)")
    pipeline.catch_up()
    log = Path(target.url.removeprefix("sqlite://") + "-wal")
    run = pipeline.start()
    source.execute(f"INSERT INTO t SELECT repeat('x', {MB}) FROM generate_series(1, 40)")
    run.wait_until(lambda: target.query("SELECT count(*) FROM t") == [(40,)], "the rows")
    run.wait_until(lambda: log.stat().st_size <= 16 * MB, "the log to shrink")


def test_many_tables(source, target, pipeline):
    def for_each_table(sql):
        source.script("\n".join(sql.format(f"t{i}") + ";" for i in range(TABLES)))

    for_each_table("CREATE TABLE {} (id int PRIMARY KEY, n int, at date, price numeric)")
    for_each_table("INSERT INTO {} VALUES (1, 1)")
    catch_up_within_limit(pipeline, "the copy")

    for_each_table("UPDATE {} SET n = 2")
    for_each_table("ALTER TABLE {} ADD extra int DEFAULT 3")
    catch_up_within_limit(pipeline, "the stream")
    within_limit(pipeline, "verify", "verify")
    assert pipeline.processes[-1].stdout.count(": equal (1 rows") == TABLES
    assert target.rows(f"t{TABLES - 1}") == [(1, 2, None, None, 3)]
    assert pipeline.status()["copies"] == TABLES


def test_a_200_mb_value_is_copied_and_streamed(source, target, pipeline):
    def holds(pattern):
        expected = hashlib.md5(pattern.encode() * (200 * MB // len(pattern))).hexdigest()
        if target.engine == "postgres":
            return target.query("SELECT md5(body) FROM films") == [(expected,)]
        ((body,),) = target.query("SELECT CAST(body AS blob) FROM films")
        return hashlib.md5(body).hexdigest() == expected

    # The tab and the backslash make it longer in a copy.
    first, second = "first\treel\\ of 2", "the second reel "
    source.execute("CREATE TABLE films (id int PRIMARY KEY, body text)")
    source.execute("INSERT INTO films VALUES (1, repeat(%s, %s))", first, 200 * MB // 16)
    pipeline.catch_up()
    assert holds(first)

    source.execute("UPDATE films SET body = repeat(%s, %s)", second, 200 * MB // 16)
    pipeline.catch_up()
    assert holds(second)
    pipeline.command("verify")
