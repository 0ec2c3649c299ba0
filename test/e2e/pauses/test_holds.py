"""Under `pause_scope: table`, only the tables at fault wait."""

import json

import pytest

from harness.compare import differences
from harness.pauses import pending, run_to_pause, settle
from harness.pipeline import FAILED, PAUSED, USAGE

SETUP = """
    CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b');
    CREATE TABLE u (id int PRIMARY KEY, n int); INSERT INTO u VALUES (1, 1)
"""
postgres = pytest.mark.parametrize("engine", ["postgres"])
sqlite = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture
def start(source, target, make_pipeline):
    def make(strategy="safe", setup=SETUP, read_mode=None, **config):
        source.execute(setup)
        pipeline = make_pipeline(source, target, strategy=strategy, **config)
        pipeline.config["targets"]["main"]["pause_scope"] = "table"
        if read_mode:
            pipeline.config["source"]["read_mode"] = read_mode
        pipeline.catch_up()
        return pipeline

    return make


def held(pipeline):
    """Catches up, and gives the pending events of each held table."""
    pipeline.catch_up(expect=PAUSED)
    status = pipeline.status()
    assert "table" in status["pause"]
    return {
        hold["table"].removeprefix("public."): [change["event"] for change in hold["pending"]]
        for hold in status["held"]
    }


@pytest.mark.every_engine
def test_the_other_tables_go_on(source, target, start):
    pipeline = start()
    source.execute("INSERT INTO t VALUES (2); ALTER TABLE t DROP a; INSERT INTO u VALUES (2, 2)")
    source.execute(
        "UPDATE t SET b = 'x'; ALTER TABLE t ADD c int DEFAULT 7; DELETE FROM u WHERE n = 1"
    )
    assert held(pipeline) == {"t": ["drop_column"]}
    assert not [line for line in differences(source, target) if line.startswith(("u", "public.u"))]
    assert len(target.stored_rows(target.table_name("public", "t"), ["id"])) == 1

    pipeline.resume("--table", "public.t", drop_column="drop")
    pipeline.sync()
    events = [entry["event"] for entry in pipeline.status()["history"]]
    assert events.count("hold") == events.count("release") == 1


@pytest.mark.parametrize(
    "mode", ["pgoutput", "poll", pytest.param("wal2json", marks=pytest.mark.wal2json)]
)
@sqlite
def test_every_read_mode_holds(source, target, start, mode):
    pipeline = start({"preset": "safe", "create_table": "pause"}, read_mode=mode)
    source.execute("ALTER TABLE t DROP a; INSERT INTO t VALUES (2); INSERT INTO u VALUES (2, 2)")
    source.execute("CREATE TABLE new (id int PRIMARY KEY); INSERT INTO new VALUES (1)")
    assert held(pipeline) == {"t": ["drop_column"], "new": ["create_table"]}
    source.execute("ALTER TABLE t ADD c int; UPDATE t SET c = id; ALTER TABLE new ADD v text")
    source.execute("INSERT INTO u VALUES (3, 3); INSERT INTO new VALUES (2, 'v')")
    assert held(pipeline) == {"t": ["drop_column"], "new": ["create_table"]}
    assert (target.rows("t"), len(target.rows("u"))) == ([(1, "a", "b")], 3)

    pipeline.resume(drop_column="drop", create_table="create")
    pipeline.sync()
    source.execute("INSERT INTO t VALUES (3, 'b', 3); INSERT INTO new VALUES (3, 'w')")
    pipeline.sync()


@sqlite
def test_a_held_table_counts_as_a_pause(source, start, tmp_path):
    pipeline = start(on_pause=f"cat >> {tmp_path}/told")
    source.execute("ALTER TABLE t DROP a")
    assert 'Table "public.t" is held' in pipeline.catch_up(expect=PAUSED).stderr
    pipeline.catch_up(expect=PAUSED)
    (told,) = map(json.loads, (tmp_path / "told").read_text().splitlines())
    assert (told["state"], told["pause"]["table"]) == ("paused", "public.t")
    assert told["pending"][0]["column"] == "a"

    status = pipeline.status()
    assert (status["state"], status["pending"][0]["event"]) == ("paused", "drop_column")
    assert {each["table"]: each["state"] for each in status["tables"]} == {
        "public.t": "held",
        "public.u": "streaming",
    }
    text = pipeline.command("status", expect=PAUSED).stdout
    assert "paused for 1 held table" in text
    assert "--table public.t --with drop_column=keep" in text
    assert "it is held" in pipeline.command("verify", expect=PAUSED).stdout
    pipeline.command("verify", "public.u")
    pipeline.command("resync", "public.u")
    pipeline.command("resync", "public.t", expect=PAUSED)
    assert "is not held" in pipeline.resume("--table", "public.u", expect=USAGE).stderr


