"""`schema: indexes` keeps a target's secondary indexes in step with the source's."""

import signal

import pytest

from harness.copies import chunks_of
from harness.pauses import run_to_rejection
from harness.pipeline import USAGE

ENGINES = pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb"])
ON_POSTGRES = pytest.mark.parametrize("engine", ["postgres"])

# The columns of each secondary index of table t.
INDEXES = {
    "postgres": """SELECT array_to_string(ARRAY(SELECT pg_get_indexdef(indexrelid, n, true)
                                                FROM generate_series(1, indnkeyatts) AS n), ',')
                   FROM pg_index WHERE indrelid = '{}'::regclass AND NOT indisprimary""",
    "sqlite": """SELECT (SELECT group_concat(name) FROM pragma_index_info(i.name))
                 FROM pragma_index_list('{}') AS i WHERE origin = 'c'""",
    "mariadb": """SELECT group_concat(column_name ORDER BY seq_in_index)
                  FROM information_schema.statistics WHERE table_schema = database()
                  AND table_name = '{}' AND index_name <> 'PRIMARY' GROUP BY index_name""",
}
TABLE = """CREATE TABLE t (id int PRIMARY KEY, a int, b text, c varchar(20) UNIQUE);
           CREATE INDEX both_columns ON t (a, b);
           INSERT INTO t SELECT n, n, 'b', 'c' || n FROM generate_series(1, 100) AS n"""


@pytest.fixture
def pipeline(pipeline):
    pipeline.config["targets"]["main"]["schema"] = "indexes"
    return pipeline


@pytest.fixture
def indexes(target, engine):
    return lambda table="t": sorted(row[0] for row in target.query(INDEXES[engine].format(table)))


def left_out(pipeline):
    return {each["object"]: each["reason"] for each in pipeline.status()["left_out"]}


@ENGINES
def test_indexes_come_and_go(source, pipeline, indexes):
    source.execute(TABLE)
    pipeline.sync()
    assert indexes() == ["a,b", "c"]
    source.execute("DROP INDEX both_columns; CREATE INDEX ON t (b DESC)")
    pipeline.sync()
    assert indexes() == ["b", "c"]
    source.execute("ALTER TABLE t RENAME b TO z; ALTER TABLE t DROP c; ALTER TABLE t RENAME TO u")
    pipeline.sync()
    assert indexes("u") == ["z"]
    source.execute("ALTER TABLE u ALTER z TYPE int USING id")
    pipeline.sync()
    assert indexes("u") == ["z"]
    assert left_out(pipeline) == {}


@ENGINES
@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
def test_a_running_applier_follows_them(source, pipeline, indexes, read_mode):
    pipeline.config["source"]["read_mode"] = read_mode
    source.execute(TABLE)
    pipeline.sync()
    with pipeline.start() as run:
        source.execute("CREATE INDEX CONCURRENTLY ON t (b)")
        run.wait_until(lambda: indexes() == ["a,b", "b", "c"], "the new index")
        source.execute("ALTER TABLE t DROP CONSTRAINT t_c_key; UPDATE t SET c = 'same'")
        run.wait_until(lambda: indexes() == ["a,b", "b"], "the index to go")
        pipeline.wait_until_mirrored(run)


@ENGINES
def test_the_level_is_raised_and_lowered_beside_the_users_own(source, target, pipeline, indexes):
    source.execute(TABLE)
    del pipeline.config["targets"]["main"]["schema"]
    pipeline.sync()
    assert indexes() == []
    target.query("CREATE INDEX mine ON t (a, id)")
    copies = pipeline.status()["copies"]
    with pipeline.start() as run:
        run.wait_until(lambda: pipeline.status()["running"], "the applier")
        pipeline.config["targets"]["main"]["schema"] = "indexes"
        pipeline.status()
        run.send(signal.SIGHUP)
        run.wait_until(lambda: indexes() == ["a,b", "a,id", "c"], "the indexes")
    pipeline.config["targets"]["main"]["schema"] = "tables"
    pipeline.sync()
    assert (indexes(), pipeline.status()["copies"]) == (["a,id"], copies)


