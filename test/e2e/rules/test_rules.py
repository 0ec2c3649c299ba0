"""The rules that hold under every strategy: selection, partitions, housekeeping and names."""

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle
from harness.pipeline import USAGE

T = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
ROWS = [(1, "a"), (2, "b")]
PARTITIONED = """
    CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF p FOR VALUES FROM (10) TO (20);
    CREATE TABLE rest PARTITION OF p DEFAULT;
    INSERT INTO p VALUES (10, 'low'), (20, 'rest');"""
ATTACH = "ALTER TABLE p ATTACH PARTITION t FOR VALUES FROM (0) TO (10)"


@pytest.fixture
def started(source, target, make_pipeline):
    def start(sql, strategy="pause", match=".*"):
        source.execute(sql)
        pipeline = make_pipeline(source, target, strategy, tables=[{"match": match}])
        pipeline.catch_up()
        return pipeline

    return start


@pytest.mark.parametrize(
    ("leave", "come_back"),
    [
        ("ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (3, 'c'); ALTER TABLE u RENAME TO t"),
        ("ALTER TABLE t SET UNLOGGED", "INSERT INTO t VALUES (3, 'c'); ALTER TABLE t SET LOGGED"),
    ],
    ids=["renamed", "unlogged"],
)
def test_leaving_the_rules_is_a_drop_and_entering_a_create(
    source, target, started, leave, come_back
):
    pipeline = started(T, match=r"public\.t")
    source.execute(leave)
    assert run_to_pause(pipeline) == ["drop_table"]
    settle(pipeline, drop_table="drop")
    assert target.tables() == {}
    source.execute(come_back)
    assert run_to_pause(pipeline) == ["create_table"]
    settle(pipeline, create_table="create")
    assert target.rows("t") == [*ROWS, (3, "c")]


def test_tables_that_are_not_selected_never_pause(source, started):
    pipeline = started(T + "CREATE TABLE u AS TABLE t", match=r"public\.t")
    source.script(
        """UPDATE u SET v = 'x'; ALTER TABLE u ADD n serial, DROP v, ALTER id TYPE text;
           ALTER TABLE u RENAME n TO m; TRUNCATE u; ALTER TABLE u RENAME TO w; DROP TABLE w;
           CREATE TABLE x (id int)"""
    )
    pipeline.catch_up()
    status = pipeline.status()
    assert status["history"] == []
    assert status["not_replicated"] == [{"table": "public.x", "reason": "no rule matches it"}]


def test_an_ignored_table_stays_so_until_resync_names_it(source, target, started):
    pipeline = started("SELECT")
    source.execute(T)
    run_to_pause(pipeline)
    settle(pipeline, create_table="ignore")
    source.script("ALTER TABLE t RENAME TO u; ALTER TABLE u SET UNLOGGED; ALTER TABLE u SET LOGGED")
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    pipeline.command("resync", "--all")
    assert target.tables() == {}
    (left_out,) = pipeline.status()["not_replicated"]
    assert (left_out["table"], "ignore" in left_out["reason"]) == ("public.u", True)
    pipeline.command("resync", "public.u")
    pipeline.assert_mirrored()


def test_tables_that_never_match(source, target, started):
    pipeline = started(T + "ALTER EXTENSION driftline ADD TABLE t")
    source.execute("CREATE SCHEMA IF NOT EXISTS driftline; CREATE TABLE driftline.mine (id int)")
    pipeline.catch_up()
    assert (target.tables(), pipeline.status()["tables"]) == ({}, [])


def test_an_attached_table_goes_into_its_root_unasked(source, started):
    pipeline = started(T + PARTITIONED)
    source.execute(ATTACH)
    pipeline.sync()


def test_an_attached_table_with_preserved_rows_pauses(source, target, started):
    pipeline = started(T + PARTITIONED, {"preset": "follow", "truncate": "ignore"})
    source.script(f"TRUNCATE t; INSERT INTO t VALUES (3, 'c'); {ATTACH}")
    assert run_to_pause(pipeline) == ["drop_table"]
    settle(pipeline, drop_table="keep")
    assert target.rows("t") == [*ROWS, (3, "c")]
    assert target.rows("p") == [(3, "c"), (10, "low"), (20, "rest")]


def test_a_table_attached_to_an_unselected_root_is_a_drop(source, target, started):
    pipeline = started(T + PARTITIONED, "safe", match=r"public\.t")
    source.execute(ATTACH)
    assert run_to_pause(pipeline) == ["drop_table"]
    assert target.rows("t") == ROWS
    settle(pipeline, drop_table="drop")
    assert target.tables() == {}