@postgres
def test_tables_are_held_for_their_own_reasons(source, target, start):
    pipeline = start()
    target.query("ALTER TABLE u ADD CONSTRAINT small CHECK (n < 5)")
    source.execute("ALTER TABLE t DROP a; INSERT INTO u VALUES (2, 9); CREATE TABLE v (id int)")
    assert held(pipeline) == {"t": ["drop_column"], "u": []}
    assert "v" in target.tables()

    pipeline.resume(drop_column="keep")
    assert held(pipeline) == {"u": []}
    pipeline.resume("--table", "public.u")
    assert held(pipeline) == {"u": []}
    target.query("ALTER TABLE u DROP CONSTRAINT small")
    pipeline.command("resync", "public.u")
    assert target.rows("u") == [(1, 1), (2, 9)]


@sqlite
def test_an_answer_covers_only_the_changes_that_were_shown(source, target, start):
    pipeline = start()
    source.execute("ALTER TABLE t DROP a; TRUNCATE t")
    assert sorted(held(pipeline)["t"]) == ["drop_column", "truncate"]
    pipeline.resume(drop_column="drop")
    source.execute("ALTER TABLE t DROP b")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(truncate="ignore")
    assert [change["column"] for change in pipeline.status()["pending"]] == ["b"]
    settle(pipeline, drop_column="keep")
    assert target.rows("t") == [(1, "b")]


@sqlite
@pytest.mark.parametrize("scope", ["table", "target"])
def test_a_column_answer_corrects_a_narrower_one(source, target, start, scope):
    pipeline = start()
    pipeline.config["targets"]["main"]["pause_scope"] = scope
    source.execute("ALTER TABLE t DROP a, DROP b")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume("--table", "public.t", "--column", "a", drop_column="drop")
    pipeline.resume("--column", "a", drop_column="keep")
    settle(pipeline, drop_column="drop")
    assert target.rows("t") == [(1, "a")]


@sqlite
def test_a_truncate_is_remembered(source, target, start):
    pipeline = start({"preset": "safe", "truncate": "ignore"})
    source.execute("ALTER TABLE t DROP a; ALTER TABLE u DROP n")
    source.execute("INSERT INTO u VALUES (2)")
    source.execute("TRUNCATE t, u; INSERT INTO t VALUES (3, 'c'); INSERT INTO u VALUES (3)")

    # Row 2 of u would have been preserved, and never arrived.
    assert held(pipeline) == {"t": ["drop_column"], "u": ["truncate", "drop_column"]}
    settle(pipeline, drop_column="drop", truncate="ignore")
    assert (target.rows("t"), target.rows("u")) == ([(1, "b"), (3, "c")], [(1,), (3,)])


@sqlite
def test_a_skipped_delete_is_not_taken_for_a_preserved_row(source, target, start):
    pipeline = start({"preset": "safe", "truncate": "ignore"})
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2), (3)")
    source.execute("ALTER TABLE t DROP a")
    source.execute("DELETE FROM t WHERE id = 2")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    assert held(pipeline) == {"t": ["preserved_data"]}
    pipeline.resume(preserved_data="discard")
    pipeline.sync()


@postgres
def test_a_detached_partition_is_remembered(source, target, start):
    pipeline = start(
        setup="""
            CREATE TABLE p (id int PRIMARY KEY, a text) PARTITION BY LIST (id);
            CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
            CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2); INSERT INTO p VALUES (1), (2)
        """
    )
    source.execute("ALTER TABLE p DROP a")
    source.execute("ALTER TABLE p DETACH PARTITION p1")
    assert held(pipeline) == {"p": ["truncate", "drop_column"]}
    assert (len(target.rows("p")), target.rows("p1")) == (2, [(1,)])
    pipeline.resume(drop_column="drop", truncate="truncate")
    pipeline.sync()