@ENGINES
def test_those_that_cannot_be_had_are_listed(source, pipeline, indexes, engine):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, a text, secret text, j jsonb);
           CREATE INDEX lowered ON t (lower(a)); CREATE INDEX few ON t (a) WHERE id > 5;
           CREATE INDEX inverted ON t USING gin (j);
           CREATE INDEX hidden ON t (a) WHERE secret = 'hunter2'"""
    )
    pipeline.config["tables"][0]["columns"] = {"secret": {"exclude": True}}
    pipeline.catch_up()
    names = ["hidden"] if engine == "postgres" else ["few", "hidden", "inverted", "lowered"]
    assert sorted(left_out(pipeline)) == [f"index {name} on public.t" for name in names]
    assert len(indexes()) == 4 - len(names)
    printed = pipeline.command("status").stdout
    assert 'index hidden on public.t: column "secret"' in printed
    assert "hunter2" not in printed


@ENGINES
def test_what_the_target_would_call_equal_is_no_conflict(source, pipeline, indexes):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, a text UNIQUE, masked text UNIQUE);
           INSERT INTO t VALUES (1, 'a', 'x'), (2, 'A', 'y'), (3, 'a ', 'z')"""
    )
    pipeline.config["tables"][0]["columns"] = {"masked": {"mask": "constant", "value": "-"}}
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (4, repeat('a', 800), 'v'), (5, repeat('a', 801), 'w')")
    pipeline.catch_up()
    assert "a" in indexes()
    pipeline.command("verify")


@ENGINES
def test_a_kill_leaves_no_index_twice(source, pipeline, indexes):
    source.execute(TABLE)
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": "index-built"})
    pipeline.sync()
    assert indexes() == ["a,b", "c"]


@pytest.mark.parametrize("engine", ["sqlserver", "oracle"])
def test_on_the_stand_ins(source, target, pipeline):
    def sent(verb):
        return [s for s in target.front.statements if s.startswith(verb) and "_dl_" in s.lower()]

    source.execute(TABLE)
    pipeline.sync()
    assert len(sent("CREATE INDEX")) == 1
    assert "too long" in left_out(pipeline)["index both_columns on public.t"]
    source.execute("ALTER TABLE t ALTER c TYPE varchar(30); CREATE INDEX ON t (a)")
    source.execute("ALTER TABLE t DROP c")
    pipeline.sync()
    assert (len(sent("CREATE INDEX")), len(sent("DROP INDEX"))) == (2, 1)


@pytest.mark.parametrize("engine", ["greenplum", "opengauss"])
def test_on_the_descendants_of_postgresql(source, target, pipeline):
    marked = "SELECT left(indexname, 1) FROM pg_indexes WHERE indexname ~ '_dl_' ORDER BY 1"
    for sql, names in [
        ("CREATE TABLE t (id int PRIMARY KEY, a int, b int); CREATE INDEX a ON t (a)", ["a"]),
        ("INSERT INTO t VALUES (1, 2, 3); CREATE INDEX b ON t (b, a)", ["a", "b"]),
        ("ALTER TABLE t ALTER a TYPE bigint; DROP INDEX a", ["b"]),
        ("ALTER TABLE t DROP b", []),
    ]:
        source.execute(sql)
        pipeline.sync()
        assert [name for (name,) in target.behind.query(marked)] == names
        assert left_out(pipeline) == {}


@ON_POSTGRES
def test_postgresql_gets_the_sources_names_and_definitions(source, target, pipeline):
    source.execute(
        f"""{TABLE}; CREATE EXTENSION pg_trgm; CREATE INDEX ON t USING gin (b gin_trgm_ops);
            CREATE UNIQUE INDEX "Odd one" ON t (lower(c) DESC) INCLUDE (a) WHERE a > 0"""
    )
    with pytest.raises(Exception, match="could not create unique index"):
        source.execute("CREATE UNIQUE INDEX CONCURRENTLY invalid ON t (b)")
    pipeline.sync()
    listed = """SELECT indexdef FROM pg_indexes WHERE tablename = 't'
                AND indexname !~ 'pkey' AND indexname <> %s ORDER BY 1"""
    assert target.database.query(listed, "") == source.query(listed, "invalid")


