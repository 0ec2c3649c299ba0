"""Read mode pgoutput. READ_MODE=pgoutput runs the migration cases and the histories in it too."""

import pytest

from harness.pipeline import FAILED, PAUSED

KEYLESS = "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'driftline_keyless'"
OBJECTS = """
    SELECT (SELECT count(*) FROM pg_event_trigger) + (SELECT count(*) FROM pg_publication)
         + (SELECT count(*) FROM pg_namespace WHERE nspname = 'driftline')
         + (SELECT count(*) FROM pg_trigger WHERE tgname ~ 'driftline')"""


@pytest.fixture
def source(source_cluster, make_database):
    """Without the extension."""
    return make_database(source_cluster)


@pytest.fixture
def pipeline(make_pipeline, source, target):
    pipeline = make_pipeline(source, target)
    pipeline.config["source"]["read_mode"] = "pgoutput"
    return pipeline


def test_a_migration_is_followed_and_only_a_rewrite_is_copied(source, pipeline):
    source.script("""
        CREATE TYPE mood AS ENUM ('sad', 'ok');
        CREATE TABLE t (id int PRIMARY KEY, v varchar(5), m mood DEFAULT 'ok', big text);
        ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
        INSERT INTO t VALUES (1, 'a', 'sad', repeat('x', 9000));
        CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (MINVALUE) TO (-1);
        CREATE TABLE p1 (v text, id int NOT NULL);
        ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (-1) TO (10);
        INSERT INTO p VALUES (-5, 'a'), (1, 'b');""")
    pipeline.sync()
    source.script("""
        ALTER TABLE t ADD at timestamptz DEFAULT now(), ALTER v TYPE varchar(9);
        ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
        ALTER TABLE t RENAME v TO w;
        UPDATE t SET id = 2, w = 'longer';
        CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
        INSERT INTO p VALUES (2, 'c'), (11, 'd');
        DROP TABLE p0;
        SET session_replication_role = replica;
        CREATE TABLE u (id int PRIMARY KEY);
        INSERT INTO u VALUES (1);
        ALTER TABLE u RENAME TO renamed;""")
    pipeline.sync()
    assert pipeline.status()["copies"] == 2

    source.script("""
        ALTER TABLE t ALTER w TYPE varchar(9) USING upper(w);
        TRUNCATE p1;
        ALTER TABLE p DETACH PARTITION p2;
        CREATE TABLE g (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
        INSERT INTO g VALUES (4);
        DO $$ BEGIN EXECUTE format('ALTER TABLE %I SET UNLOGGED', 'ren' || 'amed'); END $$;""")
    pipeline.sync()
    pipeline.command("verify")