def test_a_partition_goes_by_its_bounds_or_else_by_a_copy(source, started):
    pipeline = started(PARTITIONED)
    source.execute("ALTER TABLE p DETACH PARTITION low")
    assert run_to_pause(pipeline) == ["truncate", "create_table"]
    pipeline.resume(truncate="truncate", create_table="create")
    pipeline.sync()
    assert pipeline.status()["copies"] == 2

    source.execute("DROP TABLE rest")
    assert run_to_pause(pipeline) == ["truncate"]
    pipeline.resume(truncate="truncate")
    pipeline.sync()
    assert pipeline.status()["copies"] == 3


def test_housekeeping_and_rewrites_need_no_decision(source, target, started):
    pipeline = started(
        """CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE other (id int PRIMARY KEY);
           CREATE TABLE t (id int PRIMARY KEY, k int NOT NULL, m mood NOT NULL);
           INSERT INTO t VALUES (1, 1, 'ok')"""
    )
    source.script(
        """ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (k), ALTER m DROP NOT NULL;
           ALTER TYPE mood ADD VALUE 'sad'; ALTER TYPE mood RENAME VALUE 'ok' TO 'fine';
           INSERT INTO t VALUES (1, 2, 'sad'), (1, 3, NULL); VACUUM FULL t; CLUSTER t USING t_pkey;
           CREATE VIEW seen AS TABLE t; ALTER TABLE other ADD FOREIGN KEY (id) REFERENCES t"""
    )
    pipeline.sync()
    source.execute("DROP VIEW seen; ALTER TABLE t ALTER id TYPE bigint")
    assert run_to_pause(pipeline) == ["change_type"]


@pytest.mark.parametrize("change", ["UPDATE t SET v = 'x'", "DELETE FROM t"])
def test_a_change_that_finds_no_row_pauses(source, target, started, change):
    pipeline = started(T)
    target.query("DELETE FROM t WHERE id = 2")
    source.execute(change)
    assert run_to_rejection(pipeline)["row"] == "(id)=(2)"
    assert target.rows("t") == [(1, "a")]
    pipeline.command("resync", "public.t")
    pipeline.sync()


@pytest.mark.parametrize(
    ("option", "tables"),
    [
        ("set_aside", {"t": ROWS, "t_old": [(2, "mine"), (3, "mine")]}),
        ("merge", {"t": [*ROWS, (3, "mine")]}),
        ("replace", {"t": ROWS}),
    ],
    ids=["set_aside", "merge", "replace"],
)
def test_someone_elses_table_in_the_way(source, target, pipeline, option, tables):
    source.execute(T)
    target.query("CREATE TABLE t (id int PRIMARY KEY, v text)")
    target.query("INSERT INTO t VALUES (2, 'mine'), (3, 'mine')")
    assert run_to_pause(pipeline) == ["in_the_way"]
    assert target.rows("t") == [(2, "mine"), (3, "mine")]
    settle(pipeline, in_the_way=option)
    assert {name: target.rows(name) for name in target.tables()} == tables


def test_an_empty_table_is_adopted_only_if_it_is_compatible(source, target, pipeline):
    source.execute(T + "CREATE TABLE u (id int PRIMARY KEY, v text)")
    target.query("CREATE TABLE t (note text, v text, id bigint PRIMARY KEY)")
    target.query("CREATE TABLE u (id int PRIMARY KEY)")
    assert run_to_pause(pipeline) == ["in_the_way"]
    assert "not offered" in pipeline.resume(in_the_way="merge", expect=USAGE).stderr
    target.query("DROP TABLE u")
    settle(pipeline)
    assert target.rows("t") == [(None, "a", 1), (None, "b", 2)]


def test_a_kept_table_is_in_the_way_of_its_successor(source, target, started):
    pipeline = started(T, {"drop_table": "keep"})
    source.execute("DROP TABLE t; CREATE TABLE t (n int); INSERT INTO t VALUES (5)")
    assert run_to_pause(pipeline) == ["in_the_way"]
    settle(pipeline, in_the_way="set_aside")
    assert (target.rows("t"), target.rows("t_old")) == ([(5,)], ROWS)


