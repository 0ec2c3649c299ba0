"""What users add to a target's tables never changes rows unnoticed."""

from contextlib import closing
from sqlite3 import connect

import pytest

from harness.engines import selected
from harness.pauses import pending, settle
from harness.pipeline import FAILED, PAUSED

MYSQL = [engine for engine in selected() if engine in ("mariadb", "mysql")]
TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)"
TOUCH = "CREATE TRIGGER touch BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 99"


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


def on_mysql(test):
    return pytest.mark.mysql_family(on(*MYSQL)(test))


def prepare(target, *statements):
    """Unlike `query`, this may create and change a SQLite file."""
    for sql in statements:
        if target.engine == "sqlite":
            with closing(connect(target.url.removeprefix("sqlite://"))) as connection:
                connection.executescript(sql)
        else:
            target.query(sql)


@on_mysql
def test_mysql_names_what_it_cannot_adopt(source, target, pipeline):
    for name in "abcdeft":
        source.execute(f"CREATE TABLE {name} (id text PRIMARY KEY, v int, at timestamp)")
    key, rest = "id varbinary(9) PRIMARY KEY", "v int, at datetime(6)"
    prepare(
        target,
        f"CREATE TABLE a ({key}, {rest}) ENGINE=MyISAM",
        f"CREATE TABLE b ({key}, {rest} ON UPDATE CURRENT_TIMESTAMP(6))",
        f"CREATE TABLE c ({key}, v int AS (1), at datetime(6))",
        f"CREATE TABLE d (id varchar(9) COLLATE utf8mb4_bin PRIMARY KEY, {rest})",
        f"CREATE TABLE e (id text, {rest}, PRIMARY KEY (id(3)))",
        "CREATE VIEW f AS SELECT * FROM b",
        f"CREATE TABLE t ({key}, {rest})",
        TOUCH,
    )
    output = pipeline.catch_up(expect=PAUSED).stderr
    assert sorted(pending(pipeline)) == ["conflict", *["in_the_way"] * 6]
    for cause in ("MyISAM", "ON UPDATE", "generated", "utf8mb4_bin", "prefix", "view", '"touch"'):
        assert cause in output


@on_mysql
def test_mysql_meets_what_is_added_while_it_runs(source, target, pipeline):
    source.execute(f"{TABLE}; ALTER TABLE t ADD at timestamp")
    run = pipeline.start()
    for change, cause, cure in [
        (TOUCH, 'trigger "touch"', "DROP TRIGGER touch"),
        ("ALTER TABLE t ENGINE=MyISAM", "MyISAM", "ALTER TABLE t ENGINE=InnoDB"),
        (
            "ALTER TABLE t MODIFY at datetime ON UPDATE CURRENT_TIMESTAMP",
            'column "at" has an ON UPDATE',
            "ALTER TABLE t MODIFY at datetime(6)",
        ),
    ]:
        pipeline.wait_until_mirrored(run)
        before = target.rows("t")
        target.query(change)
        source.execute("INSERT INTO t SELECT max(id) + 1, 1 FROM t")
        run.wait_until(lambda: pipeline.status()["state"] == "paused", "the pause")
        assert cause in str(pipeline.status()["pause"])
        assert target.rows("t") == before
        target.query(cure)
        pipeline.resume()
    pipeline.wait_until_mirrored(run)


@on_mysql
def test_mysql_steps_meet_triggers_too_and_nothing_cascades(source, target, pipeline):
    source.execute(
        f"{TABLE}; CREATE TABLE child (id int PRIMARY KEY); INSERT INTO child VALUES (1)"
    )
    pipeline.sync()
    audit = "AFTER DELETE ON t FOR EACH ROW INSERT INTO audit VALUES (OLD.id)"
    prepare(
        target,
        "ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE",
        "CREATE TABLE audit (id int)",
        f"CREATE TRIGGER audit {audit}",
    )
    source.execute("TRUNCATE t")
    assert 'trigger "audit"' in pipeline.catch_up(expect=PAUSED).stderr
    prepare(target, "DROP TRIGGER audit", f"CREATE TRIGGER driftline_ok_audit {audit}")
    settle(pipeline)
    assert [target.rows(name) for name in ("t", "child", "audit")] == [[], [(1,)], [(1,)]]


@on("sqlite")
def test_sqlite_names_what_it_cannot_adopt(source, target, pipeline):
    for name in "abcd":
        source.execute(f"CREATE TABLE {name} (id text PRIMARY KEY, v text)")
    prepare(
        target,
        """CREATE TABLE a (id text COLLATE NOCASE PRIMARY KEY, v text);
           CREATE TABLE b (id text, v text, PRIMARY KEY (id COLLATE RTRIM));
           CREATE TABLE c (id text PRIMARY KEY, v text AS ('x'));
           CREATE VIEW d AS SELECT * FROM a""",
    )
    output = pipeline.catch_up(expect=PAUSED).stderr
    assert sorted(pending(pipeline)) == ["conflict", *["in_the_way"] * 3]
    for cause in ("NOCASE", "RTRIM", "generated", "view"):
        assert cause in output