@pytest.mark.parametrize("engine", ["sqlite"])
def test_many_partitions_are_stored_as_patches(source, target, pipeline):
    def create(numbers):
        source.script(
            "".join(f"CREATE TABLE p{n} PARTITION OF p FOR VALUES IN ({n});" for n in numbers)
        )

    def drop(numbers):
        source.script("".join(f"DROP TABLE p{n};" for n in numbers))

    def patches_after_restart(numbers):
        """Rows arrive only from the partitions that the next run finds in the state."""
        pipeline.sync()
        source.execute("INSERT INTO p SELECT unnest(%s)", list(numbers))
        pipeline.sync()
        return len(target.query("SELECT key FROM driftline_state WHERE key LIKE 'table/%/%'"))

    source.execute("CREATE TABLE p (id int) PARTITION BY LIST (id)")
    pipeline.sync()
    create(range(20))
    assert patches_after_restart(range(20)) == 4
    drop([0])
    create(range(20, 120))
    assert patches_after_restart(range(1, 120)) == 5
    drop(range(1, 110))
    assert patches_after_restart(range(110, 120)) == 0
    assert pipeline.status()["copies"] <= 1


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("then", ["SELECT", "DROP TABLE one"])
def test_a_new_mask_clears_bounds_from_earlier_patches(source, target, pipeline, then):
    source.execute(
        "CREATE TABLE p (id int, email text) PARTITION BY LIST (id);"
        + "".join(f"CREATE TABLE p{n} PARTITION OF p FOR VALUES IN ({n});" for n in range(1, 20))
        + """CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0) PARTITION BY LIST (email);
             CREATE TABLE one PARTITION OF p0 FOR VALUES IN ('secret@example.com')"""
    )
    stored = "SELECT key FROM driftline.state WHERE key LIKE 'table/%' AND value LIKE '%secret@%'"
    pipeline.sync()
    source.execute(then)
    pipeline.sync()
    assert target.query(stored)
    pipeline.config["tables"][0]["columns"] = {"email": {"mask": "constant", "value": "-"}}
    pipeline.catch_up()
    assert target.query(stored) == []


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_table_whose_leaves_are_unsure_is_copied(source, target, pipeline):
    source.script("""
        CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF p FOR VALUES IN (1);""")
    pipeline.sync()
    target.query("""
        UPDATE driftline_state SET value = json_patch(value,
            '{"source": {"description": {"notes": {"leaves": null, "unsure": true}}}}')
        WHERE key LIKE 'table/%'""")
    for change in "INSERT INTO p VALUES (1)", "DELETE FROM p":
        source.execute(change)
        pipeline.sync()


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_new_partition_leaves_the_others_as_they_were(source, pipeline):
    source.script("""
        CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF low FOR VALUES IN (1);
        CREATE UNLOGGED TABLE high PARTITION OF p FOR VALUES FROM (90) TO (99);
        INSERT INTO p VALUES (1);""")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(partial_table="accept")
    pipeline.sync()
    source.script("""
        CREATE TABLE two PARTITION OF low FOR VALUES IN (2);
        CREATE TABLE middle PARTITION OF p FOR VALUES FROM (10) TO (20);
        INSERT INTO p VALUES (2), (10);""")
    pipeline.sync()
    source.script("DELETE FROM one; DROP TABLE two; ALTER TABLE p ADD v int DEFAULT 1")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


@pytest.mark.parametrize("engine", ["sqlite"])
def test_updates_without_an_identity_neither_fail_nor_get_lost(source, pipeline):
    source.script("""
        CREATE TABLE old (n int); INSERT INTO old VALUES (1);
        CREATE TABLE keyed (n int NOT NULL); CREATE UNIQUE INDEX i ON keyed (n);
        ALTER TABLE keyed REPLICA IDENTITY USING INDEX i; INSERT INTO keyed VALUES (1);""")
    pipeline.sync()
    source.script("""
        CREATE TABLE new (n int) PARTITION BY LIST (n);
        CREATE TABLE leaf PARTITION OF new DEFAULT;
        INSERT INTO new VALUES (1), (2);
        DROP INDEX CONCURRENTLY i;
        ALTER TABLE old DISABLE TRIGGER ALL;
        UPDATE old SET n = 5; UPDATE keyed SET n = 6; DELETE FROM new WHERE n = 1;""")
    pipeline.sync()

    pipeline.config["targets"]["main"]["strategy"] = "safe"
    source.execute("UPDATE old SET n = 7 WHERE false")
    pipeline.sync()
    source.execute("UPDATE old SET n = 7")
    pipeline.catch_up(expect=PAUSED)
    assert [change["event"] for change in pipeline.status()["pending"]] == ["keyless_update"]