@pytest.mark.parametrize(
    ("option", "columns", "rows"),
    [
        ("set_aside", ["id", "v_old", "v"], [(1, "a", 7), (2, "b", 7)]),
        ("replace", ["id", "v"], [(1, 7), (2, 7)]),
    ],
    ids=["set_aside", "replace"],
)
def test_a_kept_column_is_in_the_way_of_its_name(source, target, started, option, columns, rows):
    pipeline = started(T, {"drop_column": "keep"})
    source.script("ALTER TABLE t DROP v; ALTER TABLE t ADD v int DEFAULT 7")
    assert run_to_pause(pipeline) == ["in_the_way"]
    assert target.rows("t") == ROWS
    settle(pipeline, in_the_way=option)
    assert (target.columns("t"), target.rows("t")) == (columns, rows)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_an_answer_can_remove_another_question(source, target, started):
    pipeline = started(T, {"preset": "pause", "drop_column": "keep"})
    source.script("ALTER TABLE t DROP v; ALTER TABLE t ADD v int")
    assert run_to_pause(pipeline) == ["add_column", "in_the_way"]
    settle(pipeline, add_column="ignore")
    assert target.rows("t") == ROWS

    source.execute("CREATE TABLE u (id int); ALTER TABLE u ADD n int")
    assert run_to_pause(pipeline) == ["create_table", "add_column"]
    settle(pipeline, create_table="ignore")

    # An approval does the same, and a question that stands is asked again.
    target.query("CREATE TABLE w (other int)")
    (pipeline.path.parent / "a.approvals.yaml").write_text("""version: 1\napprovals:
        - {event: create_table, table: public.w, option: ignore}
        - {event: add_column, table: public.t, option: add_without_default}""")
    source.execute("CREATE TABLE w (id int)")
    pipeline.catch_up()
    source.script("ALTER TABLE t RENAME v TO x; ALTER TABLE t ADD v int")
    assert run_to_pause(pipeline) == ["in_the_way"]


def test_a_name_that_an_ignored_rename_left_is_in_the_way(source, target, started):
    pipeline = started(T, {"rename_column": "ignore"})
    source.execute("ALTER TABLE t RENAME v TO w; ALTER TABLE t ADD v int")
    source.execute("INSERT INTO t VALUES (3, 'c', 7)")
    assert run_to_pause(pipeline) == ["in_the_way"]
    settle(pipeline, in_the_way="set_aside")
    assert target.query("SELECT v_old, v FROM t WHERE id = 3") == [("c", 7)]


def test_someone_elses_column_is_never_taken_over_by_a_retry(source, target, started):
    pipeline = started(T, "follow")
    target.query("ALTER TABLE t ADD note text DEFAULT 'mine'")
    source.execute("ALTER TABLE t ADD note text DEFAULT 'theirs'")
    run_to_rejection(pipeline)
    pipeline.resume()
    run_to_rejection(pipeline)
    assert target.query("SELECT DISTINCT note FROM t") == [("mine",)]


def test_two_tables_with_one_target_name(source, target, make_pipeline):
    source.execute("CREATE TABLE t_1 (id int); CREATE TABLE t_2 (id int)")
    rule = {"match": r"public\.(\w)_\d", "target_table": "all_$1"}
    pipeline = make_pipeline(source, target, tables=[rule])
    assert "one target name" in pipeline.catch_up(expect=USAGE).stderr
    source.execute("DROP TABLE t_2")
    pipeline.catch_up()
    source.execute("CREATE TABLE t_3 AS SELECT 3 AS id")
    assert run_to_pause(pipeline) == ["conflict"]
    assert list(target.tables()) == ["all_t"]
    rule["match"] = r"public\.(\w_\d)"
    pipeline.catch_up()
    assert {name: target.rows(name) for name in target.tables()} == {
        "all_t_1": [],
        "all_t_3": [(3,)],
    }


def test_a_table_that_two_rules_disagree_about(source, target, make_pipeline):
    rules = [
        {"match": r"public\.t.*", "strategy": {"truncate": "ignore", "drop_column": "ignore"}},
        {"match": r".*\.t", "strategy": {"truncate": "pause", "drop_column": "keep"}},
    ]
    pipeline = make_pipeline(source, target, tables=rules)
    pipeline.catch_up()
    source.execute(T)
    assert run_to_pause(pipeline) == ["conflict"]
    assert "disagree about truncate" in pipeline.status()["pending"][0]["what"]
    del rules[1]["strategy"]["truncate"]
    pipeline.sync()


def test_changed_rules_take_effect_on_restart(source, target, started):
    pipeline = started(T + "CREATE TABLE u AS TABLE t", match=r"public\.t")
    pipeline.config["tables"] = [{"match": r"public\.u"}]
    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.catch_up()
    assert (target.rows("t"), target.rows("u")) == (ROWS, ROWS)
    assert [table["table"] for table in pipeline.status()["not_replicated"]] == ["public.t"]
    pipeline.config["tables"] = [{"match": ".*"}]
    pipeline.sync()
    assert pipeline.status()["copies"] == 3
