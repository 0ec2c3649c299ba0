"""A target's statistics, its users' views, and its readers' locks."""

import json

import pytest

from harness.pauses import run_to_rejection, settle

ON_POSTGRES = pytest.mark.parametrize("engine", ["postgres"])
TABLE = """CREATE TABLE t (id int PRIMARY KEY, name varchar(10), n int);
           INSERT INTO t SELECT n, 'name' || n, n FROM generate_series(1, 500) AS n"""
VIEWS = """
CREATE VIEW named WITH (security_barrier) AS SELECT id, name, n + 1 AS more FROM t;
CREATE VIEW above AS SELECT name FROM named;
CREATE MATERIALIZED VIEW kept AS SELECT id, name FROM t; CREATE INDEX ON kept (id);
ALTER VIEW named OWNER TO app; GRANT SELECT ON t TO app;
GRANT SELECT ON named TO reader WITH GRANT OPTION; GRANT SELECT (name) ON above TO other;
COMMENT ON VIEW named IS 'It''s mine.'; COMMENT ON COLUMN above.name IS 'A name.';
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO other"""
ANALYZED = {
    "postgres": "SELECT count(*) > 0 FROM pg_stats WHERE tablename = 't'",
    "sqlite": "SELECT count(*) > 0 FROM sqlite_stat1 WHERE tbl = 't'",
    "mariadb": """SELECT n_rows > 0 FROM mysql.innodb_table_stats
                  WHERE database_name = database() AND table_name = 't'""",
}


def views(target):
    return target.database.client("pg_dump", "-s", "-t", "named", "-t", "above", "-t", "kept")


def without_keys(dump):
    return [line for line in dump.splitlines() if "restrict" not in line]


@pytest.mark.parametrize("engine", list(ANALYZED))
def test_a_table_is_analyzed_after_its_copy(source, target, pipeline, engine):
    source.execute(TABLE)
    pipeline.sync()
    assert target.query(ANALYZED[engine]) == [(True,)]


@ON_POSTGRES
def test_views_outlive_a_retype(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query(VIEWS)
    before = views(target)
    source.execute("ALTER TABLE t ALTER name TYPE varchar(30), ALTER n TYPE bigint USING n * 2")
    source.execute("UPDATE t SET name = repeat('x', 30) WHERE id = 1")
    pipeline.catch_up()
    assert target.query("SELECT * FROM named WHERE id = 1") == [(1, "x" * 30, 3)]
    assert target.query("SELECT count(*) FROM kept") == [(500,)]
    assert without_keys(views(target)) == without_keys(before)


@ON_POSTGRES
def test_views_outlive_a_new_mask_and_keep_nothing_that_it_hides(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query(VIEWS)
    pipeline.config["tables"][0]["columns"] = {"name": {"mask": "constant", "value": "-" * 20}}
    pipeline.catch_up()
    assert target.query("SELECT name FROM above UNION SELECT name FROM kept") == [("-" * 20,)]


@ON_POSTGRES
def test_a_view_that_would_be_invalid_pauses_and_is_named(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query(VIEWS)
    source.execute("ALTER TABLE t ALTER n TYPE text")
    assert "view public.named" in run_to_rejection(pipeline)["message"]
    assert target.query("SELECT max(more) FROM named") == [(501,)]
    target.query("DROP VIEW named CASCADE")
    settle(pipeline)
    pipeline.assert_mirrored()


@ON_POSTGRES
def test_plan_names_the_views(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query(VIEWS)
    (pipeline.path.parent / "m.sql").write_text("ALTER TABLE t ALTER n TYPE bigint")
    report = json.loads(pipeline.command("plan", "--json", "m.sql").stdout)
    (change,) = report["targets"]["main"]["changes"]
    assert sorted(change["views"]) == ["public.above", "public.named"]
    assert "view public.named reads the column" in pipeline.command("plan", "m.sql").stdout


@ON_POSTGRES
def test_one_long_reader_does_not_queue_the_others(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    with pipeline.start() as run:
        with target.database.session() as reader:
            reader.execute("BEGIN; TABLE t")
            source.execute("ALTER TABLE t ADD z int")
            run.wait_until(lambda: pipeline.status()["state"] == "waiting", "the applier to wait")
            for _ in range(20):
                target.query("SET lock_timeout = '5s'; TABLE t")
            assert "z" not in target.columns("t")
        pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["mariadb"])
def test_nor_does_it_on_mariadb(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'ALTER TABLE%'"
    with pipeline.start() as run:
        with target.connect() as link, link.cursor() as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM t")
            source.execute("ALTER TABLE t ADD z int")
            run.wait_until(lambda: target.query(waiting), "the applier to wait")
            assert target.query("SET STATEMENT lock_wait_timeout = 10 FOR SELECT 1 FROM t")
            assert "z" not in target.columns("t")
        pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["sqlite", "mariadb"])
def test_a_view_outlives_a_retype_elsewhere(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query("CREATE VIEW v AS SELECT id, n FROM t")
    source.execute("ALTER TABLE t ALTER n TYPE text USING 'n' || n")
    pipeline.catch_up()
    assert target.query("SELECT n FROM v WHERE id = 1") == [("n1",)]
