"""`merge_by`: a schema for each tenant, and one table at the target."""

import pytest

from harness.modes import engines_with_modes, read
from harness.pauses import dump, run_to_pause, settle
from harness.pipeline import DIFFERENT, PAUSED

RULE = {
    "match": r"s\d+\.(\w+)",
    "target_schema": "public",
    "target_table": "$1",
    "merge_by": "tenant",
}
TENANT = """CREATE SCHEMA {s}; CREATE TABLE {s}.t (id int PRIMARY KEY, v varchar(9));
            INSERT INTO {s}.t VALUES (1, '{s}')"""

everywhere = pytest.mark.parametrize("engine", engines_with_modes())
postgres = pytest.mark.parametrize("engine", ["postgres"])


def each(sql, tenants=2):
    return "".join(f"{sql.format(s=f's{n}')};" for n in range(1, tenants + 1))


@pytest.fixture
def start(source, target, make_pipeline):
    def make(setup=None, strategy="follow", **rule):
        source.script(setup or each(TENANT))
        pipeline = make_pipeline(source, target, strategy, tables=[{**RULE, **rule}])
        pipeline.catch_up()
        return pipeline

    return make


def follow(pipeline, sql):
    pipeline.source.script(sql)
    pipeline.catch_up()
    pipeline.command("verify")


def columns(target):
    return sorted(name.lower() for name in target.columns(target.table_name("public", "t")))


@pytest.mark.every_engine
@everywhere
def test_a_change_touches_only_its_own_rows(target, start):
    pipeline = start(each(TENANT, 4))
    follow(
        pipeline,
        "UPDATE s1.t SET v = 'x'; TRUNCATE s2.t; DROP TABLE s3.t; ALTER SCHEMA s4 RENAME TO s5",
    )
    assert read(target, "t", "tenant", "id", "v") == [("s1.t", "1", "x"), ("s5.t", "1", "s4")]
    follow(pipeline, "DROP SCHEMA s1, s2, s5 CASCADE")
    assert target.tables() == {}


@pytest.mark.every_engine
@everywhere
def test_columns_come_with_the_first_and_go_with_the_last(target, start):
    pipeline = start()
    follow(
        pipeline,
        "ALTER TABLE s1.t ADD n int NOT NULL DEFAULT 7, DROP v; INSERT INTO s2.t VALUES (2)",
    )
    assert read(target, "t", "tenant", "v", "n") == [
        ("s1.t", None, "7"),
        ("s2.t", "s2", None),
        ("s2.t", None, None),
    ]
    follow(pipeline, "ALTER TABLE s2.t ADD n int DEFAULT 8, DROP v")
    assert columns(target) == ["id", "n", "tenant"]
    assert read(target, "t", "n") == [("7",), ("8",), ("8",)]


@pytest.mark.every_engine
@everywhere
def test_renames_roll_through(target, start):
    pipeline = start(mode="soft_delete")
    rename = "ALTER TABLE {s}.t RENAME v TO w; ALTER TABLE {s}.t RENAME id TO no;"
    follow(pipeline, "DELETE FROM s1.t;" + rename.format(s="s1"))
    follow(
        pipeline,
        """CREATE SCHEMA s3; CREATE TABLE s3.t (LIKE s1.t INCLUDING ALL);
           INSERT INTO s3.t VALUES (3, 's3')""",
    )
    assert read(target, "t", "id", "v", "w") == [
        ("1", "s2", None),
        ("1", None, "s1"),
        ("3", None, "s3"),
    ]
    follow(pipeline, rename.format(s="s2"))
    assert columns(target) == ["_changed_at", "_deleted_at", "no", "tenant", "w"]
    assert read(target, "t", "no", "w") == [("1", "s1"), ("1", "s2"), ("3", "s3")]


@postgres
def test_a_rolling_migration_rebuilds_the_table_once(source, target, start):
    pipeline = start(each(TENANT, 30))
    copies = pipeline.status()["copies"]
    target.query(
        """CREATE SCHEMA log; CREATE TABLE log.rewrites ();
           CREATE FUNCTION log.note() RETURNS event_trigger LANGUAGE plpgsql
           AS 'BEGIN INSERT INTO log.rewrites DEFAULT VALUES; END';
           CREATE EVENT TRIGGER note ON table_rewrite EXECUTE FUNCTION log.note();
           ALTER EVENT TRIGGER note ENABLE ALWAYS"""
    )
    migration = """ALTER TABLE {s}.t ALTER id TYPE bigint, ALTER v TYPE text, ADD n int DEFAULT 1;
                   INSERT INTO {s}.t VALUES (5000000000, 'longer than before');
                   UPDATE s30.t SET v = 'late' WHERE id = 1"""
    follow(pipeline, each(migration, 30))
    assert target.query("SELECT count(*) FROM log.rewrites") == [(1,)]
    assert pipeline.status()["copies"] == copies
    assert target.tables()["t"] == {
        "id": "bigint",
        "v": "text",
        "tenant": "character varying(127)",
        "n": "integer",
    }


