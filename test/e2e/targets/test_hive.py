"""What is particular to Hive: its files, the values that it would lose, and others' tables."""

import re
import time

import pytest

from harness.compare import differences
from harness.copies import chunks_of
from harness.pipeline import DIFFERENT, FAILED, PAUSED

pytestmark = pytest.mark.parametrize("engine", ["hive"])

LAMPS = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')"


def files(target):
    return {path: path.read_text() for path in sorted(target.folder.glob("*_log_*/*/*"))}


def set_option(pipeline, option):
    pipeline.config["targets"]["main"]["url"] += f"&{option}"


def test_old_files_stay_as_they_are_through_column_changes(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, gone text, v text, n numeric(5,2));
           INSERT INTO t VALUES (1, 'x', E'a\\n', 1.50), (2, NULL, '', NULL)"""
    )
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    old = files(target)
    assert all(re.fullmatch(r"[0-9A-F]{16}-[0-9A-F]{16}\.tsv", path.name) for path in old)
    assert list(old.values()) == [
        "0000000000000000\tP\t=1\t=1\t=x\t#610a\t=1.5\n0000000000000001\tP\t=2\t=2\t~\t=\t~\n",
        "0000000000000002\tD\t=2\n",
    ]

    source.execute(
        """ALTER TABLE t ALTER n TYPE numeric(9,2),
               ADD note text DEFAULT $$it's ${env:HOME}; -- \\ é$$, ADD raw bytea DEFAULT '\\x09';
           ALTER TABLE t RENAME v TO "Select é"; ALTER TABLE t RENAME TO "Order";
           INSERT INTO "Order" VALUES (2, 'y', 'b', 1234567.89, NULL)"""
    )
    pipeline.sync()
    assert old.items() < files(target).items()

    # But a column may be dropped in order to hide its values.
    source.execute('ALTER TABLE "Order" DROP gone, ADD gone int')
    pipeline.sync()
    assert not [text for text in files(target).values() if "=x" in text]


def test_truncate_and_drop_leave_no_files(source, target, pipeline):
    source.execute(f"{LAMPS}; CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES")
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)")
    pipeline.catch_up()
    pipeline.command("verify")
    assert len(files(target)) == 3, "the rewritten table's old file has its grace"
    source.execute("INSERT INTO t VALUES (3, 'c'); TRUNCATE t, bare")
    pipeline.sync()
    assert files(target) == {}
    source.execute("DROP TABLE t, bare")
    pipeline.catch_up()
    assert target.contents() == ["_driftline"]


def test_many_small_files_are_compacted(source, target, pipeline):
    set_option(pipeline, "grace=2")
    source.execute(LAMPS)
    pipeline.catch_up()
    source.execute("ALTER TABLE t ADD c int DEFAULT 7; DELETE FROM t WHERE id = 2")
    with pipeline.start() as run:
        for n in range(3, 150):
            source.execute(f"INSERT INTO t VALUES ({n}, 'row {n}')")
            run.wait_until(lambda n=n: f"row {n}\t" in "".join(files(target).values()), "the row")
            if generation := list(target.folder.glob("t_log_*/2")):
                break
    assert len(generation) == 1
    time.sleep(2)
    source.execute("UPDATE t SET v = NULL WHERE id = 1")
    pipeline.sync()
    assert [path.parent for path in files(target)] == generation * 2


def test_commits_at_the_head_wait_for_the_interval(source, target, pipeline):
    source.execute(LAMPS)
    pipeline.catch_up()
    set_option(pipeline, "interval=2")
    with pipeline.start() as run:
        run.wait_until(lambda: pipeline.status()["running"], "the claim")
        started = time.monotonic()
        for n in range(3, 33):
            source.execute(f"INSERT INTO t VALUES ({n})")
            time.sleep(0.05)
        intervals = (time.monotonic() - started) / 2
        pipeline.wait_until_mirrored(run)
    assert len(files(target)) <= 3 + intervals


def test_a_table_larger_than_the_memory_for_it(source, target, pipeline):
    # A copy would commit it in chunks, so the rows come by the stream.
    pipeline.catch_up()
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, other int NOT NULL, v text);
           INSERT INTO t SELECT n, -n, repeat(md5(n::text), 30) FROM generate_series(1, 80000) n"""
    )
    pipeline.catch_up()
    assert len(files(target)) == 2
    source.execute(
        """DELETE FROM t WHERE id % 100 = 0;
           ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (other);
           DELETE FROM t WHERE id % 100 = 1"""
    )
    pipeline.catch_up()
    sql = "SELECT count(*), sum(other), sum(length(v)), max(v) FROM t"
    assert target.query(sql) == [tuple(map(str, source.query(sql)[0]))]


