"""A table with no key gets an index by which its changed rows are found."""

import pytest

from harness.waiting import wait_until

ROWS = 20000
TABLE = f"""CREATE TABLE t AS SELECT n / 2 AS id, nullif(n % 3, 0) AS v, md5((n / 2)::text) AS s
            FROM generate_series(1, {ROWS}) n;
            INSERT INTO t SELECT 1, 1, string_agg(md5(n::text), '') FROM generate_series(1, 500) n;
            INSERT INTO t SELECT * FROM t WHERE id < 50;
            ALTER TABLE t REPLICA IDENTITY FULL"""
CHANGES = """UPDATE t SET v = 7 WHERE id % 1000 = 1;
             DELETE FROM t WHERE ctid IN (SELECT min(ctid) FROM t WHERE id < 9 GROUP BY id, v)"""
INDEXES = {
    "postgres": "SELECT indexname FROM pg_indexes WHERE tablename = 't'",
    "sqlite": "SELECT name FROM pragma_index_list('t')",
    "mariadb": """SELECT DISTINCT index_name FROM information_schema.statistics
                  WHERE table_schema = database() AND table_name = 't'""",
}
STAND_INS = ["greenplum", "opengauss", "sqlserver", "oracle"]
SCANNED = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 't'"
WRITTEN = "SELECT n_tup_ins + n_tup_upd FROM pg_stat_user_tables WHERE relname = 't'"
IS_ALONE = "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()"


@pytest.fixture(scope="module", autouse=True)
def _no_autovacuum(target_cluster):
    """The applier makes no index while a vacuum has the table."""
    target_cluster.admin.execute("ALTER SYSTEM SET autovacuum = off")
    target_cluster.reload()
    yield
    target_cluster.admin.execute("ALTER SYSTEM RESET autovacuum")
    target_cluster.reload()


def own_indexes(target, engine):
    if engine in STAND_INS:
        names = target.behind.query("SELECT lower(indexname) FROM pg_indexes")
    else:
        names = target.query(INDEXES[engine])
    return [name for (name,) in names if name.startswith("driftline_search")]


@pytest.mark.parametrize("engine", [*INDEXES, *STAND_INS])
def test_the_index_comes_with_the_first_change_and_gives_way(source, pipeline, target, engine):
    source.execute(TABLE)
    pipeline.sync()
    assert own_indexes(target, engine) == []
    for migration in [
        "SELECT",
        "ALTER TABLE t ADD w int; ALTER TABLE t RENAME s TO note",
        "ALTER TABLE t ALTER note TYPE json USING to_json(note)",
        "ALTER TABLE t DROP note",
    ]:
        source.execute(f"{migration}; {CHANGES}")
        pipeline.sync()
        assert len(own_indexes(target, engine)) == 1
    source.execute("ALTER TABLE t ADD k serial PRIMARY KEY; ALTER TABLE t REPLICA IDENTITY DEFAULT")
    pipeline.sync()
    assert own_indexes(target, engine) == []


@pytest.mark.parametrize("engine", [*INDEXES, *STAND_INS])
@pytest.mark.parametrize(
    "migration", ["", "ALTER TABLE t ADD w int", "ALTER TABLE t ALTER v TYPE bigint"]
)
def test_the_first_change_comes_in_one_transaction_with_a_migration(
    source, pipeline, target, engine, migration
):
    if migration:
        source.execute(TABLE)
    pipeline.sync()
    source.execute(f"{migration or TABLE}; {CHANGES}")
    pipeline.sync()
    assert len(own_indexes(target, engine)) == 1


@pytest.mark.parametrize("engine", ["mariadb", "greenplum"])
def test_an_index_that_is_refused_is_asked_for_once(source, pipeline, target, engine):
    source.execute(f"{TABLE}; CREATE TABLE other (id int PRIMARY KEY)")
    pipeline.sync()
    if engine == "mariadb":
        target.query("ALTER TABLE t " + ", ".join(f"ADD INDEX i{n} (v)" for n in range(64)))
    else:
        target.behind.execute("""CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql
                                 AS 'BEGIN RAISE feature_not_supported; END';
                                 CREATE EVENT TRIGGER refuse ON ddl_command_start
                                 WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION refuse()""")
    source.execute("TRUNCATE other; DELETE FROM t WHERE id = 1")
    assert pipeline.catch_up().stderr.count("has no key and gets no index") == 1
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", [*INDEXES, "greenplum"])
def test_the_index_is_made_again_without_a_kept_column(source, make_pipeline, target, engine):
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "keep"})
    source.execute(TABLE)
    pipeline.sync()
    source.execute(CHANGES)
    pipeline.sync()
    (before,) = own_indexes(target, engine)
    source.execute("ALTER TABLE t DROP v; DELETE FROM t WHERE id = 5000")
    pipeline.catch_up()
    (after,) = own_indexes(target, engine)
    assert after != before