@postgres
@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        ("bigint", "smallint", "bigint"),
        ("int", "numeric(12,2)", "numeric(12,2)"),
        ("numeric(5,1)", "numeric", "numeric"),
        ("real", "float8", "double precision"),
        ("numeric(5,2)", "text", "text"),
    ],
)
def test_types_widen(target, start, first, second, merged):
    add = "ALTER TABLE {}.t ADD n {} DEFAULT 1.1;"
    pipeline = start(each(TENANT) + add.format("s1", first))
    follow(pipeline, add.format("s2", second) + "INSERT INTO s1.t VALUES (2)")
    assert target.tables()["t"]["n"] == merged


@postgres
@pytest.mark.parametrize(("first", "second"), [("int", "uuid"), ("numeric(9,0)", "numeric(5,3)")])
def test_types_that_disagree_pause(source, target, start, first, second):
    pipeline = start()
    source.script(f"ALTER TABLE s1.t ADD n {first}; ALTER TABLE s2.t ADD n {second}")
    assert run_to_pause(pipeline) == ["conflict"]
    assert "neither type holds the other" in pipeline.status()["pending"][0]["what"]
    pipeline.config["types"] = {first: "text", second: "text"}
    follow(pipeline, "UPDATE s1.t SET n = 5")
    assert target.tables()["t"]["n"] == "text"


def test_each_tenant_has_an_enum_of_its_own(target, start):
    enum = "CREATE TYPE {s}.e AS ENUM ('a', 'b'); ALTER TABLE {s}.t ADD e {s}.e DEFAULT 'a'"
    pipeline = start(each(TENANT) + each(enum))
    follow(pipeline, "ALTER TYPE s1.e RENAME VALUE 'a' TO 'c'")
    assert read(target, "t", "tenant", "e") == [("s1.t", "c"), ("s2.t", "a")]


def test_a_tenant_gets_its_key_after_its_rows(target, start):
    pipeline = start()
    follow(
        pipeline,
        """CREATE SCHEMA s3; CREATE TABLE s3.t (v varchar(9), id int);
           INSERT INTO s3.t VALUES ('a', 1);
           ALTER TABLE s3.t ADD PRIMARY KEY (id); UPDATE s3.t SET v = 'b'""",
    )
    assert read(target, "t", "v") == [("b",), ("s1",), ("s2",)]


def test_all_get_their_keys_one_after_another(target, start):
    pipeline = start(each(TENANT.replace(" PRIMARY KEY", "")))
    follow(pipeline, each("ALTER TABLE {s}.t ADD PRIMARY KEY (id); UPDATE {s}.t SET id = 2"))
    assert read(target, "t", "id") == [("2",), ("2",)]


def test_another_key_pauses(source, start):
    pipeline = start()
    source.execute("ALTER TABLE s1.t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)")
    assert run_to_pause(pipeline) == ["conflict"]
    assert "key is not that of" in pipeline.status()["pending"][0]["what"]


def test_what_is_kept_outlives_the_others(target, start):
    pipeline = start(
        each(TENANT, 3), {"preset": "follow", "drop_table": "keep", "drop_column": "keep"}
    )
    follow(pipeline, "DROP TABLE s1.t; ALTER TABLE s2.t DROP v")
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    pipeline.catch_up()
    follow(pipeline, "DROP TABLE s3.t")
    assert read(target, "t", "tenant", "v") == [("s1.t", "s1"), ("s2.t", "s2")]


def test_a_held_tenant_keeps_up_with_the_shape(source, target, start):
    pipeline = start(strategy="safe")
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    source.script(
        "ALTER TABLE s1.t DROP v; INSERT INTO s1.t VALUES (2); ALTER TABLE s2.t ADD n int DEFAULT 1"
    )
    pipeline.catch_up(expect=PAUSED)
    settle(pipeline, "--table", "s1.t", drop_column="drop")
    pipeline.command("verify")
    assert read(target, "t", "id", "v", "n") == [
        ("1", "s2", "1"),
        ("1", None, None),
        ("2", None, None),
    ]


def test_verify_and_resync_go_by_tenant(target, start):
    pipeline = start(each(f"{TENANT}; INSERT INTO {{s}}.t SELECT generate_series(2, 9)"))
    target.query("DELETE FROM t WHERE id = 2")
    target.query("INSERT INTO t (tenant, id) VALUES ('s1.t', 99), ('s2.t', 99)")
    pipeline.command("resync", "s1.t")
    pipeline.catch_up(env={"DRIFTLINE_CHUNK_ROWS": "3"})
    pipeline.command("verify", "s1.t")
    pipeline.command("verify", "s2.t", expect=DIFFERENT)