def test_floats_keep_every_bit(source, pipeline):
    source.execute(
        """CREATE TABLE t (id serial PRIMARY KEY, d float8, f float4); SELECT setseed(0.5);
           INSERT INTO t (d, f) SELECT (random() - 0.5) * 10 ^ (n % 600 - 300),
               (random() + 0.1) * 10 ^ (n % 70 - 35) FROM generate_series(1, 3000) n;
           INSERT INTO t (d, f) VALUES (5e-324, 1e-45), ('-0', '-0'), ('Infinity', 'NaN'),
               (2.2250738585072011e-308, '7.038531e-26'), (9007199254740993, '-Infinity')"""
    )
    pipeline.sync()
    pipeline.command("verify")


@pytest.mark.parametrize(
    ("rule", "fits", "stored", "unfit"),
    [
        ("decimal(5,2)", "1e2", "100.00", "1.005"),
        ("decimal(5,2)", "-.5", "-0.50", "NaN"),
        ("varchar(2)", "🦭é", "🦭é", "abc"),
        ("smallint", "-32768", "-32768", "32768"),
        ("date", "1582-10-04", "1582-10-04", "2023-02-29"),
        ("timestamp", "2024-03-31T02:30Z", "2024-03-31 02:30:00.0", "2024-03-31 24:00"),
        ("date", "1582-10-15", "1582-10-15", "1582-10-10"),
    ],
)
def test_a_value_that_hive_would_change_pauses(
    source, target, make_pipeline, rule, fits, stored, unfit
):
    pipeline = make_pipeline(source, target, types={"text": rule})
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, %s)", fits
    )
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (2, %s)", unfit)
    assert 'does not fit column "v"' in pipeline.catch_up(expect=PAUSED).output
    assert target.query("SELECT v FROM t") == [(stored,)]


@pytest.mark.parametrize(
    ("rule", "first", "second", "clash"),
    [
        ("decimal(5,2)", "100", "1e2", "INSERT INTO t VALUES ('1e2')"),
        ("decimal(5,2)", "100", "1e2", "INSERT INTO t VALUES ('5'), ('5.0')"),
        ({"replace": {"": "none"}}, "none", "", "INSERT INTO t VALUES ('')"),
        ({"replace": {"": "none"}}, "none", "", "UPDATE t SET k = '' WHERE k = '8'"),
    ],
)
def test_keys_that_a_type_rule_makes_equal_pause(
    source, target, make_pipeline, rule, first, second, clash
):
    pipeline = make_pipeline(source, target, types={"varchar": rule})
    source.execute(
        f"""CREATE TABLE t (k varchar PRIMARY KEY, big text);
            ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
            INSERT INTO t VALUES ('{second}', 'gone'), ('7', repeat('x', 9000))"""
    )
    pipeline.catch_up()
    source.execute(
        f"""DELETE FROM t WHERE k = '{second}'; INSERT INTO t VALUES ('{first}', 'first');
            UPDATE t SET k = '7.0' WHERE k = '7'; UPDATE t SET k = '8' WHERE k = '7.0'"""
    )
    pipeline.catch_up()
    source.execute(clash)
    assert "already has a row with that key" in pipeline.catch_up(expect=PAUSED).output
    assert target.query("SELECT length(big) FROM t ORDER BY 1") == [("5",), ("9000",)]