@ON_POSTGRES
def test_a_lagging_target_builds_none_that_is_gone(source, target_cluster, pipeline, indexes):
    source.execute(TABLE)
    pipeline.sync()
    source.script("CREATE INDEX passing ON t (b); DROP INDEX passing")
    start = target_cluster.log_size()
    source.script(
        """ALTER TABLE t DROP CONSTRAINT t_c_key; UPDATE t SET c = 'same';
           UPDATE t SET c = id; ALTER TABLE t ADD UNIQUE (c)"""
    )
    pipeline.sync()
    assert indexes() == ["a,b", "c"]
    assert "passing" not in target_cluster.log(start)


@ON_POSTGRES
def test_the_stream_goes_on_while_one_is_built(source, target, pipeline, indexes):
    source.execute(TABLE)
    pipeline.sync()
    building = "SELECT FROM pg_stat_progress_create_index WHERE datname = current_database()"
    with pipeline.start() as run:
        # A concurrent build waits for every older snapshot.
        with target.database.session() as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
            source.execute("CREATE INDEX ON t (b)")
            run.wait_until(lambda: target.query(building), "the build to begin")
            source.execute("UPDATE t SET b = 'new'")
            pipeline.wait_until_mirrored(run)
            assert target.query(building)
        run.wait_until(lambda: not target.query(building), "the build to end")
    assert indexes() == ["a,b", "b", "c"]


SWAPS = """DO $$ BEGIN FOR n IN 1..49 LOOP
             UPDATE t SET c = 'spare' WHERE id = n; UPDATE t SET c = 'c' || n WHERE id = n + 50;
             UPDATE t SET c = 'c' || n + 50 WHERE id = n;
           END LOOP; END $$"""


@ENGINES
@pytest.mark.parametrize("maker", ["driftline", "user"])
def test_rows_swap_their_unique_values(source, target, pipeline, maker):
    source.execute(TABLE)
    if maker == "user":
        del pipeline.config["targets"]["main"]["schema"]
    pipeline.sync()
    if maker == "user":
        target.query("CREATE UNIQUE INDEX mine ON t (c)")
    source.execute(SWAPS)
    source.execute("DELETE FROM t WHERE id = 100; INSERT INTO t VALUES (0, 0, 'b', 'c100')")
    pipeline.config["log_level"] = "debug"
    assert pipeline.catch_up().stderr.count("rolling back") <= 1
    pipeline.assert_mirrored()


@ON_POSTGRES
@pytest.mark.parametrize("maker", ["driftline", "user"])
def test_one_statement_shifts_a_deferrable_constraints_values(source, target, pipeline, maker):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, place int UNIQUE DEFERRABLE, big text);
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t SELECT n, n, repeat('x', 5000) FROM generate_series(1, 20) AS n"""
    )
    if maker == "user":
        del pipeline.config["targets"]["main"]["schema"]
    pipeline.sync()
    if maker == "user":
        target.query("ALTER TABLE t ADD UNIQUE (place) DEFERRABLE")
    source.execute("UPDATE t SET place = place % 20 + 1")
    pipeline.sync()


@ENGINES
@pytest.mark.parametrize("maker", ["driftline", "user"])
@pytest.mark.parametrize("rows", [10, 1000], ids=["in chunks", "at once"])
def test_a_copy_meets_values_that_have_moved(source, target, pipeline, maker, rows):
    source.execute(TABLE)
    if maker == "user":
        del pipeline.config["targets"]["main"]["schema"]
    pipeline.sync()
    if maker == "user":
        target.query("CREATE UNIQUE INDEX mine ON t (c)")
    target.query("UPDATE t SET c = 'spare' WHERE id = 1")
    target.query("UPDATE t SET c = 'c1' WHERE id = 100")
    target.query("UPDATE t SET c = 'c100' WHERE id = 1")
    pipeline.command("resync", "public.t", env=chunks_of(rows))
    pipeline.sync()


@ON_POSTGRES
def test_a_unique_index_that_only_the_target_has_still_pauses(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    target.query("CREATE UNIQUE INDEX mine ON t (a)")
    source.execute("UPDATE t SET a = 1 WHERE id = 2")
    assert "mine" in str(run_to_rejection(pipeline))


@pytest.mark.parametrize(("engine", "level"), [("sqlite", "full"), ("redis", "indexes")])
def test_a_level_that_the_target_cannot_have(pipeline, engine, level):
    pipeline.config["targets"]["main"]["schema"] = level
    assert f'cannot have "schema: {level}"' in pipeline.command("check", expect=USAGE).stderr
