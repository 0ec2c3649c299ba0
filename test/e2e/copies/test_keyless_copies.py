"""A table with no key is copied again by writing what differs, all at once."""

import signal

import pytest

from harness import engines
from harness.copies import chunks_of, hasten_copy, kill_after, start_slow_copy
from harness.pipeline import DIFFERENT, PAUSED

KILLED = -signal.SIGKILL
# These replace all the rows.
WITHOUT_LOOK_UPS = {"redis", "kafka", "hive", "inceptor"}
comparing_engines = pytest.mark.parametrize(
    "engine",
    [e for e in engines.selected() if engines.scheme_of(e) not in {"postgres", *WITHOUT_LOOK_UPS}],
)

# Each row is there three times. Equal numbers can differ, and json has no equality.
TRIPLETS = """CREATE TABLE log AS SELECT n % 100 AS n, 1.0 AS amount, '{}'::json AS doc,
                     NULL::text AS note, n % 100 / 3::float8 AS part, E'\\\\x005c'::bytea AS raw,
                     timestamptz '2026-01-01' AS at FROM generate_series(1, 300) n"""
CHANGES = """UPDATE log SET amount = 1.5 WHERE n = 1;
             UPDATE log SET note = E'\\t' WHERE n = 2;
             DELETE FROM log WHERE ctid = (SELECT min(ctid) FROM log WHERE n = 3);
             INSERT INTO log SELECT * FROM log WHERE n = 4 LIMIT 1"""


def test_the_old_rows_stay_until_the_end(source, target, pipeline):
    source.execute("""CREATE TABLE log AS SELECT generate_series(1, 400) AS id;
                      ALTER TABLE log REPLICA IDENTITY FULL; CREATE TABLE small (id int)""")
    pipeline.sync()
    target.query("UPDATE log SET id = -id")
    pipeline.command("resync", "public.log", expect=KILLED, env=kill_after(3, rows=10))
    with start_slow_copy(pipeline, "public.log", rate=5) as run:
        source.execute("DELETE FROM log WHERE id = 400; INSERT INTO small VALUES (1)")
        run.wait_until(lambda: target.rows("small"), "the other table's row")
        assert target.query("SELECT count(*), max(id) FROM log") == [(400, -1)]

        # The ALTER would wait for ever for the transaction that holds the new rows.
        source.execute("ALTER TABLE log ADD note text DEFAULT 'new'")
        run.wait_until(lambda: "note" in target.columns("log"), "the column")
        hasten_copy(pipeline, run)
        pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("change", ["ALTER TABLE p ALTER id TYPE bigint", "DROP TABLE p CASCADE"])
def test_a_copy_gives_way_to_a_change_that_a_foreign_key_ties_in(source, target, pipeline, change):
    pipeline.config["targets"]["main"]["schema"] = "full"
    source.execute("""CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
                      CREATE TABLE log (n int, p int REFERENCES p); CREATE TABLE small (id int);
                      INSERT INTO log SELECT n, 1 FROM generate_series(1, 4000) n""")
    pipeline.sync()
    pipeline.command("resync", "public.log", expect=KILLED, env=kill_after(3, rows=10))
    holds = "SELECT 1 FROM pg_locks WHERE relation = 'log'::regclass AND pid <> pg_backend_pid()"
    with start_slow_copy(pipeline, "public.log", rate=5) as run:
        run.wait_until(lambda: target.query(holds), "the copy to hold its table")
        source.execute(f"{change}; INSERT INTO small VALUES (1)")
        run.wait_until(lambda: target.rows("small"), "the change")
        hasten_copy(pipeline, run)
        pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_target_with_no_room_to_compare_is_refilled(source, target, pipeline):
    source.execute("CREATE TABLE log AS SELECT n, md5(n::text) FROM generate_series(1, 20000) n")
    pipeline.sync()
    for setting in ("temp_file_limit", "work_mem"):
        target.query(f"ALTER DATABASE {target.database.name} SET {setting} = '512kB'")
    source.execute("UPDATE log SET md5 = 'x' WHERE n = 1")
    pipeline.catch_up(env=chunks_of(5000))
    target.query(f"ALTER DATABASE {target.database.name} RESET ALL")
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["greenplum", "opengauss"])
@pytest.mark.parametrize("change", ["amount = 1.00", "part = '-0'"])
def test_equal_numbers_that_are_stored_differently(source, target, pipeline, change):
    source.execute(TRIPLETS)
    pipeline.sync()
    target.behind.execute(f"UPDATE log SET {change} WHERE n = 0")
    pipeline.command("verify", expect=DIFFERENT)
    source.execute("UPDATE log SET note = 'copied again' WHERE n = 1")
    pipeline.catch_up(env=chunks_of(100))
    values = "SELECT n, amount::text, part::text FROM log"
    assert sorted(target.behind.query(values)) == sorted(source.query(values))
    pipeline.command("verify")


