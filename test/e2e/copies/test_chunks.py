"""A copy runs beside the stream, commits in chunks, and ends exact whatever happens meanwhile."""

import signal
import threading
import time

import pytest

from harness.copies import chunks_of, hasten_copy, kill_after, progress, start_slow_copy
from harness.pipeline import PAUSED
from harness.waiting import wait_until

KILLED = -signal.SIGKILL
only_postgres = pytest.mark.parametrize("engine", ["postgres"])

# Four rows fill a page, and a body is TOASTed.
DOCUMENTS = """CREATE TABLE docs (id int PRIMARY KEY, n int, pad text, body text);
               ALTER TABLE docs ALTER pad SET STORAGE PLAIN, ALTER body SET STORAGE EXTERNAL;
               INSERT INTO docs SELECT i, 0, repeat('p', 1800), repeat(md5(i::text), 100)
               FROM generate_series(1, 40) i;
               CREATE TABLE other (id int PRIMARY KEY)"""
NUMBERS = """CREATE TABLE t (id int PRIMARY KEY, v int);
             INSERT INTO t SELECT i, i FROM generate_series(1, 100) i"""


def ids(target, table):
    return sorted(int(row[0]) for row in target.rows(table))


def page_of(source, key):
    return source.value("SELECT (ctid::text::point)[0] FROM docs WHERE id = %s", key)


def test_a_killed_copy_keeps_its_chunks_and_goes_on(source, target, pipeline):
    source.execute(NUMBERS)
    pipeline.catch_up(expect=KILLED, env=kill_after(3, rows=10))
    assert ids(target, "t") == list(range(1, 31))
    copy = progress(pipeline, "public.t")
    assert (copy["rows"], copy["step"]) == (30, "loading")

    source.execute("DELETE FROM t WHERE id IN (5, 95); UPDATE t SET id = -id WHERE id IN (6, 96)")
    pipeline.catch_up(expect=KILLED, env=kill_after(1, rows=10))
    assert progress(pipeline, "public.t")["rows"] == 40
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


@pytest.mark.parametrize("kept", ["", "PRIMARY KEY"], ids=["keyless", "keyed"])
def test_other_tables_stream_during_a_copy(source, target, pipeline, kept):
    source.execute(f"""CREATE TABLE big (id int {kept}); CREATE TABLE small (id int PRIMARY KEY);
                       ALTER TABLE big REPLICA IDENTITY FULL;
                       INSERT INTO big SELECT generate_series(1, 2000)""")
    run = start_slow_copy(pipeline, "public.big", rate=20)
    source.execute("""INSERT INTO small VALUES (1); INSERT INTO big VALUES (0);
                      DELETE FROM big WHERE id IN (1, 2000);
                      UPDATE big SET id = -id WHERE id = 1999""")
    run.wait_until(lambda: target.rows("small"), "the other table's row")
    states = {each["table"]: each["state"] for each in pipeline.status()["tables"]}
    assert states == {"public.big": "copying", "public.small": "streaming"}
    run.stop()
    del pipeline.config["targets"]["main"]["copy_rate"]
    pipeline.sync()


@only_postgres
def test_copy_rate_and_the_time_left(source, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 100000);
           ANALYZE t"""
    )
    started = time.monotonic()
    with start_slow_copy(pipeline, "public.t", rate=2000) as run:
        run.wait_until(lambda: progress(pipeline, "public.t")["rows"] >= 2000, "five chunks")
        copy = pipeline.status()["copy"]
        assert copy["rows"] <= 2000 * (time.monotonic() - started) + 400
        assert (copy["table"], copy["estimated_rows"]) == ("public.t", 100000)
        assert copy["percent"] == pytest.approx(copy["rows"] / 1000, abs=1)
        # At this rate the rest cannot take less.
        assert copy["seconds_left"] > 0.7 * (100000 - copy["rows"]) / 2000
        assert " left" in pipeline.command("status").stdout


@only_postgres
def test_no_snapshot_or_lock_is_held_while_the_target_is_stuck(source, target, pipeline):
    source.execute(NUMBERS)
    with start_slow_copy(pipeline, "public.t", rate=1) as run, target.database.session() as reader:
        reader.execute("BEGIN; LOCK TABLE t")
        run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the lock")
        holders = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
                     AND backend_type = 'client backend' AND pid <> pg_backend_pid()
                     AND (backend_xmin IS NOT NULL OR xact_start IS NOT NULL)"""
        wait_until(lambda: not source.query(holders), "the chunk's snapshot to end", timeout=10)