@pytest.mark.parametrize("engine", ["sqlite"])
def test_updates_outlast_an_identity_index_that_is_half_dropped(source, pipeline):
    source.script("""
        CREATE TABLE t (n int NOT NULL); CREATE UNIQUE INDEX i ON t (n);
        ALTER TABLE t REPLICA IDENTITY USING INDEX i; INSERT INTO t VALUES (1);
        CREATE TABLE cured (n int NOT NULL); CREATE UNIQUE INDEX j ON cured (n);
        ALTER TABLE cured REPLICA IDENTITY USING INDEX j; INSERT INTO cured VALUES (1);""")
    pipeline.sync()
    cure = "ALTER TABLE public.cured ADD UNIQUE USING INDEX j;"
    assert cure in pipeline.command("check").stdout
    source.execute(cure)
    assert cure not in pipeline.command("check").stdout

    with source.session() as reader, source.session() as dropper:
        reader.execute("BEGIN; SELECT FROM t")
        dropper.execute("SET lock_timeout = 10")
        with pytest.raises(Exception, match="lock timeout"):
            dropper.execute("DROP INDEX CONCURRENTLY i")
    source.execute("UPDATE t SET n = 2; UPDATE cured SET n = 2")
    pipeline.sync()
    assert pipeline.status()["copies"] == 2 + 1


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_running_applier_finds_what_no_trigger_tells(source, pipeline):
    source.script("""
        CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE log (n int);
        INSERT INTO log VALUES (1);""")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    source.script("""
        EXPLAIN ANALYZE CREATE TABLE quiet AS SELECT 1 AS n;
        ALTER PUBLICATION driftline_keyed DROP TABLE t; INSERT INTO t VALUES (1);
        DROP TRIGGER driftline_keyless ON log; UPDATE log SET n = 2;""")
    pipeline.wait_until_mirrored(run, timeout=30)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_statement_with_an_old_view_of_the_catalog_undoes_nothing(source, pipeline):
    source.script("""
        CREATE TYPE mood AS ENUM ('sad');
        CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1);
        CREATE TABLE e (id int PRIMARY KEY, m mood);""")
    pipeline.sync()
    with source.session() as slow:
        slow.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        source.execute("ALTER TABLE t ADD b int DEFAULT 2")
        slow.execute("ALTER TABLE t RENAME a TO c; INSERT INTO t VALUES (2, 3, 4); COMMIT")
        slow.execute("BEGIN; INSERT INTO e VALUES (1, 'sad')")
        source.execute("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
        slow.execute("COMMIT")
    pipeline.sync()


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_dba_installs_it_for_a_plain_role_and_drop_removes_it(source, pipeline):
    role = f"{source.name}_reader"
    source.script(f"""
        CREATE ROLE {role} LOGIN REPLICATION;
        CREATE TABLE t (n int); CREATE TABLE other (n int); GRANT SELECT ON t TO {role};""")
    pipeline.config["source"]["url"] = source.as_role(role).url
    pipeline.config["tables"] = [{"match": r"public\.t"}]
    assert "--sql" in pipeline.command("check", expect=FAILED).stdout
    assert "--sql" in pipeline.catch_up(expect=FAILED).stderr
    assert source.value(OBJECTS) == 0

    source.script(pipeline.command("check", "--sql").stdout)
    assert "driftline_keyless" in pipeline.command("check").stdout
    pipeline.catch_up()
    assert source.query(KEYLESS) == [("t",)]
    with pytest.raises(Exception, match="permission denied"):
        source.as_role(role).execute("INSERT INTO driftline.signals VALUES ('{}')")

    pipeline.command("drop", "--yes")
    assert source.value(OBJECTS) == 0


@pytest.mark.parametrize("engine", ["sqlite"])
def test_disabled_triggers_or_another_mode_need_a_resync(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.sync()
    source.script("""
        ALTER EVENT TRIGGER driftline_signal_end DISABLE;
        ALTER TABLE t ADD n int DEFAULT 3;
        ALTER EVENT TRIGGER driftline_signal_end ENABLE ALWAYS;""")
    assert "dropped or disabled" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.assert_mirrored()

    for mode in ("poll", "pgoutput", "driftline"):
        if mode == "driftline":
            source.execute("CREATE EXTENSION driftline")
        pipeline.config["source"]["read_mode"] = mode
        source.execute("UPDATE t SET n = n + 1")
        assert "read mode has been changed" in pipeline.catch_up(expect=FAILED).stderr
        pipeline.command("resync", "--all")
        source.execute("UPDATE t SET n = n + 1")
        pipeline.sync()
        assert source.value("SELECT count(*) FROM pg_publication") == 2 * (mode == "pgoutput")


@pytest.mark.parametrize("engine", ["sqlite"])
def test_plan_foresees_a_pause(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE log (n int)")
    pipeline.config["targets"]["main"]["strategy"] = "safe"
    pipeline.sync()
    (pipeline.path.parent / "m.sql").write_text("ALTER TABLE t DROP v; DELETE FROM log;")
    foreseen = pipeline.command("plan", "m.sql", expect=PAUSED).stdout
    assert "drop_column" in foreseen
    assert "keyless_update" in foreseen


@pytest.mark.parametrize("engine", ["sqlite"])
def test_an_ignored_rewrite_of_the_key_pauses(source, pipeline):
    """The signal cannot say whether USING changed the keys."""
    pipeline.config["targets"]["main"]["strategy"] = {"change_type": "ignore"}
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER id TYPE text")
    assert "its key values may have changed" in pipeline.catch_up(expect=PAUSED).output