def test_only_the_rows_that_differ_are_written(source, target, pipeline, engine):
    source.execute(TRIPLETS)
    pipeline.sync()
    place = "rowid" if engine == "sqlite" else "ctid::text || xmin::text"
    if engine == "sqlite":
        target.query("UPDATE log SET rowid = rowid + 1000")
    before = set(target.query(f"SELECT {place} FROM log"))
    source.execute(f"""{CHANGES}; UPDATE log SET amount = 1.00 WHERE n = 5;
                       UPDATE log SET note = '' WHERE n = 6""")
    pipeline.catch_up(env=chunks_of(100))
    pipeline.assert_mirrored()
    assert len(before & set(target.query(f"SELECT {place} FROM log"))) == 300 - 13


@pytest.mark.every_engine
@comparing_engines
@pytest.mark.parametrize("is_few", [True, False])
def test_a_few_differences_are_mended_and_many_replaced(source, pipeline, is_few):
    source.execute(TRIPLETS)
    pipeline.sync()
    source.execute(CHANGES if is_few else "UPDATE log SET n = -n WHERE n > 50")
    pipeline.config["log_level"] = "debug"
    log = pipeline.catch_up(env=chunks_of(100)).stderr
    pipeline.assert_mirrored()
    assert ("7 are stale and 7 missing" in log) == is_few
    assert log.count("public.log (first)") == (1 if is_few else 2)


@pytest.mark.every_engine
@comparing_engines
@pytest.mark.parametrize("point", ["chunk-written:2", "batch-written:1", "batch-written:2"])
def test_a_kill_leaves_the_old_rows(source, target, pipeline, point):
    source.execute(TRIPLETS)
    pipeline.sync()
    source.execute(CHANGES)
    before = pipeline.differences()
    pipeline.catch_up(expect=KILLED, env={**chunks_of(100), "DRIFTLINE_FAILPOINT": point})
    assert pipeline.differences() == before
    pipeline.catch_up(env=chunks_of(100))
    pipeline.assert_mirrored()


def test_rows_can_trade_values_under_a_unique_index(source, target, pipeline):
    source.execute("CREATE TABLE log AS SELECT n AS id, n FROM generate_series(1, 300) n")
    pipeline.sync()
    target.query("CREATE UNIQUE INDEX mine ON log (n)")
    source.execute("UPDATE log SET n = 301 - n WHERE id IN (1, 300)")
    pipeline.catch_up(env=chunks_of(100))
    pipeline.assert_mirrored()


def test_a_rejected_row_pauses_the_copy(source, target, pipeline):
    source.execute("CREATE TABLE log AS SELECT generate_series(1, 300) AS id")
    pipeline.sync()
    target.query("CREATE UNIQUE INDEX mine ON log (id)")
    source.execute("UPDATE log SET id = 7 WHERE id = 250")
    pipeline.catch_up(expect=PAUSED, env=chunks_of(100))
    target.query("DROP INDEX mine")
    pipeline.resume()
    pipeline.catch_up(env=chunks_of(100))
    pipeline.assert_mirrored()


def test_merged_tables_keep_each_others_rows(source, target, make_pipeline):
    for tenant in "ab":
        source.execute(f"CREATE TABLE log_{tenant} AS SELECT generate_series(1, 300) AS id")
    rule = {"match": ".*", "target_table": "log", "merge_by": "tenant"}
    pipeline = make_pipeline(source, target, tables=[rule])
    pipeline.catch_up()
    source.execute("UPDATE log_a SET id = 0 WHERE id = 7")
    pipeline.catch_up(env=chunks_of(100))
    found = target.query("SELECT tenant, count(*), sum(id) FROM log GROUP BY 1 ORDER BY 1")
    assert found == [("public.log_a", 300, 45150 - 7), ("public.log_b", 300, 45150)]