@pytest.mark.parametrize("killed", [False, True], ids=["read_by_key", "swept"])
def test_a_row_moves_behind_the_copy_without_its_toasted_value(source, target, pipeline, killed):
    source.execute(DOCUMENTS)
    source.execute("DELETE FROM docs WHERE id <= 3")
    source.execute("VACUUM docs")
    pipeline.catch_up(expect=KILLED, env=kill_after(2, rows=4))

    # The pages that these are on are full, so they go to the gaps on the first.
    source.execute("UPDATE docs SET n = 1 WHERE id = 30; UPDATE docs SET id = 99 WHERE id = 26")
    assert (page_of(source, 30), page_of(source, 99)) == (0, 0)
    if killed:
        pipeline.catch_up(expect=KILLED, env=kill_after(1, rows=4))
        assert 30 not in ids(target, "docs")
    pipeline.catch_up(env=chunks_of(4))
    pipeline.assert_mirrored()


@only_postgres
def test_a_copy_ends_while_its_table_is_written_and_altered(source, pipeline):
    source.execute(DOCUMENTS)
    done = threading.Event()

    def migrate():
        with source.session() as session:
            for n in range(10**6):
                session.execute("UPDATE docs SET n = n + 1 WHERE id = 1")
                if n % 20 == 0:
                    session.execute(f"ALTER TABLE docs ADD c{n} int DEFAULT {n}")
                elif n % 20 == 10:
                    session.execute(f"ALTER TABLE docs DROP c{n - 10}")
                if done.wait(0.02):
                    return

    pipeline.config["targets"]["main"]["copy_rate"] = 20
    migrator = threading.Thread(target=migrate)
    migrator.start()
    try:
        with pipeline.start() as run:
            run.wait_until(lambda: "copied public.docs" in run.stderr, "the copy")
    finally:
        done.set()
        migrator.join()
    pipeline.sync()
    assert pipeline.status()["copies"] == 2