def test_a_new_mask_and_a_new_mode_reach_all(source, target, start):
    pipeline = start(each(TENANT.replace("'{s}'", "'secret'")))
    pipeline.config["tables"][0] |= {
        "mode": "history",
        "columns": {"v": {"mask": "hash", "key": "k"}},
    }
    pipeline.catch_up()
    follow(pipeline, each("DELETE FROM {s}.t"))
    assert "secret" not in dump(target)
    assert [len(v) for (v,) in read(target, "t", "v") if v] == [64, 64]
    pipeline.config["tables"][0]["mode"] = "mirror"
    assert set(run_to_pause(pipeline)) == {"preserved_data"}
    settle(pipeline, preserved_data="discard")
    follow(pipeline, each("INSERT INTO {s}.t VALUES (1)"))
    assert columns(target) == ["id", "tenant", "v"]


def test_tables_are_merged_and_parted_again(source, target, make_pipeline):
    source.script(each(TENANT))
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    pipeline.config["tables"] = [RULE]
    follow(pipeline, "")
    assert list(target.tables()) == ["t"]
    assert read(target, "t", "tenant", "v") == [("s1.t", "s1"), ("s2.t", "s2")]
    pipeline.config["tables"] = [{"match": ".*"}]
    pipeline.sync()


@postgres
def test_the_table_gets_one_set_of_indexes(target, start):
    pipeline = start(each(f"{TENANT}; CREATE UNIQUE INDEX ON {{s}}.t (v)", 3))
    pipeline.config["targets"]["main"]["schema"] = "indexes"
    pipeline.command("check")
    follow(pipeline, each("UPDATE {s}.t SET v = 'same'", 3))
    assert target.query(
        "SELECT count(*) FROM pg_indexes WHERE tablename = 't' AND indexdef ~ '[(]v[)]'"
    ) == [(1,)]


def exclude(pipeline, table):
    pipeline.config["tables"][1:] = [{"match": table, "exclude": True}] if table else []
    pipeline.catch_up()


@pytest.mark.parametrize("departure", ["DROP TABLE s1.t", "ALTER TABLE s1.t SET SCHEMA public"])
@pytest.mark.parametrize(("answer", "kept"), [("keep", [("1",)]), ("discard", [])])
def test_the_rows_of_an_excluded_tenant_are_asked_about(
    source, target, start, departure, answer, kept
):
    pipeline = start()
    exclude(pipeline, r"s1\.t")
    source.execute(departure)
    exclude(pipeline, None)
    source.script(
        "CREATE TABLE s1.t (id int PRIMARY KEY, v varchar(9)); INSERT INTO s1.t VALUES (2)"
    )
    assert run_to_pause(pipeline) == ["preserved_data"]
    settle(pipeline, preserved_data=answer)
    assert read(target, "t", "id") == [*kept, ("1",), ("2",)]


def test_a_new_mask_does_not_pass_over_an_excluded_tenant(start):
    pipeline = start()
    exclude(pipeline, r"s1\.t")
    pipeline.config["tables"][0]["columns"] = {"v": "exclude"}
    assert run_to_pause(pipeline) == ["mask_lost"]


@postgres
def test_a_default_of_a_type_with_no_equality(target, start):
    follow(start(), "ALTER TABLE s1.t ADD j json DEFAULT '{}', ADD p point DEFAULT '(1,2)'")
    assert read(target, "t", "j", "p") == [("{}", "(1,2)"), (None, None)]


def test_a_renamed_table_leaves_its_history_behind(target, start):
    follow(start(mode="history"), each("ALTER TABLE {s}.t RENAME TO u"))
    ended = read(target, "t", "tenant", "_valid_to")
    assert [(tenant, time is not None) for tenant, time in ended] == [
        ("s1.t", True),
        ("s2.t", True),
    ]
    assert read(target, "u", "tenant", "_valid_to") == [("s1.u", None), ("s2.u", None)]


@pytest.mark.parametrize("damage", ["DROP TABLE t", "ALTER TABLE t DROP COLUMN v"])
def test_mending_the_table_copies_every_tenant(target, start, damage):
    pipeline = start()
    target.query(damage)
    pipeline.command("resync", "s1.t")
    follow(pipeline, "")
    assert read(target, "t", "v") == [("s1",), ("s2",)]


def test_a_column_that_all_drop_at_once_is_not_taken_for_yours(source, target, start):
    pipeline = start(each(TENANT, 3))
    drops = "ALTER TABLE s1.t DROP v; ALTER TABLE s2.t DROP v; ALTER TABLE s3.t DROP v;"
    source.execute(f"CREATE SCHEMA s4; CREATE TABLE s4.t (id int PRIMARY KEY); {drops}")
    source.execute("ALTER TABLE s1.t ADD w int")
    source.execute("ALTER TABLE s1.t DROP w; ALTER TABLE s2.t ALTER id TYPE int USING id + 1")
    follow(pipeline, "")
    assert read(target, "t", "id") == [("1",), ("1",), ("2",)]