@sqlite
def test_a_table_that_takes_a_held_name_waits(source, target, start):
    pipeline = start()
    source.execute("DROP TABLE t")
    source.execute("CREATE TABLE t (id int PRIMARY KEY, z int); INSERT INTO t VALUES (5, 5)")
    pipeline.catch_up(expect=PAUSED)
    assert sorted(pending(pipeline)) == ["conflict", "drop_table"]
    assert target.rows("t") == [(1, "a", "b")]
    pipeline.resume("--table", "public.t", drop_table="drop")
    pipeline.sync()


@pytest.mark.every_engine
def test_swapped_tables_are_released_together(source, target, start):
    pipeline = start()
    source.execute(
        "ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u"
    )
    assert held(pipeline) == {"t": ["drop_table"], "u": ["drop_table"]}
    answer = {"drop_table": "drop"} if target.is_log else {"rename_table": "rename"}
    pipeline.resume("--table", "public.t", **answer)
    assert held(pipeline) == {"t": ["conflict"], "u": ["drop_table"]}
    pipeline.resume("--table", "public.u", **answer)
    pipeline.sync()


@sqlite
def test_swapped_tables_that_are_kept_keep_their_names(source, target, start):
    pipeline = start()
    source.execute(
        "ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u"
    )
    pipeline.catch_up(expect=PAUSED)
    settle(pipeline, drop_table="keep", in_the_way="set_aside")
    assert sorted(target.tables()) == ["t", "t_old", "u", "u_old"]
    assert target.rows("t_old") == target.rows("u") == [(1, "a", "b")]


@sqlite
def test_a_keyless_update_is_asked_about(source, start):
    pipeline = start(setup="CREATE TABLE log (v int); INSERT INTO log VALUES (1)")
    source.execute("UPDATE log SET v = 2")
    assert held(pipeline) == {"log": ["keyless_update"]}
    pipeline.resume(keyless_update="recopy")
    pipeline.sync()


@sqlite
def test_the_first_run_holds_a_table_that_is_in_the_way(source, target, make_pipeline):
    source.execute(SETUP)
    target.query("CREATE TABLE t AS SELECT 1 AS mine")
    pipeline = make_pipeline(source, target)
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    assert held(pipeline) == {"t": ["in_the_way"]}
    assert target.rows("u") == [(1, 1)]
    pipeline.resume(in_the_way="replace")
    pipeline.sync()


@sqlite
def test_a_change_of_configuration_holds_and_releases(source, target, start):
    pipeline = start()
    rule = {"match": r"public\.t", "columns": {"typo": "exclude"}}
    pipeline.config["tables"].insert(0, rule)
    source.execute("INSERT INTO t VALUES (2); INSERT INTO u VALUES (2)")
    assert held(pipeline) == {"t": ["mask_lost"]}
    rule["columns"] = {"a": "exclude"}
    pipeline.catch_up()
    assert target.rows("t") == [(1, "b"), (2, None)]


@postgres
def test_a_held_table_is_changed_by_hand(source, target, start):
    pipeline = start("pause")
    source.execute("ALTER TABLE t DROP a, ADD c int; INSERT INTO t VALUES (2, 'b', 2)")
    assert sorted(held(pipeline)["t"]) == ["add_column", "drop_column"]
    pipeline.resume("--by-hand", expect=FAILED)
    target.query("ALTER TABLE t DROP a, ADD c int")
    pipeline.resume("--by-hand", "--table", "public.t")
    pipeline.sync()


@sqlite
def test_a_pause_becomes_a_hold_with_the_scope(source, target, make_pipeline):
    source.execute(SETUP)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.sync()
    source.execute("ALTER TABLE t DROP a; INSERT INTO u VALUES (2)")
    assert run_to_pause(pipeline) == ["drop_column"]
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    assert (held(pipeline), len(target.rows("u"))) == ({"t": ["drop_column"]}, 2)