CHANGES = {
    "rewritten": "ALTER TABLE t ALTER v TYPE bigint USING -v",
    "truncated": "TRUNCATE t; INSERT INTO t VALUES (1, 1)",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_replaces_all_rows_ends_the_copy(source, pipeline, change):
    source.execute(NUMBERS)
    pipeline.catch_up(expect=KILLED, env=kill_after(2, rows=10))
    source.execute(CHANGES[change])
    assert "copied" not in pipeline.catch_up().stderr
    pipeline.assert_mirrored()


@only_postgres
def test_a_new_file_is_read_from_its_start(source, pipeline):
    source.execute(f"{NUMBERS}; CREATE INDEX backwards ON t (v DESC)")
    pipeline.catch_up(expect=KILLED, env=kill_after(2, rows=10))
    source.execute("CLUSTER t USING backwards")
    pipeline.sync()


@only_postgres
def test_partitions_come_and_go_during_a_copy(source, pipeline):
    source.execute("""CREATE TABLE spare AS SELECT generate_series(100, 119) AS id;
                      ALTER TABLE spare ALTER id SET NOT NULL;
                      CREATE TABLE days (id int PRIMARY KEY) PARTITION BY RANGE (id);
                      CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (50);
                      CREATE TABLE late PARTITION OF days FOR VALUES FROM (50) TO (100);
                      INSERT INTO days SELECT generate_series(0, 99)""")
    pipeline.config["tables"] = [{"match": r"public\.days"}]
    pipeline.catch_up(expect=KILLED, env=kill_after(6, rows=10))
    source.execute("""DROP TABLE late;
                      ALTER TABLE days ATTACH PARTITION spare FOR VALUES FROM (100) TO (200)""")
    assert "copied public.days: 80 rows" in pipeline.catch_up().stderr
    assert pipeline.targets["main"].rows("days") == source.query("SELECT id FROM days ORDER BY 1")


@pytest.mark.parametrize("key", ["plain", "hashed"])
def test_a_recopy_mends_the_table_and_never_empties_it(source, target, pipeline, key):
    source.execute("""CREATE TABLE t (id text PRIMARY KEY, v int);
                      INSERT INTO t SELECT i, i FROM generate_series(1, 30) i""")
    if key == "hashed":
        pipeline.config["tables"] = [
            {"match": ".*", "columns": {"id": {"mask": "hash", "key": "k"}}}
        ]
    pipeline.catch_up()
    right = target.rows("t")
    target.query("INSERT INTO t VALUES ('lost', 0)")
    target.query("UPDATE t SET v = 0 WHERE v = 7")
    target.query("DELETE FROM t WHERE v = 8")

    run = pipeline.command("resync", expect=KILLED, env=kill_after(6, rows=10))
    while run.returncode:
        assert len(target.rows("t")) >= 29
        run = pipeline.catch_up(expect=None, env=kill_after(6, rows=10))
    assert target.rows("t") == right


def test_a_table_with_no_key_is_altered_between_two_chunks(source, target, pipeline):
    source.execute("CREATE TABLE log AS SELECT generate_series(1, 300) AS id")
    with start_slow_copy(pipeline, "public.log", rate=5) as run:
        for column in ("a", "b"):
            run.wait_until(lambda: progress(pipeline, "public.log").get("rows"), "the copy")
            source.execute(f"ALTER TABLE log ADD {column} int DEFAULT 1")
            run.wait_until(lambda c=column: c in target.columns("log"), "the column")
        assert "copied public.log" not in run.stderr
        hasten_copy(pipeline, run)
        pipeline.wait_until_mirrored(run)
    pipeline.sync()


def test_a_delete_is_not_lost_when_rows_become_preserved_before_the_copy(source, target, pipeline):
    source.execute("""CREATE TABLE days (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
                      CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (10);
                      CREATE TABLE late PARTITION OF days FOR VALUES FROM (10) TO (20);
                      INSERT INTO days VALUES (1, 'a'), (11, 'b'), (12, 'c')""")
    pipeline.config["targets"]["main"]["strategy"] = {"preset": "follow", "truncate": "ignore"}
    pipeline.sync()
    source.execute("DELETE FROM days WHERE id = 11; DROP TABLE early")
    pipeline.config["tables"] = [{"match": ".*", "columns": {"note": {"mask": "hash", "key": "k"}}}]
    pipeline.catch_up(expect=PAUSED)
    assert [each["event"] for each in pipeline.status()["pending"]] == ["preserved_data"]
    pipeline.resume(preserved_data="discard")
    pipeline.catch_up()
    assert ids(target, "days") == [12]


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
@pytest.mark.parametrize(
    ("change", "asks"), [("UPDATE t SET id = 0", True), ("DELETE FROM t", False)]
)
def test_a_key_that_changes_before_the_copy_keeps_your_columns(
    source, target, pipeline, change, asks
):
    source.execute(NUMBERS)
    pipeline.sync()
    target.query("ALTER TABLE t ADD mine text")
    target.query("UPDATE t SET mine = 'note'")
    kill = {"DRIFTLINE_FAILPOINT": "chunk-read"}
    pipeline.command("resync", "public.t", expect=KILLED, env=kill)
    source.execute(f"{change} WHERE id = 1")
    if asks:
        pipeline.catch_up(expect=PAUSED)
        assert [each["event"] for each in pipeline.status()["pending"]] == ["preserved_data"]
        pipeline.resume(preserved_data="keep")
    pipeline.catch_up()
    first = target.query("SELECT id, mine FROM t WHERE id < 3 ORDER BY id")
    assert first == ([(0, None), (1, "note")] if asks else []) + [(2, "note")]