@on("sqlite")
@pytest.mark.parametrize("action", ["REPLACE", "IGNORE"])
def test_sqlite_overrides_on_conflict(source, target, pipeline, action):
    prepare(
        target, f"CREATE TABLE t (id integer PRIMARY KEY, v integer UNIQUE ON CONFLICT {action})"
    )
    source.execute(f"{TABLE}; INSERT INTO t VALUES (2, 1)")
    assert "constraint failed" in pipeline.catch_up(expect=PAUSED).stderr
    assert target.rows("t") == []


@on("sqlite")
def test_sqlite_fires_nothing_and_matches_exactly(source, target, pipeline):
    prepare(
        target,
        """CREATE TABLE t (id integer PRIMARY KEY, v integer);
           CREATE TABLE log (id integer REFERENCES t ON DELETE CASCADE, line text COLLATE NOCASE);
           CREATE TRIGGER touch AFTER INSERT ON t BEGIN UPDATE t SET v = 99; END""",
    )
    source.execute(
        f"""{TABLE}; CREATE TABLE log (id int, line text); ALTER TABLE log REPLICA IDENTITY FULL;
            INSERT INTO log VALUES (1, 'a'), (1, 'A')"""
    )
    pipeline.sync()
    source.execute("DELETE FROM t; INSERT INTO t VALUES (2, 2); DELETE FROM log WHERE line = 'A'")
    pipeline.sync()


@on("sqlite")
def test_a_sqlite_rebuild_keeps_the_definitions_of_own_columns(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    prepare(
        target,
        """ALTER TABLE t ADD "a,"")" text /* , ( */ NOT NULL DEFAULT 'x,)';
           ALTER TABLE t ADD twice AS (max(v, 0) * 2); ALTER TABLE t ADD [plain one];
           UPDATE t SET [plain one] = 'mine'""",
    )
    source.execute("ALTER TABLE t RENAME v TO w; ALTER TABLE t DROP CONSTRAINT t_pkey")
    source.execute("INSERT INTO t VALUES (2, 5)")
    pipeline.catch_up()
    assert target.rows("t") == [(1, 1, "x,)", 2, "mine"), (2, 5, "x,)", 10, None)]


@on("greenplum", "opengauss", "sqlserver", "oracle")
def test_a_warehouse_meets_triggers_and_cascades(source, target, pipeline, engine):
    source.execute(TABLE)
    pipeline.sync()
    table = ("dbo." if engine == "sqlserver" else "") + ('"T"' if engine == "oracle" else "t")
    for change, cause, cure in [
        (
            f"""CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                CREATE TRIGGER skip BEFORE INSERT ON {table}
                    FOR EACH ROW EXECUTE FUNCTION skip()""",
            'trigger "skip"',
            f"ALTER TABLE {table} DISABLE TRIGGER skip",
        ),
        (
            f"CREATE TABLE child (id int CONSTRAINT up REFERENCES {table} ON DELETE CASCADE)",
            'foreign key "up"',
            "DROP TABLE child",
        ),
    ]:
        target.behind.execute(change)
        source.execute("INSERT INTO t SELECT max(id) + 1, 1 FROM t")
        assert cause in pipeline.catch_up(expect=PAUSED).stderr
        target.behind.execute(cure)
        settle(pipeline)
        pipeline.assert_mirrored()


@on("greenplum", "redshift")
def test_a_warehouse_update_keeps_own_columns(source, target, pipeline):
    source.execute(f"{TABLE}; INSERT INTO t SELECT generate_series(2, 9)")
    pipeline.sync()
    target.behind.execute("ALTER TABLE t ADD note int; UPDATE t SET note = id")
    source.execute("UPDATE t SET v = 0")
    pipeline.catch_up()
    assert target.behind.value("SELECT count(*) FROM t WHERE v = 0 AND note = id") == 9


@pytest.mark.every_engine
def test_two_pipelines_never_share_a_table(source, target, make_pipeline):
    source.execute("CREATE TABLE visit (page text)")
    first = make_pipeline(source, target)
    second = make_pipeline(source, target, name=f"{source.name}_2")
    first.catch_up()
    assert "belongs to pipeline" in second.catch_up(expect=PAUSED).stderr
    source.execute("INSERT INTO visit VALUES ('home')")
    second.catch_up(expect=PAUSED)
    first.sync()


@on_mysql
def test_triggers_are_seen_with_few_privileges(source, target, make_pipeline, server_of, engine):
    server, name = server_of(engine), target.url.rsplit("/", 1)[1]
    users = f"few_{name}@'%', few_{name}@localhost"
    server.admin.query(f"CREATE USER {users}")
    server.admin.query(f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON {name}.* TO {users}")
    pipeline = make_pipeline(source, server.at(server.url(name, f"few_{name}")))
    source.execute(TABLE)
    if engine == "mysql":
        assert "TRIGGER privilege" in pipeline.catch_up(expect=FAILED).stderr
        server.admin.query(f"GRANT TRIGGER ON {name}.* TO {users}")
    pipeline.catch_up()
    target.query(TOUCH)
    source.execute("INSERT INTO t VALUES (2, 2)")
    assert 'trigger "touch"' in pipeline.catch_up(expect=PAUSED).stderr


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_view_that_is_made_during_a_run_is_in_the_way(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    target.query("CREATE VIEW U AS SELECT * FROM t")
    source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    run.wait_until(lambda: "it is a view" in run.output, "the pause")