def test_a_type_rule_cures_a_value_that_does_not_fit(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, d date); INSERT INTO t VALUES (1, 'epoch')")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (2, 'infinity')")
    pipeline.catch_up(expect=PAUSED)
    pipeline.config["types"] = {"date": "string"}
    pipeline.resume()
    pipeline.catch_up()
    assert target.rows("t") == [(1, "1970-01-01"), (2, "infinity")]


@pytest.mark.parametrize(
    ("table", "types", "cure"),
    [
        ('t ("${env:HOME}" int)', {}, "rename"),
        ('t ("a`; DROP TABLE x" int)', {}, "rename"),
        ("t (id int)", {"integer": "tinyint"}, "VARCHAR(n)"),
    ],
)
def test_what_hive_cannot_have_is_refused(source, target, make_pipeline, table, types, cure):
    pipeline = make_pipeline(source, target, types=types)
    source.execute(f"CREATE TABLE {table}")
    assert cure in pipeline.command("check", expect=FAILED).output
    assert cure in pipeline.catch_up(expect=PAUSED).output
    assert target.tables() == {}


def test_two_names_with_one_spelling_do_not_share_a_view(source, target, pipeline):
    source.execute('CREATE TABLE "a-b" AS SELECT 1 AS id')
    pipeline.catch_up()
    source.execute("CREATE TABLE a_x2db AS SELECT 2 AS id")
    assert "would have one name" in pipeline.catch_up(expect=FAILED).output
    assert target.rows("a_x2db") == [(1,)]


def test_others_tables_and_views_are_in_the_way(source, target, pipeline):
    target.query("CREATE EXTERNAL TABLE t (theirs int)")
    target.query("CREATE VIEW u AS SELECT 1 AS theirs")
    source.execute(f"{LAMPS}; CREATE TABLE u (id int)")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(in_the_way="set_aside")
    pipeline.catch_up()
    assert target.columns("t_old") == target.columns("u_old") == ["theirs"]
    assert differences(source, target) == ["t_old: not in the source", "u_old: not in the source"]


@pytest.mark.parametrize("chunk_rows", [1, 100])
def test_resync_mends_a_lost_file_and_a_dropped_view(source, target, pipeline, chunk_rows):
    source.execute(LAMPS)
    pipeline.catch_up()
    (path,) = files(target)
    path.unlink()
    pipeline.command("verify", expect=DIFFERENT)
    source.execute("UPDATE t SET v = 'c' WHERE id = 1")
    assert "has changed the files" in pipeline.catch_up(expect=PAUSED).output
    target.query("DROP VIEW t")
    pipeline.command("resync", "public.t", env=chunks_of(chunk_rows))
    source.execute("UPDATE t SET v = 'd' WHERE id = 2")
    pipeline.sync()


def test_a_missing_folder_or_database_is_named(source, target, pipeline):
    source.execute(LAMPS)
    section = pipeline.config["targets"]["main"]
    section["url"] = f"{target.url}/unmounted"
    assert "Create the folder" in pipeline.catch_up(expect=FAILED).stderr
    section["url"] = target.url.replace("?", "x?")
    assert "Create the database" in pipeline.command("check", expect=FAILED).output
    assert "Create the database" in pipeline.catch_up(expect=FAILED).stderr
    section["url"] = target.url
    pipeline.sync()
    section["url"] = target.url.replace("?", "x?")
    assert "Put those back" in pipeline.catch_up(expect=FAILED).stderr


def test_a_location_that_hive_reads_no_files_from_pauses(source, target, pipeline, tmp_path):
    source.execute(LAMPS)
    set_option(pipeline, f"location=file://{tmp_path}/elsewhere")
    assert "does not find driftline's files" in pipeline.catch_up(expect=PAUSED).output
    set_option(pipeline, f"location=file:{target.folder}")
    pipeline.resume()
    pipeline.sync()