@pytest.mark.icu
@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_postgres_finds_rows_under_a_new_collation(source, pipeline, target, by_hand):
    source.execute(TABLE)
    pipeline.sync()
    source.execute(CHANGES)
    pipeline.sync()
    (target.database if by_hand else source).execute(
        """CREATE COLLATION lax (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
           ALTER TABLE t ALTER s TYPE text COLLATE lax"""
    )
    source.execute("DELETE FROM t WHERE id = 5000")
    pipeline.sync()
    assert len(own_indexes(target, "postgres")) == 1


@pytest.mark.parametrize("engine", INDEXES)
def test_as_many_equal_rows_are_deleted_as_at_the_source(source, pipeline):
    source.execute("""CREATE TABLE t AS SELECT n / 1000 AS id, NULL::text AS s
                      FROM generate_series(1, 3500) n; ALTER TABLE t REPLICA IDENTITY FULL""")
    pipeline.sync()
    source.execute("DELETE FROM t WHERE ctid IN (SELECT ctid FROM t OFFSET 300 LIMIT 2500)")
    pipeline.sync()


def rows_scanned(pipeline, database):
    """By a catch-up, which reads one to see if there are any. The server's figures come late."""
    wait_until(lambda: database.value(IS_ALONE), "the sessions to end")
    database.execute("SELECT pg_stat_reset()")
    wait_until(lambda: database.value(WRITTEN) == 0, "the figures to be reset")
    pipeline.catch_up()
    wait_until(lambda: database.value(IS_ALONE), "its sessions to end")
    wait_until(lambda: database.value(WRITTEN) > 0, "the figures of the catch-up")
    return database.value(SCANNED)


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize(("column", "is_used"), [("id", True), ("v", False)])
def test_postgres_uses_an_index_that_tells_rows_apart(source, pipeline, target, column, is_used):
    source.execute(TABLE)
    pipeline.sync()
    target.database.execute(f"CREATE INDEX ON t ({column}); ANALYZE t")
    source.execute(CHANGES)
    assert (rows_scanned(pipeline, target.database) <= 1) == is_used
    assert len(own_indexes(target, "postgres")) == (not is_used)
    source.execute(CHANGES)
    assert rows_scanned(pipeline, target.database) <= 1
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["greenplum", "opengauss"])
def test_a_descendant_of_postgres_uses_the_index(source, pipeline, target):
    source.execute(TABLE)
    pipeline.sync()
    source.execute(CHANGES)
    pipeline.sync()
    source.execute(CHANGES)
    assert rows_scanned(pipeline, target.behind) < ROWS
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["greenplum", "opengauss"])
def test_the_index_leaves_out_what_may_not_fit_in_it(source, pipeline, target, engine):
    source.execute(f"""CREATE TABLE t (n numeric, long varchar(9000), s text, id int);
                       INSERT INTO t (id) SELECT generate_series(1, {ROWS});
                       ALTER TABLE t REPLICA IDENTITY FULL""")
    pipeline.sync()
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.sync()
    source.execute("""UPDATE t SET n = digits::numeric, long = digits, s = digits FROM (
                          SELECT string_agg((1000 + abs(hashint4(i)) % 9000)::text, '')
                          FROM generate_series(1, 2000) i) AS r (digits) WHERE id = 2""")
    pipeline.sync()
    assert len(own_indexes(target, engine)) == 1


@pytest.mark.parametrize("engine", ["greenplum", "sqlserver"])
def test_a_table_that_can_have_no_index_is_named(source, pipeline, target, engine):
    source.execute(f"""CREATE TABLE t AS SELECT n::text AS s FROM generate_series(1, {ROWS}) n;
                       ALTER TABLE t REPLICA IDENTITY FULL""")
    pipeline.sync()
    source.execute("DELETE FROM t WHERE s = '1'; UPDATE t SET s = 'two' WHERE s = '2'")
    assert pipeline.catch_up().stderr.count("has no key and gets no index") == 1
    assert own_indexes(target, engine) == []
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["postgres"])
def test_postgres_makes_no_index_that_would_not_tell_rows_apart(source, pipeline, target):
    source.execute(f"""CREATE TABLE t AS SELECT n % 2 AS v, to_json(n) AS doc
                       FROM generate_series(1, {ROWS}) n;
                       ALTER TABLE t REPLICA IDENTITY FULL""")
    pipeline.sync()
    source.execute("UPDATE t SET v = 2 WHERE doc::text LIKE '%000'")
    pipeline.sync()
    assert own_indexes(target, "postgres") == []


@pytest.mark.parametrize("engine", ["postgres"])
def test_postgres_does_not_wait_for_another_writer_to_make_its_index(source, pipeline, target):
    source.execute(TABLE)
    pipeline.sync()
    source.execute(CHANGES)
    with target.database.session() as other:
        other.execute("BEGIN; LOCK t IN SHARE UPDATE EXCLUSIVE MODE")
        pipeline.sync()
    assert own_indexes(target, "postgres") == []