@sqlite
@pytest.mark.slow
def test_plan_counts_a_hold_as_earlier(source, start):
    pipeline = start()
    source.execute("ALTER TABLE t DROP a")
    pipeline.catch_up(expect=PAUSED)
    (pipeline.path.parent / "next.sql").write_text("ALTER TABLE t DROP b")
    plan = json.loads(pipeline.command("plan", "--json", "next.sql", expect=PAUSED).stdout)
    assert plan["targets"]["main"]["earlier"] == ['Column "a" of "public.t" was dropped.']
    assert [change["column"] for change in plan["targets"]["main"]["pending"]] == ["b"]


@sqlite
def test_an_approval_releases_a_held_table(source, target, start):
    pipeline = start()
    source.execute("ALTER TABLE t DROP a")
    assert run_to_pause(pipeline) == ["drop_column"]
    approval = {"event": "drop_column", "table": "public.t", "option": "keep"}
    (pipeline.path.parent / "late.approvals.yaml").write_text(
        json.dumps({"version": 1, "approvals": [approval]})
    )
    pipeline.catch_up()
    assert target.rows("t") == [(1, "a", "b")]


@postgres
def test_an_answer_to_a_refusal_is_only_for_what_was_refused(source, target, start):
    pipeline = start({"preset": "safe", "drop_column": "keep"})
    target.query("ALTER TABLE t ADD x text; ALTER TABLE u ADD CONSTRAINT small CHECK (n < 5)")
    source.execute("ALTER TABLE t ADD x int; INSERT INTO u VALUES (2, 9)")
    source.execute("ALTER TABLE t ADD y int DEFAULT 3; ALTER TABLE u DROP n")
    assert held(pipeline) == {"t": [], "u": []}
    pipeline.resume(add_column="ignore", drop_column="drop")
    assert held(pipeline) == {"u": ["drop_column"]}
    assert (target.rows("t"), target.rows("u")) == ([(1, "a", "b", None, 3)], [(1, 1)])


@sqlite
def test_a_spare_answer_does_not_outlast_its_attempt(source, start):
    pipeline = start()
    source.execute("ALTER TABLE t DROP a")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop", truncate="truncate")
    pipeline.config["tables"].insert(0, {"match": r"public\.t", "columns": {"typo": "exclude"}})
    assert held(pipeline) == {"t": ["mask_lost"]}
    source.execute("TRUNCATE t")
    assert sorted(held(pipeline)["t"]) == ["mask_lost", "truncate"]


@sqlite
def test_a_skipped_change_of_key_asks_about_your_columns(source, target, start):
    pipeline = start()
    target.query("ALTER TABLE t ADD mine text DEFAULT NULL")
    target.query("UPDATE t SET mine = 'note'")
    source.execute("ALTER TABLE t DROP a; UPDATE t SET id = 2")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    assert held(pipeline) == {"t": ["preserved_data"]}
    settle(pipeline, preserved_data="keep")
    assert target.rows("t") == [(1, "b", "note"), (2, "b", None)]


@sqlite
def test_a_held_table_gets_the_name_that_a_new_rule_frees(source, target, start):
    pipeline = start(
        tables=[{"match": r"public\.t", "target_table": "v"}, {"match": r"public\.[uv]"}]
    )
    source.execute("CREATE TABLE v (id int PRIMARY KEY); INSERT INTO v VALUES (7)")
    with pipeline.start() as run:
        run.wait_until(lambda: "a table is held" in run.stderr, "the hold")
    del pipeline.config["tables"][0]["target_table"]
    pipeline.sync()


@sqlite
def test_a_discard_is_used_up_by_the_first_chunk(source, target, start):
    pipeline = start({"preset": "safe", "truncate": "ignore"})
    source.execute("TRUNCATE t; INSERT INTO t SELECT generate_series(2, 2000)")
    pipeline.catch_up()
    pipeline.command("resync", "public.t", expect=PAUSED)
    pipeline.resume(preserved_data="discard")
    chunks = {"DRIFTLINE_CHUNK_ROWS": "100", "DRIFTLINE_FAILPOINT": "chunk-written:3"}
    pipeline.catch_up(expect=None, env=chunks)
    rows = target.rows("t")
    assert 0 < len(rows) < 1999

    # These rows are preserved after the answer, and the copy starts again.
    source.execute("TRUNCATE t")
    pipeline.command("resync", "public.t", expect=PAUSED)
    assert (pending(pipeline), target.rows("t")) == (["preserved_data"], rows)
